//! The partial results that spans carry, so that a window over a busy key reads only its two edges.
//!
//! A summary is the number of rows, then for each summarised column: its length in bytes, the
//! count of its values, their least and greatest, their sum, and the sum of their squares.

use skewless_core::exact::{ExactSum, Term};
use skewless_core::{Error, Kind, Result, Type, Value};

use super::{FOR_EVER, Row, Span};

/// What `count`, `sum`, `avg`, `min`, `max` and `stddev` need to know of one column's values.
#[derive(Clone, Default)]
pub(super) struct Partial {
    pub count: u64,
    /// The least and greatest, as ints in the values' own order.
    least: i64,
    greatest: i64,
    pub sum: ExactSum,
    pub squares: ExactSum,
    pub keeps_sum: bool,
    pub keeps_squares: bool,
}

impl Partial {
    #[inline]
    pub fn clear(&mut self) {
        (self.count, self.least, self.greatest) = (0, i64::MAX, i64::MIN);
        self.sum.clear();
        self.squares.clear();
    }

    #[inline(always)]
    pub fn add<'a>(&mut self, row: impl Row<'a>, column: usize, ty: Type) -> Result<()> {
        if row.is_null(column) {
            return Ok(());
        }
        self.count += 1;
        if ty == Type::String || ty.item().is_some() {
            return Ok(());
        }
        let (order, term) = match row.scalar(column)? {
            Value::Float(x) => (flip(x.to_bits() as i64), Term::of_float(x)),
            Value::Int(x) | Value::Timestamp(x) => (x, Some(Term::of_int(x))),
            Value::Bool(x) => (x.into(), Some(Term::of_int(x.into()))),
            _ => return Ok(()),
        };
        (self.least, self.greatest) = (self.least.min(order), self.greatest.max(order));
        if let (Some(term), true) = (term, self.keeps_sum) {
            self.sum.add(term);
            if self.keeps_squares {
                self.squares.add_product(term, term);
            }
        }
        Ok(())
    }

    /// Adds a stored count. The total stays an int, however damaged that is.
    #[inline]
    pub fn add_count(&mut self, count: u64) -> Result<()> {
        self.count = self.count.saturating_add(count);
        if self.count < 1 << 62 { Ok(()) } else { Err(damaged()) }
    }

    /// Adds the `place`th column of a summary.
    #[inline]
    pub fn merge(&mut self, summary: &[u8], place: usize) -> Result<()> {
        let mut merge = || {
            let mut rest = summary.get(8..)?;
            for _ in 0..place {
                let (length, after) = rest.split_first_chunk()?;
                rest = after.get(usize::from(u16::from_le_bytes(*length))..)?;
            }
            let (words, sums) = rest.get(2..)?.split_at_checked(24)?;
            let word = |index: usize| i64::from_le_bytes(words.as_chunks().0[index]);
            self.add_count(word(0) as u64).ok()?;
            (self.least, self.greatest) = (self.least.min(word(1)), self.greatest.max(word(2)));
            if self.keeps_sum {
                let squares = self.sum.add_written(sums)?;
                if self.keeps_squares {
                    self.squares.add_written(squares)?;
                }
            }
            Some(())
        };
        merge().ok_or_else(damaged)
    }

    /// The least and the greatest value.
    pub fn bounds(&self, ty: Type) -> [Value<'static>; 2] {
        [self.least, self.greatest].map(|order| match ty {
            _ if self.count == 0 => Value::Null,
            Type::Float => Value::Float(f64::from_bits(flip(order) as u64)),
            Type::Bool => Value::Bool(order == 1),
            Type::Timestamp => Value::Timestamp(order),
            _ => Value::Int(order),
        })
    }

    fn write(&mut self, out: &mut Vec<u8>) {
        let start = out.len();
        out.extend([0; 2]);
        out.extend(
            [self.count as i64, self.least, self.greatest].map(i64::to_le_bytes).as_flattened(),
        );
        self.sum.write(out);
        self.squares.write(out);
        let length = (out.len() - start - 2) as u16;
        out[start..start + 2].copy_from_slice(&length.to_le_bytes());
    }
}

/// Turns a float's bits into an int that sorts as the float does, and back.
#[inline]
fn flip(bits: i64) -> i64 {
    bits ^ ((bits >> 63) & i64::MAX)
}

#[inline]
pub(super) fn rows_of(summary: &[u8]) -> Result<u64> {
    summary.first_chunk().map(|rows| u64::from_le_bytes(*rows)).ok_or_else(damaged)
}

#[cold]
fn damaged() -> Error {
    Error::new(Kind::Unavailable, "a stored summary is damaged").hint("run `skewless publish`")
}

/// Builds one span after another, from rows or from smaller spans.
pub(crate) struct Summariser {
    columns: Vec<(usize, Type, Partial)>,
    rows: u64,
    least_known: i64,
    greatest_known: i64,
    summary: Vec<u8>,
}

impl Summariser {
    pub fn new(summarised: &[usize], type_of: impl Fn(usize) -> Type) -> Summariser {
        let whole = || Partial { keeps_sum: true, keeps_squares: true, ..Partial::default() };
        let columns = summarised.iter().map(|&column| (column, type_of(column), whole())).collect();
        Summariser { columns, rows: 0, least_known: 0, greatest_known: 0, summary: Vec::new() }
    }

    pub fn of_rows<'a, R: Row<'a>>(
        &mut self,
        rows: impl IntoIterator<Item = R>,
    ) -> Result<Span<'_>> {
        self.start();
        for row in rows {
            let (known, until) = (row.known(), row.until());
            if until != FOR_EVER {
                if known < until {
                    self.note(0, known, until);
                }
                continue;
            }
            self.note(1, known, known);
            self.columns
                .iter_mut()
                .try_for_each(|(column, ty, partial)| partial.add(row, *column, *ty))?;
        }
        Ok(self.finish())
    }

    pub fn of_spans<'s>(&mut self, spans: impl IntoIterator<Item = Span<'s>>) -> Result<Span<'_>> {
        self.start();
        for span in spans {
            self.note(rows_of(span.summary)?, span.least_known, span.greatest_known);
            self.columns
                .iter_mut()
                .enumerate()
                .try_for_each(|(place, (.., partial))| partial.merge(span.summary, place))?;
        }
        Ok(self.finish())
    }

    fn start(&mut self) {
        (self.rows, self.least_known, self.greatest_known) = (0, i64::MAX, i64::MIN);
        self.columns.iter_mut().for_each(|(.., partial)| partial.clear());
    }

    fn note(&mut self, rows: u64, least_known: i64, greatest_known: i64) {
        self.rows = self.rows.saturating_add(rows);
        self.least_known = self.least_known.min(least_known);
        self.greatest_known = self.greatest_known.max(greatest_known);
    }

    fn finish(&mut self) -> Span<'_> {
        self.summary.clear();
        self.summary.extend(self.rows.to_le_bytes());
        self.columns.iter_mut().for_each(|(.., partial)| partial.write(&mut self.summary));
        Span {
            least_known: self.least_known,
            greatest_known: self.greatest_known,
            summary: &self.summary,
        }
    }
}
