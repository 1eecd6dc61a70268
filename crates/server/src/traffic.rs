//! Counts of connections and responses.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

pub(crate) struct Traffic {
    pub connections: AtomicUsize,
    /// By status.
    responses: [AtomicU64; 600],
}

impl Traffic {
    pub fn new() -> Traffic {
        Traffic { connections: AtomicUsize::new(0), responses: [const { AtomicU64::new(0) }; 600] }
    }

    /// The statuses that alerts watch are there from the start, so that their first shows as a rise.
    pub fn responses(&self) -> impl Iterator<Item = (usize, u64)> {
        let all = self.responses.iter().map(|count| count.load(Relaxed)).enumerate();
        all.filter(|(status, count)| *count > 0 || matches!(status, 200 | 429 | 500 | 503))
    }

    pub fn count(&self, status: u16) {
        self.responses.get(usize::from(status)).map(|count| count.fetch_add(1, Relaxed));
    }
}
