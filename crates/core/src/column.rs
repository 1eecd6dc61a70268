//! The reusable column buffer that everything is computed in.
//! `value.rs` reads and writes it a cell at a time.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::Type;

/// A column of one type, laid out like Arrow's but with a byte of validity a row.
///
/// - A null row holds zero, `false` or nothing, so that loops need no branch on validity.
/// - NaN and the empty string are stored as null, here and nowhere else.
/// - Within a batch, a column of one row is a *constant*: it stands for every row.
#[derive(Clone, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct Column {
    ty: Type,
    pub(crate) valid: Vec<bool>,
    pub(crate) data: Data,
}

/// A column's values. Offsets start at zero, and there is one more of them than rows.
#[derive(Clone, Serialize, Deserialize)]
pub enum Data {
    Bool(Vec<bool>),
    /// Ints and timestamps.
    Int(Vec<i64>),
    Float(Vec<f64>),
    String {
        offsets: Vec<usize>,
        text: String,
    },
    List {
        offsets: Vec<usize>,
        items: Box<Column>,
    },
}

impl Column {
    pub fn new(ty: Type) -> Column {
        let data = match (ty, ty.item()) {
            (_, Some(item)) => Data::List { offsets: vec![0], items: Box::new(Column::new(item)) },
            (Type::Bool, _) => Data::Bool(Vec::new()),
            (Type::Float, _) => Data::Float(Vec::new()),
            (Type::String, _) => Data::String { offsets: vec![0], text: String::new() },
            _ => Data::Int(Vec::new()),
        };
        Column { ty, valid: Vec::new(), data }
    }

    #[inline]
    pub fn ty(&self) -> Type {
        self.ty
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.valid.len()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.valid.is_empty()
    }

    /// The memory that its rows take.
    #[inline]
    pub fn bytes(&self) -> usize {
        self.bytes_of(0..self.len())
    }

    /// The memory that some of its rows take.
    #[inline]
    pub fn bytes_of(&self, Range { start, end }: Range<usize>) -> usize {
        let rows = end - start;
        match &self.data {
            Data::Bool(_) => 2 * rows,
            Data::Int(_) | Data::Float(_) => 9 * rows,
            Data::String { offsets, .. } => 9 * rows + offsets[end] - offsets[start],
            Data::List { offsets, items } => {
                9 * rows + items.bytes_of(offsets[start]..offsets[end])
            }
        }
    }

    #[inline]
    pub fn valid(&self) -> &[bool] {
        &self.valid
    }

    #[inline]
    pub fn data(&self) -> &Data {
        &self.data
    }

    /// Makes room for `times` as much as it holds, so that growing to that copies nothing.
    pub fn expect(&mut self, times: f64) {
        grow(&mut self.valid, times);
        match &mut self.data {
            Data::Bool(values) => grow(values, times),
            Data::Int(values) => grow(values, times),
            Data::Float(values) => grow(values, times),
            Data::String { offsets, text } => {
                grow(offsets, times);
                text.reserve((text.len() as f64 * (times - 1.0)) as usize);
            }
            Data::List { offsets, items } => {
                grow(offsets, times);
                items.expect(times);
            }
        }
    }

    /// Empties the column and keeps its memory.
    #[inline]
    pub fn clear(&mut self) {
        self.valid.clear();
        match &mut self.data {
            Data::Bool(values) => values.clear(),
            Data::Int(values) => values.clear(),
            Data::Float(values) => values.clear(),
            Data::String { offsets, text } => {
                offsets.truncate(1);
                text.clear();
            }
            Data::List { offsets, items } => {
                offsets.truncate(1);
                items.clear();
            }
        }
    }

    #[inline]
    pub fn push_null(&mut self) {
        self.valid.push(false);
        match &mut self.data {
            Data::Bool(values) => values.push(false),
            Data::Int(values) => values.push(0),
            Data::Float(values) => values.push(0.0),
            Data::String { offsets, text } => offsets.push(text.len()),
            Data::List { offsets, items } => offsets.push(items.len()),
        }
    }

    /// Adds a list whose items `fill` pushes. After an error, clear the column before reusing it.
    pub fn push_list<E>(
        &mut self,
        fill: impl FnOnce(&mut Column) -> Result<(), E>,
    ) -> Result<(), E> {
        let Data::List { offsets, items } = &mut self.data else { self.mistyped() };
        fill(items)?;
        offsets.push(items.len());
        self.valid.push(true);
        Ok(())
    }

