//! Writes a call and its arguments into a guest's memory.

use std::ops::Range;

use bytemuck::{NoUninit, cast_slice};
use skewless_core::{Column, Data};
use skewless_udf::abi::MAX_ROWS;

use crate::layout::{ALIGNMENT, ARGUMENTS_AT, COLUMN_BYTES, ColumnWords};

/// Small enough that the guest finds its arguments still in the processor's cache.
const SLICE_BYTES: usize = 64 << 10;

/// What a guest that can't be interrupted may read in a slice, counting constants once a row.
const UNINTERRUPTED_BYTES: usize = 1 << 20;

/// Rows that go to the guest together, and the bytes that they need there.
pub(crate) struct Slice {
    pub rows: Range<usize>,
    pub bytes: usize,
}

impl Slice {
    /// The first of `rows`, and as many more as fit.
    #[inline]
    pub fn first<'a>(
        args: impl Iterator<Item = &'a Column> + Clone,
        rows: Range<usize>,
        can_interrupt: bool,
    ) -> Slice {
        let mut len = rows.len().min(MAX_ROWS);
        loop {
            let rows = rows.start..rows.start + len;
            let (mut fixed, mut varying) = (ARGUMENTS_AT, 0);
            for arg in args.clone() {
                match arg.len() {
                    1 => fixed += size_bound(arg, 0..1),
                    _ => varying += size_bound(arg, rows.clone()),
                }
            }
            // Constants are copied for each slice, so large ones call for large slices.
            let budget = SLICE_BYTES.max(fixed);
            if len > 1 && varying > budget {
                len = (len * budget / varying).max(1);
            } else if len > 1 && !can_interrupt && len * fixed > UNINTERRUPTED_BYTES {
                len = (UNINTERRUPTED_BYTES / fixed).max(1);
            } else {
                return Slice { rows, bytes: fixed + varying };
            }
        }
    }

    /// `buffer` has at least `self.bytes`, and the guest knows it by the aligned pointer `base`.
    #[inline]
    pub fn write<'a>(
        &self,
        args: impl Iterator<Item = &'a Column> + Clone,
        buffer: &mut [u8],
        base: usize,
    ) {
        let used = ARGUMENTS_AT + args.clone().count() * COLUMN_BYTES;
        let mut writer = Writer { buffer, base, used };
        let mut call = [0; ARGUMENTS_AT / 4];
        call[0] = self.rows.len() as u32;
        writer.set(0, &call);
        for (index, arg) in args.enumerate() {
            let column = match arg.len() {
                1 => writer.column(arg, 0..1, 0),
                _ => writer.column(arg, self.rows.clone(), 1),
            };
            writer.set(ARGUMENTS_AT + index * COLUMN_BYTES, &column);
        }
    }
}

/// An upper bound on what `Writer::column` takes.
#[inline(always)]
fn size_bound(column: &Column, rows: Range<usize>) -> usize {
    const OVERHEAD: usize = COLUMN_BYTES + size_of::<u32>() + 4 * ALIGNMENT;
    let contents = match column.data() {
        Data::String { offsets, .. } => covered(offsets, &rows).len(),
        Data::List { offsets, items } => items_size_bound(items, covered(offsets, &rows)),
        _ => 0,
    };
    OVERHEAD + rows.len() * (size_of::<bool>() + size_of::<i64>()) + contents
}

/// Apart, so that `size_bound` isn't recursive and can be inlined.
#[inline(never)]
fn items_size_bound(items: &Column, rows: Range<usize>) -> usize {
    size_bound(items, rows)
}

#[inline]
fn covered(offsets: &[usize], rows: &Range<usize>) -> Range<usize> {
    offsets[rows.start]..offsets[rows.end]
}

struct Writer<'m> {
    buffer: &'m mut [u8],
    base: usize,
    used: usize,
}

impl Writer<'_> {
    #[inline(always)]
    fn column(&mut self, column: &Column, rows: Range<usize>, step: u32) -> ColumnWords {
        let valid = &column.valid()[rows.clone()];
        let no_nulls = valid.iter().fold(true, |all, valid| all & valid);
        let valid = if no_nulls { 0 } else { self.add(valid) };
        match column.data() {
            Data::Bool(values) => [step, valid, self.add(&values[rows]), 0, 0],
            Data::Int(values) => [step, valid, self.add(&values[rows]), 0, 0],
            Data::Float(values) => [step, valid, self.add(&values[rows]), 0, 0],
            Data::String { offsets, text } => {
                let text = self.add(&text.as_bytes()[covered(offsets, &rows)]);
                [step, valid, text, self.add_offsets(offsets, rows), 0]
            }
            Data::List { offsets, items } => {
                let items = self.add_items(items, covered(offsets, &rows));
                [step, valid, 0, self.add_offsets(offsets, rows), items]
            }
        }
    }

    #[inline(never)]
    fn add_items(&mut self, items: &Column, rows: Range<usize>) -> u32 {
        let column = self.column(items, rows, 1);
        self.add(&column)
    }

    fn add_offsets(&mut self, offsets: &[usize], rows: Range<usize>) -> u32 {
        let offsets = &offsets[rows.start..=rows.end];
        let (pointer, buffer) = self.take(offsets.len() * size_of::<u32>());
        for (to, offset) in buffer.as_chunks_mut().0.iter_mut().zip(offsets) {
            *to = ((offset - offsets[0]) as u32).to_le_bytes();
        }
        pointer
    }

    #[inline(always)]
    fn add<T: NoUninit>(&mut self, values: &[T]) -> u32 {
        let (pointer, buffer) = self.take(size_of_val(values));
        buffer.copy_from_slice(cast_slice(values));
        pointer
    }

    #[inline(always)]
    fn take(&mut self, bytes: usize) -> (u32, &mut [u8]) {
        let at = self.used.next_multiple_of(ALIGNMENT);
        self.used = at + bytes;
        ((self.base + at) as u32, &mut self.buffer[at..self.used])
    }

    #[inline(always)]
    fn set(&mut self, at: usize, words: &[u32]) {
        self.buffer[at..][..size_of_val(words)].copy_from_slice(cast_slice(words));
    }
}
