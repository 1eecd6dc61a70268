//! Reads one file of a push log: a segment, or the pushes that compaction has merged.
//!
//! It holds the table's declared columns as they were pushed, before `where` and `derive`, so that
//! a changed definition applies to old pushes as it does to old files.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};
use skewless_core::{Batch, Column, Error, Field, Kind, Result, Type, Value};
use skewless_io::{Columns, Part, Reader, Rows, Schema, SchemaRef, natural_type, storage};
use twox_hash::XxHash64;

use super::file_name::FileName;
use super::summary::{ARRIVAL, FOLLOWS, KIND, PUSH, Summary};

/// Named positions, such as Kafka offsets, that are written in one step with a push's rows.
pub type Offsets = BTreeMap<String, i64>;

/// A file's header is the metadata of its `PUSH` column. This key has all the offsets as of its last push.
const OFFSETS: &str = "marks";
const SUMMARY: &str = "summary";
/// A checksum of those two, which are read without the rest of the file.
const CHECKSUM: &str = "checksum";

#[derive(Clone)]
pub(super) struct LogFile {
    pub path: PathBuf,
    pub name: FileName,
    /// What the methods of these names give, if that is known without asking.
    pub known_bytes: Option<u64>,
    pub known_columns: Option<u64>,
    pub known_summary: Option<Summary>,
}

pub(super) struct Listing {
    /// Each push is in exactly one of these, in order.
    pub current: Vec<LogFile>,
    /// Files whose pushes are all in a merged one, or in a later revision.
    pub merged: Vec<LogFile>,
}

pub(super) fn arrange(mut files: Vec<LogFile>, folder: &Path) -> Result<Listing> {
    files.sort_by_key(|LogFile { name, .. }| {
        (name.first, Reverse(name.last), name.is_segment, Reverse(name.revision))
    });
    let mut listing = Listing { current: Vec::new(), merged: Vec::new() };
    for file in files {
        let next = last_push(&listing.current) + 1;
        match file {
            _ if file.name.last < next => listing.merged.push(file),
            _ if file.name.first == next => listing.current.push(file),
            _ => return Err(lost(folder, &format!("the file that holds push {next}"))),
        }
    }
    Ok(listing)
}

pub(super) fn lost(folder: &Path, what: &str) -> Error {
    let message = format!("the history in {} has lost {what}", folder.display());
    Error::new(Kind::Io, message).hint("restore the folder from a backup")
}

/// For a failure of the write that would have been a push's commit point.
pub(super) fn in_doubt(error: Error) -> Error {
    error.with_kind(Kind::InDoubt).hint(
        "the push may or may not have been kept; with an idempotency key, or an `id` in the table, it \
         is safe to send again",
    )
}

pub(super) fn last_push(files: &[LogFile]) -> u64 {
    files.last().map_or(0, |file| file.name.last)
}

pub(super) fn last_offsets(files: &[LogFile]) -> Result<Offsets> {
    files.last().map_or(Ok(Offsets::new()), LogFile::offsets)
}

