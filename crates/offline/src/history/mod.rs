//! Loads history: a table's source and then its pushed rows, within the memory budget.

mod loader;
mod reader;
mod scratch;

pub use loader::Loader;
pub use reader::SourceRows;
#[cfg(feature = "sql")]
pub(crate) use reader::line_of;
pub(crate) use reader::{Gathering, TableReader};
