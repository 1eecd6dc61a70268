//! Notices that a file has changed since it was listed, so that no half-written one is taken as whole.

use std::fs::File;
use std::path::{Path, PathBuf};

use skewless_core::{Error, Result};

use crate::chunks::Batches;
use crate::storage::{self, version_of};

/// It follows the file that was opened. A new one that is renamed to its path disturbs nothing.
pub(super) struct Watch {
    path: PathBuf,
    file: File,
    version: String,
}

impl Watch {
    pub fn open(path: &Path, listed: Option<&str>) -> Result<(File, Watch)> {
        let (file, found) = storage::open(path)?;
        if listed.is_some_and(|listed| listed != found) {
            return Err(changed());
        }
        let failed = |error| Error::io("read", path, error);
        let version = match storage::is_url(path) {
            true => version_of(&file.metadata().map_err(failed)?),
            false => found,
        };
        Ok((file.try_clone().map_err(failed)?, Watch { path: path.to_owned(), file, version }))
    }

    pub fn check(&self) -> Result<()> {
        let now = self.file.metadata().map_err(|error| Error::io("read", &self.path, error))?;
        if version_of(&now) == self.version { Ok(()) } else { Err(changed()) }
    }

    /// Checks after each batch and at the end. A change goes before an error that it may have caused.
    pub fn over(self, batches: Batches) -> Batches {
        let mut unchanged = Some(batches);
        Box::new(std::iter::from_fn(move || {
            let mut batches = unchanged.take()?;
            let batch = batches.next();
            if let Err(changed) = self.check() {
                return Some(Err(changed));
            }
            unchanged = batch.is_some().then_some(batches);
            batch
        }))
    }
}

pub(super) fn changed() -> Error {
    Error::input("it changed while it was being read")
        .hint("run this again once it is whole; a job should write under a name that starts with `.`, then rename")
}
