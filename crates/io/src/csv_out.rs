//! Chunks as CSV text.

use arrow_array::cast::AsArray;
use arrow_array::{Array, LargeStringArray};
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_schema::Schema;
use skewless_core::{Column, Error, Result, Type, Value, format};

use crate::from_arrow::{Dialect, append};
use crate::{Cells, natural_type};

enum Source<'a> {
    Text(&'a LargeStringArray),
    Column(&'a Column),
    Converted(Column),
    Other(ArrayFormatter<'a>),
}

impl<'a> Source<'a> {
    fn new(cells: &Cells<'a>) -> Result<Source<'a>> {
        let array = match *cells {
            Cells::Computed(column) => return Ok(Source::Column(column)),
            Cells::Given(array) => array,
        };
        if let Some(text) = array.as_string_opt() {
            return Ok(Source::Text(text));
        }
        // Arrow's own spelling of a list isn't JSON, and that of a narrow float reads back as another value.
        match natural_type(array.data_type()) {
            Some(ty) if ty.item().is_some() || array.data_type().is_floating() => {
                let mut column = Column::new(ty);
                append(&mut column, array, Dialect { is_csv: false, takes_bare_dates: true })?;
                Ok(Source::Converted(column))
            }
            _ => ArrayFormatter::try_new(array, &FormatOptions::new())
                .map(Source::Other)
                .map_err(unwritable),
        }
    }

    fn write(&self, out: &mut Vec<u8>, row: usize, delimiter: u8) -> Result<()> {
        let column = match self {
            Source::Column(column) => *column,
            Source::Converted(column) => column,
            Source::Text(text) => {
                write_cell(out, if text.is_null(row) { "" } else { text.value(row) }, delimiter);
                return Ok(());
            }
            Source::Other(formatter) => {
                write_cell(
                    out,
                    &formatter.value(row).try_to_string().map_err(unwritable)?,
                    delimiter,
                );
                return Ok(());
            }
        };
        match (column.at(row), column.ty()) {
            (Value::String(text), Type::String) => write_cell(out, text, delimiter),
            (list @ Value::List(_), _) => write_cell(out, &format::text(list), delimiter),
            (plain, _) => format::write_text(out, plain),
        }
        Ok(())
    }
}

pub(crate) fn header(schema: &Schema, delimiter: u8) -> Vec<u8> {
    let mut out = Vec::new();
    for field in schema.fields() {
        write_cell(&mut out, field.name(), delimiter);
        out.push(delimiter);
    }
    end_line(&mut out, 0);
    out
}

pub(crate) fn encode(rows: usize, columns: &[Cells<'_>], delimiter: u8) -> Result<Vec<u8>> {
    let sources = columns.iter().map(Source::new).collect::<Result<Vec<_>>>()?;
    let mut out = Vec::with_capacity(rows * columns.len() * 12);
    for row in 0..rows {
        let start = out.len();
        for source in &sources {
            source.write(&mut out, row, delimiter)?;
            out.push(delimiter);
        }
        end_line(&mut out, start);
    }
    Ok(out)
}

fn write_cell(out: &mut Vec<u8>, text: &str, delimiter: u8) {
    if text.bytes().any(|byte| byte == delimiter || matches!(byte, b'"' | b'\n' | b'\r')) {
        out.extend_from_slice(format!("\"{}\"", text.replace('"', "\"\"")).as_bytes());
    } else {
        out.extend_from_slice(text.as_bytes());
    }
}

fn end_line(out: &mut Vec<u8>, start: usize) {
    out.pop();
    // Readers pass over an empty line, which would lose a row that holds one null.
    out.extend_from_slice(if out.len() == start { b"\"\"\n" } else { b"\n" });
}

fn unwritable(error: arrow_schema::ArrowError) -> Error {
    Error::input(format!("a column can't be written as CSV: {error}"))
}
