//! Result files, in the format of their extension, written whole or not at all.

use std::io::BufWriter;
use std::path::{Path, PathBuf};

use arrow_array::{ArrayRef, RecordBatch};
use arrow_ipc::writer::{FileWriter, StreamWriter};
use arrow_schema::{DataType, Field, SchemaRef};
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;
use skewless_core::{AnyError, Error, Kind, Result, format};

use crate::arrow::{is_understood, to_arrow};
use crate::cells::Cells;
use crate::csv::{CsvLines, Formulas};
use crate::format::{Format, TextFile};
use crate::json;
use crate::storage::AtomicFile;

/// Gets chunks ready for an [`Output`], on any thread.
#[derive(Clone)]
pub struct Encoder {
    schema: SchemaRef,
    format: Format,
    formulas: Formulas,
}

pub enum Encoded {
    /// With the number of its cells that were escaped.
    Text(Vec<u8>, usize),
    Frame(RecordBatch),
}

impl Encoder {
    pub fn for_frames(schema: SchemaRef) -> Encoder {
        Encoder { schema, format: Format::Arrow, formulas: Formulas::Verbatim }
    }

    pub fn encode(&self, rows: usize, columns: &[Cells<'_>]) -> Result<Encoded> {
        match self.format {
            Format::Csv { delimiter } => {
                let lines = CsvLines::new(delimiter, self.formulas).rows(rows, columns)?;
                Ok(Encoded::Text(lines.text, lines.escaped))
            }
            Format::JsonLines => Ok(Encoded::Text(json::encode(&self.schema, rows, columns)?, 0)),
            _ => self.frame(rows, columns).map(Encoded::Frame),
        }
    }

    pub fn frame(&self, rows: usize, columns: &[Cells<'_>]) -> Result<RecordBatch> {
        let array = |cells: &Cells<'_>| match *cells {
            Cells::Given(array) => array.clone(),
            Cells::Computed(column) if column.len() == rows => to_arrow(column),
            Cells::Computed(constant) => to_arrow(&constant.take(&vec![0; rows])),
        };
        RecordBatch::try_new(self.schema.clone(), columns.iter().map(array).collect())
            .map_err(|error| Error::wrap(Kind::Internal, error))
    }
}

pub struct Output {
    path: PathBuf,
    encoder: Encoder,
    sink: Sink,
    escaped: usize,
}

enum Sink {
    Text(TextFile),
    Parquet(Box<ArrowWriter<AtomicFile>>),
    Arrow(Box<FileWriter<BufWriter<AtomicFile>>>),
    ArrowStream(Box<StreamWriter<BufWriter<AtomicFile>>>),
}

impl Output {
    /// Whether `path` is of a format that has no types.
    pub fn is_csv(path: &Path) -> Result<bool> {
        Ok(matches!(Format::of(path)?.0, Format::Csv { .. }))
    }

    pub fn create(path: &Path, schema: SchemaRef) -> Result<Output> {
        Output::create_with(path, schema, Formulas::default())
    }

    pub fn create_with(path: &Path, schema: SchemaRef, formulas: Formulas) -> Result<Output> {
        let ((format, codec), file) = (Format::of(path)?, AtomicFile::create(path)?);
        if format.is_text() {
            schema.fields().iter().try_for_each(|column| check_printable(column))?;
        }
        let encoder = Encoder { schema: schema.clone(), format, formulas };
        let mut escaped = 0;
        let start = || -> Result<Sink, AnyError> {
            Ok(match format {
                Format::Csv { delimiter } => {
                    let mut file = codec.writer(file)?;
                    let header = CsvLines::new(delimiter, formulas).header(&schema);
                    file.write_all(&header.text)?;
                    escaped = header.escaped;
                    Sink::Text(file)
                }
                Format::JsonLines => Sink::Text(codec.writer(file)?),
                Format::ArrowStream => {
                    Sink::ArrowStream(StreamWriter::try_new_buffered(file, &schema)?.into())
                }
                Format::Parquet => Sink::Parquet(
                    ArrowWriter::try_new(file, schema.clone(), Some(properties(&schema)))?.into(),
                ),
                Format::Arrow => Sink::Arrow(FileWriter::try_new_buffered(file, &schema)?.into()),
            })
        };
        let sink = start().map_err(|error| Error::io("write", path, error))?;
        Ok(Output { path: path.to_owned(), encoder, sink, escaped })
    }

