//! The definitions that couldn't be compiled. The console shows the rest, and commands stop.

use std::collections::BTreeMap;

use skewless_core::{Error, Result};

/// Each with the id of its node in the lineage, in the order in which they were met.
#[derive(Clone, Debug, Default)]
pub struct Faults(Vec<(String, Error)>);

impl Faults {
    /// Gives the value, or keeps the error.
    pub fn note<T>(&mut self, id: impl Into<String>, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.0.push((id.into(), error))).ok()
    }

    /// Fails with the first.
    pub fn check(&self) -> Result<()> {
        self.0.first().map_or(Ok(()), |(_, error)| Err(error.clone()))
    }

    /// The first for each id.
    pub fn into_messages(self) -> BTreeMap<String, String> {
        self.0.into_iter().rev().map(|(id, error)| (id, error.to_string())).collect()
    }
}
