//! A run's memory budget. A few bytes of input can stand for gigabytes: a list of keys brings a row
//! for each, and each row may hold an embedding.

use skewless_core::plan::Plan;
use skewless_core::{Allowance, Column, Result};

/// What a key takes while it is answered, apart from its bytes and its outputs.
pub(super) const KEY_BYTES: usize = 64;
/// A number, and its byte of validity.
pub(super) const CELL_BYTES: usize = 9;

/// Only what varies in size is counted: keys, text and lists. [`rows_within`] bounds the rest.
pub(super) struct Memory {
    /// For what has a value in each of several rows. Fewer rows need less of it.
    pub rows: Allowance,
    /// For constants, and so for all of a run of one row. Fewer rows need no less of it.
    pub single: Allowance,
}

impl Memory {
    /// The allowance for columns of this length.
    #[inline]
    pub fn of(&mut self, rows: usize) -> &mut Allowance {
        if rows == 1 { &mut self.single } else { &mut self.rows }
    }

    #[inline]
    pub fn spend(&mut self, bytes: usize, rows: usize) -> Result<()> {
        self.of(rows).spend(bytes, rows)
    }

    /// Fails unless the budget lets it repeat, in each of the rows, the constants among these columns.
    #[inline]
    pub fn check_repeated<'c>(
        &self,
        columns: impl Iterator<Item = &'c Column>,
        rows: usize,
    ) -> Result<()> {
        if rows == 1 {
            return Ok(());
        }
        let constants = columns.filter(|column| column.len() == 1 && column.ty().varies_in_size());
        self.rows.check_rows(rows.saturating_mul(constants.map(Column::bytes).sum()), rows)
    }
}

/// How many rows' values of fixed size fit in so many bytes.
pub(super) fn rows_within(plan: &Plan, bytes: usize) -> usize {
    let row =
        CELL_BYTES * (plan.slots.len() + plan.features.len()) + KEY_BYTES * plan.lookups.len();
    (bytes / row.max(1)).max(1)
}
