//! A window's results for every time at once, for a busy key that is asked about a lot.
//!
//! A result changes only when a row enters or leaves the window, so one sweep over those moments
//! finds them all. That costs about as much as sorting the rows, however late or revised they are.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use skewless_core::plan::{Aggregate, Window};
use skewless_core::{Type, Value};

use super::partial::Partial;
use super::ranked::{Ranks, counted, order, quantile};
use super::sweeps::Steps;
use super::walk::BoundWindow;
use super::{Collect, Row, Timeline};

/// For functions that share a window, and the types that they give. `None` if any result is an error.
pub(super) fn sweep<'a, T: Timeline<'a>>(
    timeline: &T,
    BoundWindow { window, ty, .. }: &BoundWindow,
    functions: &[(Aggregate, Type)],
) -> Option<Steps> {
    let mut rows = Collect(Vec::new());
    timeline.walk(i64::MIN..=i64::MAX, &mut rows).ok()?;
    let (mut values, mut times, mut moments) = (Vec::new(), Vec::new(), Vec::new());
    for row in rows.0.into_iter().rev() {
        let value =
            window.column.map_or(Ok(Value::Bool(true)), |column| row.scalar(column)).ok()?;
        let is_filtered = window.filter.is_some_and(|filter| row.is_null(filter));
        if is_filtered || (value.is_null() && window.rows.is_none()) {
            continue;
        }
        for covering in window.covering(row.time()) {
            let (from, to) = (covering.start.max(row.known()), covering.end.min(row.until()));
            if from < to {
                moments
                    .extend([(from, values.len() as u32, true), (to, values.len() as u32, false)]);
            }
        }
        values.push(value);
        times.push(row.time());
    }
    moments.sort_unstable();
    let mut bag = Bag::new(values, times, window, functions);
    let mut newest = (window.rows.is_some() || window.half_life.is_some())
        .then(|| Newest { most: window.rows.unwrap_or(usize::MAX), ..Newest::default() });
    let (mut steps, mut results) = (Steps::new(functions.iter().map(|(_, ty)| *ty)), Vec::new());
    for moment in [&[][..]].into_iter().chain(moments.chunk_by(|a, b| a.0 == b.0)) {
        let start = moment.first().map_or(i64::MIN, |(time, ..)| *time);
        for &(_, row, is_added) in moment {
            match &mut newest {
                Some(newest) => {
                    newest.slide(row, is_added, |row, is_added| bag.slide(row, is_added))
                }
                None => bag.slide(row, is_added),
            }
        }
        bag.set_bounds();
        if let Some(newest) = newest.as_ref().filter(|_| window.half_life.is_some()) {
            if !moment.is_empty() {
                bag.weigh_from(*window.times(start).start(), &newest.inside);
            }
            steps.push_summary(start, |summary| {
                summary.extend(bag.partial.count.to_le_bytes());
                bag.partial.write(summary);
            });
            continue;
        }
        results.clear();
        for (aggregate, _) in functions {
            results.push(bag.result(*aggregate, *ty)?);
        }
        steps.push(start, &results);
    }
    Some(steps)
}

/// The newest so many of the rows in a window's range of time, by their places, and the others.
#[derive(Default)]
struct Newest {
    most: usize,
    inside: BTreeSet<u32>,
    older: BTreeSet<u32>,
}

impl Newest {
    /// Tells `slide` of each row that joins or leaves the newest.
    fn slide(&mut self, row: u32, is_added: bool, mut slide: impl FnMut(u32, bool)) {
        if is_added {
            self.inside.insert(row);
            slide(row, true);
            if let Some(oldest) =
                (self.inside.len() > self.most).then(|| self.inside.pop_first()).flatten()
            {
                self.older.insert(oldest);
                slide(oldest, false);
            }
        } else if !self.older.remove(&row) {
            self.inside.remove(&row);
            slide(row, false);
            if let Some(next) = self.older.pop_last() {
                self.inside.insert(next);
                slide(next, true);
            }
        }
    }
}

