//! A log in an object store, which has no locks.
//!
//! Files are written under names of their own, and count for nothing until the manifest lists them.
//! So a conditional write of the manifest is the commit point, of a push and of a compaction alike.
//! Leases and clocks only save work: nothing that is kept depends on them.

mod lease;
mod manifest;
mod objects;
mod probe;
mod removal;
mod tidy;
mod writing;

pub(super) use lease::Lease;
pub(super) use objects::{Bucket, MANIFEST, Seen};
pub use writing::Locking;
pub(super) use writing::Writing;
