//! Table keys as bytes. Among keys of the same declared types, none is a prefix of another.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::bytes::{read_scalar, write_scalar};
use crate::{Type, Value, format, grow};

/// The encoded keys of a batch. A key with a null part is kept as `None`: it matches nothing.
#[derive(Clone, Default, Hash, Serialize, Deserialize)]
pub struct Keys {
    bytes: Vec<u8>,
    ends: Vec<usize>,
}

impl Keys {
    #[inline]
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    /// The memory that they take.
    pub fn bytes(&self) -> usize {
        self.bytes.len() + 8 * self.len()
    }

    /// Makes room for `times` as many.
    pub fn expect(&mut self, times: f64) {
        grow(&mut self.bytes, times);
        grow(&mut self.ends, times);
    }

    #[inline]
    pub fn clear(&mut self) {
        self.bytes.clear();
        self.ends.clear();
    }

    #[inline]
    pub fn get(&self, index: usize) -> Option<&[u8]> {
        let start = index.checked_sub(1).map_or(0, |previous| self.ends[previous]);
        Some(&self.bytes[start..self.ends[index]]).filter(|key| !key.is_empty())
    }

    pub fn iter(&self) -> impl Iterator<Item = Option<&[u8]>> {
        (0..self.len()).map(|index| self.get(index))
    }

    /// Adds a key that is encoded already.
    pub fn push_encoded(&mut self, key: &[u8]) {
        self.bytes.extend_from_slice(key);
        self.ends.push(self.bytes.len());
    }

    #[inline]
    pub fn push<'a>(&mut self, parts: impl IntoIterator<Item = Value<'a>>) {
        let start = self.bytes.len();
        for part in parts {
            let part = match part {
                // Adding zero makes -0.0 the same key as 0.0.
                Value::Float(x) => Value::Float(x + 0.0),
                Value::Null | Value::List(_) => {
                    self.bytes.truncate(start);
                    break;
                }
                _ => part,
            };
            write_scalar(part, u64::to_be_bytes, &mut self.bytes);
        }
        self.ends.push(self.bytes.len());
    }
}

/// The values that a key was encoded from.
pub fn parts<'a>(
    mut key: &'a [u8],
    types: impl IntoIterator<Item = &'a Type>,
) -> impl Iterator<Item = Value<'a>> {
    types
        .into_iter()
        .map(move |ty| read_scalar(&mut key, *ty, u64::from_be_bytes).unwrap_or(Value::Null))
}

/// "`city` = paris", for messages.
pub fn describe(key: &[u8], names: &BTreeMap<String, Type>) -> String {
    let part = |(name, value)| format!("`{name}` = {}", format::excerpt(&format::text(value)));
    names.keys().zip(parts(key, names.values())).map(part).collect::<Vec<_>>().join(", ")
}
