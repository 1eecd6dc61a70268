//! Each key's history, as the time rules read it.

use std::ops::{ControlFlow, Range, RangeInclusive};

use rayon::prelude::*;
use skewless_core::plan::Summary;
use skewless_core::time::DAY;
use skewless_core::{Column, Data, OwnRows, Result, Value};

use super::group::{Entry, Groups};
use super::settled::Settled;
use super::{TableRows, own_rows};
use crate::rules::{
    FOR_EVER, LONG_WALK, Mark, Row, Span, Summariser, Sweeps, Timeline, Version, Visitor,
};

/// A span of level `n` covers `2^(BITS * (n + 1))` entries, starting at a multiple of that.
const BITS: usize = 4;

/// A key with fewer rows is quicker to read than to summarise.
const BUSY: usize = 64;

/// The rows of all of a table's keys.
pub(super) struct Timelines {
    pub groups: Groups,
    /// In the order that rows were written, as `Entry::written` counts.
    pub columns: Vec<Column>,
    /// Copies, in the order of the entries, of the columns that windows run along.
    ordered: Vec<Option<Column>>,
    /// As `columns` are, or empty.
    pub marks: Vec<Mark>,
    /// In the order of the entries, or empty if none ends.
    ends: Vec<i64>,
    pub settled: Settled,
    pub first_pushed: usize,
    pub summarised: Vec<Summary>,
    spans: Spans,
    /// By the numbers of the keys that have enough rows.
    sweeps: foldhash::HashMap<usize, Sweeps>,
}

impl Timelines {
    /// `held` has each key's versions that were settled earlier, or is empty.
    pub fn new(
        mut groups: Groups,
        mut rows: TableRows,
        held: &mut [Vec<Version>],
        summarised: &[Summary],
    ) -> Result<Timelines> {
        let settled = Settled::new(&mut groups, &mut rows, held);
        let TableRows { columns, marks, first_pushed, .. } = rows;
        let ends = match marks.iter().any(|mark| mark.until != FOR_EVER && !mark.is_filtered) {
            true => {
                groups.entries.iter().map(|entry| marks[entry.written as usize].until).collect()
            }
            false => Vec::new(),
        };
        let (columns, summarised, spans) = (columns.columns, summarised.to_vec(), Spans::default());
        let order = || groups.entries.iter().map(|entry| entry.written).collect::<Vec<_>>();
        let order = if summarised.is_empty() { Vec::new() } else { order() };
        let copy = |(at, column): (usize, &Column)| {
            let is_summarised = summarised.iter().any(|summary| summary.column() == at);
            (is_summarised && !column.ty().varies_in_size()).then(|| column.take(&order))
        };
        let lengths = (0..groups.keys.len()).map(|key| (key, groups.range(key).len()));
        let long = lengths.filter(|(_, rows)| *rows > LONG_WALK);
        let sweeps = long.map(|(key, rows)| (key, Sweeps::new(rows))).collect();
        let ordered = match order.is_empty() {
            true => vec![None; columns.len()],
            false => columns.par_iter().enumerate().map(copy).collect(),
        };
        let table = Timelines {
            groups,
            columns,
            ordered,
            marks,
            ends,
            settled,
            first_pushed,
            summarised,
            spans,
            sweeps,
        };
        Ok(Timelines { spans: Spans::new(&table)?, ..table })
    }

    /// The timeline of the key with this number.
    #[inline]
    pub fn of(&self, key: usize) -> KeyHistory<'_> {
        KeyHistory { table: self, key, entries: self.groups.range(key) }
    }
}

/// Spans over the entries of all keys. Those not within one busy key are blank, and never offered.
#[derive(Default)]
struct Spans(Vec<Level>);

#[derive(Default)]
struct Level {
    /// Each span's least and greatest `known`, and the end of its summary.
    spans: Vec<(i64, i64, usize)>,
    summaries: Vec<u8>,
}

impl Level {
    fn push(&mut self, span: Span<'_>) {
        self.summaries.extend_from_slice(span.summary);
        self.spans.push((span.least_known, span.greatest_known, self.summaries.len()));
    }

    #[inline]
    fn get(&self, index: usize) -> Span<'_> {
        let start = index.checked_sub(1).map_or(0, |previous| self.spans[previous].2);
        let (least_known, greatest_known, end) = self.spans[index];
        Span { least_known, greatest_known, summary: &self.summaries[start..end] }
    }
}

