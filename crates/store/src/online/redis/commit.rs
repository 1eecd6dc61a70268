//! One step of a table: fetch the nodes, work out the changes, and write them if nothing has moved.
//!
//! A small push to a single server is one script. Otherwise each shard takes one or more, the leading
//! keys come first, and the head comes last.

use std::collections::BTreeMap;

use redis::Value;
use skewless_core::{Error, Kind, Result};

use super::client::{Batch, string};
use super::marker::{LastPushes, Marker, Place};
use super::names::{self, Key, LAST_PUSHES, LED, MARKER, METADATA, OWNER, STAGING, STATE};
use super::read::Markers;
use super::script::{BYTES_A_SCRIPT, Write, weight};
use super::store::{HeadFields, RedisStore};
use crate::online::errors::{check_unchanged, in_table, lost_pushes, unpublished};
use crate::online::{Address, Changes, Commit, Nodes, TableState};
use crate::unique::unique;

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

    /// Whether a key has this step already, from a writer that stopped before the head.
    fn has_reached(self, place: Place<'_>, marker: &Marker, pushes: u64) -> Result<bool> {
        match self {
            Step::Upkeep => Ok(false),
            Step::Switch if marker.step <= Marker::STAGED => Ok(false),
            Step::Push { after } if marker.pushes <= after => Ok(false),
            _ if marker.pushes == pushes => Ok(marker.has_passed(place)),
            _ if marker.pushes > pushes => Ok(true),
            _ => {
                let message =
                    format!("push {} was interrupted, and must be redone alone", marker.pushes);
                Err(Error::new(Kind::Unavailable, message).hint("run `skewless publish`"))
            }
        }
    }
}

/// One shard's part in a step.
struct Share<'a> {
    marker: Marker,
    /// In the commit's order.
    keys: Vec<(Place<'a>, Changes)>,
}

/// Writes in rounds. The writes of a round are each to another shard, so their order doesn't matter.
type Rounds<'a> = Vec<Vec<Write<'a>>>;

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
        let mut last_pushes =
            LastPushes::decode(&held.last_pushes, commit.expected.unwrap_or(next));
        if step == Step::Switch {
            check_unchanged(table, held.is_staging(next.generation), true)?;
            self.mark_staged(commit, &shards)?;
            let metadata = commit.head.encode().split_off(next.encode().len());
            last.expected.push((STAGING, held.staging.clone()));
            last.fields.extend([(METADATA, metadata), (STAGING, Vec::new()), (OWNER, Vec::new())]);
            last_pushes = LastPushes::published(next);
        }
        if commit.expected.is_some_and(|old| step != Step::Switch && next.pushes < old.pushes) {
            last_pushes.rewind(next.pushes);
            last.fields.extend([(LAST_PUSHES, last_pushes.encode()), (LED, Vec::new())]);
            return self.run(table, [&[last][..]]);
        }
        let led = [next.generation, next.pushes].map(u64::to_le_bytes).concat();
        let first = if step != Step::Upkeep && held.led == led { commit.leading } else { 0 };
        let shares = self.edit(commit, first, &shards, &last_pushes).or_else(|error| {
            // A rival's publish frees the shards that were being read.
            let now = self.head_fields(table)?;
            check_unchanged(table, (now.state()?, &now.led), (commit.expected, &held.led))?;
            Err(error)
        })?;
        if step != Step::Upkeep {
            for (&shard, share) in &shares {
                if !share.keys.is_empty() || share.marker.pushes >= next.pushes {
                    last_pushes.by_shard[shard] = next.pushes;
                }
            }
            last.fields.push((LAST_PUSHES, last_pushes.encode()));
        }
        let is_push = matches!(step, Step::Push { .. });
        let keys = shares.values().flat_map(|share| &share.keys);
        let is_small = keys.map(|(_, changes)| weight(changes)).sum::<usize>() <= BYTES_A_SCRIPT;
        if is_push && is_small && !self.client.is_sharded() {
            let [_, rounds] = schedule(shares, &shards, commit, false);
            let writes: Vec<_> = rounds.into_iter().flatten().chain([last]).collect();
            return match self.conclude(commit, &writes) {
                // A proxy has just shown that it hides a cluster.
                Err(_) if self.client.is_sharded() => self.apply(commit),
                outcome => outcome,
            };
        }
        if is_push && commit.expected.is_some_and(|old| old.history != next.history) {
            self.claim(table, &head, &held, next.history)?;
        }
        let [leading, following] = schedule(shares, &shards, commit, true);
        self.seal(commit)?;
        leading.iter().try_for_each(|round| self.run(table, round.chunks(1)))?;
        if step != Step::Upkeep && first < commit.leading && !following.is_empty() {
            let mut note = Write::to_head(&head, &held);
            note.fields.push((LED, led));
            self.run(table, [&[note][..]])?;
        }
        following.iter().try_for_each(|round| self.run(table, round.chunks(1)))?;
        self.conclude(commit, &[last])?;
        if step == Step::Switch {
            // The switch stands whatever happens here, and the next publish sweeps again.
            drop(self.sweep(table));
        }
        Ok(())
    }

    /// Marks as whole the shards of a generation that its switch won't write. Fails if any shard has
    /// been flushed or evicted.
    fn mark_staged(&self, commit: &Commit<'_>, shards: &[Key]) -> Result<()> {
        let (table, generation) = (commit.table, commit.head.state.generation);
        let mut batch = Batch::default();
        for shard in shards {
            batch.add("HGET", shard).arg(MARKER);
        }
        let markers = self.send(&batch)?;
        if markers.contains(&Value::Nil) {
            // A rival publish frees them too.
            self.check_staging(table, generation)?;
            let message = format!(
                "the online store lost part of table `{table}` while it was being published"
            );
            return Err(Error::new(Kind::Unavailable, message)
                .hint("check that Redis evicts no keys, and try again"));
        }
        let (staging, staged) =
            (Marker::default(), Marker { step: Marker::STAGED, ..Marker::default() });
        let mut is_unmarked: Vec<_> =
            markers.into_iter().map(|marker| string(marker) == Some(staging.encode())).collect();
        commit.keys.iter().for_each(|key| is_unmarked[names::shard_of(key)] = false);
        let unmarked = shards.iter().zip(is_unmarked).filter(|(_, is_unmarked)| *is_unmarked);
        let writes: Vec<_> = unmarked.map(|(key, _)| to_shard(key, &staging, &staged)).collect();
        self.run(table, writes.chunks(1))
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

    /// Works out the changes to the keys from `first` on, fetching nodes until no key misses any.
    fn edit<'a>(
        &self,
        commit: &Commit<'a>,
        first: usize,
        shards: &[Key],
        last_pushes: &LastPushes,
    ) -> Result<BTreeMap<usize, Share<'a>>> {
        let (&Commit { table, head, keys, leading, .. }, step) = (commit, Step::of(commit));
        let TableState { generation, pushes, .. } = head.state;
        let (mut nodes, mut markers) = (Nodes::default(), Markers::new());
        keys.iter().for_each(|key| nodes.want(Address { generation, key, node: 0 }));
        self.fetch_all(table, generation, shards, &mut nodes, &mut markers)?;

        let mut shares = BTreeMap::new();
        for (shard, found) in std::mem::take(&mut markers) {
            let marker = Marker::decode(&found).map_err(|error| in_table(table, error))?;
            // A write would hide the loss, by moving the marker on.
            if step != Step::Switch && last_pushes.is_behind(shard, &marker) {
                return Err(lost_pushes(table));
            }
            shares.insert(shard, Share { marker, keys: Vec::new() });
        }
        let place = |index: usize| (index >= leading, keys[index]);
        let mut open = Vec::new();
        for (index, key) in keys.iter().enumerate().skip(first) {
            let marker = &shares[&names::shard_of(key)].marker;
            let has_reached = step.has_reached(place(index), marker, pushes);
            if !has_reached.map_err(|error| in_table(table, error))? {
                open.push(index);
            } else if first < leading && index >= leading {
                // The head has lost its note, and the leading keys can't be worked out again.
                return Err(lost_pushes(table));
            }
        }
        let fetch_all =
            |nodes: &mut Nodes| self.fetch_all(table, generation, shards, nodes, &mut markers);
        let mut edited = nodes.visit(table, open, commit.edit, fetch_all)?;
        edited.sort_unstable_by_key(|(index, _)| *index);
        for (index, changes) in edited {
            let share = shares.entry(names::shard_of(keys[index]));
            share.and_modify(|share| share.keys.push((place(index), changes)));
        }
        Ok(shares)
    }
}

