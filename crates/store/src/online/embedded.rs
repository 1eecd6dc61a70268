//! The embedded store as one process has it: opened once, and again after a fork.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError, RwLock, Weak};

use skewless_core::{Error, Result, fork};

use super::Head;
use super::backend::{Backend, Changes, Commit, Visit};
use super::lmdb::{Environment, Snapshot};

pub struct Embedded {
    folder: PathBuf,
    opened: RwLock<Option<Opened>>,
}

struct Opened {
    environment: Environment,
    /// LMDB's locks and reader slots belong to one process, so a forked child can't use them.
    fork_generation: usize,
    file: Option<u64>,
}

impl Embedded {
    /// Opens the store in `folder`, or returns the one that this process already has open there.
    pub fn open(folder: &Path) -> Result<Arc<Embedded>> {
        static OPEN: Mutex<BTreeMap<PathBuf, Weak<Embedded>>> = Mutex::new(BTreeMap::new());
        let folder = std::fs::create_dir_all(folder)
            .and_then(|()| folder.canonicalize())
            .map_err(|error| unopened(folder, error))?;
        let mut open = OPEN.lock().unwrap_or_else(PoisonError::into_inner);
        let store = open
            .get(&folder)
            .and_then(Weak::upgrade)
            .unwrap_or_else(|| Arc::new(Embedded { folder: folder.clone(), opened: None.into() }));
        // If the folder was deleted meanwhile, what is open is a file that nobody else can see.
        let file = data_file(&folder);
        store.reopen_unless(|opened| opened.file == file)?;
        open.insert(folder, Arc::downgrade(&store));
        Ok(store)
    }

    #[inline]
    pub fn snapshot(&self) -> Result<Snapshot<'_>> {
        self.environment()?.into_snapshot()
    }

    #[inline]
    fn environment(&self) -> Result<Environment> {
        if let Some(opened) = &*self.opened.read().unwrap_or_else(PoisonError::into_inner)
            && opened.fork_generation == fork::generation()
        {
            return Ok(opened.environment.clone());
        }
        self.reopen_unless(|_| true)
    }

    #[cold]
    fn reopen_unless(&self, is_current: impl Fn(&Opened) -> bool) -> Result<Environment> {
        let mut slot = self.opened.write().unwrap_or_else(PoisonError::into_inner);
        let fork_generation = fork::generation();
        // Closing an inherited environment leaves the parent's locks and readers as they are.
        slot.take_if(|opened| opened.fork_generation != fork_generation || !is_current(opened));
        if let Some(opened) = &*slot {
            return Ok(opened.environment.clone());
        }
        // Another thread may still be reading the old one, or be in the middle of closing it.
        heed::env_closing_event(&self.folder).inspect(|closing| closing.wait());
        let environment =
            Environment::open(&self.folder).map_err(|error| unopened(&self.folder, error))?;
        let opened = Opened { environment, fork_generation, file: data_file(&self.folder) };
        Ok(slot.insert(opened).environment.clone())
    }
}

impl Backend for Embedded {
    fn head(&self, table: &str) -> Result<Option<Head>> {
        self.environment()?.head(table)
    }

    fn begin(&self, table: &str) -> Result<u64> {
        self.environment()?.begin(table)
    }

    fn stage(&self, table: &str, generation: u64, keys: &[(&[u8], Changes)]) -> Result<()> {
        self.environment()?.stage(table, generation, keys)
    }

    fn read(&self, table: &str, generation: u64, keys: &[&[u8]], visit: &Visit<'_>) -> Result<()> {
        self.environment()?.read(table, generation, keys, visit)
    }

    fn commit(&self, commit: Commit<'_>) -> Result<()> {
        self.environment()?.commit(commit)
    }

    fn tables(&self) -> Result<Vec<String>> {
        self.environment()?.tables()
    }

    fn remove(&self, table: &str) -> Result<()> {
        self.environment()?.remove(table)
    }

    fn keys(
        &self,
        table: &str,
        generation: u64,
        wanted: &dyn Fn(&[u8]) -> bool,
    ) -> Result<Vec<Vec<u8>>> {
        self.environment()?.keys(table, generation, wanted)
    }
}

/// Tells the folder's data file from one that replaces it.
#[cfg(unix)]
fn data_file(folder: &Path) -> Option<u64> {
    folder.join("data.mdb").metadata().ok().as_ref().map(std::os::unix::fs::MetadataExt::ino)
}

/// Elsewhere, a file that is mapped can't be deleted.
#[cfg(not(unix))]
fn data_file(_: &Path) -> Option<u64> {
    None
}

fn unopened(folder: &Path, cause: impl Into<skewless_core::AnyError>) -> Error {
    Error::io("open the online store in", folder, cause)
        .hint("even its readers write to its lock file, so the folder must be writable")
}
