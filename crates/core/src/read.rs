//! What the executor asks of history or of the online store, and where the answer goes.

use serde::{Deserialize, Serialize};

use crate::Column;
use crate::key::Keys;
use crate::plan::Lookup;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Found,
    Expired,
    Missing,
}

impl Outcome {
    pub fn name(self) -> &'static str {
        match self {
            Outcome::Found => "found",
            Outcome::Expired => "expired",
            Outcome::Missing => "missing",
        }
    }
}

/// One lookup's questions for a batch. A driver adds an outcome, and a row of outputs, for each key.
pub struct Read {
    /// The lookup's place in its plan.
    pub lookup: usize,
    pub keys: Keys,
    /// The time to answer each key as of. Zero for a static table.
    pub times: Vec<i64>,
    /// The row that each key came from, if a row can have several. For errors.
    pub rows: Vec<usize>,
    /// How many rows the keys are for: one, if they and the time are constants.
    pub batch_rows: usize,
    pub outcomes: Vec<Outcome>,
    /// A column for each of the lookup's outputs.
    pub outputs: Vec<Column>,
}

impl Read {
    pub fn new(index: usize, lookup: &Lookup) -> Read {
        Read {
            lookup: index,
            keys: Keys::default(),
            times: Vec::new(),
            rows: Vec::new(),
            batch_rows: 0,
            outcomes: Vec::new(),
            outputs: lookup.outputs.iter().map(|output| Column::new(output.ty)).collect(),
        }
    }

    /// The row of the batch that a key came from.
    pub fn row(&self, key: usize) -> usize {
        self.rows.get(key).copied().unwrap_or(key)
    }

    pub fn clear_answers(&mut self) {
        self.outcomes.clear();
        self.outputs.iter_mut().for_each(Column::clear);
    }
}
