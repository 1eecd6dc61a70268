//! A table's rows in the order that they were written, each with the time that it was known.

use std::ops::Range;
use std::sync::Arc;

use skewless_core::key::Keys;
use skewless_core::plan::Shape;
use skewless_core::plan::Summary;
use skewless_core::{Batch, Column, Value, grow};

use super::computed::Incoming;
use super::daily::known_as_day;
use crate::rules::{Mark, NEVER, RowKind};

pub struct TableRows {
    pub(super) shape: Arc<Shape>,
    pub(super) keys: Keys,
    /// A deletion's is [`NEVER`].
    pub(super) times: Vec<i64>,
    pub(super) known: Vec<i64>,
    pub(super) columns: Batch,
    /// One for each row, or none if no row can repeat or end.
    pub(super) marks: Vec<Mark>,
    /// Whether each row is a version of its event already, with its end.
    pub(super) is_settled: bool,
    /// Rows before this one came from the source, and the rest were pushed.
    pub(super) first_pushed: usize,
    /// How many rows were left out for a null key, time or `known`.
    pub(super) skipped: usize,
    /// How many rows have been given, with those that were left out or taken.
    given: u64,
    /// Whether the table's rows are daily totals, published in batches.
    is_daily: bool,
}

impl TableRows {
    pub fn new(shape: Arc<Shape>) -> TableRows {
        TableRows {
            columns: Batch::new(shape.columns.iter().map(|column| column.ty)),
            is_settled: shape.view.is_some(),
            shape,
            keys: Keys::default(),
            times: Vec::new(),
            known: Vec::new(),
            marks: Vec::new(),
            first_pushed: 0,
            skipped: 0,
            given: 0,
            is_daily: false,
        }
    }

    /// Says whether the source's rows, and backfilled rows still to be added, are daily totals.
    pub fn daily(mut self, is_daily: bool) -> TableRows {
        if is_daily {
            let source = self.known.iter_mut().zip(&self.times).take(self.first_pushed);
            source.for_each(|(known, &time)| *known = known_as_day(&self.shape, time));
        }
        TableRows { is_daily, ..self }
    }

    /// Takes the rows out, leaving none.
    pub(super) fn take(&mut self) -> TableRows {
        let next = TableRows { given: self.given, ..TableRows::new(self.shape.clone()) };
        std::mem::replace(self, next.daily(self.is_daily))
    }

    /// Rows whose key, time and `known` have been worked out already, by [`Incoming::stamps`]. Those
    /// from `first_pushed` on were pushed. There is a mark for each, or none.
    pub fn stamped<'a>(
        shape: Arc<Shape>,
        stamps: impl Iterator<Item = (&'a [u8], i64, i64)>,
        columns: Batch,
        marks: Vec<Mark>,
        first_pushed: usize,
    ) -> TableRows {
        let mut rows = TableRows { columns, marks, first_pushed, ..TableRows::new(shape) };
        for (key, time, known) in stamps {
            rows.keys.push_encoded(key);
            rows.times.push(time);
            rows.known.push(known);
        }
        rows
    }

    /// Says that each row is a version of its event already, with its end.
    pub fn settled(self) -> TableRows {
        TableRows { is_settled: true, ..self }
    }

    /// Each row's key, time and mark.
    pub(crate) fn marks_mut(&mut self) -> impl Iterator<Item = (&[u8], i64, &mut Mark)> {
        let stamps = self.keys.iter().flatten().zip(&self.times);
        stamps.zip(&mut self.marks).map(|((key, time), mark)| (key, *time, mark))
    }

    pub(super) fn expect(&mut self, times: f64) {
        self.keys.expect(times);
        [&mut self.times, &mut self.known].into_iter().for_each(|stamps| grow(stamps, times));
        grow(&mut self.marks, times);
        self.columns.columns.iter_mut().for_each(|column| column.expect(times));
    }

    pub(super) fn len(&self) -> usize {
        self.times.len()
    }

    /// The times of those that are neither deletions nor left out by `where`.
    pub(super) fn shown_times(&self) -> impl Iterator<Item = i64> {
        let is_shown = |row: usize| self.marks.get(row).is_none_or(|mark| !mark.is_filtered);
        (0..self.len()).filter(move |&row| is_shown(row)).map(|row| self.times[row])
    }

    /// The most memory that these take on their way to being a history.
    pub(super) fn weight(&self, summarised: &[Summary]) -> usize {
        const TO_GROUP_A_ROW: usize = 64;
        let values: usize = self.columns.columns.iter().map(Column::bytes).sum();
        let marks = self.marks.len() * (size_of::<Mark>() + 8);
        2 * self.keys.bytes()
            + values
            + marks
            + self.len() * (TO_GROUP_A_ROW + 20 * summarised.len())
    }

