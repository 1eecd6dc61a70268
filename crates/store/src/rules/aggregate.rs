//! The window functions.

use std::ops::ControlFlow::{self, Break, Continue};
use std::ops::RangeInclusive;

use skewless_core::exact::ExactSum;
use skewless_core::key::Keys;
use skewless_core::plan::{Aggregate, Lookup, Selection, Window};
use skewless_core::{Column, Error, Result, Type, Value};

use super::partial::{Partial, rows_of};
use super::{Row, Span, Timeline, Visitor};

/// A lookup's windows, with the buffers that they are computed in.
pub(super) struct Windows {
    /// How far before `t` any of them looks.
    pub reach: i64,
    folds: Vec<Fold>,
    scans: Vec<(usize, Window)>,
    numbers: Vec<f64>,
    seen: Keys,
}

/// The functions that merge partial results, sharing one walk of one column and range.
struct Fold {
    window: Window,
    ty: Type,
    /// The column's place in summaries. Without one, every span is opened.
    place: Option<usize>,
    outputs: Vec<(usize, Aggregate, String)>,
    partial: Partial,
    t: i64,
}

impl Windows {
    pub fn new(lookup: &Lookup, selections: &[Selection], summarised: &[usize]) -> Windows {
        use Aggregate::{Avg, Count, Stddev, Sum};
        let mut windows = Windows {
            reach: 0,
            folds: Vec::new(),
            scans: Vec::new(),
            numbers: Vec::new(),
            seen: Keys::default(),
        };
        for (index, (output, selection)) in lookup.outputs.iter().zip(selections).enumerate() {
            let Selection::Window(window) = *selection else { continue };
            windows.reach = windows.reach.max(window.reach());
            if !window.aggregate.merges() {
                windows.scans.push((index, window));
                continue;
            }
            let shared = Window { aggregate: Count, ..window };
            let at =
                windows.folds.iter().position(|fold| fold.window == shared).unwrap_or_else(|| {
                    let ty = output
                        .selection
                        .column()
                        .map_or(Type::Int, |column| lookup.shape.columns[column].ty);
                    let place = summarised.iter().position(|&column| Some(column) == window.column);
                    windows.folds.push(Fold {
                        window: shared,
                        ty,
                        place,
                        outputs: Vec::new(),
                        partial: Partial::default(),
                        t: 0,
                    });
                    windows.folds.len() - 1
                });
            let fold = &mut windows.folds[at];
            fold.outputs.push((
                index,
                window.aggregate,
                format!("{}.{}", lookup.alias, output.name),
            ));
            fold.partial.keeps_sum |= matches!(window.aggregate, Sum | Avg | Stddev);
            fold.partial.keeps_squares |= window.aggregate == Stddev;
        }
        windows
    }

    #[inline]
    pub fn answer<'a>(
        &mut self,
        timeline: Option<&impl Timeline<'a>>,
        t: i64,
        outputs: &mut [Column],
    ) -> Result<()> {
        for fold in &mut self.folds {
            fold.partial.clear();
            fold.t = t;
            timeline.iter().try_for_each(|timeline| timeline.walk(times(&fold.window, t), fold))?;
            fold.finish(outputs)?;
        }
        for index in 0..self.scans.len() {
            let (output, window) = self.scans[index];
            self.scan(timeline, window, t, &mut outputs[output])?;
        }
        Ok(())
    }

    fn scan<'a, T: Timeline<'a>>(
        &mut self,
        timeline: Option<&T>,
        window: Window,
        t: i64,
        out: &mut Column,
    ) -> Result<()> {
        let column = window.column.expect("only `count` can go without a column");
        let values = Values { timeline, window, column, t };
        match window.aggregate {
            Aggregate::List { limit } => {
                out.push_list(|items| values.newest(limit.unwrap_or(usize::MAX), items).map(drop))?
            }
            Aggregate::Distinct => {
                self.seen.clear();
                values.all(|value| self.seen.push([value]))?;
                out.push(Value::Int(
                    self.seen.iter().collect::<foldhash::HashSet<_>>().len() as i64
                ));
            }
            Aggregate::Quantile { q } => {
                self.numbers.clear();
                values.all(|value| self.numbers.extend(value.number()))?;
                out.push(quantile(&mut self.numbers, q));
            }
            _ if values.newest(1, out)? == 0 => out.push_null(),
            _ => {}
        }
        Ok(())
    }
}

/// `t - over <= time < t`, with both ends moved back by the offset.
fn times(window: &Window, t: i64) -> RangeInclusive<i64> {
    t - window.reach()..=t - window.offset - 1
}

impl<'a, R: Row<'a>> Visitor<R> for Fold {
    const READS_ALL: bool = true;

