//! A node as bytes: some children, then some rows that come after all of the children's.
//!
//! A root holds its key's newest rows and at most one child, so the usual lookup reads one node.
//! Below it, a node holds either children or rows.

use std::ops::Range;

use skewless_core::{Result, Type};

use super::errors::damaged;
use super::row::StoredRow;
use crate::rules::{FOR_EVER, NEVER, Span};

/// By a node's first byte.
const LEDGER_WORDS: [usize; 3] = [0, 2, 3];

/// What a root remembers of its key. A key that has always fitted in its root has none written.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Ledger {
    /// The newest time among the rows dropped, or [`NEVER`].
    pub dropped_until: i64,
    /// When the last of those rows stopped holding, which most never do.
    pub dropped_ended: i64,
    pub last_node: u64,
}

impl Ledger {
    /// Notes that a row of this time, which holds until then, is not kept.
    pub fn note_dropped(&mut self, time: i64, until: i64) {
        self.dropped_until = self.dropped_until.max(time);
        self.dropped_ended = self.dropped_ended.max(until);
    }

    /// The end that goes without saying.
    fn usual_end(dropped_until: i64) -> i64 {
        if dropped_until == NEVER { NEVER } else { FOR_EVER }
    }
}

impl Default for Ledger {
    fn default() -> Ledger {
        Ledger { dropped_until: NEVER, dropped_ended: NEVER, last_node: 0 }
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Node<'a> {
    pub ledger: Ledger,
    children: usize,
    /// The end of each child and row within `entries`.
    ends: &'a [[u8; 4]],
    entries: &'a [u8],
    types: &'a [Type],
}

pub(super) fn encode(ledger: Ledger, children: &[Vec<u8>], rows: &[StoredRow<'_>]) -> Vec<u8> {
    let entries = || children.iter().map(Vec::as_slice).chain(rows.iter().map(|row| row.bytes));
    let mut out = Vec::with_capacity(27 + entries().map(|entry| 4 + entry.len()).sum::<usize>());
    let form = match ledger.dropped_ended == Ledger::usual_end(ledger.dropped_until) {
        true => u8::from(ledger != Ledger::default()),
        false => 2,
    };
    out.extend([form, children.len() as u8, rows.len() as u8]);
    let words = [ledger.dropped_until, ledger.last_node as i64, ledger.dropped_ended];
    out.extend(words[..LEDGER_WORDS[usize::from(form)]].iter().flat_map(|word| word.to_le_bytes()));
    let mut end = 0;
    for entry in entries() {
        end += entry.len() as u32;
        out.extend(end.to_le_bytes());
    }
    entries().for_each(|entry| out.extend_from_slice(entry));
    out
}

impl<'a> Node<'a> {
    #[inline]
    pub fn new(bytes: &'a [u8], types: &'a [Type]) -> Result<Node<'a>> {
        let parse = || {
            let (&[form, children, rows], mut rest) = bytes.split_first_chunk()?;
            let mut ledger = Ledger::default();
            if form != 0 {
                let words =
                    rest.split_off(..8 * LEDGER_WORDS.get(usize::from(form))?)?.as_chunks().0;
                let dropped_until = i64::from_le_bytes(words[0]);
                let stated_end = words.get(2).map(|word| i64::from_le_bytes(*word));
                ledger = Ledger {
                    dropped_until,
                    dropped_ended: stated_end.unwrap_or(Ledger::usual_end(dropped_until)),
                    last_node: i64::from_le_bytes(words[1]).try_into().ok()?,
                };
            }
            let (ends, entries) =
                rest.split_at_checked(4 * (usize::from(children) + usize::from(rows)))?;
            let ends = ends.as_chunks().0;
            let length = ends.last().map_or(0, |end| u32::from_le_bytes(*end) as usize);
            let node = Node { ledger, children: children.into(), ends, entries, types };
            (length == entries.len()).then_some(node)
        };
        parse().ok_or_else(damaged)
    }

    #[inline]
    pub fn children(self) -> impl DoubleEndedIterator<Item = Result<Child<'a>>> {
        (0..self.children).map(move |index| Child::new(self.entry(index)?))
    }

    #[inline]
    pub fn rows(
        self,
    ) -> impl DoubleEndedIterator<Item = Result<StoredRow<'a>>> + ExactSizeIterator {
        (self.children..self.ends.len())
            .map(move |index| StoredRow::new(self.entry(index)?, self.types))
    }

    /// Its rows with a time up to `time`, last first.
    #[inline]
    pub fn rows_back_from(self, time: i64) -> impl Iterator<Item = Result<StoredRow<'a>>> {
        let end = self.first_after(self.children..self.ends.len(), 0, time);
        (self.children..end).rev().map(move |index| StoredRow::new(self.entry(index)?, self.types))
    }

    /// Its children whose first row has a time up to `time`, last first.
    #[inline]
    pub fn children_back_from(self, time: i64) -> impl Iterator<Item = Result<Child<'a>>> {
        let end = self.first_after(0..self.children, 8, time);
        (0..end).rev().map(move |index| Child::new(self.entry(index)?))
    }

    /// Searches entries that hold a time at byte `at`. A damaged one is left for its reader to report.
    #[inline]
    fn first_after(
        self,
        Range { mut start, mut end }: Range<usize>,
        at: usize,
        time: i64,
    ) -> usize {
        let is_after = |index| {
            let word = self.entry(index).ok().and_then(|entry| entry.get(at..)?.first_chunk());
            word.is_some_and(|word| i64::from_le_bytes(*word) > time)
        };
        // Most requests are as of now.
        if start == end || !is_after(end - 1) {
            return end;
        }
        while start < end {
            let middle = start.midpoint(end);
            if is_after(middle) { end = middle } else { start = middle + 1 }
        }
        end
    }

    #[inline]
    fn entry(self, index: usize) -> Result<&'a [u8]> {
        let end = |index: usize| u32::from_le_bytes(self.ends[index]) as usize;
        self.entries.get(index.checked_sub(1).map_or(0, end)..end(index)).ok_or_else(damaged)
    }
}

/// A pointer to a node, with enough about its rows that most reads needn't open it.
#[derive(Clone, Copy)]
pub(super) struct Child<'a> {
    pub node: u64,
    /// The time and `known` of its first row.
    pub first: (i64, i64),
    pub last_time: i64,
    pub span: Span<'a>,
}

impl<'a> Child<'a> {
    #[inline]
    pub fn new(bytes: &'a [u8]) -> Result<Child<'a>> {
        let words = bytes.as_chunks().0.first_chunk().ok_or_else(damaged)?;
        let [node, first_time, first_known, last_time, least_known, greatest_known] =
            words.map(i64::from_le_bytes);
        let span = Span { least_known, greatest_known, summary: &bytes[48..] };
        Ok(Child { node: node as u64, first: (first_time, first_known), last_time, span })
    }

    pub fn encode(self) -> Vec<u8> {
        let Child { node, first, last_time, span } = self;
        let words =
            [node as i64, first.0, first.1, last_time, span.least_known, span.greatest_known];
        [words.map(i64::to_le_bytes).as_flattened(), span.summary].concat()
    }
}
