//! Chunks as JSON Lines.

use arrow_array::{Array, ArrayRef};
use arrow_buffer::NullBuffer;
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_schema::{DataType, Field, Schema};
use skewless_core::{Column, Error, Kind, Result, Value, format};

use super::lines::NESTED;
use crate::arrow::{natural_type, to_column};
use crate::cells::Cells;

enum JsonColumn<'a> {
    Column(&'a Column),
    Converted(Column),
    /// Arrow's own spelling, which is written as a string unless it is JSON already.
    Spelt {
        formatter: ArrayFormatter<'a>,
        nulls: Option<NullBuffer>,
        is_json: bool,
    },
}

impl<'a> JsonColumn<'a> {
    fn new(field: &Field, cells: &Cells<'a>) -> Result<JsonColumn<'a>> {
        let array: &ArrayRef = match *cells {
            Cells::Computed(column) => return Ok(JsonColumn::Column(column)),
            Cells::Given(array) => array,
        };
        let given = array.data_type();
        // None of our types holds all of these numbers, or a time's nanoseconds.
        let is_json = given.is_decimal()
            || *given == DataType::UInt64
            || field.metadata().contains_key(NESTED);
        if let Some(ty) = natural_type(given).filter(|_| !is_json && !given.is_temporal()) {
            return to_column(array, ty).map(JsonColumn::Converted);
        }
        let formatter =
            ArrayFormatter::try_new(array, &FormatOptions::new()).map_err(unwritable)?;
        Ok(JsonColumn::Spelt { formatter, nulls: array.logical_nulls(), is_json })
    }

    fn write(&self, out: &mut Vec<u8>, row: usize) -> Result<()> {
        match self {
            JsonColumn::Column(column) => format::write_json(out, column.at(row)),
            JsonColumn::Converted(column) => format::write_json(out, column.at(row)),
            JsonColumn::Spelt { nulls: Some(nulls), .. } if nulls.is_null(row) => {
                format::write_json(out, Value::Null);
            }
            JsonColumn::Spelt { formatter, is_json, .. } => {
                let text = formatter.value(row).try_to_string().map_err(unwritable)?;
                match is_json {
                    true => out.extend_from_slice(text.as_bytes()),
                    false => format::write_json(out, Value::String(&text)),
                }
            }
        }
        Ok(())
    }
}

pub(crate) fn encode(schema: &Schema, rows: usize, columns: &[Cells<'_>]) -> Result<Vec<u8>> {
    let mut members = Vec::new();
    for (field, cells) in schema.fields().iter().zip(columns) {
        let mut key = if members.is_empty() { Vec::new() } else { vec![b','] };
        format::write_json(&mut key, Value::String(field.name()));
        key.push(b':');
        members.push((key, JsonColumn::new(field, cells)?));
    }
    let mut out = Vec::with_capacity(rows * columns.len() * 24);
    for row in 0..rows {
        out.push(b'{');
        for (key, column) in &members {
            out.extend_from_slice(key);
            column.write(&mut out, row)?;
        }
        out.extend_from_slice(b"}\n");
    }
    Ok(out)
}

fn unwritable(error: arrow_schema::ArrowError) -> Error {
    Error::wrap(Kind::Input, error).context("a column can't be written as JSON")
}
