//! Histograms of how long things take.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// The upper bounds of the buckets, in microseconds. One more has none.
pub const BOUNDS: [u64; 20] = [
    2, 5, 10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10_000, 25_000, 50_000, 100_000, 250_000,
    500_000, 1_000_000, 5_000_000, 30_000_000,
];

pub const STAGES: [&str; 4] = ["parse", "transforms", "lookups", "score"];

#[derive(Clone, Copy)]
pub(crate) enum Stage {
    Parse,
    Transforms,
    Lookups,
    Score,
}

/// It is counted in atomics, where a histogram of `prometheus-client` would lock for each request.
#[derive(Default)]
pub struct Latency {
    counts: [AtomicU64; BOUNDS.len() + 1],
    nanoseconds: AtomicU64,
}

impl Latency {
    #[inline]
    pub fn add(&self, took: Duration) {
        let nanoseconds = took.as_nanos() as u64;
        let bucket = BOUNDS.iter().take_while(|bound| **bound * 1000 < nanoseconds).count();
        self.counts[bucket].fetch_add(1, Relaxed);
        self.nanoseconds.fetch_add(nanoseconds, Relaxed);
    }

    /// How many fell in each bucket.
    pub fn buckets(&self) -> [u64; BOUNDS.len() + 1] {
        self.counts.each_ref().map(|count| count.load(Relaxed))
    }

    /// How many took up to each bound, and then how many there were in all.
    fn cumulative(&self) -> Vec<u64> {
        let add = |total: &mut u64, count: &AtomicU64| {
            *total += count.load(Relaxed);
            Some(*total)
        };
        self.counts.iter().scan(0, add).collect()
    }

    pub fn seconds(&self) -> f64 {
        self.nanoseconds.load(Relaxed) as f64 / 1e9
    }

    /// In seconds, spread evenly within a bucket, as Prometheus takes it.
    pub fn quantile(&self, q: f64) -> Option<f64> {
        let counts = self.cumulative();
        let rank = q * counts[BOUNDS.len()] as f64;
        let bucket = counts.iter().position(|count| *count > 0 && *count as f64 >= rank)?;
        let (low, below) =
            bucket.checked_sub(1).map_or((0, 0), |previous| (BOUNDS[previous], counts[previous]));
        let width = BOUNDS.get(bucket).map_or(0, |high| high - low) as f64;
        Some((low as f64 + width * (rank - below as f64) / (counts[bucket] - below) as f64) / 1e6)
    }
}

/// Times one request's stages. Most don't run, since reading the clock so often would show.
#[derive(Default)]
pub(crate) struct Stopwatch {
    last: Option<Instant>,
    spent: [Duration; STAGES.len()],
}

impl Stopwatch {
    #[inline]
    pub fn sampled() -> Stopwatch {
        const ONE_IN: u8 = 16;
        Stopwatch { last: (fastrand::u8(..ONE_IN) == 0).then(Instant::now), ..Stopwatch::default() }
    }

    /// For another attempt at the same rows. Only the time for parsing them still counts.
    pub fn resumed(self) -> Stopwatch {
        let mut resumed =
            Stopwatch { last: self.last.map(|_| Instant::now()), ..Stopwatch::default() };
        resumed.spent[Stage::Parse as usize] = self.spent[Stage::Parse as usize];
        resumed
    }

    /// Counts the time since the last lap towards a stage.
    #[inline]
    pub fn lap(&mut self, stage: Stage) {
        if let Some(last) = &mut self.last {
            let now = Instant::now();
            self.spent[stage as usize] += now - std::mem::replace(last, now);
        }
    }

    #[inline]
    pub fn stop(&mut self, stages: &[Latency]) {
        if self.last.take().is_some() {
            stages.iter().zip(self.spent).for_each(|(stage, spent)| stage.add(spent));
        }
    }
}
