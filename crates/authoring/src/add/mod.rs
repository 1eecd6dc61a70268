//! `add`: drafts a table definition for a data file.

mod draft;
mod evidence;
mod keys;
mod options;
mod profile;
mod roles;
mod sample;
mod times;
mod words;

use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::Serialize;
use skewless_core::defs::{Definitions, FILE_NAME, Table};
use skewless_core::plan::TablePlan;
use skewless_core::{Error, Field, Result, format};
use skewless_io::{Columns, Rows, source_rows, write_atomically};
use skewless_registry::Registry;

pub use options::{AddOptions, TimeColumn};

use draft::Draft;
use keys::Seen;
use profile::Profile;
use roles::Roles;

#[derive(Clone, Debug, Serialize)]
pub struct Added {
    pub table: String,
    /// The file that the definition was appended to.
    pub path: PathBuf,
    pub rows: usize,
    pub keys: Vec<String>,
    pub time: Option<String>,
    /// The text that was appended, with a comment at each guess.
    pub definition: String,
}

/// Appends a table to `skewless.toml`, once every row has been read by its definition.
///
/// `source` is a file, folder or glob, relative to the project.
pub fn add_table(registry: &Registry, source: &str, options: &AddOptions) -> Result<Added> {
    let name = options.name.clone().unwrap_or_else(|| name_for(source));
    check_is_new(registry, &name, source, options)?;
    let mut profile =
        Profile::of(&source_rows(registry.paths.root(), source, &options.csv)?, &options.csv)
            .map_err(|error| error.within(source))?;
    let parts = source_rows(registry.paths.root(), source, &profile.csv)?;
    let roles =
        Roles::choose(&mut profile, &parts, options).map_err(|error| error.within(source))?;
    let definition = Draft { name: &name, source, profile: &profile, roles: &roles }.to_string();

    let drafted = Definitions::parse(&definition)?;
    let plan = TablePlan::compile(&drafted, &name, &[])?;
    let rows = read_through(parts, drafted.table(&name)?, plan.fields())?;
    let path = registry.paths.root().join(FILE_NAME);
    append(&path, &definition)?;
    Ok(Added { table: name, path, rows, keys: roles.keys, time: roles.time, definition })
}

fn check_is_new(registry: &Registry, name: &str, source: &str, options: &AddOptions) -> Result<()> {
    let Definitions { tables, places, .. } = &registry.definitions;
    let located = |path: PathBuf| path.canonicalize().unwrap_or(path);
    let wanted = located(registry.paths.root().join(source));
    let reads_it = |table: &Table| {
        table.source.as_ref().is_some_and(|own| located(table.folder.join(own)) == wanted)
    };
    let reader = tables.iter().find(|(_, table)| options.name.is_none() && reads_it(table));
    let (known, message) = match reader {
        Some((reader, _)) => (&**reader, format!("table `{reader}` already reads {source}")),
        None if tables.contains_key(name) => (name, format!("there is already a table `{name}`")),
        None => return Ok(()),
    };
    let error = Error::definition(message).at(places.find(&["tables", known]));
    Err(error.hint("to add another table, name it with --name"))
}

/// The last part of the path that names the data, and not a pattern or a partition.
fn name_for(source: &str) -> String {
    let is_name =
        |part: &&str| !part.contains(['*', '?', '=']) && part.contains(char::is_alphanumeric);
    let stem = source.rsplit('/').find(is_name).unwrap_or_default().trim_start_matches('.');
    let stem = stem.split('.').next().unwrap_or_default().to_lowercase();
    let words: Vec<_> =
        stem.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    if words.is_empty() { "data".into() } else { words.join("_") }
}

/// Reads the rows as `check` will, and counts them.
fn read_through(parts: Vec<Rows>, table: &Table, fields: &[Field]) -> Result<usize> {
    let keys: Vec<_> =
        (0..fields.len()).filter(|&at| table.keys.contains_key(&fields[at].name)).collect();
    let (mut rows, mut seen) = (0, Seen::default());
    for part in parts {
        let reader = part.of_table(table).open(fields, Columns::Bound)?;
        let binder = reader.binder.clone();
        for chunk in reader {
            let chunk = chunk?;
            let batch = binder.convert(&chunk)?;
            if table.time.is_none()
                && let Some(row) = seen.repeats(&batch, &keys).next()
            {
                let keys = format::names(table.keys.keys());
                let error = Error::input(format!(
                    "it repeats an earlier row's {keys}, and the table has no time"
                ))
                .hint("name the columns that tell rows apart with --keys, or the time with --time");
                return Err(binder.locate(&chunk, error.in_row(row)));
            }
            rows += batch.rows;
        }
    }
    Ok(rows)
}

/// Leaves every byte that is there, and writes nothing unless the whole is still TOML.
fn append(path: &Path, definition: &str) -> Result<()> {
    let mut text = match fs::read_to_string(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => String::new(),
        read => read.map_err(|error| Error::io("read", path, error))?,
    };
    let gap = match text.chars().last() {
        None => "",
        Some('\n') => "\n",
        Some(_) => "\n\n",
    };
    let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
    text += &format!("{gap}{definition}").replace('\n', line_end);
    if let Err(error) = text.parse::<toml::Table>() {
        let message = format!("can't append to {}: {}", path.display(), error.message());
        return Err(Error::definition(message).hint(format!("add this yourself:\n{definition}")));
    }
    // Through a link, if it is one, so that it stays one.
    write_atomically(&path.canonicalize().unwrap_or_else(|_| path.to_owned()), text.as_bytes())
}
