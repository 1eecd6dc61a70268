//! Loads whole tables, through their queries and their data checks.

use std::collections::BTreeMap;

use skewless_core::Result;
use skewless_core::plan::Summary;
use skewless_core::plan::{Plan, Selection};
use skewless_model::Bundle;
use skewless_registry::selections_for;
use skewless_store::Gathered;
use skewless_store::push_log::Contents;
use skewless_tables::{Loaded, TableProgram};

use super::{Gathering, SourceRows, TableReader};
use crate::data_checks::Checker;
use crate::query::{Queries, Results};
use crate::{OfflineStore, OnFailure};

/// One command's loading of tables. Each query, and each table's data checks, run once.
pub struct Loader<'o> {
    pub(crate) reader: TableReader<'o>,
    pub(crate) checker: Checker,
    results: Results,
    /// Its own definitions of tables stand in for those that have changed since it was fitted.
    fitted: Option<&'o Bundle>,
}

impl<'o> Loader<'o> {
    /// It runs no data checks.
    pub fn new(offline: &'o OfflineStore) -> Self {
        let (checker, results) = Default::default();
        Loader { reader: TableReader::new(offline), checker, results, fitted: None }
    }

    /// For the plan of this bundle, if there is one.
    pub fn for_bundle(self, fitted: Option<&'o Bundle>) -> Self {
        Loader { fitted, ..self }
    }

    pub fn with_data_checks(self, on_failure: OnFailure) -> Self {
        Loader { checker: Checker::new(on_failure), ..self }
    }

    pub(crate) fn with_digests(mut self) -> Self {
        self.reader.takes_digests = true;
        self
    }

    pub(crate) fn queries(&self) -> Queries<'_> {
        Queries::new(&self.reader, &self.checker, &self.results)
    }

    /// A table's rows other than pushed ones. Its query runs now, if it has one.
    pub fn source(&self, table: &str) -> Result<SourceRows> {
        self.queries().source(table)
    }

    /// A table's push log, unless the online store holds pushed rows that it lacks.
    pub fn pushed_rows(&self, table: &str) -> Result<Contents> {
        self.reader.ownership.pushed_rows(table)
    }

    /// Fails if the table has a query whose rows training would see before a server could.
    pub fn refuse_leaky_query(&self, table: &str) -> Result<()> {
        self.queries().refuse_leaks(self.reader.offline.definitions().log_of(table))
    }

    /// Fails if training would see revisions of its query's inputs before servers did.
    pub fn refuse_late_revisions(&self, table: &str) -> Result<()> {
        self.queries().refuse_late_revisions(self.reader.offline.definitions().log_of(table))
    }

    /// Keeps queries' results until this process ends, for work that goes on after the command.
    pub fn keep_results(&self) {
        self.reader.scratch.keep();
    }

    /// As much of each table as a plan reads, with that plan's own ttl and windows.
    pub(crate) fn tables_of(&self, plan: &Plan) -> Result<BTreeMap<String, Gathered>> {
        let (offline, mut tables) = (self.reader.offline, BTreeMap::new());
        let (registry, definitions) = (offline.registry(), offline.definitions());
        for read in registry.tables_read(plan, self.fitted)? {
            let log = self.reader.log_of(&read.origin)?;
            let has_checks =
                |name: &&str| self.checker.has_checks_for(registry, definitions.current_name(name));
            let is_whole =
                !read.is_earlier && read.names.iter().chain([&&*read.origin]).any(has_checks);
            let program = |name: &str, pruned| match is_whole {
                true => offline.tables.program(name),
                false => TableProgram::new((pruned, read.transforms.clone())),
            };
            let windowed = |name: &str, program: &TableProgram| {
                selections_for(&program.plan, plan.lookups_of(name), plan)
                    .map(|all| Selection::summarised(&all))
            };
            let is_view =
                |name: &&str| plan.lookups_of(name).any(|lookup| lookup.shape.view.is_some());
            let (views, own): (Vec<&str>, Vec<&str>) =
                read.names.iter().copied().partition(is_view);
            let root = program(
                &read.origin,
                read.root(log.as_ref().is_some_and(|log| log.pushes() > 0))?,
            )?;
            let summarised =
                own.first().map(|name| windowed(name, &root)).transpose()?.unwrap_or_default();
            let gathering =
                Gathering { windowed: &summarised, has_views: !views.is_empty(), carryover: None };
            let rows = match read.is_earlier {
                true => {
                    self.reader
                        .gather(&root, (&self.source(&read.origin)?, log.as_ref()), gathering)?
                        .rows
                }
                false => self.load(&root, log.as_ref(), gathering)?.rows,
            };
            self.reader.hold(&rows);
            for name in views {
                let view = program(name, read.view(name)?)?;
                let of_view = self.view(&rows, &view, &windowed(name, &view)?)?;
                self.reader.hold(&of_view);
                tables.insert(name.to_owned(), of_view);
            }
            tables.extend(own.first().map(|name| (name.to_string(), rows)));
        }
        Ok(tables)
    }

    /// One of a table's views, through its data checks.
    pub(crate) fn view(
        &self,
        parent: &Gathered,
        view: &TableProgram,
        windowed: &[Summary],
    ) -> Result<Gathered> {
        let rows = parent.view(view, windowed, self.reader.memory_budget())?;
        self.checker.run(&self.reader, &view.plan.name, &rows).map(|()| rows)
    }

    /// A table that is no view, through its query and its data checks.
    pub(crate) fn load(
        &self,
        program: &TableProgram,
        log: Option<&Contents>,
        gathering: Gathering<'_>,
    ) -> Result<Loaded> {
        let Loader { reader, checker, .. } = self;
        let name = reader.offline.definitions().current_name(&program.plan.name);
        let source = self.source(name)?;
        // The rows of nulls that stand for departed keys are not the user's, and aren't checked.
        if !source.departures.is_empty() && checker.has_checks_for(reader.offline.registry(), name)
        {
            let own = SourceRows { departures: Vec::new(), ..source.clone() };
            checker.run(
                reader,
                name,
                &reader.gather(program, (&own, log), Gathering::default())?.rows,
            )?;
        }
        let loaded = reader.gather(program, (&source, log), gathering)?;
        checker.run(reader, name, &loaded.rows)?;
        program.warn_of_skipped(loaded.rows.skipped());
        let table = reader.offline.definitions().table(name)?;
        let is_exact = table.time.is_none() || table.every.is_some();
        if !is_exact && !table.says_when_known() && loaded.rows.looks_daily() {
            tracing::warn!(
                "table `{name}`: its times are midnights; if its rows are daily totals, state `every`, `delay` or `known`, or each leaks its day"
            );
        }
        Ok(loaded)
    }
}