    /// Adds (value, validity) pairs to a float column, in loops that vectorise.
    #[inline]
    pub fn extend_floats(&mut self, rows: impl Iterator<Item = (f64, bool)> + Clone) {
        let Data::Float(values) = &mut self.data else { self.mistyped() };
        let rows = rows.map(|(x, valid)| (x, valid & !x.is_nan()));
        values.extend(rows.clone().map(|(x, valid)| if valid { x } else { 0.0 }));
        self.valid.extend(rows.map(|(_, valid)| valid));
    }

    /// Adds (value, validity) pairs to an int or timestamp column, in loops that vectorise.
    #[inline]
    pub fn extend_ints(&mut self, rows: impl Iterator<Item = (i64, bool)> + Clone) {
        let Data::Int(values) = &mut self.data else { self.mistyped() };
        values.extend(rows.clone().map(|(x, valid)| if valid { x } else { 0 }));
        self.valid.extend(rows.map(|(_, valid)| valid));
    }

    /// Adds the strings that `text` holds end to end, given where in it each one ends.
    ///
    /// # Panics
    /// If the ends fall, split a character, or stop short of the end of the text.
    pub fn extend_strings(&mut self, text: &str, ends: impl Iterator<Item = usize> + Clone) {
        let Data::String { offsets, text: all } = &mut self.data else { self.mistyped() };
        let (base, mut start) = (all.len(), 0);
        self.valid.extend(ends.clone().map(|end| {
            assert!(start <= end && text.is_char_boundary(end), "a string ends out of place");
            std::mem::replace(&mut start, end) < end
        }));
        assert_eq!(start, text.len(), "text follows the last string");
        offsets.extend(ends.map(|end| base + end));
        all.push_str(text);
    }

    /// Adds a run of another column's rows.
    pub fn append(&mut self, from: &Column, rows: Range<usize>) {
        self.valid.extend_from_slice(&from.valid[rows.clone()]);
        match (&mut self.data, &from.data) {
            (Data::Bool(to), Data::Bool(from)) => to.extend_from_slice(&from[rows]),
            (Data::Int(to), Data::Int(from)) => to.extend_from_slice(&from[rows]),
            (Data::Float(to), Data::Float(from)) => to.extend_from_slice(&from[rows]),
            (Data::String { offsets, text }, Data::String { offsets: ends, text: from }) => {
                text.push_str(&from[append_offsets(offsets, ends, rows)]);
            }
            (Data::List { offsets, items }, Data::List { offsets: ends, items: from }) => {
                items.append(from, append_offsets(offsets, ends, rows));
            }
            _ => self.mistyped(),
        }
    }

    /// Adds the given rows of another column. An index past its end gives a null.
    pub fn gather(&mut self, from: &Column, rows: &[u32]) {
        fn pick<T: Copy + Default>(to: &mut Vec<T>, from: &[T], rows: &[u32]) {
            to.extend(rows.iter().map(|&row| from.get(row as usize).copied().unwrap_or_default()));
        }
        fn span(offsets: &[usize], row: u32) -> Range<usize> {
            offsets.get(row as usize + 1).map_or(0..0, |&end| offsets[row as usize]..end)
        }
        match (&mut self.data, &from.data) {
            (Data::Bool(to), Data::Bool(from)) => pick(to, from, rows),
            (Data::Int(to), Data::Int(from)) => pick(to, from, rows),
            (Data::Float(to), Data::Float(from)) => pick(to, from, rows),
            (Data::String { offsets, text }, Data::String { offsets: ends, text: from }) => {
                offsets.extend(rows.iter().map(|&row| {
                    text.push_str(&from[span(ends, row)]);
                    text.len()
                }));
            }
            (Data::List { offsets, items }, Data::List { offsets: ends, items: from }) => {
                offsets.extend(rows.iter().map(|&row| {
                    items.append(from, span(ends, row));
                    items.len()
                }));
            }
            _ => self.mistyped(),
        }
        pick(&mut self.valid, &from.valid, rows);
    }

    /// A new column of the given rows.
    pub fn take(&self, rows: &[u32]) -> Column {
        let mut taken = Column::new(self.ty);
        taken.gather(self, rows);
        taken
    }

    #[cold]
    pub(crate) fn mistyped(&self) -> ! {
        panic!("a {} column was given values of another type", self.ty)
    }
}

/// Makes room for `times` as many items.
pub fn grow<T>(items: &mut Vec<T>, times: f64) {
    items.reserve((items.len() as f64 * (times - 1.0)) as usize);
}

/// Continues `to` with the lengths of `rows`, and returns the range of items that they cover.
fn append_offsets(to: &mut Vec<usize>, from: &[usize], rows: Range<usize>) -> Range<usize> {
    let (first, base) = (from[rows.start], to[to.len() - 1]);
    to.extend(from[rows.start + 1..=rows.end].iter().map(|end| end - first + base));
    first..from[rows.end]
}
