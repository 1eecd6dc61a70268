//! Where a busy key keeps its windows' results, once reading its rows each time has cost too much.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock, PoisonError, RwLock};

use skewless_core::plan::Window;
use skewless_core::{Column, Type, Value};

/// A walk over fewer rows than this is never worth a sweep's memory.
pub(crate) const LONG_WALK: usize = 256;
/// A sweep costs about as much as reading each of the key's rows this many times.
const WALKS_A_SWEEP: usize = 8;

/// Results that hold from each start until the next.
pub(super) struct Steps {
    starts: Vec<i64>,
    results: Vec<Column>,
    /// A decayed result changes all the time, so its steps are summaries, end to end.
    summaries: Vec<u8>,
    summary_starts: Vec<usize>,
}

impl Steps {
    pub fn new(types: impl Iterator<Item = Type>) -> Steps {
        let (starts, summaries, summary_starts) = Default::default();
        Steps { starts, results: types.map(Column::new).collect(), summaries, summary_starts }
    }

    pub fn push_summary(&mut self, start: i64, write: impl FnOnce(&mut Vec<u8>)) {
        self.starts.push(start);
        self.summary_starts.push(self.summaries.len());
        write(&mut self.summaries);
    }

    pub fn summary_at(&self, t: i64) -> Option<&[u8]> {
        self.summary_starts.get(self.step_at(t)).map(|&start| &self.summaries[start..])
    }

    fn step_at(&self, t: i64) -> usize {
        self.starts.partition_point(|start| *start <= t) - 1
    }

    pub fn push(&mut self, start: i64, results: &[Value<'_>]) {
        let is_same =
            |last| self.results.iter().map(|column| column.get(last)).eq(results.iter().copied());
        if !self.starts.len().checked_sub(1).is_some_and(is_same) {
            self.starts.push(start);
            self.results.iter_mut().zip(results).for_each(|(column, value)| column.push(*value));
        }
    }

    pub fn at(&self, t: i64) -> impl Iterator<Item = Value<'_>> {
        let step = self.step_at(t);
        self.results.iter().map(move |column| column.get(step))
    }
}

/// One key's.
pub(crate) struct Sweeps {
    rows: usize,
    by_windows: RwLock<Vec<(Vec<Window>, Arc<Sweep>)>>,
}

#[derive(Default)]
pub(super) struct Sweep {
    visited: AtomicUsize,
    pub steps: OnceLock<Option<Steps>>,
}

impl Sweeps {
    pub fn new(rows: usize) -> Sweeps {
        Sweeps { rows, by_windows: RwLock::default() }
    }

    pub(super) fn find(&self, windows: &[Window]) -> Option<Arc<Sweep>> {
        let all = self.by_windows.read().unwrap_or_else(PoisonError::into_inner);
        all.iter().find(|(own, _)| own == windows).map(|(_, sweep)| sweep.clone())
    }

    /// Counts a long walk, and has `sweep` take the place of the next ones if that now pays.
    pub(super) fn note(
        &self,
        windows: &[Window],
        visited: usize,
        sweep: impl FnOnce() -> Option<Steps>,
    ) {
        let own = self.find(windows).unwrap_or_else(|| {
            let mut all = self.by_windows.write().unwrap_or_else(PoisonError::into_inner);
            let at = all.iter().position(|(own, _)| own == windows).unwrap_or_else(|| {
                all.push((windows.to_vec(), Arc::default()));
                all.len() - 1
            });
            all[at].1.clone()
        });
        if own.visited.fetch_add(visited, Relaxed) > WALKS_A_SWEEP * self.rows {
            own.steps.get_or_init(sweep);
        }
    }
}
