//! A job on an executor, ready to run its stages.

use std::collections::BTreeSet;
use std::sync::Arc;

use skewless_core::plan::{Lookup, Plan};
use skewless_core::{Error, Kind, Result};
use skewless_io::{Binder, Columns, Rows, SchemaRef};
use skewless_model::{Bundle, Executor, Transforms};
use skewless_offline::dataset::{AddedColumns, Mask, ResultColumn, ResultLayout, Scale};
use skewless_wasm::Module;

use super::packed::{Packed, PackedModel, RELEASE};
use super::table::JobTable;
use crate::shuffle::wire::{self, Blob};

pub struct Job {
    pub(crate) executor: Arc<Executor>,
    pub(crate) tables: Vec<JobTable>,
    pub(crate) task_rows: usize,
    output: Output,
}

enum Output {
    Features(Option<Mask>),
    Scores {
        bundle: Box<Bundle>,
        scale: Scale,
        /// Read once, so that every task and every retry agrees on it.
        now: i64,
    },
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
        let (executor, output) = match model {
            PackedModel::Features { name, definitions, mask } => {
                let plan = Plan::compile(&definitions.parse()?, &name, transforms.exports())?;
                (Arc::new(Executor::new(plan, &transforms)?), Output::Features(mask))
            }
            PackedModel::Scores { bundle, scale, now } => {
                let bundle = Box::new(Bundle::from_bytes(bundle.0)?);
                (bundle.executor().clone(), Output::Scores { bundle, scale, now })
            }
        };
        let compile = |table| JobTable::new(table, executor.plan(), &transforms);
        let tables = tables.into_iter().map(compile).collect::<Result<_>>()?;
        Ok(Job { executor, output, tables, task_rows })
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

    /// The result's columns by name, for input rows of this schema.
    pub fn result_columns(&self, schema: SchemaRef) -> Result<Vec<(String, ResultColumn)>> {
        let binder = self.bind(schema)?;
        self.added().say_if_as_of_now(&binder);
        Ok(self.lay_out(&binder)?.describe(self.added()))
    }

    pub(crate) fn bind(&self, schema: SchemaRef) -> Result<Arc<Binder>> {
        let fields = &self.executor.plan().fields;
        Ok(Rows::Frame(schema, Vec::new()).open(fields, Columns::All)?.binder)
    }

    pub(crate) fn lay_out(&self, binder: &Binder) -> Result<ResultLayout> {
        let mask = if let Output::Features(mask) = &self.output { mask.clone() } else { None };
        ResultLayout::new(self.added(), mask, binder, true)
    }

    pub(crate) fn added(&self) -> AddedColumns<'_> {
        match &self.output {
            Output::Features(_) => AddedColumns::Features(&self.executor),
            Output::Scores { bundle, scale, .. } => AddedColumns::Scores(bundle, *scale),
        }
    }

    /// The event time of rows that have no column for it.
    pub(crate) fn now(&self, binder: &Binder) -> Option<i64> {
        let Output::Scores { now, .. } = self.output else { return None };
        self.added().is_as_of_now(binder).then_some(now)
    }

    pub(crate) fn lookup(&self, index: usize) -> &Lookup {
        &self.executor.plan().lookups[index]
    }

    pub(crate) fn table_of(&self, lookup: &Lookup) -> usize {
        let position = self.tables.iter().position(|table| table.name() == lookup.table);
        position.expect("a job has every table that its model reads")
    }
}
