//! What a bundle records of its fit.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use skewless_core::Outcome;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Training {
    /// Whether the booster was trained elsewhere.
    pub adopted: bool,
    /// The rows used, those held out among them.
    pub rows: usize,
    pub held_out: usize,
    /// The rows left out for a null label.
    pub unlabelled: usize,
    pub rounds: usize,
    pub stopped_early: bool,
    /// On the rows held out. `None` where the metric has no finite value.
    pub metrics: BTreeMap<String, Option<f64>>,
    /// By alias.
    pub lookups: BTreeMap<String, Shares>,
    /// The tables without a time that a model with one reads. They hold today's values for every row.
    pub static_tables: Vec<String>,
}

/// How many rows had each outcome of a lookup.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Shares {
    pub found: usize,
    pub missing: usize,
    pub expired: usize,
}

impl Extend<Outcome> for Shares {
    fn extend<T: IntoIterator<Item = Outcome>>(&mut self, outcomes: T) {
        for outcome in outcomes {
            match outcome {
                Outcome::Found => self.found += 1,
                Outcome::Missing => self.missing += 1,
                Outcome::Expired => self.expired += 1,
            }
        }
    }
}
