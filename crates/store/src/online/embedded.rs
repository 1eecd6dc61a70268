//! The embedded store as one process has it: opened once, and again after a fork, or when its file
//! has been replaced or has outgrown its map.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicI64, AtomicUsize};
use std::sync::{Arc, Mutex, PoisonError, RwLock, Weak};

use heed::MdbError;
use skewless_core::{Result, fork, time};

use super::backend::{Backend, Changes, Commit, View, Visit};
use super::lmdb::{Environment, Replaced, Snapshot};
use super::lmdb_files::{Files, deleted, unopened};
use super::notice_files::NoticeFiles;
use super::{Condition, Doubts, Head, Maintenance, TableState};

/// How long readers may go on with a file that someone has deleted.
const BETWEEN_LOOKS: u64 = time::SECOND as u64 / 2;

#[derive(Default)]
pub struct Embedded {
    folder: PathBuf,
    opened: RwLock<Option<Opened>>,
    /// A version of the store whose file was not about to be replaced.
    checked: AtomicUsize,
    /// When a reader last looked at the folder.
    looked: AtomicI64,
    doubts: Doubts,
}

struct Opened {
    environment: Environment,
    /// LMDB's locks and reader slots belong to one process, so a forked child can't use them.
    fork_generation: usize,
}

impl Embedded {
    /// Opens the store in `folder`, or returns the one that this process already has open there.
    pub fn open(folder: &Path) -> Result<Arc<Embedded>> {
        static OPEN: Mutex<BTreeMap<PathBuf, Weak<Embedded>>> = Mutex::new(BTreeMap::new());
        let folder = std::fs::create_dir_all(folder)
            .and_then(|()| folder.canonicalize())
            .map_err(|error| unopened(folder, error.into()))?;
        let mut open = OPEN.lock().unwrap_or_else(PoisonError::into_inner);
        let store = open.get(&folder).and_then(Weak::upgrade);
        let store = store.unwrap_or_else(|| {
            Arc::new(Embedded { folder: folder.clone(), ..Embedded::default() })
        });
        store.create()?;
        open.insert(folder, Arc::downgrade(&store));
        Ok(store)
    }

    pub fn exists_in(folder: &Path) -> bool {
        Files::in_folder(folder).is_some()
    }

    #[inline]
    pub fn snapshot(&self) -> Result<Snapshot<'_>> {
        self.with(|environment| {
            let snapshot = environment.into_snapshot()?;
            if snapshot.version() != Some(self.checked.load(Relaxed)) {
                snapshot.check_not_replaced()?;
                self.checked.store(snapshot.version().unwrap_or(0), Relaxed);
            }
            Ok(snapshot)
        })
    }

    /// A snapshot, after a look at the folder if the last one was long before `clock`.
    #[inline]
    pub fn snapshot_at(&self, clock: i64) -> Result<Snapshot<'_>> {
        if clock.abs_diff(self.looked.load(Relaxed)) > BETWEEN_LOOKS {
            self.is_present();
            self.looked.store(clock, Relaxed);
        }
        self.snapshot()
    }

    /// Whether the folder holds a store. Any other that is open is closed: nobody else can see it.
    #[cold]
    fn is_present(&self) -> bool {
        let is_stale = |opened: &Opened| !opened.environment.is_in_place();
        let slot = self.opened.read().unwrap_or_else(PoisonError::into_inner);
        if slot.as_ref().is_some_and(|opened| !is_stale(opened)) {
            return true;
        }
        drop(slot);
        self.opened
            .write()
            .unwrap_or_else(PoisonError::into_inner)
            .take_if(|opened| is_stale(opened));
        Embedded::exists_in(&self.folder)
    }

    /// Opens the store, and makes an empty one if it has been deleted.
    fn create(&self) -> Result<()> {
        if !self.is_present() {
            std::fs::create_dir_all(&self.folder)
                .map_err(|error| unopened(&self.folder, error.into()))?;
        }
        self.reopen(None, 0, true).map(drop)
    }

    /// Does some work, and again if that shows that the file must be opened anew.
    #[inline]
    pub(super) fn with<T>(&self, work: impl Fn(Environment) -> Result<T>) -> Result<T> {
        let mut environment = self.environment()?;
        loop {
            let (opening, map_bytes) = (environment.opening, environment.map_bytes);
            let error = match work(environment) {
                Err(error) => error,
                done => return done,
            };
            let outgrown = match error.find_source() {
                Some(heed::Error::Mdb(MdbError::MapFull | MdbError::MapResized)) => map_bytes,
                _ if error.find_source::<Replaced>().is_some() => 0,
                _ => return Err(error),
            };
            environment = self.reopen(Some(opening), outgrown, false)?;
        }
    }

    pub(super) fn notice_files(&self) -> Result<Arc<NoticeFiles>> {
        Ok(self.environment()?.notices)
    }

    #[inline]
    fn environment(&self) -> Result<Environment> {
        if let Some(opened) = &*self.opened.read().unwrap_or_else(PoisonError::into_inner)
            && opened.fork_generation == fork::generation()
        {
            return Ok(opened.environment.clone());
        }
        self.reopen(None, 0, false)
    }

    /// Opens the store, unless it is open and isn't the `stale` opening.
    #[cold]
    fn reopen(&self, stale: Option<usize>, outgrown: usize, creates: bool) -> Result<Environment> {
        let mut slot = self.opened.write().unwrap_or_else(PoisonError::into_inner);
        let fork_generation = fork::generation();
        // Closing an inherited environment leaves the parent's locks and readers as they are.
        slot.take_if(|opened| {
            opened.fork_generation != fork_generation || Some(opened.environment.opening) == stale
        });
        if let Some(opened) = &*slot {
            return Ok(opened.environment.clone());
        }
        if !creates && !Embedded::exists_in(&self.folder) {
            return Err(deleted(&self.folder));
        }
        // Another thread may still be reading the old one, or be in the middle of closing it.
        heed::env_closing_event(&self.folder).inspect(|closing| closing.wait());
        let environment = Environment::open(&self.folder, outgrown)?;
        Ok(slot.insert(Opened { environment, fork_generation }).environment.clone())
    }

    /// What came before it stands whatever happens here, and the next step that frees pages tries again.
    fn shrink_if_mostly_free(&self) {
        drop(self.with(|environment| environment.shrink(false)));
    }
}