    #[inline]
    fn opens(&mut self, span: Span<'_>) -> Result<bool> {
        match (self.window.column, self.place) {
            _ if span.greatest_known > self.t => return Ok(span.least_known <= self.t),
            (None, _) => self.partial.add_count(rows_of(span.summary)?)?,
            (Some(_), Some(place)) => self.partial.merge(span.summary, place)?,
            (Some(_), None) => return Ok(true),
        }
        Ok(false)
    }

    #[inline]
    fn row(&mut self, row: R) -> Result<ControlFlow<()>> {
        match self.window.column {
            _ if !row.holds_at(self.t) => {}
            None => self.partial.count += 1,
            Some(column) => self.partial.add(row, column, self.ty)?,
        }
        Ok(Continue(()))
    }
}

impl Fold {
    fn finish(&mut self, outputs: &mut [Column]) -> Result<()> {
        let [least, greatest] = self.partial.bounds(self.ty);
        let Partial { count, sum, squares, .. } = &mut self.partial;
        // Infinities add no digits to an exact sum. Of opposite signs they give NaN, which is null.
        let infinite = |value: Value<'_>| value.number().filter(|x| x.is_infinite());
        let infinity = [least, greatest].into_iter().filter_map(infinite).reduce(|a, b| a + b);
        for (output, aggregate, name) in &self.outputs {
            outputs[*output].push(match aggregate {
                Aggregate::Count => Value::Int(*count as i64),
                _ if *count == 0 => Value::Null,
                Aggregate::Min => least,
                Aggregate::Max => greatest,
                Aggregate::Sum if self.ty != Type::Float => {
                    Value::Int(sum.whole().ok_or_else(|| {
                        Error::compute(format!("the sum `{name}` overflows an int"))
                    })?)
                }
                Aggregate::Sum => Value::Float(infinity.unwrap_or_else(|| sum.rounded())),
                Aggregate::Avg => {
                    Value::Float(infinity.unwrap_or_else(|| sum.rounded()) / *count as f64)
                }
                _ if *count == 1 || infinity.is_some() => Value::Null,
                _ => Value::Float(ExactSum::deviation(*count, sum, squares)),
            });
        }
        Ok(())
    }
}

/// The values in a window that aren't null.
struct Values<'t, T> {
    timeline: Option<&'t T>,
    window: Window,
    column: usize,
    t: i64,
}

impl<'a, T: Timeline<'a>> Values<'_, T> {
    /// Adds at most `limit` of them to `out`, newest first, and returns how many.
    fn newest(&self, limit: usize, out: &mut Column) -> Result<usize> {
        let mut taken = 0;
        let take = |row: T::Row| {
            row.copy(self.column, out)?;
            taken += 1;
            Ok(if taken == limit { Break(()) } else { Continue(()) })
        };
        if limit == usize::MAX {
            self.walk::<true>(take)?
        } else {
            self.walk::<false>(take)?
        }
        Ok(taken)
    }

    fn all(&self, mut visit: impl FnMut(Value<'a>)) -> Result<()> {
        self.walk::<true>(|row| row.scalar(self.column).map(&mut visit).map(Continue))
    }

    fn walk<const ALL: bool>(
        &self,
        visit: impl FnMut(T::Row) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        let mut visitor = Each::<_, ALL> { column: self.column, t: self.t, visit };
        self.timeline
            .iter()
            .try_for_each(|timeline| timeline.walk(times(&self.window, self.t), &mut visitor))
    }
}

struct Each<F, const ALL: bool> {
    column: usize,
    t: i64,
    visit: F,
}

impl<'a, R: Row<'a>, F: FnMut(R) -> Result<ControlFlow<()>>, const ALL: bool> Visitor<R>
    for Each<F, ALL>
{
    const READS_ALL: bool = ALL;

    fn opens(&mut self, span: Span<'_>) -> Result<bool> {
        Ok(span.may_hold_at(self.t))
    }

    #[inline]
    fn row(&mut self, row: R) -> Result<ControlFlow<()>> {
        if !row.holds_at(self.t) || row.is_null(self.column) {
            Ok(Continue(()))
        } else {
            (self.visit)(row)
        }
    }
}

fn quantile(values: &mut [f64], q: f64) -> Value<'static> {
    let Some(last) = values.len().checked_sub(1) else { return Value::Null };
    let position = q * last as f64;
    let (_, &mut below, rest) = values.select_nth_unstable_by(position as usize, f64::total_cmp);
    let (above, share) =
        (rest.iter().copied().min_by(f64::total_cmp).unwrap_or(below), position.fract());
    Value::Float(match above - below {
        _ if share == 0.0 || above == below => below,
        gap if gap.is_finite() => below + gap * share,
        _ => below * (1.0 - share) + above * share,
    })
}
