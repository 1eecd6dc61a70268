//! The embedded back end: LMDB, which `publish`, `push` and servers share from separate processes.

use std::fs::File;
use std::ops::Bound;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use heed::types::Bytes;
use heed::{CommitOrAbort, Database, Env, MdbError, PutFlags, RoTxn, RwTxn, WithoutTls};
use rayon::prelude::*;
use sha2::{Digest, Sha256};
use skewless_core::{Error, Kind, Result, time};

use super::TableState;
use super::backend::{Address, Changes, Commit, Fetched, View, Visit};
use super::errors::check_unchanged;
use super::lmdb_files::{self, Files, unopened};
use super::notice_files::NoticeFiles;
use crate::file_lock::with_lock_timeout;

/// LMDB's keys end at 511 bytes. A table key longer than this is stored under its hash.
const LONGEST_KEY: usize = 200;
const MAPS: [&str; 5] = ["heads", "staging", "roots", "nodes", "long keys"];
const KEYS_A_TASK: usize = 512;
/// In `staging`, the mark of a file that a smaller copy is replacing.
pub(super) const REPLACED: &[u8] = b"//replaced";

pub(super) type Map = Database<'static, Bytes, Bytes>;

/// Clones share it, and the last one closes it.
#[derive(Clone)]
pub(super) struct Environment {
    pub env: Env<WithoutTls>,
    /// Differs each time that this process opens a store.
    pub opening: usize,
    pub map_bytes: usize,
    files: Option<Files>,
    /// By table name.
    heads: Map,
    /// The generation being written for each table, and under "/" the last one handed out.
    /// Under "/TABLE" is a count of the commits, such as trims, that left its head as it was.
    pub staging: Map,
    /// Apart from other nodes, so that the roots which a push rewrites lie on few pages.
    roots: Map,
    nodes: Map,
    /// The table keys that are stored under their hashes.
    long_keys: Map,
    pub notices: Arc<NoticeFiles>,
}

/// One state of the whole store. Hold it briefly: pages that it can see aren't reused.
pub struct Snapshot<'a> {
    opening: usize,
    heads: Map,
    staging: Map,
    roots: Map,
    nodes: Map,
    txn: RoTxn<'a, WithoutTls>,
}

/// The cause of an error that opening the store again will cure.
#[derive(Debug)]
pub(super) struct Replaced;

impl std::fmt::Display for Replaced {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("the online store's file has been replaced")
    }
}

impl std::error::Error for Replaced {}

impl Environment {
    /// Opens it with more room than a map that it has `outgrown`.
    pub fn open(folder: &Path, outgrown: usize) -> Result<Environment> {
        let is_from_earlier_release = lmdb_files::is_from_earlier_release(folder);
        let _lock = match with_lock_timeout(Duration::ZERO, || lmdb_files::lock(folder)) {
            Ok(lock) => lock,
            Err(_) => match Environment::beside_writer(folder, outgrown) {
                Some(opened) => return Ok(opened),
                None => lmdb_files::lock(folder)?,
            },
        };
        loop {
            let env = lmdb_files::map(folder, outgrown)?;
            lmdb_files::check_length(&env, is_from_earlier_release)?;
            let opened =
                Environment::with_maps_created(env).map_err(|error| unopened(folder, error))?;
            let is_marked = match opened.snapshot() {
                Err(error) if error.find_source::<Replaced>().is_none() => return Err(error),
                snapshot => snapshot.is_err(),
            };
            if !is_marked || !lmdb_files::install_next(folder)? {
                lmdb_files::discard_next(folder);
                // A marked file whose copy has been lost is as good as that copy.
                opened.write_locked(|txn| opened.staging.delete(txn, REPLACED).map_err(failed))?;
                return Ok(opened);
            }
        }
    }

    /// A writer may take long, or be suspended. A store that needs no mending opens without its lock.
    fn beside_writer(folder: &Path, outgrown: usize) -> Option<Environment> {
        let _in_place =
            Files::in_folder(folder).and_then(|_| lmdb_files::hold_in_place(folder).ok())?;
        let env = lmdb_files::map(folder, outgrown).ok().filter(lmdb_files::has_full_length)?;
        let opened = env.open_databases_and_commit(env.read_txn().ok()?, |opener, txn| {
            let [a, b, c, d, e] = MAPS.map(|name| opener.open_database(txn, Some(name)).ok()?);
            let all = || Some((a?, b?, c?, d?, e?));
            heed::Result::Ok(all().map_or(CommitOrAbort::Abort(()), CommitOrAbort::Commit))
        });
        let CommitOrAbort::Commit(maps) = opened.ok()? else { return None };
        Some(Environment::of(env, maps.into())).filter(|opened| opened.snapshot().is_ok())
    }

