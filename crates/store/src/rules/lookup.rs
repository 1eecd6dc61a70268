//! A point-in-time lookup: which of a key's rows a time sees.

use skewless_core::plan::{Lookup, Selection, Summary};
use skewless_core::{Column, Error, Outcome, Result, Value, time};

use super::aggregate::Windows;
use super::{Row, Timeline, latest};

/// A lookup, bound to the columns of the table that will answer it.
pub(crate) struct BoundLookup {
    table: String,
    ttl: Option<i64>,
    inclusive: bool,
    reads_row: bool,
    /// How far before `t` any of its windows may look.
    reach: i64,
    /// Any key may have lost its rows up to this time, with nothing left to say so.
    pub forgotten_until: Option<i64>,
    pub selections: Vec<Selection>,
    windows: Windows,
}

impl BoundLookup {
    /// `summarised` lists the columns that the timelines' spans summarise.
    pub fn new(lookup: &Lookup, selections: Vec<Selection>, summarised: &[Summary]) -> BoundLookup {
        let windows = Windows::new(lookup, &selections, summarised);
        // A static table's rows have the time zero, and are asked for as of zero.
        let inclusive = lookup.inclusive || !lookup.is_timed();
        let (table, ttl, reads_row) = (lookup.table.clone(), lookup.ttl, lookup.reads_row());
        let reach = Selection::reach(&selections);
        BoundLookup {
            table,
            ttl,
            inclusive,
            reads_row,
            reach,
            forgotten_until: None,
            selections,
            windows,
        }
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
        let is_expired = |time: i64| self.ttl.is_some_and(|ttl| time < t - ttl);
        let (mut outcome, mut row) = match newest {
            None => (Outcome::Missing, None),
            Some(row) if is_expired(row.time()) => (Outcome::Expired, None),
            found => (Outcome::Found, found),
        };
        let needed_from = self.windows.answer(timeline, t, outputs);
        let dropped = timeline.and_then(|timeline| timeline.dropped_until(t));
        if let Some(lost) = timeline.and(dropped.max(self.forgotten_until)) {
            let may_lack_row = newest.is_none_or(|row| row.time() <= lost);
            // Even an overflow may come of the missing rows.
            let lacks_windows = *needed_from.as_ref().unwrap_or(&(t - self.reach)) <= lost;
            if lacks_windows || (may_lack_row && self.reads_row && !is_expired(lost)) {
                return Err(self.too_old(t, lacks_windows && !self.counts_rows()));
            }
            if let Some(dropped) = dropped.filter(|_| may_lack_row) {
                (outcome, row) =
                    (if is_expired(dropped) { Outcome::Expired } else { Outcome::Found }, None);
            }
        }
        needed_from?;
        if let Some(output) =
            self.selections.iter().position(|selection| matches!(selection, Selection::Time))
        {
            outputs[output].push(row.map_or(Value::Null, |row| Value::Timestamp(row.time())));
        }
        Ok((outcome, row))
    }

    /// Whether it has a window of the newest so many rows.
    fn counts_rows(&self) -> bool {
        self.selections.iter().any(|it| matches!(it, Selection::Window(it) if it.rows.is_some()))
    }

    #[cold]
    fn too_old(&self, t: i64, is_for_span: bool) -> Error {
        let error = Error::compute(format!(
            "the online table `{}` no longer holds the rows for {}",
            self.table,
            time::display(t)
        ))
        .hint("score old rows from history, or raise the table's `keep` and publish it");
        match is_for_span {
            true => error,
            false => error.and_hint(format!(
                "if that time is recent, the key's last rows have been revised away or deleted; `skewless publish {}` brings back those before",
                self.table
            )),
        }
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
