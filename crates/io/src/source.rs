//! A table's `source` as a whole: its files, and the columns that they have between them.

use std::path::Path;

use arrow_schema::{DataType, Schema};
use skewless_core::defs::Csv;
use skewless_core::names::spells;
use skewless_core::{Result, Type};

use crate::arrow::stored_type;
use crate::bind::{Columns, headings};
use crate::files;
use crate::rows::Rows;

/// The rows of each file of a `source`, in path order.
pub fn source_rows(folder: &Path, source: &str, csv: &Csv) -> Result<Vec<Rows>> {
    Ok(files::source_parts(folder, source, csv)?.into_iter().map(Rows::Part).collect())
}

/// The columns that any of the parts has, partitions included, in the order first met.
///
/// A column has no type if it is text in a text format or a path, if no type holds its values, or
/// if the parts give it types that don't [widen](Type::widen) to one.
pub fn source_columns(parts: &[Rows]) -> Result<Vec<(String, Option<Type>)>> {
    let mut columns: Vec<(String, Vec<Option<Type>>)> = Vec::new();
    let mut note = |name: &str, ty: Option<Option<Type>>, own: &[&str]| {
        let is_same = |known: &str| known == name || (spells(known, name) && !own.contains(&known));
        match columns.iter_mut().find(|(known, _)| is_same(known)) {
            Some((_, types)) => types.extend(ty.filter(|ty| !types.contains(ty))),
            None => columns.push((name.to_owned(), Vec::from_iter(ty))),
        }
    };
    let mut note_all = |schema: &Schema, has_types: bool, partitions: &[&str]| {
        let own = headings(schema);
        for field in schema.fields() {
            let ty = stored_type(field).filter(|_| has_types);
            note(field.name(), (*field.data_type() != DataType::Null).then_some(ty), &own);
        }
        for partition in partitions
            .iter()
            .filter(|partition| !own.iter().any(|heading| spells(heading, partition)))
        {
            note(partition, Some(None), &own);
        }
    };
    for rows in parts {
        if rows.path().is_none() {
            let binder = rows.open(&[], Columns::All)?.binder;
            note_all(binder.schema(), !binder.is_csv(), &[]);
        }
        for part in rows.parts()? {
            let (schema, has_types) = part.outline()?;
            note_all(&schema, has_types, &part.partitions().collect::<Vec<_>>());
        }
    }
    Ok(columns.into_iter().map(|(name, types)| (name, Type::common(types))).collect())
}
