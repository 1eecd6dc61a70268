//! Starts, fills, scans and frees generations.

use redis::Value;
use skewless_core::{Result, time};

use super::Shared;
use super::client::{Batch, strings};
use super::commit::Marker;
use super::names::{self, LAYOUT, MARKER, OWNER, PROGRESS, ROOT, SHARDS, STAGING};
use crate::online::backend::check_unchanged;
use crate::online::{Backend, Changes, Commit, Head, Progress, damaged};

/// Small enough that the server soon turns to its readers again.
const FIELDS_A_COMMAND: usize = 512;
const BYTES_A_TRIP: usize = 8 << 20;

/// The fields of a table's head. An absent one is empty.
pub(super) struct State {
    pub progress: Vec<u8>,
    layout: Vec<u8>,
    pub staging: Vec<u8>,
    pub owner: Vec<u8>,
}

impl State {
    pub fn progress(&self) -> Result<Option<Progress>> {
        (!self.progress.is_empty()).then(|| Progress::decode(&self.progress)).transpose()
    }

    pub fn is_staging(&self, generation: u64) -> bool {
        self.staging == generation.to_le_bytes()
    }
}

/// A number that is never zero, and that no other process picks, even one forked from this.
pub(super) fn unique() -> u64 {
    (fastrand::u64(..) ^ time::now().cast_unsigned()).max(1)
}

impl Shared {
    pub(super) fn send(&self, batch: &Batch) -> Result<Vec<Value>> {
        self.block_on(self.client.write(batch))
    }

    pub(super) fn state(&self, table: &str) -> Result<State> {
        let mut batch = Batch::default();
        batch.add("HMGET", &self.names(table).head()).arg(&[PROGRESS, LAYOUT, STAGING, OWNER]);
        let mut fields = strings(self.send(&batch)?.pop());
        let [progress, layout, staging, owner] =
            [(); 4].map(|()| fields.next().flatten().unwrap_or_default());
        Ok(State { progress, layout, staging, owner })
    }

    /// Frees the generations that are neither current nor being written.
    pub(super) fn sweep(&self, table: &str) -> Result<()> {
        let (names, mut listing) = (self.names(table), Batch::default());
        for registry in names.registries() {
            listing.add("SMEMBERS", &registry);
        }
        let listed = self.send(&listing)?;
        // Read second: a generation is in the head before it is listed, and never returns to it.
        let state = self.state(table)?;
        let current = state.progress()?.map(|progress| progress.generation);
        let is_dead =
            |&generation: &u64| Some(generation) != current && !state.is_staging(generation);
        let mut batch = Batch::default();
        for (shard, (registry, listed)) in names.registries().zip(listed).enumerate() {
            let generations: Vec<u64> = redis::from_redis_value(listed).map_err(|_| damaged())?;
            for generation in generations.into_iter().filter(is_dead) {
                batch.add("UNLINK", &names.shard(shard, generation));
                batch.add("SREM", &registry).arg(generation);
            }
        }
        self.send(&batch).map(drop)
    }

    /// Fails, and frees what was written, if another publish has begun since this one.
    fn check_staging(&self, table: &str, generation: u64) -> Result<()> {
        let is_staging = self.state(table)?.is_staging(generation);
        if !is_staging {
            self.sweep(table)?;
        }
        check_unchanged(table, is_staging, true)
    }
}

impl Backend for Shared {
    fn head(&self, table: &str) -> Result<Option<Head>> {
        let State { progress, layout, .. } = self.state(table)?;
        (!progress.is_empty()).then(|| Head::decode(&[progress, layout].concat())).transpose()
    }

    fn begin(&self, table: &str) -> Result<u64> {
        let (names, generation, mut batch) = (self.names(table), unique(), Batch::default());
        batch.add("SADD", &names.tables()).arg(table);
        batch.add("HSET", &names.head()).arg(STAGING).arg(&generation.to_le_bytes()[..]);
        self.send(&batch)?;
        self.sweep(table)?;
        batch.clear();
        for (registry, shard) in names.registries().zip(names.shards(generation)) {
            batch.add("SADD", &registry).arg(generation);
            batch.add("HSET", &shard).arg(MARKER).arg(Marker::default().encode());
        }
        self.send(&batch)?;
        self.check_staging(table, generation).map(|()| generation)
    }

    fn tables(&self) -> Result<Vec<String>> {
        let mut batch = Batch::default();
        batch.add("SMEMBERS", &self.names("").tables());
        redis::from_redis_value(self.send(&batch)?.pop().unwrap_or(Value::Nil))
            .map_err(|_| damaged())
    }

    fn remove(&self, table: &str) -> Result<()> {
        let (names, mut batch) = (self.names(table), Batch::default());
        batch.add("UNLINK", &names.head());
        self.send(&batch)?;
        self.sweep(table)?;
        // Last, so that a removal that was cut short is found again.
        batch.clear();
        batch.add("SREM", &names.tables()).arg(table);
        self.send(&batch).map(drop)
    }

    fn stage(&self, table: &str, generation: u64, keys: &[(&[u8], Changes)]) -> Result<()> {
        let mut shares = vec![Vec::new(); SHARDS];
        for (key, changes) in keys {
            let nodes = changes.written.iter();
            shares[names::shard_of(key)].extend(nodes.map(|(node, bytes)| (key, *node, bytes)));
        }
        let names = self.names(table);
        let (mut batch, mut unsent, mut field) = (Batch::default(), 0, Vec::new());
        for ((share, shard), registry) in
            shares.iter().zip(names.shards(generation)).zip(names.registries())
        {
            for nodes in share.chunks(FIELDS_A_COMMAND) {
                let command = batch.add("HSET", &shard);
                for (key, node, bytes) in nodes {
                    command.arg(names::field(key, *node, &mut field)).arg(bytes);
                    unsent += field.len() + bytes.len();
                }
                // A rival may have freed the shard, which this has just made anew, without its marker.
                batch.add("SADD", &registry).arg(generation);
                if unsent > BYTES_A_TRIP {
                    self.send(&std::mem::take(&mut batch))?;
                    unsent = 0;
                }
            }
        }
        self.send(&batch)?;
        self.check_staging(table, generation)
    }

    fn commit(&self, commit: Commit<'_>) -> Result<()> {
        self.apply(&commit)
    }

    fn keys(
        &self,
        table: &str,
        generation: u64,
        wanted: &dyn Fn(&[u8]) -> bool,
    ) -> Result<Vec<Vec<u8>>> {
        let shards = self.names(table).shards(generation);
        let mut scans: Vec<_> = shards.iter().map(|shard| (shard, 0)).collect();
        let mut keys = Vec::new();
        while !scans.is_empty() {
            let mut batch = Batch::default();
            for (shard, cursor) in &scans {
                let roots = [ROOT, b'*'];
                batch
                    .add("HSCAN", shard)
                    .arg(cursor)
                    .arg("MATCH")
                    .arg(&roots[..])
                    .arg("COUNT")
                    .arg(128);
            }
            for ((_, cursor), reply) in scans.iter_mut().zip(self.send(&batch)?) {
                let (next, page): (u64, Value) =
                    redis::from_redis_value(reply).map_err(|_| damaged())?;
                let page: Vec<_> = strings(Some(page)).flatten().collect();
                let picked = page.as_chunks().0.iter().filter(|[_, root]| wanted(root));
                keys.extend(picked.map(|[field, _]| field[1..].to_vec()));
                *cursor = next;
            }
            scans.retain(|(_, cursor)| *cursor != 0);
        }
        Ok(keys)
    }
}
