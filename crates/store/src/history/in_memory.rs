//! A table's history in memory, which answers the lookups of a point-in-time join.

use std::sync::Arc;

use rayon::prelude::*;
use skewless_core::plan::Summary;
use skewless_core::plan::{Ahead, Lookup, Selection, Shape};
use skewless_core::time::SECOND;
use skewless_core::{Column, Error, Outcome, Read, Result, Value};

use super::group::Groups;
use super::timeline::{HistoryRow, KeyHistory, StoredVersion, Timelines};
use super::{TableRows, own_rows};
use crate::rules::{BoundLookup, FOR_EVER, Horizon, Mark, NEVER, Row, Version, outcome};

/// Keys whose rows are brought into cache at once, so that their misses overlap.
const FETCHED_TOGETHER: usize = 16;

pub struct History {
    table: String,
    shape: Arc<Shape>,
    skipped: usize,
    /// The newest time, short of the future, in the whole table, of which this may be a part.
    /// Outcomes go by it.
    pub newest: Option<i64>,
    pub(super) timelines: Timelines,
}

/// Rows that are grouped by key, before the rules on events have been applied.
pub(crate) struct Unsettled<'a> {
    groups: &'a Groups,
    marks: &'a [Mark],
}

impl Unsettled<'_> {
    pub fn keys(&self) -> Vec<&[u8]> {
        self.groups.keys.iter().flatten().collect()
    }

    /// The keys whose rows are all deleted, by number, and from when.
    pub fn cleared(&self) -> impl Iterator<Item = (usize, i64)> {
        (0..self.groups.keys.len()).filter_map(|key| {
            let deletions = self.groups.entries[self.groups.range(key)].iter();
            let mut deletions = deletions.take_while(|entry| entry.time == NEVER);
            Some((key, deletions.find(|entry| self.marks[entry.written as usize].id == 0)?.known))
        })
    }

    /// The time and the mark of each of the `index`th key's rows, oldest first.
    pub fn rows(&self, index: usize) -> impl Iterator<Item = (i64, &Mark)> {
        let entries = self.groups.entries[self.groups.range(index)].iter();
        entries.map(|entry| (entry.time, &self.marks[entry.written as usize]))
    }
}

impl History {
    /// Orders a table's rows. Windows over the `summarised` columns will be quick on busy keys.
    pub fn new(table: &str, rows: TableRows, summarised: &[Summary]) -> Result<History> {
        History::after(table, rows, summarised, |_| Ok(Vec::new())).map(|(history, _)| history)
    }