    /// A source's rows come before pushed ones. Either all have marks, or none has.
    pub fn add(&mut self, incoming: &Incoming) {
        let Incoming { stored, arrivals, marks, given } = incoming;
        debug_assert!(arrivals.is_some() || self.first_pushed == self.len());
        let keys = &stored.columns[..self.shape.keys.len()];
        let rest = &stored.columns[stored.columns.len() - self.shape.columns.len()..];
        let mut kept = Vec::with_capacity(stored.rows);
        for (row, time, known) in incoming.stamps(&self.shape) {
            self.keys.push(keys.iter().map(|key| key.at(row)));
            self.times.push(time);
            let is_day = self.is_daily
                && time != NEVER
                && arrivals.as_ref().is_none_or(|all| all.at(row).is_null());
            self.known.push(if is_day { known_as_day(&self.shape, time) } else { known });
            kept.push(row as u32);
        }
        self.skipped += incoming.skipped(&kept);
        if let Some(marks) = marks {
            let numbered = |mark: Mark| Mark { order: self.given + mark.order, ..mark };
            self.marks.extend(kept.iter().map(|&row| numbered(marks[row as usize])));
        }
        if kept.len() == stored.rows && kept.is_sorted() {
            self.columns.append(stored.rows, rest);
        } else {
            let columns = Batch { rows: stored.rows, columns: rest.to_vec() }.take(&kept);
            self.columns.append(columns.rows, &columns.columns);
        }
        self.given += *given as u64;
        if arrivals.is_none() {
            self.first_pushed = self.len();
        }
    }

    pub(super) fn extend(&mut self, other: &TableRows) {
        self.append(other, 0..other.len());
        self.skipped += other.skipped;
    }

    /// Adds some of another's rows as they are. Its pushed rows must follow all rows of the source.
    pub(super) fn append(&mut self, other: &TableRows, rows: Range<usize>) {
        if rows.start < other.first_pushed {
            self.first_pushed = self.len() + other.first_pushed.min(rows.end) - rows.start;
        }
        rows.clone()
            .for_each(|row| self.keys.push_encoded(other.keys.get(row).unwrap_or_default()));
        self.times.extend(&other.times[rows.clone()]);
        self.known.extend(&other.known[rows.clone()]);
        self.marks.extend(other.marks.get(rows.clone()).unwrap_or_default());
        for (to, from) in self.columns.columns.iter_mut().zip(&other.columns.columns) {
            to.append(from, rows.clone());
        }
        self.columns.rows = self.len();
    }
}

impl Incoming {
    /// As [`stamps`] gives them, with the deletions. Their time is [`NEVER`], and so is their known
    /// time if they hold for all times.
    pub fn stamps<'a>(&'a self, shape: &'a Shape) -> impl Iterator<Item = (usize, i64, i64)> {
        let (stored, arrivals) = (&self.stored, self.arrivals.as_ref());
        let marks = self.marks.as_deref().filter(|_| arrivals.is_some()).unwrap_or_default();
        let is_deletion =
            |row: usize| marks.get(row).is_some_and(|mark| mark.kind == RowKind::Deletion);
        let deletions =
            (0..marks.len()).filter(move |&row| is_deletion(row) && has_key(shape, stored, row));
        let arrival = move |row| arrivals.and_then(|all| instant(all, row)).unwrap_or(NEVER);
        let rows = stamps(shape, stored, arrivals).filter(move |(row, ..)| !is_deletion(*row));
        rows.chain(deletions.map(move |row| (row, NEVER, arrival(row))))
    }

    /// How many rows were left out for a null key, time or `known`, if these were `kept`.
    pub fn skipped(&self, kept: &[u32]) -> usize {
        let Some(marks) = &self.marks else { return self.stored.rows - kept.len() };
        let counts = |mark: &&Mark| !mark.is_filtered || mark.kind == RowKind::Deletion;
        let kept = kept.iter().map(|&row| &marks[row as usize]);
        marks.iter().filter(counts).count() - kept.filter(counts).count()
    }
}

fn has_key(shape: &Shape, stored: &Batch, row: usize) -> bool {
    stored.columns[..shape.keys.len()].iter().all(|key| !key.at(row).is_null())
}

fn instant(column: &Column, row: usize) -> Option<i64> {
    if let Value::Timestamp(micros) = column.at(row) { Some(micros) } else { None }
}

/// The number, time and `known` of each stored row, but for those with a null key, time or `known`.
pub fn stamps<'a>(
    shape: &'a Shape,
    stored: &'a Batch,
    arrivals: Option<&'a Column>,
) -> impl Iterator<Item = (usize, i64, i64)> {
    let mut rest = &stored.columns[shape.keys.len()..];
    let times = shape.time.as_ref().and_then(|_| rest.split_off_first());
    let known = shape.known.as_ref().and_then(|_| rest.split_off_first());
    (0..stored.rows).filter(move |&row| has_key(shape, stored, row)).filter_map(move |row| {
        // Every row of a static table has time zero, and is asked for as of zero.
        let time = times.map_or(Some(0), |times| instant(times, row))?;
        let stamp = known.map_or(Some(time), |known| instant(known, row))?;
        let known = match arrivals.and_then(|arrivals| instant(arrivals, row)) {
            Some(arrival) => shape.known_from_push(stamp, arrival),
            None => shape.known_from_source(stamp),
        };
        Some((row, time, known))
    })
}
