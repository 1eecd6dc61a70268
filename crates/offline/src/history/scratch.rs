//! One command's folder for spills and for the results of queries.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use skewless_core::{Error, Result};
use skewless_registry::Paths;
use tempfile::TempDir;

const PREFIX: &str = "skewless-scratch-";
/// Locked for as long as the folder is in use.
const IN_USE: &str = "in-use";

/// It is made when first asked for, and removed when dropped, or by a later command after a crash.
pub(crate) struct ScratchFolder {
    paths: Paths,
    made: Mutex<Option<(TempDir, File)>>,
    files: AtomicUsize,
}

impl ScratchFolder {
    pub fn new(paths: &Paths) -> ScratchFolder {
        ScratchFolder { paths: paths.clone(), made: Mutex::default(), files: AtomicUsize::new(0) }
    }

    pub fn folder(&self) -> Result<PathBuf> {
        let mut made = self.made.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((folder, _)) = &*made {
            return Ok(folder.path().to_owned());
        }
        // Not the system's own, which is often memory.
        let parent = match std::env::var_os("SKEWLESS_SCRATCH") {
            Some(folder) => folder.into(),
            None => self.paths.state("scratch")?,
        };
        let make = || {
            fs::create_dir_all(&parent)?;
            sweep(&parent)?;
            let folder = tempfile::Builder::new().prefix(PREFIX).tempdir_in(&parent)?;
            let in_use = File::create(folder.path().join(IN_USE))?;
            in_use.lock().map(|()| (folder, in_use))
        };
        let new = make().map_err(|error| {
            Error::io("write in", &parent, error)
                .hint("set SKEWLESS_SCRATCH to a folder for temporary files")
        })?;
        Ok(made.insert(new).0.path().to_owned())
    }

    /// A name that no file has yet.
    #[cfg_attr(not(feature = "sql"), expect(dead_code))]
    pub fn file(&self, extension: &str) -> Result<PathBuf> {
        Ok(self
            .folder()?
            .join(format!("{}.{extension}", self.files.fetch_add(1, Ordering::Relaxed))))
    }

    /// Keeps the files until this process ends, for work that goes on after the command.
    pub fn keep(&self) {
        std::mem::forget(self.made.lock().unwrap_or_else(PoisonError::into_inner).take());
    }
}

fn sweep(parent: &Path) -> std::io::Result<()> {
    // A new folder is unlocked for a moment.
    const LEAST_AGE: Duration = Duration::from_secs(10);
    let is_abandoned = |folder: &Path| {
        let in_use = File::open(folder.join(IN_USE)).ok()?;
        let age = in_use.metadata().ok()?.modified().ok()?.elapsed().ok()?;
        Some(age > LEAST_AGE && in_use.try_lock().is_ok())
    };
    for entry in parent.read_dir()?.flatten() {
        if entry.file_name().to_string_lossy().starts_with(PREFIX)
            && is_abandoned(&entry.path()) == Some(true)
        {
            // Another command may be sweeping too.
            fs::remove_dir_all(entry.path()).ok();
        }
    }
    Ok(())
}
