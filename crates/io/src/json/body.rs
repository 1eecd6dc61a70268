//! One body's rows as they are parsed: each key is bound to a field, and each value converted.

use std::cell::RefCell;

use foldhash::HashMap;
use jiter::{Jiter, Peek};
use skewless_core::convert::Dialect;
use skewless_core::names::{Binding, Fit, Names};
use skewless_core::{Batch, Column, Error, Field, Result};

use super::unknown_keys::{Keys, UnknownKeys};
use super::walk::{members, parser, peek, skip};
use crate::limits::too_many_rows;

/// Finds what a key's name stands for. That is a number: a field's, or after those a parent's.
pub(super) struct FieldIndex {
    pub names: Names,
    pub by_name: HashMap<String, usize>,
}

impl FieldIndex {
    pub fn new(fields: &[Field]) -> FieldIndex {
        let names = Names::new(fields);
        let parents = names.parents().iter().map(String::as_str).zip(fields.len()..);
        let own = fields.iter().map(Field::heading).zip(0..);
        let by_name = parents.chain(own).map(|(name, index)| (name.to_owned(), index)).collect();
        FieldIndex { names, by_name }
    }

    /// The field of exactly this name, or the parent that it spells. Any other name is added to `others`.
    #[inline]
    pub fn find(&self, name: &str, others: &mut Keys) -> Option<usize> {
        let parent = || Some(self.names.fields().len() + self.names.parent(name)?);
        let found = self.by_name.get(name).copied().or_else(parent);
        if found.is_none() {
            others.push(name);
        }
        found
    }
}

/// A key's path, written over `buffer` if the key is inside an object.
#[inline]
pub(super) fn path_of<'k>(parent: &str, key: &'k str, buffer: &'k mut String) -> &'k str {
    if parent.is_empty() {
        return key;
    }
    buffer.clear();
    buffer.extend([parent, ".", key]);
    buffer
}

/// What reads a value, given what its key stands for.
pub(super) type Visit<'v, 'a> =
    &'v mut dyn FnMut(&mut Body<'a>, &mut Jiter<'a>, Option<usize>) -> Result<()>;

/// While rows are read, a field's column stays empty until a row has it.
pub(super) struct Body<'a> {
    pub by_key: &'a FieldIndex,
    pub fields: &'a [Field],
    pub batch: &'a mut Batch,
    pub most: usize,
    /// Whether the columns are whole as they stand, so that one of a single value is a constant.
    pub is_by_column: bool,
    /// Fields that were left out for a name one typo away. The context may yet have them.
    pub misspelt: Vec<(usize, Error)>,
    pub unknown: UnknownKeys,
    /// The parents that are null in the row in hand.
    null_parents: Vec<usize>,
}

