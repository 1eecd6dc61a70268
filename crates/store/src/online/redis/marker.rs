//! How far each shard has got: as the shard says, and as the head remembers.

use skewless_core::Result;

use super::names::SHARDS;
use crate::online::TableState;
use crate::online::errors::damaged;

/// A key's place in a commit: whether it comes after the leading keys, and the key.
pub(super) type Place<'k> = (bool, &'k [u8]);

/// What a shard says of itself.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Marker {
    /// The last push that changed the shard.
    pub pushes: u64,
    /// A number unique to the last step that did, or else `STAGING` or `STAGED`.
    pub step: u64,
    /// The last key written, while the shard has only some of that push.
    pub cursor: Option<(bool, Vec<u8>)>,
}

impl Marker {
    pub const STAGING: u64 = 0;
    /// A publish has written all of the shard, and has no pushes to add as it switches.
    pub const STAGED: u64 = 1;

    pub fn encode(&self) -> Vec<u8> {
        let mut bytes = [self.pushes, self.step].map(u64::to_le_bytes).concat();
        if let Some((follows, key)) = &self.cursor {
            bytes.push(u8::from(*follows));
            bytes.extend(key);
        }
        bytes
    }

    pub fn decode(bytes: &[u8]) -> Result<Marker> {
        let [pushes, step] =
            bytes.as_chunks().0.first_chunk().ok_or_else(damaged)?.map(u64::from_le_bytes);
        let cursor = bytes[16..].split_first().map(|(follows, key)| (*follows == 1, key.to_vec()));
        Ok(Marker { pushes, step, cursor })
    }

    /// Whether the shard's last push has been written as far as this key.
    pub fn has_passed(&self, place: Place<'_>) -> bool {
        self.cursor.as_ref().is_none_or(|(follows, key)| place <= (*follows, key))
    }
}

/// The last push that changed each shard of a generation, as its head remembers.
///
/// The head is written last, so a shard that has less has lost something.
pub(super) struct LastPushes {
    generation: u64,
    /// The pushes that every shard had when the record began.
    first: u64,
    /// Whether the generation's publish marked every shard as staged. Earlier releases don't.
    is_marked: bool,
    pub by_shard: [u64; SHARDS],
}

impl LastPushes {
    pub fn published(TableState { generation, pushes, .. }: TableState) -> LastPushes {
        LastPushes { generation, first: pushes, is_marked: true, by_shard: [0; _] }
    }

    /// An earlier release's publish leaves the record of another generation, which says nothing.
    pub fn decode(bytes: &[u8], state: TableState) -> LastPushes {
        let words = bytes.as_chunks().0.first_chunk::<{ SHARDS + 3 }>();
        match words.map(|words| words.map(u64::from_le_bytes)) {
            Some([generation, first, is_marked, by_shard @ ..])
                if generation == state.generation =>
            {
                LastPushes { generation, first, is_marked: is_marked == 1, by_shard }
            }
            _ => LastPushes { is_marked: false, ..LastPushes::published(state) },
        }
    }

    pub fn encode(&self) -> Vec<u8> {
        let words = [self.generation, self.first, self.is_marked.into()];
        words.into_iter().chain(self.by_shard).flat_map(u64::to_le_bytes).collect()
    }

    /// Forgets the pushes after this one, which are about to be replayed.
    pub fn rewind(&mut self, pushes: u64) {
        self.by_shard.iter_mut().filter(|last| **last > pushes).for_each(|last| *last = 0);
    }

    fn is_unfinished(&self, marker: &Marker) -> bool {
        self.is_marked && marker.step == Marker::STAGING
    }

    pub fn is_behind(&self, shard: usize, marker: &Marker) -> bool {
        let last = self.by_shard[shard];
        self.is_unfinished(marker)
            || marker.pushes < last
            || (marker.pushes == last && marker.cursor.is_some())
    }

    /// The last push that a shard which is behind has all of, unless it lacks some of its publish.
    pub fn resumes_after(&self, shard: usize, marker: &Marker) -> Option<u64> {
        let is_published = !self.is_unfinished(marker) && self.by_shard[shard] > self.first;
        is_published.then_some(marker.pushes.max(self.first))
    }
}
