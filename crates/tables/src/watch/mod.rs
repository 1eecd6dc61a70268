//! Vouches for the online store: notices a table that has lost something, and mends or refuses it.
//!
//! Each second it reads every served table's state in one look, and history's editions in another.
//! Push logs are read only at the start, and when the store has been out of reach.

mod errand;
mod expected;
mod running;
mod watcher;

pub use running::{InlineWatch, Watch};
pub use watcher::Served;
