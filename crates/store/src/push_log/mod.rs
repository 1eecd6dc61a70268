//! A table's push log: a write-ahead log of immutable files, which is part of its history.
//!
//! Pushes are numbered from 1. Each is first a segment of its own, and compaction merges runs of
//! files into Parquet. Replicas share a folder, where they take turns through file locks, or a
//! prefix in an object store, where they race by compare-and-swap.

mod bucket;
mod compact;
mod file_name;
mod folder;
mod identity;
mod log_file;
mod receipts;
mod recent_receipts;
mod removal;
mod summary;
mod table_log;
mod write;

pub use bucket::Locking;
pub use log_file::{Offsets, Pushes};
pub use receipts::{KeyHash, Receipt};
pub use recent_receipts::RecentReceipts;
pub use summary::{ARRIVAL, FOLLOWS, KIND, Summary};
pub use table_log::{Contents, Locked, Publishing, PushLog};
pub use write::Push;
