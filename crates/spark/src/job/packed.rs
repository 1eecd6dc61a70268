//! A job as it travels from the driver to the executors.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use skewless_core::defs::{Csv, Definitions};
use skewless_core::{Field, Result};
use skewless_io::Part;
use skewless_offline::dataset::{Mask, Scale};
use skewless_tables::{Erased, Reach};

use crate::error::unreadable;
use crate::shuffle::wire::Blob;

/// The bytes start with this, since no other release need encode or hash as this one does.
pub(super) const RELEASE: &str = env!("CARGO_PKG_VERSION");

#[derive(Serialize, Deserialize)]
pub(super) struct Packed {
    pub model: PackedModel,
    /// The project's own transforms, by name.
    pub modules: Vec<(String, Blob)>,
    pub tables: Vec<PackedTable>,
    pub erased: Erased,
    pub reach: Reach,
    pub task_rows: usize,
}

#[derive(Serialize, Deserialize)]
pub(super) enum PackedModel {
    Features { name: String, definitions: Json, mask: Option<Mask>, now: i64 },
    Scores { bundle: Blob, scale: Scale, now: i64 },
}

/// A table that is no view.
#[derive(Serialize, Deserialize)]
pub(super) struct PackedTable {
    pub name: String,
    /// The lookups' names for it and for its views.
    pub read_as: Vec<String>,
    /// Its definition, with every column that tells its rows apart.
    pub read: Json,
    /// Its definition and its views', without what the model doesn't read.
    pub stored: Json,
    /// Whether those are the bundle's own, and so call the bundle's transforms.
    pub is_earlier: bool,
    /// The columns that were declared after its first push.
    pub newer: BTreeSet<String>,
    /// What is read of its source: its own fields, and then any that only tell an erased row.
    pub fields: Vec<Field>,
    pub is_frame: bool,
    /// For the files that the engine fetches.
    pub csv: Csv,
    pub files: Vec<LocalFile>,
}

/// A file of a table's source or of its pushed rows, which the driver can see.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct LocalFile {
    pub part: Part,
    pub is_pushed: bool,
    /// Without it, the task opens the path.
    pub content: Option<Blob>,
}

/// Definitions leave out what isn't set, so they need a format that names its fields.
#[derive(Serialize, Deserialize)]
pub(super) struct Json(String);

impl Json {
    pub fn of(definitions: &Definitions) -> Json {
        Json(serde_json::to_string(definitions).expect("definitions are plain data"))
    }

    pub fn parse(&self) -> Result<Definitions> {
        serde_json::from_str(&self.0).map_err(unreadable)
    }
}
