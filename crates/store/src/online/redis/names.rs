//! The Redis keys of a table, and the fields within them.

use crc16::{State, XMODEM};

/// Each generation is split over this many hashes, so that a cluster can spread it.
pub(super) const SHARDS: usize = 64;
const SLOTS: u16 = 16_384;

/// The fields of a head.
pub(super) const STATE: &str = "progress";
pub(super) const METADATA: &str = "layout";
/// The generation that is being written.
pub(super) const STAGING: &str = "staging";
/// The history that has begun to push to a cluster, before its state can say so.
pub(super) const OWNER: &str = "owner";
/// The last push that changed each shard.
pub(super) const LAST_PUSHES: &str = "shards";
/// The generation and the push whose leading keys were last all written.
pub(super) const LED: &str = "led";
/// The [`Notice`](crate::online::Notice) of the next push, which notice.lua writes.
pub(super) const NOTICE: &str = "notice";
/// A number unique to the last step that wrote the head.
pub(super) const STEP: &str = "step";

/// The field that every shard has from its start. Without it, the shard was lost.
pub(super) const MARKER: &str = "m";
/// How many entries have joined a shard's queue of retired nodes, and how many have left it.
pub(super) const QUEUED: &str = "queued";
pub(super) const FREED: &str = "freed";
pub(super) const ROOT: u8 = b'r';
const INNER: u8 = b'n';

pub(super) struct Key {
    pub name: String,
    pub slot: u16,
}

/// Neither name can hold a colon or a brace, so no two tables share a key.
#[derive(Clone, Copy)]
pub(super) struct Names<'a> {
    pub namespace: &'a str,
    pub table: &'a str,
}

impl Names<'_> {
    pub fn head(self) -> Key {
        self.key(self.table, "head")
    }

    /// The set of the namespace's tables. No table's name starts with a dot.
    pub fn tables(self) -> Key {
        self.key(".tables", "all")
    }

    pub fn shards(self, generation: u64) -> Vec<Key> {
        (0..SHARDS).map(|shard| self.shard(shard, generation)).collect()
    }

    pub fn shard(self, shard: usize, generation: u64) -> Key {
        self.key(&format!("{}:{shard}", self.table), &generation.to_string())
    }

    /// For each shard, the set of its generations. It shares their slot, so that it is lost only
    /// with them, and they can be freed even if the head is gone.
    pub fn registries(self) -> impl Iterator<Item = Key> {
        (0..SHARDS).map(move |shard| self.key(&format!("{}:{shard}", self.table), "generations"))
    }

    fn key(self, tag: &str, suffix: &str) -> Key {
        let slot = State::<XMODEM>::calculate(tag.as_bytes()) % SLOTS;
        Key { name: format!("{}:{{{tag}}}:{suffix}", self.namespace), slot }
    }
}

pub(super) fn shard_of(key: &[u8]) -> usize {
    usize::from(State::<XMODEM>::calculate(key)) % SHARDS
}

/// Writes the field of a node over `buffer`.
pub(super) fn field<'b>(key: &[u8], node: u64, buffer: &'b mut Vec<u8>) -> &'b [u8] {
    buffer.clear();
    if node == 0 {
        buffer.push(ROOT);
    } else {
        buffer.push(INNER);
        buffer.extend(node.to_le_bytes());
    }
    buffer.extend_from_slice(key);
    buffer
}
