//! Runs a query in a warehouse, through an ADBC driver, and streams its Arrow back.

mod driver;
mod secrets;

use std::path::Path;

use adbc_core::options::{OptionDatabase, OptionValue};
use adbc_core::{Connection as _, Database, Driver, Statement};
use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::DataType;
use skewless_core::defs::Connection;
use skewless_core::{Column, Error, Kind, Result};
use skewless_io::to_arrow;

use crate::result::ResultFile;
use crate::{Text, Values};
use secrets::Secrets;

pub struct Warehouse<'a> {
    pub connection: &'a Connection,
    /// What a driver's path is relative to.
    pub folder: &'a Path,
}

impl Warehouse<'_> {
    /// Writes the result to `out`, telling `watch` how many rows have come.
    pub fn run(
        &self,
        text: &Text,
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
            Ok((name, OptionValue::String(value)))
        });
        let options = options.collect::<Result<Vec<_>>>()?;
        let failed = |kind, what: &str, cause: &str| {
            Error::new(kind, format!("{what}: {}", secrets.hide(cause.trim())))
        };
        let unreachable = |error: adbc_core::error::Error| {
            failed(Kind::Unavailable, "can't connect to its warehouse", &error.message)
        };
        let refused =
            |cause: &str| failed(Kind::Compute, "its query failed in the warehouse", cause);

        let mut driver = driver::load(&self.connection.driver, self.folder)?;
        let database = driver.new_database_with_opts(options).map_err(unreachable)?;
        let mut connection = database.new_connection().map_err(unreachable)?;
        let mut statement = connection.new_statement().map_err(unreachable)?;
        let (marked, names) = text.for_driver();
        let mut start = || {
            statement.set_sql_query(&marked)?;
            if !names.is_empty() {
                let bound = names
                    .iter()
                    .enumerate()
                    .map(|(at, name)| (at.to_string(), bindable(&values[*name])));
                statement.bind(RecordBatch::try_from_iter(bound)?)?;
            }
            statement.execute()
        };
        let batches = start().map_err(|error| refused(&error.message))?;
        let (mut file, mut rows) = (ResultFile::create(out, &batches.schema())?, 0);
        for batch in batches {
            let batch = batch.map_err(|error| refused(&error.to_string()))?;
            file.write(&batch)?;
            rows += batch.num_rows();
            watch(rows)?;
        }
        file.commit()
    }
}

/// With 32-bit offsets, which all drivers take.
fn bindable(value: &Column) -> ArrayRef {
    fn narrow(wide: &DataType) -> DataType {
        match wide {
            DataType::LargeUtf8 => DataType::Utf8,
            DataType::LargeList(item) => DataType::new_list(narrow(item.data_type()), true),
            other => other.clone(),
        }
    }
    let array = to_arrow(value);
    arrow_cast::cast(&array, &narrow(array.data_type())).expect("one value is small")
}
