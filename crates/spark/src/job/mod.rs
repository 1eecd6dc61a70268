//! A job: all that a task needs, in one run of bytes, so that executors need no project folder.
//!
//! The driver packs it, and each executor compiles it once.

mod compiled;
mod pack;
mod packed;
mod table;

pub use compiled::Job;
pub use pack::{Goal, Origin, TASK_ROWS, pack_job};
pub(crate) use packed::LocalFile;
pub use table::JobTable;
