//! Changes one key's tree: adds rows, replaces repeated events, and drops what is too old.
//!
//! A changed node is written under a new number, so a reader that holds an old root reads old nodes.

use std::ops::ControlFlow;

use skewless_core::Result;

use super::backend::{Changes, View};
use super::node::{self, Child, Ledger, Node};
use super::row::StoredRow;
use super::tree::Tree;
use crate::rules::{Events, Row, Span, Summariser, Timeline, Visitor};

/// A root that outgrows either of these moves all but its newest rows down.
const ROOT_ROWS: usize = 24;
const ROOT_BYTES: usize = 1_800;
const LEAF_ROWS: usize = 48;
const CHILDREN: usize = 16;

pub(super) struct Edit<'a, 't, V: ?Sized> {
    tree: &'t Tree<'a, V>,
    summariser: &'t mut Summariser,
    ledger: Ledger,
    /// Rows before this time go.
    cut: i64,
    /// The times, sorted, and the bytes of source rows that pushed rows replace.
    replaced: Vec<(i64, &'a [u8])>,
    changes: Changes,
}

impl<'a, 't, V: View + ?Sized> Edit<'a, 't, V> {
    pub fn new(tree: &'t Tree<'a, V>, summariser: &'t mut Summariser, cut: i64) -> Self {
        Edit {
            tree,
            summariser,
            ledger: tree.root.ledger,
            cut,
            replaced: Vec::new(),
            changes: Changes::default(),
        }
    }

    /// Notes that a row of this time was left out.
    pub fn note_dropped(&mut self, time: i64) {
        self.ledger.dropped_until = self.ledger.dropped_until.max(time);
    }

    /// Leaves one row for each event, between the tree and `pushed`.
    pub fn settle_repeats(&mut self, pushed: &mut Vec<StoredRow<'a>>, id: usize) -> Result<()> {
        let (mut kept, mut events) = (Vec::with_capacity(pushed.len()), Events::default());
        for run in pushed.chunk_by(|a, b| a.time() == b.time()) {
            let time = run[0].time();
            let mut held = Collect(Vec::new());
            self.tree.walk(time..=time, &mut held)?;
            if held.0.is_empty() {
                kept.extend_from_slice(run);
                continue;
            }
            events.clear();
            for (written, row) in held.0.iter().rev().chain(run).enumerate() {
                events.add(row.scalar(id)?, row.is_pushed(), written);
            }
            let mut verdicts = events.kept();
            let replaced = held.0.iter().rev().filter(|_| verdicts.next() == Some(false));
            self.replaced.extend(replaced.map(|row| (time, row.bytes)));
            kept.extend(run.iter().filter(|_| verdicts.next() == Some(true)));
        }
        self.replaced.sort_unstable();
        *pushed = kept;
        Ok(())
    }

    /// Adds rows, which are in order and were written after all that the tree holds.
    pub fn apply(mut self, added: &[StoredRow<'a>]) -> Result<Changes> {
        let root = self.tree.root;
        // What was dropped can't be told from what is repeated, and no answer depends on either.
        let added = &added[added.partition_point(|row| row.time() <= root.ledger.dropped_until)..];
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
        let next_replaced =
            self.replaced.get(self.replaced.partition_point(|(time, _)| *time < child.first.0));
        if added.is_empty()
            && child.first.0 >= self.cut
            && next_replaced.is_none_or(|(time, _)| *time > child.last_time)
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
            if row.time() < self.cut {
                self.note_dropped(row.time());
            } else if self.replaced.binary_search(&(row.time(), row.bytes)).is_err() {
                rows.push(row);
            }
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
        self.ledger.last_node += 1;
        self.changes.written.push((self.ledger.last_node, node));
        self.ledger.last_node
    }
}

/// As few chunks as hold at most `most` each, so that a split leaves room on both sides.
fn even_chunks<T>(items: &[T], most: usize) -> std::slice::Chunks<'_, T> {
    items.chunks(items.len().div_ceil(items.len().div_ceil(most).max(1)).max(1))
}

struct Collect<R>(Vec<R>);

impl<R> Visitor<R> for Collect<R> {
    const READS_ALL: bool = true;

    fn opens(&mut self, _: Span<'_>) -> Result<bool> {
        Ok(true)
    }

    fn row(&mut self, row: R) -> Result<ControlFlow<()>> {
        self.0.push(row);
        Ok(ControlFlow::Continue(()))
    }
}
