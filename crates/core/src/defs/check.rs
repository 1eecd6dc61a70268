//! What a table's rows must satisfy, and who hears when they don't.

use serde::Deserialize;

use crate::time::Duration;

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
