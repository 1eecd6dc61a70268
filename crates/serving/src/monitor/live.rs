//! What one endpoint's requests have been like.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use skewless_core::plan::Plan;
use skewless_model::drift::{Bins, Drift};
use skewless_model::{Bundle, Scores};

use super::counters::Counters;
use super::observed::Observed;
use super::prediction_log::{Chunks, LogBuffer, PredictionLog};
use crate::lock::lock;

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
    buffer: Option<LogBuffer>,
}

#[repr(align(128))]
struct Shard(Mutex<Counts>);

struct Counts {
    /// For each lookup: found, expired and missing.
    outcomes: Vec<[u64; 3]>,
    bins: Vec<u64>,
}

impl Counts {
    fn new(lookups: usize, fitted: Option<&Fitted>) -> Counts {
        let bins = fitted.map(|fitted| fitted.bins.no_counts()).unwrap_or_default();
        Counts { outcomes: vec![[0; 3]; lookups], bins }
    }
}

/// The runs so far of a request. They count for nothing unless all the rest succeed.
pub(crate) struct Pending {
    counts: Counts,
    rows: Option<Chunks>,
    dropped: usize,
}

impl Monitor {
    pub fn new(
        plan: &Plan,
        bundle: Option<Arc<Bundle>>,
        counters: Arc<Counters>,
        buffer: Option<LogBuffer>,
    ) -> Monitor {
        let fitted = bundle.map(|bundle| {
            let bins = Bins::new(&bundle);
            let past = Mutex::new([(Instant::now(), bins.no_counts())].into());
            Fitted { bundle, bins, past, buffer }
        });
        let counts = || Counts::new(plan.lookups.len(), fitted.as_ref());
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let shards = (0..2 * cores).map(|_| Shard(Mutex::new(counts()))).collect();
        Monitor { counters, fitted, shards }
    }

    /// Whether the next request goes in the prediction log.
    #[inline]
    pub fn samples(&self) -> bool {
        self.fitted
            .as_ref()
            .and_then(|fitted| fitted.buffer.as_ref())
            .is_some_and(LogBuffer::samples)
    }

    /// Counts a request that was answered in one run.
    #[inline]
    pub fn observe(&self, observed: &Observed<'_>) {
        self.count(&mut lock(self.shard()), observed);
        if let Some((bundle, buffer, scores)) = self.to_log(observed) {
            self.count_dropped(buffer.add(bundle, observed, scores));
        }
    }

    /// For a request of several runs, any of which may fail.
    pub fn pending(&self) -> Pending {
        let lookups = lock(self.shard()).outcomes.len();
        Pending { counts: Counts::new(lookups, self.fitted.as_ref()), rows: None, dropped: 0 }
    }

    pub fn hold(&self, pending: &mut Pending, observed: &Observed<'_>) {
        self.count(&mut pending.counts, observed);
        if let Some((bundle, buffer, scores)) = self.to_log(observed) {
            let rows = pending.rows.get_or_insert_with(|| buffer.empty_chunks());
            pending.dropped += buffer.copy(rows, bundle, observed, scores);
        }
    }

    /// Counts a request whose runs have all been held.
    pub fn commit(&self, Pending { counts, rows, dropped }: Pending) {
        let add = |to: &mut [u64], more: &[u64]| to.iter_mut().zip(more).for_each(|(a, b)| *a += b);
        let mut shard = lock(self.shard());
        add(shard.outcomes.as_flattened_mut(), counts.outcomes.as_flattened());
        add(&mut shard.bins, &counts.bins);
        drop(shard);
        let buffer = self.fitted.as_ref().and_then(|fitted| fitted.buffer.as_ref());
        self.count_dropped(
            dropped + buffer.zip(rows).map_or(0, |(buffer, rows)| buffer.add_all(rows)),
        );
    }

    #[inline]
    fn shard(&self) -> &Mutex<Counts> {
        static THREADS: AtomicUsize = AtomicUsize::new(0);
        thread_local!(static THREAD: usize = THREADS.fetch_add(1, Relaxed));
        &self.shards[THREAD.with(|thread| *thread) % self.shards.len()].0
    }

    #[inline]
    fn count(&self, counts: &mut Counts, &Observed { run, scores, .. }: &Observed<'_>) {
        for (lookup, outcomes) in counts.outcomes.iter_mut().enumerate() {
            let asked = &run.read(lookup).outcomes;
            let rows_each = if asked.len() == 1 { run.rows() as u64 } else { 1 };
            asked.iter().for_each(|outcome| outcomes[*outcome as usize] += rows_each);
        }
        if let (Some(fitted), Some(scores)) = (&self.fitted, scores) {
            fitted.bins.count_run(&mut counts.bins, fitted.bundle.scorer(), run, scores);
        }
    }

    #[inline]
    fn to_log<'a>(
        &'a self,
        observed: &Observed<'a>,
    ) -> Option<(&'a Bundle, &'a LogBuffer, &'a Scores)> {
        let fitted = self.fitted.as_ref().filter(|_| observed.is_logged)?;
        Some((&fitted.bundle, fitted.buffer.as_ref()?, observed.scores?))
    }

    #[inline]
    fn count_dropped(&self, rows: usize) {
        if rows > 0 {
            self.counters.dropped.fetch_add(rows as u64, Relaxed);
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
