//! What a message's body holds: items in postcard's encoding, end to end.

use std::hash::{DefaultHasher, Hasher};

use serde::{Deserialize, Serialize};
use skewless_core::{Column, Outcome, Result, Value};

use crate::internal;

/// One row of a table.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Record<'a> {
    #[serde(with = "bytes")]
    pub key: &'a [u8],
    pub time: i64,
    pub known: i64,
    pub is_pushed: bool,
    pub is_live: bool,
    /// Sorts as the rows were written. Rows of a frame may be equal in it.
    #[serde(with = "bytes")]
    pub order: &'a [u8],
    #[serde(with = "bytes")]
    pub values: &'a [u8],
}

impl Record<'_> {
    /// No answer for an earlier time depends on the row.
    pub fn counts_from(&self) -> i64 {
        self.time.max(self.known)
    }
}

/// Comes before a run of questions.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Asker {
    pub block: i64,
    pub lookup: usize,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Question<'a> {
    /// Its place among the keys of the asker's read.
    pub position: usize,
    #[serde(with = "bytes")]
    pub key: &'a [u8],
    pub time: i64,
}

/// A run of these comes after the number of their lookup, and their count of own rows.
#[derive(Serialize, Deserialize)]
pub(crate) struct Answer<'a> {
    pub position: usize,
    pub outcome: Outcome,
    #[serde(with = "bytes")]
    pub values: &'a [u8],
}

#[derive(Serialize, Deserialize)]
enum Cell<'a> {
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    String(&'a str),
    Timestamp(i64),
    /// Its items follow.
    List(usize),
}

pub(crate) fn write(body: &mut Vec<u8>, item: &impl Serialize) {
    *body = postcard::to_extend(item, std::mem::take(body)).expect("items are plain data");
}

pub(crate) fn written(item: &impl Serialize) -> Vec<u8> {
    postcard::to_allocvec(item).expect("items are plain data")
}

/// Takes one item off the front.
pub(crate) fn read<'a, T: Deserialize<'a>>(body: &mut &'a [u8]) -> Result<T> {
    let item;
    (item, *body) = postcard::take_from_bytes(body).map_err(internal)?;
    Ok(item)
}

pub(crate) fn read_all<'a, T: Deserialize<'a>>(mut body: &'a [u8]) -> Result<Vec<T>> {
    std::iter::from_fn(|| (!body.is_empty()).then(|| read(&mut body))).collect()
}

/// Replaces what `values` holds with one row of some columns.
pub(crate) fn write_row(values: &mut Vec<u8>, columns: &[Column], row: usize) {
    values.clear();
    columns.iter().for_each(|column| write_value(values, column.at(row)));
}

fn write_value(values: &mut Vec<u8>, value: Value<'_>) {
    let cell = match value {
        Value::Null => Cell::Null,
        Value::Bool(x) => Cell::Bool(x),
        Value::Int(x) => Cell::Int(x),
        Value::Float(x) => Cell::Float(x),
        Value::String(x) => Cell::String(x),
        Value::Timestamp(x) => Cell::Timestamp(x),
        Value::List(list) => Cell::List(list.len()),
    };
    write(values, &cell);
    if let Value::List(list) = value {
        list.iter().for_each(|item| write_value(values, item));
    }
}

/// Adds a row to the columns.
pub(crate) fn read_row(mut values: &[u8], columns: &mut [Column]) -> Result<()> {
    columns.iter_mut().try_for_each(|column| read_value(&mut values, column))
}

fn read_value(values: &mut &[u8], column: &mut Column) -> Result<()> {
    let value = match read(values)? {
        Cell::Null => Value::Null,
        Cell::Bool(x) => Value::Bool(x),
        Cell::Int(x) => Value::Int(x),
        Cell::Float(x) => Value::Float(x),
        Cell::String(x) => Value::String(x),
        Cell::Timestamp(x) => Value::Timestamp(x),
        Cell::List(length) => {
            return column
                .push_list(|items| (0..length).try_for_each(|_| read_value(values, items)));
        }
    };
    column.push(value);
    Ok(())
}

/// The same in every process of one release, on any processor.
pub(crate) fn hash(parts: &[&[u8]]) -> u64 {
    let mut hasher = DefaultHasher::new();
    parts.iter().for_each(|part| hasher.write(part));
    hasher.finish()
}

/// Copies bytes whole, where serde would otherwise visit each one.
pub(crate) mod bytes {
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
pub(crate) struct Blob(#[serde(with = "bytes")] pub Vec<u8>);
