//! Reads a result column out of a guest's memory, trusting none of it.

use std::iter;
use std::ops::{Range, RangeInclusive};

use skewless_core::{Column, Type, Value};

use crate::failure::{Cause, Failure};
use crate::layout::{self, ColumnWords};

/// The years 1 to 9999, in microseconds.
const TIMES: RangeInclusive<i64> = -62_135_596_800_000_000..=253_402_300_799_999_999;

/// Adds `rows` rows of the column at `at` to `out`. Failures count rows from the first of these.
#[inline]
pub(crate) fn read(memory: &[u8], at: usize, rows: usize, out: &mut Column) -> Result<(), Failure> {
    GuestColumn::at(memory, at)?.append(0..rows, out)
}

struct GuestColumn<'m> {
    memory: &'m [u8],
    valid: usize,
    values: usize,
    offsets: usize,
    items: usize,
}

impl<'m> GuestColumn<'m> {
    #[inline]
    fn at(memory: &'m [u8], at: usize) -> Result<Self, Failure> {
        let words: ColumnWords = layout::read(memory, at).ok_or(Cause::WildPointer)?;
        let [_step, valid, values, offsets, items] = words.map(|word| word as usize);
        Ok(GuestColumn { memory, valid, values, offsets, items })
    }

    /// Some elements of an array whose elements have `WIDTH` bytes.
    #[inline]
    fn elements<const WIDTH: usize>(
        &self,
        array: usize,
        range: Range<usize>,
    ) -> Result<&'m [[u8; WIDTH]], Failure> {
        let bytes = layout::array::<[u8; WIDTH]>(self.memory, array, range.end);
        Ok(bytes.and_then(|bytes| bytes.as_chunks().0.get(range)).ok_or(Cause::WildPointer)?)
    }

    #[inline]
    fn append(&self, rows: Range<usize>, out: &mut Column) -> Result<(), Failure> {
        if self.valid == 0 {
            return self.append_where(iter::repeat_n(true, rows.len()), rows, out);
        }
        let valid = self.elements(self.valid, rows.clone())?;
        self.append_where(valid.iter().map(|&[valid]| valid != 0), rows, out)
    }

    #[inline]
    fn append_where(
        &self,
        valid: impl Iterator<Item = bool> + Clone,
        rows: Range<usize>,
        out: &mut Column,
    ) -> Result<(), Failure> {
        match out.ty() {
            Type::Float => {
                let values = self.elements(self.values, rows)?.iter();
                out.extend_floats(values.map(|&bytes| f64::from_le_bytes(bytes)).zip(valid));
            }
            ty @ (Type::Int | Type::Timestamp) => {
                let values = self.elements(self.values, rows)?.iter();
                let values = values.map(|&bytes| i64::from_le_bytes(bytes)).zip(valid);
                let is_far = |(time, valid)| valid && !TIMES.contains(&time);
                if ty == Type::Timestamp
                    && let Some(row) = values.clone().position(is_far)
                {
                    return Err(Cause::TimeOutOfRange.in_row(row));
                }
                out.extend_ints(values);
            }
            Type::Bool => {
                for (&[value], valid) in self.elements(self.values, rows)?.iter().zip(valid) {
                    out.push(if valid { Value::Bool(value != 0) } else { Value::Null });
                }
            }
            Type::String => self.append_strings(self.spans(valid, rows)?, out)?,
            _ => self.append_lists(self.spans(valid, rows)?, out)?,
        }
        Ok(())
    }

    /// The bytes or items of each row, and whether the row is valid.
    fn spans(
        &self,
        valid: impl Iterator<Item = bool> + Clone,
        rows: Range<usize>,
    ) -> Result<impl Iterator<Item = (Range<usize>, bool)> + Clone, Failure> {
        let offsets = self.elements(self.offsets, rows.start..rows.end + 1)?;
        let offset = |bytes| u32::from_le_bytes(bytes) as usize;
        let spans = offsets.windows(2).map(move |pair| offset(pair[0])..offset(pair[1])).zip(valid);
        let is_bad =
            |(Range { start, end }, valid): (_, bool)| end < start || !valid && end > start;
        match spans.clone().position(is_bad) {
            Some(row) => Err(Cause::BadOffsets.in_row(row)),
            None => Ok(spans),
        }
    }

    fn append_strings(
        &self,
        spans: impl Iterator<Item = (Range<usize>, bool)> + Clone,
        out: &mut Column,
    ) -> Result<(), Failure> {
        let spans = spans.map(|(span, _)| span);
        let text = |span| {
            let bytes = self.elements::<1>(self.values, span)?.as_flattened();
            str::from_utf8(bytes).map_err(|_| Failure::from(Cause::InvalidUtf8))
        };
        // Checking all the text at once is far faster. Rows are checked only to find a bad one.
        let Some(all) = spans.clone().reduce(|first, last| first.start..last.end) else {
            return Ok(());
        };
        let ends = spans.clone().map(|span| span.end - all.start);
        match text(all.clone()) {
            Ok(text) if ends.clone().all(|end| text.is_char_boundary(end)) => {
                out.extend_strings(text, ends);
                Ok(())
            }
            _ => spans.enumerate().try_for_each(|(row, span)| {
                out.push(Value::String(text(span).map_err(|bad| bad.cause.in_row(row))?));
                Ok(())
            }),
        }
    }

    fn append_lists(
        &self,
        spans: impl Iterator<Item = (Range<usize>, bool)>,
        out: &mut Column,
    ) -> Result<(), Failure> {
        let items = GuestColumn::at(self.memory, self.items)?;
        for (row, (span, valid)) in spans.enumerate() {
            if valid {
                out.push_list(|to| items.append(span, to)).map_err(|bad| bad.cause.in_row(row))?;
            } else {
                out.push_null();
            }
        }
        Ok(())
    }
}
