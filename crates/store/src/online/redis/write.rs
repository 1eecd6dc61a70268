//! Starts, fills, scans and frees generations.

use std::time::{Duration, Instant};

use redis::Value;
use skewless_core::Result;

use super::client::{Batch, strings};
use super::marker::Marker;
use super::names::{self, MARKER, ROOT, SHARDS, STAGING};
use super::script::BYTES_A_TRIP;
use super::store::{HeadFields, RedisStore};
use crate::backoff::Backoff;
use crate::online::errors::damaged;
use crate::online::{Backend, Changes, Commit, Head, TIMEOUT, Visit};
use crate::unique::unique;

/// Small enough that the server soon turns to its readers again.
const FIELDS_A_COMMAND: usize = 512;

impl Backend for RedisStore {
    fn head(&self, table: &str) -> Result<Option<Head>> {
        let HeadFields { state, metadata, .. } = self.head_fields(table)?;
        (!state.is_empty()).then(|| Head::decode(&[state, metadata].concat())).transpose()
    }

    fn begin(&self, table: &str) -> Result<u64> {
        let (names, generation, mut batch) = (self.names(table), unique(), Batch::default());
        batch.add("SADD", &names.tables()).arg(table);
        batch.add("HSET", &names.head()).arg(STAGING).arg(&generation.to_le_bytes()[..]);
        // First, since what a crash left may have filled the server, which frees it in the background.
        let patience = if self.free_staged(table)? { TIMEOUT } else { Duration::ZERO };
        let (started, mut backoff) =
            (Instant::now(), Backoff::new(Duration::from_millis(10), TIMEOUT));
        while let Err(error) = self.send(&batch) {
            if started.elapsed() >= patience {
                return Err(error);
            }
            std::thread::sleep(backoff.pause());
        }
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

    fn read(&self, table: &str, generation: u64, keys: &[&[u8]], visit: &Visit<'_>) -> Result<()> {
        self.visit_keys(table, generation, keys, visit)
    }

    fn commit(&self, commit: Commit<'_>) -> Result<()> {
        self.apply(&commit)
    }

    fn keys(
        &self,
        table: &str,
        generation: u64,
        wanted: &dyn Fn(&[u8], &[u8]) -> bool,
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
                let picked =
                    page.as_chunks().0.iter().filter(|[field, root]| wanted(&field[1..], root));
                keys.extend(picked.map(|[field, _]| field[1..].to_vec()));
                *cursor = next;
            }
            scans.retain(|(_, cursor)| *cursor != 0);
        }
        Ok(keys)
    }
}
