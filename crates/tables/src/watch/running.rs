//! When a watcher looks: on a thread of its own in a server, and otherwise as the store is read.

use std::collections::BTreeSet;
use std::sync::mpsc::{self, Sender, TryRecvError};
use std::sync::{Arc, Mutex};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use skewless_core::Result;
use skewless_core::plan::Plan;
use skewless_registry::Paths;
use skewless_store::Store;

use super::watcher::{PERIOD, Served, Watcher};
use crate::{Pusher, Tables};

/// The pause after a look that failed, or that left a table refused.
const RETRY: Duration = Duration::from_millis(50);
/// How long a server that starts waits for the tables that it finds behind their push logs.
const FIRST_MENDING: Duration = Duration::from_secs(10);

/// While it lives, `Store::begin` refuses the tables that can't be vouched for.
pub struct Watch {
    stop: Option<Sender<()>>,
    thread: Thread,
}

impl Watch {
    /// Returns after the first look, and any replay that this calls for.
    pub fn start(store: Store, paths: &Paths, served: impl Served) -> Watch {
        let mut watcher = Watcher::new(store, paths, served);
        let ((stop, stopped), (looked, has_looked)) = (mpsc::channel(), mpsc::channel::<()>());
        let watch = move || {
            watcher.store.maintenance().doubts().set_watcher(Some(thread::current()));
            let (mut looked, started) = (Some(looked), Instant::now());
            while stopped.try_recv() == Err(TryRecvError::Empty) {
                let outcome = watcher.look();
                looked.take_if(|_| !watcher.is_mending() || started.elapsed() > FIRST_MENDING);
                if outcome.is_err() {
                    thread::sleep(RETRY);
                }
                thread::park_timeout(if watcher.refuses_any() { RETRY } else { PERIOD });
            }
            watcher.store.maintenance().doubts().set_watcher(None);
            watcher.retire();
        };
        let thread = thread::spawn(watch).thread().clone();
        has_looked.recv().ok();
        Watch { stop: Some(stop), thread }
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.stop = None;
        self.thread.unpark();
    }
}

/// The same with no thread, which a fork would lose: whoever reads the store looks first.
pub struct InlineWatch(Mutex<(Watcher<Fixed>, Option<Instant>)>);

/// Some stored tables of a project.
struct Fixed(Tables, BTreeSet<String>);

impl Served for Fixed {
    fn tables(&self) -> BTreeSet<String> {
        self.1.clone()
    }

    fn pusher(&self, table: &str) -> Option<Arc<Pusher>> {
        Pusher::new(&self.0, self.0.registry.definitions.current_name(table)).ok().map(Arc::new)
    }
}

impl InlineWatch {
    pub fn new(tables: &Tables, plan: &Plan) -> Result<InlineWatch> {
        let served =
            Fixed(tables.clone(), plan.online_tables().into_iter().map(Into::into).collect());
        let watcher = Watcher::new(tables.online.open()?, &tables.registry.paths, served);
        Ok(InlineWatch(Mutex::new((watcher, None))))
    }

    /// It blocks, about once a second, for one round trip to the store.
    #[inline]
    pub fn look_if_due(&self) {
        let Ok(mut guard) = self.0.try_lock() else { return };
        let (watcher, looked) = &mut *guard;
        let since = looked.map_or(Duration::MAX, |at| at.elapsed());
        let is_examined = watcher.is_examined();
        if since
            < if is_examined && !watcher.is_mending() && !watcher.refuses_any() {
                PERIOD
            } else {
                RETRY
            }
        {
            return;
        }
        // A busy caller hears from history at its next look. For an idle one, what was asked is stale.
        watcher.hear_history(since > 2 * PERIOD || !is_examined);
        // A store that is out of reach fails the request itself.
        drop(watcher.look());
        *looked = Some(Instant::now());
    }
}
