//! One file of rows by itself, knowing nothing of the others in its source.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use skewless_core::defs::Csv;
use skewless_core::{Field, Result};

use super::contents::Contents;
use super::partitions::{self, Partition};
use super::watch::Watch;
use crate::bind::Columns;
use crate::format::Format;
use crate::gauge::Gauge;
use crate::reader::about;
use crate::storage::verify;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct DataFile {
    pub path: PathBuf,
    csv: Csv,
    pub partitions: Vec<Partition>,
    /// Its version when it was listed. A source's files are read as they were then, or not at all.
    #[serde(skip)]
    pub version: Option<String>,
    /// What its bytes must come to, before any of them is read as a row.
    pub checksum: Option<u64>,
}

impl DataFile {
    /// A file that the source `written` matched in `folder`.
    pub fn new(path: PathBuf, folder: &Path, written: &Path, csv: &Csv) -> Result<DataFile> {
        let partitions = partitions::of(path.strip_prefix(folder).unwrap_or(&path), written)
            .map_err(|error| error.within(name(&path)))?;
        Ok(DataFile { path, csv: csv.clone(), partitions, version: None, checksum: None })
    }

    pub fn partition_names(&self) -> impl Iterator<Item = &str> {
        self.partitions.iter().map(|partition| partition.name.as_str())
    }

    /// With every column in the file itself. `fields` help to find a CSV's header.
    pub fn outline(&self, fields: &[Field]) -> Result<Contents> {
        let opened = self.contents(fields, Columns::All, &Gauge::new());
        Ok(opened.map_err(|error| about(name(&self.path), error))?.0)
    }

    pub fn contents(
        &self,
        fields: &[Field],
        columns: Columns,
        gauge: &Gauge,
    ) -> Result<(Contents, Watch)> {
        let (file, watch) = Watch::open(&self.path, self.version.as_deref())?;
        self.checksum.map_or(Ok(()), |expected| verify(&self.path, &file, expected))?;
        let contents = Contents::open((&self.path, file), &self.csv, fields, columns, gauge);
        watch.check().and(contents).map(|contents| (contents, watch))
    }

    pub fn is_json(&self) -> bool {
        matches!(Format::of(&self.path), Ok((Format::JsonLines, _)))
    }
}

/// What messages call a file.
pub(crate) fn name(path: &Path) -> String {
    path.strip_prefix(".").unwrap_or(path).display().to_string()
}
