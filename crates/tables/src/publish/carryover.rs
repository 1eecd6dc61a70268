//! What one publish leaves for the next, so that its cost follows what is new.
//!
//! Files whose rows are all from before a day needn't be read again. The few of those rows that the
//! online table keeps are in `.carried/TABLE/rows`, which `.carried/TABLE/v1.json` describes. Both are
//! a cache: if anything that they rest on has changed, history is read whole.

use std::collections::BTreeMap;
use std::io::{BufReader, BufWriter};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use skewless_core::{Error, Result, time};
use skewless_io::{AtomicFile, storage};
use skewless_registry::Paths;
use skewless_store::online::CarriedRows;

use crate::records::Digest;

const ROWS: &str = "rows";
const DESCRIPTION: &str = "v1.json";

/// Rows this near in time may be one event, so they are read from this long before the boundary on,
/// and nothing may change until this long after it.
pub(super) const MARGIN: i64 = 60 * time::SECOND;

#[derive(Clone, Serialize, Deserialize)]
pub struct Carryover {
    /// Of all that decides which rows are kept, and what they hold.
    pub(super) fingerprint: u64,
    /// A midnight.
    pub(super) day: i64,
    /// As the generation that left it had these.
    pub(super) windows_start: i64,
    pub(super) pushes: u64,
    pub(super) last_arrival: i64,
    pub(super) is_daily: bool,
    /// By path, those with rows from before [`Carryover::settled_until`].
    pub(super) files: BTreeMap<String, SourceFile>,
    /// Of the files that end before the `day`.
    pub(super) digest: Digest,
    pub(super) checksum: u64,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct SourceFile {
    pub version: String,
    /// Its rows' least and greatest time.
    pub first: i64,
    pub last: i64,
}

fn folder(paths: &Paths, table: &str) -> Result<PathBuf> {
    Ok(paths.history()?.join(".carried").join(table))
}

/// Makes the next publish of a stored table read all of its history.
pub fn discard_carryover(paths: &Paths, table: &str) -> Result<()> {
    let files = storage::list(&folder(paths, table)?)?;
    storage::remove_all(files.iter().map(|file| file.path.as_path()))
}

impl Carryover {
    /// One that can't be read is as good as none.
    pub(super) fn find(paths: &Paths, table: &str, fingerprint: u64) -> Option<Carryover> {
        let text = storage::read(&folder(paths, table).ok()?.join(DESCRIPTION)).ok()?;
        serde_json::from_slice(&text).ok().filter(|it: &Carryover| it.fingerprint == fingerprint)
    }

    pub(super) fn boundary(&self) -> i64 {
        self.day + MARGIN
    }

    /// It holds only while no row from before this time is added, changed or removed.
    pub(super) fn settled_until(&self) -> i64 {
        self.boundary() + MARGIN
    }

    pub(super) fn rows(&self, paths: &Paths, table: &str) -> Result<CarriedRows> {
        let path = folder(paths, table)?.join(ROWS);
        let (file, _) = storage::open(&path)?;
        storage::verify(&path, &file, self.checksum)?;
        Ok(CarriedRows::new(self.boundary(), BufReader::new(file)))
    }
}

/// A carryover while its rows are written.
pub(super) struct Draft {
    pub carryover: Carryover,
    pub rows: BufWriter<AtomicFile>,
    folder: PathBuf,
}

impl Draft {
    pub fn new(paths: &Paths, table: &str, carryover: Carryover) -> Result<Draft> {
        let folder = paths.for_writing(folder(paths, table)?)?;
        if !storage::is_url(&folder) && folder.is_dir() {
            storage::remove_abandoned(&folder)?;
        }
        let rows = BufWriter::new(AtomicFile::create(&folder.join(ROWS))?);
        Ok(Draft { carryover, rows, folder })
    }

    pub fn commit(self) -> Result<()> {
        let Draft { carryover, rows, folder } = self;
        let rows =
            rows.into_inner().map_err(|why| Error::io("write", &folder, why.into_error()))?;
        let carryover = Carryover { checksum: rows.checksum_and_size()?.0, ..carryover };
        rows.commit()?;
        let text = serde_json::to_vec(&carryover).expect("it is plain data");
        storage::write_atomically(&folder.join(DESCRIPTION), &text)
    }
}
