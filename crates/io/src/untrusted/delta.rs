//! Parquet's delta encodings of strings. They declare their own counts inside the page, and each
//! string may repeat all of the one before it.

use parquet::basic::Encoding;
use parquet::column::page::Page;
use parquet::schema::types::ColumnDescriptor;
use skewless_core::Result;

use crate::damage::{damaged, take, take_u32};
use crate::limits::DecodeBudget;
use crate::parquet::thrift::{varint, zigzag};

/// Charges for the strings of a page, if it has them in a delta encoding.
pub fn charge(page: &Page, column: &ColumnDescriptor, budget: &mut DecodeBudget) -> Result<()> {
    let lists_of_lengths = match page.encoding() {
        Encoding::DELTA_LENGTH_BYTE_ARRAY => 1,
        Encoding::DELTA_BYTE_ARRAY => 2,
        _ => return Ok(()),
    };
    let bytes = &mut &page.buffer()[..];
    match *page {
        Page::DataPage { rep_level_encoding, def_level_encoding, .. } => {
            for (greatest, encoding) in [
                (column.max_rep_level(), rep_level_encoding),
                (column.max_def_level(), def_level_encoding),
            ] {
                match (greatest, encoding) {
                    (0, _) => {}
                    (_, Encoding::RLE) => {
                        let length = take_u32(bytes)?;
                        take(bytes, length.into())?;
                    }
                    _ => return Err(damaged("a page's levels are in an obsolete encoding")),
                }
            }
        }
        Page::DataPageV2 { rep_levels_byte_len, def_levels_byte_len, .. } => {
            take(bytes, u64::from(rep_levels_byte_len) + u64::from(def_levels_byte_len))?;
        }
        Page::DictionaryPage { .. } => return Ok(()),
    }
    for _ in 0..lists_of_lengths {
        if !bytes.is_empty() {
            budget.spend(sum_of_lengths(bytes, page.num_values().into())?)?;
        }
    }
    Ok(())
}

/// Takes at most `most` lengths, in `DELTA_BINARY_PACKED`, off the front.
fn sum_of_lengths(bytes: &mut &[u8], most: u64) -> Result<u64> {
    let unreadable = || damaged("the lengths of a page's strings can't be read");
    let (block, parts, count) = (varint(bytes)?, varint(bytes)?, varint(bytes)?);
    let part = block.checked_div(parts).filter(|&part| part > 0 && count <= most);
    let part = part.ok_or_else(unreadable)?;
    let mut length = zigzag(bytes)? as u32;
    let (mut sum, mut left) = (u64::from(length), count.saturating_sub(1));
    while left > 0 {
        let least = zigzag(bytes)? as u32;
        for width in take(bytes, parts)?.iter().map(|&width| u64::from(width)) {
            match (left, width) {
                (0, _) => break,
                (_, 33..) => return Err(unreadable()),
                _ => {}
            }
            let packed = take(bytes, part.saturating_mul(width).div_ceil(8))?;
            let bit = |at: u64| u32::from(packed[at as usize / 8] >> (at % 8) & 1);
            for index in 0..part.min(left) {
                let delta = (0..width).fold(0, |delta, n| delta | bit(index * width + n) << n);
                length = length.wrapping_add(least).wrapping_add(delta);
                sum = sum.saturating_add(length.into());
            }
            left -= part.min(left);
        }
    }
    Ok(sum)
}
