//! Removes the dead letters that hold an erased value.

use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::path::Path;

use skewless_core::{Error, Result};
use skewless_io::{AtomicFile, storage};
use skewless_registry::Registry;
use skewless_tables::Erased;

use super::dead_letters::{self, SET_ASIDE};
use super::erased_letters::LetterFilter;
use super::replay::claim;
use crate::topic::Message;

/// Returns how many went.
pub fn erase_dead_letters(registry: &Registry, erased: &Erased) -> Result<usize> {
    let mut removed = 0;
    for storage::Entry { path, .. } in storage::list(&dead_letters::folder(registry)?)? {
        let extension = path.extension().unwrap_or_default().to_string_lossy();
        let is_set_aside = extension.starts_with(SET_ASIDE);
        if extension != "jsonl" && !is_set_aside {
            continue;
        }
        let _lock = dead_letters::lock(&path).map_err(|error| Error::io("lock", &path, error))?;
        let Some(file) = claim(&path)? else { continue };
        let table = path.file_stem().unwrap_or_default().to_string_lossy();
        let filter = LetterFilter::new(registry, &table);
        let mut holds_erased = filter.finder(erased);
        removed += rewrite(&path, &file, is_set_aside, |line| {
            // A line that is no letter may be the start of one.
            let unparsed = || Message::new(0, 0, None, Some(line.to_vec()));
            holds_erased(&dead_letters::parse(line).map_or_else(unparsed, |(_, message)| message))
        })?;
    }
    Ok(removed)
}

/// A replay counts its file's lines, so in that file a letter `leaves_blank`.
fn rewrite(
    path: &Path,
    file: &File,
    leaves_blank: bool,
    mut goes: impl FnMut(&[u8]) -> bool,
) -> Result<usize> {
    let (mut new, mut removed) = (BufWriter::new(AtomicFile::create(path)?), 0);
    let failed = |error| Error::io("rewrite", path, error);
    for line in BufReader::new(file).split(b'\n') {
        let mut line = line.map_err(failed)?;
        if goes(&line) {
            removed += 1;
            line.clear();
        }
        if leaves_blank || !line.is_empty() {
            line.push(b'\n');
            new.write_all(&line).map_err(failed)?;
        }
    }
    let new = new.into_inner().map_err(|error| failed(error.into_error()))?;
    if removed > 0 { new.commit().map(|()| removed) } else { Ok(0) }
}
