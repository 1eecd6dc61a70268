//! What an audit is asked, and what it finds.

use std::collections::BTreeMap;

use serde::Serialize;
use skewless_core::{Error, Result, format};
use skewless_model::drift::Drift;

const EXAMPLES_OF_A_CAUSE: usize = 3;

/// Times are microseconds since 1970.
#[derive(Clone, Copy, Debug, Default)]
pub struct Audit {
    pub since: Option<i64>,
    /// Not included.
    pub until: Option<i64>,
}

/// Why a row's logged value isn't the one that history gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    /// History has source rows for the key that the generation which served it lacked.
    LateBatch,
    /// `push --correct` has replaced an event since.
    Correction,
    /// A push or a backfill for the key came after the request, with rows from before its time.
    LatePush,
    /// Rows have been erased from the table since.
    Erasure,
    /// Source rows that were published have since been changed or removed.
    CorrectedSource,
    /// The history has no record of the generation, or the table has been redefined since.
    Unknown,
    /// The data is the same, and the value is not.
    Skew,
}

#[derive(Debug, Serialize)]
pub struct Audited {
    pub model: String,
    pub rows: usize,
    /// The hashes of the bundles that served them, oldest first.
    pub bundles: Vec<String>,
    pub differing_rows: usize,
    /// Those of them that no change to the data explains.
    pub skewed_rows: usize,
    /// Each feature, and then each prediction.
    pub values: Vec<Compared>,
    /// The last bundle's rows against its training profile.
    pub drift: Vec<Drift>,
}

#[derive(Debug, Serialize)]
pub struct Compared {
    pub name: String,
    pub differing: usize,
    pub causes: BTreeMap<Cause, usize>,
    pub examples: Vec<Example>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Example {
    pub cause: Cause,
    pub served_at: String,
    pub request: serde_json::Map<String, serde_json::Value>,
    pub served: serde_json::Value,
    pub replayed: serde_json::Value,
}

impl Cause {
    pub fn words(self) -> &'static str {
        match self {
            Cause::LateBatch => "a late batch",
            Cause::Correction => "a correction",
            Cause::Erasure => "an erasure",
            Cause::LatePush => "a late push",
            Cause::CorrectedSource => "a corrected source",
            Cause::Unknown => "unknown",
            Cause::Skew => "SKEW",
        }
    }
}

impl Audited {
    /// Fails if any difference is not explained by a change to the data.
    pub fn verdict(&self) -> Result<()> {
        if self.skewed_rows == 0 {
            return Ok(());
        }
        let message = format!(
            "model `{}` has skew: no change to the data explains {}",
            self.model,
            format::count(self.skewed_rows, "row")
        );
        Err(Error::compute(message).hint(match self.values.iter().any(|value| value.causes.contains_key(&Cause::Skew)) {
            true => "the online store may have been altered, or a transform may keep state",
            false => "the history has no record of what was published then, or a table has been redefined; try a later --since",
        }))
    }

    pub(super) fn value(&mut self, name: &str) -> &mut Compared {
        let at = self.values.iter().position(|value| value.name == name).unwrap_or_else(|| {
            self.values.push(Compared {
                name: name.to_owned(),
                differing: 0,
                causes: BTreeMap::new(),
                examples: Vec::new(),
            });
            self.values.len() - 1
        });
        &mut self.values[at]
    }

    /// Counts a row, given the name and the cause of each of its values that differs. `example`
    /// takes a place among those.
    pub(super) fn add(&mut self, differing: &[(&str, Cause)], example: impl Fn(usize) -> Example) {
        self.differing_rows += 1;
        self.skewed_rows +=
            usize::from(differing.iter().any(|(_, cause)| *cause >= Cause::Unknown));
        for (at, &(name, cause)) in differing.iter().enumerate() {
            let value = self.value(name);
            let count = value.causes.entry(cause).or_default();
            (*count, value.differing) = (*count + 1, value.differing + 1);
            if *count <= EXAMPLES_OF_A_CAUSE {
                value.examples.push(example(at));
            }
        }
    }
}
