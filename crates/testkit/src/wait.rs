//! Waits for what another process does in its own time.

use std::time::{Duration, Instant};

/// Polls until `is_done`, and panics if that takes 90 seconds.
pub fn wait_until(what: &str, mut is_done: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(90);
    while !is_done() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}