/// The values that are in the window.
struct Bag<'a> {
    /// By row.
    rank_of: Vec<Option<u32>>,
    times: Vec<i64>,
    /// By rank: each value, and how often it is there.
    values: Vec<(Value<'a>, u32)>,
    ranks: Ranks,
    distinct: i64,
    /// The ranks, commonest first, if a function wants that.
    by_count: Option<BTreeSet<(Reverse<u32>, usize)>>,
    partial: Partial,
}

impl<'a> Bag<'a> {
    /// Only functions that merge come several at a time.
    fn new(
        mut values: Vec<Value<'a>>,
        times: Vec<i64>,
        window: &Window,
        functions: &[(Aggregate, Type)],
    ) -> Bag<'a> {
        let (mut partial, first) = (Partial::new(window.summary()), functions[0].0);
        functions.iter().for_each(|(aggregate, _)| partial.prepare_for(*aggregate));
        if matches!(first, Aggregate::Distinct | Aggregate::Mode) {
            values.iter_mut().for_each(|value| *value = counted(*value));
        }
        let goes_by_time = matches!(first, Aggregate::First | Aggregate::Last);
        let mut rows = Vec::from_iter((0..values.len()).filter(|&row| !values[row].is_null()));
        if !goes_by_time {
            rows.sort_unstable_by(|&a, &b| order(&values[a], &values[b]));
        }
        let (mut rank_of, mut ranked) = (vec![None; values.len()], Vec::new());
        for equal in rows.chunk_by(|&a, &b| !goes_by_time && values[a] == values[b]) {
            equal.iter().for_each(|&row| rank_of[row] = Some(ranked.len() as u32));
            ranked.push((values[equal[0]], 0));
        }
        let (ranks, by_count) =
            (Ranks::below(ranked.len()), (first == Aggregate::Mode).then(BTreeSet::new));
        Bag { rank_of, times, values: ranked, ranks, distinct: 0, by_count, partial }
    }

    fn slide(&mut self, row: u32, is_added: bool) {
        let Some(rank) = self.rank_of[row as usize] else { return };
        let (rank, by) = (rank as usize, if is_added { 1 } else { -1 });
        let (value, count) = &mut self.values[rank];
        let before = std::mem::replace(count, count.wrapping_add_signed(by));
        self.distinct += i64::from(*count > 0) - i64::from(before > 0);
        if let Some(by_count) = &mut self.by_count {
            by_count.remove(&(Reverse(before), rank));
            by_count.extend((*count > 0).then_some((Reverse(*count), rank)));
        }
        self.ranks.change(rank, by);
        self.partial.slide(*value, self.times[row as usize], is_added);
    }

    /// An exact sum holds only so wide a range of weights. So they are added up anew, from these
    /// rows, each time that the window's start moves to another block of half-lives.
    fn weigh_from(&mut self, start: i64, rows: &BTreeSet<u32>) {
        if self.partial.decay.is_some_and(|decay| !decay.starts_at(start)) {
            self.partial.clear_from(start);
            for row in rows.iter().map(|&row| row as usize) {
                if let Some(rank) = self.rank_of[row] {
                    self.partial.slide(self.values[rank as usize].0, self.times[row], true);
                }
            }
            self.set_bounds();
        }
    }

    fn nth(&self, n: usize) -> Value<'a> {
        if n < self.partial.count as usize { self.values[self.ranks.nth(n)].0 } else { Value::Null }
    }

    fn set_bounds(&mut self) {
        let bounds = [self.nth(0), self.nth((self.partial.count as usize).saturating_sub(1))];
        self.partial.set_bounds(bounds);
    }

    fn result(&mut self, aggregate: Aggregate, ty: Type) -> Option<Value<'a>> {
        let (count, nth) = (self.partial.count as usize, |n| self.nth(n));
        Some(match aggregate {
            Aggregate::Distinct => Value::Int(self.distinct),
            Aggregate::Mode => self
                .by_count
                .as_ref()?
                .first()
                .map_or(Value::Null, |(_, rank)| self.values[*rank].0),
            Aggregate::Quantile { q } => quantile(count, q, |at| {
                (nth(at).number().unwrap_or_default(), nth(at + 1).number())
            }),
            Aggregate::First => nth(0),
            Aggregate::Last => nth(count.saturating_sub(1)),
            _ => self.partial.result(aggregate, ty, 0)?,
        })
    }
}
