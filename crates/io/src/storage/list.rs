//! Which files a folder holds, and which a table's `source` names.

use std::path::{Path, PathBuf};

use glob::{MatchOptions, Pattern};
use skewless_core::{Error, Result};

use super::failure::ABSENT;
use super::place::{Object, Place};
use super::{Entry, entry, resolve};

/// Every file in a folder or under a prefix, at any depth, in path order. An absent folder has none.
pub fn list(folder: &Path) -> Result<Vec<Entry>> {
    let mut entries = match Place::of(folder)? {
        Place::Remote(prefix) => prefix.list()?,
        Place::Disk(folder) if !folder.is_dir() => Vec::new(),
        Place::Disk(folder) => {
            let mut files = Vec::new();
            collect(folder.to_owned(), |_| false, &mut files)?;
            files.iter().filter_map(|file| entry(file).transpose()).collect::<Result<_>>()?
        }
    };
    entries.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(entries)
}

/// The files of a `source`, in path order: a file, everything in a folder, or a glob's matches.
///
/// Names that start with `.` or `_` are other tools' bookkeeping, and are passed over.
pub fn source_files(folder: &Path, source: &str) -> Result<Vec<PathBuf>> {
    let (path, written) = (resolve(folder, source)?, resolve(Path::new(""), source)?);
    let mut files = match Place::of(&path)? {
        Place::Disk(_) => on_disk(folder, &written)?,
        Place::Remote(object) => in_store(&object)?,
    };
    if files.is_empty() {
        return Err(Error::io("read", &path, ABSENT));
    }
    files.sort();
    files.dedup();
    Ok(files)
}

fn on_disk(folder: &Path, source: &Path) -> Result<Vec<PathBuf>> {
    let (path, mut files) = (folder.join(source), Vec::new());
    if path.exists() {
        return collect(path, is_bookkeeping, &mut files).map(|()| files);
    }
    let pattern = Path::new(&Pattern::escape(&folder.to_string_lossy())).join(source);
    let matches =
        glob::glob(&pattern.to_string_lossy()).map_err(|error| Error::io("list", &path, error))?;
    for found in matches {
        let found = found.map_err(|error| Error::io("list", &path, error))?;
        if !is_passed_over(&found, &path) {
            collect(found, is_bookkeeping, &mut files)?;
        }
    }
    Ok(files)
}

fn in_store(source: &Object) -> Result<Vec<PathBuf>> {
    let url = source.url();
    // An empty object may stand for a folder.
    let itself = source.entry()?;
    if itself.as_ref().is_some_and(|object| object.size > 0) {
        return Ok(vec![url]);
    }
    let mut entries = source.list()?;
    let is_wild = |text: &str| text.contains(['*', '?', '[']);
    if entries.is_empty() && is_wild(source.key.as_ref()) {
        let fixed = source.key.parts().take_while(|part| !is_wild(part.as_ref()));
        let pattern =
            Pattern::new(&url.to_string_lossy()).map_err(|error| Error::io("list", &url, error))?;
        let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
        entries = source.with_key(fixed.collect()).list()?;
        entries.retain(|entry| {
            entry.path.ancestors().any(|part| pattern.matches_path_with(part, options))
        });
    } else if entries.is_empty() {
        entries.extend(itself);
    }
    let is_empty_folder = |entry: &Entry| entry.size == 0 && entry.path.extension().is_none();
    entries.retain(|entry| !is_empty_folder(entry) && !is_passed_over(&entry.path, &url));
    Ok(entries.into_iter().map(|entry| entry.path).collect())
}

fn collect(path: PathBuf, skips: fn(&Path) -> bool, files: &mut Vec<PathBuf>) -> Result<()> {
    if !path.is_dir() {
        files.push(path);
        return Ok(());
    }
    let failed = |error| Error::io("list", &path, error);
    for entry in path.read_dir().map_err(failed)? {
        let entry = entry.map_err(failed)?.path();
        if !skips(&entry) {
            collect(entry, skips, files)?;
        }
    }
    Ok(())
}

/// As far up as the source doesn't spell out, since `**` also enters a job's `_temporary`.
fn is_passed_over(found: &Path, source: &Path) -> bool {
    found.ancestors().any(|part| !source.starts_with(part) && is_bookkeeping(part))
}

fn is_bookkeeping(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(['.', '_']))
}
