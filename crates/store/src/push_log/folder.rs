//! A log in a folder. Writing a segment is a push's commit point, and file locks keep writers apart.

use std::fs::{self, File, TryLockError};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use skewless_core::{Error, Kind, Result};
use skewless_io::RowFilter;
use skewless_io::storage::{remove_abandoned, remove_all, sync_folder, write_atomically};

use super::bucket::MANIFEST;
use super::compact::runs_to_merge;
use super::identity;
use super::log_file::{self, Listing, LogFile};
use super::removal::without_rows;
use super::write::{self, Push};
use crate::file_lock;

const ONLINE: &str = ".online";

#[derive(Clone)]
pub(super) struct Folder {
    history: PathBuf,
    path: PathBuf,
}

/// A log's files, which stay in place while the lock is held.
pub(super) struct Held {
    pub files: Vec<LogFile>,
    _lock: Option<File>,
}

impl Folder {
    pub fn new(history: &Path, table: &str) -> Folder {
        Folder { history: history.to_owned(), path: history.join(table) }
    }

    pub fn history_id(&self) -> Result<u64> {
        let path = identity::path(&self.history);
        match fs::read(&path) {
            Ok(text) => identity::id_in(&self.history, &text),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(0),
            Err(error) => Err(Error::io("read", &path, error)),
        }
    }

    pub fn name_history(&self) -> Result<()> {
        // Another table's first push may be doing the same.
        let _naming = self.hold(&self.history.join(".naming"), File::try_lock)?;
        if self.history_id()? == 0 {
            write_atomically(&identity::path(&self.history), &identity::new())?;
        }
        Ok(())
    }

    pub fn read(&self) -> Result<Held> {
        if !self.path.exists() {
            return Ok(Held { files: Vec::new(), _lock: None });
        }
        self.history_id()?;
        let reading = self.hold(&self.path.join(".readers"), File::try_lock_shared)?;
        let _listing = self.hold(&self.path.join(".writer"), File::try_lock_shared)?;
        Ok(Held { files: self.list()?.current, _lock: Some(reading) })
    }

    pub fn lock(&self) -> Result<Held> {
        self.create()?;
        let lock = self.hold(&self.path.join(".writer"), File::try_lock)?;
        Ok(Held { files: self.list()?.current, _lock: Some(lock) })
    }

    pub fn lock_publishing(&self) -> Result<File> {
        self.create()?;
        // A publish may take hours.
        self.wait_for(".publisher")
    }

    pub fn append(&self, number: u64, push: &Push<'_>) -> Result<LogFile> {
        self.raise_format()?;
        push.write(&self.path, number, None).map_err(|error| {
            // The segment may have got its name, and then failed to reach the disk.
            match self.list().map(|listing| log_file::last_push(&listing.current)) {
                Ok(last) if last < number => error,
                _ => log_file::in_doubt(error),
            }
        })
    }

    pub fn restamp(&self, last: &LogFile, arrival: i64) -> Result<LogFile> {
        self.raise_format()?;
        write::restamp(last, arrival, None)
    }

    /// It needn't be durable: it matters only if the store loses a write that this machine saw.
    pub fn note_online(&self, push: u64) {
        drop(fs::write(self.path.join(ONLINE), push.to_string()));
    }

    pub fn last_online(&self) -> u64 {
        fs::read_to_string(self.path.join(ONLINE)).map_or(0, |text| text.parse().unwrap_or(0))
    }

    /// An older release would pass over the files that this one writes, so it must refuse the history.
    pub(super) fn raise_format(&self) -> Result<()> {
        let path = identity::path(&self.history);
        match fs::read(&path) {
            Ok(text) => match identity::encode(identity::id_in(&self.history, &text)?) {
                raised if raised == text => Ok(()),
                raised => write_atomically(&path, &raised),
            },
            Err(_) => self.name_history(),
        }
    }

