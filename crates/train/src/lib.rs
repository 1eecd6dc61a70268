//! Fits LightGBM boosters: checked parameters, early stopping, and a reproducible text model.
//!
//! Matrices are column-major (`features[feature * rows + row]`), with NaN for a missing value.

mod booster;
mod bounds;
mod dataset;
mod ffi;
mod fit;
mod metrics;
mod model_text;
mod names;
mod params;
mod shift;
mod stopping;
mod task;

pub use booster::Booster;
pub use dataset::Examples;
pub use fit::{Fitted, Round, fit};
pub use metrics::{METRIC_PARAMETERS, choose_metrics, measure};
pub use names::booster_name;
pub use params::{Params, canonical_metric, canonical_name};
pub use shift::shift_scores;
pub use task::TrainingTask;
