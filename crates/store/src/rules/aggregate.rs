//! The window functions.

use std::cmp::Reverse;

use skewless_core::key::Keys;
use skewless_core::plan::{Aggregate, Lookup, Selection, Summary, Window};
use skewless_core::{Column, Error, Result, Type, Value};

use super::partial::Partial;
use super::ranked::{counted, order, quantile};
use super::steps::sweep;
use super::sweeps::{LONG_WALK, Steps};
use super::walk::{BoundWindow, Values, Walked};
use super::{Row, Timeline};

/// A lookup's windows, with the buffers that they are computed in.
#[derive(Default)]
pub(super) struct Windows {
    groups: Vec<Group>,
    buffers: Buffers,
}

#[derive(Default)]
struct Buffers {
    numbers: Vec<f64>,
    seen: Keys,
}

/// One function, or those that merge partial results and so share one walk of a column and range.
struct Group {
    bound: BoundWindow,
    windows: Vec<Window>,
    /// For each of those, its place among the lookup's outputs, and its name.
    outputs: Vec<(usize, String)>,
    partial: Partial,
}

impl Windows {
    pub fn new(lookup: &Lookup, selections: &[Selection], summarised: &[Summary]) -> Windows {
        let mut groups = Vec::<Group>::new();
        for (index, (output, selection)) in lookup.outputs.iter().zip(selections).enumerate() {
            let Selection::Window(window) = *selection else { continue };
            let shares = |Group { bound, .. }: &Group| {
                let own = bound.window.aggregate;
                own.merges()
                    && window.aggregate.merges()
                    && bound.window == Window { aggregate: own, ..window }
            };
            let at = groups.iter().position(shares).unwrap_or_else(|| {
                let ty =
                    output.selection.column().map_or(Type::Int, |it| lookup.shape.columns[it].ty);
                let (bound, partial) =
                    (BoundWindow::new(window, ty, summarised), Partial::new(window.summary()));
                groups.push(Group { bound, windows: Vec::new(), outputs: Vec::new(), partial });
                groups.len() - 1
            });
            groups[at].windows.push(window);
            groups[at].outputs.push((index, format!("{}.{}", lookup.alias, output.name)));
            groups[at].partial.prepare_for(window.aggregate);
        }
        Windows { groups, ..Windows::default() }
    }

    /// Adds each window's result to its output. No row before the time returned could change one.
    #[inline]
    pub fn answer<'a>(
        &mut self,
        timeline: Option<&impl Timeline<'a>>,
        t: i64,
        outputs: &mut [Column],
    ) -> Result<i64> {
        let mut needed_from = i64::MAX;
        for group in &mut self.groups {
            let swept =
                timeline.and_then(|it| Some((it, it.sweeps()?))).filter(|_| group.can_sweep());
            if let Some(found) = swept.and_then(|(_, sweeps)| sweeps.find(&group.windows))
                && let Some(Some(steps)) = found.steps.get()
            {
                group.read(steps, t, outputs)?;
                continue;
            }
            let walked = match group.bound.window.aggregate.merges() {
                true => group.fold(timeline, t, outputs)?,
                false => {
                    group.scan(timeline, t, &mut self.buffers, &mut outputs[group.outputs[0].0])?
                }
            };
            needed_from = needed_from.min(walked.needed_from);
            if let Some((timeline, sweeps)) = swept.filter(|_| walked.visited > LONG_WALK) {
                let function =
                    |(it, (at, _)): (&Window, &(usize, _))| (it.aggregate, outputs[*at].ty());
                let functions =
                    || Vec::from_iter(group.windows.iter().zip(&group.outputs).map(function));
                sweeps.note(&group.windows, walked.visited, || {
                    sweep(timeline, &group.bound, &functions())
                });
            }
        }
        Ok(needed_from)
    }
}

impl Group {
    /// Whether its results are single values.
    fn can_sweep(&self) -> bool {
        self.bound.ty.item().is_none()
            && !matches!(self.bound.window.aggregate, Aggregate::List { .. })
    }

