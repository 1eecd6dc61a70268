//! A job: all that a task needs, in one run of bytes, so that executors need no project folder.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use skewless_core::defs::{Csv, Definitions};
use skewless_core::plan::{Lookup, Plan, Selection, TablePlan};
use skewless_core::{Error, Kind, Result};
use skewless_io::{Columns, Part, Rows, SchemaRef};
use skewless_model::{Bundle, Executor, Transforms};
use skewless_offline::dataset::Scale;
use skewless_registry::read_by;
use skewless_tables::TableProgram;
use skewless_wasm::Module;

use crate::internal;
use crate::wire::{self, Blob};

/// The bytes start with this, since no other release need encode or hash as this one does.
pub(crate) const RELEASE: &str = env!("CARGO_PKG_VERSION");

#[derive(Serialize, Deserialize)]
pub(crate) struct Packed {
    pub model: PackedModel,
    /// The project's own transforms, by name.
    pub modules: Vec<(String, Blob)>,
    pub tables: Vec<PackedTable>,
    pub task_rows: usize,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum PackedModel {
    Features { name: String, definitions: String },
    Scores { bundle: Blob, is_raw: bool, now: i64 },
}

#[derive(Serialize, Deserialize)]
pub(crate) struct PackedTable {
    pub name: String,
    /// Of this table alone, without what the model doesn't read.
    pub definitions: String,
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

pub struct Job {
    pub(crate) executor: Arc<Executor>,
    pub(crate) scoring: Option<Scoring>,
    pub(crate) tables: Vec<JobTable>,
    pub(crate) task_rows: usize,
}

pub(crate) struct Scoring {
    pub bundle: Bundle,
    pub scale: Scale,
    /// Read once, so that every task and every retry agrees on it.
    pub now: i64,
}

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

impl Job {
    /// Compiles what [`pack_job`](crate::pack_job) wrote.
    pub fn from_bytes(mut bytes: &[u8]) -> Result<Job> {
        let release: &str = wire::read(&mut bytes)?;
        if release != RELEASE {
            let message = format!("the driver has Skewless {release}, and this executor {RELEASE}");
            return Err(Error::new(Kind::Unsupported, message).hint("install one release on both"));
        }
        let Packed { model, modules, tables, task_rows } = wire::read(&mut bytes)?;
        let mut transforms = Transforms::standard();
        for (name, Blob(module)) in modules {
            transforms.add(Module::parse(&name, module)?, false);
        }
        let (executor, scoring) = match model {
            PackedModel::Features { name, definitions } => {
                let plan = Plan::compile(&parse(&definitions)?, &name, transforms.exports())?;
                (Arc::new(Executor::new(plan, &transforms)?), None)
            }
            PackedModel::Scores { bundle, is_raw, now } => {
                let bundle = Bundle::from_bytes(bundle.0)?;
                let scale = if is_raw { Scale::Raw } else { Scale::Prediction };
                (bundle.executor().clone(), Some(Scoring { bundle, scale, now }))
            }
        };
        let compile = |table| JobTable::new(table, executor.plan(), &transforms);
        let tables = tables.into_iter().map(compile).collect::<Result<_>>()?;
        Ok(Job { executor, scoring, tables, task_rows })
    }

    /// The tables that the model reads.
    pub fn tables(&self) -> &[JobTable] {
        &self.tables
    }

    /// The tables that each wave of lookups reads.
    pub fn waves(&self) -> Vec<BTreeSet<usize>> {
        let plan = self.executor.plan();
        let waves = plan.waves.iter().map(|wave| &plan.lookups[wave.lookups.clone()]);
        waves
            .filter(|lookups| !lookups.is_empty())
            .map(|lookups| lookups.iter().map(|lookup| self.table_of(lookup)).collect())
            .collect()
    }

    pub(crate) fn table_of(&self, lookup: &Lookup) -> usize {
        let position = self.tables.iter().position(|table| table.name() == lookup.table);
        position.expect("a job has every table that its model reads")
    }
}

impl JobTable {
    fn new(packed: PackedTable, model: &Plan, transforms: &Transforms) -> Result<JobTable> {
        let PackedTable { name, definitions, is_frame, csv, files } = packed;
        let plan = TablePlan::compile(&parse(&definitions)?, &name, transforms.exports())?;
        let program = TableProgram::new((plan, transforms.clone()))?;
        let (selections, ttl) =
            (read_by(&program.plan, model)?, model.lookups_of(&name).find_map(|lookup| lookup.ttl));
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
    pub fn settles(&self) -> bool {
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

fn parse(definitions: &str) -> Result<Definitions> {
    serde_json::from_str(definitions).map_err(internal)
}
