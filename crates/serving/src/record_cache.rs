//! What history records of each table, kept so that a status is cheap, and comes even if history hangs.

use std::collections::BTreeMap;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use skewless_core::Result;
use skewless_records::check_runs::{self, CheckRun};
use skewless_registry::Paths;
use skewless_tables::records;

use crate::lock::lock;

/// The longest that a status waits for history.
const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Clone, Default)]
pub(crate) struct Records {
    /// By table: the version of the file, and the run in it.
    checks: BTreeMap<String, (String, Option<CheckRun>)>,
    /// By table: a generation, and when it was published.
    publishes: BTreeMap<String, (u64, i64)>,
    /// Why these may be out of date.
    pub error: Option<String>,
}

impl Records {
    pub fn checks(&self, table: &str) -> Option<CheckRun> {
        self.checks.get(table)?.1.clone()
    }

    pub fn published_at(&self, table: &str, generation: u64) -> Option<i64> {
        self.publishes.get(table).filter(|(known, _)| *known == generation).map(|(_, at)| *at)
    }
}

#[derive(Default)]
pub(crate) struct RecordCache {
    state: Mutex<State>,
    refreshed: Condvar,
}

#[derive(Default)]
struct State {
    records: Records,
    /// While a refresh runs: when it began, or last had an answer.
    waiting_since: Option<Instant>,
}

impl RecordCache {
    /// Reads what has changed, on one thread at a time. `generations` are those of the online tables.
    pub fn read(self: &Arc<Self>, paths: &Paths, generations: Vec<(String, u64)>) -> Records {
        let mut state = lock(&self.state);
        let since = *state.waiting_since.get_or_insert_with(|| {
            let (cache, paths) = (self.clone(), paths.clone());
            std::thread::spawn(move || {
                let error = cache.refresh(&paths, generations).err().map(|error| error.to_string());
                let mut state = lock(&cache.state);
                (state.records.error, state.waiting_since) = (error, None);
                cache.refreshed.notify_all();
            });
            Instant::now()
        });
        let left = PATIENCE.saturating_sub(since.elapsed());
        let waited =
            self.refreshed.wait_timeout_while(state, left, |it| it.waiting_since.is_some());
        let (state, _) = waited.unwrap_or_else(PoisonError::into_inner);
        let mut records = state.records.clone();
        if state.waiting_since.is_some_and(|since| since.elapsed() >= PATIENCE) {
            records.error.get_or_insert_with(|| "it doesn't answer".into());
        }
        records
    }

    /// Whether history failed, or hung, when it was last read.
    pub fn is_failing(&self) -> bool {
        let State { records, waiting_since } = &*lock(&self.state);
        records.error.is_some() || waiting_since.is_some_and(|since| since.elapsed() >= PATIENCE)
    }

    fn refresh(&self, paths: &Paths, generations: Vec<(String, u64)>) -> Result<()> {
        let known = lock(&self.state).records.clone();
        let files = check_runs::list(paths)?;
        self.update(|records| records.checks.retain(|table, _| files.contains_key(table)));
        for (table, file) in files {
            if known.checks.get(&table).is_none_or(|(version, _)| *version != file.version) {
                let run = check_runs::read(&file)?;
                self.update(|records| records.checks.insert(table, (file.version, run)));
            }
        }
        for (table, generation) in generations {
            if known.published_at(&table, generation).is_none() {
                let listed = records::list(paths, &table)?;
                let record = listed.iter().rfind(|record| record.generation == generation);
                let publish = record.map(|record| (table, (generation, record.at)));
                self.update(|records| records.publishes.extend(publish));
            }
        }
        Ok(())
    }

    fn update<T>(&self, change: impl FnOnce(&mut Records) -> T) -> T {
        let mut state = lock(&self.state);
        state.waiting_since = Some(Instant::now());
        change(&mut state.records)
    }
}
