//! A row as bytes: time, known, flags, a validity bit and an 8-byte cell for each column, then the
//! strings and lists that cells point to, and last what the flags announce. Any column is read
//! without the others.

use skewless_core::bytes::{from_word, word};
use skewless_core::{Column, Result, Type, Value};

use super::errors::damaged;
use crate::history::StoredVersion;
use crate::rules::{FOR_EVER, Mark, Row, RowKind};

const FLAGS: usize = 16;
const VALIDITY: usize = 17;

const IS_PUSHED: u8 = 1;
const IS_PAIRED: u8 = 2;
/// The row's last word is its end.
const HAS_END: u8 = 4;
/// The word before that is its `known` column, which is otherwise taken to be its known time.
const HAS_STAMP: u8 = 8;

#[derive(Clone, Copy)]
pub(super) struct StoredRow<'a> {
    pub bytes: &'a [u8],
    types: &'a [Type],
}

/// Only a table with a `known` column, and not its views, `keeps_stamps`.
pub(super) fn encode(row: StoredVersion<'_>, keeps_stamps: bool, out: &mut Vec<u8>) {
    let (StoredVersion { time, known, mark, cells: (cells, at) }, start) = (row, out.len());
    let (columns, has_stamp) = (cells.len(), keeps_stamps && mark.stamp != known);
    out.extend(time.to_le_bytes());
    out.extend(known.to_le_bytes());
    out.push(
        (u8::from(mark.kind != RowKind::Source) * IS_PUSHED) | (u8::from(has_stamp) * HAS_STAMP),
    );
    out.resize(start + cell_at(columns, columns), 0);
    for (column, cells) in cells.iter().enumerate() {
        let value = cells.get(at);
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
    if has_stamp {
        out.extend(mark.stamp.to_le_bytes());
    }
    add_fate(&mark, start, out);
}

/// Adds what later pushes may change to the row that begins at `start`.
fn add_fate(mark: &Mark, start: usize, out: &mut Vec<u8>) {
    out[start + FLAGS] |= u8::from(mark.is_paired) * IS_PAIRED;
    if mark.until != FOR_EVER {
        out[start + FLAGS] |= HAS_END;
        out.extend(mark.until.to_le_bytes());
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
        let words =
            bytes.get(FLAGS).map_or(0, |flags| (flags & (HAS_END | HAS_STAMP)).count_ones());
        if bytes.len() < cell_at(types.len(), types.len()) + 8 * words as usize {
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

    /// Without the hashes of its `id` and columns.
    pub fn mark(self, has_known: bool) -> Mark {
        let stamp = match self.has(HAS_STAMP) {
            true => self.word_at(self.without_end().len() - 8) as i64,
            false if has_known => self.known(),
            false => self.time(),
        };
        let kind = if self.has(IS_PUSHED) { RowKind::Pushed } else { RowKind::Source };
        Mark { kind, is_paired: self.has(IS_PAIRED), stamp, until: self.until(), ..Mark::PLAIN }
    }

    /// The same row, with the end and the pairing of this mark.
    pub fn amended(self, mark: &Mark) -> Vec<u8> {
        let mut bytes = self.without_end().to_vec();
        bytes[FLAGS] &= !(HAS_END | IS_PAIRED);
        add_fate(mark, 0, &mut bytes);
        bytes
    }

    fn without_end(self) -> &'a [u8] {
        &self.bytes[..self.bytes.len() - 8 * usize::from(self.has(HAS_END))]
    }

    #[inline]
    fn has(self, flag: u8) -> bool {
        self.bytes[FLAGS] & flag != 0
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

    #[inline]
    fn until(self) -> i64 {
        if self.has(HAS_END) { self.word_at(self.bytes.len() - 8) as i64 } else { FOR_EVER }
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
