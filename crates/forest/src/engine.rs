//! Gives each tree to a kernel, and runs the kernels so that trees are added in their order.

use fearless_simd::{dispatch, prelude::*};

use crate::blocks::{self, Column, ColumnSet, MOST_ROWS, Program, Sums};
use crate::features::Usage;
use crate::masks::Masks;
use crate::ranks::{Matrix, Rows, Scales, at_least};
use crate::tree::Tree;
use crate::tuning::{InstructionSet, Tuning};
use crate::walk::Walk;

/// The SIMD kernels number a tree's leaves with a byte.
const MOST_LEAVES: usize = 256;

/// Working memory for one thread. It serves any forest, and stops allocating once it has grown.
#[derive(Default)]
pub struct Scratch {
    ranks: Vec<u32>,
    entries: Vec<usize>,
    columns: Vec<Column>,
}

/// Consecutive trees of one output, and how they are scored.
enum Stage {
    Simd {
        programs: Vec<Program>,
        /// For single rows, the trees that fit the budget, and then the rest.
        masks: Option<Masks>,
        unmasked: Option<Walk>,
    },
    Walk(Walk),
}

pub struct Engine {
    pub instruction_set: InstructionSet,
    scales: Scales,
    column_set: ColumnSet,
    /// For each output.
    stages: Vec<Vec<Stage>>,
    smallest_block: usize,
}

impl Engine {
    pub fn new(trees: &[Tree], outputs: usize, features: &[Usage], tuning: Tuning) -> Engine {
        let Tuning { instruction_set, mut mask_budget, smallest_block } = tuning;
        let vector_bytes = dispatch!(instruction_set.level, simd => vector_bytes(simd));
        let scales = Scales::new(features);
        let mut column_set = ColumnSet::default();
        let mut stage = |trees: &[&Tree]| {
            if !fits_simd(trees[0]) {
                return Stage::Walk(Walk::new(trees, &scales));
            }
            let program = |tree: &&Tree| Program::new(tree, &scales, &mut column_set, vector_bytes);
            let programs = trees.iter().map(program).collect();
            let masks = Masks::new(trees, &scales, &mut mask_budget);
            let rest = &trees[masks.as_ref().map_or(0, Masks::tree_count)..];
            let unmasked = (!rest.is_empty()).then(|| Walk::new(rest, &scales));
            Stage::Simd { programs, masks, unmasked }
        };
        let stages_of = |output: usize| {
            let trees: Vec<&Tree> = trees[output..].iter().step_by(outputs).collect();
            trees.chunk_by(|a, b| fits_simd(a) == fits_simd(b)).map(&mut stage).collect()
        };
        let stages: Vec<Vec<Stage>> = (0..outputs).map(stages_of).collect();
        let smallest_block = smallest_block.unwrap_or_else(|| break_even(&stages));
        Engine { instruction_set, scales, column_set, stages, smallest_block }
    }

    pub fn describe(&self) -> String {
        let (mut in_blocks, mut in_masks, mut walked) = (0, 0, 0);
        for stage in self.stages.iter().flatten() {
            match stage {
                Stage::Simd { programs, masks, .. } => {
                    in_blocks += programs.len();
                    in_masks += masks.as_ref().map_or(0, Masks::tree_count);
                }
                Stage::Walk(walk) => walked += walk.tree_count(),
            }
        }
        let kernels = match (in_blocks, in_masks) {
            (0, _) => "branch-free walk",
            (_, 0) => "SIMD blocks and a branch-free walk",
            _ if in_masks == in_blocks && walked == 0 => "SIMD blocks and masks",
            _ => "SIMD blocks, masks and a branch-free walk",
        };
        format!("{kernels} ({})", self.instruction_set)
    }

    pub fn score(&self, features: &[f64], rows: usize, out: &mut [f64], scratch: &mut Scratch) {
        let level = self.instruction_set.level;
        let outputs = self.stages.len();
        let mut done = 0;
        while done < rows {
            let matrix = Matrix { values: &features[done..], stride: rows };
            let out = &mut out[done * outputs..];
            done += if rows - done >= self.smallest_block {
                dispatch!(level, simd => self.score_block(simd, matrix, rows - done, out, scratch))
            } else {
                dispatch!(level, simd => self.score_row(simd, matrix, out, scratch));
                1
            };
        }
    }

    /// Scores as many of the `remaining` rows as fill a block, and says how many.
    #[inline(always)]
    fn score_block<S: Simd>(
        &self,
        simd: S,
        matrix: Matrix,
        remaining: usize,
        out: &mut [f64],
        scratch: &mut Scratch,
    ) -> usize {
        let count = remaining.min(blocks::VECTORS * vector_bytes(simd));
        let rows = Rows::rank(simd, &self.scales, matrix, count, &mut scratch.ranks);
        let columns = self.column_set.fill(&self.scales, &rows, &mut scratch.columns);
        let sums = &mut Sums([0.0; MOST_ROWS]);
        for (output, stages) in self.stages.iter().enumerate() {
            sums.0.fill(0.0);
            for stage in stages {
                match stage {
                    Stage::Simd { programs, .. } => {
                        blocks::add(simd, programs, columns, count, sums)
                    }
                    Stage::Walk(walk) => walk.add(&rows, &mut sums.0),
                }
            }
            for (scores, &sum) in out.chunks_exact_mut(self.stages.len()).zip(&sums.0[..count]) {
                scores[output] = sum;
            }
        }
        count
    }

    #[inline(always)]
    fn score_row<S: Simd>(&self, simd: S, matrix: Matrix, out: &mut [f64], scratch: &mut Scratch) {
        let row = Rows::rank(simd, &self.scales, matrix, 1, &mut scratch.ranks);
        let entries = at_least(&mut scratch.entries, row.ranks.len(), 0);
        for (stages, sum) in self.stages.iter().zip(out) {
            *sum = 0.0;
            for stage in stages {
                let (masks, walk) = stage.for_one_row();
                if let Some(masks) = masks {
                    *sum = masks.add(simd, row.ranks, entries, *sum);
                }
                if let Some(walk) = walk {
                    walk.add(&row, std::slice::from_mut(sum));
                }
            }
        }
    }
}

impl Stage {
    #[inline(always)]
    fn for_one_row(&self) -> (Option<&Masks>, Option<&Walk>) {
        match self {
            Stage::Simd { masks, unmasked, .. } => (masks.as_ref(), unmasked.as_ref()),
            Stage::Walk(walk) => (None, Some(walk)),
        }
    }
}

fn fits_simd(tree: &Tree) -> bool {
    tree.leaf_values.len() <= MOST_LEAVES && tree.linear_leaves.is_empty()
}

#[inline(always)]
fn vector_bytes<S: Simd>(_: S) -> usize {
    S::u8s::LEN
}

/// How many rows, scored one by one, cost as much as the smallest block. Costs are rough cycles.
fn break_even(stages: &[Vec<Stage>]) -> usize {
    const STEP: usize = 5;
    const LINE: usize = 6;
    const MASKED_TREE: usize = 3;
    const WALKED_TREE: usize = 150;
    let (mut block, mut row) = (0, 1);
    for stage in stages.iter().flatten() {
        if let Stage::Simd { programs, masks, unmasked } = stage {
            block += STEP * programs.iter().map(Program::step_count).sum::<usize>();
            row +=
                masks.as_ref().map_or(0, |m| LINE * m.lines_read() + MASKED_TREE * m.tree_count());
            row += unmasked.as_ref().map_or(0, |walk| WALKED_TREE * walk.tree_count());
        }
    }
    (block / row).clamp(2, 128)
}
