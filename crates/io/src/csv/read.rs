//! CSV as chunks of text columns. Types come later, from the definitions.

use std::io::{Cursor, Read, Take};
use std::sync::Arc;

use arrow_array::builder::LargeStringBuilder;
use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::{DataType, Schema, SchemaRef};
use csv::{ErrorKind, StringRecord};
use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;
use skewless_core::defs::Csv;
use skewless_core::{Error, Field, Result, Type, format};

use super::style::Style;
use crate::bind::{Columns, positions};
use crate::chunks::{Batches, record_batch};
use crate::damage::damaged;
use crate::format::TextReader;
use crate::limits::{CHUNK_BYTES, CHUNK_ROWS, ROW_BYTES, VALUE_BYTES, row_too_long};

/// A last line that we add. The parser takes a quote that is never closed for one long cell, and
/// then never reaches this.
const END: &str = "\u{0}end of text\u{0}";
const HEAD_BYTES: u64 = 256 << 10;

/// A CSV that has been read as far as its header.
pub(crate) struct CsvFile {
    records: csv::Reader<Take<TextReader>>,
    record: StringRecord,
    style: Style,
    headings: Vec<String>,
}

struct Kept {
    position: usize,
    /// That of the field that reads it.
    ty: Option<Type>,
    is_respelt: bool,
    /// Whether a number is a time there, whatever `dates` says.
    has_epoch: bool,
}

struct Chunks {
    file: CsvFile,
    kept: Vec<Kept>,
    schema: SchemaRef,
    rows: usize,
    ended: bool,
}

impl CsvFile {
    /// A file has `settings`, and a request has none. `fields` help to find the header.
    pub fn open(mut text: TextReader, settings: Option<&Csv>, fields: &[Field]) -> Result<CsvFile> {
        if let Some(settings) = settings {
            text = decoded(text, settings)?;
        }
        let mut head = Vec::new();
        text.by_ref().take(HEAD_BYTES).read_to_end(&mut head).map_err(damaged)?;
        if let Some(line) = settings.and_then(|settings| settings.header) {
            let titles = head.split_inclusive(|byte| *byte == b'\n').take(line.get() - 1);
            let start: usize = titles.map(<[u8]>::len).sum();
            if start == head.len() {
                return Err(Error::input(format!(
                    "its first 256 KiB have no line {line} to be the `header`"
                )));
            }
            head.drain(..start);
        }
        let style = Style::of(&head, settings, fields)?;
        let text = Cursor::new(head).chain(text).chain(Cursor::new(format!("\n{END}\n")));
        let records = style.parser().from_reader((Box::new(text) as TextReader).take(0));
        let mut file =
            CsvFile { records, record: StringRecord::new(), style, headings: Vec::new() };
        for _ in 0..=file.style.titles {
            file.read_record()?;
        }
        if is_end(&file.record) {
            return Err(Error::input("it is empty, with not even a header"));
        }
        if file
            .record
            .iter()
            .next()
            .is_some_and(|heading| heading.contains('\0') && !heading.contains(END))
        {
            return Err(file.style.not_utf8());
        }
        let headings = file.record.iter().enumerate();
        file.headings =
            headings.map(|(at, cell)| file.style.unpadded(cell, at == 0).into()).collect();
        Ok(file)
    }

    pub fn schema(&self) -> SchemaRef {
        self.schema_of(0..self.headings.len())
    }

    fn schema_of(&self, positions: impl Iterator<Item = usize>) -> SchemaRef {
        let text =
            |at: usize| arrow_schema::Field::new(&self.headings[at], DataType::LargeUtf8, true);
        Arc::new(Schema::new(positions.map(text).collect::<Vec<_>>()))
    }

    pub fn read(self, fields: &[Field], columns: Columns) -> Result<(SchemaRef, Batches)> {
        let headings: Vec<&str> = self.headings.iter().map(AsRef::as_ref).collect();
        let bound = positions(&headings, fields)?;
        let keep = |position| {
            let field =
                bound.iter().position(|bound| *bound == Some(position)).map(|at| &fields[at]);
            let (ty, has_epoch) =
                (field.map(|it| it.ty), field.is_some_and(|it| it.epoch.is_some()));
            let is_kept = columns == Columns::All || ty.is_some();
            is_kept.then(|| Kept { position, ty, is_respelt: self.style.respells(ty), has_epoch })
        };
        let kept: Vec<_> = (0..headings.len()).filter_map(keep).collect();
        let schema = self.schema_of(kept.iter().map(|kept| kept.position));
        Ok((schema.clone(), Box::new(Chunks { file: self, kept, schema, rows: 0, ended: false })))
    }

