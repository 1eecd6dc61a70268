//! The kernel for many rows: every split of a tree is applied to a whole block of rows.
//!
//! Each row holds a byte, its slot, which starts at 0 and stays in a register. A split owns one
//! slot, and moves the rows in it that pass to a new slot; its two children own those two. After
//! the last split, a row's slot names its leaf.

mod columns;
mod leaves;

use fearless_simd::{i8x16, prelude::*};

use self::columns::RANKS_IN_SET;
pub use self::columns::{Column, ColumnSet, MOST_ROWS};
use self::leaves::Leaves;
pub use self::leaves::Sums;
use crate::ranks::{Scales, Test};
use crate::tree::{Child, Tree};

/// How many vectors of rows a full block has. They share the cost of reading each step.
pub const VECTORS: usize = 8;

/// A byte four times over, since a vector is filled from four bytes by a plain load.
#[derive(Clone, Copy)]
struct Splat(u32);

impl Splat {
    fn new(byte: u8) -> Splat {
        Splat(u32::from_ne_bytes([byte; 4]))
    }

    #[inline(always)]
    fn load<S: Simd>(self, simd: S) -> S::i8s {
        S::u32s::splat(simd, self.0).bitcast()
    }
}

/// Moves the rows whose byte in `column` is above `limit`.
struct CutStep {
    column: u32,
    limit: Splat,
    from: Splat,
    to: Splat,
}

/// Moves the rows whose rank is in `set`. A split takes one for each span that it has ranks in.
struct SetStep {
    byte_column: u32,
    bit_column: u32,
    set: [i8; 16],
    from: Splat,
    to: Splat,
}

/// One tree as steps, level by level from the root.
pub struct Program {
    /// How many cut steps and how many set steps each level has.
    levels: Vec<(usize, usize)>,
    cuts: Vec<CutStep>,
    sets: Vec<SetStep>,
    leaves: Leaves,
}

impl Program {
    /// The tree must have at most 256 leaves, none of them linear.
    pub fn new(
        tree: &Tree,
        scales: &Scales,
        column_set: &mut ColumnSet,
        vector_bytes: usize,
    ) -> Program {
        let (mut levels, mut cuts, mut sets) = (Vec::new(), Vec::new(), Vec::new());
        let mut values = vec![0.0; tree.leaf_values.len()];
        let mut last_slot = 0;
        // The children at one depth, each with its slot.
        let mut level = vec![(tree.root(), 0_u8)];
        while !level.is_empty() {
            let before = (cuts.len(), sets.len());
            for (child, slot) in std::mem::take(&mut level) {
                let split = match child {
                    Child::Split(index) => &tree.splits[index as usize],
                    Child::Leaf(index) => {
                        values[usize::from(slot)] = tree.leaf_values[index as usize];
                        continue;
                    }
                };
                last_slot += 1;
                level.extend([(split.children[0], slot), (split.children[1], last_slot)]);
                let (from, to) = (Splat::new(slot), Splat::new(last_slot));
                match scales.test(split) {
                    (scale, Test::Above(cut)) => {
                        let (column, limit) = column_set.for_cut(scale, cut);
                        cuts.push(CutStep { column, limit: Splat::new(limit as u8), from, to });
                    }
                    (scale, Test::Among(ranks)) => sets.extend(spans(&ranks).map(|(span, set)| {
                        let (byte_column, bit_column) = column_set.for_set(scale, span);
                        SetStep { byte_column, bit_column, set, from, to }
                    })),
                }
            }
            if !level.is_empty() {
                levels.push((cuts.len() - before.0, sets.len() - before.1));
            }
        }
        Program { levels, cuts, sets, leaves: Leaves::new(values, vector_bytes) }
    }

    pub fn step_count(&self) -> usize {
        self.cuts.len() + self.sets.len()
    }

    /// The slots of the first `N` vectors of rows.
    #[inline(always)]
    fn find_slots<S: Simd, const N: usize>(&self, simd: S, columns: &[Column]) -> [S::i8s; N] {
        let zero = S::i8s::splat(simd, 0);
        let mut slots = [zero; N];
        let (mut cuts, mut sets) = (&self.cuts[..], &self.sets[..]);
        for &(cut_count, set_count) in &self.levels {
            // A row moves at most once in a level, so no step need wait for the one before it.
            let before = slots;
            for step in cuts.split_off(..cut_count).unwrap_or_default() {
                let column = &columns[step.column as usize];
                let (from, to) = (step.from.load(simd), step.to.load(simd));
                let limit = step.limit.load(simd);
                for (vector, slot) in slots.iter_mut().enumerate() {
                    let passes = load(simd, column, vector).simd_gt(limit);
                    *slot = (before[vector].simd_eq(from) & passes).select(to, *slot);
                }
            }
            for step in sets.split_off(..set_count).unwrap_or_default() {
                let bytes = &columns[step.byte_column as usize];
                let bits = &columns[step.bit_column as usize];
                let (from, to) = (step.from.load(simd), step.to.load(simd));
                let set = S::i8s::block_splat(i8x16::from_slice(simd, &step.set));
                for (vector, slot) in slots.iter_mut().enumerate() {
                    let byte = set.swizzle_dyn_within_blocks(load(simd, bytes, vector).to_bytes());
                    let passes = (byte & load(simd, bits, vector)).simd_ne(zero);
                    *slot = (before[vector].simd_eq(from) & passes).select(to, *slot);
                }
            }
        }
        slots
    }
}

/// Sorted ranks as a bitset for each span that has any.
fn spans(ranks: &[u32]) -> impl Iterator<Item = (u32, [i8; 16])> {
    ranks.chunk_by(|a, b| a / RANKS_IN_SET == b / RANKS_IN_SET).map(|ranks| {
        let mut set = [0; 16];
        for rank in ranks {
            set[(rank % RANKS_IN_SET / 8) as usize] |= 1 << (rank % 8);
        }
        (ranks[0] / RANKS_IN_SET, set)
    })
}

#[inline(always)]
fn load<S: Simd>(simd: S, column: &Column, vector: usize) -> S::i8s {
    S::i8s::from_slice(simd, &column.0[vector * S::i8s::LEN..][..S::i8s::LEN])
}

/// Adds each tree's value to the sums of the first `rows` rows, and of some after them.
#[inline(always)]
pub fn add<S: Simd>(simd: S, trees: &[Program], columns: &[Column], rows: usize, sums: &mut Sums) {
    match rows.div_ceil(S::i8s::LEN) {
        0..=1 => add_vectors::<S, 1>(simd, trees, columns, sums),
        2 => add_vectors::<S, 2>(simd, trees, columns, sums),
        3..=4 => add_vectors::<S, 4>(simd, trees, columns, sums),
        _ => add_vectors::<S, VECTORS>(simd, trees, columns, sums),
    }
}

#[inline(always)]
fn add_vectors<S: Simd, const N: usize>(
    simd: S,
    trees: &[Program],
    columns: &[Column],
    sums: &mut Sums,
) {
    let mut bytes = [0; MOST_ROWS];
    let bytes = &mut bytes[..N * S::u8s::LEN];
    for tree in trees {
        let slots = tree.find_slots::<S, N>(simd, columns);
        for (bytes, slots) in bytes.chunks_exact_mut(S::u8s::LEN).zip(slots) {
            slots.to_bytes().store_slice(bytes);
        }
        tree.leaves.add(simd, bytes, sums);
    }
}
