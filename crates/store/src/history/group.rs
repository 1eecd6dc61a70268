//! Groups rows by key and orders each group, with no sort of the whole table.

use std::hash::BuildHasher;
use std::ops::Range;

use hashbrown::HashTable;
use rayon::prelude::*;
use skewless_core::key::{self, Keys};
use skewless_core::{Error, Kind, Result, format};

use super::TableRows;

/// Rows are numbered in 32 bits, and an exact sum puts off its carries for this many.
const MOST_ROWS: usize = 1 << 30;

/// The order of the fields is the order of a key's rows.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Entry {
    pub time: i64,
    pub known: i64,
    pub written: u32,
}

/// A key's place in the index. Most keys fit in it whole, so finding them reads nothing else.
#[derive(Clone, Copy)]
struct Slot {
    start: u64,
    number: u32,
}

/// A key's first eight bytes, and whether that is all of it. No key is the start of another.
#[inline]
fn start_of(key: &[u8]) -> (u64, bool) {
    let padded = || std::array::from_fn(|at| key.get(at).copied().unwrap_or(0));
    (u64::from_ne_bytes(key.first_chunk().copied().unwrap_or_else(padded)), key.len() <= 8)
}

impl Slot {
    #[inline]
    fn holds(self, key: &[u8], (start, is_whole): (u64, bool), keys: &Keys) -> bool {
        self.start == start && (is_whole || keys.get(self.number as usize) == Some(key))
    }
}

#[derive(Default)]
pub(super) struct Groups {
    pub keys: Keys,
    index: HashTable<Slot>,
    hasher: foldhash::fast::RandomState,
    /// Where each key's entries start, and then where the last one's end.
    starts: Vec<u32>,
    pub entries: Vec<Entry>,
}

impl Groups {
    pub fn new(rows: &TableRows) -> Result<Groups> {
        if rows.keys.len() > MOST_ROWS {
            return Err(Error::new(
                Kind::TooLarge,
                format!("there are more than {}", format::count(MOST_ROWS, "row")),
            ));
        }
        let mut groups = Groups::default();
        let numbers: Vec<_> = rows.keys.iter().flatten().map(|key| groups.intern(key)).collect();
        groups.place(rows, &numbers);
        if rows.shape.time.is_none()
            && let Some(repeated) = (0..groups.keys.len()).find(|&key| groups.range(key).len() > 1)
        {
            let key = key::describe(groups.key(repeated), &rows.shape.keys);
            return Err(Error::input(format!(
                "the key {key} is repeated, and the table has no `time`"
            ))
            .hint("name the column that says when each row holds, with time = \"COLUMN\""));
        }
        groups.sort(rows);
        Ok(groups)
    }

    #[inline]
    pub fn key(&self, number: usize) -> &[u8] {
        self.keys.get(number).unwrap_or_default()
    }

    #[inline]
    pub fn find(&self, key: &[u8]) -> Option<usize> {
        let start = start_of(key);
        let slot =
            self.index.find(self.hasher.hash_one(key), |slot| slot.holds(key, start, &self.keys));
        slot.map(|slot| slot.number as usize)
    }

    #[inline]
    pub fn range(&self, number: usize) -> Range<usize> {
        self.starts[number] as usize..self.starts[number + 1] as usize
    }

    fn intern(&mut self, key: &[u8]) -> u32 {
        let Groups { keys, index, hasher, .. } = self;
        let start = start_of(key);
        let rehash =
            |slot: &Slot| hasher.hash_one(keys.get(slot.number as usize).unwrap_or_default());
        let entry = index.entry(hasher.hash_one(key), |slot| slot.holds(key, start, keys), rehash);
        let number =
            entry.or_insert(Slot { start: start.0, number: keys.len() as u32 }).get().number;
        if number as usize == keys.len() {
            keys.push_encoded(key);
        }
        number
    }

    /// A counting sort by key, which keeps the written order within each.
    fn place(&mut self, rows: &TableRows, numbers: &[u32]) {
        self.starts = vec![0; self.keys.len() + 1];
        numbers.iter().for_each(|&number| self.starts[number as usize + 1] += 1);
        (1..self.starts.len()).for_each(|key| self.starts[key] += self.starts[key - 1]);
        let mut next = self.starts.clone();
        self.entries = vec![Entry::default(); numbers.len()];
        for (row, &number) in numbers.iter().enumerate() {
            let at = &mut next[number as usize];
            self.entries[*at as usize] =
                Entry { time: rows.times[row], known: rows.known[row], written: row as u32 };
            *at += 1;
        }
    }

    fn sort(&mut self, rows: &TableRows) {
        let mut rest = &mut self.entries[..];
        let groups = self
            .starts
            .windows(2)
            .filter_map(|ends| rest.split_off_mut(..(ends[1] - ends[0]) as usize));
        if rows.is_settled && !rows.marks.is_empty() {
            // They may have come key by key of another table, and only their marks have their order.
            let order = |entry: &Entry| rows.marks[entry.written as usize].order;
            let tied = |a: &Entry, b: &Entry| (a.time, a.known) == (b.time, b.known);
            return groups.collect::<Vec<_>>().into_par_iter().for_each(|group| {
                group.sort_unstable();
                let ties = group.chunk_by_mut(tied).filter(|ties| ties.len() > 1);
                ties.for_each(|ties| ties.sort_unstable_by_key(order));
            });
        }
        let unsorted: Vec<_> = groups.filter(|group| !group.is_sorted()).collect();
        unsorted.into_par_iter().for_each(|group| group.sort_unstable());
    }

    /// Puts other entries in place of each key's. They may be no more than it had.
    pub fn rewrite(&mut self, mut rewrite: impl FnMut(usize, &mut [Entry]) -> usize) {
        let mut end = 0;
        for key in 0..self.keys.len() {
            let range = self.range(key);
            let kept = rewrite(key, &mut self.entries[range.clone()]);
            if end != range.start {
                self.entries.copy_within(range.start..range.start + kept, end);
            }
            self.starts[key] = end as u32;
            end += kept;
        }
        self.starts[self.keys.len()] = end as u32;
        self.entries.truncate(end);
    }
}
