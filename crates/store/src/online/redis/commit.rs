//! One step of a table: fetch the nodes, work out the changes, and write them if nothing has moved.
//!
//! A push to a single server is one script. Otherwise each shard is one, and the head comes last.

use std::collections::BTreeMap;

use redis::Value;
use skewless_core::{Error, Kind, Result};

use super::client::Batch;
use super::names::{self, Key, MARKER, METADATA, OWNER, STAGING, STATE, STEP};
use super::read::NodeFetch;
use super::store::{HeadFields, Marker, RedisStore};
use crate::online::errors::{check_unchanged, in_table, unpublished};
use crate::online::{Address, Changes, Commit, Nodes, TableState};
use crate::unique::unique;

const SCRIPT: &str = include_str!("commit.lua");
/// How long a reader that holds an old root can still go down from it.
const GRACE_SECONDS: u64 = 10;

#[derive(Clone, Copy, PartialEq)]
enum Step {
    Switch,
    Push {
        after: u64,
    },
    /// A trim, say. It adds no rows, so it can be seen half done, and can run twice.
    Upkeep,
}

impl Step {
    fn of(Commit { expected, head, .. }: &Commit<'_>) -> Step {
        match expected.filter(|old| old.generation == head.state.generation) {
            None => Step::Switch,
            Some(old) if old.pushes == head.state.pushes => Step::Upkeep,
            Some(old) => Step::Push { after: old.pushes },
        }
    }

    /// Whether a shard has this step already, from a writer that stopped before the head.
    fn has_reached(self, marker: Marker, pushes: u64) -> Result<bool> {
        match self {
            Step::Upkeep => Ok(false),
            Step::Switch if marker.step == 0 => Ok(false),
            Step::Push { after } if marker.pushes <= after => Ok(false),
            _ if marker.pushes >= pushes => Ok(true),
            _ => {
                let message =
                    format!("push {} was interrupted, and must be redone alone", marker.pushes);
                Err(Error::new(Kind::Unavailable, message).hint("run `skewless publish`"))
            }
        }
    }
}