impl<'a> Body<'a> {
    pub fn new(by_key: &'a FieldIndex, batch: &'a mut Batch, most: usize) -> Body<'a> {
        batch.clear();
        let fields = by_key.names.fields();
        let (misspelt, unknown, null_parents) = Default::default();
        Body { by_key, fields, batch, most, is_by_column: false, misspelt, unknown, null_parents }
    }

    pub fn start_row(&mut self) -> Result<usize> {
        self.batch.rows += 1;
        if self.batch.rows > self.most {
            Err(too_many_rows(self.most))
        } else {
            Ok(self.batch.rows - 1)
        }
    }

    pub fn record(&mut self, json: &mut Jiter<'a>) -> Result<()> {
        let row = self.start_row()?;
        self.object(json, ("a row", ""), Some(row), |body, json, field| body.cell(json, field, row))
            .and_then(|()| self.end_row(row))
            .map_err(|error| if error.row().is_some() { error } else { error.in_row(row) })
    }

    /// What lies inside a null is null, unless the row has it under its path too.
    #[inline]
    pub fn end_row(&mut self, row: usize) -> Result<()> {
        while let Some(parent) = self.null_parents.pop() {
            for index in self.by_key.names.inside(parent) {
                let column = &mut self.batch.columns[index];
                if column.len() <= row {
                    pad(&self.fields[index], column, row)?;
                    column.push_null();
                }
            }
        }
        Ok(())
    }

    /// Visits the value of a parent's key: an object's members, or else a field that has the same name.
    pub fn inside(
        &mut self,
        json: &mut Jiter<'a>,
        index: usize,
        row: Option<usize>,
        visit: Visit<'_, 'a>,
    ) -> Result<()> {
        let (parent, by_key) = (index - self.fields.len(), self.by_key);
        let path = &by_key.names.parents()[parent];
        let namesake =
            self.fields.iter().position(|field| field.headings().any(|name| name == path));
        match peek(json)? {
            Peek::Object => {
                // Those of the outer object are judged once that has been read.
                let outer = std::mem::take(&mut self.unknown.keys);
                self.object(json, ("a row", path), row, visit)?;
                self.unknown.keys = outer;
                Ok(())
            }
            Peek::Null => {
                self.null_parents.push(parent);
                visit(self, json, namesake)
            }
            _ => {
                if namesake.is_none() {
                    self.unknown.keys.push(path);
                }
                visit(self, json, namesake)
            }
        }
    }

    /// Visits an object's values, each with its field. Exact names take one pass. The object is
    /// read again only if it has another name that resembles a field which it lacks.
    #[inline]
    pub fn object(
        &mut self,
        json: &mut Jiter<'a>,
        (what, parent): (&str, &str),
        row: Option<usize>,
        mut visit: impl FnMut(&mut Self, &mut Jiter<'a>, Option<usize>) -> Result<()>,
    ) -> Result<()> {
        let (by_key, start) = (self.by_key, json.current_index());
        let (mut keys, mut path) = (std::mem::take(&mut self.unknown.keys), String::new());
        let find = |name: &str| by_key.find(path_of(parent, name, &mut path), &mut keys);
        members(json, what, find, |json, field| visit(self, json, field))?;
        // Visits note the parents that were no objects.
        self.unknown.keys.iter().for_each(|parent| keys.push(parent));
        self.unknown.keys = keys;
        // An object that is no row comes once in a body, so all fields may as well be compared.
        let columns = &self.batch.columns;
        let lacks = |field: &usize| row.is_none_or(|row| columns[*field].len() <= row);
        if self.unknown.resemble(&by_key.names, (0..columns.len()).filter(lacks)) {
            for (field, value) in self.loosely_named(json.slice_to_current(start), parent, row)? {
                visit(self, &mut parser(value), Some(field))?;
            }
        }
        Ok(())
    }

    /// The fields that an object has only under a loose spelling, with the text of their values.
    #[cold]
    fn loosely_named(
        &mut self,
        object: &'a [u8],
        parent: &str,
        row: Option<usize>,
    ) -> Result<Vec<(usize, &'a [u8])>> {
        let binding = bind_keys(&self.by_key.names, parent, &mut parser(object))?;
        let mut found = Vec::new();
        for field in 0..self.fields.len() {
            let is_lacked = row.is_none_or(|row| self.batch.columns[field].len() <= row);
            if is_lacked && binding.best(field).is_some_and(|(_, fit)| fit != Fit::Exact) {
                found.extend(self.bound(&binding, field, row)?.map(|value| (field, value)));
            }
        }
        Ok(found)
    }

    /// A field's value, with the error for a typo put off until the context has been read.
    pub fn bound<T: Clone>(
        &mut self,
        binding: &Binding<'_, T>,
        field: usize,
        row: Option<usize>,
    ) -> Result<Option<T>> {
        let is_typo = matches!(binding.best(field), Some((_, Fit::Typo)));
        match binding.get(field, "field") {
            Err(error) if is_typo => {
                if self.misspelt.iter().all(|(known, _)| *known != field) {
                    self.misspelt.push((field, row.into_iter().fold(error, Error::in_row)));
                }
                Ok(None)
            }
            found => found,
        }
    }

    #[inline]
    pub fn cell(&mut self, json: &mut Jiter<'a>, field: Option<usize>, row: usize) -> Result<()> {
        let Some(index) = field else { return skip(json).map(drop) };
        let Some((field, column)) = self.fields.get(index).zip(self.batch.columns.get_mut(index))
        else {
            return self.inside(json, index, Some(row), &mut |body, json, field| {
                body.cell(json, field, row)
            });
        };
        if column.len() != row {
            pad(field, column, row)?;
        }
        push(field, column, json).map_err(|error| error.in_row(row))
    }

    /// Settles the fields that rows left out, from the context or as nulls.
    pub fn fill_in(&mut self, context: Option<&'a [u8]>) -> Result<()> {
        let rows = self.batch.rows;
        for (field, column) in self.fields.iter().zip(&mut self.batch.columns) {
            if !column.is_empty() && column.len() != rows && !self.is_by_column {
                pad(field, column, rows)?;
            }
        }
        if let Some(context) = context {
            let in_rows = self.misspelt.len();
            let mut given = Vec::new();
            self.object(&mut parser(context), ("`context`", ""), None, |body, json, field| {
                given.extend(field.filter(|_| in_rows > 0));
                body.constant(json, field)
            })?;
            self.end_row(0)?;
            // A near name in the context is no typo if the rows have the field, and the other way round.
            let of_context = self.misspelt.split_off(in_rows).into_iter();
            self.misspelt.retain(|(field, _)| !given.contains(field));
            let columns = &self.batch.columns;
            self.misspelt.extend(of_context.filter(|(field, _)| columns[*field].is_empty()));
        }
        if let Some((_, error)) = self.misspelt.first() {
            return Err(error.clone());
        }
        let columns = self.fields.iter().zip(&mut self.batch.columns);
        let mut absent = columns.filter(|(_, column)| column.is_empty());
        absent.try_for_each(|(field, column)| pad(field, column, rows.min(1)))
    }

    fn constant(&mut self, json: &mut Jiter<'a>, field: Option<usize>) -> Result<()> {
        let Some(index) = field else { return skip(json).map(drop) };
        let Some((field, column)) = self.fields.get(index).zip(self.batch.columns.get_mut(index))
        else {
            return self.inside(json, index, None, &mut Body::constant);
        };
        if !column.is_empty() {
            let name = field.heading();
            return Err(Error::input(format!(
                "the field `{name}` is in `context`, and is given again"
            ))
            .in_field(name));
        }
        push(field, column, json).map_err(|error| error.context("`context`"))
    }
}

