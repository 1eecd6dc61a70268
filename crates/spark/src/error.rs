//! The failures that are the engine's or ours, rather than the data's.

use skewless_core::{AnyError, Error, Kind};

/// For what only a bug, here or in the code that drives the engine, can cause.
pub(crate) fn unreadable(cause: impl Into<AnyError>) -> Error {
    Error::wrap(Kind::Internal, cause).context("a stage got what it can't read")
}

/// For answers that don't fit the block that they reached.
pub(crate) fn rows_changed() -> Error {
    Error::new(Kind::Compute, "the rows changed between two attempts of a task")
        .hint("run it again; if the input is random or changing, checkpoint it first")
}
