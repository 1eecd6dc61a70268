//! What a table's query reads: named files, or a warehouse.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;

use super::{Csv, Declared};
use crate::time::{Duration, Epoch};

/// Files that queries read by name. Unlike a table, they have no keys and are never online.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NamedFile {
    pub source: String,
    #[serde(default)]
    pub csv: Csv,
    /// Text formats show only these. In the others, they override the file's own types.
    #[serde(default)]
    pub columns: BTreeMap<String, Declared>,
    pub time: Option<String>,
    pub known: Option<String>,
    pub delay: Option<Duration>,
    pub epoch: Option<Epoch>,
    /// Says that snapshots may see all the rows, although they have no time.
    #[serde(default, rename = "static")]
    pub is_static: bool,
    pub owner: Option<String>,
    pub description: Option<String>,
    /// The folder of the file that holds this definition.
    #[serde(skip)]
    pub folder: PathBuf,
}

/// An ADBC driver, and what it connects to. `${VAR}` is read from the environment.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Connection {
    pub driver: String,
    pub uri: Option<String>,
    #[serde(default)]
    pub options: BTreeMap<String, String>,
}

/// The driver alone, since the rest may hold a password.
impl std::fmt::Debug for Connection {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Connection").field("driver", &self.driver).finish_non_exhaustive()
    }
}
