//! The columns that a call reads, and rows that hold just those.

use std::path::PathBuf;
use std::sync::Arc;

use arrow_array::{ArrayRef, NullArray, RecordBatch, RecordBatchOptions};
use arrow_schema::{ArrowError, DataType, Schema, SchemaRef};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use skewless::{Batch, DELETED, Error, Field, Type};
use skewless_core::names::Names;
use skewless_io::{arrow_field, bound_columns, to_arrow};

use crate::errors::OrRaise;
use crate::frames::{Frame, unreadable};
use crate::records::{Records, natural_type};

#[pyclass(frozen, module = "skewless._native")]
pub(crate) struct Rows(pub skewless::Rows);

#[pymethods]
impl Rows {
    /// A `CsvFile` brings its settings, as JSON.
    #[staticmethod]
    fn file(path: &Bound<'_, PyAny>) -> PyResult<Rows> {
        let Some(settings) = path.getattr_opt("_csv_settings")? else {
            return Ok(Rows(path.extract::<PathBuf>()?.into()));
        };
        let csv = serde_json::from_value(parsed(&settings.extract::<String>()?)?);
        let csv = csv.map_err(|error| Error::input(format!("a CSV setting is wrong: {error}")));
        Ok(Rows(skewless::Rows::CsvFile(path.extract()?, csv.or_raise()?)))
    }

    /// The `unread` columns stayed behind. Their names come along for hints and warnings.
    #[staticmethod]
    fn frame(stream: &Bound<'_, PyAny>, unread: Vec<String>) -> PyResult<Rows> {
        let Frame { schema, batches } = Frame::import(stream)?;
        let fields = schema.fields().iter().cloned().chain(null_fields(&unread));
        let schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
        let widen = |batch: &RecordBatch| {
            let nulls = unread.iter().map(|_| Arc::new(NullArray::new(batch.num_rows())) as _);
            let columns = batch.columns().iter().cloned().chain(nulls);
            record_batch(&schema, columns.collect(), batch.num_rows())
        };
        let batches = batches.iter().map(widen).collect::<Result<Vec<_>, _>>();
        Ok(Rows::of(schema, batches.map_err(unreadable).or_raise()?))
    }
}

impl Rows {
    fn of(schema: SchemaRef, batches: Vec<RecordBatch>) -> Rows {
        // The library cuts a batch to the size that it works in.
        let chunks = batches.into_iter().flat_map(|batch| match batch.into() {
            skewless::Rows::Frame(_, chunks) => chunks,
            _ => unreachable!("a batch is a frame"),
        });
        Rows(skewless::Rows::Frame(schema, chunks.collect()))
    }
}

#[pyclass(frozen, module = "skewless._native")]
pub(crate) struct Inputs {
    pub fields: Vec<Field>,
    /// Columns with no declared type, such as a label.
    pub untyped: Vec<String>,
    /// For a push, the fields as a deletion needs them.
    pub of_deletion: Option<Vec<Field>>,
}

impl Inputs {
    pub fn new(fields: &[Field]) -> Inputs {
        Inputs { fields: fields.to_vec(), untyped: Vec::new(), of_deletion: None }
    }

    /// The untyped ones stand as strings.
    fn all_fields(&self) -> Vec<Field> {
        let untyped = self.untyped.iter().map(|name| Field::new(name, Type::String).optional(true));
        self.fields.iter().cloned().chain(untyped).collect()
    }
}

#[pymethods]
impl Inputs {
    /// The positions of the headings that are read. It is an error if a needed one is absent.
    fn bind(&self, headings: Vec<String>) -> PyResult<Vec<usize>> {
        let schema = Schema::new(null_fields(&headings).collect::<Vec<_>>());
        // The push itself refuses a frame that lacks a column, unless it holds only deletions.
        let fields = self.of_deletion.clone().unwrap_or_else(|| self.all_fields());
        bound_columns(&schema, &fields).map_err(|error| error.within("frame")).or_raise()
    }

    /// Those of the headings that would hold a field, if they were dicts or structs.
    fn parents(&self, mut headings: Vec<String>) -> Vec<String> {
        let names = Names::new(&self.fields);
        headings.retain(|it| names.parent(it).is_some_and(|it| names.inside(it).next().is_some()));
        headings
    }

    /// Converts dicts. An optional field that none of them has is left out, as in a frame.
    fn records(&self, py: Python<'_>, rows: Vec<Bound<'_, PyDict>>) -> PyResult<Rows> {
        let sought = self.all_fields();
        let (found, mut fields) = (Records::new(py, &sought), Vec::new());
        let rows = rows.iter().map(|row| found.flat(row)).collect::<PyResult<Vec<_>>>()?;
        for (index, field) in sought.into_iter().enumerate() {
            let mut values = found.values(&rows, index).peekable();
            if field.optional && values.peek().is_none() {
                continue;
            }
            let is_typed = index < self.fields.len();
            let ty = if is_typed {
                field.ty
            } else {
                natural_type(&values.collect::<PyResult<Vec<_>>>()?)
            };
            fields.push(Field { ty, ..field });
        }
        let (mut batch, records) = (Batch::for_fields(&fields), Records::new(py, &fields));
        let lenient = self.of_deletion.iter().flatten();
        let lenient: Vec<_> =
            lenient.filter(|it| fields.iter().any(|read| read.name == it.name)).cloned().collect();
        let deletions = self.of_deletion.as_ref().map(|_| Records::new(py, &lenient));
        for row in &rows {
            let reader = deletions.as_ref().filter(|_| is_deletion(row)).unwrap_or(&records);
            reader.push(row, &mut batch)?;
        }

        let schema = fields.iter().map(|field| arrow_field(field.heading(), field.ty));
        let schema = Arc::new(Schema::new(schema.collect::<Vec<_>>()));
        let batch = record_batch(&schema, batch.columns.iter().map(to_arrow).collect(), batch.rows);
        Ok(Rows(batch.map_err(unreadable).or_raise()?.into()))
    }
}

fn is_deletion(row: &Bound<'_, PyDict>) -> bool {
    matches!(row.get_item(DELETED), Ok(Some(it)) if it.extract().unwrap_or(false))
}

/// Parsed first, so that an error about a setting cites no place in text that the user never saw.
fn parsed(json: &str) -> PyResult<serde_json::Value> {
    serde_json::from_str(json).map_err(|error| Error::input(error.to_string())).or_raise()
}

fn null_fields(names: &[String]) -> impl Iterator<Item = arrow_schema::FieldRef> {
    names.iter().map(|name| arrow_schema::Field::new(name, DataType::Null, true).into())
}

fn record_batch(
    schema: &SchemaRef,
    columns: Vec<ArrayRef>,
    rows: usize,
) -> Result<RecordBatch, ArrowError> {
    let options = RecordBatchOptions::new().with_row_count(Some(rows));
    RecordBatch::try_new_with_options(schema.clone(), columns, &options)
}
