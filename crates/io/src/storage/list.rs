//! Which files a folder holds, and which a table's `source` names.

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use glob::{MatchOptions, Pattern};
use skewless_core::{Error, Kind, Result};

use super::failure::absent;
use super::path::{Object, ParsedPath};
use super::{Entry, check_unmanaged, entry, resolve, version_of};

/// Every file in a folder or under a prefix, at any depth, in path order. An absent folder has none.
pub fn list(folder: &Path) -> Result<Vec<Entry>> {
    let mut entries = match ParsedPath::of(folder)? {
        ParsedPath::Remote(prefix) => prefix.list()?,
        ParsedPath::Disk(folder) if !folder.is_dir() => Vec::new(),
        ParsedPath::Disk(folder) => {
            let mut files = Vec::new();
            collect(folder.to_owned(), |_| false, &mut files)?;
            files.iter().filter_map(|file| entry(file).transpose()).collect::<Result<_>>()?
        }
    };
    entries.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(entries)
}

/// The files right in a folder, in no order. It costs nothing for what its subfolders hold.
pub fn list_shallow(folder: &Path) -> Result<Vec<Entry>> {
    let folder = match ParsedPath::of(folder)? {
        ParsedPath::Remote(prefix) => return prefix.list_shallow(),
        ParsedPath::Disk(folder) if !folder.is_dir() => return Ok(Vec::new()),
        ParsedPath::Disk(folder) => folder,
    };
    let (failed, mut entries) = (|error| Error::io("list", folder, error), Vec::new());
    for found in folder.read_dir().map_err(failed)? {
        let path = found.map_err(failed)?.path();
        match path.metadata() {
            Ok(file) if file.is_dir() => {}
            Ok(file) => entries.push(Entry { size: file.len(), version: version_of(&file), path }),
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) => return Err(Error::io("read", &path, error)),
        }
    }
    Ok(entries)
}

/// The names of the folders just below a folder or a prefix, in order.
pub fn folders(folder: &Path) -> Result<BTreeSet<String>> {
    match ParsedPath::of(folder)? {
        ParsedPath::Remote(prefix) => prefix.folders(),
        ParsedPath::Disk(folder) if !folder.is_dir() => Ok(BTreeSet::new()),
        ParsedPath::Disk(folder) => {
            let entries = folder.read_dir().and_then(Iterator::collect::<std::io::Result<Vec<_>>>);
            let entries = entries.map_err(|error| Error::io("list", folder, error))?.into_iter();
            let folders = entries.filter(|entry| entry.path().is_dir());
            Ok(folders.map(|entry| entry.file_name().to_string_lossy().into()).collect())
        }
    }
}

/// The files of a `source`, in path order: a file, everything in a folder, or a glob's matches.
///
/// Other tools' bookkeeping is passed over. The files of a [managed table](super::managed) are
/// refused, unless one is named in full.
pub fn source_files(folder: &Path, source: &str) -> Result<Vec<Entry>> {
    let (path, written) = (resolve(folder, source)?, resolve(Path::new(""), source)?);
    let mut files = match ParsedPath::of(&path)? {
        ParsedPath::Disk(_) => on_disk(folder, &written)?,
        ParsedPath::Remote(object) => in_store(&object)?,
    };
    if files.is_empty() {
        return Err(Error::io("read", &path, absent()));
    }
    files.sort_by(|a, b| a.path.cmp(&b.path));
    files.dedup_by(|a, b| a.path == b.path);
    Ok(files)
}

fn on_disk(folder: &Path, source: &Path) -> Result<Vec<Entry>> {
    let (path, mut files) = (folder.join(source), Vec::new());
    if path.is_dir() {
        collect(path, is_bookkeeping, &mut files)?;
    } else if path.exists() {
        return Ok(Vec::from_iter(entry(&path)?));
    } else {
        let pattern = Path::new(&Pattern::escape(&folder.to_string_lossy())).join(source);
        let matches = glob::glob(&pattern.to_string_lossy())
            .map_err(|error| Error::io("list", &path, error))?;
        for found in matches {
            let found = found.map_err(|error| Error::io("list", &path, error))?;
            if !is_passed_over(&found, &path) {
                collect(found, is_bookkeeping, &mut files)?;
            }
        }
    }
    // A link, or the working folder, may be inside a table.
    let real = |file: &PathBuf| file.canonicalize().map_err(|error| Error::io("read", file, error));
    check_unmanaged(&files.iter().map(real).collect::<Result<Vec<_>>>()?, |log, sign| {
        let mut files = log.read_dir().into_iter().flatten().flatten();
        Ok(files.any(|file| sign(&file.file_name().to_string_lossy())))
    })?;
    let described = |file: &PathBuf| entry(file)?.ok_or_else(|| Error::io("read", file, absent()));
    let mut entries = files.iter().map(described).collect::<Result<Vec<_>>>()?;
    entries.retain(|entry| !is_marker(entry));
    Ok(entries)
}

fn in_store(source: &Object) -> Result<Vec<Entry>> {
    let url = source.url();
    // An empty object may stand for a folder.
    let itself = source.entry()?;
    if let Some(object) = itself.clone().filter(|object| object.size > 0) {
        return Ok(vec![object]);
    }
    let (mut prefix, mut all) = (source.clone(), source.list()?);
    let mut entries = all.clone();
    let is_wild = |text: &str| text.contains(['*', '?', '[']);
    if all.is_empty() && is_wild(source.key.as_ref()) {
        let fixed = source.key.parts().take_while(|part| !is_wild(part.as_ref()));
        let pattern =
            Pattern::new(&url.to_string_lossy()).map_err(|error| Error::io("list", &url, error))?;
        let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
        prefix = source.with_key(fixed.collect());
        all = prefix.list()?;
        let is_matched = |entry: &&Entry| {
            entry.path.ancestors().any(|part| pattern.matches_path_with(part, options))
        };
        entries.extend(all.iter().filter(is_matched).cloned());
    } else if all.is_empty() {
        entries.extend(itself);
    }
    entries.retain(|entry| !is_marker(entry) && !is_passed_over(&entry.path, &url));

    let files: Vec<_> = entries.iter().map(|entry| entry.path.clone()).collect();
    let (prefix, listed) = (prefix.url(), BTreeSet::from_iter(all.into_iter().map(|it| it.path)));
    check_unmanaged(&files, |log, sign| match ParsedPath::of(log)? {
        // Credentials that reach only the source can't see what is above it.
        ParsedPath::Remote(log) if !log.url().starts_with(&prefix) => log
            .holds(sign)
            .or_else(|error| if error.kind() == Kind::Io { Ok(false) } else { Err(error) }),
        _ => Ok((listed.range(log.to_owned()..).take_while(|file| file.starts_with(log)))
            .any(|file| sign(&file.file_name().unwrap_or_default().to_string_lossy()))),
    })?;
    Ok(entries)
}

/// It stands for a folder, or for a task that had no rows to write.
fn is_marker(entry: &Entry) -> bool {
    entry.size == 0 && entry.path.extension().is_none()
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
    /// Hadoop's folders and unfinished copies, and what Athena leaves beside a result.
    const ENDINGS: [&str; 3] = ["_$folder$", "._COPYING_", ".csv.metadata"];
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    // `_day=2024-03-01` is a partition.
    name.starts_with('.')
        || (name.starts_with('_') && !name.contains('='))
        || ENDINGS.iter().any(|ending| name.ends_with(ending))
}
