//! CSV as chunks of text columns. Types come later, from the definitions.

use std::io::{Cursor, Read};
use std::sync::Arc;

use arrow_array::builder::LargeStringBuilder;
use arrow_array::{ArrayRef, RecordBatch, RecordBatchOptions};
use arrow_schema::{DataType, Schema, SchemaRef};
use csv::{ErrorKind, StringRecord};
use skewless_core::{Error, Field, Result, format};

use crate::Columns;
use crate::bind::positions;
use crate::csv_style::Style;
use crate::rows::CHUNK_ROWS;

type Text = Box<dyn Read + Send>;

/// A last line that we add. The parser takes a quote that is never closed for one long cell, and
/// then never reaches this.
const END: &str = "\u{0}end of text\u{0}";

pub(crate) struct CsvReader {
    records: csv::Reader<Text>,
    record: StringRecord,
    width: usize,
    style: Style,
    /// The places of the columns to keep, and whether each holds numbers.
    kept: Vec<(usize, bool)>,
    schema: SchemaRef,
    rows: usize,
    ended: bool,
}

impl CsvReader {
    pub fn new(mut text: Text, fields: &[Field], columns: Columns) -> Result<CsvReader> {
        const HEAD_BYTES: u64 = 256 << 10;
        let mut head = Vec::new();
        text.by_ref()
            .take(HEAD_BYTES)
            .read_to_end(&mut head)
            .map_err(|error| Error::input(error.to_string()))?;
        let style = Style::of(&head, fields);
        let text = Cursor::new(head).chain(text).chain(Cursor::new(format!("\n{END}\n")));
        let mut records = style.parser().from_reader(Box::new(text) as Text);
        let mut header = StringRecord::new();
        for _ in 0..=style.titles {
            records.read_record(&mut header).map_err(unreadable)?;
        }
        if is_end(&header) {
            return Err(Error::input("it is empty, with not even a header"));
        }
        let headings =
            header.iter().enumerate().map(|(at, heading)| style.clean(heading, at == 0, false));
        let headings = headings.collect::<Result<Vec<_>>>()?;
        let headings: Vec<&str> = headings.iter().map(AsRef::as_ref).collect();
        let bound = positions(&headings, fields)?;
        let mut kept: Vec<_> = match columns {
            Columns::All => (0..headings.len()).collect(),
            Columns::Bound => bound.iter().flatten().copied().collect(),
        };
        kept.sort_unstable();
        kept.dedup();
        let text_column =
            |&at: &usize| arrow_schema::Field::new(headings[at], DataType::LargeUtf8, true);
        let schema = Arc::new(Schema::new(kept.iter().map(text_column).collect::<Vec<_>>()));
        let is_numeric = |at| {
            fields
                .iter()
                .zip(&bound)
                .any(|(field, bound)| *bound == Some(at) && field.ty.is_number())
        };
        let kept = kept.into_iter().map(|at| (at, is_numeric(at))).collect();
        Ok(CsvReader {
            records,
            style,
            record: StringRecord::new(),
            width: header.len(),
            kept,
            schema,
            rows: 0,
            ended: false,
        })
    }

    pub fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    /// Reads the next row into `record`, or returns false at the end.
    fn advance(&mut self) -> Result<bool> {
        loop {
            let more = self.records.read_record(&mut self.record).map_err(unreadable)?;
            let record = &self.record;
            if is_end(record) {
                return Ok(false);
            }
            if !more || record.as_slice().strip_suffix('\n').is_some_and(|rest| rest.ends_with(END))
            {
                return Err(Error::input("a quote is opened and never closed"));
            }
            let blank_from =
                |first| record.iter().skip(first).all(|cell: &str| cell.trim().is_empty());
            if record.len() == self.width || (record.len() > self.width && blank_from(self.width)) {
                return Ok(true);
            }
            if !blank_from(0) {
                let message = format!(
                    "it has {}, but the header has {}",
                    format::count(record.len(), "cell"),
                    self.width
                );
                return Err(Error::input(message)
                    .hint("a cell that holds the separator must be in double quotes"));
            }
        }
    }

    fn read_chunk(&mut self) -> Result<Option<RecordBatch>> {
        let mut columns: Vec<_> =
            self.kept.iter().map(|_| LargeStringBuilder::with_capacity(0, 0)).collect();
        let first = self.rows;
        while !self.ended && self.rows - first < CHUNK_ROWS {
            self.ended = true;
            if self.advance().map_err(|error| error.in_row(self.rows))? {
                for (index, (column, &(at, is_numeric))) in
                    columns.iter_mut().zip(&self.kept).enumerate()
                {
                    let cell = self.style.clean(&self.record[at], at == 0, is_numeric).map_err(
                        |error| {
                            error
                                .context(format!("column `{}`", self.schema.field(index).name()))
                                .in_row(self.rows)
                        },
                    )?;
                    column.append_option(Some(cell).filter(|cell| !cell.is_empty()));
                }
                self.rows += 1;
                self.ended = false;
            }
        }
        let columns =
            columns.iter_mut().map(|column| Arc::new(column.finish()) as ArrayRef).collect();
        let options = RecordBatchOptions::new().with_row_count(Some(self.rows - first));
        let chunk = RecordBatch::try_new_with_options(self.schema(), columns, &options);
        Ok((self.rows > first).then(|| chunk.expect("the columns were built to the schema")))
    }
}

impl Iterator for CsvReader {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Result<RecordBatch>> {
        self.read_chunk().transpose()
    }
}

fn is_end(record: &StringRecord) -> bool {
    record.len() == 1 && &record[0] == END
}

fn unreadable(error: csv::Error) -> Error {
    match error.kind() {
        ErrorKind::Utf8 { .. } => {
            Error::input("the text is not UTF-8").hint("save the file as \"CSV UTF-8\"")
        }
        _ => Error::input(error.to_string()),
    }
}
