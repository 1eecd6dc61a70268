//! Loads whole tables, through their queries and their data checks.

use std::collections::BTreeMap;

use skewless_core::Result;
use skewless_core::plan::{Plan, Selection};
use skewless_registry::selections_for;
use skewless_store::Gathered;
use skewless_store::push_log::Contents;
use skewless_tables::{Loaded, TableProgram};

use super::{SourceRows, TableReader};
use crate::data_checks::Checker;
use crate::query::{Queries, Results};
use crate::{OfflineStore, OnFailure};

/// One command's loading of tables. Each query, and each table's data checks, run once.
pub struct Loader<'o> {
    pub(crate) reader: TableReader<'o>,
    pub(crate) checker: Checker,
    results: Results,
}

impl<'o> Loader<'o> {
    /// It runs no data checks.
    pub fn new(offline: &'o OfflineStore) -> Self {
        let (checker, results) = Default::default();
        Loader { reader: TableReader::new(offline), checker, results }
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

    /// A table's push log, unless the shared online store holds pushed rows that it lacks.
    pub fn pushed_rows(&self, table: &str) -> Result<Contents> {
        self.reader.ownership.pushed_rows(table)
    }

    /// Fails if the table has a query whose rows training would see before a server could.
    pub fn refuse_leaky_query(&self, table: &str) -> Result<()> {
        self.queries().refuse_leaks(table)
    }

    /// Keeps queries' results until this process ends, for work that goes on after the command.
    pub fn keep_results(&self) {
        self.reader.scratch.keep();
    }

    /// As much of each table as a plan reads, with that plan's own ttl and windows.
    pub(crate) fn tables_of(&self, plan: &Plan) -> Result<BTreeMap<String, Gathered>> {
        let registry = self.reader.offline.registry();
        let load = |name: &str| {
            let program = if self.checker.has_checks_for(registry, name) {
                self.reader.offline.tables.program(name)?
            } else {
                let pruned = registry.pruned_table(plan, name)?;
                TableProgram::new(registry.compile_table(&pruned, name)?)?
            };
            let windowed = Selection::summarised(&selections_for(&program.plan, plan)?);
            let table = self.load(&program, &windowed)?.rows;
            self.reader.hold(&table);
            Ok((name.to_owned(), table))
        };
        plan.tables().into_iter().map(load).collect()
    }

    /// Windows over the `windowed` columns will be quick on busy keys.
    pub(crate) fn load(&self, program: &TableProgram, windowed: &[usize]) -> Result<Loaded> {
        let Loader { reader, checker, .. } = self;
        let (name, source) = (&program.plan.name, self.source(&program.plan.name)?);
        // The rows of nulls that stand for departed keys are not the user's, and aren't checked.
        if !source.departures.is_empty() && checker.has_checks_for(reader.offline.registry(), name)
        {
            let own = SourceRows { departures: Vec::new(), ..source.clone() };
            checker.run(reader, name, &reader.gather(program, &own, &[])?.rows)?;
        }
        let loaded = reader.gather(program, &source, windowed)?;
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
