//! One of the tables that a job reads.

use std::collections::BTreeSet;

use skewless_core::defs::Csv;
use skewless_core::plan::{Plan, Selection, TablePlan};
use skewless_core::{Error, Result};
use skewless_io::{Columns, Rows, SchemaRef};
use skewless_model::Transforms;
use skewless_registry::selections_for;
use skewless_tables::TableProgram;

use super::packed::{LocalFile, PackedTable};

pub struct JobTable {
    pub(crate) program: TableProgram,
    pub(crate) is_frame: bool,
    pub(crate) csv: Csv,
    pub(crate) files: Vec<LocalFile>,
    /// What the model's lookups read, among the program's columns.
    pub(crate) selections: Vec<Selection>,
    /// The model's, which for a bundle may not be the project's.
    pub(crate) ttl: Option<i64>,
}

impl JobTable {
    pub(super) fn new(
        packed: PackedTable,
        model: &Plan,
        transforms: &Transforms,
    ) -> Result<JobTable> {
        let PackedTable { name, definitions, is_frame, csv, files } = packed;
        let plan = TablePlan::compile(&definitions.parse()?, &name, transforms.exports())?;
        let program = TableProgram::new((plan, transforms.clone()))?;
        let (selections, ttl) = (
            selections_for(&program.plan, model.lookups_of(&name), model)?,
            model.lookups_of(&name).find_map(|lookup| lookup.ttl),
        );
        Ok(JobTable { program, is_frame, csv, files, selections, ttl })
    }

    pub fn name(&self) -> &str {
        &self.program.plan.name
    }

    /// How many files [`Stage::LocalFiles`](crate::Stage::LocalFiles) has to read.
    pub fn local_files(&self) -> usize {
        self.files.len()
    }

    /// Whether repeated events must be dropped before the table is split by time. That is so when
    /// two copies can be known at different times, and so fall on either side of a cut.
    pub fn needs_deduplication(&self) -> bool {
        let shape = &self.program.plan.shape;
        shape.id.is_some()
            && (shape.known.is_some() || self.files.iter().any(|file| file.is_pushed))
    }

    /// Which of a frame's columns are read. It is an error if one that is needed isn't there.
    pub fn columns_read(&self, schema: SchemaRef) -> Result<BTreeSet<usize>> {
        let fields = self.program.plan.fields();
        let reader = Rows::Frame(schema, Vec::new()).open(fields, Columns::All);
        let binder = reader.map_err(|error| self.in_table(error))?.binder;
        Ok((0..fields.len()).filter_map(|field| binder.position(field)).collect())
    }

    /// How far before its time a question looks.
    pub(crate) fn reach(&self) -> i64 {
        Selection::reach(&self.selections)
    }

    pub(crate) fn in_table(&self, error: Error) -> Error {
        error.context(format!("table `{}`", self.name()))
    }
}
