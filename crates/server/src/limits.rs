//! How much a client may send, and how slowly.

use std::time::Duration;

/// Longer than the minute for which load balancers commonly keep an idle connection.
pub(crate) const IDLE_TIMEOUT: Duration = Duration::from_secs(75);

/// A client must send a body, and take a reply, at this many bytes a second or more.
pub(crate) const SLOWEST_RATE: u64 = 128 << 10;

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub body_bytes: usize,
    pub rows: usize,
    pub connections: usize,
    /// For computing one request, with its wait in a queue.
    pub time: Duration,
}

impl Default for Limits {
    fn default() -> Limits {
        Limits {
            body_bytes: 64 << 20,
            rows: 100_000,
            connections: 10_000,
            time: Duration::from_secs(300),
        }
    }
}

/// How long the slowest client takes over so many bytes.
pub(crate) fn transfer_time(bytes: u64) -> Duration {
    Duration::from_micros(bytes.saturating_mul(1_000_000) / SLOWEST_RATE)
}
