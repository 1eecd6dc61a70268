//! Fit a LightGBM model with WebAssembly transforms, and serve it with no training-serving skew.
//!
//! A [`Project`] is a folder with a `skewless.toml`. It joins rows with history, each as of its own
//! event time, to build a [dataset](Project::dataset) or to [fit](Project::fit) a [`Model`]. It
//! [publishes](Project::publish) that history to the online store, from which the model
//! [predicts](Model::predict) the same bits.
//!
//! ```
//! use skewless::{FitOptions, Project};
//!
//! # let folder = tempfile::tempdir()?;
//! # let folder = folder.path();
//! skewless::init(folder)?;
//! let project = Project::open(folder)?;
//! let bookings = &project.root().join("data/bookings.csv");
//!
//! let model = project.fit("travel", bookings, &FitOptions::default())?;
//! let from_history = model.score(bookings)?;
//!
//! project.publish(&[], false)?;
//! assert_eq!(model.predict(bookings)?, from_history);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! What a training script needs is at the root. Each other command has a module.

#![warn(missing_docs)]

pub mod add;
pub mod audit;
pub mod catalogue;
mod check;
mod dataset;
pub mod distributed;
#[cfg(feature = "train")]
mod fit;
mod model;
mod project;
pub mod serving;
#[cfg(feature = "sql")]
pub mod sql;
#[cfg(feature = "kafka")]
pub mod stream;
mod tables;
pub mod transform;

pub use {arrow_array, arrow_schema, ndarray};

pub use model::Model;
pub use project::Project;
pub use skewless_authoring::{Template, init};
pub use skewless_core::{Batch, Column, Error, Field, Kind, Result, Type, Value, defs, time};
pub use skewless_io::{Matrix, RecordBatch, Rows};
pub use skewless_offline::Progress;
pub use skewless_offline::dataset::{Dataset, OutFile, Scale};
#[cfg(feature = "train")]
pub use skewless_offline::fit::{Booster, FitOptions};
pub use skewless_registry::Summary;
pub use skewless_tables::{Accepted, Arrival, DELETED, PushFields, PushOptions};

/// What commands say of their work.
pub mod report {
    pub use skewless_model::bundle::{Reason, Shares, Suspect, Training};
    pub use skewless_offline::dataset::Written;
    pub use skewless_offline::erase::{ErasedTable, Erasure, Vocabulary};
    #[cfg(feature = "train")]
    pub use skewless_offline::fit::Scored;
    pub use skewless_offline::review::CheckedTable;
    pub use skewless_records::check_runs::Finding;
    pub use skewless_registry::{FeatureSummary, Version};
    pub use skewless_tables::{Published, Pushed};

    pub use crate::check::Checked;
}

/// The crates below this one, so that every type that it shows has a name. They may change in any release.
pub mod internal {
    pub use {
        skewless_core as core, skewless_forest as forest, skewless_io as io,
        skewless_model as model, skewless_records as records, skewless_registry as registry,
        skewless_serving as serving, skewless_store as store, skewless_tables as tables,
        skewless_wasm as wasm,
    };
}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/rust.md")]
struct Manual;
