//! Runs tables' queries. One that reads another table's result runs that query first.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::PathBuf;

use skewless_core::{Error, Field, Result};
use skewless_io::{Columns, Rows};
use skewless_sql::warehouse::Warehouse;
use skewless_sql::{Destination, Engine, QueryRun, Relation, ResultCounts};

use super::engine;
use super::table_query::TableQuery;
use crate::data_checks::Checker;
use crate::dataset::OutFile;
use crate::history::{SourceRows, TableReader};
use crate::{OfflineStore, Progress};

pub(super) const RESULT: &str = "the query's result";

/// What one command has worked out already.
#[derive(Default)]
pub(crate) struct Results {
    pub(super) sources: RefCell<BTreeMap<String, SourceRows>>,
    pub(super) relations: RefCell<BTreeMap<String, Relation>>,
    /// Queries' results on the rows known by a time, since many paths may lead to one query.
    pub(super) earlier: RefCell<BTreeMap<(String, Option<i64>), Relation>>,
    /// While a query is checked for leaks: the column at which each file without a `time` is cut.
    pub(super) guessed_times: RefCell<BTreeMap<String, Option<Field>>>,
    /// For each table that has been read and has revisions, the longest that one came after its event.
    pub(super) revised_after: RefCell<BTreeMap<String, i64>>,
}

impl Results {
    /// For a table that has gained a snapshot.
    pub(super) fn forget(&self, table: &str) {
        self.sources.borrow_mut().remove(table);
        self.relations.borrow_mut().remove(table);
        self.earlier.take();
    }
}

/// One command's queries, with what they read their inputs through.
#[derive(Clone, Copy)]
pub(crate) struct Queries<'l> {
    pub(super) offline: &'l OfflineStore,
    pub(super) reader: &'l TableReader<'l>,
    pub(super) checker: &'l Checker,
    pub(super) results: &'l Results,
}

impl<'l> Queries<'l> {
    pub fn new(reader: &'l TableReader<'l>, checker: &'l Checker, results: &'l Results) -> Self {
        Queries { offline: reader.offline, reader, checker, results }
    }

    /// Checks every query that can be checked without a warehouse, and without reading a row.
    pub fn check_all(&self) -> Result<()> {
        let definitions = self.offline.definitions();
        definitions.files.keys().try_for_each(|name| self.file_clock(name).map(drop))?;
        let queried = definitions.tables.iter().filter(|(_, table)| table.has_query());
        let defined: Vec<_> = queried
            .map(|(name, _)| TableQuery::new(self.offline.registry(), name))
            .collect::<Result<_>>()?;
        for defined in &defined {
            let values = defined.values(0);
            let Some(query) = &defined.query else {
                let checked = defined.text.check_repeatable(&values);
                checked.map_err(|error| error.context(format!("table `{}`", defined.name)))?;
                continue;
            };
            let relations = self.outlines(defined)?;
            let job = QueryRun::new(query, &values, &relations);
            let columns = engine(self.offline)?
                .columns(&job)
                .map_err(|error| self.explain(defined.locate(error), &defined.reads))?;
            let bound =
                Rows::Frame(columns, Vec::new()).open(&defined.result_fields()?, Columns::All);
            bound.map_err(|error| defined.locate(error.renamed(RESULT)))?;
        }
        Ok(())
    }

    /// A table's rows other than pushed ones: its files, its snapshots, or its query's result.
    pub fn source(&self, name: &str) -> Result<SourceRows> {
        if let Some(files) = self.reader.files_of(name)? {
            return Ok(files);
        }
        if let Some(source) = self.results.sources.borrow().get(name) {
            return Ok(source.clone());
        }
        let defined = TableQuery::new(self.offline.registry(), name)?;
        let source = match defined.table.is_snapshot {
            true => self.snapshot_source(&defined)?,
            false => self.result_source(&defined, None)?,
        };
        self.results.sources.borrow_mut().insert(name.to_owned(), source.clone());
        Ok(source)
    }

    pub(super) fn result_source(
        &self,
        defined: &TableQuery<'_>,
        as_of: Option<i64>,
    ) -> Result<SourceRows> {
        let parts = vec![Rows::File(self.run(defined, as_of)?)];
        Ok(SourceRows { parts, departures: Vec::new(), alias: Some(RESULT) })
    }

    /// Runs a table's query, on the rows known by `as_of`, into a scratch file.
    pub(super) fn run(&self, defined: &TableQuery<'_>, as_of: Option<i64>) -> Result<PathBuf> {
        let (out, values) =
            (self.reader.scratch.file("arrow")?, defined.values(as_of.unwrap_or(0)));
        let (table, observer) = (defined.name, &self.offline.observer);
        if let Some(connection) = &defined.table.connection {
            let watch = |rows| observer.report(Progress::Fetching { table, rows });
            watch(0)?;
            let warehouse = Warehouse { connection, folder: &defined.table.folder };
            // With no line of the definition, which may hold a password.
            let ran = warehouse.run(&defined.text, &values, &out, watch);
            ran.map_err(|error: Error| error.context(format!("table `{table}`")))?;
        }
        if let Some(query) = &defined.query {
            let relations = self.relations(&defined.reads, as_of)?;
            let job = QueryRun { as_of, ..QueryRun::new(query, &values, &relations) };
            let ran = self.write_result(&engine(self.offline)?, &job, &OutFile::new(&out));
            ran.map_err(|error| self.explain(defined.locate(error), &defined.reads))?;
        }
        Ok(out)
    }

    pub(super) fn write_result(
        &self,
        engine: &Engine,
        job: &QueryRun<'_>,
        file: &OutFile,
    ) -> Result<ResultCounts> {
        let check_not_cancelled = &|| self.offline.observer.check_not_cancelled();
        let out = Destination { path: file.path(), formulas: file.formulas, check_not_cancelled };
        engine.run(job, self.reader.scratch.folder()?, &out)
    }
}