/// The writes of the leading keys, and of the rest. Unless it `splits`, a shard has one, among the rest.
fn schedule<'a>(
    shares: BTreeMap<usize, Share<'a>>,
    shards: &'a [Key],
    commit: &Commit<'_>,
    splits: bool,
) -> [Rounds<'a>; 2] {
    let (mut parts, pushes) = ([Rounds::new(), Rounds::new()], commit.head.state.pushes);
    for (shard, Share { mut marker, keys }) in shares {
        let (mut keys, mut written) = (keys.into_iter().peekable(), [0, 0]);
        while let Some(((follows, mut last), changes)) = keys.next() {
            let (mut bytes, mut chunk) = (weight(&changes), vec![(last, changes)]);
            while let Some(((_, key), changes)) = keys.next_if(|((next_follows, _), _)| {
                !splits || (*next_follows == follows && bytes < BYTES_A_SCRIPT)
            }) {
                (bytes, last) = (bytes + weight(&changes), key);
                chunk.push((key, changes));
            }
            let next = match Step::of(commit) {
                Step::Upkeep => Marker { step: unique(), ..marker.clone() },
                _ => {
                    let cursor = keys.peek().map(|_| (follows, last.to_vec()));
                    Marker { pushes, step: unique(), cursor }
                }
            };
            let part = usize::from(follows || !splits);
            if parts[part].len() == written[part] {
                parts[part].push(Vec::new());
            }
            let write = Write { keys: chunk, ..to_shard(&shards[shard], &marker, &next) };
            parts[part][written[part]].push(write);
            (written[part], marker) = (written[part] + 1, next);
        }
    }
    parts
}

fn to_shard<'a>(key: &'a Key, found: &Marker, next: &Marker) -> Write<'a> {
    let (expected, fields) = (vec![(MARKER, found.encode())], vec![(MARKER, next.encode())]);
    Write { key, expected, fields, keys: Vec::new() }
}
