//! Stands in for `query` in a build without the feature `sql`.

use std::collections::BTreeSet;

use skewless_core::Result;
use skewless_registry::Registry;
use skewless_tables::row_rule::no_sql;

use crate::data_checks::Checker;
use crate::history::{SourceRows, TableReader};

pub(crate) fn inputs_of(_: &Registry, table: &str) -> Result<BTreeSet<String>> {
    Err(no_sql().context(format!("table `{table}`")))
}

#[derive(Default)]
pub(crate) struct Results;

pub(crate) struct Queries<'l>(&'l TableReader<'l>);

impl<'l> Queries<'l> {
    pub fn new(reader: &'l TableReader<'l>, _: &Checker, _: &Results) -> Self {
        Queries(reader)
    }

    pub fn source(&self, table: &str) -> Result<SourceRows> {
        let files = self.0.files_of(table)?;
        files.ok_or_else(|| no_sql().context(format!("table `{table}`")))
    }

    pub fn check_all(&self) -> Result<()> {
        Ok(())
    }

    pub fn refuse_leaks(&self, _: &str) -> Result<()> {
        Ok(())
    }

    pub fn refuse_late_revisions(&self, _: &str) -> Result<()> {
        Ok(())
    }

    pub fn with_due_snapshots<T>(
        &self,
        _: &[String],
        _: bool,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        work()
    }
}
