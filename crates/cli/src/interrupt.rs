//! Lets a command that is interrupted remove its unfinished files before it dies.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering::Relaxed};
use std::time::Duration;

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;

/// A command that is waiting, on a lock say, doesn't notice that it is cancelled.
const GRACE: Duration = Duration::from_secs(2);

static RECEIVED: AtomicI32 = AtomicI32::new(0);

/// A flag that SIGINT and SIGTERM set.
pub fn watch() -> Arc<AtomicBool> {
    let cancel = Arc::new(AtomicBool::new(false));
    if let Ok(mut signals) = Signals::new([SIGINT, SIGTERM]) {
        let cancel = cancel.clone();
        std::thread::spawn(move || {
            RECEIVED.store(signals.forever().next().unwrap_or_default(), Relaxed);
            cancel.store(true, Relaxed);
            std::thread::sleep(GRACE);
            die_if_interrupted();
        });
    }
    cancel
}

/// Ends the process by the signal that it was sent, which is how a shell knows to stop its script.
pub fn die_if_interrupted() {
    if let signal @ 1.. = RECEIVED.load(Relaxed) {
        emulate_default_handler(signal).ok();
    }
}
