//! The files that definitions were read from, so that an edit can be noticed without reading them again.

use std::collections::BTreeMap;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::time;

/// Some file systems keep times no finer than this, so a second write may leave them as they were.
const COARSEST_SECONDS: u64 = 2;

#[derive(Clone, Default)]
pub struct FilesRead {
    files: BTreeMap<PathBuf, Stamp>,
    /// Each glob, with what it matched.
    globs: BTreeMap<String, Vec<PathBuf>>,
}

#[derive(Clone)]
struct Stamp {
    /// The inode, the size and the time of the last change. `None` if there is no file.
    metadata: Option<(u64, u64, i64, i64)>,
    /// Only of a file that has just been written.
    digest: Option<u64>,
}

impl FilesRead {
    /// Call it before the file is read, or the folder listed. Neither has to exist.
    pub fn note(&mut self, path: &Path) {
        self.files.entry(path.to_owned()).or_insert_with(|| Stamp::of(path));
    }

    pub(super) fn note_glob(&mut self, pattern: &str, matches: &[PathBuf]) {
        self.globs.insert(pattern.to_owned(), matches.to_vec());
    }

    /// Whether anything has changed since it was noted, or since the last call.
    pub fn refresh(&mut self) -> bool {
        let mut has_changed = false;
        for (path, then) in &mut self.files {
            let now = Stamp::of(path);
            has_changed |= now.metadata != then.metadata
                || (then.digest.is_some() && then.digest != now.digest.or_else(|| digest(path)));
            *then = now;
        }
        for (pattern, then) in &mut self.globs {
            let now: Vec<_> = glob::glob(pattern).into_iter().flatten().flatten().collect();
            has_changed |= now != *then;
            *then = now;
        }
        has_changed
    }

    /// Whether `other` has noted every file that this has.
    pub fn is_within(&self, other: &FilesRead) -> bool {
        self.files.keys().all(|path| other.files.contains_key(path))
    }
}

impl Stamp {
    fn of(path: &Path) -> Stamp {
        let Ok(file) = fs::metadata(path) else { return Stamp { metadata: None, digest: None } };
        let is_recent = file.ctime().abs_diff(time::now() / time::SECOND) <= COARSEST_SECONDS;
        Stamp {
            metadata: Some((file.ino(), file.len(), file.ctime(), file.ctime_nsec())),
            digest: (is_recent && file.is_file()).then(|| digest(path)).flatten(),
        }
    }
}

fn digest(path: &Path) -> Option<u64> {
    let mut hasher = DefaultHasher::new();
    fs::read(path).ok()?.hash(&mut hasher);
    Some(hasher.finish())
}
