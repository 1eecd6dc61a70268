//! Columns that were added to a table's source after some of its files were written.
//!
//! A file may lack a column only if another has it. The last that does is its *witness*. Comparing
//! the two tells a column that was added from a heading that was misspelt or renamed.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use serde::{Deserialize, Serialize};
use skewless_core::names::spells;
use skewless_core::{Error, Field, Result, format, nearest};

use super::file::{DataFile, name};
use crate::bind::{self, Form, absent, positions};
use crate::structs::flat_schema;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Witness {
    path: PathBuf,
    headings: Vec<String>,
}

impl Witness {
    fn has(&self, column: &str) -> bool {
        self.headings.iter().any(|heading| spells(heading, column))
    }

    fn binds(&self, field: &Field) -> bool {
        self.headings.iter().any(|heading| field.is_spelt_by(heading))
    }
}

pub(super) struct Siblings {
    files: Vec<DataFile>,
    /// From the last file backwards, as far as any search has had to go.
    seen: Mutex<Vec<Witness>>,
    warned_of: Mutex<BTreeSet<String>>,
}

impl Siblings {
    pub fn new(files: Vec<DataFile>) -> Siblings {
        Siblings { files, seen: Mutex::default(), warned_of: Mutex::default() }
    }

    fn witness(&self, field: &Field, fields: &[Field]) -> Result<Option<Witness>> {
        let mut seen = self.seen.lock().unwrap_or_else(PoisonError::into_inner);
        for (index, file) in self.files.iter().rev().enumerate() {
            if index == seen.len() {
                let schema = flat_schema(&file.outline(fields)?.schema(), fields);
                let headings = bind::headings(&schema)
                    .into_iter()
                    .chain(file.partition_names())
                    .map(String::from);
                seen.push(Witness { path: file.path.clone(), headings: headings.collect() });
            }
            if seen[index].binds(field) {
                return Ok(Some(seen[index].clone()));
            }
        }
        Ok(None)
    }

    fn is_first_warning(&self, column: &str) -> bool {
        self.warned_of.lock().unwrap_or_else(PoisonError::into_inner).insert(column.to_owned())
    }
}

/// What decides whether one file may lack a column.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct AddedColumns {
    /// The columns that it can't lack, whatever the other files have.
    pub required: Vec<String>,
    /// Stands in for `siblings` once it is detached.
    witnesses: Vec<Witness>,
    /// All the files of its source, if it may lack a column that they have.
    #[serde(skip)]
    siblings: Option<Arc<Siblings>>,
}

impl AddedColumns {
    pub fn among(siblings: Option<Arc<Siblings>>) -> AddedColumns {
        AddedColumns { siblings, ..AddedColumns::default() }
    }

    /// Finds the witnesses now, so that the other files aren't needed later.
    pub fn detach(&mut self, fields: &[Field]) -> Result<()> {
        let Some(siblings) = self.siblings.take() else { return Ok(()) };
        for field in fields.iter().filter(|field| !field.optional) {
            let witness = siblings.witness(field, fields)?;
            self.witnesses.extend(witness.filter(|new| !self.witnesses.contains(new)));
        }
        Ok(())
    }

    /// The fields, with those made optional that this file may lack. Lacking another is an error.
    pub fn excuse_absent(
        &self,
        file: &DataFile,
        fields: &[Field],
        headings: &[&str],
        form: Form,
    ) -> Result<Vec<Field>> {
        let mut excused: Vec<_> = fields.iter().map(|field| field.clone().optional(true)).collect();
        let found = positions(headings, &excused)?;
        let are_all_absent = found.iter().all(Option::is_none);
        for ((field, found), excused) in fields.iter().zip(&found).zip(&mut excused) {
            if found.is_some() || field.optional {
                *excused = field.clone();
                continue;
            }
            // A file with none of the columns is something else that has strayed into the folder.
            let is_stray = fields.len() > 1 && are_all_absent;
            let witness = match &self.siblings {
                _ if is_stray || self.required.contains(&field.name) => None,
                Some(siblings) => siblings.witness(field, fields)?,
                None => self.witnesses.iter().find(|witness| witness.binds(field)).cloned(),
            };
            match witness {
                Some(witness) => self.compare(file, field, headings, &witness)?,
                None if is_stray && form == Form::CsvFile => {
                    return Err(no_header(field, headings));
                }
                None => return Err(absent(field.heading(), headings)),
            }
        }
        Ok(excused)
    }

    fn compare(
        &self,
        file: &DataFile,
        field: &Field,
        headings: &[&str],
        witness: &Witness,
    ) -> Result<()> {
        let (column, other) = (field.heading(), name(&witness.path));
        let own: Vec<_> =
            headings.iter().copied().filter(|heading| !witness.has(heading)).collect();
        if let Some(near) = nearest(column, own.iter().copied()) {
            let near = format::excerpt(near);
            let message =
                format!("there is no column `{column}`, which {other} has, but there is `{near}`");
            return Err(Error::input(message).hint(format!(
                "correct the heading, or if it is another column, declare `{column}` as \"{}?\"",
                field.ty
            )));
        }
        let doubt = match own[..] {
            [] if witness.path > file.path || file.is_json() => return Ok(()),
            [] => format!("the earlier {other} has it"),
            _ => format!("it has {}, which {other} lacks", format::names(own)),
        };
        if self.siblings.as_ref().is_some_and(|siblings| siblings.is_first_warning(column)) {
            tracing::warn!(
                "{} has no column `{column}`, so that is null there; {doubt}",
                name(&file.path)
            );
        }
        Ok(())
    }
}

fn no_header(field: &Field, headings: &[&str]) -> Error {
    if nearest(field.heading(), headings.iter().copied()).is_some() && headings.len() > 1 {
        return absent(field.heading(), headings);
    }
    absent(field.heading(), headings).hint(format!(
        "the columns are {}; if that is not the header, set `csv.separator` or `csv.header` on the table, or pass --separator or --header",
        format::names(headings)
    ))
}
