//! History joined with rows: datasets, scores, fits and audits, and the data checks and queries
//! that history is read through.
//!
//! `history` loads tables, `join` is the one point-in-time join, and each command has a module.

pub mod audit;
mod data_checks;
pub mod dataset;
pub mod erase;
#[cfg(feature = "train")]
pub mod fit;
mod history;
mod join;
mod pipeline;
mod progress;
mod publish;
#[cfg(feature = "sql")]
pub mod query;
#[cfg(not(feature = "sql"))]
#[path = "query/without_sql.rs"]
mod query;
pub mod review;
mod store;

pub use data_checks::{OnFailure, SQL_CHECKS, verdict};
pub use history::{Loader, SourceRows};
pub use join::LookupCounts;
pub use pipeline::on_own_threads;
pub use progress::{Observer, Progress};
pub use publish::{publish, publish_and_prune};
pub use store::OfflineStore;
