//! Input rows, from files or from memory, read a chunk at a time.

use std::io::Cursor;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use skewless_core::defs::{Csv, Table};
use skewless_core::{Batch, Field, Result, Type};

use crate::arrow::natural_type;
use crate::bind::{Binder, Columns, Form};
use crate::chunks::{in_chunks, slices};
use crate::csv::CsvFile;
use crate::files::{self, Part};
use crate::frame::conform;
use crate::gauge::Gauge;
use crate::limits::too_many_rows;
use crate::reader::{Reader, about};
use crate::structs::flatten;

/// The key, in a schema's metadata, of what errors call a frame that was made from something else.
pub(crate) const CALLED: &str = "skewless.called";

/// Rows to compute features for, to train on or to push.
#[derive(Clone)]
pub enum Rows {
    /// A file, folder or glob. Each file's extension gives its format.
    File(PathBuf),
    /// The same, with settings for the files that are CSV.
    CsvFile(PathBuf, Csv),
    /// One file of a source, as [`source_rows`](crate::source_rows) gives it.
    Part(Part),
    /// The text of a CSV request.
    Csv(Arc<[u8]>),
    /// Arrow batches. Each has the schema's columns, of its types, in any order.
    Frame(SchemaRef, Vec<RecordBatch>),
}

impl Rows {
    /// The file, folder or glob that holds the rows, if one does.
    pub fn path(&self) -> Option<&Path> {
        match self {
            Rows::File(path) | Rows::CsvFile(path, _) => Some(path),
            Rows::Part(part) => Some(part.path()),
            Rows::Csv(_) | Rows::Frame(..) => None,
        }
    }

    /// What errors call the rows.
    pub fn name(&self) -> String {
        match (self.path(), self) {
            (Some(path), _) => files::name(path),
            (None, Rows::Csv(_)) => "request".into(),
            (None, Rows::Frame(schema, _)) if schema.metadata().contains_key(CALLED) => {
                schema.metadata()[CALLED].clone()
            }
            (None, _) => "frame".into(),
        }
    }

    /// The files that hold the rows, in path order. Rows in memory have none.
    pub fn parts(&self) -> Result<Vec<Part>> {
        match self {
            Rows::File(path) => files::input_parts(path, &Csv::default()),
            Rows::CsvFile(path, csv) => files::input_parts(path, csv),
            Rows::Part(part) => Ok(vec![part.clone()]),
            Rows::Csv(_) | Rows::Frame(..) => Ok(Vec::new()),
        }
    }

    /// The same rows, refusing a file that lacks the table's keys or times, though other files have them.
    pub fn of_table(self, table: &Table) -> Rows {
        self.requiring(table.keys.keys().chain(&table.time).chain(&table.known))
    }

    /// The same rows, refusing a file that lacks one of these columns.
    pub fn requiring<'a>(self, columns: impl Iterator<Item = &'a String>) -> Rows {
        let Rows::Part(part) = self else { return self };
        Rows::Part(part.requiring(columns.cloned().collect()))
    }

    /// The same rows, with each batch of a frame in the order of its schema, or else refused.
    pub fn conformed(self) -> Result<Rows> {
        let Rows::Frame(schema, batches) = &self else { return Ok(self) };
        let batches = conform(schema, batches).map_err(|error| about(self.name(), error))?;
        Ok(Rows::Frame(schema.clone(), batches))
    }

    pub fn open(&self, fields: &[Field], columns: Columns) -> Result<Reader> {
        let gauge = Gauge::new();
        let open = || {
            let (schema, batches, form) = match self {
                Rows::Frame(schema, batches) => {
                    let rows = batches.iter().map(|batch| batch.num_rows() as u64).sum();
                    let batches =
                        in_chunks(Box::new(conform(schema, batches)?.into_iter().map(Ok)));
                    let (schema, batches) = flatten((schema.clone(), batches), fields);
                    (schema, gauge.count_rows(batches, rows), Form::Typed)
                }
                Rows::Csv(text) => {
                    let text = gauge.count_bytes(Cursor::new(text.clone()), text.len() as u64);
                    let (schema, batches) =
                        CsvFile::open(Box::new(text), None, fields)?.read(fields, columns)?;
                    (schema, batches, Form::CsvRequest)
                }
                _ => return files::open(self.name(), self.parts()?, fields, columns, gauge),
            };
            let binder = Binder::new(self.name(), schema, fields, form)?;
            Ok(Reader::new(Arc::new(binder), batches, gauge))
        };
        open().map_err(|error| about(self.name(), error))
    }

    /// The type that the input itself gives a column. CSV gives none.
    pub fn own_type(&self, column: &str) -> Result<Option<Type>> {
        // Asked for as a string, a column keeps whatever type it has.
        let binder = self.open(&[Field::new(column, Type::String)], Columns::Bound)?.binder;
        let position = binder.position(0).filter(|_| !binder.is_csv());
        Ok(position.and_then(|at| natural_type(binder.schema().field(at).data_type())))
    }

    /// All the rows at once, refusing more than `most`.
    pub fn read(&self, fields: &[Field], most: usize) -> Result<Batch> {
        let mut all = Batch::for_fields(fields);
        for batch in self.open(fields, Columns::Bound)?.converted() {
            let batch = batch?;
            if all.rows + batch.rows > most {
                return Err(too_many_rows(most).within(self.name()));
            }
            all.append(batch.rows, &batch.columns);
        }
        Ok(all)
    }
}

impl From<PathBuf> for Rows {
    fn from(path: PathBuf) -> Rows {
        Rows::File(path)
    }
}

impl<P: AsRef<Path> + ?Sized> From<&P> for Rows {
    fn from(path: &P) -> Rows {
        Rows::File(path.as_ref().to_owned())
    }
}

impl From<String> for Rows {
    fn from(path: String) -> Rows {
        Rows::File(path.into())
    }
}

impl From<RecordBatch> for Rows {
    fn from(frame: RecordBatch) -> Rows {
        Rows::Frame(frame.schema(), slices(frame).collect())
    }
}
