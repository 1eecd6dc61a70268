//! Queries over a project's tables and files, and tables' snapshots.

use skewless_offline::query;
pub use skewless_offline::query::{Backfill, Backfilled, Explored, Sql};

use crate::report::Written;
use crate::{OutFile, Project, RecordBatch, Result};

impl Project {
    /// Writes a query's result, in the format of the file's extension.
    pub fn write_sql(&self, sql: &Sql, out: impl Into<OutFile>) -> Result<Written> {
        query::write_sql(&self.offline, sql, &out.into())
    }

    /// A query's result as Arrow record batches. There is at least one, so that it has a schema.
    pub fn sql_frames(&self, sql: &Sql, most_rows: Option<usize>) -> Result<Vec<RecordBatch>> {
        query::sql_frames(&self.offline, sql, most_rows)
    }

    /// A query's result in Skewless's own types.
    pub fn sql(&self, sql: &Sql, most_rows: Option<usize>) -> Result<Explored> {
        query::sql(&self.offline, sql, most_rows)
    }

    /// Computes a table's missing snapshots.
    ///
    /// Each appears whole or not at all, so it can be stopped and run again.
    pub fn backfill(&self, table: &str, range: Backfill) -> Result<Backfilled> {
        query::backfill(&self.offline, table, range)
    }
}
