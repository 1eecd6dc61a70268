//! Which files a table's `source` names.

use std::path::{Path, PathBuf};

use skewless_core::{Error, Result};

/// The files of a `source`, in path order: a file, everything in a folder, or a glob's matches.
///
/// Names that start with `.` or `_` are other tools' bookkeeping, and are passed over.
pub fn source_files(folder: &Path, source: &str) -> Result<Vec<PathBuf>> {
    let path = folder.join(source);
    let mut files = Vec::new();
    if path.exists() {
        collect(path.clone(), &mut files)?;
    } else {
        let pattern = Path::new(&glob::Pattern::escape(&folder.to_string_lossy())).join(source);
        let matches = glob::glob(&pattern.to_string_lossy())
            .map_err(|error| Error::io("list", &path, error))?;
        for found in matches {
            let found = found.map_err(|error| Error::io("list", &path, error))?;
            // As far up as the pattern reaches, since `**` also enters a job's `_temporary`.
            let wild = |part: &Path| !path.starts_with(part) && is_bookkeeping(part);
            if !found.ancestors().any(wild) {
                collect(found, &mut files)?;
            }
        }
    }
    if files.is_empty() {
        return Err(Error::io("read", &path, "there is no such file"));
    }
    files.sort();
    files.dedup();
    Ok(files)
}

fn collect(path: PathBuf, files: &mut Vec<PathBuf>) -> Result<()> {
    if !path.is_dir() {
        files.push(path);
        return Ok(());
    }
    let failed = |error| Error::io("list", &path, error);
    for entry in path.read_dir().map_err(failed)? {
        let entry = entry.map_err(failed)?.path();
        if !is_bookkeeping(&entry) {
            collect(entry, files)?;
        }
    }
    Ok(())
}

fn is_bookkeeping(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(['.', '_']))
}
