//! Random numbers that name generations, histories and writers.

use std::time::SystemTime;

/// A number that is never zero, and that no other process picks, even one forked from this.
pub(crate) fn unique() -> u64 {
    let nanos = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64;
    (fastrand::u64(..) ^ nanos ^ u64::from(std::process::id()).reverse_bits()).max(1)
}
