//! A table's rows on disk, as runs that are each sorted by key, so that any range of keys can be
//! read back. Ranges, unlike hashes, let `publish` fill a B-tree from one end to the other.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;
use skewless_core::key::Keys;
use skewless_core::plan::Shape;
use skewless_core::spill::{Spill, Ticket};
use skewless_core::{Column, Result};

use super::TableRows;
use crate::rules::Mark;

/// A part also reads the block of each run that straddles its edge, so blocks must be small beside it.
const BLOCKS_A_PART: usize = 1024;
const FEWEST_BLOCK_ROWS: usize = 16;

pub(super) struct Runs {
    spill: Spill,
    part_weight: usize,
    /// Run after run, so that each key's rows are in the order that they were written.
    blocks: Vec<Block>,
}

struct Block {
    ticket: Ticket,
    first: Vec<u8>,
    last: Vec<u8>,
    weight: usize,
    is_pushed: bool,
}

/// Keys, times, `known` times, values and marks.
type Contents = (Keys, Vec<i64>, Vec<i64>, Vec<Column>, Vec<Mark>);

impl Runs {
    pub fn new(spill: Spill, part_weight: usize) -> Runs {
        Runs { spill, part_weight, blocks: Vec::new() }
    }

    pub fn add(&mut self, rows: &TableRows, weight: usize) -> Result<()> {
        let row_weight = weight.div_ceil(rows.len().max(1)).max(1);
        let block_rows = (self.part_weight / BLOCKS_A_PART / row_weight).max(FEWEST_BLOCK_ROWS);
        for (run, is_pushed) in
            [(0..rows.first_pushed, false), (rows.first_pushed..rows.len(), true)]
        {
            let write = |picked: &[u32]| {
                let key = |row: &u32| key_at(&rows.keys, *row as usize);
                let pick = |all: &[i64]| picked.iter().map(|&row| all[row as usize]).collect();
                let mut keys = Keys::default();
                picked.iter().for_each(|row| keys.push_encoded(key(row)));
                let marks = picked.iter().filter_map(|&row| rows.marks.get(row as usize)).copied();
                let values = rows.columns.take(picked).columns;
                let contents: Contents =
                    (keys, pick(&rows.times), pick(&rows.known), values, marks.collect());
                Ok(Block {
                    ticket: self.spill.put(&contents)?,
                    first: key(&picked[0]).to_vec(),
                    last: key(&picked[picked.len() - 1]).to_vec(),
                    weight: row_weight * picked.len(),
                    is_pushed,
                })
            };
            let order = by_key(&rows.keys, run);
            let blocks: Vec<_> = order.par_chunks(block_rows).map(write).collect::<Result<_>>()?;
            self.blocks.extend(blocks);
        }
        Ok(())
    }

    /// The least key of each part but the first.
    pub fn starts(&self) -> Vec<Vec<u8>> {
        let mut blocks: Vec<_> = self.blocks.iter().collect();
        blocks.sort_unstable_by_key(|block| &block.first);
        let (mut starts, mut weight) = (Vec::new(), 0);
        for alike in blocks.chunk_by(|a, b| a.first == b.first) {
            let added: usize = alike.iter().map(|block| block.weight).sum();
            if weight > 0 && weight + added > self.part_weight {
                starts.push(alike[0].first.clone());
                weight = 0;
            }
            weight += added;
        }
        starts
    }

    /// The rows whose keys are from `start` on, and before any `end`.
    pub fn read(&self, shape: &Arc<Shape>, start: &[u8], end: Option<&[u8]>) -> Result<TableRows> {
        const BLOCKS_AT_ONCE: usize = 64;
        let is_before_end = |key: &[u8]| end.is_none_or(|end| key < end);
        let overlaps = |block: &&Block| *block.last >= *start && is_before_end(&block.first);
        let mut rows = TableRows::new(shape.clone());
        for blocks in self.blocks.iter().filter(overlaps).collect::<Vec<_>>().chunks(BLOCKS_AT_ONCE)
        {
            let read = blocks.par_iter().map(|block| self.spill.get::<Contents>(block.ticket));
            for (block, contents) in blocks.iter().zip(read.collect::<Vec<_>>()) {
                let mut all = TableRows::new(shape.clone());
                (all.keys, all.times, all.known, all.columns.columns, all.marks) = contents?;
                all.first_pushed = if block.is_pushed { 0 } else { all.len() };
                let sorted: Vec<_> = all.keys.iter().flatten().collect();
                let within = sorted.partition_point(|key| *key < start)
                    ..sorted.partition_point(|key| is_before_end(key));
                rows.append(&all, within);
            }
        }
        Ok(rows)
    }
}

fn key_at(keys: &Keys, row: usize) -> &[u8] {
    keys.get(row).unwrap_or_default()
}

/// The rows sorted by key, and in their own order within each.
fn by_key(keys: &Keys, rows: Range<usize>) -> Vec<u32> {
    // Most comparisons are settled by eight bytes, taken after those that all keys share.
    let Some(first) = rows.clone().next().map(|row| key_at(keys, row)) else { return Vec::new() };
    let (shared, longest) = rows.clone().fold((first.len(), 0), |(shared, longest), row| {
        let key = key_at(keys, row);
        let same = first[..shared].iter().zip(key).take_while(|(a, b)| a == b).count();
        (same, key.len().max(longest))
    });
    let abridged = |row: usize| {
        let mut word = [0; 8];
        word.iter_mut().zip(&key_at(keys, row)[shared..]).for_each(|(to, from)| *to = *from);
        (u64::from_be_bytes(word), row as u32)
    };
    let mut order: Vec<_> = rows.into_par_iter().map(abridged).collect();
    match longest <= shared + 8 {
        true => order.par_sort_unstable(),
        false => order.par_sort_unstable_by(|a, b| {
            let whole = |row: u32| (key_at(keys, row as usize), row);
            a.0.cmp(&b.0).then_with(|| whole(a.1).cmp(&whole(b.1)))
        }),
    }
    order.into_iter().map(|(_, row)| row).collect()
}
