//! One cell, borrowed from a column.

use std::cmp::Ordering;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{Column, Data, Type};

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

impl Column {
    /// # Panics
    /// If a value is of another type.
    pub fn of<'a>(ty: Type, values: impl IntoIterator<Item = Value<'a>>) -> Column {
        let mut column = Column::new(ty);
        values.into_iter().for_each(|value| column.push(value));
        column
    }

    #[inline(always)]
    pub fn get(&self, row: usize) -> Value<'_> {
        if !self.valid[row] {
            return Value::Null;
        }
        match &self.data {
            Data::Bool(values) => Value::Bool(values[row]),
            Data::Int(values) if self.ty() == Type::Timestamp => Value::Timestamp(values[row]),
            Data::Int(values) => Value::Int(values[row]),
            Data::Float(values) => Value::Float(values[row]),
            Data::String { offsets, text } => Value::String(&text[offsets[row]..offsets[row + 1]]),
            Data::List { offsets, items } => {
                Value::List(List { items, start: offsets[row], end: offsets[row + 1] })
            }
        }
    }

    /// The value for a row of the batch, which for a constant is its only one.
    #[inline]
    pub fn at(&self, row: usize) -> Value<'_> {
        self.get(if self.len() == 1 { 0 } else { row })
    }

    pub fn iter(&self) -> impl Iterator<Item = Value<'_>> {
        (0..self.len()).map(|row| self.get(row))
    }

    /// # Panics
    /// If the value is of another type. Values from outside go through `convert`.
    #[inline(always)]
    pub fn push(&mut self, value: Value<'_>) {
        match (&mut self.data, value) {
            (_, Value::Null | Value::String("")) => return self.push_null(),
            (_, Value::Float(x)) if x.is_nan() => return self.push_null(),
            (Data::Bool(values), Value::Bool(x)) => values.push(x),
            (Data::Int(values), Value::Int(x) | Value::Timestamp(x)) => values.push(x),
            (Data::Float(values), Value::Float(x)) => values.push(x),
            (Data::String { offsets, text }, Value::String(x)) => {
                text.push_str(x);
                offsets.push(text.len());
            }
            (Data::List { offsets, items }, Value::List(list)) => {
                items.append(list.items, list.start..list.end);
                offsets.push(items.len());
            }
            _ => self.mistyped(),
        }
        self.valid.push(true);
    }
}

/// A list of values in a report, and its own buffers in a spill.
impl Serialize for Column {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match serializer.is_human_readable() {
            true => serializer.collect_seq(self.iter()),
            false => Column::serialize(self, serializer),
        }
    }
}

impl<'de> Deserialize<'de> for Column {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Column, D::Error> {
        Column::deserialize(deserializer)
    }
}

impl PartialEq for Column {
    fn eq(&self, other: &Column) -> bool {
        self.ty() == other.ty() && self.iter().eq(other.iter())
    }
}

impl std::fmt::Debug for Column {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {:?}", self.ty(), List::of(self))
    }
}
