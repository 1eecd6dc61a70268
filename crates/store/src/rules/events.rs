//! Rows that are equal in key, time and `id` are one event, and only one of them is kept.

use foldhash::HashMap;
use skewless_core::Value;
use skewless_core::key::Keys;

/// Rows of one key and one time. It is reused from one such run to the next.
#[derive(Default)]
pub(crate) struct Events {
    ids: Keys,
    /// Of an event's rows, the one with the least of these is kept.
    ranks: Vec<(bool, usize)>,
}

impl Events {
    pub fn clear(&mut self) {
        self.ids.clear();
        self.ranks.clear();
    }

    /// `written` is greater for a row that was written later.
    pub fn add(&mut self, id: Value<'_>, is_pushed: bool, written: usize) {
        self.ids.push([id]);
        self.ranks.push((!is_pushed, written));
    }

    /// Whether each row is kept: an event's first pushed row, or else its first from the source.
    /// A row with a null `id` is an event of its own.
    pub fn kept(&self) -> impl Iterator<Item = bool> {
        let mut least = HashMap::default();
        for (id, rank) in self.ids.iter().zip(&self.ranks) {
            let least = least.entry(id).or_insert(rank);
            *least = rank.min(least);
        }
        self.ids.iter().zip(&self.ranks).map(move |(id, rank)| id.is_none() || least[&id] == rank)
    }
}