/// What the script does to one hash.
struct Write<'a> {
    key: &'a Key,
    expected: Vec<(&'static str, Vec<u8>)>,
    /// The first value is unique to this write.
    fields: Vec<(&'static str, Vec<u8>)>,
    keys: Vec<(&'a [u8], Changes)>,
}

impl RedisStore {
    pub(super) fn apply(&self, commit: &Commit<'_>) -> Result<()> {
        let (table, next, step) = (commit.table, commit.head.state, Step::of(commit));
        let held = self.head_fields(table)?;
        if held.state.is_empty() && commit.expected.is_some() {
            return Err(unpublished(table));
        }
        check_unchanged(table, held.state()?, commit.expected)?;
        let (head, shards) = (self.names(table).head(), self.names(table).shards(next.generation));
        let mut last = Write::to_head(&head, &held);
        last.fields.push((STATE, next.encode()));
        if step == Step::Switch {
            check_unchanged(table, held.is_staging(next.generation), true)?;
            self.check_whole(table, next.generation, &shards)?;
            let metadata = commit.head.encode().split_off(TableState::BYTES);
            last.expected.push((STAGING, held.staging.clone()));
            last.fields.extend([(METADATA, metadata), (STAGING, Vec::new()), (OWNER, Vec::new())]);
        }
        let mut writes = self.edit(commit, step, &shards).or_else(|error| {
            // A rival's publish frees the shards that were being read.
            check_unchanged(table, self.head_fields(table)?.state()?, commit.expected)?;
            Err(error)
        })?;
        let is_push = matches!(step, Step::Push { .. });
        if is_push && !self.client.is_cluster() {
            writes.push(last);
            return self.run(table, [&writes[..]]);
        }
        if is_push && commit.expected.is_some_and(|old| old.history != next.history) {
            self.claim(table, &head, &held, next.history)?;
        }
        self.run(table, writes.chunks(1))?;
        self.run(table, [&[last][..]])?;
        if step == Step::Switch {
            // The switch stands whatever happens here, and the next publish sweeps again.
            drop(self.sweep(table));
        }
        Ok(())
    }

    /// Fails if a shard of a staged generation has been flushed or evicted.
    fn check_whole(&self, table: &str, generation: u64, shards: &[Key]) -> Result<()> {
        let mut batch = Batch::default();
        for shard in shards {
            batch.add("HGET", shard).arg(MARKER);
        }
        if !self.send(&batch)?.contains(&Value::Nil) {
            return Ok(());
        }
        // A rival publish frees them too.
        self.check_staging(table, generation)?;
        let message =
            format!("the online store lost part of table `{table}` while it was being published");
        Err(Error::new(Kind::Unavailable, message)
            .hint("check that Redis evicts no keys, and try again"))
    }

    /// Of two projects that each make a table's first push, lets only one touch its shards.
    fn claim(&self, table: &str, head: &Key, held: &HeadFields, history: u64) -> Result<()> {
        let owner = history.to_le_bytes().to_vec();
        check_unchanged(table, held.owner.is_empty() || held.owner == owner, true)?;
        let mut claim = Write::to_head(head, held);
        claim.expected.push((OWNER, held.owner.clone()));
        claim.fields.push((OWNER, owner));
        self.run(table, [&[claim][..]])
    }

    /// Works out the changes to each shard, fetching nodes until no key misses any.
    fn edit<'a>(
        &self,
        commit: &Commit<'a>,
        step: Step,
        shards: &'a [Key],
    ) -> Result<Vec<Write<'a>>> {
        let Commit { table, head, keys, .. } = *commit;
        let TableState { generation, pushes, .. } = head.state;
        let (mut nodes, mut markers) = (Nodes::default(), BTreeMap::new());
        keys.iter().for_each(|key| nodes.want(Address { generation, key, node: 0 }));
        self.fetch_all(table, shards, &mut nodes, &mut markers)?;

        let mut writes = BTreeMap::new();
        for (shard, found) in std::mem::take(&mut markers) {
            let marker = Marker::decode(&found).map_err(|error| in_table(table, error))?;
            if !step.has_reached(marker, pushes).map_err(|error| in_table(table, error))? {
                let next = Marker { pushes: pushes.max(marker.pushes), step: unique() };
                let (expected, fields) = (vec![(MARKER, found)], vec![(MARKER, next.encode())]);
                writes.insert(
                    shard,
                    Write { key: &shards[shard], expected, fields, keys: Vec::new() },
                );
            }
        }
        let shard_of = |index: usize| names::shard_of(keys[index]);
        let open = (0..keys.len()).filter(|&index| writes.contains_key(&shard_of(index))).collect();
        let fetch_all = |nodes: &mut Nodes| self.fetch_all(table, shards, nodes, &mut markers);
        for (index, changes) in nodes.edit(commit, open, fetch_all)? {
            writes
                .entry(shard_of(index))
                .and_modify(|write| write.keys.push((keys[index], changes)));
        }
        Ok(writes.into_values().collect())
    }

    /// Fetches the wanted nodes, and keeps the first marker seen of each shard.
    fn fetch_all(
        &self,
        table: &str,
        shards: &[Key],
        nodes: &mut Nodes,
        markers: &mut BTreeMap<usize, Vec<u8>>,
    ) -> Result<()> {
        let mut fetch = NodeFetch::default();
        while !nodes.has_all() {
            let mut batch = Batch::default();
            fetch.ask(nodes, &mut batch, |_| shards);
            let keep_first = |shard, marker| _ = markers.entry(shard).or_insert(marker);
            let received = fetch.receive(nodes, &mut self.send(&batch)?.into_iter(), keep_first);
            received.map_err(|_| unpublished(table))?;
        }
        Ok(())
    }

    /// Runs the script once for each group of writes.
    fn run<'w>(
        &self,
        table: &str,
        groups: impl IntoIterator<Item = &'w [Write<'w>]>,
    ) -> Result<()> {
        let mut batch = Batch::default();
        for writes in groups {
            let mut script = redis::cmd("EVAL");
            script.arg(SCRIPT).arg(writes.len());
            writes.iter().for_each(|write| _ = script.arg(&write.key.name));
            script.arg(GRACE_SECONDS);
            writes.iter().for_each(|write| write.add_to(&mut script));
            batch.add_command(writes[0].key.slot, script);
        }
        let replies = self.send(&batch)?;
        check_unchanged(table, replies.iter().all(|reply| *reply == Value::Int(1)), true)
    }
}

impl<'a> Write<'a> {
    fn to_head(key: &'a Key, held: &HeadFields) -> Write<'a> {
        let expected = vec![(STATE, held.state.clone())];
        Write {
            key,
            expected,
            fields: vec![(STEP, unique().to_le_bytes().to_vec())],
            keys: Vec::new(),
        }
    }

    fn add_to(&self, script: &mut redis::Cmd) {
        let count = |of: fn(&Changes) -> usize| {
            self.keys.iter().map(|(_, changes)| of(changes)).sum::<usize>()
        };
        let mut field = Vec::new();
        script.arg(2 * self.expected.len()).arg(&self.expected);
        script
            .arg(2 * (self.fields.len() + count(|changes| changes.written.len())))
            .arg(&self.fields);
        for (key, changes) in &self.keys {
            for (node, bytes) in &changes.written {
                script.arg(names::field(key, *node, &mut field)).arg(bytes);
            }
        }
        script.arg(count(|changes| changes.retired.len()));
        for (key, changes) in &self.keys {
            changes
                .retired
                .iter()
                .for_each(|node| _ = script.arg(names::field(key, *node, &mut field)));
        }
    }
}
