//! Where files are: on disk, or at the URL of an object store. A `Path` may hold either.

mod atomic;
mod list;

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use skewless_core::{Error, Result};

pub use atomic::{AtomicFile, remove_abandoned, sync_folder, write_atomically};
pub use list::source_files;

pub fn is_url(path: &Path) -> bool {
    path.to_string_lossy().contains("://")
}

/// What a definition in `folder` means by a path or a URL.
pub fn resolve(folder: &Path, written: &str) -> Result<PathBuf> {
    Ok(folder.join(written))
}

pub fn open(path: &Path) -> Result<File> {
    File::open(path)
        .map_err(|error| Error::io("read", path.strip_prefix(".").unwrap_or(path), error))
}

pub fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).map_err(|error| Error::io("read", path, error))
}

/// Text that changes whenever the file does, or `None` if there is no file.
pub fn version(path: &Path) -> Result<Option<String>> {
    match fs::metadata(path) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(Error::io("read", path, error)),
        Ok(file) => Ok(Some(format!("{} {:?}", file.len(), file.modified().ok()))),
    }
}
