//! Changes one key's tree: adds rows, amends those that have ended, and drops what is too old.
//!
//! A changed node is written under a new number, so a reader that holds an old root reads old nodes.

use skewless_core::Result;

use super::backend::{Changes, View};
use super::node::{self, Child, Ledger, Node};
use super::row::StoredRow;
use super::tree::Tree;
use crate::rules::{NEVER, Row, Summariser};

/// A root that outgrows either of these moves all but its newest rows down.
const ROOT_ROWS: usize = 24;
const ROOT_BYTES: usize = 1_800;
const LEAF_ROWS: usize = 48;
const CHILDREN: usize = 16;

/// Which of a key's rows go.
#[derive(Clone, Copy)]
pub(super) struct Cut<'a> {
    /// Those before this time.
    pub time: i64,
    /// Except those of these times, which are sorted, and those known after `spared_after`. A view may
    /// still have them, and their revisions are settled here.
    pub spared: &'a [i64],
    pub spared_after: i64,
    /// A key that is left with no rows goes too, if all that it had are from before this time.
    pub expired_before: i64,
}

impl Cut<'_> {
    pub const NONE: Cut<'static> =
        Cut { time: NEVER, spared: &[], spared_after: i64::MAX, expired_before: NEVER };

    pub fn drops(&self, time: i64, known: i64) -> bool {
        time < self.time && known <= self.spared_after && self.spared.binary_search(&time).is_err()
    }
}

pub(super) struct Edit<'a, 't, V: ?Sized> {
    tree: &'t Tree<'a, V>,
    summariser: &'t mut Summariser,
    pub ledger: Ledger,
    /// Where the numbers of a key's nodes start. They must be none that it had before it was removed.
    pub first_node: u64,
    /// Whether to add a row that is no newer than some that were dropped. No answer depends on it.
    pub takes_any_row: bool,
    cut: Cut<'t>,
    /// Sorted: the time and bytes of a row, and what to put in its place until that is done.
    amended: Vec<(i64, &'a [u8], Option<StoredRow<'a>>)>,
    has_dropped: bool,
    changes: Changes,
}

impl<'a, 't, V: View + ?Sized> Edit<'a, 't, V> {
    pub fn new(tree: &'t Tree<'a, V>, summariser: &'t mut Summariser, cut: Cut<'t>) -> Self {
        Edit {
            tree,
            summariser,
            ledger: tree.root.ledger,
            first_node: 0,
            takes_any_row: false,
            cut,
            amended: Vec::new(),
            has_dropped: false,
            changes: Changes::default(),
        }
    }

    /// Puts each second row in the place of one that equals the first, if the tree has one.
    pub fn amend(&mut self, rows: impl Iterator<Item = (&'a [u8], StoredRow<'a>)>) {
        self.amended.extend(rows.map(|(old, new)| (new.time(), old, Some(new))));
        self.amended.sort_unstable_by_key(|(time, old, _)| (*time, *old));
    }

