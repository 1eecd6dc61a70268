//! Warnings about troubles that last, without a flood of them.

use std::collections::HashMap;
use std::fmt::Display;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

const INTERVAL: Duration = Duration::from_secs(30);

/// When each kind of warning was last given.
#[derive(Default)]
pub struct Warnings(Mutex<HashMap<String, Instant>>);

impl Warnings {
    /// Logs a warning, unless one of its `kind` was logged in the last half minute.
    pub fn warn(&self, kind: &str, warning: impl Display) {
        let mut given = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        given.retain(|_, at| at.elapsed() < INTERVAL);
        if !given.contains_key(kind) {
            given.insert(kind.to_owned(), Instant::now());
            tracing::warn!("{warning}");
        }
    }
}
