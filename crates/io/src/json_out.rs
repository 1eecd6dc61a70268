//! Chunks as JSON Lines.

use arrow_array::{Array, ArrayRef};
use arrow_buffer::NullBuffer;
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_schema::{DataType, Field, Schema};
use skewless_core::{Column, Error, Kind, Result, Value, format};

use crate::json::NESTED;
use crate::{Cells, natural_type, to_column};

enum Source<'a> {
    Column(&'a Column),
    Converted(Column),
    /// Arrow's own spelling, which is written as a string unless it is JSON already.
    Spelt {
        formatter: ArrayFormatter<'a>,
        nulls: Option<NullBuffer>,
        is_json: bool,
    },
}

impl<'a> Source<'a> {
    fn new(field: &Field, cells: &Cells<'a>) -> Result<Source<'a>> {
        let array: &ArrayRef = match *cells {
            Cells::Computed(column) => return Ok(Source::Column(column)),
            Cells::Given(array) => array,
        };
        let given = array.data_type();
        // None of our types holds all of these numbers, or a time's nanoseconds.
        let is_json = given.is_decimal()
            || *given == DataType::UInt64
            || field.metadata().contains_key(NESTED);
        if let Some(ty) = natural_type(given).filter(|_| !is_json && !given.is_temporal()) {
            return to_column(array, ty).map(Source::Converted);
        }
        let formatter =
            ArrayFormatter::try_new(array, &FormatOptions::new()).map_err(unwritable)?;
        Ok(Source::Spelt { formatter, nulls: array.logical_nulls(), is_json })
    }

    fn write(&self, out: &mut Vec<u8>, row: usize) -> Result<()> {
        match self {
            Source::Column(column) => format::write_json(out, column.at(row)),
            Source::Converted(column) => format::write_json(out, column.at(row)),
            Source::Spelt { nulls: Some(nulls), .. } if nulls.is_null(row) => {
                format::write_json(out, Value::Null);
            }
            Source::Spelt { formatter, is_json, .. } => {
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
        members.push((key, Source::new(field, cells)?));
    }
    let mut out = Vec::with_capacity(rows * columns.len() * 24);
    for row in 0..rows {
        out.push(b'{');
        for (key, source) in &members {
            out.extend_from_slice(key);
            source.write(&mut out, row)?;
        }
        out.extend_from_slice(b"}\n");
    }
    Ok(out)
}

fn unwritable(error: arrow_schema::ArrowError) -> Error {
    Error::wrap(Kind::Input, error).context("a column can't be written as JSON")
}
