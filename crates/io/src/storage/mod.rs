//! Where files are: on disk, or at the URL of an object store. A `Path` may hold either.
//!
//! Every call blocks, and may be made from any thread.

mod atomic;
mod checksum;
mod cloud;
mod failure;
mod list;
mod managed;
pub(crate) mod network;
mod object;
mod path;

use std::collections::BTreeMap;
use std::fs::{self, File, Metadata};
use std::io::{ErrorKind, Seek};
use std::path::{Path, PathBuf};

use skewless_core::defs::expand_variables;
use skewless_core::{Error, Result};

pub use atomic::{AtomicFile, remove_abandoned, sync_folder, write_atomically};
pub use checksum::{damaged, verify};
pub use list::{folders, list, list_shallow, source_files};
pub use managed::check_unmanaged;
pub use object::{Revision, read_revision, write_if};
pub use path::Entry;
use path::ParsedPath;

pub fn is_url(path: &Path) -> bool {
    path::split_url(path).is_some()
}

/// What a definition in `folder` means by a path or a URL. A `file://` URL becomes a path.
///
/// `${VAR}` is read from the environment in a URL, and in text that starts with it. The result is
/// safe to show, since a URL that holds credentials is refused.
pub fn resolve(folder: &Path, written: &str) -> Result<PathBuf> {
    let expands = is_url(Path::new(written)) || written.starts_with("${");
    let path = PathBuf::from(if expands { expand_variables(written)? } else { written.into() });
    Ok(match ParsedPath::of(&path)? {
        ParsedPath::Disk(path) => folder.join(path),
        ParsedPath::Remote(_) => path,
    })
}

/// A file and its [version]. An object is downloaded whole, to a temporary file that has no name.
pub fn open(path: &Path) -> Result<(File, String)> {
    let failed = |error| Error::io("read", path.strip_prefix(".").unwrap_or(path), error);
    match ParsedPath::of(path)? {
        ParsedPath::Disk(path) => {
            let file = File::open(path).map_err(failed)?;
            file.metadata().map(|metadata| (file, version_of(&metadata))).map_err(failed)
        }
        ParsedPath::Remote(object) => {
            let (mut file, entry) = object.download(atomic::temporary_file()?)?;
            file.rewind().map_err(failed)?;
            Ok((file, entry.version))
        }
    }
}

pub fn read(path: &Path) -> Result<Vec<u8>> {
    match ParsedPath::of(path)? {
        ParsedPath::Disk(path) => fs::read(path).map_err(|error| Error::io("read", path, error)),
        ParsedPath::Remote(object) => object.download(Vec::new()).map(|(bytes, _)| bytes),
    }
}

/// `None` if there is no file. For an object, this is one HEAD request.
pub fn entry(path: &Path) -> Result<Option<Entry>> {
    match ParsedPath::of(path)? {
        ParsedPath::Remote(object) => object.entry(),
        ParsedPath::Disk(path) => match fs::metadata(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(Error::io("read", path, error)),
            Ok(file) => {
                let version = version_of(&file);
                Ok(Some(Entry { path: path.to_owned(), size: file.len(), version }))
            }
        },
    }
}

pub(crate) fn version_of(file: &Metadata) -> String {
    // A pipe has no contents to change, but its time moves with every write.
    format!("{} {:?}", file.len(), file.modified().ok().filter(|_| file.is_file()))
}

/// Text that changes whenever the file does, or `None` if there is no file.
pub fn version(path: &Path) -> Result<Option<String>> {
    Ok(entry(path)?.map(|entry| entry.version))
}

/// Removes a file, if it is there.
pub fn remove(path: &Path) -> Result<()> {
    remove_all([path])
}

/// Removes those of the files that are there, in few requests.
pub fn remove_all<'p>(paths: impl IntoIterator<Item = &'p Path>) -> Result<()> {
    let mut buckets = BTreeMap::new();
    for path in paths {
        match ParsedPath::of(path)? {
            ParsedPath::Disk(path) => match fs::remove_file(path) {
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                removed => removed.map_err(|error| Error::io("remove", path, error))?,
            },
            ParsedPath::Remote(object) => {
                object.check_is_named("remove")?;
                let key = object.key.clone();
                buckets.entry(object.bucket.clone()).or_insert((object, Vec::new())).1.push(key);
            }
        }
    }
    buckets.into_values().try_for_each(|(first, keys)| first.remove(keys))
}