/// Binds an object's keys, and those of the parents in it, each to the text of its value.
pub(super) fn bind_keys<'n, 'j>(
    names: &'n Names,
    parent: &str,
    json: &mut Jiter<'j>,
) -> Result<Binding<'n, &'j [u8]>> {
    let mut binding = names.binding();
    leaves(json, (names, &mut |_| {}), parent, &mut |json, path| {
        skip(json).map(|value| binding.add(path, value))
    })?;
    Ok(binding)
}

/// Visits an object's values with their paths. In place of a parent come its own values, or if it is
/// null, a call of `note_null`.
pub(super) fn leaves<'j>(
    json: &mut Jiter<'j>,
    (names, note_null): (&Names, &mut dyn FnMut(usize)),
    parent: &str,
    visit: &mut dyn FnMut(&mut Jiter<'j>, &str) -> Result<()>,
) -> Result<()> {
    let path = RefCell::new(String::new());
    let note = |key: &str| {
        let mut path = path.borrow_mut();
        path.clear();
        path.extend([parent, if parent.is_empty() { "" } else { "." }, key]);
    };
    members(json, "a row", note, |json, ()| {
        let path = &*path.borrow();
        let parent = names.parent(path).filter(|_| !names.is_heading(path));
        match parent.zip(parent.map(|_| peek(json)).transpose()?) {
            Some((_, Peek::Object)) => leaves(json, (names, note_null), path, visit),
            Some((parent, Peek::Null)) => skip(json).map(|_| note_null(parent)),
            _ => visit(json, path),
        }
    })
}

#[inline]
pub(super) fn push(field: &Field, column: &mut Column, json: &mut Jiter<'_>) -> Result<()> {
    let first = peek(json)?;
    let pushed = Dialect::of(field).push_json(column, json, first);
    pushed.map_err(|error| {
        error.context(format!("column `{}`", field.name)).in_field(field.heading())
    })
}

/// Brings a column up to `rows` rows with nulls, if the field may be absent.
fn pad(field: &Field, column: &mut Column, rows: usize) -> Result<()> {
    if column.len() > rows {
        let error = Error::input(format!("the field `{}` is given twice", field.name));
        return Err(error.in_row(rows).in_field(field.heading()));
    }
    if column.len() < rows && !field.optional {
        let error = Error::input(format!("the field `{}` is missing", field.heading()))
            .in_row(column.len());
        return Err(error.hint("send null if it has no value").in_field(field.heading()));
    }
    (column.len()..rows).for_each(|_| column.push_null());
    Ok(())
}