impl Backend for Embedded {
    fn head(&self, table: &str) -> Result<Option<Head>> {
        if !self.is_present() {
            return Ok(None);
        }
        self.snapshot()?.head(table)?.map(Head::decode).transpose()
    }

    fn begin(&self, table: &str) -> Result<u64> {
        self.create()?;
        self.with(|environment| environment.begin(table))
    }

    fn stage(&self, table: &str, generation: u64, keys: &[(&[u8], Changes)]) -> Result<()> {
        self.with(|environment| environment.stage(table, generation, keys))
    }

    fn read(&self, table: &str, generation: u64, keys: &[&[u8]], visit: &Visit<'_>) -> Result<()> {
        self.with(|environment| environment.read(table, generation, keys, visit))
    }

    fn commit(&self, commit: Commit<'_>) -> Result<()> {
        self.with(|environment| environment.commit(&commit))?;
        let next = commit.head.state;
        if commit
            .expected
            .is_some_and(|old| old.generation != next.generation || old.pushes == next.pushes)
        {
            self.shrink_if_mostly_free();
        }
        Ok(())
    }

    fn tables(&self) -> Result<Vec<String>> {
        if self.is_present() {
            self.with(|environment| environment.tables())
        } else {
            Ok(Vec::new())
        }
    }

    fn remove(&self, table: &str) -> Result<()> {
        self.with(|environment| environment.remove(table))?;
        self.shrink_if_mostly_free();
        Ok(())
    }

    fn keys(
        &self,
        _: &str,
        generation: u64,
        wanted: &dyn Fn(&[u8], &[u8]) -> bool,
    ) -> Result<Vec<Vec<u8>>> {
        self.with(|environment| environment.keys(generation, wanted))
    }
}

impl Maintenance for Embedded {
    fn states(&self, tables: &[&str]) -> Result<Vec<Option<TableState>>> {
        if !self.is_present() {
            return Ok(vec![None; tables.len()]);
        }
        let snapshot = self.snapshot()?;
        let state =
            |table: &&str| Ok(snapshot.head(table)?.and_then(|head| TableState::decode(head).ok()));
        tables.iter().map(state).collect()
    }

    /// A commit is one transaction.
    fn condition(&self, _: &str) -> Result<Condition> {
        Ok(Condition::Whole)
    }

    fn abandon(&self, table: &str) -> Result<()> {
        self.with(|environment| environment.abandon(table))?;
        self.shrink_if_mostly_free();
        Ok(())
    }

    fn scrub(&self, _: &str) -> Result<()> {
        self.with(|environment| environment.shrink(true))
    }

    fn doubts(&self) -> &Doubts {
        &self.doubts
    }
}
