//! `dataset` and `score`: input rows with their features or their predictions added.

mod columns;
mod mask;
mod options;
mod write;

pub use columns::{Addition, Origin, lay_out};
pub use options::{Dataset, OutFile, Scale};
pub use write::{Destination, Written, dataset, score, scores};
