//! The time rules, written once, and the two places that they read: history and the online store.

mod backoff;
mod history;
pub mod log;
pub mod online;
mod rules;
mod store;
mod unique;

pub use history::{Deferred, Gathered, Gatherer, History, KNOWN, Room, TableRows, daily, stamps};
pub use store::{Connection, Reading, Store};