    fn with_maps_created(env: Env<WithoutTls>) -> heed::Result<Environment> {
        env.clear_stale_readers()?;
        let created = env.create_databases_and_commit(env.write_txn()?, |opener, txn| {
            let [a, b, c, d, e] = MAPS.map(|name| opener.create_database(txn, Some(name)));
            heed::Result::Ok(CommitOrAbort::<_, ()>::Commit((a?, b?, c?, d?, e?)))
        });
        let maps = created?.unwrap_commit();
        Ok(Environment::of(env, maps.into()))
    }

    fn of(
        env: Env<WithoutTls>,
        [heads, staging, roots, nodes, long_keys]: [Map; 5],
    ) -> Environment {
        static OPENINGS: AtomicUsize = AtomicUsize::new(1);
        let (opening, map_bytes) = (OPENINGS.fetch_add(1, Ordering::Relaxed), env.info().map_size);
        let files = Files::in_folder(env.path());
        let notices = NoticeFiles::new(env.path()).into();
        Environment {
            env,
            notices,
            opening,
            map_bytes,
            files,
            heads,
            staging,
            roots,
            nodes,
            long_keys,
        }
    }

    pub fn maps(&self) -> [Map; 5] {
        [self.heads, self.staging, self.roots, self.nodes, self.long_keys]
    }

    /// Whether its files are still those of its folder.
    pub fn is_in_place(&self) -> bool {
        self.files.is_some_and(|files| files.are_still_in(self.env.path()))
    }

