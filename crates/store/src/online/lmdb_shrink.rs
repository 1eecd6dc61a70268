//! Gives an LMDB file's free pages back, by putting a copy of its entries in its place.
//!
//! The writer's lock is held throughout. The old file is marked once the copy is complete, and is
//! never written again: whoever finds the mark opens the store anew, and after a crash installs the copy.

use heed::PutFlags;
use skewless_core::{Error, Result};

use super::lmdb::{Environment, REPLACED, failed};
use super::lmdb_files::{self, Files};

/// Less isn't worth making every process open the store again.
const LEAST_FREED: u64 = 4 << 20;
/// A publish leaves as much free as its table takes, and the next one uses that again.
const SHRINKS_BY: u64 = 3;
const BYTES_A_COMMIT: usize = 32 << 20;

impl Environment {
    /// Unless it is `forced`, only if most of the file is free.
    pub(super) fn shrink(&self, forced: bool) -> Result<()> {
        let (used, folder) = (self.used_bytes()?, self.env.path());
        let bytes = Files::in_folder(folder).map_or(0, |files| files.bytes);
        if !forced && bytes < (SHRINKS_BY * used).max(used + LEAST_FREED) {
            return Ok(());
        }
        let _lock = self.lock()?;
        let copy = || {
            let next = Environment::open(&lmdb_files::prepare_next(folder)?, used as usize)?;
            // As text, or a full map would be taken for that of the store itself.
            self.copy_to(&next)
                .map_err(|error| Error::io("write", next.env.path(), error.to_string()))?;
            lmdb_files::keep_full_length(&next.env)?;
            skewless_io::storage::sync_folder(next.env.path())
        };
        copy().inspect_err(|_| lmdb_files::discard_next(folder))?;
        self.write_locked(|txn| self.staging.put(txn, REPLACED, &[]).map_err(failed))?;
        lmdb_files::install_next(folder).map(drop)
    }

    fn used_bytes(&self) -> Result<u64> {
        let (txn, mut used) = (self.env.read_txn().map_err(failed)?, 0);
        for map in self.maps() {
            let stat = map.stat(&txn).map_err(failed)?;
            let pages = stat.branch_pages + stat.leaf_pages + stat.overflow_pages;
            used += pages as u64 * u64::from(stat.page_size);
        }
        Ok(used)
    }

    /// LMDB's own copy would keep pages half empty, and removed keys in its branches.
    fn copy_to(&self, next: &Environment) -> heed::Result<()> {
        let (from, mut to, mut unsaved) = (self.env.read_txn()?, next.env.write_txn()?, 0);
        for (map, copy) in self.maps().into_iter().zip(next.maps()) {
            for entry in map.iter(&from)? {
                let (key, value) = entry?;
                copy.put_with_flags(&mut to, PutFlags::APPEND, key, value)?;
                unsaved += key.len() + value.len();
                if unsaved > BYTES_A_COMMIT {
                    to.commit()?;
                    (to, unsaved) = (next.env.write_txn()?, 0);
                }
            }
        }
        to.commit()
    }
}
