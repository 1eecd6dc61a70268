//! The time rules, written once, and the two places that they read: history and the online store.

mod backoff;
mod file_lock;
mod history;
pub mod online;
pub mod push_log;
mod rules;
mod store;
mod unique;

pub use file_lock::{lock_timeout, with_lock_timeout};
pub use history::{
    AnswerCollector, Answers, Computed, Gathered, Gatherer, History, Incoming, KNOWN, MemoryBudget,
    Program, PushedAs, Question, Questions, StoredVersion, TableRows, UNTIL, Versions, daily,
    stamps,
};
pub use rules::{FOR_EVER, Identity, Mark, NEVER, RowKind, Verdict};
pub use store::{Connection, Reading, Store};
