//! `sql`: runs a query over the project's tables and files.

use std::collections::BTreeMap;

use serde::Serialize;
use skewless_core::defs::{AS_OF, literal};
use skewless_core::{Batch, Column, Error, Field, Result, Type, Value};
use skewless_io::{Columns, RecordBatch, Rows};
use skewless_sql::{Query, QueryRun, QueryText, ResultCounts, Values};

use super::table_query::check_relations;
use super::{Queries, engine};
use crate::dataset::{OutFile, Written};
use crate::{Loader, OfflineStore};

#[derive(Clone, Debug, Default)]
pub struct Sql {
    pub text: String,
    /// The values of its `$names`.
    pub params: BTreeMap<String, toml::Value>,
    /// Hides later rows, as for a snapshot, and is the value of `$as_of`.
    pub as_of: Option<i64>,
}

impl Sql {
    /// Gives `$name` a value: a number, a bool, text, or a `Vec` of those.
    pub fn param(mut self, name: &str, value: impl Into<toml::Value>) -> Sql {
        self.params.insert(name.to_owned(), value.into());
        self
    }
}

impl From<&str> for Sql {
    fn from(text: &str) -> Sql {
        Sql { text: text.to_owned(), ..Sql::default() }
    }
}

/// A result in our own types. A column of any other is text.
pub struct Explored {
    pub fields: Vec<Field>,
    pub rows: Batch,
}

/// The columns' names, and a list of values for each row.
impl Serialize for Explored {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let row = |row| self.rows.columns.iter().map(|column| column.get(row)).collect::<Vec<_>>();
        let names: Vec<_> = self.fields.iter().map(|field| &field.name).collect();
        serde_json::json!({ "columns": names, "rows": (0..self.rows.rows).map(row).collect::<Vec<_>>() }).serialize(serializer)
    }
}

/// Writes a query's result, in the format of the file's extension.
pub fn write_sql(offline: &OfflineStore, sql: &Sql, file: &OutFile) -> Result<Written> {
    let ResultCounts { rows, columns, escaped } =
        Loader::new(offline).queries().explore(sql, None, file)?;
    Ok(Written { path: file.path().to_owned(), rows, columns, escaped, ..Written::default() })
}

/// A query's result as Arrow record batches. There is at least one, so that it has a schema.
pub fn sql_frames(
    offline: &OfflineStore,
    sql: &Sql,
    most_rows: Option<usize>,
) -> Result<Vec<RecordBatch>> {
    let loader = Loader::new(offline);
    let out = loader.reader.scratch.file("arrow")?;
    loader.queries().explore(sql, most_rows, &OutFile::new(&out))?;
    let reader = Rows::File(out).open(&[], Columns::All)?;
    let empty = RecordBatch::new_empty(reader.binder.schema().clone());
    let frames: Vec<_> = reader.map(|chunk| Ok(chunk?.given)).collect::<Result<_>>()?;
    Ok(if frames.is_empty() { vec![empty] } else { frames })
}

pub fn sql(offline: &OfflineStore, sql: &Sql, most_rows: Option<usize>) -> Result<Explored> {
    let frames = sql_frames(offline, sql, most_rows)?;
    let schema = frames[0].schema();
    let shown =
        |at| skewless_sql::shown(&frames.iter().map(|frame| frame.column(at)).collect::<Vec<_>>());
    let columns: Vec<_> = (0..schema.fields().len()).map(shown).collect::<Result<_>>()?;
    let named = schema.fields().iter().zip(&columns);
    let fields = named.map(|(given, column)| Field::new(given.name(), column.ty())).collect();
    let rows = Batch { rows: frames.iter().map(RecordBatch::num_rows).sum(), columns };
    Ok(Explored { fields, rows })
}

impl Queries<'_> {
    fn explore(&self, sql: &Sql, most_rows: Option<usize>, out: &OutFile) -> Result<ResultCounts> {
        let query = &Query::parse(&sql.text)?;
        let reads = query.relations()?;
        check_relations(self.offline.registry(), &reads)?;
        let value = |(name, value): (&String, _)| Ok((name.clone(), literal(value, None)?));
        let mut values: Values = sql.params.iter().map(value).collect::<Result<_>>()?;
        values.extend(sql.as_of.map(|as_of| {
            (AS_OF.to_owned(), Column::of(Type::Timestamp, [Value::Timestamp(as_of)]))
        }));
        if let Some(name) = QueryText::new(&sql.text, None)?
            .parameters()
            .into_iter()
            .find(|name| !values.contains_key(*name))
        {
            let flag =
                if name == AS_OF { "--as-of TIME".into() } else { format!("--param {name}=VALUE") };
            return Err(Error::input(format!("`${name}` has no value")).hint(format!("add {flag}")));
        }
        let relations = &self.relations(&reads, sql.as_of)?;
        let job = QueryRun {
            as_of: sql.as_of,
            must_repeat: false,
            most_rows,
            ..QueryRun::new(query, &values, relations)
        };
        self.write_result(&engine(self.offline)?, &job, out)
            .map_err(|error| self.explain(error, &reads))
    }
}
