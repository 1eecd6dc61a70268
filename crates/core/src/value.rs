//! One cell, borrowed from a column.

use std::cmp::Ordering;

use crate::Column;

/// One cell. Two values are equal only if their bits are, so `0.0` differs from `-0.0`.
#[derive(Clone, Copy, Debug)]
pub enum Value<'a> {
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    String(&'a str),
    /// Microseconds since 1970, in UTC.
    Timestamp(i64),
    List(List<'a>),
}

impl Value<'_> {
    pub fn is_null(&self) -> bool {
        matches!(self, Value::Null)
    }

    /// The order of two single values of one type. Strings go by their bytes.
    #[inline]
    pub fn compare(&self, other: &Value<'_>) -> Option<Ordering> {
        match (self, other) {
            (Value::Int(a), Value::Int(b)) | (Value::Timestamp(a), Value::Timestamp(b)) => {
                Some(a.cmp(b))
            }
            (Value::String(a), Value::String(b)) => Some(a.cmp(b)),
            _ => self.number()?.partial_cmp(&other.number()?),
        }
    }

    /// The value as a model sees it: a bool is 0 or 1, and a timestamp its microseconds.
    #[inline]
    pub fn number(&self) -> Option<f64> {
        match *self {
            Value::Bool(x) => Some(x.into()),
            Value::Int(x) | Value::Timestamp(x) => Some(x as f64),
            Value::Float(x) => Some(x),
            Value::Null | Value::String(_) | Value::List(_) => None,
        }
    }
}

impl PartialEq for Value<'_> {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Value::Null, Value::Null) => true,
            (Value::Bool(a), Value::Bool(b)) => a == b,
            (Value::Int(a), Value::Int(b)) | (Value::Timestamp(a), Value::Timestamp(b)) => a == b,
            (Value::Float(a), Value::Float(b)) => a.to_bits() == b.to_bits(),
            (Value::String(a), Value::String(b)) => a == b,
            (Value::List(a), Value::List(b)) => a.iter().eq(b.iter()),
            _ => false,
        }
    }
}

/// A list value: a run of rows in a column of items.
#[derive(Clone, Copy)]
pub struct List<'a> {
    pub items: &'a Column,
    pub start: usize,
    pub end: usize,
}

impl<'a> List<'a> {
    /// The list of all of a column's rows.
    pub fn of(items: &'a Column) -> Self {
        List { items, start: 0, end: items.len() }
    }

    pub fn len(&self) -> usize {
        self.end - self.start
    }

    pub fn is_empty(&self) -> bool {
        self.start == self.end
    }

    pub fn iter(self) -> impl Iterator<Item = Value<'a>> {
        (self.start..self.end).map(move |index| self.items.get(index))
    }
}

impl std::fmt::Debug for List<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}
