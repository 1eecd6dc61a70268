//! Real servers for tests, on free loopback ports. Each is killed when it is dropped.
//!
//! Everything here panics on failure, a missing program included: a test never skips.

mod certificates;
mod cluster;
pub mod objects;
pub mod relay;
mod server;

use std::time::{Duration, Instant};

pub use cluster::Cluster;
pub use server::{Options, Redis};

/// Polls until `is_done`, and panics if that takes half a minute.
pub fn wait_until(what: &str, mut is_done: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(90);
    while !is_done() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}
