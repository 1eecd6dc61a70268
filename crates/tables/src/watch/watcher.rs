//! Compares the online tables with what they should hold.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use skewless_core::{Error, Kind, Result};
use skewless_registry::Paths;
use skewless_store::online::{Condition, Edition, TableState};
use skewless_store::{Store, with_lock_timeout};

use super::errand::Errand;
use super::expected::{Expected, Fault};
use crate::Pusher;
use crate::attention::Attention;
use crate::editions::Editions;

pub(super) const PERIOD: Duration = Duration::from_secs(1);
/// A history that is slower than this is heard at a later look.
const HISTORY_PATIENCE: Duration = Duration::from_millis(500);
/// A push log whose writer keeps it for longer is being caught up by that writer.
const LOCK_TIMEOUT: Duration = Duration::from_millis(200);
const LOGS_A_THREAD: usize = 8;

/// What a process serves, which may change at any time.
pub trait Served: Send + 'static {
    /// The online tables that its models read.
    fn tables(&self) -> BTreeSet<String>;

    fn pusher(&self, table: &str) -> Option<Arc<Pusher>>;
}

pub(super) struct Watcher<S> {
    pub store: Store,
    /// `None` for a replica that has only bundles, and so no history.
    paths: Option<Paths>,
    served: S,
    tables: BTreeMap<String, Watched>,
    attention: Attention,
    editions: Editions,
    asking: Errand<Testimony>,
    /// The reconnection after which every table was last examined in full.
    examined: Option<u64>,
    is_history_lost: bool,
    /// How long a look waits for history.
    patience: Duration,
}

#[derive(Default)]
struct Watched {
    expected: Expected,
    /// The edition of the generation that was last seen.
    edition: Option<(u64, Edition)>,
    mending: Errand<Result<()>>,
    why_unmended: Option<Error>,
}

/// What history says.
struct Testimony {
    editions: Result<Editions>,
    /// If they were asked for after a reconnection.
    logs: Option<LogEnds>,
}

/// A reconnection's number, and each table's history and last push.
type LogEnds = (u64, BTreeMap<String, (u64, u64)>);

impl<S: Served> Watcher<S> {
    pub fn new(store: Store, paths: &Paths, served: S) -> Watcher<S> {
        Watcher {
            store,
            paths: paths.is_project().then(|| paths.clone()),
            served,
            tables: BTreeMap::new(),
            attention: Attention::default(),
            editions: Editions::default(),
            asking: Errand::default(),
            examined: None,
            is_history_lost: false,
            patience: HISTORY_PATIENCE,
        }
    }

    /// While the store is out of reach, requests fail by themselves, and verdicts stay as they are.
    pub fn look(&mut self) -> Result<()> {
        let store = self.store.clone();
        let (doubts, mut names) = (store.maintenance().doubts(), self.served.tables());
        let reconnections = doubts.reconnections();
        // A table that is refused stays watched, or a model that comes to read it never could.
        names.extend(self.tables.keys().filter(|table| doubts.of(table).is_some()).cloned());
        let names: Vec<_> = names.iter().map(String::as_str).collect();
        // History first: whatever it says was online before the heads are read.
        let logs = self.ask_history(&names, reconnections);
        let outcome = self.examine(&names, logs.as_ref().map(|(_, logs)| logs));
        match outcome {
            Ok(()) => self.examined = logs.map(|(after, _)| after).or(self.examined),
            Err(_) => self.attention.reset(),
        }
        if outcome.is_err() || (self.examined == Some(reconnections) && !self.is_mending()) {
            doubts.set_examined(reconnections);
        }
        outcome
    }

    /// Whether every table has been examined in full since the store was last reached anew.
    pub fn is_examined(&self) -> bool {
        self.examined == Some(self.store.maintenance().doubts().reconnections())
    }

    /// Takes in what history has said since the last look. The next one waits for it only if `is_patient`.
    pub fn hear_history(&mut self, is_patient: bool) {
        self.patience = if is_patient { HISTORY_PATIENCE } else { Duration::ZERO };
        if let Some(Testimony { editions, .. }) = self.asking.finish(Duration::ZERO) {
            self.heed(editions);
        }
    }

    pub fn refuses_any(&self) -> bool {
        self.store.maintenance().doubts().has_any()
    }

    /// Refuses no table any more.
    pub fn retire(&self) {
        self.tables.keys().for_each(|table| self.store.maintenance().doubts().set(table, None));
    }

    /// Whether a first attempt at replaying some table's pushes is under way.
    pub fn is_mending(&self) -> bool {
        self.tables.values().any(|table| table.mending.is_running() && table.why_unmended.is_none())
    }

    fn ask_history(&mut self, names: &[&str], reconnections: u64) -> Option<LogEnds> {
        let wants_logs = self.examined != Some(reconnections);
        let Some(paths) = self.paths.clone().filter(|_| !names.is_empty()) else {
            return wants_logs.then(|| (reconnections, BTreeMap::new()));
        };
        if self.asking.has_rested(if wants_logs { Duration::ZERO } else { PERIOD / 2 }) {
            let pushers = names.iter().filter_map(|table| self.served.pusher(table));
            let pushers = wants_logs.then(|| pushers.collect::<Vec<_>>());
            self.asking.start(false, move || Testimony {
                editions: Editions::list(&paths),
                logs: pushers.map(|pushers| (reconnections, last_pushes(&pushers))),
            });
        }
        let Testimony { editions, logs } = self.asking.finish(self.patience)?;
        self.heed(editions);
        logs
    }

