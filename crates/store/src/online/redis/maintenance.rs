//! Compares a table's shards with its head, and frees what is dead.

use std::time::Duration;

use skewless_core::{Kind, Result};

use super::client::{Batch, string, strings};
use super::marker::{LastPushes, Marker};
use super::names::{FREED, MARKER, QUEUED, STAGING, STATE, STEP};
use super::script::Write;
use super::store::RedisStore;
use crate::online::errors::{lost_pushes, unpublished};
use crate::online::{Condition, Doubts, Maintenance, TableState, block_on};
use crate::unique::unique;

impl Maintenance for RedisStore {
    fn states(&self, tables: &[&str]) -> Result<Vec<Option<TableState>>> {
        block_on(self.client.check_primary());
        let mut batch = Batch::default();
        for table in tables {
            batch.add("HGET", &self.names(table).head()).arg(STATE);
        }
        let state = |reply| TableState::decode(&string(reply)?).ok();
        Ok(self.send(&batch)?.into_iter().map(state).collect())
    }

    fn condition(&self, table: &str) -> Result<Condition> {
        // Read first, so that a shard can seem to have too much, but never too little.
        let held = self.head_fields(table)?;
        let Some(state) = held.state()? else { return Ok(Condition::Whole) };
        let mut batch = Batch::default();
        for shard in self.names(table).shards(state.generation) {
            batch.add("HGET", &shard).arg(MARKER);
        }
        let marker = |reply| Marker::decode(&string(reply)?).ok();
        let Some(markers) = self.send(&batch)?.into_iter().map(marker).collect::<Option<Vec<_>>>()
        else {
            let now = self.head_fields(table)?.state()?;
            let is_lost = now.is_some_and(|now| now.generation == state.generation);
            return Ok(if is_lost {
                Condition::Broken(unpublished(table))
            } else {
                Condition::Whole
            });
        };
        let last_pushes = LastPushes::decode(&held.last_pushes, state);
        let behind = markers.iter().enumerate();
        let behind = behind.filter(|(shard, marker)| last_pushes.is_behind(*shard, marker));
        let resumes: Option<Vec<_>> =
            behind.map(|(shard, marker)| last_pushes.resumes_after(shard, marker)).collect();
        let mut stops: Vec<_> = markers.iter().map(|marker| marker.pushes).collect();
        stops.retain(|&pushes| pushes > state.pushes);
        stops.sort_unstable();
        stops.dedup();
        // A shard that has half of a step can be finished only by that very step.
        let half_done = || markers.iter().filter(|marker| marker.cursor.is_some());
        Ok(match resumes.map(|resumes| resumes.into_iter().min()) {
            Some(Some(pushes)) if half_done().count() == 0 => Condition::Behind(pushes),
            Some(None) if stops.is_empty() => Condition::Whole,
            Some(None) if half_done().all(|marker| marker.pushes == stops[0]) => {
                Condition::Ahead(stops)
            }
            _ => Condition::Broken(lost_pushes(table)),
        })
    }

    fn abandon(&self, table: &str) -> Result<()> {
        self.free_staged(table).map(drop)
    }

    fn scrub(&self, table: &str) -> Result<()> {
        self.sweep(table)?;
        let Some(state) = self.head_fields(table)?.state()? else { return Ok(()) };
        let (shards, mut batch) = (self.names(table).shards(state.generation), Batch::default());
        for shard in &shards {
            batch.add("HMGET", shard).arg(&[MARKER, QUEUED, FREED]);
        }
        let count =
            |field: Option<Option<Vec<u8>>>| String::from_utf8(field??).ok()?.parse::<u64>().ok();
        let mut due = vec![None; shards.len()];
        // Any write to a shard deletes the nodes that have been retired for long enough.
        loop {
            let mut writes = Vec::new();
            for ((key, due), reply) in shards.iter().zip(&mut due).zip(self.send(&batch)?) {
                let mut fields = strings(Some(reply));
                let Some(marker) = fields.next().flatten() else { continue };
                if *due.get_or_insert(count(fields.next())) > count(fields.next()) {
                    let fields = vec![(STEP, unique().to_le_bytes().to_vec())];
                    writes.push(Write {
                        key,
                        expected: vec![(MARKER, marker)],
                        fields,
                        keys: Vec::new(),
                    });
                }
            }
            match self.run(table, writes.chunks(1)) {
                Err(error) if error.kind() != Kind::Conflict => return Err(error),
                _ if writes.is_empty() => return Ok(()),
                _ => std::thread::sleep(Duration::from_millis(100)),
            }
        }
    }

    fn doubts(&self) -> &Doubts {
        &self.client.doubts
    }
}

impl RedisStore {
    /// Only deletes, which a full server allows. Returns whether there was anything to free.
    pub(super) fn free_staged(&self, table: &str) -> Result<bool> {
        let mut batch = Batch::default();
        batch.add("HDEL", &self.names(table).head()).arg(STAGING);
        self.send(&batch)?;
        self.sweep(table)
    }
}
