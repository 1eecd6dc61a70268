//! Reads heads and nodes, with one command for each shard that a round trip touches.

use std::collections::BTreeMap;

use std::time::Duration;

use futures_util::future::BoxFuture;
use redis::Value;
use skewless_core::Result;

use super::client::{Batch, strings};
use super::marker::{LastPushes, Marker};
use super::names::{self, Key, MARKER, METADATA, NOTICE, STATE};
use super::notice::{self, CLOCK_AGE};
use super::store::RedisStore;
use crate::online::errors::{conflict, lost_pushes, unpublished};
use crate::online::{
    Address, Clock, Generation, Nodes, Notice, Remote, Reply, SessionCache, Visit,
};

/// By shard.
pub(super) type Markers = BTreeMap<usize, Vec<u8>>;

/// A session's buffers, and the keys of the generations that it reads.
#[derive(Default)]
struct Buffers {
    batch: Batch,
    fetch: NodeFetch,
    tables: Vec<TableKeys>,
}

struct TableKeys {
    table: String,
    generation: u64,
    head: Key,
    shards: Vec<Key>,
}

impl Remote for RedisStore {
    fn heads<'a>(&'a self, tables: &'a [&str]) -> BoxFuture<'a, Result<Vec<Option<Vec<u8>>>>> {
        let mut batch = Batch::default();
        for table in tables {
            batch.add("HMGET", &self.names(table).head()).arg(STATE).arg(METADATA);
        }
        let head = |reply| Some(strings(Some(reply)).collect::<Option<Vec<_>>>()?.concat());
        Box::pin(async move { Ok(self.client.read(&batch).await?.into_iter().map(head).collect()) })
    }

    fn fetch<'a>(
        &'a self,
        generations: &'a [Generation],
        nodes: &'a mut Nodes,
        cache: &'a mut SessionCache,
    ) -> BoxFuture<'a, Result<Reply>> {
        let Buffers { batch, fetch, tables } = cache.get();
        for Generation { table, number, .. } in generations {
            if tables.iter().all(|keys| keys.generation != *number) {
                let (names, generation) = (self.names(table), *number);
                let (table, head, shards) = (table.clone(), names.head(), names.shards(generation));
                tables.retain(|keys| keys.table != table);
                tables.push(TableKeys { table, generation, head, shards });
            }
        }
        let keys_of = |generation| {
            let keys = tables.iter().find(|keys| keys.generation == generation);
            keys.expect("nodes are wanted only from the generations given")
        };
        batch.clear();
        fetch.ask(nodes, batch, |generation| &keys_of(generation).shards);
        for generation in generations {
            batch.add("HMGET", &keys_of(generation.number).head).arg(STATE).arg(NOTICE);
        }
        Box::pin(async move {
            let mut replies = self.client.read(batch).await?.into_iter();
            Ok(match fetch.receive(nodes, &mut replies, |_, _| {}) {
                Ok(()) => Reply::Heads(replies.map(state_and_notice).collect()),
                Err(generation) => Reply::Gone(generation),
            })
        })
    }

    fn ping(&self) -> BoxFuture<'_, Result<()>> {
        // A node answers PING even while its cluster is down.
        let mut batch = Batch::default();
        for key in self.names("").registries() {
            batch.add("EXISTS", &key);
        }
        Box::pin(async move {
            self.client.read(&batch).await?;
            // So that no request has to.
            self.clock_within(CLOCK_AGE).await.map(drop)
        })
    }

    fn clock_within(&self, age: Duration) -> BoxFuture<'_, Result<Clock>> {
        Box::pin(async move {
            match self.clock.shared.fresh(age) {
                Some(clock) => Ok(clock),
                None => self.measure_clock().await,
            }
        })
    }
}

fn state_and_notice(reply: Value) -> (Option<Vec<u8>>, Notice) {
    let mut fields = strings(Some(reply));
    (fields.next().flatten(), notice::decode(fields.next().flatten()))
}

