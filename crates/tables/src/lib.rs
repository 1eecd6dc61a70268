//! A table's life: pushes, publishes and retention. Only this crate handles a table's head.
//!
//! A [push](Pusher) goes to the table's push log, a write-ahead log in the history, and then to the
//! online store. A [publish](Publication) replaces an online table with what history holds.

mod arrival;
mod attention;
mod commit;
mod editions;
mod erased;
mod expiry;
mod freshness;
mod indexes;
mod mend;
mod online;
mod ownership;
mod program;
mod publish;
mod push;
pub mod records;
mod retention;
pub mod row_rule;
pub mod snapshots;
mod stated;
mod tables;
mod watch;

pub use commit::Logged;
pub use editions::lost_publishes;
pub use erased::{Erased, ErasedWatch, ToErase};
pub use expiry::Reach;
pub use freshness::Freshness;
pub use online::OnlineStore;
pub use ownership::Ownership;
pub use program::TableProgram;
pub use publish::{
    Carryover, Family, Guards, Histories, Loaded, Member, Publication, Published, Survey,
    discard_carryover, prunable, prune, pruned_folder, refuse_late_batches, refuse_loss_of_keys,
    set_aside_unread_rows, stored_names, unread_rows,
};
pub use push::{
    Accepted, Arrival, DELETED, PushFields, PushOptions, Pushed, Pusher, Screen, Upkeep, push,
};
pub use skewless_store::with_lock_timeout;
pub use tables::Tables;
pub use watch::{InlineWatch, Served, Watch};
