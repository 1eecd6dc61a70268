//! `list` and `lineage`: what a project defines, where each value comes from, and who reads it.

mod entries;
mod graph;
mod lineage;

pub use entries::{
    About, Catalogue, ColumnEntry, FileEntry, FunctionEntry, ModelEntry, TableEntry,
};
pub use graph::{Graph, Node, NodeKind, QueryColumn};
pub use lineage::{Lineage, unowned};
