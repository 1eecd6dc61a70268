//! The history that a shuffle's share of a table's rows makes.

use std::sync::Arc;

use skewless_core::plan::{Selection, Shape};
use skewless_core::{Batch, Result};
use skewless_store::{FOR_EVER, History, Mark, TableRows};

use crate::job::JobTable;
use crate::shuffle::{ShuffledRow, wire};

/// Each takes the rows in their written order.
impl JobTable {
    /// The history of rows that are settled, or that can't repeat.
    pub(crate) fn history(&self, rows: &[ShuffledRow<'_>]) -> Result<History> {
        let (shape, columns) = (&self.program.plan.shape, self.columns(rows)?);
        if self.is_frame && shape.time.is_some() {
            self.refuse_tied_rows(rows, &columns)?;
        }
        let rows = stamped(shape.clone(), rows, columns, ends(rows)).settled();
        History::new(self.name(), rows, &Selection::summarised(&self.selections))
    }

    /// A history of such rows' times alone, with no ties refused.
    pub(crate) fn outline(&self, rows: &[ShuffledRow<'_>]) -> Result<History> {
        let shape = Shape { columns: Vec::new(), ..(*self.program.plan.shape).clone() };
        let columns = Batch { rows: rows.len(), columns: Vec::new() };
        History::new(self.name(), stamped(shape.into(), rows, columns, ends(rows)).settled(), &[])
    }

    /// The history of rows as they were read. Each mark's `order` becomes its row's place.
    pub(crate) fn settle(&self, rows: &[ShuffledRow<'_>], mut marks: Vec<Mark>) -> Result<History> {
        marks.iter_mut().zip(0..).for_each(|(mark, order)| mark.order = order);
        let (shape, columns) = (&self.program.plan.shape, self.columns(rows)?);
        let checked = (self.is_frame && shape.id.is_some()).then(|| columns.clone());
        let history = History::new(self.name(), stamped(shape.clone(), rows, columns, marks), &[])?;
        if let Some(columns) = checked {
            self.refuse_tied_versions(rows, history.marks(), &columns)?;
        }
        Ok(history)
    }

    fn columns(&self, rows: &[ShuffledRow<'_>]) -> Result<Batch> {
        let mut batch = Batch::new(self.program.plan.shape.columns.iter().map(|column| column.ty));
        rows.iter().try_for_each(|row| wire::read_row(row.values, &mut batch.columns))?;
        Ok(Batch { rows: rows.len(), ..batch })
    }
}

fn stamped(
    shape: Arc<Shape>,
    rows: &[ShuffledRow<'_>],
    columns: Batch,
    marks: Vec<Mark>,
) -> TableRows {
    let stamps = rows.iter().map(|row| (row.key, row.time, row.known));
    TableRows::stamped(shape, stamps, columns, marks, rows.partition_point(|row| !row.is_pushed))
}

/// The marks of settled rows. They need none if none of them ends.
fn ends(rows: &[ShuffledRow<'_>]) -> Vec<Mark> {
    if rows.iter().all(|row| row.until.is_none()) {
        return Vec::new();
    }
    let mark = |(row, order): (&ShuffledRow<'_>, u64)| Mark {
        until: row.until.unwrap_or(FOR_EVER),
        order,
        ..Mark::PLAIN
    };
    rows.iter().zip(0..).map(mark).collect()
}
