//! Binds fields to an input's columns by name, and converts them.

use arrow_schema::{Schema, SchemaRef};
use skewless_core::{Batch, Error, Field, Result, format, nearest};

use crate::Chunk;
use crate::damage::contained;
use crate::from_arrow::{Dialect, append};

pub struct Binder {
    origin: String,
    schema: SchemaRef,
    fields: Vec<Field>,
    positions: Vec<Option<usize>>,
    is_csv: bool,
}

impl Binder {
    pub(crate) fn new(
        origin: String,
        schema: SchemaRef,
        fields: &[Field],
        is_csv: bool,
    ) -> Result<Binder> {
        let names: Vec<_> = schema.fields().iter().map(|field| field.name().as_str()).collect();
        let positions = positions(&names, fields)?;
        Ok(Binder { origin, schema, fields: fields.to_vec(), positions, is_csv })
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
        self.is_csv
    }

    /// A chunk's fields in their declared types. An absent one is a constant null.
    pub fn convert(&self, chunk: &Chunk) -> Result<Batch> {
        let mut batch = Batch { rows: chunk.given.num_rows(), ..Batch::for_fields(&self.fields) };
        for ((field, position), column) in
            self.fields.iter().zip(&self.positions).zip(&mut batch.columns)
        {
            let Some(position) = position else {
                column.push_null();
                continue;
            };
            let dialect = Dialect { is_csv: self.is_csv, takes_bare_dates: field.takes_bare_dates };
            contained(|| append(column, chunk.given.column(*position), dialect)).map_err(
                |error| self.locate(chunk, error.context(format!("column `{}`", field.name))),
            )?;
        }
        Ok(batch)
    }

    /// Places an error about a row of a chunk within the whole input.
    pub fn locate(&self, chunk: &Chunk, error: Error) -> Error {
        match error.row() {
            Some(_) => error.map_row(|row| row + chunk.first_row).within(&self.origin),
            None if error.kind() == skewless_core::Kind::Input => error.within(&self.origin),
            None => error,
        }
    }
}

/// Whether a heading spells a name, but for letter case and spaces.
pub(crate) fn spells(heading: &str, name: &str) -> bool {
    let plain = |c: char| if c == ' ' { '_' } else { c };
    let fold = |text| str::trim(text).chars().flat_map(char::to_lowercase).map(plain);
    fold(heading).eq(fold(name))
}

/// Each field's column: the one of its exact name, or else the one that spells it loosely.
pub(crate) fn positions(headings: &[&str], fields: &[Field]) -> Result<Vec<Option<usize>>> {
    let position = |field: &Field| {
        let matching = |matches: &dyn Fn(&str) -> bool| {
            (0..headings.len()).filter(|&at| matches(headings[at])).collect::<Vec<_>>()
        };
        let mut found = matching(&|heading| heading == field.name);
        if found.is_empty() {
            found = matching(&|heading| {
                spells(heading, &field.name) && fields.iter().all(|other| other.name != heading)
            });
        }
        match found[..] {
            [only] => Ok(Some(only)),
            [] if field.optional => Ok(None),
            [] => Err(absent(&field.name, headings)),
            _ => Err(Error::input(format!(
                "there are {} columns named `{}`",
                found.len(),
                field.name
            ))),
        }
    };
    fields.iter().map(position).collect()
}

/// The columns that any field binds to, in order.
pub(crate) fn bound_columns(schema: &Schema, fields: &[Field]) -> Result<Vec<usize>> {
    let names: Vec<_> = schema.fields().iter().map(|field| field.name().as_str()).collect();
    let mut bound: Vec<_> = positions(&names, fields)?.into_iter().flatten().collect();
    bound.sort_unstable();
    bound.dedup();
    Ok(bound)
}

fn absent(name: &str, headings: &[&str]) -> Error {
    Error::input(format!("there is no column `{name}`")).hint(
        match nearest(name, headings.iter().copied()) {
            Some(near) => format!("there is `{}`", format::excerpt(near)),
            None => format!("the columns are {}", format::names(headings)),
        },
    )
}
