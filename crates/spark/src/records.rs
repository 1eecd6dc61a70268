//! Records that a shuffle brought together, put back in their written order as history.

use std::collections::HashMap;

use skewless_core::key::{self, Keys};
use skewless_core::plan::{Aggregate, Selection, Window};
use skewless_core::{Batch, Error, Result, time};
use skewless_store::{History, TableRows};

use crate::JobTable;
use crate::messages::Message;
use crate::wire::{self, Record};

/// In the order that they were written: the source's, and then those pushed.
pub(crate) fn in_written_order(messages: &[Message]) -> Result<Vec<Record<'_>>> {
    let mut records: Vec<Record<'_>> = Vec::new();
    for message in messages {
        records.extend(wire::read_all::<Record<'_>>(&message.body)?);
    }
    records.sort_by_key(|record| (record.is_pushed, record.order));
    Ok(records)
}

impl JobTable {
    /// The history that some records make, given in their written order.
    pub(crate) fn history(&self, records: &[Record<'_>]) -> Result<History> {
        let shape = &self.program.plan.shape;
        let mut columns = Batch::new(shape.columns.iter().map(|column| column.ty));
        for record in records {
            wire::read_row(record.values, &mut columns.columns)?;
        }
        columns.rows = records.len();
        if self.is_frame && shape.time.is_some() {
            self.refuse_ties(records, &columns)?;
        }
        let stamps = records.iter().map(|record| (record.key, record.time, record.known));
        let first_pushed = records.partition_point(|record| !record.is_pushed);
        let rows = TableRows::stamped(shape.clone(), stamps, columns, first_pushed);
        History::new(self.name(), rows, &Selection::summarised(&self.selections))
    }

    /// A history of the records' times alone, with no repeats dropped and no ties refused.
    pub(crate) fn outline(&self, records: &[Record<'_>]) -> Result<History> {
        let mut shape = (*self.program.plan.shape).clone();
        (shape.id, shape.columns) = (None, Vec::new());
        let stamps = records.iter().map(|record| (record.key, record.time, record.known));
        let columns = Batch { rows: records.len(), columns: Vec::new() };
        let rows = TableRows::stamped(shape.into(), stamps, columns, records.len());
        History::new(self.name(), rows, &[])
    }

    /// A frame's rows have no order of their own, so no answer may depend on which came first.
    fn refuse_ties(&self, records: &[Record<'_>], values: &Batch) -> Result<()> {
        let shape = &self.program.plan.shape;
        let differs = |column: usize, a: usize, b: usize| {
            values.columns[column].get(a) != values.columns[column].get(b)
        };
        if let Some(id) = shape.id.as_ref().and_then(|id| shape.column(id)) {
            let mut ids = Keys::default();
            values.columns[id].iter().for_each(|id| ids.push([id]));
            let mut firsts = HashMap::new();
            for (row, (record, id)) in records.iter().zip(ids.iter()).enumerate() {
                let Some(id) = id.filter(|_| !record.is_pushed) else { continue };
                let first =
                    *firsts.entry((record.key, record.time, id, record.order)).or_insert(row);
                let column = (0..shape.columns.len()).find(|&column| differs(column, first, row));
                let known = shape.known.as_ref().filter(|_| records[first].known != record.known);
                if let Some(name) = column.map(|column| &shape.columns[column].name).or(known) {
                    return Err(self.tie(record, "with the same id ", name));
                }
            }
        }
        let picked: Vec<_> = self.selections.iter().filter_map(picked_by_order).collect();
        let mut firsts = HashMap::new();
        for (row, record) in records.iter().enumerate() {
            if picked.is_empty() || record.is_pushed {
                break;
            }
            let place = (record.key, record.time, record.known, record.order);
            let first = *firsts.entry(place).or_insert(row);
            if let Some(&column) = picked.iter().find(|&&column| differs(column, first, row)) {
                return Err(self.tie(record, "", &shape.columns[column].name));
            }
        }
        Ok(())
    }

    fn tie(&self, record: &Record<'_>, alike: &str, column: &str) -> Error {
        let key = key::describe(record.key, &self.program.plan.shape.keys);
        let time = time::display(record.time);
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
