//! Fits LightGBM boosters: checked parameters, early stopping, and a reproducible text model.
//!
//! Matrices are column-major (`features[feature * rows + row]`), with NaN for a missing value.

mod booster;
mod bounds;
mod dataset;
mod ffi;
mod fit;
mod names;
mod params;
mod stopping;

pub use booster::Booster;
pub use dataset::Examples;
pub use fit::{Fitted, Job, Round, fit};
pub use names::booster_name;
pub use params::{Params, canonical_name};
