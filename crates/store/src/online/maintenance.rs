//! What keeps a back end sound over the years: finding what it has lost, and freeing what is dead.

use skewless_core::{Error, Result};

use super::{Doubts, TableState};

/// Whether the parts of a table agree with its head.
pub enum Condition {
    Whole,
    /// Some parts hold pushes that the head doesn't: a push is under way, or the head has gone back.
    /// A replay must stop at each of these pushes, which are in order.
    Ahead(Vec<u64>),
    /// Some parts have gone back, the furthest to this push.
    Behind(u64),
    /// Only a publish can mend it.
    Broken(Error),
}

/// These block.
pub trait Maintenance: Send + Sync {
    /// The state of each table, at the cost of one look, from the store as it now is: a file that
    /// has been replaced is opened again, and a failover is followed. A damaged head has none.
    fn states(&self, tables: &[&str]) -> Result<Vec<Option<TableState>>>;

    fn condition(&self, table: &str) -> Result<Condition>;

    /// Frees the generation that was being staged. It works on a store that is full.
    fn abandon(&self, table: &str) -> Result<()>;

    /// Returns once the store holds nothing of the rows that have been removed from a table.
    fn scrub(&self, table: &str) -> Result<()>;

    fn doubts(&self) -> &Doubts;
}
