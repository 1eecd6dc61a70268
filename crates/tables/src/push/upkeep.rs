//! What pushes leave to do: finishing one that crashed, compacting the push log, and trimming the online table.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use skewless_core::Result;
use skewless_store::push_log::Contents;
use skewless_store::with_lock_timeout;

use super::Pusher;
use crate::retention::{check_keep, trim};

/// A table whose writer is stuck must not hold up the others for long.
const LOCK_TIMEOUT: Duration = Duration::from_secs(1);

/// For a process that keeps running. Call [`Upkeep::run`] about once a second.
pub struct Upkeep {
    pushers: Vec<Arc<Pusher>>,
    /// Each table's last error, so that a lasting one is logged once.
    errors: BTreeMap<String, String>,
}

impl Upkeep {
    pub fn new(pushers: Vec<Arc<Pusher>>) -> Upkeep {
        Upkeep { pushers, errors: BTreeMap::new() }
    }

    /// Takes note of the tables that now take pushes.
    pub fn set_pushers(&mut self, pushers: Vec<Arc<Pusher>>) {
        self.pushers = pushers;
    }

    /// Finishes any push that a crash cut short, and nothing slower.
    pub fn recover(&mut self) {
        self.for_each_pushed(|pusher, log| pusher.committer.head_holding(log.pushes()).map(drop));
    }

    pub fn run(&mut self) {
        self.for_each_pushed(Upkeep::tidy);
    }

    fn for_each_pushed(&mut self, work: impl Fn(&Pusher, Contents) -> Result<()>) {
        for pusher in self.pushers.clone() {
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
