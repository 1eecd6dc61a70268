//! Finds the versions in an online table that some pushed rows may repeat, revise or delete.

use std::sync::{Mutex, PoisonError};

use foldhash::HashSet;
use skewless_core::plan::TablePlan;
use skewless_core::time::SECOND;
use skewless_core::{Column, Result, Type, Value};

use super::backend::View;
use super::row::StoredRow;
use super::tree::Tree;
use super::{Head, Writer};
use crate::history::Unsettled;
use crate::rules::{Fields, Identity, Mark, Row, RowKind, Version};

/// One key's versions, and the bytes of each.
#[derive(Default)]
pub(super) struct Held {
    pub versions: Vec<Version>,
    pub bytes: Vec<Vec<u8>>,
}

/// Reads the index of a table that is no view.
pub(super) struct Finder<'a> {
    pub writer: &'a Writer<'a>,
    pub head: &'a Head,
    pub place: usize,
    pub plan: &'a TablePlan,
    pub identity: &'a Identity,
}

impl Finder<'_> {
    /// For each key of the pushed rows, or empty if none needs any.
    pub fn find(&self, pushed: &Unsettled<'_>) -> Result<Vec<Held>> {
        let (Head { state, metadata }, keys) = (self.head, pushed.keys());
        let (index, prefix) = (metadata.index_at(self.place), metadata.prefix(self.place));
        let is_needed =
            |&key: &usize| pushed.rows(key).any(|(time, mark)| self.may_meet(time, mark));
        let needed: Vec<_> = (0..keys.len()).filter(is_needed).collect();
        if needed.is_empty() {
            return Ok(Vec::new());
        }
        let stored: Vec<_> = needed.iter().map(|&key| prefix.owned(keys[key])).collect();
        let (types, found) = (index.types(), Vec::from_iter(keys.iter().map(|_| Mutex::default())));
        let columns = self.plan.fields().iter().map(|field| index.shape.column(&field.name));
        let columns: Vec<_> = columns.map(Option::unwrap_or_default).collect();
        let visit = |at: usize, view: &dyn View| {
            let tree = Tree::open(view, state.generation, &stored[at], &types)?;
            let held = self.of_key(&tree, pushed.rows(needed[at]).collect(), &columns, &types)?;
            *found[needed[at]].lock().unwrap_or_else(PoisonError::into_inner) = held;
            Ok(())
        };
        let stored: Vec<_> = stored.iter().map(Vec::as_slice).collect();
        self.writer.backend.read(self.writer.table, state.generation, &stored, &visit)?;
        Ok(found
            .into_iter()
            .map(|held| held.into_inner().unwrap_or_else(PoisonError::into_inner))
            .collect())
    }

    /// A row with no `id` can repeat only a source's row, and most are newer than all of those.
    fn may_meet(&self, time: i64, mark: &Mark) -> bool {
        let metadata = &self.head.metadata;
        let is_within_source =
            |(_, last_known)| self.plan.shape.known.is_some() || time - SECOND <= last_known;
        mark.id != 0
            || mark.kind == RowKind::Deletion
            || (mark.is_live && metadata.source.is_some_and(is_within_source))
    }

    fn of_key(
        &self,
        tree: &Tree<'_, dyn View + '_>,
        pushed: Vec<(i64, &Mark)>,
        columns: &[usize],
        types: &[Type],
    ) -> Result<Held> {
        // Deletions come first, and reach rows of any time.
        let rows = match pushed[0].1.kind {
            RowKind::Deletion => tree.rows(i64::MIN..=i64::MAX)?,
            _ => {
                let near = pushed.chunk_by(|a, b| b.0 - a.0 <= 2 * SECOND);
                let near =
                    near.map(|run| tree.rows(run[0].0 - SECOND..=run[run.len() - 1].0 + SECOND));
                near.collect::<Result<Vec<_>>>()?.concat()
            }
        };
        let mut held = Held::default();
        if rows.is_empty() {
            return Ok(held);
        }
        let ids: HashSet<_> = pushed.iter().map(|(_, mark)| mark.id).collect();
        let deletes_all =
            pushed.iter().any(|(_, mark)| mark.kind == RowKind::Deletion && mark.id == 0);
        let mut buffer = Vec::new();
        for row in rows {
            let (fields, mark) =
                (&StoredFields { row, columns, types }, row.mark(self.plan.shape.known.is_some()));
            let id = self.identity.id(fields, &mut buffer)?;
            if deletes_all || (ids.contains(&id) && (id != 0 || mark.kind == RowKind::Source)) {
                let mark =
                    Mark { id, values: self.identity.values(fields, id, &mut buffer)?, ..mark };
                let (time, known, number) = (row.time(), row.known(), held.bytes.len() as u32);
                held.versions.push(Version { time, known, mark, row: number, is_held: true });
                held.bytes.push(row.bytes.to_vec());
            }
        }
        Ok(held)
    }
}

struct StoredFields<'a> {
    row: StoredRow<'a>,
    /// Of each field that is compared.
    columns: &'a [usize],
    types: &'a [Type],
}

impl Fields for StoredFields<'_> {
    fn visit(&self, field: usize, visit: impl FnOnce(Value<'_>)) -> Result<()> {
        let column = self.columns[field];
        if self.types[column].item().is_none() {
            return self.row.scalar(column).map(visit);
        }
        let mut list = Column::new(self.types[column]);
        self.row.copy(column, &mut list).map(|()| visit(list.get(0)))
    }
}
