//! Files that appear whole or not at all.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use skewless_core::{Error, Kind, Result};
use tempfile::NamedTempFile;

use super::checksum::checksum;
use super::path::{Object, ParsedPath};

const PREFIX: &str = ".skewless-";

/// Nothing is seen at its path, and nothing is left behind, unless it is committed.
pub struct AtomicFile(Draft);

enum Draft {
    /// Under a hidden name beside its path.
    Disk(PathBuf, NamedTempFile),
    Remote(Object, File),
}

impl AtomicFile {
    pub fn create(path: &Path) -> Result<AtomicFile> {
        Ok(AtomicFile(match ParsedPath::of(path)? {
            ParsedPath::Disk(path) => Draft::Disk(path.to_owned(), create_beside(path)?),
            ParsedPath::Remote(object) => {
                object.check_is_named("write")?;
                Draft::Remote(object, temporary_file()?)
            }
        }))
    }

    /// Of what has been written. Nothing more may be written after this.
    pub fn checksum_and_size(&self) -> Result<(u64, u64)> {
        let file = match &self.0 {
            Draft::Disk(_, file) => file.as_file(),
            Draft::Remote(_, file) => file,
        };
        let measured = checksum(file).and_then(|checksum| Ok((checksum, file.metadata()?.len())));
        measured.map_err(|error| Error::wrap(Kind::Io, error).context("can't read a new file back"))
    }

    /// Commits it under another name in the same folder.
    pub fn commit_as(mut self, path: &Path) -> Result<()> {
        match (&mut self.0, ParsedPath::of(path)?) {
            (Draft::Disk(old, _), ParsedPath::Disk(new)) => *old = new.to_owned(),
            (Draft::Remote(old, _), ParsedPath::Remote(new)) => *old = new,
            _ => unreachable!("both names are in one folder"),
        }
        self.commit()
    }

    /// Makes the file durable, in place of any file at its path.
    pub fn commit(self) -> Result<()> {
        match self.0 {
            Draft::Remote(object, file) => object.upload(file),
            Draft::Disk(path, file) => {
                let failed = |error| Error::io("write", &path, error);
                file.as_file().sync_all().map_err(failed)?;
                file.persist(&path).map_err(|error| failed(error.error))?;
                sync_folder(folder_of(&path))
            }
        }
    }
}

fn create_beside(path: &Path) -> Result<NamedTempFile> {
    let failed =
        |error: io::Error| Error::io("write", path, error.kind().to_string()).caused_by(error);
    if path.is_dir() {
        return Err(failed(io::ErrorKind::IsADirectory.into()));
    }
    fs::create_dir_all(folder_of(path)).map_err(failed)?;
    // Opened by hand to get the usual permissions, not a temporary file's.
    let file = tempfile::Builder::new()
        .prefix(PREFIX)
        .make_in(folder_of(path), |path| File::create_new(path));
    let file = file.map_err(failed)?;
    if let Ok(replaced) = fs::metadata(path) {
        file.as_file().set_permissions(replaced.permissions()).map_err(failed)?;
    }
    Ok(file)
}

impl Write for AtomicFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match &mut self.0 {
            Draft::Disk(_, file) => file.as_file_mut().write(bytes),
            Draft::Remote(_, file) => file.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    let mut file = AtomicFile::create(path)?;
    file.write_all(bytes).map_err(|error| Error::io("write", path, error))?;
    file.commit()
}

/// Removes the files that killed processes were writing in a folder. No one may be writing there.
pub fn remove_abandoned(folder: &Path) -> Result<()> {
    let failed = |error| Error::io("tidy", folder, error);
    for entry in folder.read_dir().map_err(failed)? {
        let entry = entry.map_err(failed)?;
        if entry.file_name().to_string_lossy().starts_with(PREFIX) {
            fs::remove_file(entry.path()).map_err(failed)?;
        }
    }
    Ok(())
}

/// Makes the names in a folder durable.
pub fn sync_folder(folder: &Path) -> Result<()> {
    File::open(folder)
        .and_then(|folder| folder.sync_all())
        .map_err(|error| Error::io("sync", folder, error))
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

pub(super) fn temporary_file() -> Result<File> {
    tempfile::tempfile().map_err(|error| {
        Error::io("make a temporary file in", &std::env::temp_dir(), error)
            .hint("set TMPDIR to a folder that can be written")
    })
}
