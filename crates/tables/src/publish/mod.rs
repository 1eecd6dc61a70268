//! A publish: history is materialized in the online store, as a new generation of each table.

mod families;
mod guards;
mod lateness;
mod prune;
mod publication;
mod unread;

pub use families::{Family, Member};
pub use guards::refuse_loss_of_keys;
pub use lateness::refuse_late_batches;
pub use prune::{prunable, prune};
pub use publication::{Histories, Loaded, Publication, Published};
pub use unread::{pruned_folder, set_aside_unread_rows, stored_names, unread_rows};
