//! One file, opened as far as its columns' names.

use std::fs::File;
use std::io::Seek;
use std::path::Path;

use arrow_array::RecordBatchReader;
use arrow_ipc::reader::{FileReader, StreamReader};
use arrow_schema::SchemaRef;
use skewless_core::defs::Csv;
use skewless_core::{Error, Field, Result};

use crate::bind::{Columns, Form};
use crate::chunks::{Batches, in_chunks, until_damage};
use crate::csv::CsvFile;
use crate::damage::{contained, damaged};
use crate::format::{Format, first_bytes};
use crate::gauge::Gauge;
use crate::json::JsonLines;
use crate::parquet::ParquetFile;

pub(super) enum Contents {
    Csv(Box<CsvFile>),
    JsonLines(JsonLines),
    Parquet(ParquetFile),
    Arrow(SchemaRef, Batches),
}

impl Contents {
    pub fn open(
        (path, mut file): (&Path, File),
        csv: &Csv,
        fields: &[Field],
        columns: Columns,
        gauge: &Gauge,
    ) -> Result<Contents> {
        let failed = |error| Error::io("read", path, error);
        let (format, codec) = Format::of_file(path, &mut file)?;
        let bytes = file.metadata().map_err(failed)?.len();
        match format {
            Format::Csv { .. } => {
                let text = codec.reader(gauge.count_bytes(file, bytes))?;
                Ok(Contents::Csv(CsvFile::open(text, Some(csv), fields)?.into()))
            }
            Format::JsonLines => {
                let first_pass = codec.reader(file.try_clone().map_err(failed)?)?;
                let keys = JsonLines::survey(first_pass, fields, columns)?;
                file.rewind().map_err(failed)?;
                let text = codec.reader(gauge.count_bytes(file, bytes))?;
                Ok(Contents::JsonLines(JsonLines::new(text, keys)))
            }
            Format::Parquet => contained(|| ParquetFile::open(file, fields)).map(Contents::Parquet),
            Format::Arrow | Format::ArrowStream => {
                // Both forms go by `.arrow`.
                let magic = first_bytes(&mut file, codec).map_err(failed)?;
                let file = gauge.count_bytes(file, bytes);
                contained(|| match &magic[..] {
                    b"ARRO" => FileReader::try_new_buffered(file, None).map(arrow).map_err(damaged),
                    [0xff, 0xff, 0xff, 0xff] => {
                        StreamReader::try_new_buffered(file, None).map(arrow).map_err(damaged)
                    }
                    _ => Err(damaged("it starts as neither an Arrow file nor a stream does")),
                })
            }
        }
    }

    pub fn schema(&self) -> SchemaRef {
        match self {
            Contents::Csv(file) => file.schema(),
            Contents::JsonLines(file) => file.schema(),
            Contents::Parquet(file) => file.schema(),
            Contents::Arrow(schema, _) => schema.clone(),
        }
    }

    /// Whether its columns have types of their own.
    pub fn has_types(&self) -> bool {
        matches!(self, Contents::Parquet(_) | Contents::Arrow(..))
    }

    pub fn form(&self) -> Form {
        if let Contents::Csv(_) = self { Form::CsvFile } else { Form::Typed }
    }

    pub fn read(
        self,
        fields: &[Field],
        columns: Columns,
        gauge: &Gauge,
    ) -> Result<(SchemaRef, Batches)> {
        match self {
            Contents::Csv(file) => file.read(fields, columns),
            Contents::JsonLines(file) => file.read(fields, columns),
            Contents::Parquet(file) => contained(|| file.read(fields, columns, gauge)),
            Contents::Arrow(schema, batches) => Ok((schema, batches)),
        }
    }
}

fn arrow(reader: impl RecordBatchReader + Send + 'static) -> Contents {
    Contents::Arrow(reader.schema(), in_chunks(until_damage(reader)))
}
