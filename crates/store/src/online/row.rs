//! A row as bytes: time, known, a flag for pushed rows, a validity bit and an 8-byte cell for each
//! column, then the strings and lists that cells point to. Any column is read without the others.

use skewless_core::bytes::{from_word, word};
use skewless_core::{Column, Result, Type, Value};

use super::errors::damaged;
use crate::history::HistoryRow;
use crate::rules::Row;

const VALIDITY: usize = 17;

#[derive(Clone, Copy)]
pub(super) struct StoredRow<'a> {
    pub bytes: &'a [u8],
    types: &'a [Type],
}

pub(super) fn encode(row: HistoryRow<'_>, columns: usize, out: &mut Vec<u8>) {
    let start = out.len();
    out.extend(row.time().to_le_bytes());
    out.extend(row.known().to_le_bytes());
    out.push(row.is_pushed().into());
    out.resize(start + cell_at(columns, columns), 0);
    for column in 0..columns {
        let value = row.value(column);
        out[start + VALIDITY + column / 8] |= u8::from(!value.is_null()) << (column % 8);
        let tail = out.len();
        let cell = word(value).unwrap_or_else(|| {
            match value {
                Value::String(text) => out.extend_from_slice(text.as_bytes()),
                Value::List(list) => list.iter().for_each(|item| encode_item(item, out)),
                _ => {}
            }
            ((tail - start) as u64) | ((out.len() - tail) as u64) << 32
        });
        out[start + cell_at(columns, column)..][..8].copy_from_slice(&cell.to_le_bytes());
    }
}

/// A byte for validity, then a number, or a string's length and the string.
fn encode_item(item: Value<'_>, out: &mut Vec<u8>) {
    let text = if let Value::String(text) = item { text } else { "" };
    out.push((!item.is_null()).into());
    out.extend(word(item).unwrap_or(text.len() as u64).to_le_bytes());
    out.extend_from_slice(text.as_bytes());
}

#[inline]
fn string(bytes: &[u8]) -> Result<Value<'_>> {
    str::from_utf8(bytes).map(Value::String).map_err(|_| damaged())
}

#[inline]
fn cell_at(columns: usize, column: usize) -> usize {
    VALIDITY + columns.div_ceil(8) + 8 * column
}

impl<'a> StoredRow<'a> {
    #[inline]
    pub fn new(bytes: &'a [u8], types: &'a [Type]) -> Result<StoredRow<'a>> {
        if bytes.len() < cell_at(types.len(), types.len()) {
            Err(damaged())
        } else {
            Ok(StoredRow { bytes, types })
        }
    }

    /// Rows of equal order stand as they were written.
    #[inline]
    pub fn order(self) -> (i64, i64) {
        (self.time(), self.known())
    }

    #[inline]
    fn word_at(self, at: usize) -> u64 {
        u64::from_le_bytes(*self.bytes[at..].first_chunk().expect("`new` checked the length"))
    }

    #[inline]
    fn cell(self, column: usize) -> u64 {
        self.word_at(cell_at(self.types.len(), column))
    }

    fn tail(self, column: usize) -> Result<&'a [u8]> {
        let (start, length) =
            (self.cell(column) as u32 as usize, (self.cell(column) >> 32) as usize);
        self.bytes.get(start..start + length).ok_or_else(damaged)
    }
}

impl<'a> Row<'a> for StoredRow<'a> {
    #[inline]
    fn time(self) -> i64 {
        self.word_at(0) as i64
    }

    #[inline]
    fn known(self) -> i64 {
        self.word_at(8) as i64
    }

    fn is_pushed(self) -> bool {
        self.bytes[16] == 1
    }

    #[inline]
    fn is_null(self, column: usize) -> bool {
        self.bytes[VALIDITY + column / 8] >> (column % 8) & 1 == 0
    }

    #[inline]
    fn scalar(self, column: usize) -> Result<Value<'a>> {
        match self.types[column] {
            _ if self.is_null(column) => Ok(Value::Null),
            Type::String => string(self.tail(column)?),
            ty => Ok(from_word(self.cell(column), ty)),
        }
    }

    #[inline]
    fn copy(self, column: usize, to: &mut Column) -> Result<()> {
        let Some(ty) = self.types[column].item().filter(|_| !self.is_null(column)) else {
            return self.scalar(column).map(|value| to.push(value));
        };
        let mut rest = self.tail(column)?;
        to.push_list(|items| {
            while let Some(&[valid, word @ ..]) =
                rest.split_off(..9).and_then(<[u8]>::first_chunk::<9>)
            {
                let word = u64::from_le_bytes(word);
                items.push(match ty {
                    _ if valid == 0 => Value::Null,
                    Type::String => string(rest.split_off(..word as usize).ok_or_else(damaged)?)?,
                    _ => from_word(word, ty),
                });
            }
            if rest.is_empty() { Ok(()) } else { Err(damaged()) }
        })
    }
}