impl LogFile {
    pub fn named(path: PathBuf) -> Option<LogFile> {
        let name = FileName::parse(path.file_name()?.to_str()?)?;
        Some(LogFile { path, name, known_bytes: None, known_columns: None, known_summary: None })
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

    pub fn summary(&self) -> Result<Summary> {
        match &self.known_summary {
            Some(known) => Ok(known.clone()),
            None if self.name.checksum.is_some() => self.header(SUMMARY),
            None => self.summarise(),
        }
    }

    /// Whether it has no deletion, and no row with a time. Its columns then don't matter.
    pub fn is_emptied(&self) -> Result<bool> {
        let is_empty = |summary: Summary| summary.times.is_empty() && !summary.has_deletions();
        Ok(self.name.checksum.is_some() && is_empty(self.summary()?))
    }

    /// A file of format 1 has no summary in its header.
    fn summarise(&self) -> Result<Summary> {
        let (schema, mut summary) = (self.schema()?, Summary::default());
        let times: Vec<_> = (schema.fields().iter())
            .filter(|field| natural_type(field.data_type()) == Some(Type::Timestamp))
            .map(|field| Field::new(field.name(), Type::Timestamp))
            .collect();
        for batch in self.open(&times, Columns::Bound)?.converted() {
            let columns = times.iter().zip(batch.map_err(in_history)?.columns);
            columns.for_each(|(field, column)| summary.add(&field.name, &column));
        }
        Ok(summary)
    }

    /// Its rows, which can be read only if its bytes match its checksum.
    pub fn part(&self) -> Result<Part> {
        let part = Rows::from(&self.path).parts()?.pop();
        let part = part.ok_or_else(|| Error::io("read", &self.path, "there is no such file"))?;
        Ok(part.with_checksum(self.name.checksum))
    }

    pub fn open(&self, fields: &[Field], columns: Columns) -> Result<Reader> {
        self.part().and_then(|part| Rows::Part(part).open(fields, columns)).map_err(in_history)
    }

    /// For [`visit_pushes`].
    pub fn open_pushes(&self, fields: &[Field]) -> Result<Reader> {
        let own = [
            Field::new(PUSH, Type::Int),
            Field::new(ARRIVAL, Type::Timestamp),
            Field::new(KIND, Type::Int).optional(true),
            Field::new(FOLLOWS, Type::Timestamp).optional(true),
        ];
        self.open(&[fields, &own].concat(), Columns::Bound)
    }

    /// Read without checking the whole file, which may be large.
    pub fn schema(&self) -> Result<SchemaRef> {
        let reader = Rows::from(&self.path).open(&[], Columns::All).or_else(|error| {
            // Damage is best named by the checksum.
            self.open(&[], Columns::All).and(Err(in_history(error)))
        });
        Ok(reader?.binder.schema().clone())
    }

    pub fn offsets(&self) -> Result<Offsets> {
        self.header(OFFSETS)
    }

    fn header<T: serde::de::DeserializeOwned>(&self, key: &str) -> Result<T> {
        let schema = self.schema()?;
        let get = |key: &str| {
            let text = schema.field_with_name(PUSH).ok().and_then(|push| push.metadata().get(key));
            text.map_or("", |text| text)
        };
        if self.name.checksum.is_some() && get(CHECKSUM) != checksum(get(OFFSETS), get(SUMMARY)) {
            return Err(storage::damaged(&self.path));
        }
        serde_json::from_str(get(key)).map_err(|error| Error::io("read", &self.path, error))
    }
}

pub(super) fn with_header(schema: &Schema, offsets: &Offsets, summary: &Summary) -> Schema {
    let offsets = serde_json::to_string(offsets).expect("offsets are plain data");
    let summary = serde_json::to_string(summary).expect("a summary is plain data");
    let header = [(CHECKSUM, checksum(&offsets, &summary)), (OFFSETS, offsets), (SUMMARY, summary)];
    let header = header.map(|(key, text)| (key.to_owned(), text));
    let fields = schema.fields().iter().map(|field| match field.name() == PUSH {
        true => field.as_ref().clone().with_metadata(header.clone()).into(),
        false => field.clone(),
    });
    Schema::new(fields.collect::<Vec<_>>())
}

fn checksum(offsets: &str, summary: &str) -> String {
    format!("{:016x}", XxHash64::oneshot(0, [offsets, summary].concat().as_bytes()))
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
        let declared = batch.columns.len() - 4;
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
        visit(
            &batch,
            Pushes { numbers: &own[0], arrivals: &own[1], kinds: &own[2], follows: &own[3] },
        )
        .map_err(|error| binder.locate(&chunk, error.map_row(|row| row + start)))?;
    }
    Ok(())
}

pub(super) fn fingerprint(schema: &Schema) -> u64 {
    let mut hash = Sha256::new();
    for field in schema.fields() {
        hash.update(format!("{:?} {}\n", field.name(), field.data_type()));
    }
    u64::from_le_bytes(*hash.finalize().first_chunk().expect("a hash has 32 bytes"))
}

/// The fault is in the history, not in whatever input is being worked on.
pub(super) fn in_history(error: Error) -> Error {
    let kind = if error.kind() == Kind::Unavailable { Kind::Unavailable } else { Kind::Io };
    error.with_kind(kind).context("can't read the table's pushed rows")
}

/// Each row's push, and when that arrived.
#[derive(Clone, Copy)]
pub struct Pushes<'a> {
    pub numbers: &'a Column,
    /// Null for a backfilled row.
    pub arrivals: &'a Column,
    /// A constant null in a file that lacks them.
    pub kinds: &'a Column,
    /// Likewise.
    pub follows: &'a Column,
}