impl Spans {
    fn new(table: &Timelines) -> Result<Spans> {
        let keys = (0..table.groups.keys.len()).map(|key| table.groups.range(key));
        let busy: Vec<_> = keys.filter(|entries| entries.len() >= BUSY).collect();
        let longest = busy.iter().map(Range::len).max().unwrap_or(0);
        let mut summariser =
            Summariser::new(&table.summarised, |column| table.columns[column].ty());
        let mut levels: Vec<Level> = Vec::new();
        while longest >> (BITS * (levels.len() + 1)) > 0 {
            let (mut level, bits) = (Level::default(), BITS * (levels.len() + 1));
            for index in busy.iter().flat_map(|key| key.start.div_ceil(1 << bits)..key.end >> bits)
            {
                let parts = index << BITS..(index + 1) << BITS;
                level.spans.resize(index, (0, 0, level.summaries.len()));
                level.push(match levels.last() {
                    Some(below) => summariser.of_spans(parts.map(|part| below.get(part)))?,
                    None => summariser.of_rows(parts.map(|at| HistoryRow::new(table, at)))?,
                });
            }
            levels.push(level);
        }
        Ok(Spans(levels))
    }
}

pub(crate) struct KeyHistory<'a> {
    table: &'a Timelines,
    key: usize,
    entries: Range<usize>,
}

impl<'a> KeyHistory<'a> {
    /// Whether a question at `t` is one of these rows' own event.
    #[inline]
    pub(super) fn own_rows(&self, t: i64) -> OwnRows {
        let groups = &self.table.groups;
        // Keys are numbered as they first appear, so a near one may well have rows at the same times.
        let far = || {
            &groups.entries[groups.range((self.key + groups.keys.len() / 2) % groups.keys.len())]
        };
        let rows = &groups.entries[self.entries.clone()];
        own_rows::compare(rows, far, t)
    }

    /// The oldest row of these times that nothing has revised or deleted, whenever it became known.
    pub(super) fn first(
        &self,
        times: RangeInclusive<i64>,
        counts: impl Fn(i64) -> bool,
    ) -> Option<HistoryRow<'a>> {
        let entries = &self.table.groups.entries[self.entries.clone()];
        let start = self.entries.start + entries.partition_point(|it| it.time < *times.start());
        let rows = (start..self.entries.end).map(|at| HistoryRow::new(self.table, at));
        rows.take_while(|row| row.time() <= *times.end())
            .find(|row| row.until() == FOR_EVER && counts(row.time()))
    }

    /// The midnight before `t`, if the key has a row then, and its rows seem to be dated by the day.
    pub(super) fn own_day(&self, t: i64) -> Option<i64> {
        let entries = &self.table.groups.entries[self.entries.clone()];
        let at = entries.partition_point(|it| it.time < t).checked_sub(1)?;
        let mut around = entries[at.saturating_sub(1)..].iter().take(3);
        Some(entries[at].time).filter(|time| t - time < DAY && around.all(|it| it.time % DAY == 0))
    }

    /// Oldest first, with the versions that never hold.
    pub fn versions(&self) -> impl Iterator<Item = StoredVersion<'a>> + use<'a> {
        let table = self.table;
        let mut shown = table.groups.entries[self.entries.clone()].iter().peekable();
        let mut hidden = table.settled.hidden_of(self.key).peekable();
        std::iter::from_fn(move || {
            let is_first = |hidden: &&Entry| shown.peek().is_none_or(|shown| hidden < shown);
            let entry = hidden.next_if(is_first).or_else(|| shown.next())?;
            Some(StoredVersion::new(table, entry))
        })
    }

    /// Reads a little of each cache line that a short timeline takes, or of some lines of a long one.
    #[inline]
    pub(super) fn fetch(&self) {
        let stride =
            |least: usize| self.entries.clone().step_by(least.max(self.entries.len() / 16));
        let mut sum = stride(2).fold(0, |sum, at| sum ^ self.table.groups.entries[at].time);
        for column in
            self.table.summarised.iter().filter_map(|it| self.table.ordered[it.column()].as_ref())
        {
            // A key whose rows are all deleted has none.
            sum ^= i64::from(column.valid().get(self.entries.start) == Some(&true));
            sum ^= match column.data() {
                Data::Float(values) => {
                    stride(6).fold(0, |sum, at| sum ^ values[at].to_bits() as i64)
                }
                Data::Int(values) => stride(6).fold(0, |sum, at| sum ^ values[at]),
                _ => 0,
            };
        }
        std::hint::black_box(sum);
    }
}

