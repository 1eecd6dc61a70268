//! One file of a log: `N.arrow` for push N, or `A-B.parquet` for pushes A to B.
//!
//! It holds the table's declared columns as they were pushed, before `where` and `derive`, so that
//! a changed definition applies to old pushes as it does to old files.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use sha2::{Digest, Sha256};
use skewless_core::{Batch, Column, Error, Field, Kind, Result, Type, Value};
use skewless_io::{
    Cells, Columns, Encoded, Output, Reader, Rows, Schema, SchemaRef, arrow_field, storage,
};

/// Named positions, such as Kafka offsets, that are written in one step with a push's rows.
pub type Offsets = BTreeMap<String, i64>;

const PUSH: &str = "_skewless_push";
/// Null for a backfill.
pub const ARRIVAL: &str = "_skewless_arrival";
/// The key, in the metadata of the `PUSH` column, of all the offsets as of the file's last push.
const OFFSETS: &str = "marks";

#[derive(Clone)]
pub(super) struct LogFile {
    pub path: PathBuf,
    pub first: u64,
    pub last: u64,
    pub is_segment: bool,
    pub tag: Option<Tag>,
    /// What [`LogFile::bytes`] and [`LogFile::columns`] give, if that is known without asking.
    pub known_bytes: Option<u64>,
    pub known_columns: Option<u64>,
}

/// Comes before the extension in an object store, so that no name is ever written twice.
#[derive(Clone, Copy)]
pub(super) struct Tag {
    /// The compaction that wrote the file, counted from 1, or 0 for a segment.
    pub merge: u64,
    pub writer: u64,
}

pub(super) struct Listing {
    /// Each push is in exactly one of these, in order.
    pub current: Vec<LogFile>,
    /// Files whose pushes are all in a merged one.
    pub merged: Vec<LogFile>,
}

/// A push that is about to be written.
pub(super) struct Segment<'a> {
    pub number: u64,
    pub fields: &'a [Field],
    pub rows: &'a Batch,
    pub arrival: Option<i64>,
    pub offsets: &'a Offsets,
}

pub(super) fn arrange(mut files: Vec<LogFile>, folder: &Path) -> Result<Listing> {
    files.sort_by_key(|file| (file.first, std::cmp::Reverse(file.last), file.is_segment));
    let mut listing = Listing { current: Vec::new(), merged: Vec::new() };
    for file in files {
        let next = last_push(&listing.current) + 1;
        match file {
            _ if file.last < next => listing.merged.push(file),
            _ if file.first == next => listing.current.push(file),
            _ => return Err(lost(folder, &format!("the file that holds push {next}"))),
        }
    }
    Ok(listing)
}

pub(super) fn lost(folder: &Path, what: &str) -> Error {
    let message = format!("the history in {} has lost {what}", folder.display());
    Error::new(Kind::Io, message).hint("restore the folder from a backup")
}

pub(super) fn last_push(files: &[LogFile]) -> u64 {
    files.last().map_or(0, |file| file.last)
}

pub(super) fn last_offsets(files: &[LogFile]) -> Result<Offsets> {
    files.last().map_or(Ok(Offsets::new()), LogFile::offsets)
}

impl Segment<'_> {
    pub fn write(&self, folder: &Path, tag: Option<Tag>) -> Result<LogFile> {
        let Segment { number, fields, rows, arrival, offsets } = *self;
        let offsets = serde_json::to_string(offsets).expect("offsets are plain data");
        let own = [
            arrow_field(PUSH, Type::Int).with_metadata([(OFFSETS.to_owned(), offsets)]),
            arrow_field(ARRIVAL, Type::Timestamp),
        ];
        let declared = fields.iter().map(|field| arrow_field(&field.name, field.ty));
        let schema = Arc::new(Schema::new(own.into_iter().chain(declared).collect::<Vec<_>>()));
        let own = [
            Column::of(Type::Int, [Value::Int(number as i64)]),
            Column::of(Type::Timestamp, [arrival.map_or(Value::Null, Value::Timestamp)]),
        ];
        let mut file = LogFile::new(folder, number..=number, true, tag, &schema);
        let mut output = Output::create(&file.path, schema)?;
        let cells: Vec<_> = own.iter().chain(&rows.columns).map(Cells::Computed).collect();
        let frame = output.encoder().frame(rows.rows, &cells)?;
        // Near enough to the file's size to say when compaction is due.
        file.known_bytes = Some(frame.get_array_memory_size() as u64);
        output.write(Encoded::Frame(frame))?;
        output.commit().map(|()| file)
    }
}

impl LogFile {
    fn new(
        folder: &Path,
        pushes: RangeInclusive<u64>,
        is_segment: bool,
        tag: Option<Tag>,
        schema: &Schema,
    ) -> LogFile {
        let (first, last) = pushes.into_inner();
        let suffix =
            tag.map_or(String::new(), |Tag { merge, writer }| format!(".{merge}-{writer:016x}"));
        let path = folder.join(match is_segment {
            true => format!("{first:012}{suffix}.arrow"),
            false => format!("{first:012}-{last:012}{suffix}.parquet"),
        });
        let known_columns = Some(fingerprint(schema));
        LogFile { path, first, last, is_segment, tag, known_bytes: None, known_columns }
    }