    /// The same, for rows that come after some versions. `find_held` gives those of each key, and
    /// they are returned as the rows leave them.
    pub(crate) fn after(
        table: &str,
        rows: TableRows,
        summarised: &[Summary],
        find_held: impl FnOnce(&Unsettled<'_>) -> Result<Vec<Vec<Version>>>,
    ) -> Result<(History, Vec<Vec<Version>>)> {
        let (shape, skipped) = (rows.shape.clone(), rows.skipped);
        let in_table = |error: Error| error.context(format!("table `{table}`"));
        let groups = Groups::new(&rows).map_err(in_table)?;
        let mut held = find_held(&Unsettled { groups: &groups, marks: &rows.marks })?;
        let timelines = Timelines::new(groups, rows, &mut held, summarised).map_err(in_table)?;
        Ok((History { table: table.to_owned(), shape, skipped, newest: None, timelines }, held))
    }

    pub fn shape(&self) -> &Arc<Shape> {
        &self.shape
    }

    pub fn rows(&self) -> usize {
        self.timelines.groups.entries.len()
    }

    /// Those that nothing has revised or deleted.
    pub fn current_rows(&self) -> usize {
        let entries = self.timelines.groups.entries.iter();
        entries.filter(|entry| self.mark(entry).until == FOR_EVER).count()
    }

    /// How many keys have a row that holds at some time.
    pub fn keys(&self) -> usize {
        let groups = &self.timelines.groups;
        (0..groups.keys.len()).filter(|&key| !groups.range(key).is_empty()).count()
    }

    /// Of all the rows that it was made from, in their written order, unless they had none.
    pub fn marks(&self) -> &[Mark] {
        &self.timelines.marks
    }

    /// How many rows were left out for a null key, time or `known`.
    pub fn skipped(&self) -> usize {
        self.skipped
    }

    pub fn times(&self) -> impl Iterator<Item = i64> {
        self.timelines.groups.entries.iter().map(|entry| entry.time)
    }

    pub fn pushed_times(&self) -> impl Iterator<Item = i64> {
        let Timelines { groups, first_pushed, .. } = &self.timelines;
        groups
            .entries
            .iter()
            .filter(|row| row.written as usize >= *first_pushed)
            .map(|row| row.time)
    }

    /// The time of each of the source's rows that is later than `after`, and whether it was pushed too.
    pub fn source_times(&self, after: i64) -> impl Iterator<Item = (i64, bool)> {
        let Timelines { groups, first_pushed, .. } = &self.timelines;
        let keys = (0..groups.keys.len()).map(|key| &groups.entries[groups.range(key)]);
        keys.flat_map(move |rows| own_rows::source_times(rows, *first_pushed, after))
    }

    /// The versions that hold at some time, each with its key.
    pub fn kept(&self) -> impl Iterator<Item = (&[u8], StoredVersion<'_>)> {
        let (table, groups) = (&self.timelines, &self.timelines.groups);
        (0..groups.keys.len()).flat_map(move |key| {
            let entries = groups.entries[groups.range(key)].iter();
            entries.map(move |entry| (groups.key(key), StoredVersion::new(table, entry)))
        })
    }

    /// The time before which no row of a key gives a value to any lookup as of `t` or later, if
    /// its windows have this `reach`. Without those rows, an expired row may count as missing.
    pub fn oldest_needed(&self, key: &[u8], t: i64, reach: i64, ttl: Option<i64>) -> Result<i64> {
        let horizon = Horizon { floor: t, reach, ttl, spare: 0, newest: &[] };
        let cut = self.timelines.groups.find(key).map(|key| horizon.cut(&self.timelines.of(key)));
        cut.unwrap_or(Ok(i64::MIN))
    }

    /// The keys that have several rows, and how many.
    pub fn repeated(&self) -> impl Iterator<Item = (&[u8], usize)> {
        let counted =
            |key| (self.timelines.groups.key(key), self.timelines.groups.range(key).len());
        self.sorted_keys().into_iter().map(counted).filter(|(_, rows)| *rows > 1)
    }

    /// The keys' numbers, in the order of their bytes.
    pub(crate) fn sorted_keys(&self) -> Vec<usize> {
        let mut order: Vec<_> = (0..self.timelines.groups.keys.len()).collect();
        order.par_sort_unstable_by_key(|&index| self.timelines.groups.key(index));
        order
    }

    /// About how much the `index`th key's rows take.
    pub(crate) fn key_bytes(&self) -> impl Fn(usize) -> usize {
        let values: usize = self.timelines.columns.iter().map(Column::bytes).sum();
        let row = 16 + values / self.rows().max(1);
        move |index| {
            self.timelines.groups.key(index).len() + row * self.timelines.groups.range(index).len()
        }
    }

    /// The `index`th key, and its rows.
    pub(crate) fn key(&self, index: usize) -> (&[u8], KeyHistory<'_>) {
        (self.timelines.groups.key(index), self.timelines.of(index))
    }

    /// Answers one lookup's keys, each as of its time.
    pub fn answer(&self, lookup: &Lookup, read: &mut Read) -> Result<()> {
        let selections = lookup.bind(&self.shape).map_err(|how| {
            Error::definition(format!("table `{}` has changed: {how}", self.table))
        })?;
        let mut bound = BoundLookup::new(lookup, selections, &self.timelines.summarised);
        read.clear_answers();
        // All the keys first: a loop that does nothing else overlaps its cache misses.
        let timeline =
            |key: Option<&[u8]>| Some(self.timelines.of(self.timelines.groups.find(key?)?));
        let timelines: Vec<_> = read.keys.iter().map(timeline).collect();
        let mut found = Vec::with_capacity(timelines.len());
        for (index, timeline) in timelines.iter().enumerate() {
            if index % FETCHED_TOGETHER == 0 {
                timelines[index..]
                    .iter()
                    .take(FETCHED_TOGETHER)
                    .flatten()
                    .for_each(KeyHistory::fetch);
            }
            let (t, outputs) = (read.times[index], &mut read.outputs);
            let answer = match lookup.ahead {
                None => bound.answer(timeline.as_ref(), t, outputs),
                Some(ahead) => {
                    let has_key = read.keys.get(index).is_some();
                    Ok(self.look_ahead(
                        (lookup, ahead),
                        has_key.then_some(timeline.as_ref()),
                        t,
                        outputs,
                    ))
                }
            };
            let (outcome, row) = answer.map_err(|error| error.in_row(read.row(index)))?;
            read.outcomes.push(outcome);
            if let Some(timeline) = timeline.as_ref().filter(|_| lookup.is_timed()) {
                let mut own = timeline.own_rows(t);
                if lookup.ahead.is_some() {
                    own.sees_own_day = timeline.own_day(t).iter().count();
                }
                read.own_rows += own;
            }
            found.push(row.map_or(u32::MAX, HistoryRow::written));
            read.check_size(index, 0)?;
        }
        self.check_size(&found, &bound.selections, read)?;
        for (output, selection) in read.outputs.iter_mut().zip(&bound.selections) {
            if let Selection::Column(column) = selection {
                output.gather(&self.timelines.columns[*column], &found);
            }
        }
        Ok(())
    }

    /// As [`BoundLookup::answer`], for an outcome. An immature row counts as expired. One with a null key
    /// has no timeline to be without, and never matures.
    fn look_ahead<'h>(
        &self,
        (lookup, ahead): (&Lookup, Ahead),
        timeline: Option<Option<&KeyHistory<'h>>>,
        t: i64,
        outputs: &mut [Column],
    ) -> (Outcome, Option<HistoryRow<'h>>) {
        let end = ahead.within.after(t);
        let is_mature = outcome::is_mature(lookup, ahead, end, self.newest);
        let row = timeline.flatten().filter(|_| is_mature).and_then(|timeline| {
            let own_day = timeline.own_day(t);
            let start = own_day.unwrap_or(t).min(t - SECOND);
            timeline.first(start..=end, |time| outcome::follows(lookup, ahead, t, time, own_day))
        });
        for (output, column) in lookup.outputs.iter().zip(outputs) {
            match output.selection {
                Selection::Time => {
                    column.push(row.map_or(Value::Null, |it| Value::Timestamp(it.time())))
                }
                Selection::IsMature => column.push(Value::Bool(is_mature && timeline.is_some())),
                _ => {}
            }
        }
        let found = if row.is_some() { Outcome::Found } else { Outcome::Missing };
        (if is_mature { found } else { Outcome::Expired }, row)
    }

    /// Fails unless the read may take the text and lists of the rows that it found.
    fn check_size(&self, found: &[u32], selections: &[Selection], read: &Read) -> Result<()> {
        let column = |&output: &usize| match selections[output] {
            Selection::Column(column) => Some(&self.timelines.columns[column]),
            _ => None,
        };
        let (columns, mut bytes) =
            (read.unsized_outputs.iter().filter_map(column).collect::<Vec<_>>(), 0);
        if columns.is_empty() {
            return Ok(());
        }
        for (key, &row) in found.iter().enumerate().filter(|(_, row)| **row != u32::MAX) {
            let row = row as usize;
            bytes += columns.iter().map(|column| column.bytes_of(row..row + 1)).sum::<usize>();
            read.check_size(key, bytes)?;
        }
        Ok(())
    }
}
