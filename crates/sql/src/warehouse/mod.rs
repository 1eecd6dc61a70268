//! Runs a query in a warehouse, through an ADBC driver, and streams its Arrow back.

mod driver;
mod parameters;
mod postgres;
mod postgres_views;
mod row_count;
mod secrets;
mod session;

use std::path::Path;

use adbc_core::options::OptionDatabase;
use skewless_core::defs::Connection;
use skewless_core::format::count;
use skewless_core::{Error, Kind, Result};
use skewless_io::Formulas;

use crate::result::ResultFile;
use crate::text::Dialect;
use crate::{QueryText, Values};
use parameters::Filled;
use secrets::Secrets;
use session::Session;

pub struct Warehouse<'a> {
    pub connection: &'a Connection,
    /// What a driver's path is relative to.
    pub folder: &'a Path,
}

impl Warehouse<'_> {
    /// Writes the result to `out`, telling `watch` how many rows have come.
    pub fn run(
        &self,
        text: &QueryText,
        values: &Values,
        out: &Path,
        watch: impl Fn(usize) -> Result<()>,
    ) -> Result<usize> {
        let mut secrets = Secrets::default();
        let uri = self.connection.uri.iter().map(|uri| (OptionDatabase::Uri, uri));
        let others =
            self.connection.options.iter().map(|(name, value)| (name.as_str().into(), value));
        let options = uri.chain(others).map(|(name, value)| {
            let value = secrets.expand(name.as_ref(), value)?;
            Ok((name, value))
        });
        let options = options.collect::<Result<Vec<_>>>()?;

        let (driver, dialect) = driver::load(&self.connection.driver, self.folder)?;
        let text = &text.in_dialect(dialect)?;
        text.check_repeatable(values)?;
        let mut session = Session::open(driver, dialect, options, &secrets)?;
        let query = match dialect {
            Dialect::Postgres => postgres::prepare(&mut session, text, values)?,
            _ => Filled::new(text, values),
        };
        let mut result = session.query(&query)?;
        let (mut file, mut rows) =
            (ResultFile::create(out, &result.schema(), Formulas::Verbatim)?, 0);
        for batch in &mut result {
            let batch = batch?;
            file.write(&batch)?;
            rows += batch.num_rows();
            watch(rows)?;
        }
        match result.promised_rows {
            Some(promised) if rows < promised => Err(Error::new(
                Kind::Unavailable,
                format!(
                    "its query gave {} in the warehouse, but only {rows} arrived",
                    count(promised, "row")
                ),
            )
            .hint("a download failed, and the driver gave no reason; run it again")),
            _ => file.commit().map(|written| written.rows),
        }
    }
}