    /// The caller must check that the file isn't being replaced.
    #[inline]
    pub fn into_snapshot(self) -> Result<Snapshot<'static>> {
        let Environment { env, opening, heads, staging, roots, nodes, .. } = self;
        let txn = env.static_read_txn().map_err(failed)?;
        Ok(Snapshot { opening, heads, staging, roots, nodes, txn })
    }

    fn snapshot(&self) -> Result<Snapshot<'static>> {
        let snapshot = self.clone().into_snapshot()?;
        snapshot.check_not_replaced().map(|()| snapshot)
    }

    /// The right to write. It fails if the file is no longer the store's.
    pub fn lock(&self) -> Result<File> {
        let lock = lmdb_files::lock(self.env.path());
        if !self.is_in_place() {
            return Err(Error::wrap(Kind::Unavailable, Replaced));
        }
        self.snapshot().and(lock)
    }

    fn write<T>(&self, write: impl FnOnce(&mut RwTxn<'_>) -> Result<T>) -> Result<T> {
        let _lock = self.lock()?;
        self.write_locked(write)
    }

    pub fn write_locked<T>(&self, write: impl FnOnce(&mut RwTxn<'_>) -> Result<T>) -> Result<T> {
        // A reader that was killed would pin old pages for ever.
        self.env.clear_stale_readers().map_err(failed)?;
        let mut txn = self.env.write_txn().map_err(failed)?;
        let written = write(&mut txn)?;
        txn.commit().map_err(failed)?;
        // The write stands, and the next one tries again.
        drop(lmdb_files::keep_full_length(&self.env));
        Ok(written)
    }

    fn apply(
        &self,
        txn: &mut RwTxn<'_>,
        generation: u64,
        key: &[u8],
        changes: &Changes,
        flags: PutFlags,
    ) -> heed::Result<()> {
        let at = |node| LmdbKey::of(Address { generation, key, node });
        if key.len() > LONGEST_KEY {
            self.long_keys.put(txn, at(0).bytes(), key)?;
        }
        for (node, bytes) in &changes.written {
            let (map, stored) = (if *node == 0 { self.roots } else { self.nodes }, at(*node));
            match map.put_with_flags(txn, flags, stored.bytes(), bytes) {
                // Appending fills pages, but works only at the very end.
                Err(heed::Error::Mdb(MdbError::KeyExist)) => map.put(txn, stored.bytes(), bytes)?,
                put => put?,
            }
        }
        for &node in &changes.retired {
            let maps = if node == 0 { &[self.roots, self.long_keys][..] } else { &[self.nodes] };
            maps.iter().try_for_each(|map| map.delete(txn, at(node).bytes()).map(drop))?;
        }
        Ok(())
    }

    /// Visits so many keys on all cores, while the table is as `expected`.
    fn visit<T: Send>(
        &self,
        table: &str,
        expected: Option<TableState>,
        keys: usize,
        visit: &Visit<'_, T>,
    ) -> Result<Vec<Vec<T>>> {
        let visit_some = |task: usize| {
            let (snapshot, first) = (self.snapshot()?, task * KEYS_A_TASK);
            check_unchanged(table, self.state(&snapshot.txn, table)?, expected)?;
            (first..keys.min(first + KEYS_A_TASK)).map(|index| visit(index, &snapshot)).collect()
        };
        (0..keys.div_ceil(KEYS_A_TASK)).into_par_iter().map(visit_some).collect()
    }

    fn state(&self, txn: &RoTxn<'_>, table: &str) -> Result<Option<TableState>> {
        self.heads.get(txn, table.as_bytes()).map_err(failed)?.map(TableState::decode).transpose()
    }

    fn free(&self, txn: &mut RwTxn<'_>, generation: u64) -> heed::Result<()> {
        let (first, next) = (generation.to_be_bytes(), (generation + 1).to_be_bytes());
        let range = (Bound::Included(&first[..]), Bound::Excluded(&next[..]));
        let maps = [self.roots, self.nodes, self.long_keys];
        maps.iter().try_for_each(|map| map.delete_range(txn, &range).map(drop))
    }

    fn staged(&self, txn: &RoTxn<'_>, table: &str) -> heed::Result<Option<u64>> {
        Ok(self
            .staging
            .get(txn, table.as_bytes())?
            .and_then(<[u8]>::first_chunk)
            .map(|bytes| u64::from_be_bytes(*bytes)))
    }

    fn check_staged(&self, txn: &RoTxn<'_>, table: &str, generation: u64) -> Result<()> {
        check_unchanged(table, self.staged(txn, table).map_err(failed)?, Some(generation))
    }
}

/// As [`Backend`](super::Backend) describes these.
impl Environment {
    pub fn begin(&self, table: &str) -> Result<u64> {
        let begin = |txn: &mut RwTxn<'_>| {
            self.staged(txn, table)?.map(|abandoned| self.free(txn, abandoned)).transpose()?;
            let generation = (self.staged(txn, "/")?.unwrap_or(0) + 1).max(time::now() as u64);
            for name in ["/", table] {
                self.staging.put(txn, name.as_bytes(), &generation.to_be_bytes())?;
            }
            Ok(generation)
        };
        self.write(|txn| begin(txn).map_err(failed))
    }

    pub fn stage(&self, table: &str, generation: u64, keys: &[(&[u8], Changes)]) -> Result<()> {
        self.write(|txn| {
            self.check_staged(txn, table, generation)?;
            keys.iter()
                .try_for_each(|(key, changes)| {
                    self.apply(txn, generation, key, changes, PutFlags::APPEND)
                })
                .map_err(failed)
        })
    }

    pub fn read(
        &self,
        table: &str,
        generation: u64,
        keys: &[&[u8]],
        visit: &Visit<'_>,
    ) -> Result<()> {
        let txn = self.snapshot()?.txn;
        let state = self.state(&txn, table)?;
        if state.is_none_or(|state| state.generation != generation) {
            self.check_staged(&txn, table, generation)?;
        }
        drop(txn);
        self.visit(table, state, keys.len(), visit).map(drop)
    }

    pub fn commit(
        &self,
        &Commit { table, expected, head, keys, edit, .. }: &Commit<'_>,
    ) -> Result<()> {
        let generation = head.state.generation;
        let quiet_name = format!("/{table}");
        let quiet_commits = |txn: &RoTxn<'_>| self.staged(txn, &quiet_name).map_err(failed);
        let quiet_before = quiet_commits(&self.snapshot()?.txn)?;
        // Worked out before the write lock is taken, which every table shares.
        let changes = self.visit(table, expected, keys.len(), edit)?;
        self.write(|txn| {
            let current = self.state(txn, table)?;
            check_unchanged(table, current, expected)?;
            if current.is_none_or(|current| current.generation != generation) {
                self.check_staged(txn, table, generation)?;
                self.staging.delete(txn, table.as_bytes()).map_err(failed)?;
                current.map(|old| self.free(txn, old.generation)).transpose().map_err(failed)?;
            } else {
                check_unchanged(table, quiet_commits(txn)?, quiet_before)?;
            }
            if current == Some(head.state) {
                let count = quiet_before.unwrap_or(0) + 1;
                self.staging
                    .put(txn, quiet_name.as_bytes(), &count.to_be_bytes())
                    .map_err(failed)?;
            }
            for (key, changes) in keys.iter().zip(changes.iter().flatten()) {
                self.apply(txn, generation, key, changes, PutFlags::empty()).map_err(failed)?;
            }
            self.heads.put(txn, table.as_bytes(), &head.encode()).map_err(failed)?;
            self.notices.before_commit(table, expected, &head.state)
        })?;
        self.notices.after_commit(table, &head.state);
        Ok(())
    }

    pub fn tables(&self) -> Result<Vec<String>> {
        let txn = self.snapshot()?.txn;
        let names = self.heads.iter(&txn).map_err(failed)?;
        names
            .map(|entry| Ok(String::from_utf8_lossy(entry.map_err(failed)?.0).into_owned()))
            .collect()
    }

    pub fn abandon(&self, table: &str) -> Result<()> {
        let abandon = |txn: &mut RwTxn<'_>| {
            self.staged(txn, table)?.map(|abandoned| self.free(txn, abandoned)).transpose()?;
            self.staging.delete(txn, table.as_bytes())
        };
        self.write(|txn| abandon(txn).map(drop).map_err(failed))
    }

    pub fn remove(&self, table: &str) -> Result<()> {
        self.write(|txn| {
            let current = self.state(txn, table)?.map(|state| state.generation);
            let mut remove = || {
                for generation in current.into_iter().chain(self.staged(txn, table)?) {
                    self.free(txn, generation)?;
                }
                self.staging.delete(txn, table.as_bytes())?;
                self.heads.delete(txn, table.as_bytes())
            };
            remove().map(drop).map_err(failed)
        })
    }

    pub fn keys(
        &self,
        generation: u64,
        wanted: &dyn Fn(&[u8], &[u8]) -> bool,
    ) -> Result<Vec<Vec<u8>>> {
        let txn = self.snapshot()?.txn;
        let scan = || {
            let mut keys = Vec::new();
            for entry in self.roots.prefix_iter(&txn, &generation.to_be_bytes())? {
                let (stored, root) = entry?;
                let long = (stored.get(8) == Some(&1)).then(|| self.long_keys.get(&txn, stored));
                let key = long.transpose()?.flatten().or(stored.get(9..));
                keys.extend(key.filter(|key| wanted(key, root)).map(<[u8]>::to_vec));
            }
            Ok(keys)
        };
        scan().map_err(failed)
    }
}

