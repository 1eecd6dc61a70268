//! What each `publish` read of its table's source, so that a later change to the source can be told.
//!
//! A record is JSON in the history, at `.publishes/TABLE/TIME-GENERATION.v1.json`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use skewless_core::key::Keys;
use skewless_core::plan::Shape;
use skewless_core::{Batch, Error, Result, bytes, time};
use skewless_io::{storage, write_atomically};
use skewless_registry::Paths;
use skewless_store::stamps;
use twox_hash::XxHash64;

const SUFFIX: &str = ".v1.json";
const BUCKETS: u64 = 1024;
/// A record is needed for as long as its generation's predictions may be audited.
const KEPT_AFTER_REPLACED: i64 = 90 * time::DAY;

#[derive(Clone, Serialize, Deserialize)]
pub struct Record {
    pub shape: Shape,
    pub digest: Digest,
    /// The last few publishes that changed the source's rows, oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub deliveries: Vec<Delivery>,
}

/// A publish that changed a table's source rows.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Delivery {
    pub(crate) at: i64,
    /// If most of the rows that it brought were late, the time of the oldest of those.
    pub(crate) late_since: Option<i64>,
}

/// A table's source rows in brief, whatever their order.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Digest {
    /// When the last of them was known.
    pub known: Option<i64>,
    /// By the hash of the key: the number of rows, and the sum of their hashes.
    pub buckets: BTreeMap<u16, (u64, u64)>,
}

#[derive(Clone, Copy)]
pub struct Hashed {
    pub row: u32,
    pub bucket: u16,
    pub time: i64,
    pub known: i64,
    hash: u64,
}

pub fn bucket_of(key: &[u8]) -> u16 {
    (XxHash64::oneshot(0, key) % BUCKETS) as u16
}

/// The keys of a table's stored rows.
pub fn keys_of(shape: &Shape, stored: &Batch) -> Keys {
    let mut keys = Keys::default();
    (0..stored.rows).for_each(|row| {
        keys.push(stored.columns[..shape.keys.len()].iter().map(|key| key.at(row)))
    });
    keys
}

pub fn hashed_rows(shape: &Shape, stored: &Batch) -> Vec<Hashed> {
    let (keys, mut written) = (keys_of(shape, stored), Vec::new());
    let hash = |(row, time, known)| {
        written.clear();
        stored.columns.iter().for_each(|column| bytes::write(column.at(row), &mut written));
        let bucket = bucket_of(keys.get(row).unwrap_or_default());
        Hashed { row: row as u32, bucket, time, known, hash: XxHash64::oneshot(0, &written) }
    };
    stamps(shape, stored, None).map(hash).collect()
}

impl Extend<Hashed> for Digest {
    fn extend<T: IntoIterator<Item = Hashed>>(&mut self, rows: T) {
        let mut buckets = [(0, 0); BUCKETS as usize];
        for row in rows {
            self.known = self.known.max(Some(row.known));
            add(&mut buckets[usize::from(row.bucket)], (1, row.hash));
        }
        self.add_buckets((0..).zip(buckets).filter(|(_, (rows, _))| *rows > 0));
    }
}

impl Digest {
    pub fn rows(&self) -> usize {
        self.total().0 as usize
    }

    /// All the buckets as one.
    pub fn total(&self) -> (u64, u64) {
        let mut total = (0, 0);
        self.buckets.values().for_each(|bucket| add(&mut total, *bucket));
        total
    }

    pub fn merge(&mut self, other: &Digest) {
        self.known = self.known.max(other.known);
        self.add_buckets(other.buckets.iter().map(|(bucket, sums)| (*bucket, *sums)));
    }

    pub fn add_buckets(&mut self, buckets: impl Iterator<Item = (u16, (u64, u64))>) {
        buckets.for_each(|(bucket, more)| add(self.buckets.entry(bucket).or_default(), more));
    }
}

fn add(to: &mut (u64, u64), more: (u64, u64)) {
    *to = (to.0 + more.0, to.1.wrapping_add(more.1));
}

/// A record, as its name shows it.
pub struct Listed {
    pub at: i64,
    pub generation: u64,
    path: PathBuf,
}

impl Listed {
    fn named(path: PathBuf) -> Option<Listed> {
        let (at, generation) = path.file_name()?.to_str()?.strip_suffix(SUFFIX)?.split_once('-')?;
        Some(Listed { at: at.parse().ok()?, generation: generation.parse().ok()?, path })
    }

    pub fn read(&self) -> Result<Record> {
        serde_json::from_slice(&storage::read(&self.path)?)
            .map_err(|error| Error::io("read", &self.path, error))
    }
}

fn folder(history: &Path, table: &str) -> PathBuf {
    history.join(".publishes").join(table)
}

/// Oldest first.
pub fn list(paths: &Paths, table: &str) -> Result<Vec<Listed>> {
    let entries = storage::list(&folder(&paths.history()?, table))?;
    let mut listed: Vec<_> =
        entries.into_iter().filter_map(|entry| Listed::named(entry.path)).collect();
    listed.sort_by_key(|record| record.at);
    Ok(listed)
}

pub(crate) fn write(paths: &Paths, table: &str, generation: u64, record: &Record) -> Result<()> {
    let listed = list(paths, table)?;
    // Names give the order, even if the clock steps back.
    let now = time::now().max(listed.last().map_or(0, |last| last.at + 1));
    let path =
        folder(&paths.history_for_writing()?, table).join(format!("{now}-{generation}{SUFFIX}"));
    write_atomically(&path, &serde_json::to_vec(record).expect("a record is plain data"))?;
    let aged = listed.windows(2).filter(|pair| now - pair[1].at > KEPT_AFTER_REPLACED);
    storage::remove_all(aged.map(|pair| &*pair[0].path))
}
