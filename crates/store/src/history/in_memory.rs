//! A table's history in memory, which answers the lookups of a point-in-time join.

use std::sync::Arc;

use rayon::prelude::*;
use skewless_core::plan::{Lookup, Selection, Shape};
use skewless_core::{Column, Error, Read, Result};

use super::timeline::{HistoryRow, KeyHistory, Timelines};
use super::{TableRows, own_rows};
use crate::rules::{BoundLookup, Horizon};

/// Keys whose rows are brought into cache at once, so that their misses overlap.
const FETCHED_TOGETHER: usize = 16;

pub struct History {
    table: String,
    shape: Arc<Shape>,
    skipped: usize,
    pub(super) timelines: Timelines,
}

impl History {
    /// Orders a table's rows. Windows over the `summarised` columns will be quick on busy keys.
    pub fn new(table: &str, rows: TableRows, summarised: &[usize]) -> Result<History> {
        let (shape, skipped) = (rows.shape.clone(), rows.skipped);
        let timelines = Timelines::new(rows, summarised)
            .map_err(|error| error.context(format!("table `{table}`")))?;
        Ok(History { table: table.to_owned(), shape, skipped, timelines })
    }

    pub fn shape(&self) -> &Arc<Shape> {
        &self.shape
    }

    pub fn rows(&self) -> usize {
        self.timelines.groups.entries.len()
    }

    pub fn keys(&self) -> usize {
        self.timelines.groups.keys.len()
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
        let keys = (0..self.keys()).map(|key| &groups.entries[groups.range(key)]);
        keys.flat_map(move |rows| own_rows::source_times(rows, *first_pushed, after))
    }

    /// The rows that aren't repeats of an event, by their place in the written order.
    pub fn kept(&self) -> impl Iterator<Item = usize> {
        self.timelines.groups.entries.iter().map(|entry| entry.written as usize)
    }

    /// The time before which no row of a key gives a value to any lookup as of `t` or later, if
    /// its windows have this `reach`. Without those rows, an expired row may count as missing.
    pub fn oldest_needed(&self, key: &[u8], t: i64, reach: i64, ttl: Option<i64>) -> Result<i64> {
        let horizon = Horizon { floor: t, reach };
        let cut = self.timelines.groups.find(key).map(|key| horizon.cut(&self.timelines.of(key)));
        let unexpired = ttl.map_or(i64::MIN, |ttl| t - ttl.max(reach));
        Ok(cut.transpose()?.unwrap_or(i64::MIN).max(unexpired))
    }

    /// The keys that have several rows, and how many.
    pub fn repeated(&self) -> impl Iterator<Item = (&[u8], usize)> {
        let counted =
            |key| (self.timelines.groups.key(key), self.timelines.groups.range(key).len());
        self.sorted_keys().into_iter().map(counted).filter(|(_, rows)| *rows > 1)
    }

    /// The keys' numbers, in the order of their bytes.
    pub(crate) fn sorted_keys(&self) -> Vec<usize> {
        let mut order: Vec<_> = (0..self.keys()).collect();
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
            let answer = bound.answer(timeline.as_ref(), read.times[index], &mut read.outputs);
            let (outcome, row) = answer.map_err(|error| error.in_row(read.row(index)))?;
            read.outcomes.push(outcome);
            if let Some(timeline) = timeline.as_ref().filter(|_| lookup.is_timed()) {
                read.own_rows += timeline.own_rows(read.times[index]);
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
