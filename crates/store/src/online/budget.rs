//! A limit on the nodes that a request reads. Nothing in a request shows how busy its keys are.

use std::cell::Cell;

use skewless_core::{Error, Kind, Result};

use super::{Address, Fetched, View};

/// A view that fails once `left` nodes have been read through it.
pub(super) struct Metered<'a, V> {
    pub view: &'a V,
    pub left: &'a Cell<usize>,
}

impl<V: View> View for Metered<'_, V> {
    fn head(&self, table: &str) -> Result<Option<&[u8]>> {
        self.view.head(table)
    }

    #[inline]
    fn node(&self, address: Address<'_>) -> Result<Fetched<'_>> {
        let spent =
            || Error::new(Kind::OverBudget, "there is too much to read for a quick request");
        self.left.set(self.left.get().checked_sub(1).ok_or_else(spent)?);
        self.view.node(address)
    }

    fn is_waiting(&self) -> bool {
        self.view.is_waiting()
    }
}
