//! Input rows, from a file or from memory, read a chunk at a time.

use std::io::Cursor;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_ipc::reader::FileReader;
use arrow_schema::SchemaRef;
use skewless_core::defs::Csv;
use skewless_core::{Batch, Error, Field, Result};

use crate::bind::Binder;
use crate::csv_in::CsvReader;
use crate::damage::{contained, damaged, until_damage};
use crate::format::Format;
use crate::{parquet_in, storage};

/// Small enough for a chunk's columns to stay in cache, and large enough to spread its overheads.
pub(crate) const CHUNK_ROWS: usize = 8192;

/// Rows to compute features for, to train on or to push.
#[derive(Clone)]
pub enum Rows {
    /// CSV, Parquet or Arrow, by its extension.
    File(PathBuf),
    /// The text of a CSV request.
    Csv(Arc<[u8]>),
    Frame(SchemaRef, Vec<RecordBatch>),
}

/// Which of the input's columns a chunk holds.
#[derive(Clone, Copy, PartialEq)]
pub enum Columns {
    All,
    /// Only those that the fields bind to.
    Bound,
}

/// Some rows as the input holds them.
pub struct Chunk {
    pub first_row: usize,
    pub given: RecordBatch,
}

pub(crate) type Batches = Box<dyn Iterator<Item = Result<RecordBatch>> + Send>;

pub struct Reader {
    pub binder: Arc<Binder>,
    batches: Batches,
    rows: usize,
}

/// How far a [`Reader`] has come, for any thread to see.
#[derive(Clone)]
pub struct Gauge;

impl Gauge {
    /// From 0 to 1.
    pub fn share(&self) -> f64 {
        0.0
    }
}

impl Reader {
    pub fn gauge(&self) -> Gauge {
        Gauge
    }
}

/// The rows of each file of a `source`, in path order.
pub fn source_rows(folder: &Path, source: &str, _csv: &Csv) -> Result<Vec<Rows>> {
    Ok(storage::source_files(folder, source)?.into_iter().map(Rows::File).collect())
}

impl Rows {
    /// The file that holds the rows, if one does.
    pub fn path(&self) -> Option<&Path> {
        if let Rows::File(path) = self { Some(path) } else { None }
    }

    /// What errors call the rows.
    pub fn name(&self) -> String {
        match self {
            Rows::File(path) => path.strip_prefix(".").unwrap_or(path).display().to_string(),
            Rows::Csv(_) => "request".into(),
            Rows::Frame(..) => "frame".into(),
        }
    }

    pub fn open(&self, fields: &[Field], columns: Columns) -> Result<Reader> {
        let open = || {
            let (schema, batches, is_csv) = self.batches(fields, columns)?;
            let binder = Arc::new(Binder::new(self.name(), schema, fields, is_csv)?);
            Ok(Reader { binder, batches, rows: 0 })
        };
        open().map_err(|error: Error| {
            if error.kind() == skewless_core::Kind::Input {
                error.within(self.name())
            } else {
                error
            }
        })
    }

    /// All the rows at once, refusing more than `most`.
    pub fn read(&self, fields: &[Field], most: usize) -> Result<Batch> {
        let reader = self.open(fields, Columns::Bound)?;
        let (binder, mut all) = (reader.binder.clone(), Batch::for_fields(fields));
        for chunk in reader {
            let batch = binder.convert(&chunk?)?;
            if all.rows + batch.rows > most {
                return Err(crate::json::too_many_rows(most).within(self.name()));
            }
            all.append(batch.rows, &batch.columns);
        }
        Ok(all)
    }

    fn batches(&self, fields: &[Field], columns: Columns) -> Result<(SchemaRef, Batches, bool)> {
        let csv = |reader: CsvReader| (reader.schema(), Box::new(reader) as Batches, true);
        match self {
            Rows::Frame(schema, batches) => {
                Ok((schema.clone(), Box::new(batches.clone().into_iter().map(Ok)), false))
            }
            Rows::Csv(text) => {
                CsvReader::new(Box::new(Cursor::new(text.clone())), fields, columns).map(csv)
            }
            Rows::File(path) => {
                let file = storage::open(path)?;
                match Format::of(path)? {
                    Format::Csv { .. } => CsvReader::new(Box::new(file), fields, columns).map(csv),
                    Format::Parquet => {
                        contained(|| parquet_in::open_file(file, fields, columns)).map(typed)
                    }
                    Format::Arrow => {
                        contained(|| FileReader::try_new_buffered(file, None).map_err(damaged))
                            .map(typed)
                    }
                }
            }
        }
    }
}

fn typed(reader: impl RecordBatchReader + Send + 'static) -> (SchemaRef, Batches, bool) {
    (reader.schema(), until_damage(reader), false)
}

impl Iterator for Reader {
    type Item = Result<Chunk>;

    fn next(&mut self) -> Option<Result<Chunk>> {
        let has_rows =
            |batch: &Result<RecordBatch>| !batch.as_ref().is_ok_and(|batch| batch.num_rows() == 0);
        let chunk = self.batches.find(has_rows)?.map(|given| Chunk { first_row: self.rows, given });
        self.rows += chunk.as_ref().map_or(0, |chunk| chunk.given.num_rows());
        Some(chunk.map_err(|error| error.within(self.binder.origin())))
    }
}

impl From<PathBuf> for Rows {
    fn from(path: PathBuf) -> Rows {
        Rows::File(path)
    }
}

impl From<&Path> for Rows {
    fn from(path: &Path) -> Rows {
        Rows::File(path.to_owned())
    }
}

impl From<RecordBatch> for Rows {
    fn from(frame: RecordBatch) -> Rows {
        let starts = (0..frame.num_rows()).step_by(CHUNK_ROWS);
        let chunks =
            starts.map(|start| frame.slice(start, CHUNK_ROWS.min(frame.num_rows() - start)));
        Rows::Frame(frame.schema(), chunks.collect())
    }
}
