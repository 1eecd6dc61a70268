//! `dataset` and `score`: input rows with their features or their predictions added.

mod columns;
mod joined;
mod mask;
mod matrix;
mod options;
mod write;

pub use columns::{Addition, Origin, lay_out};
pub use matrix::{booster_inputs, feature_matrix, scores};
pub use options::{Dataset, OutFile, Scale};
pub use write::{Destination, Written, dataset, score};
