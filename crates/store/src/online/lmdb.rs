//! The embedded back end: LMDB, which `publish`, `push` and servers share from separate processes.

use std::ops::Bound;
use std::path::Path;

use heed::types::Bytes;
use heed::{
    CommitOrAbort, Database, Env, EnvOpenOptions, MdbError, PutFlags, RoTxn, RwTxn, WithoutTls,
};
use rayon::prelude::*;
use sha2::{Digest, Sha256};
use skewless_core::{Error, Kind, Result, time};

use super::backend::{Address, Backend, Changes, Commit, Fetched, View, Visit};
use super::errors::check_unchanged;
use super::{Head, TableState};

/// Address space, not disk: the file grows only as it is written.
const MAP_BYTES: usize = 1 << 40;
/// LMDB's keys end at 511 bytes. A table key longer than this is stored under its hash.
const LONGEST_KEY: usize = 200;
const KEYS_A_TASK: usize = 512;

type Map = Database<'static, Bytes, Bytes>;

/// Clones share it, and the last one closes it.
#[derive(Clone)]
pub(super) struct Environment {
    env: Env<WithoutTls>,
    /// By table name.
    heads: Map,
    /// The generation being written for each table, and under "/" the last one handed out.
    /// Under "/TABLE" is a count of the commits, such as trims, that left its head as it was.
    staging: Map,
    /// Apart from other nodes, so that the roots which a push rewrites lie on few pages.
    roots: Map,
    nodes: Map,
    /// The table keys that are stored under their hashes.
    long_keys: Map,
}

/// One state of the whole store. Hold it briefly: pages that it can see aren't reused.
pub struct Snapshot<'a> {
    heads: Map,
    roots: Map,
    nodes: Map,
    txn: RoTxn<'a, WithoutTls>,
}

impl Environment {
    pub fn open(path: &Path) -> heed::Result<Environment> {
        let mut options = EnvOpenOptions::new().read_txn_without_tls();
        options.map_size(MAP_BYTES).max_dbs(5).max_readers(4096);
        // SAFETY: only LMDB writes these files, under its own lock, and heed maps them once a process.
        #[allow(unsafe_code)]
        let env = unsafe { options.open(path)? };
        env.clear_stale_readers()?;
        let created = env.create_databases_and_commit(env.write_txn()?, |opener, txn| {
            let mut create = |name| opener.create_database(txn, Some(name));
            let all = (
                create("heads")?,
                create("staging")?,
                create("roots")?,
                create("nodes")?,
                create("long keys")?,
            );
            heed::Result::Ok(CommitOrAbort::<_, ()>::Commit(all))
        });
        let (heads, staging, roots, nodes, long_keys) = created?.unwrap_commit();
        Ok(Environment { env, heads, staging, roots, nodes, long_keys })
    }

    #[inline]
    pub fn into_snapshot(self) -> Result<Snapshot<'static>> {
        let Environment { env, heads, roots, nodes, .. } = self;
        Ok(Snapshot { heads, roots, nodes, txn: env.static_read_txn().map_err(failed)? })
    }

    fn write<T>(&self, write: impl FnOnce(&mut RwTxn<'_>) -> Result<T>) -> Result<T> {
        // A reader that was killed would pin old pages for ever.
        self.env.clear_stale_readers().map_err(failed)?;
        let mut txn = self.env.write_txn().map_err(failed)?;
        let written = write(&mut txn)?;
        txn.commit().map_err(failed)?;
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
            let (snapshot, first) = (self.clone().into_snapshot()?, task * KEYS_A_TASK);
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

impl Backend for Environment {
    fn head(&self, table: &str) -> Result<Option<Head>> {
        self.clone().into_snapshot()?.head(table)?.map(Head::decode).transpose()
    }

    fn begin(&self, table: &str) -> Result<u64> {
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

    fn stage(&self, table: &str, generation: u64, keys: &[(&[u8], Changes)]) -> Result<()> {
        self.write(|txn| {
            self.check_staged(txn, table, generation)?;
            keys.iter()
                .try_for_each(|(key, changes)| {
                    self.apply(txn, generation, key, changes, PutFlags::APPEND)
                })
                .map_err(failed)
        })
    }

    fn read(&self, table: &str, generation: u64, keys: &[&[u8]], visit: &Visit<'_>) -> Result<()> {
        let txn = self.env.read_txn().map_err(failed)?;
        let state = self.state(&txn, table)?;
        if state.is_none_or(|state| state.generation != generation) {
            self.check_staged(&txn, table, generation)?;
        }
        drop(txn);
        self.visit(table, state, keys.len(), visit).map(drop)
    }

    fn commit(&self, Commit { table, expected, head, keys, edit, .. }: Commit<'_>) -> Result<()> {
        let generation = head.state.generation;
        let quiet_name = format!("/{table}");
        let quiet_commits = |txn: &RoTxn<'_>| self.staged(txn, &quiet_name).map_err(failed);
        let quiet_before = quiet_commits(&self.clone().into_snapshot()?.txn)?;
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
            self.heads.put(txn, table.as_bytes(), &head.encode()).map_err(failed)
        })
    }

    fn tables(&self) -> Result<Vec<String>> {
        let txn = self.env.read_txn().map_err(failed)?;
        let names = self.heads.iter(&txn).map_err(failed)?;
        names
            .map(|entry| Ok(String::from_utf8_lossy(entry.map_err(failed)?.0).into_owned()))
            .collect()
    }

    fn remove(&self, table: &str) -> Result<()> {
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

    fn keys(
        &self,
        _: &str,
        generation: u64,
        wanted: &dyn Fn(&[u8]) -> bool,
    ) -> Result<Vec<Vec<u8>>> {
        let scan = || {
            let (txn, mut keys) = (self.env.read_txn()?, Vec::new());
            for entry in self.roots.prefix_iter(&txn, &generation.to_be_bytes())? {
                let (stored, root) = entry?;
                if let Some(key) = stored.get(9..).filter(|_| wanted(root)) {
                    keys.push(self.long_keys.get(&txn, stored)?.unwrap_or(key).to_vec());
                }
            }
            Ok(keys)
        };
        scan().map_err(failed)
    }
}

impl View for Snapshot<'_> {
    #[inline]
    fn version(&self) -> Option<usize> {
        Some(self.txn.id())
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
fn failed(error: heed::Error) -> Error {
    Error::wrap(Kind::Unavailable, error).context("the online store failed")
}
