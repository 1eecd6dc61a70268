//! How much of an input has been read.

use std::io::{self, Read, Seek, SeekFrom};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use arrow_array::RecordBatch;

use crate::chunks::Batches;

/// How far a [`Reader`](crate::Reader) has come, for any thread to see.
#[derive(Clone)]
pub struct Gauge {
    /// The bits of the whole input's share. Those of floats from zero up sort as the floats do.
    bits: Arc<AtomicU64>,
    /// This gauge moves over one of several equal stretches.
    stretch: usize,
    stretches: usize,
}

impl Gauge {
    pub(crate) fn new() -> Gauge {
        Gauge { bits: Arc::default(), stretch: 0, stretches: 1 }
    }

    /// From 0 to 1. It never goes back.
    pub fn share(&self) -> f64 {
        f64::from_bits(self.bits.load(Ordering::Relaxed))
    }

    /// For one file among several.
    pub(crate) fn stretch(&self, stretch: usize, stretches: usize) -> Gauge {
        Gauge { bits: self.bits.clone(), stretch, stretches }
    }

    pub(crate) fn set(&self, done: u64, total: u64) {
        let own = (done as f64 / total.max(1) as f64).min(1.0);
        let share = (self.stretch as f64 + own) / self.stretches as f64;
        self.bits.fetch_max(share.to_bits(), Ordering::Relaxed);
    }

    pub(crate) fn count_bytes<R>(&self, bytes: R, total: u64) -> Counted<R> {
        Counted { bytes, done: 0, total, gauge: self.clone() }
    }

    pub(crate) fn count_rows(&self, batches: Batches, total: u64) -> Batches {
        let (gauge, mut done) = (self.clone(), 0);
        Box::new(batches.inspect(move |batch| {
            done += batch.as_ref().map_or(0, RecordBatch::num_rows) as u64;
            gauge.set(done, total);
        }))
    }
}

pub(crate) struct Counted<R> {
    bytes: R,
    done: u64,
    total: u64,
    gauge: Gauge,
}

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.bytes.read(buffer)?;
        self.done += count as u64;
        self.gauge.set(self.done, self.total);
        Ok(count)
    }
}

impl<R: Seek> Seek for Counted<R> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.bytes.seek(to)
    }
}
