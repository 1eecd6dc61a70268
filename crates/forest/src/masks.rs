//! The kernel for one row: each feature rules out leaves in many trees at once.
//!
//! A tree's leaves are bits, ordered so that a split's failing side comes before its passing side.
//! A split that a row passes clears the bits of its failing side, and the lowest bit left after all
//! splits is the row's leaf. A line holds the bits of a group of trees, as one rank of one feature
//! leaves them. So scoring a group is an AND of one line for each feature.

use std::ops::Range;

use fearless_simd::{prelude::*, u32x16};

use crate::ranks::{Cut, NAN_RANK, Scale, Scales, Test};
use crate::tree::{Child, Tree};

/// Wider lines mean fewer lookups, but more ranks that a group can tell apart, and so more lines.
const LINE_VECTORS: usize = 2;
const LINE_WORDS: usize = LINE_VECTORS * 16;

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Line([u32; LINE_WORDS]);

impl Line {
    const FULL: Line = Line([u32::MAX; LINE_WORDS]);

    fn clear(&mut self, bits: &Range<usize>) {
        for word in bits.start / 32..bits.end.div_ceil(32) {
            let below = |bit: usize| ((1_u64 << bit.saturating_sub(word * 32).min(32)) - 1) as u32;
            self.0[word] &= !(below(bits.end) & !below(bits.start));
        }
    }
}

/// The splits of a group on one feature, each with the bits that passing it clears.
#[derive(Default)]
struct Splits {
    cuts: Vec<(Cut, Range<usize>)>,
    /// One entry for each rank that passes a categorical split.
    members: Vec<(u32, Range<usize>)>,
}

/// Consecutive trees of one output.
pub struct Masks {
    /// The words that each tree has in a line: 1, 2, 4 or 8.
    tree_words: usize,
    /// The first is `Line::FULL`, for every rank that passes no split of a group.
    lines: Vec<Line>,
    /// For each scale and rank, the line of each group.
    index: Vec<u32>,
    groups: usize,
    /// Where each scale starts in `index`.
    scale_starts: Vec<usize>,
    /// One for each bit of each tree.
    leaf_values: Vec<f64>,
}

impl Masks {
    /// Takes as many of the trees as fit in `budget` bytes, which it lowers by what it uses.
    /// They must have at most 256 leaves, none of them linear.
    pub fn new(trees: &[&Tree], scales: &Scales, budget: &mut usize) -> Option<Masks> {
        let most_leaves = trees.iter().map(|tree| tree.leaf_values.len()).max()?;
        let tree_words = most_leaves.div_ceil(32).next_power_of_two();
        let groups = trees.chunks(LINE_WORDS / tree_words);
        let ranks: usize = scales.all.iter().map(Scale::rank_count).sum();
        // The index is sized first, so it may take only half of the budget.
        let group_count = groups.len().min(*budget / 2 / size_of::<u32>() / ranks.max(1));
        if group_count == 0 {
            return None;
        }
        let starts = scales.all.iter().scan(0, |next, scale| {
            Some(std::mem::replace(next, *next + scale.rank_count() * group_count))
        });
        let mut masks = Masks {
            tree_words,
            lines: vec![Line::FULL],
            index: vec![0; ranks * group_count],
            groups: group_count,
            scale_starts: starts.collect(),
            leaf_values: Vec::new(),
        };
        for (group, trees) in groups.take(group_count).enumerate() {
            let before = (masks.lines.len(), masks.leaf_values.len());
            masks.push_group(group, trees, scales);
            if masks.bytes() > *budget {
                masks.lines.truncate(before.0);
                masks.leaf_values.truncate(before.1);
                *budget = 0;
                break;
            }
        }
        masks.lines.shrink_to_fit();
        *budget = budget.saturating_sub(masks.bytes());
        (masks.tree_count() > 0).then_some(masks)
    }

    pub fn tree_count(&self) -> usize {
        self.leaf_values.len() / (self.tree_words * 32)
    }

    /// How many lines a row reads.
    pub fn lines_read(&self) -> usize {
        self.groups * self.scale_starts.len()
    }

    fn bytes(&self) -> usize {
        size_of_val(&*self.lines) + size_of_val(&*self.index) + size_of_val(&*self.leaf_values)
    }

    fn push_group(&mut self, group: usize, trees: &[&Tree], scales: &Scales) {
        let mut splits: Vec<Splits> = scales.all.iter().map(|_| Splits::default()).collect();
        let mut values = Vec::new();
        for tree in trees {
            let end = values.len() + self.tree_words * 32;
            number_leaves(tree, tree.root(), scales, &mut values, &mut splits);
            values.resize(end, 0.0);
        }
        self.leaf_values.extend(values);
        for (position, (splits, scale)) in splits.into_iter().zip(&scales.all).enumerate() {
            let first = self.scale_starts[position] + group;
            self.push_cut_lines(first, splits.cuts, scale);
            self.push_member_lines(first, splits.members);
        }
    }

