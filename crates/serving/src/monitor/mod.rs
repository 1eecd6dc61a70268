//! What a server learns from its requests: counts, times, drift, and the prediction log.

mod latency;
mod live;
mod prediction_log;
mod usage;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use skewless_core::{Result, time};
use skewless_registry::{Paths, Registry};

pub use latency::{BOUNDS, Latency, STAGES};
pub(crate) use latency::{Stage, Stopwatch};
pub(crate) use live::{Monitor, Observed};
pub use prediction_log::PredictionLog;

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
}

/// One model's counts, which go on from one bundle to the next.
#[derive(Default)]
pub struct Counters {
    /// Requests that were answered.
    pub callers: Callers,
    pub errors: AtomicU64,
    pub seconds: Latency,
    /// Of a sample of the requests, in the order of [`STAGES`].
    pub stages: [Latency; STAGES.len()],
    pub logged: AtomicU64,
    /// Rows that were picked for the log, and found no room or could not be written.
    pub dropped: AtomicU64,
    pub swaps: AtomicU64,
    /// Why the newest bundle is not the one served, if it isn't.
    pub refusal: Mutex<Option<String>>,
}

impl Counters {
    pub fn count(&self, caller: &str, took: Duration, is_answered: bool) {
        self.seconds.add(took);
        match is_answered {
            true => self.callers.add(caller, 1),
            false => drop(self.errors.fetch_add(1, Relaxed)),
        }
    }
}

/// Shared by a service and by those that replace it.
pub(crate) struct Monitoring {
    paths: Paths,
    pub log: Option<PredictionLog>,
    counters: Mutex<BTreeMap<String, Arc<Counters>>>,
    /// Also those of replaced bundles, until their last requests have ended and been logged.
    monitors: Mutex<Vec<Arc<Monitor>>>,
    pub usage: Mutex<usage::UsageRecorder>,
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Monitoring {
    pub fn new(registry: &Registry) -> Result<Monitoring> {
        Ok(Monitoring {
            paths: registry.paths.clone(),
            log: PredictionLog::of(registry)?,
            counters: Mutex::default(),
            monitors: Mutex::default(),
            usage: Mutex::new(usage::UsageRecorder::new()),
        })
    }

    pub fn counters(&self, model: &str) -> Arc<Counters> {
        lock(&self.counters).entry(model.to_owned()).or_default().clone()
    }

    pub fn watch(&self, monitor: Monitor) -> Arc<Monitor> {
        let monitor = Arc::new(monitor);
        lock(&self.monitors).push(monitor.clone());
        monitor
    }

    /// Writes what is due, or with `is_last` all that there is.
    pub fn keep_house(&self, is_last: bool) {
        let retired: Vec<_> = lock(&self.monitors)
            .extract_if(.., |monitor| Arc::strong_count(monitor) == 1)
            .collect();
        let current = lock(&self.monitors).clone();
        for (monitors, is_last) in [(retired, true), (current, is_last)] {
            for monitor in monitors {
                monitor.slide_window(Instant::now());
                self.log.iter().for_each(|log| monitor.flush(log, is_last));
            }
        }
        let counters = lock(&self.counters).clone();
        lock(&self.usage).save(&self.paths, &counters, time::now(), is_last);
    }
}
