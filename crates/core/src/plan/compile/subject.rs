//! The model or table that is being compiled, as errors name it and point to it.

use std::fmt::Display;

use crate::{Error, Location};

/// Finds where a path within the model or table was written.
pub(super) type Locate<'a> = &'a dyn Fn(&[&str]) -> Option<Location>;

#[derive(Clone)]
pub(super) struct Subject<'a> {
    /// "model `travel`" or "table `clicks`".
    pub name: String,
    pub locate: Locate<'a>,
}

impl Subject<'_> {
    /// An error about the definition at `path`.
    pub fn refuse(&self, path: &[&str], message: impl Display) -> Error {
        Error::definition(format!("{}: {message}", self.name)).at((self.locate)(path))
    }

    /// Makes `error` one about the definition at `path`.
    pub fn blame(&self, path: &[&str], error: Error) -> Error {
        error.context(&self.name).at((self.locate)(path))
    }

    /// False for the definitions in a bundle, which say nothing of sources.
    pub fn is_written(&self) -> bool {
        (self.locate)(&[]).is_some()
    }
}