    /// `first` is the position in `index` of this group's line for rank 0.
    fn push_cut_lines(&mut self, first: usize, mut cuts: Vec<(Cut, Range<usize>)>, scale: &Scale) {
        if cuts.is_empty() {
            return;
        }
        cuts.sort_unstable_by_key(|(cut, _)| cut.rank);
        let (mut line, mut line_number) = (Line::FULL, 0);
        let mut steps = cuts.chunk_by(|(a, _), (b, _)| a.rank == b.rank).peekable();
        for rank in 0..scale.rank_count() {
            if let Some(passed) = steps.next_if(|step| (step[0].0.rank as usize) < rank) {
                passed.iter().for_each(|(_, bits)| line.clear(bits));
                line_number = self.push_line(line);
            }
            self.index[first + rank * self.groups] = line_number;
        }
        for rank in [NAN_RANK, scale.zero] {
            let mut line = Line::FULL;
            let passed = cuts.iter().filter(|(cut, _)| cut.passes(rank, scale));
            passed.for_each(|(_, bits)| line.clear(bits));
            let entry = first + rank as usize * self.groups;
            if line.0 != self.lines[self.index[entry] as usize].0 {
                self.index[entry] = self.push_line(line);
            }
        }
    }

    fn push_member_lines(&mut self, first: usize, members: Vec<(u32, Range<usize>)>) {
        for (rank, bits) in members {
            let entry = first + rank as usize * self.groups;
            if self.index[entry] == 0 {
                self.index[entry] = self.push_line(Line::FULL);
            }
            self.lines[self.index[entry] as usize].clear(&bits);
        }
    }

    fn push_line(&mut self, line: Line) -> u32 {
        self.lines.push(line);
        self.lines.len() as u32 - 1
    }

    /// Adds each tree's value for one row to `sum`. `entries` is scratch, as long as `ranks`.
    #[inline(always)]
    pub fn add<S: Simd>(&self, simd: S, ranks: &[u32], entries: &mut [usize], sum: f64) -> f64 {
        for ((entry, &rank), start) in entries.iter_mut().zip(ranks).zip(&self.scale_starts) {
            *entry = start + rank as usize * self.groups;
        }
        match self.tree_words {
            1 => self.add_groups::<S, 1>(simd, entries, sum),
            2 => self.add_groups::<S, 2>(simd, entries, sum),
            4 => self.add_groups::<S, 4>(simd, entries, sum),
            _ => self.add_groups::<S, 8>(simd, entries, sum),
        }
    }

    #[inline(always)]
    fn add_groups<S: Simd, const WORDS: usize>(
        &self,
        simd: S,
        entries: &[usize],
        mut sum: f64,
    ) -> f64 {
        let (lines, index) = (&self.lines[..], &self.index[..]);
        for (group, values) in self.leaf_values.chunks(LINE_WORDS * 32).enumerate() {
            let mut vectors = [u32x16::splat(simd, u32::MAX); LINE_VECTORS];
            for entry in entries {
                let line = &lines[index[entry + group] as usize];
                for (vector, words) in vectors.iter_mut().zip(line.0.chunks_exact(16)) {
                    *vector &= u32x16::from_slice(simd, words);
                }
            }
            let mut left = Line::FULL;
            for (vector, words) in vectors.iter().zip(left.0.chunks_exact_mut(16)) {
                vector.store_slice(words);
            }
            for (words, values) in left.0.chunks_exact(WORDS).zip(values.chunks_exact(WORDS * 32)) {
                sum += values[lowest_bit(words) % (WORDS * 32)];
            }
        }
        sum
    }
}

/// Appends the values of the leaves under `child` in bit order, and notes what each split clears.
fn number_leaves(
    tree: &Tree,
    child: Child,
    scales: &Scales,
    values: &mut Vec<f64>,
    splits: &mut [Splits],
) {
    let split = match child {
        Child::Leaf(index) => return values.push(tree.leaf_values[index as usize]),
        Child::Split(index) => &tree.splits[index as usize],
    };
    let start = values.len();
    number_leaves(tree, split.children[0], scales, values, splits);
    let failing = start..values.len();
    match scales.test(split) {
        (scale, Test::Above(cut)) => splits[scale].cuts.push((cut, failing)),
        (scale, Test::Among(ranks)) => {
            splits[scale].members.extend(ranks.into_iter().map(|rank| (rank, failing.clone())));
        }
    }
    number_leaves(tree, split.children[1], scales, values, splits);
}

#[inline(always)]
fn lowest_bit(words: &[u32]) -> usize {
    if let [word] = words {
        return word.trailing_zeros() as usize;
    }
    let mut lowest = 0;
    for (index, pair) in words.chunks_exact(2).enumerate().rev() {
        let bits = u64::from(pair[0]) | u64::from(pair[1]) << 32;
        let here = index * 64 + bits.trailing_zeros() as usize;
        lowest = std::hint::select_unpredictable(bits == 0, lowest, here);
    }
    lowest
}
