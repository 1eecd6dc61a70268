//! A block's ranks as columns of bytes, so that one instruction tests a whole vector of rows.
//!
//! A feature has a column for each way in which splits treat its missing values, and for each
//! span of ranks that fits a byte. So the kernel needs no case for either.

use std::collections::HashMap;

use crate::ranks::{Cut, NAN_RANK, Rows, Scales, at_least};
use crate::tree::Missing;

/// The most rows in a block, on any instruction set.
pub const MOST_ROWS: usize = 512;

/// How many cuts a byte can tell apart.
const CUTS_IN_SPAN: u32 = 255;
/// How many ranks a byte shuffle can look up, at a bit each.
pub const RANKS_IN_SET: u32 = 128;

#[derive(Clone)]
#[repr(align(64))]
pub struct Column(pub [i8; MOST_ROWS]);

/// How a column comes from a feature's ranks.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Recipe {
    /// How far past `first` the rank is, with missing values at either end.
    Offset { first: u32, missing: Missing },
    /// Which byte of a set holds the rank.
    SetByte,
    /// The rank's bit in that byte, or zero if it is outside this span.
    SetBit { span: u32 },
}

/// The columns that the trees read.
#[derive(Default)]
pub struct ColumnSet {
    /// Each with the position of its scale.
    recipes: Vec<(usize, Recipe)>,
    positions: HashMap<(usize, Recipe), u32>,
}

impl ColumnSet {
    /// A column, and the byte above which its rows pass `cut`.
    pub fn for_cut(&mut self, scale: usize, cut: Cut) -> (u32, i8) {
        let first = cut.rank - (cut.rank - 1) % CUTS_IN_SPAN;
        let column = self.column(scale, Recipe::Offset { first, missing: cut.missing });
        (column, offset(cut.rank, first))
    }

    /// The columns of bytes and of bits that look a rank up in the set of one span.
    pub fn for_set(&mut self, scale: usize, span: u32) -> (u32, u32) {
        (self.column(scale, Recipe::SetByte), self.column(scale, Recipe::SetBit { span }))
    }

    fn column(&mut self, scale: usize, recipe: Recipe) -> u32 {
        *self.positions.entry((scale, recipe)).or_insert_with(|| {
            self.recipes.push((scale, recipe));
            self.recipes.len() as u32 - 1
        })
    }

    /// Bytes past the last row keep what they held: their results are never read.
    #[inline(always)]
    pub fn fill<'a>(
        &self,
        scales: &Scales,
        rows: &Rows,
        buffer: &'a mut Vec<Column>,
    ) -> &'a [Column] {
        let columns = at_least(buffer, self.recipes.len(), Column([0; MOST_ROWS]));
        for (&(scale, recipe), column) in self.recipes.iter().zip(columns.iter_mut()) {
            let cells = column.0.iter_mut().zip(&rows.ranks[scale * rows.count..][..rows.count]);
            match recipe {
                Recipe::Offset { first, missing } => {
                    let zero = scales.all[scale].zero;
                    let end = |passes| if passes { i8::MAX } else { i8::MIN };
                    let (missing_byte, also_missing) = match missing {
                        Missing::Nothing => (offset(zero, first), NAN_RANK),
                        Missing::Nan { passes } => (end(passes), NAN_RANK),
                        Missing::NanAndZero { passes } => (end(passes), zero),
                    };
                    for (byte, &rank) in cells {
                        let is_missing = (rank == NAN_RANK) | (rank == also_missing);
                        *byte = if is_missing { missing_byte } else { offset(rank, first) };
                    }
                }
                Recipe::SetByte => {
                    for (byte, &rank) in cells {
                        *byte = (rank % RANKS_IN_SET / 8) as i8;
                    }
                }
                Recipe::SetBit { span } => {
                    for (byte, &rank) in cells {
                        *byte = (u32::from(rank / RANKS_IN_SET == span) << (rank % 8)) as i8;
                    }
                }
            }
        }
        columns
    }
}

/// Counts from -128, since x86 before AVX-512 compares only signed bytes.
#[inline(always)]
fn offset(rank: u32, first: u32) -> i8 {
    (rank.saturating_sub(first).min(CUTS_IN_SPAN) as i8) ^ i8::MIN
}
