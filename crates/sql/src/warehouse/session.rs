//! One connection to a warehouse. Its errors come out as ours, with no secret in them.
//! A driver's error may quote one, so it is never kept as a source.

use adbc_core::options::{OptionDatabase, OptionValue};
use adbc_core::{Connection, Database, Driver, Optionable, Statement};
use adbc_driver_manager::{ManagedConnection, ManagedStatement};
use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, RecordBatch, RecordBatchReader};
use arrow_schema::{Schema, SchemaRef};
use skewless_core::{Error, Kind, Result};

use super::parameters::Filled;
use super::row_count::Counting;
use super::secrets::Secrets;
use crate::text::Dialect;

type DriverResult<T> = adbc_core::error::Result<T>;

pub(super) struct Session<'s> {
    driver: Counting,
    connection: ManagedConnection,
    secrets: &'s Secrets,
}

/// The driver's options that the user's own may override.
fn default_options(dialect: Dialect) -> &'static [(&'static str, &'static str)] {
    match dialect {
        // In nanoseconds, a time like 9999-12-31 wraps round to another.
        Dialect::Snowflake => {
            &[("adbc.snowflake.sql.client_option.max_timestamp_precision", "microseconds")]
        }
        _ => &[],
    }
}

/// Times are UTC, and the server must read strings as our tokens do. BigQuery is so already.
fn settings(dialect: Dialect) -> &'static [&'static str] {
    match dialect {
        Dialect::Postgres => &[
            "SET TIME ZONE 'UTC'",
            "SET client_encoding = 'UTF8'",
            "SET standard_conforming_strings = on",
        ],
        Dialect::Snowflake => &["ALTER SESSION SET TIMEZONE = 'UTC'"],
        _ => &[],
    }
}

impl<'s> Session<'s> {
    pub fn open(
        mut driver: Counting,
        dialect: Dialect,
        options: Vec<(OptionDatabase, String)>,
        secrets: &'s Secrets,
    ) -> Result<Session<'s>> {
        let defaults =
            default_options(dialect).iter().map(|&(name, value)| (name.into(), value.to_owned()));
        let options =
            defaults.chain(options).map(|(name, value)| (name, OptionValue::String(value)));
        let connect = || {
            let connection = driver.driver.new_database_with_opts(options)?.new_connection()?;
            let mut session = Session { driver, connection, secrets };
            for setting in settings(dialect) {
                let mut statement = session.statement(setting)?;
                session.driver.execute(|| statement.execute_update())?;
            }
            DriverResult::Ok(session)
        };
        connect().map_err(|error| {
            let cause = secrets.hide(error.message.trim());
            Error::new(Kind::Unavailable, format!("can't connect to its warehouse: {cause}"))
        })
    }

    /// The columns that a query would give, without running it.
    pub fn describe(&mut self, sql: &str) -> DriverResult<Schema> {
        self.statement(sql)?.execute_schema()
    }

    /// The rows of a small PostgreSQL result that is all text. A null is empty.
    pub fn texts(&mut self, sql: &str) -> Result<Vec<Vec<String>>> {
        let mut read = || {
            let mut statement = self.statement(sql)?;
            // `COPY` takes only queries, and `EXPLAIN` is none.
            statement.set_option("adbc.postgresql.use_copy".into(), "false".into())?;
            let mut rows = Vec::new();
            for batch in self.driver.execute(|| statement.execute())?.0 {
                let batch = batch?;
                let cell = |column: &ArrayRef, row| column.as_string::<i32>().value(row).to_owned();
                let cells = |row| batch.columns().iter().map(|column| cell(column, row)).collect();
                rows.extend((0..batch.num_rows()).map(cells));
            }
            DriverResult::Ok(rows)
        };
        read().map_err(|error| self.refused(&error.message))
    }

    pub fn query(&mut self, query: &Filled) -> Result<Batches<'s>> {
        let secrets = self.secrets;
        let mut start = || {
            let mut statement = self.statement(&query.sql)?;
            if !query.bound.is_empty() {
                let named = query.bound.iter().enumerate();
                let named = named.map(|(at, value)| (at.to_string(), value.clone()));
                statement.bind(RecordBatch::try_from_iter(named)?)?;
            }
            let (reader, promised_rows) = self.driver.execute(|| statement.execute())?;
            DriverResult::Ok(Batches { reader, _statement: statement, promised_rows, secrets })
        };
        start().map_err(|error| refused(secrets, &error.message))
    }

    pub fn refused(&self, cause: &str) -> Error {
        refused(self.secrets, cause)
    }

    fn statement(&mut self, sql: &str) -> DriverResult<ManagedStatement> {
        let mut statement = self.connection.new_statement()?;
        statement.set_sql_query(sql).map(|()| statement)
    }
}

fn refused(secrets: &Secrets, cause: &str) -> Error {
    Error::compute(format!("its query failed in the warehouse: {}", secrets.hide(cause.trim())))
}

pub(super) struct Batches<'s> {
    reader: Box<dyn RecordBatchReader + Send>,
    /// It must outlive its reader.
    _statement: ManagedStatement,
    pub promised_rows: Option<usize>,
    secrets: &'s Secrets,
}

impl Batches<'_> {
    pub fn schema(&self) -> SchemaRef {
        self.reader.schema()
    }
}

impl Iterator for Batches<'_> {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Result<RecordBatch>> {
        Some(self.reader.next()?.map_err(|error| refused(self.secrets, &error.to_string())))
    }
}