    fn read(&mut self, steps: &Steps, t: i64, outputs: &mut [Column]) -> Result<()> {
        let Some(summary) = steps.summary_at(t) else {
            self.outputs
                .iter()
                .zip(steps.at(t))
                .for_each(|((at, _), value)| outputs[*at].push(value));
            return Ok(());
        };
        self.partial.clear();
        self.partial.merge(summary, 0)?;
        self.finish(t, outputs)
    }

    #[inline]
    fn merge<'a>(&mut self, timeline: Option<&impl Timeline<'a>>, t: i64) -> Result<Walked> {
        self.partial.clear_from(*self.bound.window.times(t).start());
        self.bound.walk(timeline, t, &mut self.partial)
    }

    #[inline]
    fn fold<'a>(
        &mut self,
        timeline: Option<&impl Timeline<'a>>,
        t: i64,
        outputs: &mut [Column],
    ) -> Result<Walked> {
        let walked = self.merge(timeline, t)?;
        self.finish(t, outputs).map(|()| walked)
    }

    #[inline]
    fn finish(&mut self, t: i64, outputs: &mut [Column]) -> Result<()> {
        for (window, (output, name)) in self.windows.iter().zip(&self.outputs) {
            let result = self.partial.result(window.aggregate, self.bound.ty, t);
            outputs[*output].push(
                result
                    .ok_or_else(|| Error::compute(format!("the sum `{name}` overflows an int")))?,
            );
        }
        Ok(())
    }

    fn scan<'a, T: Timeline<'a>>(
        &mut self,
        timeline: Option<&T>,
        t: i64,
        Buffers { numbers, seen }: &mut Buffers,
        out: &mut Column,
    ) -> Result<Walked> {
        let (bound, length) = (self.bound, out.len());
        let column = bound.window.column.expect("only `count` can go without a column");
        let copy = |skip, limit, keeps_nulls, to: &mut Column| {
            let visit = |row: T::Row| row.copy(column, to);
            bound.walk(timeline, t, &mut Values { skip, limit, keeps_nulls, visit })
        };
        let walked = match bound.window.aggregate {
            Aggregate::List { limit, keeps_nulls } => {
                let mut walked = None;
                out.push_list(|items| {
                    copy(0, limit.unwrap_or(usize::MAX), keeps_nulls, items)
                        .map(|it| walked = Some(it))
                })?;
                walked.expect("the list has been filled")
            }
            Aggregate::Distinct => {
                seen.clear();
                let walked = visit_values(&bound, timeline, t, |value| seen.push([value]))?;
                out.push(Value::Int(seen.iter().collect::<foldhash::HashSet<_>>().len() as i64));
                walked
            }
            Aggregate::Mode => {
                let mut values = Vec::new();
                let walked =
                    visit_values(&bound, timeline, t, |value| values.push(counted(value)))?;
                values.sort_unstable_by(order);
                let commonest =
                    values.chunk_by(|a, b| a == b).min_by_key(|equal| Reverse(equal.len()));
                out.push(commonest.map_or(Value::Null, |equal| equal[0]));
                walked
            }
            Aggregate::Quantile { q } => {
                numbers.clear();
                let walked =
                    visit_values(&bound, timeline, t, |value| numbers.extend(value.number()))?;
                out.push(quantile(numbers.len(), q, |at| {
                    let (_, below, rest) = numbers.select_nth_unstable_by(at, f64::total_cmp);
                    (*below, rest.iter().copied().min_by(f64::total_cmp))
                }));
                walked
            }
            // A walk goes back in time, so the values are counted, and then all but one skipped.
            Aggregate::First => {
                let walked = self.merge(timeline, t)?;
                self.partial
                    .count
                    .checked_sub(1)
                    .map(|skip| copy(skip, 1, false, out))
                    .transpose()?;
                walked
            }
            _ => copy(0, 1, false, out)?,
        };
        if out.len() == length {
            out.push_null();
        }
        Ok(walked)
    }
}

fn visit_values<'a, T: Timeline<'a>>(
    bound: &BoundWindow,
    timeline: Option<&T>,
    t: i64,
    mut visit: impl FnMut(Value<'a>),
) -> Result<Walked> {
    let column = bound.window.column.unwrap_or_default();
    bound.walk(timeline, t, &mut Values::all(|row: T::Row| row.scalar(column).map(&mut visit)))
}
