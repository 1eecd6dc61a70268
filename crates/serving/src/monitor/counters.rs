//! Counts of requests and rows.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use skewless_core::time;

use super::failures::{Cause, Failures, RecentFailures};
use super::latency::{Latency, STAGES};
use crate::lock::lock;

/// A count for each caller. There are few: one for each token.
#[derive(Default)]
pub struct Callers(Mutex<Vec<(String, u64)>>);

impl Callers {
    #[inline]
    pub fn add(&self, caller: &str, more: u64) {
        let mut counts = lock(&self.0);
        match counts.iter_mut().find(|(name, _)| name == caller) {
            Some((_, count)) => *count += more,
            None => counts.push((caller.to_owned(), more)),
        }
    }

    pub fn counts(&self) -> Vec<(String, u64)> {
        lock(&self.0).clone()
    }

    fn total(&self) -> u64 {
        lock(&self.0).iter().map(|(_, count)| count).sum()
    }
}

/// One model's counts, which go on from one bundle to the next.
#[derive(Default)]
pub struct Counters {
    /// Requests that were answered.
    pub callers: Callers,
    pub errors: AtomicU64,
    failures: Mutex<Failures>,
    pub seconds: Latency,
    /// Of a sample of the requests, in the order of [`STAGES`].
    pub stages: [Latency; STAGES.len()],
    pub logged: AtomicU64,
    /// Rows that were sampled for the prediction log, and found its buffer full or could not be written.
    pub dropped: AtomicU64,
    pub swaps: AtomicU64,
    /// Why the newest bundle is not the one served, if it isn't.
    pub refusal: Mutex<Option<String>>,
}

impl Counters {
    pub fn count(&self, caller: &str, took: Duration, failure: Option<Cause>) {
        self.seconds.add(took);
        let Some(cause) = failure else { return self.callers.add(caller, 1) };
        self.errors.fetch_add(1, Relaxed);
        lock(&self.failures).add(cause, self.callers.total(), time::now());
    }

    pub fn recent_failures(&self) -> Option<RecentFailures> {
        lock(&self.failures).recent(self.callers.total(), time::now())
    }
}

/// The pushes to one table that came through this server.
#[derive(Default)]
pub(crate) struct PushCounters {
    pub rows: Callers,
    taken: AtomicU64,
    failures: Mutex<Failures>,
}

impl PushCounters {
    /// Counts a push by its rows, or by why it failed.
    pub fn count(&self, caller: &str, outcome: Result<usize, Cause>) {
        match outcome {
            Ok(rows) => {
                self.taken.fetch_add(1, Relaxed);
                self.rows.add(caller, rows as u64);
            }
            Err(cause) => lock(&self.failures).add(cause, self.taken.load(Relaxed), time::now()),
        }
    }

    pub fn recent_failures(&self) -> Option<RecentFailures> {
        lock(&self.failures).recent(self.taken.load(Relaxed), time::now())
    }
}