    fn heed(&mut self, editions: Result<Editions>) {
        let was_lost = std::mem::replace(&mut self.is_history_lost, editions.is_err());
        match editions {
            Ok(editions) => self.editions = editions,
            Err(error) if !was_lost => tracing::warn!(
                "can't tell if the online store has the latest publishes: {}",
                error.message()
            ),
            Err(_) => {}
        }
    }

    fn examine(
        &mut self,
        names: &[&str],
        logs: Option<&BTreeMap<String, (u64, u64)>>,
    ) -> Result<()> {
        let store = self.store.clone();
        let (states, doubts) = (store.maintenance().states(names)?, store.maintenance().doubts());
        if logs.is_some() {
            self.attention.reset();
        }
        let are_due = self.attention.choose(names, &states);
        let mut first_error = Ok(());
        for ((table, state), is_due) in names.iter().zip(states).zip(are_due) {
            let before = doubts.of(table);
            let logged = logs.and_then(|logs| logs.get(*table)).copied();
            // A table that is missing has an error of its own.
            let verdict =
                state.map(|state| self.judge(table, state, logged, is_due || before.is_some()));
            let verdict = match verdict.transpose() {
                Ok(verdict) => verdict.flatten(),
                Err(error) if first_error.is_ok() => {
                    first_error = Err(error);
                    continue;
                }
                Err(_) => break,
            };
            match (&before, &verdict) {
                (None, None) => continue,
                (_, Some(why))
                    if before.as_ref().is_none_or(|was| was.message() != why.message()) =>
                {
                    tracing::warn!("{why}");
                    // Other tables on the same server will have lost something too.
                    self.attention.reset();
                }
                (Some(_), None) if state.is_some() => {
                    tracing::info!("the online table `{table}` is whole again");
                }
                _ => {}
            }
            doubts.set(table, verdict);
        }
        first_error
    }

    /// Why a table must be refused, if it must. Its shards are compared only if it `is_due`.
    fn judge(
        &mut self,
        table: &str,
        state: TableState,
        logged: Option<(u64, u64)>,
        is_due: bool,
    ) -> Result<Option<Error>> {
        if !self.tables.contains_key(table) {
            self.tables.insert(table.to_owned(), Watched::default());
        }
        let watched = self.tables.get_mut(table).expect("it has just been added");
        if let Some(outcome) = watched.mending.finish(Duration::ZERO) {
            watched.why_unmended = outcome.err();
        }
        let (state, edition) = match watched.edition {
            Some((generation, edition)) if generation == state.generation => (state, edition),
            _ => {
                let Some(head) = self.store.backend().head(table)? else { return Ok(None) };
                watched.edition = Some((head.state.generation, head.edition()));
                (head.state, head.edition())
            }
        };
        let logged = logged.filter(|(history, _)| [0, *history].contains(&state.history));
        let logged = logged.map_or(0, |(_, pushes)| pushes);
        let mut fault = watched.expected.compare(table, (state, edition), &self.editions, logged);
        if fault.is_none() && is_due {
            fault = match self.store.maintenance().condition(table)? {
                Condition::Whole | Condition::Ahead(_) => None,
                Condition::Behind(pushes) => Some(Fault::LacksPushes(format!(
                    "part of the online table `{table}` has lost pushes after number {pushes}"
                ))),
                Condition::Broken(why) => Some(Fault::NeedsPublish(why)),
            };
        }
        let message = match fault {
            Some(Fault::LacksPushes(message)) => message,
            Some(Fault::NeedsPublish(why)) => return Ok(Some(why)),
            None => {
                watched.why_unmended = None;
                return Ok(None);
            }
        };
        let pusher = self.served.pusher(table);
        let (message, hint) = match (&pusher, &watched.why_unmended) {
            (None, _) => {
                (message, "a server that has the project replays them from history; or run")
            }
            (_, None) => (message, "they are being replayed from history; if this lasts, run"),
            (_, Some(why)) => {
                (format!("{message}, and replaying failed: {}", why.message()), "run")
            }
        };
        if let Some(pusher) = pusher.filter(|_| watched.mending.has_rested(PERIOD)) {
            let online = watched.expected.pushes;
            watched.mending.start(true, move || pusher.committer.mend(online));
        }
        Ok(Some(
            Error::new(Kind::Unavailable, message)
                .hint(format!("{hint} `skewless publish {table}`")),
        ))
    }
}

/// For each table whose push log can be read, its history and the last push that has been online.
fn last_pushes(pushers: &[Arc<Pusher>]) -> BTreeMap<String, (u64, u64)> {
    let read = |pusher: &Arc<Pusher>| {
        let last = with_lock_timeout(LOCK_TIMEOUT, || pusher.committer.last_acknowledged());
        Some((pusher.committer.stored_in.clone(), last.ok()?))
    };
    thread::scope(|scope| {
        let spawn = |some: &'_ [Arc<Pusher>]| {
            let some = some.to_vec();
            scope.spawn(move || some.iter().filter_map(read).collect::<Vec<_>>())
        };
        let readers: Vec<_> = pushers.chunks(LOGS_A_THREAD).map(spawn).collect();
        readers.into_iter().flat_map(|reader| reader.join().unwrap_or_default()).collect()
    })
}
