//! One file of a log: `N.arrow` for push N, or `A-B.parquet` for pushes A to B.
//!
//! It holds the table's declared columns as they were pushed, before `where` and `derive`, so that
//! a changed definition applies to old pushes as it does to old files.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use skewless_core::{Batch, Column, Error, Field, Kind, Result, Type, Value};
use skewless_io::{Cells, Columns, Output, Rows, Schema, SchemaRef, arrow_field};

use super::Marks;

const PUSH: &str = "_skewless_push";
/// Null for a backfill.
pub const ARRIVAL: &str = "_skewless_arrival";
/// The key, in the metadata of the `PUSH` column, of all the marks as of the file's last push.
const MARKS: &str = "marks";

#[derive(Clone)]
pub(super) struct Piece {
    pub path: PathBuf,
    pub first: u64,
    pub last: u64,
    pub is_segment: bool,
}

pub(super) struct Listing {
    /// Each push is in exactly one of these, in order.
    pub current: Vec<Piece>,
    /// Files whose pushes are all in a merged one.
    pub merged: Vec<Piece>,
}

pub(super) fn list(folder: &Path) -> Result<Listing> {
    let failed = |error| Error::io("list", folder, error);
    let mut pieces = Vec::new();
    for entry in folder.read_dir().map_err(failed)? {
        pieces.extend(Piece::named(entry.map_err(failed)?.path()));
    }
    pieces.sort_by_key(|piece| (piece.first, std::cmp::Reverse(piece.last), piece.is_segment));
    let mut listing = Listing { current: Vec::new(), merged: Vec::new() };
    for piece in pieces {
        let next = listing.current.last().map_or(1, |previous| previous.last + 1);
        match piece {
            _ if piece.last < next => listing.merged.push(piece),
            _ if piece.first == next => listing.current.push(piece),
            _ => {
                let message = format!(
                    "the history in {} has lost the file that holds push {next}",
                    folder.display()
                );
                return Err(Error::new(Kind::Io, message).hint("restore the folder from a backup"));
            }
        }
    }
    Ok(listing)
}

impl Piece {
    fn named(path: PathBuf) -> Option<Piece> {
        let (stem, extension) = path.file_name()?.to_str()?.split_once('.')?;
        let (first, last) = match extension {
            "arrow" => (stem, stem),
            "parquet" => stem.split_once('-')?,
            _ => return None,
        };
        Some(Piece {
            first: first.parse().ok()?,
            last: last.parse().ok()?,
            is_segment: extension == "arrow",
            path,
        })
    }

    pub fn write_segment(
        folder: &Path,
        number: u64,
        fields: &[Field],
        rows: &Batch,
        arrival: Option<i64>,
        marks: &Marks,
    ) -> Result<Piece> {
        let marks = serde_json::to_string(marks).expect("marks are plain data");
        let own = [
            arrow_field(PUSH, Type::Int).with_metadata([(MARKS.to_owned(), marks)]),
            arrow_field(ARRIVAL, Type::Timestamp),
        ];
        let schema: Vec<_> = own
            .into_iter()
            .chain(fields.iter().map(|field| arrow_field(&field.name, field.ty)))
            .collect();
        let own = [
            Column::of(Type::Int, [Value::Int(number as i64)]),
            Column::of(Type::Timestamp, [arrival.map_or(Value::Null, Value::Timestamp)]),
        ];
        let path = folder.join(format!("{number:012}.arrow"));
        let mut output = Output::create(&path, Arc::new(Schema::new(schema)))?;
        let cells: Vec<_> = own.iter().chain(&rows.columns).map(Cells::Computed).collect();
        output.write(output.encoder().encode(rows.rows, &cells)?)?;
        output.commit()?;
        Ok(Piece { path, first: number, last: number, is_segment: true })
    }

    /// Writes a run of pieces, whose columns are alike, as one.
    pub fn write_merged(run: &[Piece]) -> Result<()> {
        let (first, last) = (&run[0], &run[run.len() - 1]);
        let path =
            first.path.with_file_name(format!("{:012}-{:012}.parquet", first.first, last.last));
        let mut output = Output::create(&path, last.schema()?)?;
        for piece in run {
            for chunk in piece.rows().open(&[], Columns::All)? {
                let given = chunk?.given;
                let cells: Vec<_> = given.columns().iter().map(Cells::Given).collect();
                output.write(output.encoder().encode(given.num_rows(), &cells)?)?;
            }
        }
        output.commit()
    }

    pub fn schema(&self) -> Result<SchemaRef> {
        Ok(self.rows().open(&[], Columns::All).map_err(in_history)?.binder.schema().clone())
    }

    pub fn marks(&self) -> Result<Marks> {
        let schema = self.schema()?;
        let marks = schema.field_with_name(PUSH).ok().and_then(|field| field.metadata().get(MARKS));
        serde_json::from_str(marks.map_or("", |marks| marks))
            .map_err(|error| Error::io("read the marks in", &self.path, error))
    }

    pub fn read(
        &self,
        after: u64,
        fields: &[Field],
        visit: &mut impl FnMut(&Batch, &Column) -> Result<()>,
    ) -> Result<()> {
        let own = [Field::new(PUSH, Type::Int), Field::new(ARRIVAL, Type::Timestamp)];
        let reader =
            self.rows().open(&[fields, &own].concat(), Columns::Bound).map_err(in_history)?;
        let binder = reader.binder.clone();
        for chunk in reader {
            let chunk = chunk.map_err(in_history)?;
            let mut batch = binder.convert(&chunk).map_err(in_history)?;
            let is_old =
                |push: &Value<'_>| matches!(push, Value::Int(push) if *push as u64 <= after);
            let old = batch.columns[fields.len()].iter().take_while(is_old).count();
            if old > 0 {
                batch = batch.take(&(old as u32..batch.rows as u32).collect::<Vec<_>>());
            }
            let own = batch.columns.split_off(fields.len());
            visit(&batch, &own[1])
                .map_err(|error| binder.locate(&chunk, error.map_row(|row| row + old)))?;
        }
        Ok(())
    }

    fn rows(&self) -> Rows {
        Rows::File(self.path.clone())
    }
}

/// The fault is in the history, not in whatever input is being worked on.
fn in_history(error: Error) -> Error {
    error.with_kind(Kind::Io).context("can't read the table's pushed rows")
}
