//! The partial results that spans carry, so that a window over a busy key reads only its two edges.
//!
//! A summary is the number of rows, then for each summarised column: its length in bytes, the
//! count of its values, their least and greatest, their sum, and the sum of their squares. A decayed
//! column has its oldest and newest block before its sums, which are of weighted values and of weights.

use skewless_core::exact::{Decay, ExactSum, Term};
use skewless_core::plan::{Aggregate, Summary};
use skewless_core::{Error, Kind, Result, Type, Value};

use super::{FOR_EVER, Row, Span};

/// What `count`, `sum`, `avg`, `min`, `max` and `stddev` need to know of one column's values.
#[derive(Clone, Default)]
pub(super) struct Partial {
    pub count: u64,
    /// The least and greatest, as ints in the values' own order.
    least: i64,
    greatest: i64,
    sum: ExactSum,
    /// With decay, the sum of the weights.
    squares: ExactSum,
    keeps_sum: bool,
    keeps_squares: bool,
    pub decay: Option<Decay>,
}

impl Partial {
    pub fn new(summary: Option<Summary>) -> Partial {
        let decay = match summary {
            Some(Summary::Decayed { half_life, .. }) => Some(Decay::new(half_life)),
            _ => None,
        };
        Partial { decay, ..Partial::default() }
    }

    /// Makes it keep what this function needs.
    pub fn prepare_for(&mut self, aggregate: Aggregate) {
        use Aggregate::{Avg, Stddev, Sum};
        self.keeps_squares |= aggregate == Stddev || self.decay.is_some();
        self.keeps_sum |= matches!(aggregate, Sum | Avg) || self.keeps_squares;
    }

    #[inline]
    pub fn clear(&mut self) {
        (self.count, self.least, self.greatest) = (0, i64::MAX, i64::MIN);
        self.sum.clear();
        self.squares.clear();
        self.decay.iter_mut().for_each(|decay| decay.blocks = None);
    }

    /// The same, for rows of this time or later.
    #[inline]
    pub fn clear_from(&mut self, start: i64) {
        self.clear();
        self.decay.iter_mut().for_each(|decay| decay.start_at(start));
    }

