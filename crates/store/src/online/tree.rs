//! One key's tree of nodes, as the time rules read it.

use std::ops::ControlFlow::{self, Break, Continue};
use std::ops::RangeInclusive;

use skewless_core::{Result, Type};

use super::backend::{Address, Fetched, View};
use super::errors::damaged;
use super::node::Node;
use super::row::StoredRow;
use crate::rules::{Collect, Row, Timeline, Visitor};

pub(super) struct Tree<'a, V: ?Sized> {
    view: &'a V,
    address: Address<'a>,
    types: &'a [Type],
    pub root: Node<'a>,
}

impl<'a, V: View + ?Sized> Tree<'a, V> {
    /// A key that the table doesn't have gets an empty tree.
    #[inline]
    pub fn open(view: &'a V, generation: u64, key: &'a [u8], types: &'a [Type]) -> Result<Self> {
        let address = Address { generation, key, node: 0 };
        let root = match view.node(address)? {
            Fetched::Node(bytes) => Node::new(bytes, types)?,
            Fetched::Absent | Fetched::Pending => Node::default(),
        };
        Ok(Tree { view, address, types, root })
    }

    /// Its rows with these times, oldest first.
    pub fn rows(&self, times: RangeInclusive<i64>) -> Result<Vec<StoredRow<'a>>> {
        let mut rows = Collect(Vec::new());
        self.walk(times, &mut rows)?;
        rows.0.reverse();
        Ok(rows.0)
    }

    /// A child of node `parent`, unless it is still to be fetched.
    pub fn child(&self, parent: u64, node: u64) -> Result<Option<Node<'a>>> {
        // A child is written before its parent, so even damaged bytes can't make a loop.
        if node == 0 || (parent != 0 && node >= parent) {
            return Err(damaged());
        }
        match self.view.node(Address { node, ..self.address })? {
            Fetched::Node(bytes) => Node::new(bytes, self.types).map(Some),
            Fetched::Pending => Ok(None),
            Fetched::Absent => Err(damaged()),
        }
    }

    /// `ahead` is how many pending nodes the walk may pass. Each leaf that it reads earns one, so a
    /// long walk doubles what it fetches with each round trip, and a short one fetches no more.
    #[inline]
    fn descend<W: Visitor<StoredRow<'a>>>(
        &self,
        (number, node): (u64, Node<'a>),
        (least, greatest): (i64, i64),
        visitor: &mut W,
        ahead: &mut usize,
    ) -> Result<ControlFlow<()>> {
        for row in node.rows_back_from(greatest) {
            let row = row?;
            if row.time() < least || visitor.row(row)?.is_break() {
                return Ok(Break(()));
            }
        }
        for child in node.children_back_from(greatest) {
            let child = child?;
            if child.last_time < least {
                return Ok(Break(()));
            }
            let is_within = least <= child.first.0 && child.last_time <= greatest;
            if is_within && !visitor.opens(child.span)? {
                continue;
            }
            let is_done = match self.child(number, child.node)? {
                Some(node) => {
                    *ahead += usize::from(node.rows().len() > 0);
                    self.descend((child.node, node), (least, greatest), visitor, ahead)?.is_break()
                }
                // This answer will be thrown away. Going on finds more to fetch in the same round trip.
                None => {
                    !visitor.reads_all() && ahead.checked_sub(1).map(|left| *ahead = left).is_none()
                }
            };
            if is_done {
                return Ok(Break(()));
            }
        }
        Ok(Continue(()))
    }
}

impl<'a, V: View + ?Sized> Timeline<'a> for Tree<'a, V> {
    type Row = StoredRow<'a>;

    #[inline]
    fn walk(
        &self,
        times: RangeInclusive<i64>,
        visitor: &mut impl Visitor<Self::Row>,
    ) -> Result<()> {
        self.descend((0, self.root), times.into_inner(), visitor, &mut 0).map(drop)
    }

    #[inline]
    fn dropped_until(&self, t: i64) -> Option<i64> {
        Some(self.root.ledger.dropped_until).filter(|_| t < self.root.ledger.dropped_ended)
    }
}
