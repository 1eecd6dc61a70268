//! A frame's rows have no order of their own, so no answer may depend on which came first.

use std::collections::HashMap;

use skewless_core::plan::{Aggregate, Selection, Window};
use skewless_core::{Batch, Error, Result, key, time};
use skewless_store::Mark;

use crate::job::JobTable;
use crate::shuffle::ShuffledRow;

impl JobTable {
    /// Refuses rows of one event that differ, where the first would stand. `marks` are settled.
    pub(crate) fn refuse_tied_versions(
        &self,
        rows: &[ShuffledRow<'_>],
        marks: &[Mark],
        values: &Batch,
    ) -> Result<()> {
        let shape = &self.program.plan.shape;
        let place = |at: usize| {
            let stamp = shape.known.as_ref().map(|_| marks[at].stamp);
            (rows[at].key, marks[at].id, rows[at].order, stamp)
        };
        let mut events: Vec<_> =
            (0..rows.len()).filter(|&at| !rows[at].is_pushed && marks[at].id != 0).collect();
        events.sort_unstable_by_key(|&at| (place(at), rows[at].time));
        for (&a, &b) in events.iter().zip(events.iter().skip(1)) {
            let gap = rows[b].time - rows[a].time;
            let is_one_dropped = !marks[a].verdict.is_version() || !marks[b].verdict.is_version();
            if place(a) != place(b) || gap > time::SECOND || !is_one_dropped {
                continue;
            }
            let column = (0..shape.columns.len()).find(|&column| differs(values, column, a, b));
            let name = column.map(|column| shape.columns[column].title());
            let what = match name.or(shape.time.clone().filter(|_| gap > 0)) {
                Some(name) => format!("`{name}`"),
                None if marks[a].values != marks[b].values => "their other columns".to_owned(),
                None => continue,
            };
            return Err(self.tie(&rows[b], "with the same id ", &what));
        }
        Ok(())
    }

    /// Refuses rows of one key and time that differ, where a lookup takes the last.
    pub(crate) fn refuse_tied_rows(&self, rows: &[ShuffledRow<'_>], values: &Batch) -> Result<()> {
        let picked: Vec<_> = self.selections.iter().flat_map(picked_by_order).flatten().collect();
        let mut firsts = HashMap::new();
        for (index, row) in rows.iter().enumerate() {
            if picked.is_empty() || row.is_pushed {
                break;
            }
            let first = *firsts.entry((row.key, row.time, row.known, row.order)).or_insert(index);
            if let Some(&column) = picked.iter().find(|&&it| differs(values, it, first, index)) {
                let name = self.program.plan.shape.columns[column].title();
                return Err(self.tie(row, "", &format!("`{name}`")));
            }
        }
        Ok(())
    }

    fn tie(&self, row: &ShuffledRow<'_>, alike: &str, what: &str) -> Error {
        let key = key::describe(row.key, &self.program.plan.shape.keys);
        let time = time::display(row.time);
        let error = Error::input(format!(
            "two rows {alike}for {key} at {time} differ in {what}, and nothing says which was written first"
        ));
        self.in_table(error).hint(
            "a DataFrame has no order: name what orders its rows, as in Ordered(frame, \"offset\")",
        )
    }
}

fn differs(values: &Batch, column: usize, a: usize, b: usize) -> bool {
    values.columns[column].get(a) != values.columns[column].get(b)
}

/// The columns of which what is read depends on the order of rows that tie in time.
fn picked_by_order(selection: &Selection) -> [Option<usize>; 2] {
    let Selection::Window(Window { aggregate, column, filter, rows, .. }) = *selection else {
        return [selection.column(), None];
    };
    let picks = matches!(aggregate, Aggregate::First | Aggregate::Last | Aggregate::List { .. });
    if picks || rows.is_some() { [column, filter] } else { [None; 2] }
}
