//! `list` and `lineage`: what a project defines, where each value comes from, and who reads it.

mod entries;
mod faults;
mod graph;
mod lineage;
mod search;

pub use entries::{
    About, Catalogue, ColumnEntry, FileEntry, FunctionEntry, ModelEntry, TableEntry,
};
pub use faults::Faults;
pub use graph::{Graph, Node, NodeKind, QueryColumn};
pub use lineage::{Lineage, unowned};
