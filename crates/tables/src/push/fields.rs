//! The columns of a push: the table's own, any that only its online head knows of, and `_deleted`.

use std::sync::Arc;

use skewless_core::plan::TablePlan;
use skewless_core::{Batch, Column, Error, Field, Kind, Result, Type, Value};
use skewless_store::RowKind;

use super::options::Arrival;
use crate::commit::NewRows;

/// True in a row that is a deletion.
pub const DELETED: &str = "_deleted";

#[derive(Clone)]
pub struct PushFields {
    all: Arc<[Field]>,
    /// The same, as a deletion needs them: it reads only the keys, and the `id` if there is one.
    lenient: Arc<[Field]>,
    /// How many of them go in the push log, which is all but `_deleted`.
    logged: usize,
    /// How many are keys, which come first.
    keys: usize,
    id: Option<usize>,
}

impl PushFields {
    /// A table that declares `_deleted` keeps it as a column of its own, and takes no deletions.
    pub fn new(plan: &TablePlan, more: &[Field]) -> PushFields {
        let mut all = [plan.fields(), more].concat();
        let (logged, names) =
            (all.len(), all.iter().flat_map(Field::names).map(Into::into).collect());
        if all.iter().all(|field| field.name != DELETED) {
            all.push(Field::new(DELETED, Type::Bool).optional(true));
        }
        let lenient = |field: &Field| match plan.shape.id.as_ref() == Some(&field.name) {
            // A misspelt one would delete all of the key's rows.
            true => Field {
                is_any_name_a_typo: true,
                ..field.clone().optional(true).declared_with(&names)
            },
            false => field.clone().optional(!plan.shape.keys.contains_key(&field.name)),
        };
        let (lenient, keys) = (all.iter().map(lenient).collect(), plan.shape.keys.len());
        let id = all.iter().position(|field| plan.shape.id.as_ref() == Some(&field.name));
        PushFields { lenient, all: all.into(), logged, keys, id }
    }

    pub fn all(&self) -> &[Field] {
        &self.all
    }

    pub fn lenient(&self) -> &[Field] {
        &self.lenient
    }

    pub(crate) fn logged(&self) -> &[Field] {
        &self.all[..self.logged]
    }

    /// The rows that `read` finds for some fields. Only a deletion may lack one that isn't optional.
    pub fn read(&self, read: impl Fn(&[Field]) -> Result<Batch>) -> Result<Batch> {
        let refusal = match read(&self.all) {
            Err(error) if error.kind() == Kind::Input => error,
            Ok(rows) if (0..rows.rows).any(|row| self.deletes_without_id(&rows, row)) => {
                return read(&self.lenient).map(|_| rows).map_err(|error| self.explain(error));
            }
            outcome => return outcome,
        };
        let is_whole = |rows: &Batch, row| {
            self.all
                .iter()
                .zip(&rows.columns)
                .all(|(field, column)| field.optional || !column.at(row).is_null())
        };
        let is_sound = |rows: &Batch| {
            (0..rows.rows).any(|row| self.is_deletion(rows, row))
                && (0..rows.rows).all(|row| self.is_deletion(rows, row) || is_whole(rows, row))
        };
        match read(&self.lenient) {
            Ok(rows) if is_sound(&rows) => Ok(rows),
            Ok(_) => {
                Err(refusal
                    .and_hint("a column that senders may leave out has a `?`, as in \"int?\""))
            }
            Err(error) if self.is_about_id(&error) && self.may_delete(&read) => {
                Err(self.explain(error))
            }
            Err(_) => Err(refusal),
        }
    }

    fn may_delete(&self, read: impl Fn(&[Field]) -> Result<Batch>) -> bool {
        let deletes = |rows: Batch| {
            rows.columns.iter().flat_map(Column::iter).any(|it| it == Value::Bool(true))
        };
        read(&self.all[self.logged..]).is_ok_and(deletes)
    }

    fn is_about_id(&self, error: &Error) -> bool {
        self.id.is_some_and(|id| error.field() == Some(&self.all[id].name))
    }

    fn explain(&self, error: Error) -> Error {
        match self.is_about_id(&error) {
            true => error.and_hint(
                "a deletion with no `id`, or a null one, withdraws all of its key's rows",
            ),
            false => error,
        }
    }

    /// Whether a row withdraws all of its key's rows, although the table has an `id`.
    pub fn deletes_without_id(&self, rows: &Batch, row: usize) -> bool {
        self.is_deletion(rows, row) && self.id.is_some_and(|id| rows.columns[id].at(row).is_null())
    }

    pub fn is_deletion(&self, rows: &Batch, row: usize) -> bool {
        rows.columns.get(self.logged).is_some_and(|deleted| deleted.at(row) == Value::Bool(true))
    }

    pub(crate) fn to_log(&self, mut rows: Batch, arrival: Arrival) -> NewRows<'_> {
        let kinds = self.kinds(&rows, arrival);
        // A deletion holds from its arrival, even in a backfill.
        let arrives = |row| {
            arrival == Arrival::Live
                || (arrival == Arrival::Backfill
                    && RowKind::of_pushed(kinds.get(row)) == RowKind::Deletion)
        };
        let arriving = (0..kinds.len()).map(arrives).collect();
        // Nothing else of a deletion is kept, or a later `id` might be found in it.
        if (0..rows.rows).any(|row| self.is_deletion(&rows, row)) {
            let place = |row| if self.is_deletion(&rows, row) { u32::MAX } else { row as u32 };
            let places: Vec<_> = (0..rows.rows).map(place).collect();
            for field in (self.keys..self.logged).filter(|field| Some(*field) != self.id) {
                rows.columns[field] = rows.columns[field].take(&places);
            }
        }
        rows.columns.truncate(self.logged);
        NewRows { fields: self.logged(), rows, kinds, arriving }
    }

    /// What each row is, as the push log says it. A constant if none is a deletion.
    pub(crate) fn kinds(&self, rows: &Batch, arrival: Arrival) -> Column {
        let usual =
            if arrival == Arrival::Correction { RowKind::Correction } else { RowKind::Pushed };
        let code = |row| match self.id {
            _ if !self.is_deletion(rows, row) => usual.code(),
            Some(id) if !rows.columns[id].at(row).is_null() => RowKind::DELETION_BY_ID,
            _ => RowKind::Deletion.code(),
        };
        match (0..rows.rows).any(|row| self.is_deletion(rows, row)) {
            true => Column::of(Type::Int, (0..rows.rows).map(code)),
            false => Column::of(Type::Int, [usual.code()]),
        }
    }
}
