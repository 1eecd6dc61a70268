//! Pushed rows that no definition reads any more. They stop a publish, since the likeliest cause is
//! a rename, and `--prune` sets them aside.
//!
//! What has been let go is noted in the history at `.pruned/TABLE.v1.json`. Rows that a table can no
//! longer read at all move to `.pruned/TABLE/`. Nothing is deleted.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use skewless_core::defs::Table;
use skewless_core::{Batch, Error, Field, Result, format};
use skewless_io::{RowFilter, storage};
use skewless_registry::Paths;
use skewless_store::push_log::PushLog;

use crate::Tables;

/// What a table's push log holds that may go unread.
#[derive(Default, PartialEq, Serialize, Deserialize)]
struct LetGo {
    /// Its pushes up to this one, while no table is defined for it.
    pushes: u64,
    columns: BTreeSet<String>,
}

/// What is unread in one push log.
struct Unread {
    stored_name: String,
    /// Unless it has all been let go.
    objection: Option<Error>,
    /// Keys and times that some of its files lack.
    lacking: Vec<Field>,
    let_go: Option<LetGo>,
}

pub fn pruned_folder(paths: &Paths) -> Result<PathBuf> {
    Ok(paths.history()?.join(".pruned"))
}

/// The names that the history has push logs under, whether or not their tables are defined.
pub fn stored_names(paths: &Paths) -> Result<Vec<String>> {
    let folders = storage::folders(&paths.history()?)?.into_iter();
    Ok(folders.filter(|name| !name.starts_with('.')).collect())
}

/// What would stop a publish of all the tables.
pub fn unread_rows(tables: &Tables) -> Result<Vec<Error>> {
    Ok(find(tables, &[])?.into_iter().filter_map(|unread| unread.objection).collect())
}

/// Fails if a table is gone, or if one of those `named` no longer reads its rows.
pub(super) fn refuse_unread_rows(tables: &Tables, named: &[String]) -> Result<()> {
    let found = find(tables, named)?;
    found.iter().find_map(|unread| unread.objection.clone()).map_or(Ok(()), Err)?;
    // A column that was only dropped must not be taken for a renamed one when another is added later.
    found.iter().try_for_each(|unread| unread.note(&tables.registry.paths))
}

/// Lets go of all that would stop a publish of the tables `named`, or of all.
pub fn set_aside_unread_rows(tables: &Tables, named: &[String]) -> Result<()> {
    let paths = &tables.registry.paths;
    for unread in find(tables, named)? {
        let name = &unread.stored_name;
        if !unread.lacking.is_empty() {
            let log = PushLog::new(&paths.history()?, name);
            let (_publishing, to) = (log.lock_publishing()?, pruned_folder(paths)?.join(name));
            let rows = log.remove_rows(&SetAside { required: &unread.lacking, to: &to })?;
            let (rows, to) = (format::count(rows, "pushed row"), to.display());
            tracing::warn!("table `{name}`: moved {rows}, which it can't read, to {to}");
        }
        unread.note(paths)?;
    }
    Ok(())
}

fn find(tables: &Tables, named: &[String]) -> Result<Vec<Unread>> {
    let (definitions, paths) = (&tables.registry.definitions, &tables.registry.paths);
    let mut found = Vec::new();
    for stored_name in stored_names(paths)? {
        let name = definitions.current_name(&stored_name);
        let is_its =
            |table: &&Table| table.time.is_some() && definitions.stored_in(name) == stored_name;
        let table = definitions.table(name).ok().filter(is_its);
        let is_named = |other: &String| definitions.log_of(other) == name;
        if table.is_some() && !named.is_empty() && !named.iter().any(is_named) {
            continue;
        }
        let contents = PushLog::new(&paths.history()?, &stored_name).contents()?;
        let layouts = contents.layouts()?;
        if layouts.is_empty() {
            continue;
        }
        let before = LetGo::read(paths, &stored_name)?;
        let (mut now, mut lacking) = (LetGo::default(), Vec::new());
        let objection = match table {
            None => {
                now.pushes = contents.pushes();
                (now.pushes > before.pushes).then(|| of_table(tables, &stored_name))
            }
            Some(table) => {
                let fields = tables.registry.table_fields(name)?;
                let is_stamp = |field: &&Field| {
                    let times = table.time.iter().chain(&table.known);
                    table.keys.keys().chain(times).any(|stamp| *stamp == field.name)
                };
                let is_lacked = |field: &&Field| layouts.iter().any(|had| !is_among(field, had));
                lacking.extend(fields.iter().filter(is_stamp).filter(is_lacked).cloned());
                let gone = layouts.iter().flatten().filter(|had| !is_among(had, &fields));
                now.columns.extend(gone.map(|had| had.name.clone()));
                let objection = match lacking.first() {
                    Some(stamp) => Some(of_stamp(table, stamp, &layouts, &fields)),
                    None => of_column(now.columns.difference(&before.columns), &layouts, &fields),
                };
                let place = definitions.places.find(&["tables", name]);
                objection.map(|error| error.context(format!("table `{name}`")).at(place))
            }
        };
        let let_go = (now != before).then_some(now);
        found.push(Unread { stored_name, objection, lacking, let_go });
    }
    Ok(found)
}