    pub fn compact(&self, pushes: u64) -> Result<()> {
        if !self.path.exists() {
            return Ok(());
        }
        let compacting = file_lock::open(&self.path.join(".compactor"))?;
        if compacting.try_lock().is_err() {
            return Ok(());
        }
        let held = self.read()?;
        for run in runs_to_merge(&held.files, pushes)? {
            self.raise_format()?;
            write::merge(run, None)?;
        }
        drop(held);
        self.remove_leftovers()
    }

    /// Returns how many rows went.
    pub fn remove_rows(&self, filter: &dyn RowFilter) -> Result<usize> {
        let may_lose_rows =
            |file: &LogFile| !file.summary().is_ok_and(|it| !filter.may_drop(&it.times));
        if !self.read()?.files.iter().any(may_lose_rows) {
            return Ok(0);
        }
        // With this held, no file is merged or deleted, and only the last one can be revised.
        let _compacting = self.hold(&self.path.join(".compactor"), File::try_lock)?;
        let remove = |file: &LogFile| {
            self.raise_format()?;
            Ok(without_rows(file, filter, None, || Ok(()))?.map_or(0, |(_, removed)| removed))
        };
        let mut files = self.lock()?.files;
        let Some(last) = files.pop() else { return Ok(0) };
        let mut removed = files.iter().map(remove).sum::<Result<usize>>()?;
        let writing = self.lock()?;
        removed += (writing.files.iter().filter(|file| file.name.first == last.name.first))
            .map(remove)
            .sum::<Result<usize>>()?;
        drop(writing);
        self.remove_leftovers().map(|()| removed)
    }

    /// Waits for those who may be reading the files that are no longer part of it, and deletes them.
    pub fn purge(&self) -> Result<()> {
        if !self.path.exists() {
            return Ok(());
        }
        let _compacting = self.wait_for(".compactor")?;
        let _no_readers = self.wait_for(".readers")?;
        let _writing = self.lock()?;
        remove_all(self.list()?.merged.iter().map(|file| file.path.as_path()))?;
        remove_abandoned(&self.path)
    }

    /// Removes merged files, unless someone may be reading them, and what a crash left half written.
    fn remove_leftovers(&self) -> Result<()> {
        let (_writing, readers) = (self.lock()?, file_lock::open(&self.path.join(".readers"))?);
        if readers.try_lock().is_ok() {
            remove_all(self.list()?.merged.iter().map(|file| file.path.as_path()))?;
        }
        // With both locks held, no one else is writing here.
        remove_abandoned(&self.path)
    }

    /// For a lock that others may rightly keep for long.
    fn wait_for(&self, name: &str) -> Result<File> {
        let path = self.path.join(name);
        let file = file_lock::open(&path)?;
        file.lock().map(|()| file).map_err(|error| Error::io("lock", &path, error))
    }

    fn hold(&self, path: &Path, try_lock: fn(&File) -> Result<(), TryLockError>) -> Result<File> {
        let table = self.path.file_name().unwrap_or_default().display();
        file_lock::hold(path, || format!("the push log of table `{table}`"), try_lock)
    }

    fn list(&self) -> Result<Listing> {
        let failed = |error| Error::io("list", &self.path, error);
        let mut files = Vec::new();
        for entry in self.path.read_dir().map_err(failed)? {
            let path = entry.map_err(failed)?.path();
            if path.ends_with(MANIFEST) {
                let message = format!(
                    "the history in {} was written in an object store",
                    self.path.display()
                );
                return Err(Error::new(Kind::Io, message)
                    .hint("copy it back to one, and set `[history] url` to that"));
            }
            files.extend(LogFile::named(path).filter(|file| file.name.tag.is_none()));
        }
        log_file::arrange(files, &self.path)
    }

    fn create(&self) -> Result<()> {
        if !self.path.exists() {
            fs::create_dir_all(&self.path)
                .map_err(|error| Error::io("create", &self.path, error))?;
            // Made now, so that someone who may only read the folder can lock it later.
            [".readers", ".writer"]
                .iter()
                .try_for_each(|name| file_lock::open(&self.path.join(name)).map(drop))?;
            self.history
                .ancestors()
                .take(2)
                .filter(|folder| folder.is_dir())
                .try_for_each(sync_folder)?;
        }
        Ok(())
    }
}