impl<'a> Timeline<'a> for KeyHistory<'a> {
    type Row = HistoryRow<'a>;

    #[inline]
    fn walk(
        &self,
        times: RangeInclusive<i64>,
        visitor: &mut impl Visitor<Self::Row>,
    ) -> Result<()> {
        let (table, first) = (self.table, self.entries.start);
        let entries = &table.groups.entries;
        let levels = if self.entries.len() < BUSY { &[] } else { &table.spans.0[..] };
        let mut end = first
            + entries[self.entries.clone()].partition_point(|entry| entry.time <= *times.end());
        let start = match *times.start() {
            i64::MIN => first,
            least => first + entries[first..end].partition_point(|entry| entry.time < least),
        };
        'walk: while end > start {
            let aligned = end.trailing_zeros().min((end - start).ilog2()) as usize / BITS;
            for level in (0..aligned.min(levels.len())).rev() {
                let bits = BITS * (level + 1);
                if !visitor.opens(levels[level].get((end >> bits) - 1))? {
                    end -= 1 << bits;
                    continue 'walk;
                }
            }
            end -= 1;
            if let ControlFlow::Break(()) = visitor.row(HistoryRow::new(table, end))? {
                break;
            }
        }
        Ok(())
    }

    fn dropped_until(&self, _: i64) -> Option<i64> {
        None
    }

    #[inline]
    fn sweeps(&self) -> Option<&Sweeps> {
        (self.entries.len() > LONG_WALK).then(|| &self.table.sweeps[&self.key])
    }
}

/// A row with all that the online store keeps of it.
#[derive(Clone, Copy)]
pub struct StoredVersion<'a> {
    pub time: i64,
    pub known: i64,
    pub mark: Mark,
    /// The columns, and the row's place in them.
    pub cells: (&'a [Column], usize),
}

impl<'a> StoredVersion<'a> {
    #[inline]
    pub(super) fn new(table: &'a Timelines, &Entry { time, known, written }: &Entry) -> Self {
        let row = written as usize;
        let mark = table.marks.get(row).copied().unwrap_or(Mark { stamp: known, ..Mark::PLAIN });
        StoredVersion { time, known, mark, cells: (&table.columns, row) }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct HistoryRow<'a> {
    table: &'a Timelines,
    entry: &'a Entry,
    /// The entry's place.
    at: usize,
}

impl<'a> HistoryRow<'a> {
    #[inline]
    fn new(table: &'a Timelines, at: usize) -> Self {
        HistoryRow { table, entry: &table.groups.entries[at], at }
    }

    /// A column, and this row's place in it.
    #[inline]
    fn cell(self, column: usize) -> (&'a Column, usize) {
        match &self.table.ordered[column] {
            Some(ordered) => (ordered, self.at),
            None => (&self.table.columns[column], self.entry.written as usize),
        }
    }

    pub(super) fn written(self) -> u32 {
        self.entry.written
    }

    #[inline]
    fn value(self, column: usize) -> Value<'a> {
        let (column, row) = self.cell(column);
        column.get(row)
    }
}

impl<'a> Row<'a> for HistoryRow<'a> {
    #[inline]
    fn time(self) -> i64 {
        self.entry.time
    }

    #[inline]
    fn known(self) -> i64 {
        self.entry.known
    }

    #[inline]
    fn until(self) -> i64 {
        self.table.ends.get(self.at).copied().unwrap_or(FOR_EVER)
    }

    #[inline]
    fn is_null(self, column: usize) -> bool {
        let (column, row) = self.cell(column);
        !column.valid()[row]
    }

    #[inline]
    fn scalar(self, column: usize) -> Result<Value<'a>> {
        Ok(self.value(column))
    }

    #[inline]
    fn copy(self, column: usize, to: &mut Column) -> Result<()> {
        to.push(self.value(column));
        Ok(())
    }
}