    /// Adds rows, which are in order and were written after all that the tree holds.
    pub fn apply(mut self, mut added: &[StoredRow<'a>]) -> Result<Changes> {
        let root = self.tree.root;
        if !self.takes_any_row {
            let too_old = added.partition_point(|row| row.time() <= root.ledger.dropped_until);
            for row in added.split_off(..too_old).unwrap_or_default() {
                self.ledger.note_dropped(row.time(), row.until());
            }
        }
        let (child, first_row) =
            (root.children().next().transpose()?, root.rows().next().transpose()?);
        let is_late = |row: &StoredRow<'_>| {
            child.is_some_and(|child| row.time() <= child.last_time)
                && first_row.is_none_or(|first| row.order() < first.order())
        };
        let (late, recent) = added.split_at(added.partition_point(is_late));
        let mut newest = self.merge(root, recent)?;
        let mut older = late.to_vec();
        let bytes = |rows: &[StoredRow<'_>]| rows.iter().map(|row| row.bytes.len()).sum::<usize>();
        if newest.len() > ROOT_ROWS || bytes(&newest) > ROOT_BYTES {
            let fits =
                |&staying: &usize| bytes(&newest[newest.len() - staying..]) <= ROOT_BYTES / 2;
            let staying = (1..=newest.len().min(4)).rfind(fits).unwrap_or(1);
            older.extend(newest.drain(..newest.len() - staying));
        }
        let mut children = match child {
            Some(child) => self.rewrite(0, child, &older)?,
            None => self.write_leaves(&older)?,
        };
        while children.len() > 1 {
            children = self.write_branches(children)?;
        }
        let Ledger { dropped_until, dropped_ended, .. } = self.ledger;
        let is_forgotten = dropped_until < self.cut.expired_before || dropped_ended == NEVER;
        if children.is_empty() && newest.is_empty() && is_forgotten {
            self.changes.retired.push(0);
            return Ok(self.changes);
        }
        let is_noted = (dropped_until, dropped_ended)
            != (root.ledger.dropped_until, root.ledger.dropped_ended);
        if added.is_empty() && self.amended.is_empty() && !self.has_dropped && !is_noted {
            return Ok(Changes::default());
        }
        self.changes.written.insert(0, (0, node::encode(self.ledger, &children, &newest)));
        Ok(self.changes)
    }

    /// The children that take the place of one, with `added` in it and the doomed rows out.
    fn rewrite(
        &mut self,
        parent: u64,
        child: Child<'a>,
        mut added: &[StoredRow<'a>],
    ) -> Result<Vec<Vec<u8>>> {
        let next_amended =
            self.amended.get(self.amended.partition_point(|(time, ..)| *time < child.first.0));
        if added.is_empty()
            && child.first.0 >= self.cut.time
            && next_amended.is_none_or(|(time, ..)| *time > child.last_time)
        {
            return Ok(vec![child.encode()]);
        }
        let Some(node) = self.tree.child(parent, child.node)? else {
            // This edit will be thrown away. Going on finds more to fetch in the same round trip.
            return Ok(vec![child.encode()]);
        };
        self.changes.retired.push(child.node);
        let children = node.children().collect::<Result<Vec<_>>>()?;
        if children.is_empty() {
            let rows = self.merge(node, added)?;
            return self.write_leaves(&rows);
        }
        let mut rewritten = Vec::with_capacity(children.len() + 1);
        for (index, below) in children.iter().enumerate() {
            let is_before_next = |row: &StoredRow<'_>| {
                children.get(index + 1).is_none_or(|next| row.order() < next.first)
            };
            let own = added.split_off(..added.partition_point(is_before_next)).unwrap_or_default();
            rewritten.extend(self.rewrite(child.node, *below, own)?);
        }
        if rewritten.len() > 1 { self.write_branches(rewritten) } else { Ok(rewritten) }
    }

    /// A node's rows that stay, and `added`, in order.
    fn merge(&mut self, node: Node<'a>, added: &[StoredRow<'a>]) -> Result<Vec<StoredRow<'a>>> {
        let mut rows = Vec::with_capacity(node.rows().len() + added.len());
        for row in node.rows() {
            let row = row?;
            if self.cut.drops(row.time(), row.known()) {
                self.ledger.note_dropped(row.time(), row.until());
                self.has_dropped = true;
                continue;
            }
            let place = (row.time(), row.bytes);
            // Of equal rows, those that have been amended come first.
            let is_before = |(time, old, new): &(i64, &[u8], Option<_>)| {
                (*time, *old) < place || ((*time, *old) == place && new.is_none())
            };
            let first = self.amended.partition_point(is_before);
            let amended =
                self.amended.get_mut(first).filter(|(time, old, _)| (*time, *old) == place);
            rows.push(amended.and_then(|(.., new)| new.take()).unwrap_or(row));
        }
        rows.extend_from_slice(added);
        rows.sort_by_key(|row| row.order());
        Ok(rows)
    }

    fn write_leaves(&mut self, rows: &[StoredRow<'a>]) -> Result<Vec<Vec<u8>>> {
        let leaf = |rows: &[StoredRow<'a>]| {
            let node = self.write(node::encode(Ledger::default(), &[], rows));
            let span = self.summariser.of_rows(rows.iter().copied())?;
            Ok(Child { node, first: rows[0].order(), last_time: rows[rows.len() - 1].time(), span }
                .encode())
        };
        even_chunks(rows, LEAF_ROWS).map(leaf).collect()
    }

    fn write_branches(&mut self, children: Vec<Vec<u8>>) -> Result<Vec<Vec<u8>>> {
        let branch = |encoded: &[Vec<u8>]| {
            let node = self.write(node::encode(Ledger::default(), encoded, &[]));
            let children =
                encoded.iter().map(|child| Child::new(child)).collect::<Result<Vec<_>>>()?;
            let span = self.summariser.of_spans(children.iter().map(|child| child.span))?;
            Ok(Child {
                node,
                first: children[0].first,
                last_time: children[children.len() - 1].last_time,
                span,
            }
            .encode())
        };
        even_chunks(&children, CHILDREN).map(branch).collect()
    }

    fn write(&mut self, node: Vec<u8>) -> u64 {
        self.ledger.last_node = self.ledger.last_node.max(self.first_node) + 1;
        self.changes.written.push((self.ledger.last_node, node));
        self.ledger.last_node
    }
}

/// As few chunks as hold at most `most` each, so that a split leaves room on both sides.
fn even_chunks<T>(items: &[T], most: usize) -> std::slice::Chunks<'_, T> {
    items.chunks(items.len().div_ceil(items.len().div_ceil(most).max(1)).max(1))
}
