//! Fit a LightGBM model with WebAssembly transforms, and serve it with no skew.

mod check;
mod project;

pub use check::Checked;
pub use project::Project;
pub use skewless_authoring::init;
pub use skewless_core::{Batch, Column, Error, Field, Kind, Result, Type, Value, defs, time};
pub use skewless_io::{RecordBatch, Rows};
pub use skewless_model::Bundle;
pub use skewless_offline::Progress;
pub use skewless_offline::dataset::{Dataset, OutFile, Scale, Written};
#[cfg(feature = "train")]
pub use skewless_offline::fit::{Booster, FitOptions};
pub use skewless_registry::{Summary, load_bundle};
pub use skewless_tables::{Arrival, Published, Pushed};

/// Drafting a table's definition from a data file.
pub mod add {
    pub use skewless_authoring::add::{AddOptions, Added, TimeColumn};
}

/// Replaying logged predictions against history.
pub mod audit {
    pub use skewless_model::drift::Drift;
    pub use skewless_offline::audit::{Audit, Audited, Cause, Compared, Example};
}

/// Search and lineage.
pub mod catalogue {
    pub use skewless_catalogue::*;
}

/// The stages of `dataset` and `score` on a cluster.
pub mod distributed {
    pub use skewless_spark::{Goal, Job, JobTable, Origin, ResultColumn, Stage, Stream, TASK_ROWS};
}

/// Queries and snapshots.
#[cfg(feature = "sql")]
pub mod sql {
    pub use skewless_offline::query::{Backfill, Backfilled, Explored, Sql};
}

/// Kafka topics.
#[cfg(feature = "kafka")]
pub mod stream {
    pub use skewless_kafka::{Scoring, StreamOptions, Streamed};
}

/// Writing, building and trying transforms.
pub mod transform {
    pub use skewless_authoring::transform::{Built, Trial};
}

/// The parts of what commands return.
pub mod report {
    pub use skewless_model::bundle::Shares;
    pub use skewless_registry::Version;
}

/// What a server is given.
pub mod serving {
    pub use skewless_serving::Service;
}
