//! How often to look at files, so that looking costs little however many there are.

use std::time::{Duration, Instant};

/// A look is followed by a rest this many times as long.
const REST: u32 = 1000;

pub struct Pace {
    longest_rest: Duration,
    due: Instant,
}

impl Pace {
    pub fn new(longest_rest: Duration) -> Pace {
        Pace { longest_rest, due: Instant::now() }
    }

    /// Runs `look` if it is due, or in any case if it `is_urgent`.
    pub fn run<T>(&mut self, is_urgent: bool, look: impl FnOnce() -> T) -> Option<T> {
        let start = Instant::now();
        let seen = (is_urgent || start >= self.due).then(look)?;
        self.due = start + (start.elapsed() * REST).min(self.longest_rest);
        Some(seen)
    }
}
