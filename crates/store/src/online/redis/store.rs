//! A namespace in Redis, and the records there that every write consults: heads and shards' markers.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use redis::Value;
use skewless_core::{Error, Result};

use super::client::{Batch, Client, strings};
use super::names::{LAST_PUSHES, LED, METADATA, Names, OWNER, STAGING, STATE};
use super::settings::Settings;
use crate::online::clock::SharedClock;
use crate::online::errors::{check_unchanged, damaged};
use crate::online::{TableState, block_on};

pub struct RedisStore {
    pub(super) client: Client,
    pub(super) clock: RedisClock,
    namespace: String,
}

#[derive(Default)]
pub(super) struct RedisClock {
    pub shared: SharedClock,
    /// A sharding proxy has no server to send `TIME` to, but passes on a script with a key.
    pub needs_script: AtomicBool,
}

impl RedisStore {
    /// Checks the settings. It connects only when it is used.
    pub fn new(url: &str, namespace: &str) -> Result<Arc<RedisStore>> {
        let is_plain = |c: char| c.is_alphanumeric() || "_-.".contains(c);
        if namespace.is_empty() || !namespace.chars().all(is_plain) {
            return Err(Error::definition(format!("`{namespace}` can't be a namespace"))
                .hint("use letters, digits, `_`, `-` and `.`"));
        }
        let client = Client::new(Settings::parse(url)?);
        Ok(Arc::new(RedisStore {
            client,
            clock: RedisClock::default(),
            namespace: namespace.to_owned(),
        }))
    }

    pub(super) fn names<'a>(&'a self, table: &'a str) -> Names<'a> {
        Names { namespace: &self.namespace, table }
    }

    pub(super) fn send(&self, batch: &Batch) -> Result<Vec<Value>> {
        block_on(self.client.write(batch))
    }

    pub(super) fn head_fields(&self, table: &str) -> Result<HeadFields> {
        let mut batch = Batch::default();
        batch.add("HMGET", &self.names(table).head()).arg(&[
            STATE,
            METADATA,
            STAGING,
            OWNER,
            LAST_PUSHES,
            LED,
        ]);
        let mut fields = strings(self.send(&batch)?.pop());
        let [state, metadata, staging, owner, last_pushes, led] =
            [(); 6].map(|()| fields.next().flatten().unwrap_or_default());
        Ok(HeadFields { state, metadata, staging, owner, last_pushes, led })
    }

    /// Frees the generations that are neither current nor being written, and says if there were any.
    pub(super) fn sweep(&self, table: &str) -> Result<bool> {
        let (names, mut listing) = (self.names(table), Batch::default());
        for registry in names.registries() {
            listing.add("SMEMBERS", &registry);
        }
        let listed = self.send(&listing)?;
        // Read second: a generation is in the head before it is listed, and never returns to it.
        let found = self.head_fields(table)?;
        let current = found.state()?.map(|state| state.generation);
        let is_dead =
            |&generation: &u64| Some(generation) != current && !found.is_staging(generation);
        let mut batch = Batch::default();
        for (shard, (registry, listed)) in names.registries().zip(listed).enumerate() {
            let generations: Vec<u64> = redis::from_redis_value(listed).map_err(|_| damaged())?;
            for generation in generations.into_iter().filter(is_dead) {
                batch.add("UNLINK", &names.shard(shard, generation));
                batch.add("SREM", &registry).arg(generation);
            }
        }
        self.send(&batch).map(|replies| !replies.is_empty())
    }

    /// Fails, and frees what was written, if another publish has begun since this one.
    pub(super) fn check_staging(&self, table: &str, generation: u64) -> Result<()> {
        let is_staging = self.head_fields(table)?.is_staging(generation);
        if !is_staging {
            self.sweep(table)?;
        }
        check_unchanged(table, is_staging, true)
    }
}

/// The fields of a table's head. An absent one is empty.
pub(super) struct HeadFields {
    pub state: Vec<u8>,
    pub metadata: Vec<u8>,
    pub staging: Vec<u8>,
    pub owner: Vec<u8>,
    pub last_pushes: Vec<u8>,
    pub led: Vec<u8>,
}

impl HeadFields {
    pub fn state(&self) -> Result<Option<TableState>> {
        (!self.state.is_empty()).then(|| TableState::decode(&self.state)).transpose()
    }

    pub fn is_staging(&self, generation: u64) -> bool {
        self.staging == generation.to_le_bytes()
    }
}
