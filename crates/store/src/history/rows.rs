//! A table's rows in the order that they were written, each with the time that it was known.

use std::sync::Arc;

use skewless_core::key::Keys;
use skewless_core::plan::Shape;
use skewless_core::{Batch, Column, Value};

pub struct TableRows {
    pub(super) shape: Arc<Shape>,
    pub(super) keys: Keys,
    pub(super) times: Vec<i64>,
    pub(super) known: Vec<i64>,
    pub(super) columns: Batch,
    /// Rows before this one came from the source, and the rest were pushed.
    pub(super) first_pushed: usize,
    /// How many rows were left out for a null key, time or `known`.
    pub(super) skipped: usize,
}

impl TableRows {
    pub fn new(shape: Arc<Shape>) -> TableRows {
        let columns = Batch::new(shape.columns.iter().map(|column| column.ty));
        TableRows {
            shape,
            keys: Keys::default(),
            times: Vec::new(),
            known: Vec::new(),
            columns,
            first_pushed: 0,
            skipped: 0,
        }
    }

    /// Adds rows of the source, as the table's `stored` plan computes them. These come before pushes.
    pub fn add_source(&mut self, stored: &Batch) {
        debug_assert_eq!(self.first_pushed, self.times.len());
        self.add(stored, None);
        self.first_pushed = self.times.len();
    }

    /// Adds pushed rows. `arrivals` is null for those that were backfilled.
    pub fn add_pushed(&mut self, stored: &Batch, arrivals: &Column) {
        self.add(stored, Some(arrivals));
    }

    fn add(&mut self, stored: &Batch, arrivals: Option<&Column>) {
        let shape = &self.shape;
        let (keys, mut rest) = stored.columns.split_at(shape.keys.len());
        let times = shape.time.as_ref().and_then(|_| rest.split_off_first());
        let known = shape.known.as_ref().and_then(|_| rest.split_off_first());
        let instant = |column: &Column, row| match column.at(row) {
            Value::Timestamp(micros) => Some(micros),
            _ => None,
        };
        let mut kept = Vec::with_capacity(stored.rows);
        for row in 0..stored.rows {
            // Every row of a static table has time zero, and is asked for as of zero.
            let time = times.map_or(Some(0), |times| instant(times, row));
            let known =
                known.map_or(time.map(|time| time + shape.delay.0), |known| instant(known, row));
            if let (Some(time), Some(known), false) =
                (time, known, keys.iter().any(|key| key.at(row).is_null()))
            {
                let arrival = arrivals.and_then(|arrivals| instant(arrivals, row));
                self.keys.push(keys.iter().map(|key| key.at(row)));
                self.times.push(time);
                self.known.push(known.max(arrival.unwrap_or(known)));
                kept.push(row as u32);
            }
        }
        self.skipped += stored.rows - kept.len();
        if kept.len() == stored.rows {
            self.columns.append(stored.rows, rest);
        } else {
            let columns = Batch { rows: stored.rows, columns: rest.to_vec() }.take(&kept);
            self.columns.append(columns.rows, &columns.columns);
        }
    }
}
