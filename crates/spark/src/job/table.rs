//! One of the tables that a job reads, or whose views it reads.

use std::collections::BTreeSet;

use skewless_core::defs::Csv;
use skewless_core::plan::{Plan, Selection, TablePlan};
use skewless_core::{Error, Field, Result, time};
use skewless_io::{SchemaRef, bound_columns};
use skewless_model::Transforms;
use skewless_registry::selections_for;
use skewless_store::Identity;
use skewless_store::daily::waits_for_days;
use skewless_tables::TableProgram;

use super::packed::{LocalFile, PackedTable};

pub struct JobTable {
    name: String,
    /// The lookups' own names for it. There are none if they read only its views.
    pub(super) read_as: Vec<String>,
    /// For a view, its parent's place in the job.
    pub(super) parent: Option<usize>,
    pub(crate) program: TableProgram,
    /// If its rows are settled before they are joined.
    pub(crate) identity: Option<Identity>,
    /// For a view, whether its parent is.
    pub(crate) is_frame: bool,
    /// What is read of its source. The program's come first.
    pub(crate) fields: Vec<Field>,
    pub(crate) csv: Csv,
    pub(crate) files: Vec<LocalFile>,
    /// What the model's lookups read, among the program's columns.
    pub(crate) selections: Vec<Selection>,
    /// The model's, which for a bundle may not be the project's.
    pub(crate) ttl: Option<i64>,
    /// If outcomes are read from it, the present that they go by.
    pub(crate) outcomes_as_of: Option<i64>,
}

impl JobTable {
    /// Adds a table to a job's, and then its views.
    pub(super) fn unpack(
        packed: PackedTable,
        (model, transforms): (&Plan, &Transforms),
        tables: &mut Vec<JobTable>,
    ) -> Result<()> {
        let PackedTable {
            name, read_as, read, stored, newer, fields, is_frame, csv, files, ..
        } = packed;
        let (read, stored, exports) = (read.parse()?, stored.parse()?, transforms.exports());
        let table = |name: &str, plan, read_as: Vec<String>| {
            let program = TableProgram::new((plan, transforms.clone()))?;
            let lookups = || model.lookups.iter().filter(|lookup| read_as.contains(&lookup.table));
            Ok::<_, Error>(JobTable {
                name: name.to_owned(),
                selections: selections_for(&program.plan, lookups(), model)?,
                ttl: lookups().find_map(|lookup| lookup.ttl),
                outcomes_as_of: lookups().find_map(|lookup| Some(lookup.ahead?.now)),
                read_as,
                parent: None,
                program,
                identity: None,
                is_frame,
                fields: Vec::new(),
                csv: Csv::default(),
                files: Vec::new(),
            })
        };
        let root = stored.log_of(&read_as[0]);
        let mut plan = TablePlan::compile(&read, root, exports)?;
        plan.store_only(stored.table(root)?);
        let (own, views): (Vec<_>, Vec<_>) =
            read_as.iter().cloned().partition(|name| stored.current_name(name) == root);
        let mut root = JobTable { fields, csv, files, ..table(&name, plan, own)? };
        if !views.is_empty() || root.has_pushes() || root.program.plan.shape.id.is_some() {
            root.identity = Some(root.program.identity(&newer));
        }
        let parent = Some(tables.len());
        tables.push(root);
        for view in views {
            let plan = TablePlan::compile(&stored, &view, exports)?;
            tables.push(JobTable { parent, ..table(&view, plan, vec![view.clone()])? });
        }
        Ok(())
    }

    /// As the [origins](crate::Origin) name it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// How many files [`Stage::LocalFiles`](crate::Stage::LocalFiles) has to read.
    pub fn local_files(&self) -> usize {
        self.files.len()
    }

    /// Whether its rows go through [`Stage::Settle`](crate::Stage::Settle): they may repeat, or it has views.
    pub fn needs_settling(&self) -> bool {
        self.identity.is_some()
    }

    /// Whether that stage needs splits beside its rows, to tell if they are daily totals.
    pub fn settles_with_splits(&self) -> bool {
        self.needs_settling() && waits_for_days(&self.program.plan.shape)
    }

    /// Whether it is left to the join to tell that.
    pub(crate) fn may_route_days(&self) -> bool {
        self.parent.is_none() && !self.needs_settling() && waits_for_days(&self.program.plan.shape)
    }

    pub(crate) fn has_pushes(&self) -> bool {
        self.files.last().is_some_and(|file| file.is_pushed)
    }

    /// Which of a frame's columns are read. It is an error if one that is needed isn't there.
    pub fn columns_read(&self, schema: SchemaRef) -> Result<BTreeSet<usize>> {
        let read = bound_columns(&schema, &self.fields)
            .map_err(|error| self.in_table(error.within("frame")))?;
        Ok(read.into_iter().collect())
    }

    /// How far before its time a question looks. One that looks ahead needs all of its key's rows.
    pub(crate) fn reach(&self) -> i64 {
        if self.outcomes_as_of.is_some() {
            time::ALL_TIME
        } else {
            Selection::reach(&self.selections)
        }
    }

    pub(crate) fn in_table(&self, error: Error) -> Error {
        error.context(format!("table `{}`", self.name()))
    }
}
