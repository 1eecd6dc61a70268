//! Chunks as CSV text.

use arrow_array::cast::AsArray;
use arrow_array::{Array, LargeStringArray};
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_schema::Schema;
use skewless_core::{Column, Error, Kind, Result, Type, Value, format};

use super::formula::{Formulas, is_formula};
use crate::arrow::{natural_type, to_column};
use crate::cells::Cells;

/// Lines of CSV as they are written.
pub(crate) struct CsvLines {
    pub text: Vec<u8>,
    /// How many cells were given a leading `'`.
    pub escaped: usize,
    delimiter: u8,
    formulas: Formulas,
}

enum CsvColumn<'a> {
    Text(&'a LargeStringArray),
    Column(&'a Column),
    Converted(Column),
    Other(ArrayFormatter<'a>),
}

impl<'a> CsvColumn<'a> {
    fn new(cells: &Cells<'a>) -> Result<CsvColumn<'a>> {
        let array = match *cells {
            Cells::Computed(column) => return Ok(CsvColumn::Column(column)),
            Cells::Given(array) => array,
        };
        if let Some(text) = array.as_string_opt() {
            return Ok(CsvColumn::Text(text));
        }
        // Arrow's own spelling of a list isn't JSON, and that of a narrow float reads back as another value.
        match natural_type(array.data_type()) {
            Some(ty) if ty.item().is_some() || array.data_type().is_floating() => {
                to_column(array, ty).map(CsvColumn::Converted)
            }
            _ => ArrayFormatter::try_new(array, &FormatOptions::new())
                .map(CsvColumn::Other)
                .map_err(unwritable),
        }
    }

    fn write(&self, out: &mut CsvLines, row: usize) -> Result<()> {
        let column = match self {
            CsvColumn::Column(column) => *column,
            CsvColumn::Converted(column) => column,
            CsvColumn::Text(text) => {
                out.cell(if text.is_null(row) { "" } else { text.value(row) });
                return Ok(());
            }
            CsvColumn::Other(formatter) => {
                out.cell(&formatter.value(row).try_to_string().map_err(unwritable)?);
                return Ok(());
            }
        };
        match (column.at(row), column.ty()) {
            (Value::String(text), Type::String) => out.cell(text),
            (list @ Value::List(_), _) => out.cell(&format::text(list)),
            (plain, _) => format::write_text(&mut out.text, plain),
        }
        Ok(())
    }
}

impl CsvLines {
    pub fn new(delimiter: u8, formulas: Formulas) -> CsvLines {
        CsvLines { text: Vec::new(), escaped: 0, delimiter, formulas }
    }

    pub fn header(mut self, schema: &Schema) -> CsvLines {
        for field in schema.fields() {
            self.cell(field.name());
            self.text.push(self.delimiter);
        }
        self.end_line(0);
        self
    }

    pub fn rows(mut self, rows: usize, columns: &[Cells<'_>]) -> Result<CsvLines> {
        let columns = columns.iter().map(CsvColumn::new).collect::<Result<Vec<_>>>()?;
        self.text.reserve(rows * columns.len() * 12);
        for row in 0..rows {
            let start = self.text.len();
            for column in &columns {
                column.write(&mut self, row)?;
                self.text.push(self.delimiter);
            }
            self.end_line(start);
        }
        Ok(self)
    }

    fn cell(&mut self, text: &str) {
        let is_escaped = self.formulas == Formulas::Escaped && is_formula(text);
        let mark = if is_escaped { "'" } else { "" };
        self.escaped += usize::from(is_escaped);
        if text.bytes().any(|byte| byte == self.delimiter || matches!(byte, b'"' | b'\n' | b'\r')) {
            self.text.extend(format!("\"{mark}{}\"", text.replace('"', "\"\"")).as_bytes());
        } else {
            self.text.extend(is_escaped.then_some(b'\''));
            self.text.extend_from_slice(text.as_bytes());
        }
    }

    fn end_line(&mut self, start: usize) {
        self.text.pop();
        // Readers pass over an empty line, which would lose a row that holds one null.
        self.text.extend_from_slice(if self.text.len() == start { b"\"\"\n" } else { b"\n" });
    }
}

fn unwritable(error: arrow_schema::ArrowError) -> Error {
    Error::wrap(Kind::Input, error).context("a column can't be written as CSV")
}
