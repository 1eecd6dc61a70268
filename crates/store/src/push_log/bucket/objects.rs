//! Finds a log's objects, and changes its manifest by compare-and-swap.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use skewless_core::{Error, Kind, Result};
use skewless_io::storage::{self, Revision, read_revision, write_if};

use super::lease::Lease;
use super::manifest::Manifest;
use super::probe;
use crate::backoff::Backoff;
use crate::push_log::identity;
use crate::push_log::log_file::{self, LogFile};

pub(in crate::push_log) const MANIFEST: &str = "manifest.json";

pub(in crate::push_log) struct Bucket {
    pub(super) history: PathBuf,
    pub(super) folder: PathBuf,
    id: OnceLock<u64>,
    /// Whether a listing has shown that no log was copied here.
    began_empty: AtomicBool,
    /// This process's own writers needn't race one another.
    pub(super) writer: Mutex<()>,
    /// The last push that this process knows to have gone online.
    pub last_online: AtomicU64,
}

/// The log at one moment.
#[derive(Clone)]
pub(in crate::push_log) struct Seen {
    pub manifest: Manifest,
    pub files: Vec<LogFile>,
    /// `None` until a manifest is first written.
    revision: Option<Revision>,
}

impl Bucket {
    pub fn new(history: &Path, table: &str) -> Bucket {
        let (id, began_empty, writer, last_online) = Default::default();
        Bucket {
            history: history.to_owned(),
            folder: history.join(table),
            id,
            began_empty,
            writer,
            last_online,
        }
    }

    pub fn history_id(&self) -> Result<u64> {
        if let Some(id) = self.id.get() {
            return Ok(*id);
        }
        let Some((text, _)) = read_revision(&identity::path(&self.history))? else { return Ok(0) };
        identity::id_in(&self.history, &text).map(|id| *self.id.get_or_init(|| id))
    }

    /// Of those that race to do this, one succeeds, which is as good for the others.
    pub fn name_history(&self) -> Result<()> {
        probe::check_conditions(&self.history)?;
        write_if(&identity::path(&self.history), None, identity::new()).map(drop)
    }

    pub fn lease_publishing(&self) -> Result<Lease> {
        probe::check_conditions(&self.history)?;
        Lease::take(self.folder.join(".publisher"))
    }

    pub fn look(&self) -> Result<Seen> {
        match self.read_manifest()? {
            Some(seen) => Ok(seen),
            None if self.began_empty.load(Ordering::Relaxed) => {
                self.seen(Manifest::new(&[], Default::default()), None)
            }
            None => self.adopt(),
        }
    }

    fn read_manifest(&self) -> Result<Option<Seen>> {
        let path = self.folder.join(MANIFEST);
        let Some((text, revision)) = read_revision(&path)? else { return Ok(None) };
        self.seen(Manifest::decode(&path, &text)?, Some(revision)).map(Some)
    }

    fn seen(&self, manifest: Manifest, revision: Option<Revision>) -> Result<Seen> {
        Ok(Seen { files: manifest.files(&self.folder)?, manifest, revision })
    }

    /// With no manifest, the log is whatever was copied here from a folder.
    fn adopt(&self) -> Result<Seen> {
        let (copied, written): (Vec<_>, Vec<_>) =
            self.stored_files()?.into_iter().partition(|file| file.name.tag.is_none());
        let files = log_file::arrange(copied, &self.folder)?.current;
        // Only a first push is written before there is a manifest.
        if written.iter().any(|file| file.name.last > log_file::last_push(&files) + 1) {
            return self.read_manifest()?.ok_or_else(|| log_file::lost(&self.folder, MANIFEST));
        }
        self.began_empty.store(files.is_empty(), Ordering::Relaxed);
        self.seen(Manifest::new(&files, log_file::last_offsets(&files)?), None)
    }

    /// All that is in the store, whether or not the manifest lists it.
    pub(super) fn stored_files(&self) -> Result<Vec<LogFile>> {
        let entries = storage::list(&self.folder)?.into_iter();
        let own = entries.filter(|entry| entry.path.parent() == Some(&self.folder));
        Ok(own
            .filter_map(|entry| {
                Some(LogFile { known_bytes: Some(entry.size), ..LogFile::named(entry.path)? })
            })
            .collect())
    }

    /// Changes the manifest until `change` finds nothing left to do, and returns it as it then is.
    ///
    /// A retried write can be refused because its first attempt succeeded. So `change` must
    /// recognise its own work, and callers learn how they fared from the manifest alone.
    pub(super) fn update(
        &self,
        mut seen: Seen,
        change: impl Fn(&Manifest) -> Result<Option<Manifest>>,
    ) -> Result<Seen> {
        const ATTEMPTS: u64 = 50;
        let (path, mut has_failed) = (self.folder.join(MANIFEST), false);
        let mut backoff = Backoff::new(Duration::from_millis(1), Duration::from_millis(25));
        for _ in 0..ATTEMPTS {
            let Some(next) = change(&seen.manifest)? else { return Ok(seen) };
            probe::check_conditions(&self.history)?;
            match write_if(&path, seen.revision.as_ref(), next.encode()) {
                Ok(Some(revision)) => return self.seen(next, Some(revision)),
                Ok(None) => std::thread::sleep(backoff.pause()),
                Err(error) if has_failed => return Err(error),
                Err(_) => has_failed = true,
            }
            seen = self.look()?;
        }
        let message = format!("other writers keep changing {}", path.display());
        Err(Error::new(Kind::Unavailable, message).hint("try again"))
    }
}
