//! A point-in-time lookup: which of a key's rows a time sees, and which must be kept for that.

use std::ops::ControlFlow;

use skewless_core::plan::{Lookup, Selection};
use skewless_core::{Column, Error, Outcome, Result, Value, time};

use super::aggregate::Windows;
use super::{Row, Span, Timeline, Visitor};

/// A lookup, bound to the columns of the table that will answer it.
pub(crate) struct BoundLookup {
    table: String,
    ttl: Option<i64>,
    inclusive: bool,
    pub selections: Vec<Selection>,
    windows: Windows,
}

impl BoundLookup {
    /// `summarised` lists the columns that the timelines' spans summarise.
    pub fn new(lookup: &Lookup, selections: Vec<Selection>, summarised: &[usize]) -> BoundLookup {
        let windows = Windows::new(lookup, &selections, summarised);
        // A static table's rows have the time zero, and are asked for as of zero.
        let inclusive = lookup.inclusive || !lookup.is_timed();
        BoundLookup { table: lookup.table.clone(), ttl: lookup.ttl, inclusive, selections, windows }
    }

    /// Adds the windows and the row's time as of `t` to `outputs`. The caller adds the row's columns.
    #[inline]
    pub fn answer<'a, T: Timeline<'a>>(
        &mut self,
        timeline: Option<&T>,
        t: i64,
        outputs: &mut [Column],
    ) -> Result<(Outcome, Option<T::Row>)> {
        let newest = timeline.map(|timeline| latest(timeline, t, self.inclusive));
        let newest = newest.transpose()?.flatten();
        if let Some(dropped) = timeline.and_then(Timeline::dropped_until)
            && (newest.is_none() || t - self.windows.reach <= dropped)
        {
            return Err(self.too_old(t));
        }
        let (outcome, row) = match newest {
            None => (Outcome::Missing, None),
            Some(row) if self.ttl.is_some_and(|ttl| row.time() < t - ttl) => {
                (Outcome::Expired, None)
            }
            found => (Outcome::Found, found),
        };
        self.windows.answer(timeline, t, outputs)?;
        if let Some(output) =
            self.selections.iter().position(|selection| matches!(selection, Selection::Time))
        {
            outputs[output].push(row.map_or(Value::Null, |row| Value::Timestamp(row.time())));
        }
        Ok((outcome, row))
    }

    #[cold]
    fn too_old(&self, t: i64) -> Error {
        Error::compute(format!(
            "the online table `{}` no longer holds the rows for {}",
            self.table,
            time::display(t)
        ))
        .hint("score old rows from history, or raise the table's `keep` and publish it")
    }
}

/// The last in the timeline's order of the rows with `known <= t`, and `time < t` or, if
/// `inclusive`, `time <= t`.
#[inline]
fn latest<'a, T: Timeline<'a>>(timeline: &T, t: i64, inclusive: bool) -> Result<Option<T::Row>> {
    let mut search = Latest { t, found: None };
    timeline.walk(i64::MIN..=t - i64::from(!inclusive), &mut search)?;
    Ok(search.found)
}

struct Latest<R> {
    t: i64,
    found: Option<R>,
}

impl<'a, R: Row<'a>> Visitor<R> for Latest<R> {
    #[inline]
    fn opens(&mut self, span: Span<'_>) -> Result<bool> {
        Ok(span.least_known <= self.t)
    }

    #[inline]
    fn row(&mut self, row: R) -> Result<ControlFlow<()>> {
        self.found = Some(row).filter(|row| row.known() <= self.t);
        Ok(if self.found.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    }
}

/// What an online table must still answer: every `t` from `floor` on, with windows of this `reach`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Horizon {
    pub floor: i64,
    pub reach: i64,
}

impl Horizon {
    /// The time before which a key's rows can go. A quiet key keeps its last row, however old.
    pub fn cut<'a>(&self, timeline: &impl Timeline<'a>) -> Result<i64> {
        Ok(latest(timeline, self.floor, false)?
            .map_or(i64::MIN, |row| row.time().min(self.floor - self.reach)))
    }
}

/// The online store refuses a time so far ahead that the rows for it can't have arrived.
pub(crate) fn check_not_ahead(table: &str, t: i64, now: i64) -> Result<()> {
    if t - time::DAY <= now {
        return Ok(());
    }
    let t = time::display(t);
    Err(Error::compute(format!(
        "{t} is more than a day ahead, so the rows of table `{table}` for it aren't known yet"
    )))
}
