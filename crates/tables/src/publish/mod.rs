//! A publish: history is materialized in the online store, as a new generation of each table.

mod carryover;
mod families;
mod guards;
mod lateness;
mod prune;
mod publication;
mod replaced;
mod survey;
mod unread;

pub use carryover::{Carryover, discard_carryover};
pub use families::{Family, Member};
pub use guards::{Guards, refuse_loss_of_keys};
pub use lateness::refuse_late_batches;
pub use prune::{prunable, prune};
pub use publication::{Histories, Publication, Published};
pub use survey::{Loaded, Survey};
pub use unread::{pruned_folder, set_aside_unread_rows, stored_names, unread_rows};
