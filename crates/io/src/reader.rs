//! An input that has been opened, as an iterator of chunks.

use std::sync::Arc;

use arrow_array::RecordBatch;
use skewless_core::{Batch, Error, Kind, Result};

use crate::bind::Binder;
use crate::chunks::{Batches, Chunk};
use crate::gauge::Gauge;

pub struct Reader {
    pub binder: Arc<Binder>,
    batches: Batches,
    rows: usize,
    gauge: Gauge,
}

impl Reader {
    pub(crate) fn new(binder: Arc<Binder>, batches: Batches, gauge: Gauge) -> Reader {
        Reader { binder, batches, rows: 0, gauge }
    }

    pub fn gauge(&self) -> Gauge {
        self.gauge.clone()
    }

    /// Each chunk's fields, converted on this thread.
    pub fn converted(self) -> impl Iterator<Item = Result<Batch>> {
        let binder = self.binder.clone();
        self.map(move |chunk| binder.convert(&chunk?))
    }
}

impl Iterator for Reader {
    type Item = Result<Chunk>;

    fn next(&mut self) -> Option<Result<Chunk>> {
        let has_rows =
            |batch: &Result<RecordBatch>| !batch.as_ref().is_ok_and(|batch| batch.num_rows() == 0);
        let Some(batch) = self.batches.find(has_rows) else {
            self.gauge.set(1, 1);
            return None;
        };
        let chunk = batch.map(|given| Chunk { first_row: self.rows, given });
        self.rows += chunk.as_ref().map_or(0, |chunk| chunk.given.num_rows());
        Some(chunk.map_err(|error| error.within(self.binder.origin())))
    }
}

/// Names the input in an error about its contents. The others name their own path.
pub(crate) fn about(input: String, error: Error) -> Error {
    if matches!(error.kind(), Kind::Input | Kind::TooLarge) { error.within(input) } else { error }
}