    pub fn named(path: PathBuf) -> Option<LogFile> {
        let (stem, extension) = path.file_name()?.to_str()?.rsplit_once('.')?;
        let (stem, tag) = match stem.split_once('.') {
            None => (stem, None),
            Some((stem, tag)) => {
                let (merge, writer) = tag.split_once('-')?;
                let (merge, writer) = (merge.parse().ok()?, u64::from_str_radix(writer, 16).ok()?);
                (stem, Some(Tag { merge, writer }))
            }
        };
        let (first, last) = match extension {
            "arrow" => (stem, stem),
            "parquet" => stem.split_once('-')?,
            _ => return None,
        };
        let (first, last, is_segment) =
            (first.parse().ok()?, last.parse().ok()?, extension == "arrow");
        Some(LogFile { path, first, last, is_segment, tag, known_bytes: None, known_columns: None })
    }

    /// Writes a run of files, whose columns are alike, as one.
    pub fn write_merged(run: &[LogFile], tag: Option<Tag>) -> Result<LogFile> {
        let (first, last) = (&run[0], &run[run.len() - 1]);
        let (folder, schema) = (first.path.parent().expect("it is in a folder"), last.schema()?);
        let merged = LogFile::new(folder, first.first..=last.last, false, tag, &schema);
        let mut output = Output::create(&merged.path, schema)?;
        for file in run {
            for chunk in file.rows().open(&[], Columns::All)? {
                let given = chunk?.given;
                let cells: Vec<_> = given.columns().iter().map(Cells::Given).collect();
                output.write(output.encoder().encode(given.num_rows(), &cells)?)?;
            }
        }
        output.commit().map(|()| merged)
    }

    pub fn bytes(&self) -> Result<u64> {
        let absent = || Error::io("read", &self.path, "there is no such file");
        self.known_bytes
            .map_or_else(|| Ok(storage::entry(&self.path)?.ok_or_else(absent)?.size), Ok)
    }

    /// A number that files share if their columns have the same names and types.
    pub fn columns(&self) -> Result<u64> {
        self.known_columns.map_or_else(|| Ok(fingerprint(&*self.schema()?)), Ok)
    }

    /// For [`visit_pushes`].
    pub fn open(&self, fields: &[Field]) -> Result<Reader> {
        let own = [Field::new(PUSH, Type::Int), Field::new(ARRIVAL, Type::Timestamp)];
        self.rows().open(&[fields, &own].concat(), Columns::Bound).map_err(in_history)
    }

    fn schema(&self) -> Result<SchemaRef> {
        Ok(self.rows().open(&[], Columns::All).map_err(in_history)?.binder.schema().clone())
    }

    fn offsets(&self) -> Result<Offsets> {
        let schema = self.schema()?;
        let offsets =
            schema.field_with_name(PUSH).ok().and_then(|field| field.metadata().get(OFFSETS));
        serde_json::from_str(offsets.map_or("", |offsets| offsets))
            .map_err(|error| Error::io("read the offsets in", &self.path, error))
    }

    fn rows(&self) -> Rows {
        Rows::File(self.path.clone())
    }
}

/// Visits those of an open file's rows that belong to these pushes, each with its arrival.
pub(super) fn visit_pushes(
    reader: Reader,
    wanted: RangeInclusive<u64>,
    visit: &mut impl FnMut(&Batch, Pushes<'_>) -> Result<()>,
) -> Result<()> {
    let binder = reader.binder.clone();
    for chunk in reader {
        let chunk = chunk.map_err(in_history)?;
        let mut batch = binder.convert(&chunk).map_err(in_history)?;
        let declared = batch.columns.len() - 2;
        let rows_before = |number: u64| {
            let is_before =
                |push: &Value<'_>| matches!(push, Value::Int(push) if (*push as u64) < number);
            batch.columns[declared].iter().take_while(is_before).count()
        };
        let (start, end) = (rows_before(*wanted.start()), rows_before(wanted.end() + 1));
        if end - start < batch.rows {
            batch = batch.take(&(start as u32..end as u32).collect::<Vec<_>>());
        }
        let own = batch.columns.split_off(declared);
        visit(&batch, Pushes { numbers: &own[0], arrivals: &own[1] })
            .map_err(|error| binder.locate(&chunk, error.map_row(|row| row + start)))?;
    }
    Ok(())
}

fn fingerprint(schema: &Schema) -> u64 {
    let mut hash = Sha256::new();
    for field in schema.fields() {
        hash.update(format!("{:?} {}\n", field.name(), field.data_type()));
    }
    u64::from_le_bytes(*hash.finalize().first_chunk().expect("a hash has 32 bytes"))
}

/// The fault is in the history, not in whatever input is being worked on.
fn in_history(error: Error) -> Error {
    let kind = if error.kind() == Kind::Unavailable { Kind::Unavailable } else { Kind::Io };
    error.with_kind(kind).context("can't read the table's pushed rows")
}

/// Each row's push, and when that arrived.
#[derive(Clone, Copy)]
pub struct Pushes<'a> {
    pub numbers: &'a Column,
    /// Null for a backfill.
    pub arrivals: &'a Column,
}
