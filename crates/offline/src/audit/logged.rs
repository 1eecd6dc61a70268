//! Reads the prediction log, a chunk at a time.

use std::path::Path;

use skewless_core::{Batch, Column, Error, Value};
use skewless_io::{Columns, Rows};
use skewless_records::prediction_log::LogColumns;

use super::Audit;
use crate::join::{Converted, Input, Piece, Unconverted};

/// Those of a chunk's rows that were served within the audit's range.
pub(super) struct LoggedRows {
    /// Its `fields` hold only those rows.
    pub rows: Converted,
    /// Each row's place in the chunk.
    places: Vec<u32>,
    /// Its file's place among those read, and how many they are.
    file: (usize, usize),
    pub bundle: usize,
}

/// Each file comes with its bundle's place.
pub(super) fn read<'a>(
    files: &'a [(&Path, usize)],
    columns: &'a LogColumns,
    Audit { since, until }: Audit,
) -> impl Input<'a, LoggedRows> {
    let within = move |mut rows: Converted, file, bundle| {
        let range = since.unwrap_or(i64::MIN)..until.unwrap_or(i64::MAX);
        let served_at = &rows.fields.columns[columns.served_at];
        let is_within = |row: &u32| range.contains(&int(served_at, *row as usize));
        let places: Vec<_> = (0..rows.fields.rows as u32).filter(is_within).collect();
        if places.len() < rows.fields.rows {
            rows.fields = rows.fields.take(&places);
        }
        LoggedRows { rows, places, file: (file, files.len()), bundle }
    };
    files.iter().enumerate().flat_map(move |(file, &(path, bundle))| {
        let reader = Rows::from(path).open(&columns.fields, Columns::Bound);
        let error = reader.as_ref().err().cloned().map(Err);
        reader.into_iter().flat_map(Converted::all).chain(error).map(move |convert| {
            let convert = convert?;
            Ok(Box::new(move || Ok(within(convert()?, file, bundle))) as Unconverted<'_, _>)
        })
    })
}

impl Piece for LoggedRows {
    fn fields(&self) -> &Batch {
        &self.rows.fields
    }

    fn first_number(&self) -> usize {
        self.file.0 << 32 | self.rows.first_number()
    }

    fn share(&self) -> f64 {
        (self.file.0 as f64 + self.rows.share()) / self.file.1 as f64
    }

    fn locate(&self, error: Error) -> Error {
        self.rows.locate(error.map_row(|row| self.places[row] as usize))
    }
}

pub(super) fn int(column: &Column, row: usize) -> i64 {
    if let Value::Int(x) | Value::Timestamp(x) = column.at(row) { x } else { 0 }
}