fn is_among(field: &Field, others: &[Field]) -> bool {
    let binds = |a: &Field, b: &Field| {
        a.other_names
            .iter()
            .chain([&a.name])
            .any(|name| skewless_core::names::spells(&b.name, name))
    };
    others.iter().any(|other| binds(field, other) || binds(other, field))
}

fn of_table(tables: &Tables, name: &str) -> Error {
    let definitions = &tables.registry.definitions;
    let (current, first) = (definitions.current_name(name), definitions.stored_name(name));
    let error = Error::definition(format!("no table reads the rows that were pushed to `{name}`"));
    let error = match definitions.table(name) {
        Ok(_) if first != name => error.hint(format!(
            "table `{current}` reads those of `{first}`, the first name in its `renamed_from`"
        )),
        Ok(_) => error.hint(format!("table `{current}` no longer takes pushes")),
        Err(_) => error.hint(format!(
            "if the table was renamed, give it renamed_from = \"{name}\", or a list of all its earlier names with that one first"
        )),
    };
    error.and_hint("to go on without them, publish with --prune; they stay in history")
}

fn of_stamp(table: &Table, stamp: &Field, layouts: &[Vec<Field>], fields: &[Field]) -> Error {
    let (name, ty) = (&stamp.name, stamp.ty);
    let unread = layouts.iter().filter(|had| !is_among(stamp, had)).flatten();
    let unread = unread.filter(|had| !is_among(had, fields)).min_by_key(|had| had.ty != ty);
    let error = Error::definition(format!("some of its pushed rows have no `{name}`"));
    let rename = unread.map(|Field { name: earlier, .. }| {
        let line = match table.keys.contains_key(name) {
            true => format!("keys.{name} = {{ type = \"{ty}\""),
            false if table.time.as_ref() == Some(name) => format!("time = {{ name = \"{name}\""),
            false => format!("known = {{ name = \"{name}\""),
        };
        format!("if it was renamed, write {line}, renamed_from = \"{earlier}\" }}")
    });
    let error = rename.into_iter().fold(error, Error::hint);
    error.and_hint("to set those rows aside, publish with --prune")
}

/// About the first of these columns whose last rows lack one that is declared now.
fn of_column<'a>(
    mut gone: impl Iterator<Item = &'a String>,
    layouts: &[Vec<Field>],
    fields: &[Field],
) -> Option<Error> {
    gone.find_map(|gone| {
        let mut had_it = layouts.iter().filter_map(|had| Some((had, had.iter().find(|it| it.name == *gone)?)));
        let (had, was) = had_it.next()?;
        let new = fields.iter().filter(|field| !is_among(field, had));
        let new = new.min_by_key(|field| field.ty != was.ty)?;
        let (name, ty) = (&new.name, new.spelling());
        let message = format!("its pushed rows have `{gone}`, which it no longer reads, and lack `{name}`");
        let error = Error::definition(message).hint(format!(
            "if it was renamed, write columns.{name} = {{ type = \"{ty}\", renamed_from = \"{gone}\" }}"
        ));
        Some(error.and_hint(format!("if not, publish with --prune; `{gone}` stays in history")))
    })
}

impl Unread {
    fn note(&self, paths: &Paths) -> Result<()> {
        let Some(let_go) = &self.let_go else { return Ok(()) };
        let text = serde_json::to_vec(let_go).expect("it is plain data");
        storage::write_atomically(&LetGo::path(paths, &self.stored_name)?, &text)
    }
}

impl LetGo {
    fn path(paths: &Paths, table: &str) -> Result<PathBuf> {
        Ok(pruned_folder(paths)?.join(format!("{table}.v1.json")))
    }

    fn read(paths: &Paths, table: &str) -> Result<LetGo> {
        let path = LetGo::path(paths, table)?;
        if storage::entry(&path)?.is_none() {
            return Ok(LetGo::default());
        }
        serde_json::from_slice(&storage::read(&path)?).map_err(|why| Error::io("read", &path, why))
    }
}

/// Copies each file that lacks one of these fields, and then keeps none of its rows.
struct SetAside<'a> {
    required: &'a [Field],
    to: &'a Path,
}

impl RowFilter for SetAside<'_> {
    fn fields(&self, file: &Path, columns: &[Field]) -> Result<Option<Vec<Field>>> {
        if self.required.iter().all(|field| is_among(field, columns)) {
            return Ok(None);
        }
        let copy = self.to.join(file.file_name().unwrap_or_default());
        storage::write_atomically(&copy, &storage::read(file)?).map(|()| Some(Vec::new()))
    }

    fn kept(&self, _: &[Field], _: &Batch) -> Option<Vec<u32>> {
        Some(Vec::new())
    }
}
