//! How a job and the bodies of messages are encoded: items in postcard's format, end to end.

use std::hash::{DefaultHasher, Hasher};

use serde::{Deserialize, Serialize};
use skewless_core::{Column, Result, bytes};

use crate::error::unreadable;

pub(crate) fn write(body: &mut Vec<u8>, item: &impl Serialize) {
    *body = postcard::to_extend(item, std::mem::take(body)).expect("items are plain data");
}

pub(crate) fn written(item: &impl Serialize) -> Vec<u8> {
    postcard::to_allocvec(item).expect("items are plain data")
}

/// Takes one item off the front.
pub(crate) fn read<'a, T: Deserialize<'a>>(body: &mut &'a [u8]) -> Result<T> {
    let item;
    (item, *body) = postcard::take_from_bytes(body).map_err(unreadable)?;
    Ok(item)
}

pub(crate) fn read_all<'a, T: Deserialize<'a>>(mut body: &'a [u8]) -> Result<Vec<T>> {
    std::iter::from_fn(|| (!body.is_empty()).then(|| read(&mut body))).collect()
}

/// Replaces what `values` holds with one row of some columns.
pub(crate) fn write_row(values: &mut Vec<u8>, columns: &[Column], row: usize) {
    values.clear();
    columns.iter().for_each(|column| bytes::write(column.at(row), values));
}

/// Adds a row to the columns.
pub(crate) fn read_row(mut values: &[u8], columns: &mut [Column]) -> Result<()> {
    let read = columns.iter_mut().try_for_each(|column| bytes::read(&mut values, column));
    read.ok_or_else(|| unreadable("a row doesn't have its table's types"))
}

/// The same in every process of one release, on any processor.
pub(crate) fn hash(parts: &[&[u8]]) -> u64 {
    let mut hasher = DefaultHasher::new();
    parts.iter().for_each(|part| hasher.write(part));
    hasher.finish()
}

/// Copies bytes whole, where serde would otherwise visit each one.
pub(crate) mod whole {
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(bytes: &impl AsRef<[u8]>, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_bytes(bytes.as_ref())
    }

    pub fn deserialize<'de, T: From<&'de [u8]>, D: Deserializer<'de>>(
        from: D,
    ) -> Result<T, D::Error> {
        <&[u8]>::deserialize(from).map(T::from)
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Blob(#[serde(with = "whole")] pub Vec<u8>);
