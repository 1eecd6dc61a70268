//! One file of a source, read together with its partitions.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_schema::SchemaRef;
use serde::{Deserialize, Serialize};
use skewless_core::defs::Csv;
use skewless_core::{Field, Result};

use super::added::{AddedColumns, Siblings};
use super::file::{DataFile, name};
use super::partitions::{self, FoundBy};
use crate::bind::{Binder, Columns, headings};
use crate::gauge::Gauge;
use crate::reader::{Reader, about};
use crate::storage;
use crate::structs::{flat_schema, flatten};

/// One file of rows. It can be sent to another machine once it is [detached](Part::detached).
#[derive(Clone, Serialize, Deserialize)]
pub struct Part {
    file: DataFile,
    added: AddedColumns,
}

impl Part {
    /// A file that was listed elsewhere. Any folder in its path may be a partition.
    pub fn new(path: &Path, csv: &Csv) -> Result<Part> {
        let file = DataFile::new(path.to_owned(), Path::new(""), path, csv)?;
        Ok(Part { file, added: AddedColumns::default() })
    }

    pub fn path(&self) -> &Path {
        &self.file.path
    }

    /// As it was listed: text that changes whenever the file does.
    pub fn version(&self) -> Option<&str> {
        self.file.version.as_deref()
    }

    /// The names of the partitions in its path.
    pub fn partitions(&self) -> impl Iterator<Item = &str> {
        self.file.partition_names()
    }

    /// The same rows, where [`Columns::All`] also takes in the partitions that the source spells out.
    pub fn with_every_partition(self) -> Part {
        self.with_origin(FoundBy::Found)
    }

    fn with_origin(mut self, origin: FoundBy) -> Part {
        self.file.partitions.iter_mut().for_each(|partition| partition.origin = origin);
        self
    }

    /// The same rows, refusing a file whose bytes don't have this checksum.
    pub fn with_checksum(mut self, checksum: Option<u64>) -> Part {
        self.file.checksum = checksum;
        self
    }

    /// The same rows, read from a copy of the file with the same extensions.
    pub fn at(mut self, path: PathBuf) -> Part {
        (self.file.path, self.file.version) = (path, None);
        self
    }

    /// The same rows, with what reading `fields` needs to know of the other files.
    pub fn detached(mut self, fields: &[Field]) -> Result<Part> {
        self.added.detach(fields).map(|()| self)
    }

    pub(crate) fn requiring(mut self, columns: Vec<String>) -> Part {
        self.added.required = columns;
        self
    }

    /// The columns in the file itself, and whether its format gives them types.
    pub(crate) fn outline(&self) -> Result<(SchemaRef, bool)> {
        self.file.outline(&[]).map(|contents| (contents.schema(), contents.has_types()))
    }

    pub(super) fn open(&self, fields: &[Field], columns: Columns, gauge: Gauge) -> Result<Reader> {
        let open = || {
            let (contents, watch) = self.file.contents(fields, columns, &gauge)?;
            let (own, form) = (flat_schema(&contents.schema(), fields), contents.form());
            let mut headings = headings(&own);
            let partitions: Vec<_> = (self.file.partitions.iter())
                .filter(|partition| !partition.is_among(&headings))
                .filter(|partition| partition.is_wanted(fields, columns))
                .collect();
            headings.extend(partitions.iter().map(|partition| partition.name.as_str()));
            let fields = self.added.excuse_absent(&self.file, fields, &headings, form)?;
            // The binder below says what is missing, once the partitions are in.
            let sought: Vec<_> = fields.iter().map(|field| field.clone().optional(true)).collect();
            let (schema, batches) = flatten(contents.read(&sought, columns, &gauge)?, &fields);
            let (schema, batches) = partitions::add(&partitions, &fields, form, schema, batches)?;
            let binder = Binder::new(name(&self.file.path), schema, &fields, form)?;
            Ok(Reader::new(Arc::new(binder), watch.over(batches), gauge))
        };
        open().map_err(|error| about(name(&self.file.path), error))
    }
}

pub(crate) fn source_parts(folder: &Path, source: &str, csv: &Csv) -> Result<Vec<Part>> {
    listed(folder, source, csv, |_| true)
}

/// The files of input rows. Each must have every field that isn't optional, except that a file of
/// JSON Lines needn't: its writer leaves out a key that is null throughout.
pub(crate) fn input_parts(path: &Path, csv: &Csv) -> Result<Vec<Part>> {
    if path.exists() && !path.is_dir() {
        return Ok(vec![Part::new(path, csv)?.with_origin(FoundBy::Incidental)]);
    }
    listed(Path::new(""), &path.to_string_lossy(), csv, DataFile::is_json)
}

/// The files of a `source`. Those that `may_lack` picks may lack a column that another has.
fn listed(
    folder: &Path,
    source: &str,
    csv: &Csv,
    may_lack: fn(&DataFile) -> bool,
) -> Result<Vec<Part>> {
    let file = |storage::Entry { path, version, .. }| {
        let mut file = DataFile::new(path, folder, Path::new(source), csv)?;
        file.version = Some(version);
        Ok(file)
    };
    let files =
        storage::source_files(folder, source)?.into_iter().map(file).collect::<Result<Vec<_>>>()?;
    let siblings = (files.len() > 1).then(|| Arc::new(Siblings::new(files.clone())));
    let part = |file| Part {
        added: AddedColumns::among(siblings.clone().filter(|_| may_lack(&file))),
        file,
    };
    Ok(files.into_iter().map(part).collect())
}
