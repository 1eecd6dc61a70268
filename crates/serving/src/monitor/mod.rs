//! What a server learns from its requests: counts, times, drift, and the prediction log.

mod counters;
mod failures;
mod latency;
mod live;
mod observed;
mod prediction_log;
mod usage;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use skewless_core::{Result, time};
use skewless_registry::{Paths, Registry};

use crate::lock::lock;
pub use counters::{Callers, Counters};
pub use failures::{Cause, RecentFailures};
pub use latency::{BOUNDS, Latency, STAGES};
pub(crate) use latency::{Stage, Stopwatch};
pub(crate) use live::Monitor;
pub(crate) use observed::Observed;
pub use prediction_log::PredictionLog;

/// Shared by a service and by those that replace it.
pub(crate) struct Monitoring {
    paths: Paths,
    pub log: Option<PredictionLog>,
    counters: Mutex<BTreeMap<String, Arc<Counters>>>,
    /// Also those of replaced bundles, until their last requests have ended and been logged.
    monitors: Mutex<Vec<Arc<Monitor>>>,
    pub usage: Mutex<usage::UsageRecorder>,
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

    pub fn register(&self, monitor: Monitor) -> Arc<Monitor> {
        let monitor = Arc::new(monitor);
        lock(&self.monitors).push(monitor.clone());
        monitor
    }

    /// Writes the prediction log and the usage counts as far as they are due, or with `is_last`, in full.
    pub fn flush(&self, is_last: bool) {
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
