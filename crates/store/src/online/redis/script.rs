//! The one script that writes heads and shards, by compare-and-swap.

use redis::Value;
use skewless_core::Result;

use super::client::Batch;
use super::names::{self, Key, STATE, STEP};
use super::store::{HeadFields, RedisStore};
use crate::online::Changes;
use crate::online::errors::check_unchanged;
use crate::unique::unique;

pub(super) const SCRIPT: &str = include_str!("commit.lua");
/// How long a reader that holds an old root can still go down from it.
const GRACE_SECONDS: u64 = 10;
/// Redis answers nobody while a script runs. This much takes it a few milliseconds.
pub(super) const BYTES_A_SCRIPT: usize = 1 << 20;
/// A field costs Redis about as much time as this many bytes do.
const BYTES_A_FIELD: usize = 512;
pub(super) const BYTES_A_TRIP: usize = 8 << 20;

/// What the script does to one hash.
pub(super) struct Write<'a> {
    pub key: &'a Key,
    pub expected: Vec<(&'static str, Vec<u8>)>,
    /// The first value is unique to this write.
    pub fields: Vec<(&'static str, Vec<u8>)>,
    pub keys: Vec<(&'a [u8], Changes)>,
}

/// The work that a key's changes make for a script, in bytes.
pub(super) fn weight(changes: &Changes) -> usize {
    let written = changes.written.iter().map(|(_, bytes)| bytes.len()).sum::<usize>();
    written + BYTES_A_FIELD * (changes.written.len() + changes.retired.len())
}

impl RedisStore {
    /// Runs the script once for each group of writes. The keys of a group must share a server.
    pub(super) fn run<'w>(
        &self,
        table: &str,
        groups: impl IntoIterator<Item = &'w [Write<'w>]>,
    ) -> Result<()> {
        let (mut groups, mut batch, mut unsent) =
            (groups.into_iter().peekable(), Batch::default(), 0);
        while let Some(writes) = groups.next() {
            batch.add_command(writes[0].key.slot, Write::script(SCRIPT, writes));
            unsent += writes.iter().map(Write::weight).sum::<usize>();
            if unsent > BYTES_A_TRIP || groups.peek().is_none() {
                let replies = self.send(&std::mem::take(&mut batch))?;
                check_unchanged(table, replies.iter().all(|reply| *reply == Value::Int(1)), true)?;
                unsent = 0;
            }
        }
        Ok(())
    }
}

impl<'a> Write<'a> {
    pub fn to_head(key: &'a Key, held: &HeadFields) -> Write<'a> {
        let expected = vec![(STATE, held.state.clone())];
        let fields = vec![(STEP, unique().to_le_bytes().to_vec())];
        Write { key, expected, fields, keys: Vec::new() }
    }

    /// A call of [`SCRIPT`], or of one that holds it.
    pub fn script(source: &str, writes: &[Write<'_>]) -> redis::Cmd {
        let mut script = redis::cmd("EVAL");
        script.arg(source).arg(writes.len());
        writes.iter().for_each(|write| _ = script.arg(&write.key.name));
        script.arg(GRACE_SECONDS);
        writes.iter().for_each(|write| write.add_to(&mut script));
        script
    }

    pub fn weight(&self) -> usize {
        self.keys.iter().map(|(_, changes)| weight(changes)).sum()
    }

    fn add_to(&self, script: &mut redis::Cmd) {
        let written = self.keys.iter().map(|(_, changes)| changes.written.len()).sum::<usize>();
        let mut field = Vec::new();
        script.arg(2 * self.expected.len()).arg(&self.expected);
        script.arg(2 * (self.fields.len() + written)).arg(&self.fields);
        for (key, changes) in &self.keys {
            for (node, bytes) in &changes.written {
                script.arg(names::field(key, *node, &mut field)).arg(bytes);
            }
        }
        for is_root in [false, true] {
            let retired = self.keys.iter().flat_map(|(key, changes)| {
                let nodes = changes.retired.iter().filter(move |&&node| (node == 0) == is_root);
                nodes.map(move |node| (key, *node))
            });
            script.arg(retired.clone().count());
            retired.for_each(|(key, node)| _ = script.arg(names::field(key, node, &mut field)));
        }
    }
}
