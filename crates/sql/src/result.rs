//! A query's result on its way into a file.

use std::path::Path;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use skewless_core::{Column, Error, Kind, Result, Type, Value};
use skewless_io::{Formulas, Output, first_rounded, natural_type, to_column};

/// What was written.
#[derive(Clone, Copy)]
pub struct ResultCounts {
    pub rows: usize,
    pub columns: usize,
    /// See [`Output::escaped`].
    pub escaped: usize,
}

pub(crate) struct ResultFile {
    schema: SchemaRef,
    output: Output,
    rows: usize,
}

impl ResultFile {
    pub fn create(path: &Path, schema: &Schema, formulas: Formulas) -> Result<ResultFile> {
        // An Arrow file has one dictionary for a column, and a result may have one for each batch.
        let plain = |field: &Arc<Field>| match field.data_type() {
            DataType::Dictionary(_, values) => Field::new(field.name(), (**values).clone(), true),
            given => Field::new(field.name(), given.clone(), true),
        };
        let schema = Arc::new(Schema::new(schema.fields().iter().map(plain).collect::<Vec<_>>()));
        Ok(ResultFile {
            output: Output::create_with(path, schema.clone(), formulas)?,
            schema,
            rows: 0,
        })
    }

    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        let plain = batch
            .columns()
            .iter()
            .zip(self.schema.fields())
            .map(|(array, field)| arrow_cast::cast(array, field.data_type()));
        let arrays = plain
            .collect::<Result<Vec<_>, _>>()
            .map_err(|error| Error::wrap(Kind::Compute, error))?;
        self.rows += batch.num_rows();
        self.output.write_arrays(batch.num_rows(), &arrays)
    }

    pub fn commit(self) -> Result<ResultCounts> {
        let (columns, escaped) = (self.schema.fields().len(), self.output.escaped());
        self.output.commit().map(|()| ResultCounts { rows: self.rows, columns, escaped })
    }
}

/// A result's column, from its batches, in our own types if one holds it, or else as Arrow prints it.
pub fn shown(parts: &[&ArrayRef]) -> Result<Column> {
    let stored = parts[0].data_type();
    if let Some(ty) = natural_type(stored).filter(|_| !matches!(stored, DataType::Duration(_))) {
        let converted = parts.iter().try_fold(Column::new(ty), |mut all, part| {
            all.append(&to_column(part, ty)?, 0..part.len());
            Ok(all)
        });
        match converted {
            Ok(column) if first_rounded(stored, &column).is_none() => return Ok(column),
            Err(error) if !stored.is_numeric() => return Err(error),
            _ => {}
        }
    }
    let mut printed = Column::new(Type::String);
    for part in parts {
        let printer = ArrayFormatter::try_new(part, &FormatOptions::new())
            .map_err(|error| Error::wrap(Kind::Compute, error))?;
        let nulls = part.logical_nulls();
        for row in 0..part.len() {
            match nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) {
                true => printed.push_null(),
                false => printed.push(Value::String(&printer.value(row).to_string())),
            }
        }
    }
    Ok(printed)
}
