//! The rows of a batch share keys, and finding a node again costs less than searching the store.

use std::cell::Cell;
use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use skewless_core::Result;

use super::{Address, Fetched, View};

const SLOTS: usize = 256;
const LONGEST_KEY: usize = 31;
/// Fewer rows than this don't repay clearing the slots.
const FEWEST_ROWS: usize = 8;

/// A generation, a node, and a key after its length.
type Tag = (u64, u64, [u8; LONGEST_KEY + 1]);
type Slot<'a> = Cell<Option<(Tag, &'a [u8])>>;

/// A view that remembers the nodes last read. It borrows one state of the store, so none is stale.
pub(super) struct Recent<'a, V> {
    view: &'a V,
    slots: Vec<Slot<'a>>,
}

impl<'a, V: View> Recent<'a, V> {
    #[inline]
    pub fn new(view: &'a V, rows: usize) -> Recent<'a, V> {
        let slots = if rows < FEWEST_ROWS { Vec::new() } else { vec![Cell::new(None); SLOTS] };
        Recent { view, slots }
    }
}

impl<V: View> View for Recent<'_, V> {
    fn head(&self, table: &str) -> Result<Option<&[u8]>> {
        self.view.head(table)
    }

    #[inline]
    fn node(&self, address: Address<'_>) -> Result<Fetched<'_>> {
        let Address { generation, key, node } = address;
        if self.slots.is_empty() || key.len() > LONGEST_KEY {
            return self.view.node(address);
        }
        let mut tag = (generation, node, [key.len() as u8; _]);
        tag.2[1..][..key.len()].copy_from_slice(key);
        let slot = &self.slots[FixedState::default().hash_one((node, key)) as usize % SLOTS];
        if let Some((_, bytes)) = slot.get().filter(|(held, _)| *held == tag) {
            return Ok(Fetched::Node(bytes));
        }
        let fetched = self.view.node(address)?;
        if let Fetched::Node(bytes) = fetched {
            slot.set(Some((tag, bytes)));
        }
        Ok(fetched)
    }

    fn is_waiting(&self) -> bool {
        self.view.is_waiting()
    }
}
