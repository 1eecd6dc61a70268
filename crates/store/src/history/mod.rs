//! A table's history: rows grouped by key, and in the rules' order within each.
//!
//! A [`History`] is in memory. A table too large for that is [`Gathered`] on disk, and becomes one
//! for each range of its keys in turn.

pub mod daily;
mod gather;
mod group;
mod in_memory;
mod own_rows;
mod questions;
mod rows;
mod runs;
mod scan;
mod timeline;

pub use gather::{Gathered, Gatherer, MemoryBudget};
pub use in_memory::History;
pub use questions::{AnswerCollector, Answers, Question, Questions};
pub use rows::{TableRows, stamps};
pub use scan::KNOWN;
pub(crate) use timeline::HistoryRow;
