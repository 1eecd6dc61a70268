//! Binds fields to an input's columns by name, and converts them.

use std::sync::{Mutex, PoisonError};

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_schema::{Schema, SchemaRef};
use skewless_core::convert::Dialect;
use skewless_core::names::Names;
use skewless_core::{Batch, Column, Error, Field, Result, Type, format, nearest};

use crate::arrow::append_declared;
use crate::chunks::Chunk;
use crate::csv::advice;
use crate::damage::contained;
use crate::structs::members;

/// Which of the input's columns a chunk holds.
#[derive(Clone, Copy, PartialEq)]
pub enum Columns {
    All,
    /// Only those that the fields bind to.
    Bound,
}

/// Whether an input's columns have types of their own, or are CSV text.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Form {
    Typed,
    CsvRequest,
    /// Its errors can point to settings.
    CsvFile,
}

pub struct Binder {
    origin: String,
    schema: SchemaRef,
    fields: Vec<Field>,
    positions: Vec<Option<usize>>,
    form: Form,
    /// If there are several, the first row and the name of each file reached so far.
    files: Mutex<Vec<(usize, String)>>,
}

impl Binder {
    pub(crate) fn new(
        origin: String,
        schema: SchemaRef,
        fields: &[Field],
        form: Form,
    ) -> Result<Binder> {
        let positions = positions(&headings(&schema), fields)?;
        Ok(Binder {
            origin,
            schema,
            fields: fields.to_vec(),
            positions,
            form,
            files: Mutex::default(),
        })
    }

    pub(crate) fn form(&self) -> Form {
        self.form
    }

    pub(crate) fn note_file(&self, first_row: usize, name: &str) {
        self.files.lock().unwrap_or_else(PoisonError::into_inner).push((first_row, name.into()));
    }

    pub fn origin(&self) -> &str {
        &self.origin
    }

    /// The input's own columns, as chunks hold them.
    pub fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    /// The column that a field is bound to, unless it is absent.
    pub fn position(&self, field: usize) -> Option<usize> {
        self.positions[field]
    }

    /// Whether the input's columns are text with no types of their own.
    pub fn is_csv(&self) -> bool {
        self.form != Form::Typed
    }

    /// A chunk's fields in their declared types. An absent one is a constant null.
    pub fn convert(&self, chunk: &Chunk) -> Result<Batch> {
        self.convert_with(chunk, |_, error| error)
    }

    /// The same, passing an error through `explain`, with the place of its field.
    pub fn convert_with(
        &self,
        chunk: &Chunk,
        explain: impl Fn(usize, Error) -> Error,
    ) -> Result<Batch> {
        let convert =
            |field| self.convert_field(chunk, field).map_err(|error| explain(field, error));
        let columns = (0..self.fields.len()).map(convert).collect::<Result<_>>()?;
        Ok(Batch { rows: chunk.given.num_rows(), columns })
    }

    fn convert_field(&self, chunk: &Chunk, field: usize) -> Result<Column> {
        let (field, position) = (&self.fields[field], self.positions[field]);
        let mut column = Column::new(field.ty);
        let Some(position) = position else {
            column.push_null();
            return Ok(column);
        };
        let dialect = Dialect::of(field).in_csv(self.is_csv());
        let (declared, given) = (self.schema.field(position), chunk.given.column(position));
        contained(|| append_declared(&mut column, declared, given, dialect)).map_err(|error| {
            let error = self.advise(error, field.ty, given);
            self.locate(chunk, error.context(format!("column `{}`", field.name)))
        })?;
        Ok(column)
    }

    /// Places an error about a row of a chunk within the whole input.
    pub fn locate(&self, chunk: &Chunk, error: Error) -> Error {
        match error.row() {
            Some(row) => {
                let files = self.files.lock().unwrap_or_else(PoisonError::into_inner);
                let file = files.iter().rfind(|(first, _)| *first <= chunk.first_row);
                let (first, name) = file.map_or((0, &self.origin), |(first, name)| (*first, name));
                let error = if self.is_blank(chunk, row) { error.hint(BLANK_ROWS) } else { error };
                error.map_row(|row| row + chunk.first_row - first).within(name)
            }
            None if error.kind() == skewless_core::Kind::Input => error.within(&self.origin),
            None => error,
        }
    }

    fn is_blank(&self, chunk: &Chunk, row: usize) -> bool {
        self.form == Form::CsvFile
            && row < chunk.given.num_rows()
            && chunk.given.columns().iter().all(|column| column.is_null(row))
    }

    /// Points to the setting that would read a refused cell of a CSV file, if one might.
    fn advise(&self, error: Error, ty: Type, given: &dyn Array) -> Error {
        let (Form::CsvFile, Some(row), Some(cells)) =
            (self.form, error.row(), given.as_string_opt::<i64>())
        else {
            return error;
        };
        match advice::for_cell(cells.value(row), ty) {
            Some(hint) => error.hint(hint),
            None => error,
        }
    }
}

const BLANK_ROWS: &str =
    "input rows are never dropped unasked: pass --skip-blank-rows, or delete it";

pub(crate) fn headings(schema: &Schema) -> Vec<&str> {
    schema.fields().iter().map(|field| field.name().as_str()).collect()
}

/// Each field's column, unless it may be absent and is.
pub(crate) fn positions(headings: &[&str], fields: &[Field]) -> Result<Vec<Option<usize>>> {
    let names = Names::new(fields);
    let binding = names.bind(headings.iter().copied());
    let position = |(index, field): (usize, &Field)| match binding.get(index, "column")? {
        None if !field.optional => Err(absent(field.heading(), headings)),
        found => Ok(found),
    };
    fields.iter().enumerate().map(position).collect()
}

/// The columns that any field binds to, or to a member of, in order.
pub fn bound_columns(schema: &Schema, fields: &[Field]) -> Result<Vec<usize>> {
    let members = members(schema, fields);
    let headings: Vec<_> = members.iter().map(|member| member.column.name().as_str()).collect();
    let bound = positions(&headings, fields)?.into_iter().flatten();
    let mut bound: Vec<_> = bound.map(|at| members[at].route[0]).collect();
    bound.sort_unstable();
    bound.dedup();
    Ok(bound)
}

pub(crate) fn absent(name: &str, headings: &[&str]) -> Error {
    Error::input(format!("there is no column `{name}`")).hint(
        match nearest(name, headings.iter().copied()) {
            Some(near) => format!("there is `{}`", format::excerpt(near)),
            None if headings.is_empty() => "it has no columns at all".to_owned(),
            None => format!("the columns are {}", format::names(headings)),
        },
    )
}
