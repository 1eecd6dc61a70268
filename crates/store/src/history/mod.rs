//! A table's history: rows grouped by key, and in the rules' order within each.
//!
//! A [`History`] is in memory. A table too large for that is [`Gathered`] on disk, and becomes one
//! for each range of its keys in turn.

mod computed;
pub mod daily;
mod gather;
mod group;
mod in_memory;
mod own_rows;
mod questions;
mod rows;
mod runs;
mod scan;
mod settled;
mod timeline;
mod view;

pub use computed::{Computed, Incoming, Program, PushedAs};
pub use gather::{Gathered, Gatherer, MemoryBudget};
pub use in_memory::History;
pub(crate) use in_memory::Unsettled;
pub use questions::{AnswerCollector, Answers, Question, Questions};
pub use rows::{TableRows, stamps};
pub use scan::{KNOWN, UNTIL, Versions};
pub(crate) use timeline::KeyHistory;
pub use timeline::StoredVersion;
