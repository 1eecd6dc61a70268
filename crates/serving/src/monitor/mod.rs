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
pub(crate) use counters::PushCounters;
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

    /// Writes the prediction log as far as it is due, or with `is_last`, in full.
    pub fn flush(&self, is_last: bool) {
        if let Some(log) = &self.log {
            let monitors = lock(&self.monitors).clone();
            monitors.iter().for_each(|monitor| monitor.flush(log, is_last));
        }
    }

    /// The work that can wait a second: retiring monitors, sliding windows, and saving the usage counts.
    pub fn review(&self, is_last: bool) {
        let retired: Vec<_> = lock(&self.monitors)
            .extract_if(.., |monitor| Arc::strong_count(monitor) == 1)
            .collect();
        self.log.iter().for_each(|log| retired.iter().for_each(|it| it.flush(log, true)));
        let now = Instant::now();
        lock(&self.monitors).iter().for_each(|monitor| monitor.slide_window(now));
        let counters = lock(&self.counters).clone();
        lock(&self.usage).save(&self.paths, &counters, time::now(), is_last);
    }
}