    fn read_record(&mut self) -> Result<bool> {
        self.records.get_mut().set_limit(ROW_BYTES);
        let more = self.records.read_record(&mut self.record);
        if self.records.get_ref().limit() == 0 {
            return Err(row_too_long().hint("a quote may be opened there and never closed"));
        }
        more.map_err(|error| match error.kind() {
            ErrorKind::Utf8 { .. } => self.style.not_utf8(),
            _ => damaged(error),
        })
    }

    /// Reads the next row into `record`, or returns false at the end.
    fn advance(&mut self) -> Result<bool> {
        loop {
            let more = self.read_record()?;
            let (record, width) = (&self.record, self.headings.len());
            if is_end(record) {
                return Ok(false);
            }
            if !more || record.as_slice().strip_suffix('\n').is_some_and(|rest| rest.ends_with(END))
            {
                return Err(Error::input("a quote is opened and never closed"));
            }
            let blank_from =
                |first| record.iter().skip(first).all(|cell: &str| cell.trim().is_empty());
            if self.style.settings.skip_blank_rows && blank_from(0) {
                continue;
            }
            if record.len() == width || (record.len() > width && blank_from(width)) {
                return Ok(true);
            }
            if !blank_from(0) {
                let message = format!(
                    "it has {}, but the header has {width}",
                    format::count(record.len(), "cell")
                );
                return Err(Error::input(message)
                    .hint("a cell that holds the separator must be in double quotes"));
            }
        }
    }
}

impl Chunks {
    fn read(&mut self) -> Result<Option<RecordBatch>> {
        let mut columns: Vec<_> =
            self.kept.iter().map(|_| LargeStringBuilder::with_capacity(0, 0)).collect();
        let (first, mut bytes) = (self.rows, 0);
        while !self.ended && self.rows - first < CHUNK_ROWS && bytes < CHUNK_BYTES {
            self.ended = true;
            if self.file.advance().map_err(|error| error.in_row(self.rows))? {
                self.add_row(&mut columns).map_err(|error| error.in_row(self.rows))?;
                bytes += self.file.record.as_slice().len() + VALUE_BYTES * self.kept.len();
                self.rows += 1;
                self.ended = false;
            }
        }
        let columns =
            columns.iter_mut().map(|column| Arc::new(column.finish()) as ArrayRef).collect();
        let rows = self.rows - first;
        (rows > 0).then(|| record_batch(&self.schema, columns, rows)).transpose()
    }

    #[inline]
    fn add_row(&self, columns: &mut [LargeStringBuilder]) -> Result<()> {
        let CsvFile { record, style, headings, .. } = &self.file;
        for (column, &Kept { position, ty, is_respelt, has_epoch }) in
            columns.iter_mut().zip(&self.kept)
        {
            let respelt;
            let mut cell = style.unpadded(&record[position], position == 0);
            if is_respelt {
                let in_column =
                    |error: Error| error.context(format!("column `{}`", headings[position]));
                respelt = match style.respell(cell, ty) {
                    Err(_) if has_epoch && cell.trim().parse::<f64>().is_ok() => cell.into(),
                    respelt => respelt.map_err(in_column)?,
                };
                cell = &respelt;
            }
            column.append_option(Some(cell).filter(|cell| !cell.is_empty()));
        }
        Ok(())
    }
}

impl Iterator for Chunks {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Result<RecordBatch>> {
        self.read().transpose()
    }
}

fn is_end(record: &StringRecord) -> bool {
    record.len() == 1 && &record[0] == END
}

/// The text as UTF-8. A byte order mark overrides the setting.
fn decoded(text: TextReader, settings: &Csv) -> Result<TextReader> {
    let named = |label: &String| {
        Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
            Error::input(format!("there is no encoding `{}`", format::excerpt(label)))
                .hint("write a label such as \"windows-1252\", \"shift_jis\" or \"utf-16le\"")
        })
    };
    // UTF-8 passes through as it is, so that a bad byte is refused instead of being replaced.
    let encoding = settings.encoding.as_ref().map(named).transpose()?.filter(|to| *to != UTF_8);
    let mut builder = DecodeReaderBytesBuilder::new();
    builder.encoding(encoding).utf8_passthru(encoding.is_none()).bom_override(true).strip_bom(true);
    Ok(Box::new(builder.build(text)))
}
