//! A table's pushed rows: a durable log of immutable files, which is part of its history.
//!
//! Pushes are numbered from 1. Each is first a segment of its own, and writing that segment is the
//! push's commit point. Compaction merges runs of files into Parquet. Replicas share the folder, and
//! take turns through file locks.

mod compact;
mod piece;

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use skewless_core::{Batch, Column, Error, Field, Kind, Result};
use skewless_io::storage::{sync_folder, write_atomically};

pub use piece::ARRIVAL;
use piece::Piece;

/// Named positions, such as Kafka offsets, that are written in one step with a push's rows.
pub type Marks = BTreeMap<String, i64>;

const FORMAT: u32 = 1;
/// No table's name starts with a dot.
const IDENTITY: &str = ".identity.json";

#[derive(Serialize, Deserialize)]
struct Identity {
    format: u32,
    /// Random, and never zero. Online tables remember whose rows they hold by it.
    id: u64,
}

#[derive(Clone)]
pub struct Log {
    history: PathBuf,
    folder: PathBuf,
}

/// The pushes so far. Their files stay while this lives.
pub struct Contents {
    pieces: Vec<Piece>,
    _lock: Option<File>,
}

/// The sole right to append to a log, and to change its online table.
pub struct Locked<'a> {
    log: &'a Log,
    pub contents: Contents,
}

impl Log {
    pub fn new(history: &Path, table: &str) -> Log {
        Log { history: history.to_owned(), folder: history.join(table) }
    }

    pub fn exists(&self) -> bool {
        self.folder.exists()
    }

    /// The history's id, or zero if nothing was ever pushed to it.
    pub fn history_id(&self) -> Result<u64> {
        let path = self.history.join(IDENTITY);
        let text = match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(0),
            read => read.map_err(|error| Error::io("read", &path, error))?,
        };
        let Identity { format, id } =
            serde_json::from_slice(&text).map_err(|error| Error::io("read", &path, error))?;
        if format > FORMAT {
            let message = format!(
                "the history in {} is in format {format}, newer than this release's",
                self.history.display()
            );
            return Err(Error::new(Kind::Io, message).hint("upgrade Skewless"));
        }
        Ok(id)
    }

    /// For reading at length, while pushes go on.
    pub fn contents(&self) -> Result<Contents> {
        if !self.exists() {
            return Ok(Contents { pieces: Vec::new(), _lock: None });
        }
        self.history_id()?;
        let reading = hold(&self.folder.join(".readers"), File::lock_shared)?;
        let _listing = hold(&self.folder.join(".writer"), File::lock_shared)?;
        Ok(Contents { pieces: piece::list(&self.folder)?.current, _lock: Some(reading) })
    }

    pub fn lock(&self) -> Result<Locked<'_>> {
        self.create()?;
        let lock = hold(&self.folder.join(".writer"), File::lock)?;
        Ok(Locked {
            log: self,
            contents: Contents { pieces: piece::list(&self.folder)?.current, _lock: Some(lock) },
        })
    }

    /// Waits for any other publish of the table. Pushes aren't held up by this.
    pub fn lock_publishing(&self) -> Result<File> {
        self.create()?;
        hold(&self.folder.join(".publisher"), File::lock)
    }

    fn create(&self) -> Result<()> {
        if !self.exists() {
            fs::create_dir_all(&self.folder)
                .map_err(|error| Error::io("create", &self.folder, error))?;
            // Made now, so that someone who may only read the folder can lock it later.
            [".readers", ".writer"]
                .iter()
                .try_for_each(|name| hold(&self.folder.join(name), |_| Ok(())).map(drop))?;
            self.history
                .ancestors()
                .take(2)
                .filter(|folder| folder.is_dir())
                .try_for_each(sync_folder)?;
        }
        Ok(())
    }
}

/// Opens a lock file and locks it. The system unlocks it when it is closed, after a crash too.
fn hold(path: &Path, lock: impl Fn(&File) -> std::io::Result<()>) -> Result<File> {
    let writable = File::options().read(true).append(true).create(true).open(path);
    let file = writable.or_else(|error| File::open(path).map_err(|_| error));
    file.and_then(|file| lock(&file).map(|()| file)).map_err(|error| Error::io("lock", path, error))
}

impl Contents {
    /// The number of the last push.
    pub fn pushes(&self) -> u64 {
        self.pieces.last().map_or(0, |piece| piece.last)
    }

    /// The files, in order. Each holds the declared columns and [`ARRIVAL`].
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.pieces.iter().map(|piece| piece.path.as_path())
    }

    pub fn marks(&self) -> Result<Marks> {
        self.pieces.last().map_or(Ok(Marks::new()), Piece::marks)
    }

    /// Visits the rows of the pushes after number `after`, in order, each with its arrival.
    pub fn read(
        &self,
        after: u64,
        fields: &[Field],
        mut visit: impl FnMut(&Batch, &Column) -> Result<()>,
    ) -> Result<()> {
        self.pieces
            .iter()
            .filter(|piece| piece.last > after)
            .try_for_each(|piece| piece.read(after, fields, &mut visit))
    }
}

impl Locked<'_> {
    /// The history's id, which it gets now if it has none.
    pub fn claim_id(&self) -> Result<u64> {
        if self.log.history_id()? == 0 {
            // Another table's first push may be doing the same.
            let _naming = hold(&self.log.history.join(".naming"), File::lock)?;
            if self.log.history_id()? == 0 {
                let identity = Identity { format: FORMAT, id: fastrand::u64(1..) };
                write_atomically(
                    &self.log.history.join(IDENTITY),
                    &serde_json::to_vec(&identity).expect("it is plain data"),
                )?;
            }
        }
        self.log.history_id()
    }

    /// Makes a push durable, and returns its number. `arrival` is `None` for a backfill.
    pub fn append(
        &mut self,
        fields: &[Field],
        rows: &Batch,
        arrival: Option<i64>,
        marks: &Marks,
    ) -> Result<u64> {
        let number = self.contents.pushes() + 1;
        self.contents.pieces.push(Piece::write_segment(
            &self.log.folder,
            number,
            fields,
            rows,
            arrival,
            marks,
        )?);
        Ok(number)
    }
}
