//! The history that a shuffle's share of a table's rows makes.

use std::collections::HashMap;

use skewless_core::key::{self, Keys};
use skewless_core::plan::{Aggregate, Selection, Window};
use skewless_core::{Batch, Error, Result, time};
use skewless_store::{History, Mark, RowKind, TableRows};

use crate::job::JobTable;
use crate::shuffle::{ShuffledRow, wire};

impl JobTable {
    /// The history that some rows make, given in their written order.
    pub(crate) fn history(&self, rows: &[ShuffledRow<'_>]) -> Result<History> {
        let shape = &self.program.plan.shape;
        let mut columns = Batch::new(shape.columns.iter().map(|column| column.ty));
        for row in rows {
            wire::read_row(row.values, &mut columns.columns)?;
        }
        columns.rows = rows.len();
        if self.is_frame && shape.time.is_some() {
            self.refuse_ties(rows, &columns)?;
        }
        let stamps = rows.iter().map(|row| (row.key, row.time, row.known));
        let (identity, mut marks) = (shape.id.as_ref().and_then(|id| shape.column(id)), Vec::new());
        for (order, row) in rows.iter().enumerate().filter(|_| identity.is_some()) {
            let mut ids = Keys::default();
            ids.push(identity.map(|id| columns.columns[id].get(order)));
            let id = ids.get(0).map_or(0, |id| wire::hash(&[id]).max(1));
            let kind = if row.is_pushed { RowKind::Unrevising } else { RowKind::Source };
            marks.push(Mark { kind, id, order: order as u64, ..Mark::PLAIN });
        }
        let first_pushed = rows.partition_point(|row| !row.is_pushed);
        let rows = TableRows::stamped(shape.clone(), stamps, columns, marks, first_pushed);
        History::new(self.name(), rows, &Selection::summarised(&self.selections))
    }

    /// A history of the rows' times alone, with no repeats dropped and no ties refused.
    pub(crate) fn outline(&self, rows: &[ShuffledRow<'_>]) -> Result<History> {
        let mut shape = (*self.program.plan.shape).clone();
        (shape.id, shape.columns) = (None, Vec::new());
        let stamps = rows.iter().map(|row| (row.key, row.time, row.known));
        let columns = Batch { rows: rows.len(), columns: Vec::new() };
        let rows = TableRows::stamped(shape.into(), stamps, columns, Vec::new(), rows.len());
        History::new(self.name(), rows, &[])
    }

    /// A frame's rows have no order of their own, so no answer may depend on which came first.
    fn refuse_ties(&self, rows: &[ShuffledRow<'_>], values: &Batch) -> Result<()> {
        let shape = &self.program.plan.shape;
        let differs = |column: usize, a: usize, b: usize| {
            values.columns[column].get(a) != values.columns[column].get(b)
        };
        if let Some(id) = shape.id.as_ref().and_then(|id| shape.column(id)) {
            let mut ids = Keys::default();
            values.columns[id].iter().for_each(|id| ids.push([id]));
            let mut firsts = HashMap::new();
            for (index, (row, id)) in rows.iter().zip(ids.iter()).enumerate() {
                let Some(id) = id.filter(|_| !row.is_pushed) else { continue };
                let first = *firsts.entry((row.key, row.time, id, row.order)).or_insert(index);
                let column = (0..shape.columns.len()).find(|&column| differs(column, first, index));
                let known = shape.known.as_ref().filter(|_| rows[first].known != row.known);
                if let Some(name) = column.map(|column| &shape.columns[column].name).or(known) {
                    return Err(self.tie(row, "with the same id ", name));
                }
            }
        }
        let picked: Vec<_> = self.selections.iter().filter_map(picked_by_order).collect();
        let mut firsts = HashMap::new();
        for (index, row) in rows.iter().enumerate() {
            if picked.is_empty() || row.is_pushed {
                break;
            }
            let place = (row.key, row.time, row.known, row.order);
            let first = *firsts.entry(place).or_insert(index);
            if let Some(&column) = picked.iter().find(|&&column| differs(column, first, index)) {
                return Err(self.tie(row, "", &shape.columns[column].name));
            }
        }
        Ok(())
    }

    fn tie(&self, row: &ShuffledRow<'_>, alike: &str, column: &str) -> Error {
        let key = key::describe(row.key, &self.program.plan.shape.keys);
        let time = time::display(row.time);
        let error = Error::input(format!(
            "two rows {alike}for {key} at {time} differ in `{column}`, and nothing says which was written first"
        ));
        self.in_table(error).hint(
            "a DataFrame has no order: name what orders its rows, as in Ordered(frame, \"offset\")",
        )
    }
}

/// The column, if what is read of it depends on the order of rows that tie in time.
fn picked_by_order(selection: &Selection) -> Option<usize> {
    match selection {
        Selection::Column(_)
        | Selection::Window(Window {
            aggregate: Aggregate::Last | Aggregate::List { .. }, ..
        }) => selection.column(),
        _ => None,
    }
}