impl Snapshot<'_> {
    pub(super) fn check_not_replaced(&self) -> Result<()> {
        match self.staging.get(&self.txn, REPLACED).map_err(failed)? {
            Some(_) => Err(Error::wrap(Kind::Unavailable, Replaced)),
            None => Ok(()),
        }
    }
}

impl View for Snapshot<'_> {
    #[inline]
    fn version(&self) -> Option<usize> {
        // Each file counts its transactions from the start.
        Some(self.txn.id() ^ self.opening.reverse_bits())
    }

    #[inline]
    fn head(&self, table: &str) -> Result<Option<&[u8]>> {
        self.heads.get(&self.txn, table.as_bytes()).map_err(failed)
    }

    #[inline]
    fn node(&self, address: Address<'_>) -> Result<Fetched<'_>> {
        let map = if address.node == 0 { self.roots } else { self.nodes };
        let node = map.get(&self.txn, LmdbKey::of(address).bytes());
        Ok(node.map_err(failed)?.map_or(Fetched::Absent, Fetched::Node))
    }
}

/// An address as an LMDB key: the generation, whether the key is hashed, the key, and the node
/// unless it is the root.
struct LmdbKey {
    buffer: [u8; LONGEST_KEY + 17],
    length: usize,
}

impl LmdbKey {
    #[inline]
    fn of(Address { generation, key, node }: Address<'_>) -> LmdbKey {
        let hash = (key.len() > LONGEST_KEY).then(|| Sha256::digest(key));
        let key = hash.as_ref().map_or(key, |hash| hash.as_slice());
        let mut stored = LmdbKey { buffer: [0; _], length: 0 };
        let number = &node.to_be_bytes()[..if node == 0 { 0 } else { 8 }];
        for part in [&generation.to_be_bytes(), &[hash.is_some().into()][..], key, number] {
            stored.buffer[stored.length..][..part.len()].copy_from_slice(part);
            stored.length += part.len();
        }
        stored
    }

    #[inline]
    fn bytes(&self) -> &[u8] {
        &self.buffer[..self.length]
    }
}

#[cold]
pub(super) fn failed(error: heed::Error) -> Error {
    Error::wrap(Kind::Unavailable, error).context("the online store failed")
}
