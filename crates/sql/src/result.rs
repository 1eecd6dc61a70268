//! A query's result on its way into a file.

use std::path::Path;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use skewless_core::{Column, Error, Result, Type, Value};
use skewless_io::{Cells, Output, natural_type, to_column};

pub(crate) struct ResultFile {
    schema: SchemaRef,
    output: Output,
    rows: usize,
}

impl ResultFile {
    pub fn create(path: &Path, schema: &Schema) -> Result<ResultFile> {
        // An Arrow file has one dictionary for a column, and a result may have one for each batch.
        let plain = |field: &Arc<Field>| match field.data_type() {
            DataType::Dictionary(_, values) => Field::new(field.name(), (**values).clone(), true),
            given => Field::new(field.name(), given.clone(), true),
        };
        let schema = Arc::new(Schema::new(schema.fields().iter().map(plain).collect::<Vec<_>>()));
        Ok(ResultFile { output: Output::create(path, schema.clone())?, schema, rows: 0 })
    }

    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        let plain = batch
            .columns()
            .iter()
            .zip(self.schema.fields())
            .map(|(array, field)| arrow_cast::cast(array, field.data_type()));
        let arrays = plain
            .collect::<Result<Vec<_>, _>>()
            .map_err(|error| Error::compute(error.to_string()))?;
        let cells: Vec<_> = arrays.iter().map(Cells::Given).collect();
        self.rows += batch.num_rows();
        self.output.write(self.output.encoder().encode(batch.num_rows(), &cells)?)
    }

    /// Returns the number of rows.
    pub fn commit(self) -> Result<usize> {
        self.output.commit().map(|()| self.rows)
    }
}

/// A result's column in our own types, or else as Arrow prints it.
pub fn shown(array: &ArrayRef) -> Result<Column> {
    if let Some(ty) = natural_type(array.data_type()) {
        return to_column(array, ty);
    }
    let printer = ArrayFormatter::try_new(array, &FormatOptions::new())
        .map_err(|error| Error::compute(error.to_string()))?;
    let printed: Vec<_> = (0..array.len()).map(|row| printer.value(row).to_string()).collect();
    Ok(Column::of(Type::String, printed.iter().map(|text| Value::String(text))))
}
