//! Checks a Parquet footer before the library builds its schema, which it does by recursion.

use parquet::file::reader::ChunkReader;
use skewless_core::Result;

use super::thrift::{self, Item};
use crate::damage::{damaged, size, take_u32};
use crate::limits::DecodeBudget;

const DEEPEST_SCHEMA: usize = 64;
/// About what the library keeps for each struct.
const STRUCT_BYTES: u64 = 128;

/// One of the schema's columns or groups, which are listed depth first.
#[derive(Default)]
struct Element {
    name_bytes: u64,
    children: u64,
}

/// The footer's bytes, fit for the library.
pub(crate) fn checked_footer(
    source: &impl ChunkReader,
    budget: &mut DecodeBudget,
) -> Result<Vec<u8>> {
    let not_parquet = || damaged("it doesn't end as Parquet does");
    let end = source.len().checked_sub(8).ok_or_else(not_parquet)?;
    let mut tail = &source.get_bytes(end, 8).map_err(damaged)?[..];
    let length = take_u32(&mut tail)?;
    let start =
        end.checked_sub(length.into()).filter(|_| tail == b"PAR1").ok_or_else(not_parquet)?;
    let footer = source.get_bytes(start, length as usize).map_err(damaged)?;

    let (mut elements, mut mended) = (Vec::<Element>::new(), footer.to_vec());
    thrift::walk(&mut &footer[..], |path, item| {
        budget.spend(if let Item::Struct = item { STRUCT_BYTES } else { 0 })?;
        match (path, item, elements.last_mut()) {
            ([2], Item::Struct, _) => elements.push(Element::default()),
            ([2, 4], Item::Binary(length), Some(element)) => element.name_bytes = length,
            ([2, 5], Item::Int(count), Some(element)) => element.children = size(count as i32)?,
            ([1 | 3] | [2, 1..=3 | 6..=9], Item::Int(_), _) => {}
            ([2], Item::List(_), _) | ([2, 10], Item::Struct, _) => {}
            ([1..=3] | [2, 1..=10], ..) => return Err(damaged("its schema can't be read")),
            // Dremio kept a list of its own under a number that a column's metadata later gave to an
            // int. The library doesn't look at a field's type, but skips a number that it doesn't know.
            ([4, 1, 3, 15], Item::List(left), _) => mended[footer.len() - left - 1] |= 0xf0,
            _ => {}
        }
        Ok(())
    })?;

    let mut groups: Vec<Element> = Vec::new();
    for element in elements {
        while groups.pop_if(|group| group.children == 0).is_some() {}
        if let Some(parent) = groups.last_mut() {
            parent.children -= 1;
        }
        groups.push(element);
        if groups.len() > DEEPEST_SCHEMA {
            return Err(damaged("its schema is nested too deeply"));
        }
        // Each column gets its own copy of the names above it.
        budget.spend(groups.iter().map(|group| group.name_bytes + 32).sum())?;
    }
    Ok(mended)
}
