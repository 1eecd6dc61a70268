//! Locks on files, and how long a thread waits for one. Their holder may have been suspended.

use std::cell::Cell;
use std::fs::{File, TryLockError};
use std::path::Path;
use std::time::{Duration, Instant};

use skewless_core::{Error, Kind, Result};

use crate::backoff::Backoff;

/// A wait this long is worth a word to whoever is watching.
const WARN_AFTER: Duration = Duration::from_secs(5);

thread_local! {
    /// By default, long enough for a very large push or the last step of a publish.
    static TIMEOUT: Cell<Duration> = const { Cell::new(Duration::from_secs(300)) };
}

/// Runs `work`, in which a wait for another writer's lock fails after so long.
pub fn with_lock_timeout<T>(timeout: Duration, work: impl FnOnce() -> T) -> T {
    struct Restore(Duration);
    impl Drop for Restore {
        fn drop(&mut self) {
            TIMEOUT.set(self.0);
        }
    }
    let _restore = Restore(TIMEOUT.replace(timeout));
    work()
}

/// How long this thread waits for a lock.
pub fn lock_timeout() -> Duration {
    TIMEOUT.get()
}

/// Opens a lock file. The system unlocks it when it is closed, after a crash too.
pub(crate) fn open(path: &Path) -> Result<File> {
    let writable = File::options().read(true).append(true).create(true).open(path);
    let file = writable.or_else(|error| File::open(path).map_err(|_| error));
    file.map_err(|error| Error::io("lock", path, error))
}

/// Takes the lock that guards `what`. The system has no timed wait, so this polls.
pub(crate) fn hold(
    path: &Path,
    what: impl Fn() -> String,
    try_lock: fn(&File) -> Result<(), TryLockError>,
) -> Result<File> {
    let (file, started, mut has_warned) = (open(path)?, Instant::now(), false);
    let mut backoff = Backoff::new(Duration::from_micros(50), Duration::from_millis(1));
    loop {
        match try_lock(&file) {
            Ok(()) => return Ok(file),
            Err(TryLockError::Error(error)) => return Err(Error::io("lock", path, error)),
            Err(TryLockError::WouldBlock) => {}
        }
        let waited = started.elapsed();
        if waited >= TIMEOUT.get() {
            let message = format!("{} is locked by another writer", what());
            return Err(Error::new(Kind::Unavailable, message).hint(format!(
                "try again; if a `push` or `publish` was suspended while it held {}, resume or end it",
                path.display()
            )));
        }
        if waited > WARN_AFTER && !std::mem::replace(&mut has_warned, true) {
            tracing::warn!("waiting for {}, which is locked by another writer", what());
        }
        std::thread::sleep(backoff.pause());
    }
}
