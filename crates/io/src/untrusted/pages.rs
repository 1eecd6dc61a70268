//! A Parquet body: what its pages will cost is added up before any is decoded.

use std::io::{self, Read};
use std::sync::Arc;

use arrow_schema::{DataType, SchemaRef};
use bytes::Bytes;
use parquet::arrow::arrow_reader::ArrowReaderOptions;
use parquet::basic::Compression;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::serialized_reader::SerializedPageReader;
use skewless_core::{Field, Result};

use super::delta;
use super::expansion::{VALUE_BYTES, retype};
use crate::bind::bound_columns;
use crate::chunks::Batches;
use crate::damage::{damaged, size, take};
use crate::limits::{Bounds, CHUNK_ROWS, DecodeBudget};
use crate::parquet::thrift::{self, Item};
use crate::parquet::{checked_footer, groups};

/// The work of a page, however little it holds.
const PAGE_BYTES: u64 = 256;

pub fn open(body: Bytes, fields: &[Field], bounds: Bounds) -> Result<(SchemaRef, Batches)> {
    let (mut pages, mut values) =
        (DecodeBudget::new(bounds.bytes), DecodeBudget::new(bounds.bytes));
    let footer = checked_footer(&body, &mut pages)?;
    // An embedded Arrow schema could ask for layouts, such as padded lists, that no page accounts for.
    let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
    let metadata = groups::load(&footer, options)?;
    let rows = size(metadata.metadata().file_metadata().num_rows())?;
    bounds.check_rows(rows)?;

    let kept = bound_columns(metadata.schema(), fields)?;
    let columns = metadata.parquet_schema();
    for leaf in 0..columns.num_columns() {
        if kept.binary_search(&columns.get_column_root_idx(leaf)).is_err() {
            continue;
        }
        let fixed_width = size(columns.column(leaf).type_length().max(0))?;
        DecodeBudget::new(bounds.bytes).spend_each(rows.min(CHUNK_ROWS as u64), fixed_width)?;
        for group in metadata.metadata().row_groups() {
            let count = check_chunk(&body, group.column(leaf), &mut pages)?;
            values.spend_each(count, fixed_width.max(VALUE_BYTES))?;
        }
    }

    // Views share a dictionary's strings, so those can be measured before they are copied.
    let viewed = retype(metadata.schema(), &kept, |given| match given {
        DataType::Utf8 => DataType::Utf8View,
        DataType::Binary => DataType::BinaryView,
        other => other.clone(),
    })?;
    let embedded = super::embedded::schema(metadata.metadata())?;
    let (schema, batches) = groups::read(move || Ok(body.clone()), metadata, &viewed, &kept)?;
    Ok(super::embedded::restore(embedded, schema, batches))
}

/// Returns how many values the chunk's pages declare.
fn check_chunk(
    body: &Bytes,
    chunk: &ColumnChunkMetaData,
    budget: &mut DecodeBudget,
) -> Result<u64> {
    let ((start, length), mut rest) = (chunk.byte_range(), &body[..]);
    take(&mut rest, start)?;
    let mut rest = take(&mut rest, length)?;
    budget.spend(length)?;
    let (mut values, mut has_deltas) = (0u64, false);
    while !rest.is_empty() {
        let header = Header::take(&mut rest)?;
        budget.spend(PAGE_BYTES + header.plain_bytes.saturating_sub(header.stored_bytes))?;
        let mut stored = take(&mut rest, header.stored_bytes)?;
        take(&mut stored, header.level_bytes)?;
        if !header.is_plain && inflates_past(chunk.compression(), stored, header.plain_bytes) {
            return Err(damaged("a page is larger than it declares"));
        }
        values = values.saturating_add(header.values);
        has_deltas |= header.has_deltas;
    }
    if has_deltas {
        DecodeBudget::new(budget.most).spend_each(values, VALUE_BYTES)?;
        for page in
            SerializedPageReader::new(Arc::new(body.clone()), chunk, 0, None).map_err(damaged)?
        {
            delta::charge(&page.map_err(damaged)?, chunk.column_descr(), budget)?;
        }
    }
    Ok(values)
}

/// The library stops at the declared size for the other codecs, but runs these to their end.
fn inflates_past(codec: Compression, stored: &[u8], declared: u64) -> bool {
    /// Starts a Brotli stream with a window of up to a gigabyte, which no Parquet writer uses.
    const LARGE_WINDOW: u8 = 0x11;
    let inflater: Box<dyn Read> = match codec {
        Compression::GZIP(_) => Box::new(flate2::read::MultiGzDecoder::new(stored)),
        Compression::BROTLI(_) if stored.first() == Some(&LARGE_WINDOW) => return true,
        Compression::BROTLI(_) => Box::new(brotli::Decompressor::new(stored, 4096)),
        Compression::LZ4 => Box::new(lz4_flex::frame::FrameDecoder::new(stored)),
        _ => return false,
    };
    io::copy(&mut inflater.take(declared + 1), &mut io::sink()).is_ok_and(|size| size > declared)
}

#[derive(Default)]
struct Header {
    plain_bytes: u64,
    stored_bytes: u64,
    /// How many of the stored bytes are levels, which a second-version page doesn't compress.
    level_bytes: u64,
    is_plain: bool,
    values: u64,
    has_deltas: bool,
}

impl Header {
    /// The numbers are those of `PageHeader` in `parquet.thrift`. Its field 5 describes a data
    /// page, 7 a dictionary, and 8 a data page of the second version.
    fn take(bytes: &mut &[u8]) -> Result<Header> {
        const DELTA_STRINGS: [i32; 2] = [6, 7];
        let (mut header, mut levels) = (Header::default(), [0; 2]);
        thrift::walk(bytes, |path, item| {
            match (path, item) {
                ([2], Item::Int(bytes)) => header.plain_bytes = size(bytes as i32)?,
                ([3], Item::Int(bytes)) => header.stored_bytes = size(bytes as i32)?,
                ([5 | 7 | 8, 1], Item::Int(count)) => header.values += size(count as i32)?,
                ([5, 2] | [8, 4], Item::Int(encoding)) => {
                    header.has_deltas |= DELTA_STRINGS.contains(&(encoding as i32))
                }
                (&[8, field @ (5 | 6)], Item::Int(bytes)) => {
                    levels[field as usize - 5] = size(bytes as i32)?
                }
                ([8], Item::Struct) => header.is_plain = false,
                ([8, 7], Item::Bool(is_compressed)) => header.is_plain = !is_compressed,
                ([1 | 4] | [5, 3 | 4] | [7, 2] | [8, 2 | 3], Item::Int(_)) => {}
                ([5..=7], Item::Struct) | ([7, 3], Item::Bool(_)) => {}
                ([1..=8] | [5, 1..=4] | [7, 1..=3] | [8, 1..=7], _) => {
                    return Err(damaged("a page's header can't be read"));
                }
                _ => {}
            }
            Ok(())
        })?;
        Ok(Header { level_bytes: levels[0] + levels[1], ..header })
    }
}