    #[inline(always)]
    pub fn add<'a>(&mut self, row: impl Row<'a>, column: usize, ty: Type) -> Result<()> {
        if row.is_null(column) {
            return Ok(());
        }
        self.count += 1;
        let number = if ty.varies_in_size() { None } else { number(row.scalar(column)?) };
        if let Some((order, _)) = number {
            (self.least, self.greatest) = (self.least.min(order), self.greatest.max(order));
        }
        self.add_term(number.and_then(|(_, term)| term), || row.time(), true);
        Ok(())
    }

    #[inline(always)]
    fn add_term(&mut self, term: Option<Term>, time: impl FnOnce() -> i64, is_added: bool) {
        let signed = |term: Term| if is_added { term } else { -term };
        if let Some(decay) = &mut self.decay {
            if let Some(weight) = decay.weight(time()).map(signed) {
                term.into_iter().for_each(|term| self.sum.add_product(term, weight));
                self.squares.add_product(Term::of_int(1), weight);
            }
        } else if let Some(term) = term.filter(|_| self.keeps_sum) {
            self.sum.add(signed(term));
            if self.keeps_squares {
                self.squares.add_product(signed(term), term);
            }
        }
    }

    /// Adds a value to its sums, or takes it out again. The caller must then set its bounds.
    pub fn slide(&mut self, value: Value<'_>, time: i64, is_added: bool) {
        self.count = if is_added { self.count + 1 } else { self.count - 1 };
        self.add_term(number(value).and_then(|(_, term)| term), || time, is_added);
    }

    pub fn set_bounds(&mut self, bounds: [Value<'_>; 2]) {
        [self.least, self.greatest] = bounds.map(|it| number(it).map_or(0, |(order, _)| order));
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
            let ([count, least, greatest], mut sums) = words(part_of(summary, place)?)?;
            self.add_count(count as u64).ok()?;
            (self.least, self.greatest) = (self.least.min(least), self.greatest.max(greatest));
            let mut limbs_up = Some(0).filter(|_| self.keeps_sum && count > 0);
            if let (Some(decay), Some(_)) = (&mut self.decay, limbs_up) {
                let blocks;
                (blocks, sums) = words(sums)?;
                limbs_up = decay.place(blocks);
            }
            if let Some(limbs_up) = limbs_up {
                let squares = self.sum.add_written(sums, limbs_up)?;
                if self.keeps_squares {
                    self.squares.add_written(squares, limbs_up)?;
                }
            }
            Some(())
        };
        merge().ok_or_else(damaged)
    }

    /// The result as of `t` of a function that merges, over values of this type. `None` is an overflow.
    #[inline]
    pub fn result(&mut self, aggregate: Aggregate, ty: Type, t: i64) -> Option<Value<'static>> {
        let [least, greatest] = self.bounds(ty);
        let Partial { count, sum, squares, decay, .. } = self;
        // Infinities add no digits to an exact sum. Of opposite signs they give NaN, which is null.
        let infinite = |value: Value<'_>| value.number().filter(|x| x.is_infinite());
        let infinity = [least, greatest].into_iter().filter_map(infinite).reduce(|a, b| a + b);
        Some(match (aggregate, decay, infinity) {
            (Aggregate::Count, None, _) => Value::Int(*count as i64),
            (Aggregate::Count, Some(decay), _) => Value::Float(decay.as_of(squares.value(), t)),
            _ if *count == 0 => Value::Null,
            (Aggregate::Min, ..) => least,
            (Aggregate::Max, ..) => greatest,
            (Aggregate::Sum | Aggregate::Avg, _, Some(infinity)) => Value::Float(infinity),
            (Aggregate::Sum, Some(decay), _) => Value::Float(decay.as_of(sum.value(), t)),
            (Aggregate::Sum, ..) if ty != Type::Float => Value::Int(sum.whole()?),
            (Aggregate::Sum, ..) => Value::Float(sum.rounded()),
            (Aggregate::Avg, None, _) => Value::Float(sum.rounded() / *count as f64),
            (Aggregate::Avg, ..) => {
                let weights = Some(squares.value()).filter(|it| !it.is_zero() && !it.is_negative());
                weights.map_or(Value::Null, |weights| Value::Float(sum.value().over(weights)))
            }
            _ if *count == 1 || infinity.is_some() => Value::Null,
            _ => Value::Float(ExactSum::deviation(*count, sum, squares)),
        })
    }

    /// The least and the greatest value.
    fn bounds(&self, ty: Type) -> [Value<'static>; 2] {
        [self.least, self.greatest].map(|order| match ty {
            _ if self.count == 0 => Value::Null,
            Type::Float => Value::Float(f64::from_bits(flip(order) as u64)),
            Type::Bool => Value::Bool(order == 1),
            Type::Timestamp => Value::Timestamp(order),
            _ => Value::Int(order),
        })
    }

    pub fn write(&mut self, out: &mut Vec<u8>) {
        let start = out.len();
        out.extend([0; 2]);
        out.extend(
            [self.count as i64, self.least, self.greatest].map(i64::to_le_bytes).as_flattened(),
        );
        let blocks = self.decay.map(|decay| decay.blocks.unwrap_or_default());
        out.extend(blocks.into_iter().flatten().flat_map(i64::to_le_bytes));
        self.sum.write(out);
        self.squares.write(out);
        let length = (out.len() - start - 2) as u16;
        out[start..start + 2].copy_from_slice(&length.to_le_bytes());
    }
}

/// An int that sorts as a value does, and what the value adds to a sum.
#[inline(always)]
fn number(value: Value<'_>) -> Option<(i64, Option<Term>)> {
    match value {
        Value::Float(x) => Some((flip(x.to_bits() as i64), Term::of_float(x))),
        Value::Int(x) | Value::Timestamp(x) => Some((x, Some(Term::of_int(x)))),
        Value::Bool(x) => Some((x.into(), Some(Term::of_int(x.into())))),
        _ => None,
    }
}

/// From the count of the `place`th column of a summary on.
#[inline]
fn part_of(summary: &[u8], place: usize) -> Option<&[u8]> {
    let mut rest = summary.get(8..)?;
    for _ in 0..place {
        let (length, after) = rest.split_first_chunk()?;
        rest = after.get(usize::from(u16::from_le_bytes(*length))..)?;
    }
    rest.get(2..)
}

#[inline]
fn words<const N: usize>(bytes: &[u8]) -> Option<([i64; N], &[u8])> {
    Some((bytes.as_chunks().0.first_chunk()?.map(i64::from_le_bytes), &bytes[8 * N..]))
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

/// How many values a summary has in its `place`th column.
#[inline]
pub(super) fn values_of(summary: &[u8], place: usize) -> Result<u64> {
    rows_of(part_of(summary, place).unwrap_or_default())
}

#[cold]
fn damaged() -> Error {
    Error::new(Kind::Unavailable, "a stored summary is damaged").hint("run `skewless publish`")
}

/// Builds one span after another, from rows or from smaller spans. Both come oldest first.
pub(crate) struct Summariser {
    columns: Vec<(usize, Type, Partial)>,
    rows: u64,
    least_known: i64,
    greatest_known: i64,
    summary: Vec<u8>,
}

impl Summariser {
    pub fn new(summarised: &[Summary], type_of: impl Fn(usize) -> Type) -> Summariser {
        let whole = |it| Partial { keeps_sum: true, keeps_squares: true, ..Partial::new(Some(it)) };
        let columns =
            summarised.iter().map(|&it| (it.column(), type_of(it.column()), whole(it))).collect();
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
