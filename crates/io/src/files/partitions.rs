//! Hive partitions: a folder named `day=2024-03-01` gives every row beneath it that column.

use std::path::Path;
use std::sync::Arc;

use arrow_schema::{Schema, SchemaRef};
use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};
use skewless_core::convert::Dialect;
use skewless_core::names::spells;
use skewless_core::{Column, Error, Field, Result, Type, format};

use crate::arrow::{arrow_field, to_arrow};
use crate::bind::{Columns, Form};
use crate::chunks::{Batches, record_batch};

const NULL: &str = "__HIVE_DEFAULT_PARTITION__";

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Partition {
    pub name: String,
    /// Empty for null.
    value: String,
    pub origin: FoundBy,
}

/// How a partition's folder came to be in the path. One that the user wrote out may be no more than
/// where the files are.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) enum FoundBy {
    /// Found beneath a folder or by a glob: a column like any other.
    Found,
    /// A column if a field names it.
    Written,
    /// On the way to a single file of input rows: a column if a field would otherwise be missing.
    Incidental,
}

/// The partitions of a file that `written` matched. Of two with one name, the inner counts.
pub(super) fn of(path: &Path, written: &Path) -> Result<Vec<Partition>> {
    let mut partitions: Vec<Partition> = Vec::new();
    for folder in path.parent().into_iter().flatten() {
        let named = folder.to_str().and_then(|folder| folder.split_once('='));
        let Some((name, value)) = named.filter(|(name, _)| !name.is_empty()) else { continue };
        let is_written = written.iter().any(|part| part == folder);
        let decoded = |text| percent_decode_str(text).decode_utf8().map(String::from);
        let (Ok(name), Ok(value)) = (decoded(name), decoded(value)) else {
            if is_written {
                continue;
            }
            let folder = format::excerpt(&folder.to_string_lossy()).into_owned();
            return Err(Error::input(format!("the partition `{folder}` doesn't decode to UTF-8")));
        };
        partitions.retain(|outer| outer.name != name);
        let value = if value == NULL { String::new() } else { value };
        let origin = if is_written { FoundBy::Written } else { FoundBy::Found };
        partitions.push(Partition { name, value, origin });
    }
    Ok(partitions)
}

impl Partition {
    /// Some writers keep the column in the file too, and that one has a type.
    pub fn is_among(&self, headings: &[&str]) -> bool {
        headings.iter().any(|heading| spells(heading, &self.name))
    }

    pub fn is_wanted(&self, fields: &[Field], columns: Columns) -> bool {
        match self.field(fields) {
            Some(field) => !field.optional || self.origin != FoundBy::Incidental,
            None => columns == Columns::All && self.origin == FoundBy::Found,
        }
    }

    fn field<'a>(&self, fields: &'a [Field]) -> Option<&'a Field> {
        let exact = fields.iter().find(|field| field.heading() == self.name);
        exact.or_else(|| fields.iter().find(|field| field.is_spelt_by(&self.name)))
    }

    /// Its one value: text among a CSV's columns, and otherwise of its field's type.
    fn constant(&self, fields: &[Field], form: Form) -> Result<Column> {
        let field = self.field(fields).filter(|_| form == Form::Typed);
        let mut column = Column::new(field.map_or(Type::String, |field| field.ty));
        let pushed = field.map_or(Dialect::PLAIN, Dialect::of).push_text(&mut column, &self.value);
        pushed.map_err(|error| error.context(format!("partition `{}`", self.name)))?;
        Ok(column)
    }
}

/// Puts the partitions after a file's own columns.
pub(super) fn add(
    partitions: &[&Partition],
    fields: &[Field],
    form: Form,
    schema: SchemaRef,
    batches: Batches,
) -> Result<(SchemaRef, Batches)> {
    if partitions.is_empty() {
        return Ok((schema, batches));
    }
    let (mut all, mut constants) = (schema.fields().to_vec(), Vec::new());
    for partition in partitions {
        let constant = partition.constant(fields, form)?;
        all.push(arrow_field(&partition.name, constant.ty()).into());
        constants.push(constant);
    }
    let schema = Arc::new(Schema::new(all));
    let widened = schema.clone();
    let batches = batches.map(move |batch| {
        let batch = batch?;
        let firsts = vec![0; batch.num_rows()];
        let added = constants.iter().map(|constant| to_arrow(&constant.take(&firsts)));
        record_batch(&widened, batch.columns().iter().cloned().chain(added).collect(), firsts.len())
    });
    Ok((schema, Box::new(batches)))
}