impl RedisStore {
    pub(super) fn visit_keys(
        &self,
        table: &str,
        generation: u64,
        keys: &[&[u8]],
        visit: &Visit<'_>,
    ) -> Result<()> {
        // One server loses its head with its shards.
        let held = self.client.is_sharded().then(|| self.head_fields(table)).transpose()?;
        let (shards, mut nodes) = (self.names(table).shards(generation), Nodes::default());
        let mut markers = Markers::new();
        let mut fetch_all =
            |nodes: &mut Nodes| self.fetch_all(table, generation, &shards, nodes, &mut markers);
        keys.iter().for_each(|key| nodes.want(Address { generation, key, node: 0 }));
        fetch_all(&mut nodes)?;
        nodes.visit(table, (0..keys.len()).collect(), visit, fetch_all)?;
        let Some(held) = held else { return Ok(()) };
        let Some(state) = held.state()?.filter(|state| state.generation == generation) else {
            return Ok(());
        };
        let last_pushes = LastPushes::decode(&held.last_pushes, state);
        for (shard, marker) in markers {
            if last_pushes.is_behind(shard, &Marker::decode(&marker)?) {
                return Err(lost_pushes(table));
            }
        }
        Ok(())
    }

    /// Fetches the wanted nodes for a writer, and keeps the first marker seen of each shard.
    pub(super) fn fetch_all(
        &self,
        table: &str,
        generation: u64,
        shards: &[Key],
        nodes: &mut Nodes,
        markers: &mut Markers,
    ) -> Result<()> {
        let mut fetch = NodeFetch::default();
        while !nodes.has_all() {
            let mut batch = Batch::default();
            fetch.ask(nodes, &mut batch, |_| shards);
            let keep_first = |shard, marker| _ = markers.entry(shard).or_insert(marker);
            if fetch.receive(nodes, &mut self.send(&batch)?.into_iter(), keep_first).is_err() {
                let current = self.head_fields(table)?.state()?;
                let is_replaced = current.is_some_and(|state| state.generation != generation);
                return Err(if is_replaced { conflict(table) } else { unpublished(table) });
            }
        }
        Ok(())
    }
}

/// The nodes' part in one round trip.
#[derive(Default)]
struct NodeFetch {
    /// Each node's generation and shard, and its index. Sorted.
    asked: Vec<((u64, usize), usize)>,
    field: Vec<u8>,
}

impl NodeFetch {
    /// Adds a command for each shard that holds due nodes.
    fn ask<'k>(&mut self, nodes: &Nodes, batch: &mut Batch, shards: impl Fn(u64) -> &'k [Key]) {
        self.asked.clear();
        self.asked.extend(nodes.due().map(|index| {
            let Address { generation, key, .. } = nodes.address(index);
            ((generation, names::shard_of(key)), index)
        }));
        self.asked.sort_unstable();
        for group in self.asked.chunk_by(|a, b| a.0 == b.0) {
            let (generation, shard) = group[0].0;
            let command = batch.add("HMGET", &shards(generation)[shard]).arg(MARKER);
            for &(_, index) in group {
                let Address { key, node, .. } = nodes.address(index);
                command.arg(names::field(key, node, &mut self.field));
            }
        }
    }

    /// Takes the replies to `ask`, and shows each shard's marker. Fails with the generation of a
    /// shard that is gone.
    fn receive(
        &self,
        nodes: &mut Nodes,
        replies: &mut impl Iterator<Item = Value>,
        mut show_marker: impl FnMut(usize, Vec<u8>),
    ) -> Result<(), u64> {
        let mut gone = None;
        nodes.receive(self.asked.chunk_by(|a, b| a.0 == b.0).flat_map(|group| {
            let ((generation, shard), mut fields) = (group[0].0, strings(replies.next()));
            match fields.next().flatten() {
                Some(marker) => show_marker(shard, marker),
                None => gone = Some(generation),
            }
            group.iter().map(|(_, index)| *index).zip(fields)
        }));
        gone.map_or(Ok(()), Err)
    }
}