    pub fn encoder(&self) -> Encoder {
        self.encoder.clone()
    }

    pub fn write(&mut self, chunk: Encoded) -> Result<()> {
        let written: Result<(), AnyError> = match (&mut self.sink, chunk) {
            (Sink::Text(file), Encoded::Text(text, escaped)) => {
                self.escaped += escaped;
                file.write_all(&text).map_err(Into::into)
            }
            (Sink::Parquet(writer), Encoded::Frame(frame)) => {
                writer.write(&frame).map_err(Into::into)
            }
            (Sink::Arrow(writer), Encoded::Frame(frame)) => {
                writer.write(&frame).map_err(Into::into)
            }
            (Sink::ArrowStream(writer), Encoded::Frame(frame)) => {
                writer.write(&frame).map_err(Into::into)
            }
            _ => Err("the chunk was encoded for another output".into()),
        };
        written.map_err(|error| Error::io("write", &self.path, error))
    }

    /// Writes an array for each of the output's columns.
    pub fn write_arrays(&mut self, rows: usize, arrays: &[ArrayRef]) -> Result<()> {
        let cells: Vec<_> = arrays.iter().map(Cells::Given).collect();
        self.write(self.encoder.encode(rows, &cells)?)
    }

    /// How many cells so far were given a leading `'`, so that a spreadsheet won't run them.
    pub fn escaped(&self) -> usize {
        self.escaped
    }

    /// The whole file, which is yet to be committed.
    pub fn finish(self) -> Result<AtomicFile> {
        let finish = || -> Result<AtomicFile, AnyError> {
            Ok(match self.sink {
                Sink::Text(file) => file.finish()?,
                Sink::ArrowStream(writer) => {
                    writer.into_inner()?.into_inner().map_err(|error| error.into_error())?
                }
                Sink::Parquet(writer) => writer.into_inner()?,
                Sink::Arrow(writer) => {
                    writer.into_inner()?.into_inner().map_err(|error| error.into_error())?
                }
            })
        };
        finish().map_err(|error| Error::io("write", &self.path, error))
    }

    pub fn commit(self) -> Result<()> {
        let (path, escaped) = (self.path.clone(), self.escaped);
        self.finish()?.commit()?;
        if escaped > 0 {
            tracing::warn!(
                "{}: put a `'` before {} that a spreadsheet would run; if a program will read the file, pass --verbatim (in Python, verbatim=True), or write Parquet",
                path.display(),
                format::count(escaped, "cell")
            );
        }
        Ok(())
    }
}

/// A pandas period is stored as a count, which as text would pass for its value.
fn check_printable(column: &Field) -> Result<()> {
    if is_understood(column) || !column.data_type().is_numeric() {
        return Ok(());
    }
    let [name, ty] = [column.name().as_str(), column.extension_type_name().unwrap_or_default()]
        .map(format::excerpt);
    Err(Error::input(format!("column `{name}` holds `{ty}`, which can't be written as text"))
        .hint("write Parquet or Arrow, which keep it"))
}

fn properties(schema: &SchemaRef) -> WriterProperties {
    // Floats and times seldom repeat, and finding that out is most of the cost of writing them.
    let seldom_repeats = |ty: &DataType| ty.is_floating() || matches!(ty, DataType::Timestamp(..));
    let floats = schema.fields().iter().filter(|field| seldom_repeats(field.data_type()));
    let snappy = WriterProperties::builder().set_compression(Compression::SNAPPY);
    // A row group is held in memory until it is full.
    let snappy = snappy.set_max_row_group_bytes(Some(64 << 20));
    floats
        .fold(snappy, |builder, field| {
            builder.set_column_dictionary_enabled(vec![field.name().clone()].into(), false)
        })
        .build()
}
