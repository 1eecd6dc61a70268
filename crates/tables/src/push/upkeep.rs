//! What pushes leave to do: finishing one that crashed, compacting the push log, and trimming the online table.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use skewless_core::Result;
use skewless_store::online::TableState;
use skewless_store::push_log::Contents;
use skewless_store::with_lock_timeout;

use super::Pusher;
use crate::retention::{check_keep, trim};

/// A table whose writer is stuck must not hold up the others for long.
const LOCK_TIMEOUT: Duration = Duration::from_secs(1);
/// How many tables whose heads haven't moved are tended each time, in turn.
const QUIET_TABLES: usize = 16;

/// For a process that keeps running. Call [`Upkeep::run`] about once a second.
pub struct Upkeep {
    pushers: Vec<Arc<Pusher>>,
    /// Each table's last error, so that a lasting one is logged once.
    errors: BTreeMap<String, String>,
    /// Each pusher's table, as the last run found it.
    states: Vec<Option<TableState>>,
    turn: usize,
}

impl Upkeep {
    pub fn new(pushers: Vec<Arc<Pusher>>) -> Upkeep {
        Upkeep { pushers, errors: BTreeMap::new(), states: Vec::new(), turn: 0 }
    }

    /// Takes note of the tables that now take pushes.
    pub fn set_pushers(&mut self, pushers: Vec<Arc<Pusher>>) {
        self.pushers = pushers;
        self.states.clear();
    }

    /// Finishes any push that a crash cut short, and nothing slower.
    pub fn recover(&mut self) {
        self.for_each_pushed(self.pushers.clone(), |pusher, log| {
            pusher.committer.head_holding(log.pushes()).map(drop)
        });
    }

    pub fn run(&mut self) {
        let due = self.due();
        self.for_each_pushed(due, Upkeep::tidy);
    }

    /// Those whose tables have changed or failed since the last run, and some of the others.
    fn due(&mut self) -> Vec<Arc<Pusher>> {
        let Some(first) = self.pushers.first() else { return Vec::new() };
        let tables: Vec<_> = self.pushers.iter().map(|it| &*it.committer.stored_in).collect();
        let states = first.committer.store.maintenance().states(&tables).unwrap_or_default();
        let before = std::mem::replace(&mut self.states, states);
        self.turn = (self.turn + QUIET_TABLES) % tables.len();
        let is_due = |&(index, pusher): &(usize, &Arc<Pusher>)| {
            (index + self.turn) % tables.len() < QUIET_TABLES
                || before.get(index) != self.states.get(index)
                || self.errors.contains_key(pusher.table())
        };
        self.pushers.iter().enumerate().filter(is_due).map(|(_, it)| it.clone()).collect()
    }

    fn for_each_pushed(
        &mut self,
        pushers: Vec<Arc<Pusher>>,
        work: impl Fn(&Pusher, Contents) -> Result<()>,
    ) {
        for pusher in pushers {
            let work_if_pushed =
                |log: Contents| if log.pushes() > 0 { work(&pusher, log) } else { Ok(()) };
            let tend = || pusher.committer.log.contents().and_then(work_if_pushed);
            match with_lock_timeout(LOCK_TIMEOUT, tend) {
                Ok(()) => drop(self.errors.remove(pusher.table())),
                Err(error) => {
                    let message = error.to_string();
                    if self
                        .errors
                        .insert(pusher.table().to_owned(), message.clone())
                        .is_none_or(|last| last != message)
                    {
                        tracing::warn!("{message}");
                    }
                }
            }
        }
    }

    fn tidy(pusher: &Pusher, log: Contents) -> Result<()> {
        let (Pusher { committer, .. }, pushes) = (pusher, log.pushes());
        let head = committer.head_holding(pushes)?;
        pusher.follow(&head)?;
        committer.log.tidy(log)?;
        trim(committer, &head)?;
        committer.expire(&head)?;
        check_keep(pusher.table(), &head, pusher.keep)
    }
}
