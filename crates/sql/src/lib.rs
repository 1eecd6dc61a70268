//! Runs SQL, on DataFusion or in a warehouse, and writes the result to a file.

mod engine;
mod errors;
mod frames;
mod function;
mod inputs;
mod joins;
mod long_numbers;
mod overflow;
mod predicate;
mod query;
mod relation;
mod repeatable;
mod result;
mod rewrites;
mod text;
pub mod warehouse;

use std::collections::BTreeMap;

use skewless_core::Column;

pub use engine::{Destination, Engine, QueryRun};
pub use errors::is_unknown_column;
pub use inputs::Inputs;
pub use predicate::Predicate;
pub use query::Query;
pub use relation::{Clock, Filter, Relation, Watcher};
pub use result::{ResultCounts, shown};
pub use text::QueryText;

/// The values of a query's `$names`, each a column of one row.
pub type Values = BTreeMap<String, Column>;
