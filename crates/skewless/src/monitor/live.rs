//! What one endpoint's requests have been like.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use skewless_core::plan::Plan;
use skewless_model::drift::{Bins, Drift};
use skewless_model::{Bundle, Run, Scores};
use skewless_store::Reading;

use super::prediction_log::{Buffer, PredictionLog};
use super::{Counters, lock};

/// Drift is measured over this long, or on a quiet model over as long as it takes to see enough.
const WINDOW: Duration = Duration::from_secs(3600);
const WINDOW_ROWS: u64 = 1000;
const SLIDE: Duration = Duration::from_secs(600);
const MOST_SLIDES: usize = 7 * 24 * 6;

pub(crate) struct Monitor {
    pub counters: Arc<Counters>,
    fitted: Option<Fitted>,
    /// A thread keeps to one, so that cores don't pass counts back and forth.
    shards: Vec<Shard>,
}

struct Fitted {
    bundle: Arc<Bundle>,
    bins: Bins,
    /// The counts as they stood at the start of the window, and at each slide since.
    past: Mutex<VecDeque<(Instant, Vec<u64>)>>,
    buffer: Option<Buffer>,
}

#[repr(align(128))]
struct Shard(Mutex<Counts>);

struct Counts {
    /// For each lookup: found, expired and missing.
    outcomes: Vec<[u64; 3]>,
    bins: Vec<u64>,
}

/// A run of a request that has just been computed.
pub(crate) struct Observed<'a> {
    pub run: &'a Run,
    /// `None` unless it was scored.
    pub scores: Option<&'a Scores>,
    pub reading: Option<&'a Reading<'a>>,
    pub now: i64,
    pub caller: &'a str,
    pub is_logged: bool,
}

impl Monitor {
    pub fn new(
        plan: &Plan,
        bundle: Option<Arc<Bundle>>,
        counters: Arc<Counters>,
        buffer: Option<Buffer>,
    ) -> Monitor {
        let fitted = bundle.map(|bundle| {
            let bins = Bins::new(&bundle);
            let past = Mutex::new([(Instant::now(), bins.no_counts())].into());
            Fitted { bundle, bins, past, buffer }
        });
        let counts = || Counts {
            outcomes: vec![[0; 3]; plan.lookups.len()],
            bins: fitted.as_ref().map(|fitted| fitted.bins.no_counts()).unwrap_or_default(),
        };
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let shards = (0..2 * cores).map(|_| Shard(Mutex::new(counts()))).collect();
        Monitor { counters, fitted, shards }
    }

    /// Whether to log the next request.
    #[inline]
    pub fn picks(&self) -> bool {
        self.fitted.as_ref().and_then(|fitted| fitted.buffer.as_ref()).is_some_and(Buffer::picks)
    }

    #[inline]
    pub fn observe(&self, observed: &Observed<'_>) {
        static THREADS: AtomicUsize = AtomicUsize::new(0);
        thread_local!(static THREAD: usize = THREADS.fetch_add(1, Relaxed));
        let mut counts = lock(&self.shards[THREAD.with(|thread| *thread) % self.shards.len()].0);
        let run = observed.run;
        for (lookup, outcomes) in counts.outcomes.iter_mut().enumerate() {
            let asked = &run.read(lookup).outcomes;
            let rows_each = if asked.len() == 1 { run.rows() as u64 } else { 1 };
            asked.iter().for_each(|outcome| outcomes[*outcome as usize] += rows_each);
        }
        let (Some(fitted), Some(scores)) = (&self.fitted, observed.scores) else { return };
        fitted.bins.count_run(&mut counts.bins, fitted.bundle.scorer(), run, scores);
        drop(counts);
        if let Some(buffer) = fitted.buffer.as_ref().filter(|_| observed.is_logged)
            && !buffer.add(&fitted.bundle, observed, scores)
        {
            self.counters.dropped.fetch_add(run.rows() as u64, Relaxed);
        }
    }

    /// For each lookup: found, expired and missing.
    pub fn outcomes(&self) -> Vec<[u64; 3]> {
        self.total(|counts| counts.outcomes.as_flattened()).as_chunks().0.to_vec()
    }

    /// Over the recent window.
    pub fn drift(&self) -> Vec<Drift> {
        let Some(fitted) = &self.fitted else { return Vec::new() };
        let past = lock(&fitted.past);
        fitted.bins.compare(&since(&past[0].1, &self.total(|counts| &counts.bins)))
    }

    pub(super) fn slide_window(&self, now: Instant) {
        let Some(fitted) = &self.fitted else { return };
        let mut past = lock(&fitted.past);
        if past.back().is_some_and(|(at, _)| now - *at < SLIDE) {
            return;
        }
        let total = self.total(|counts| &counts.bins);
        let is_enough = |(at, then): &(Instant, Vec<u64>)| {
            now - *at >= WINDOW && fitted.bins.rows(&since(then, &total)) >= WINDOW_ROWS
        };
        while past.get(1).is_some_and(is_enough) || past.len() >= MOST_SLIDES {
            past.pop_front();
        }
        past.push_back((now, total));
    }

    pub(super) fn flush(&self, log: &PredictionLog, is_last: bool) {
        if let Some(Fitted { bundle, buffer: Some(buffer), .. }) = &self.fitted {
            let (written, dropped) = buffer.flush(log, bundle, is_last);
            self.counters.logged.fetch_add(written as u64, Relaxed);
            self.counters.dropped.fetch_add(dropped as u64, Relaxed);
        }
    }

    fn total(&self, part: impl Fn(&Counts) -> &[u64]) -> Vec<u64> {
        let each = self.shards.iter().map(|shard| part(&lock(&shard.0)).to_vec());
        each.reduce(|a, b| a.iter().zip(b).map(|(a, b)| a + b).collect()).unwrap_or_default()
    }
}

fn since(then: &[u64], now: &[u64]) -> Vec<u64> {
    now.iter().zip(then).map(|(now, then)| now - then).collect()
}
