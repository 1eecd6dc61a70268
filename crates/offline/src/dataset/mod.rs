//! `dataset` and `score`: input rows with their features or their predictions added.

mod columns;
mod join_rows;
mod layout;
mod mask;
mod matrix;
mod options;
mod write;

pub use columns::AddedColumns;
pub use layout::{ResultColumn, ResultLayout};
pub use mask::Mask;
pub use matrix::{bundle_features, feature_matrix, predict_features, scores};
pub use options::{Dataset, OutFile, Scale};
pub use write::{Destination, Written, dataset, score};
