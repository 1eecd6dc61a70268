//! The executor that computes features, their encoding for the forest, and the bundle that holds both.

pub mod adopt;
mod bin_labels;
pub mod bundle;
pub mod drift;
mod encoding;
mod executor;
mod profile;
mod scorer;
mod transforms;

pub use bundle::Bundle;
pub use encoding::{Encoder, Encoding, Input};
pub use executor::{Executor, Run};
pub use profile::{Distribution, Profile, mode};
pub use scorer::{Scorer, Scores};
pub use transforms::Transforms;
