//! The time rules, written once, and the two places that they read: history and the online store.

mod history;
pub mod online;
mod rules;

pub use history::{History, TableRows};
