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
    AnswerCollector, Answers, Gathered, Gatherer, History, KNOWN, MemoryBudget, Question,
    Questions, TableRows, daily, stamps,
};
pub use store::{Connection, Reading, Store};
