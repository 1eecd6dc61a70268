//! A job on an executor, ready to run its stages.

use std::collections::BTreeSet;
use std::sync::Arc;

use skewless_core::plan::{Lookup, Plan, Wanted};
use skewless_core::{Error, Kind, Result};
use skewless_io::{Binder, Columns, Rows, Schema, SchemaRef, structs};
use skewless_model::{Bundle, Executor, Transforms};
use skewless_offline::dataset::{AddedColumns, Mask, ResultColumn, ResultLayout, Scale};
use skewless_tables::{Erased, Reach};
use skewless_wasm::Module;

use super::packed::{Packed, PackedModel, RELEASE};
use super::table::JobTable;
use crate::shuffle::wire::{self, Blob};

pub struct Job {
    pub(crate) executor: Arc<Executor>,
    pub(crate) tables: Vec<JobTable>,
    pub(crate) erased: Erased,
    pub(crate) reach: Reach,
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
        let Packed { model, modules, tables: packed, erased, reach, task_rows } =
            wire::read(&mut bytes)?;
        let mut transforms = Transforms::standard();
        for (name, Blob(module)) in modules {
            transforms.add(Module::parse(&name, module)?, false);
        }
        let (executor, output) = match model {
            PackedModel::Features { name, definitions, mask, now } => {
                let plan = Plan::compile_for(
                    Wanted::Both { now },
                    &definitions.parse()?,
                    &name,
                    transforms.exports(),
                )?;
                let executor = erased.clone().hide_outcomes(Executor::new(plan, &transforms)?);
                (Arc::new(executor), Output::Features(mask))
            }
            PackedModel::Scores { bundle, scale, now } => {
                let bundle = Box::new(Bundle::from_bytes(bundle.0)?);
                (bundle.executor().clone(), Output::Scores { bundle, scale, now })
            }
        };
        let mut tables = Vec::new();
        for table in packed {
            let transforms = match &output {
                Output::Scores { bundle, .. } if table.is_earlier => &bundle.transforms,
                _ => &transforms,
            };
            JobTable::unpack(table, (executor.plan(), transforms), &mut tables)?;
        }
        Ok(Job { executor, output, tables, erased, reach, task_rows })
    }

    /// The tables that the model reads, and the parents of those that are views.
    pub fn tables(&self) -> &[JobTable] {
        &self.tables
    }

    /// For each wave of lookups, the tables whose rows it needs. A view's are its parent's.
    pub fn waves(&self) -> Vec<BTreeSet<usize>> {
        let sources = |wave: &[Lookup]| {
            wave.iter().map(|lookup| self.source_of(self.table_of(lookup))).collect()
        };
        self.lookups_by_wave().map(sources).collect()
    }

    /// The tables and views that a wave's lookups read.
    pub(crate) fn tables_of_wave(&self, wave: usize) -> BTreeSet<usize> {
        let lookups = self.lookups_by_wave().nth(wave).unwrap_or_default();
        lookups.iter().map(|lookup| self.table_of(lookup)).collect()
    }

    fn lookups_by_wave(&self) -> impl Iterator<Item = &[Lookup]> {
        let plan = self.executor.plan();
        let waves = plan.waves.iter().map(|wave| &plan.lookups[wave.lookups.clone()]);
        waves.filter(|lookups| !lookups.is_empty())
    }

    /// A view's parent, or else the table itself.
    pub(crate) fn source_of(&self, table: usize) -> usize {
        self.tables[table].parent.unwrap_or(table)
    }

    /// The result's columns by name, for input rows of this schema.
    pub fn result_columns(&self, schema: SchemaRef) -> Result<Vec<(String, ResultColumn)>> {
        let binder = self.bind(schema)?;
        self.added().say_if_as_of_now(&binder);
        Ok(self.lay_out(&binder)?.describe(self.added()))
    }

    /// The columns that the input is read as: each one's name, and its places on the way into structs.
    pub fn input_columns(&self, schema: &Schema) -> Vec<(String, Vec<usize>)> {
        let members = structs::members(schema, &self.executor.plan().fields).into_iter();
        members.map(|member| (member.column.name().clone(), member.route)).collect()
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
        let position = self.tables.iter().position(|table| table.read_as.contains(&lookup.table));
        position.expect("a job has every table that its model reads")
    }
}
