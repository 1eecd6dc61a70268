//! The tables that this process refuses to read, since the store may hold less than it should.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Mutex, PoisonError, RwLock};
use std::thread::Thread;
use std::time::{Duration, Instant};

use skewless_core::plan::Plan;
use skewless_core::{Error, Result};

/// How long requests wait for a store that has come back to be examined.
const HOLD: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Doubts {
    has_any: AtomicBool,
    by_table: RwLock<BTreeMap<String, Error>>,
    /// How many times the store has been reached again, perhaps at another server or with older data.
    reconnections: AtomicU64,
    /// How many of those the tables have been examined after.
    examined: AtomicU64,
    /// The thread that examines them, and when it was last woken.
    watcher: Mutex<Option<(Thread, Instant)>>,
}

impl Doubts {
    pub fn of(&self, table: &str) -> Option<Error> {
        self.by_table.read().unwrap_or_else(PoisonError::into_inner).get(table).cloned()
    }

    /// Refuses a table for this reason, or with `None` vouches for it again.
    pub fn set(&self, table: &str, why: Option<Error>) {
        let mut by_table = self.by_table.write().unwrap_or_else(PoisonError::into_inner);
        match why {
            Some(why) => by_table.insert(table.to_owned(), why),
            None => by_table.remove(table),
        };
        self.has_any.store(!by_table.is_empty(), Release);
    }

    #[inline]
    pub fn has_any(&self) -> bool {
        self.has_any.load(Acquire)
    }

    /// Fails if the plan reads a table that is refused.
    #[inline]
    pub fn check(&self, plan: &Plan) -> Result<()> {
        if !self.has_any() {
            return Ok(());
        }
        plan.lookups.iter().find_map(|lookup| self.of(&lookup.stored_in)).map_or(Ok(()), Err)
    }

    /// From now on, each reconnection unparks this thread, and holds requests until it is examined.
    pub fn set_watcher(&self, thread: Option<Thread>) {
        *self.watcher.lock().unwrap_or_else(PoisonError::into_inner) =
            thread.map(|thread| (thread, Instant::now()));
    }

    pub(super) fn note_reconnection(&self) {
        let mut watcher = self.watcher.lock().unwrap_or_else(PoisonError::into_inner);
        self.reconnections.fetch_add(1, Release);
        if let Some((thread, woken)) = &mut *watcher {
            *woken = Instant::now();
            thread.unpark();
        }
    }

    #[inline]
    pub fn reconnections(&self) -> u64 {
        self.reconnections.load(Acquire)
    }

    pub fn set_examined(&self, reconnections: u64) {
        self.examined.store(reconnections, Release);
    }

    /// Waits briefly for the last reconnection to be examined, and returns its number.
    #[inline]
    pub async fn settle(&self) -> u64 {
        loop {
            let reconnections = self.reconnections();
            if reconnections == self.examined.load(Acquire) || !self.is_holding() {
                return reconnections;
            }
            Box::pin(tokio::time::sleep(Duration::from_millis(2))).await;
        }
    }

    #[cold]
    fn is_holding(&self) -> bool {
        let watcher = self.watcher.lock().unwrap_or_else(PoisonError::into_inner);
        watcher.as_ref().is_some_and(|(_, woken)| woken.elapsed() < HOLD)
    }
}
