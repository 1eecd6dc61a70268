//! A publish: history is materialized in the online store, as a new generation of each table.

mod guards;
mod lateness;
mod prune;
mod publication;

pub use guards::refuse_loss_of_keys;
pub use lateness::refuse_late_batches;
pub use prune::{prunable, prune};
pub use publication::{Loaded, Publication, Published};
