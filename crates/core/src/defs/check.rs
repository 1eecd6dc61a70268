//! What a table's rows must satisfy, and who hears when they don't.

use serde::Deserialize;

use crate::time::Duration;
use crate::{Error, Result, format};

/// Exactly one kind is given: `nulls`, `range`, `allowed`, `unique`, the row counts, `fresh` or `sql`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Check {
    pub nulls: Option<String>,
    pub range: Option<String>,
    pub allowed: Option<String>,
    pub unique: Option<Vec<String>>,
    pub min_rows: Option<usize>,
    pub max_rows: Option<usize>,
    pub fresh: Option<Duration>,
    pub sql: Option<String>,
    pub min: Option<toml::Value>,
    pub max: Option<toml::Value>,
    pub values: Option<Vec<toml::Value>>,
    /// A failure is reported, and stops nothing.
    pub warn: bool,
    pub description: Option<String>,
}

impl Check {
    /// Whether each row passes or fails by itself, so that a push can be checked alone.
    pub fn is_about_single_rows(&self) -> bool {
        let forbids_nulls = self.nulls.is_some() && self.max.is_none();
        forbids_nulls || self.range.is_some() || self.allowed.is_some() || self.sql.is_some()
    }

    /// Fails unless its settings go together.
    pub fn validate(&self) -> Result<()> {
        let kinds = [
            ("nulls", self.nulls.is_some()),
            ("range", self.range.is_some()),
            ("allowed", self.allowed.is_some()),
            ("unique", self.unique.is_some()),
            ("min_rows", self.min_rows.or(self.max_rows).is_some()),
            ("fresh", self.fresh.is_some()),
            ("sql", self.sql.is_some()),
        ];
        let given: Vec<_> =
            kinds.iter().filter(|(_, is_given)| *is_given).map(|(kind, _)| *kind).collect();
        let fault = match (
            &given[..],
            self.min.is_some(),
            self.max.is_some(),
            self.values.is_some(),
        ) {
            ([] | [_, _, ..], ..) => {
                return Err(Error::definition(format!(
                    "a check is exactly one of {}",
                    format::names(kinds.map(|(kind, _)| kind))
                )));
            }
            (["unique"], ..) if self.unique.as_ref().is_some_and(Vec::is_empty) => {
                "`unique` names no column"
            }
            (["range"], false, false, _) => "`range` needs a `min` or a `max`",
            (["allowed"], .., false) => "`allowed` needs `values`",
            (["range"], .., false)
            | (["nulls"], false, _, false)
            | (["allowed"], false, false, _)
            | (_, false, false, false) => return Ok(()),
            _ => {
                "`min` goes with `range`, `max` with `range` or `nulls`, and `values` with `allowed`"
            }
        };
        Err(Error::definition(fault))
    }
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Alerts {
    /// Gets a message in Slack's format when a blocking check fails.
    pub webhook: String,
}

/// Whoever has the URL can post to it.
impl std::fmt::Debug for Alerts {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Alerts").finish_non_exhaustive()
    }
}
