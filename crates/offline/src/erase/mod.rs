//! `erase`: removes every stored row that holds some values, and keeps such rows out from then on.
//!
//! The values are recorded first. Each later step removes the rows of all the values on record, so
//! running it again finishes whatever a crash left. The online tables are published again, since a row
//! that goes may have revised another, or hidden an older one.

mod predictions;
mod values;

use std::collections::BTreeSet;
use std::path::Path;

use serde::Serialize;
use skewless_core::names::spells;
use skewless_core::{Error, Result};
use skewless_io::{RowFilter, remove_rows, storage};
use skewless_records::check_runs;
use skewless_registry::Bundles;
use skewless_store::push_log::PushLog;
use skewless_tables::{
    Erased, Guards, Tables, discard_carryover, pruned_folder, snapshots, stored_names,
};

pub use predictions::Vocabulary;

use crate::OfflineStore;
use crate::publish::publish_with;

/// What `erase` removed.
#[derive(Debug, Serialize)]
pub struct Erasure {
    /// How many different values it was given.
    pub values: usize,
    /// Those that lost rows.
    pub tables: Vec<ErasedTable>,
    /// The online tables that have such a column, and were published again without the rows.
    pub published: Vec<String>,
    /// The rows removed from the prediction log.
    pub predictions: usize,
    pub dead_letters: usize,
    /// They hold an erased value until their models are fitted again and they are deleted.
    pub bundles: Vec<Vocabulary>,
}

/// The rows that one table lost.
#[derive(Debug, Serialize)]
pub struct ErasedTable {
    pub table: String,
    pub pushed: usize,
    pub snapshots: usize,
}

/// Each of `values` is a column's name, and a value's text.
pub fn erase(
    offline: &OfflineStore,
    bundles: &Bundles,
    values: &[(String, String)],
    from_dead_letters: impl Fn(&Erased) -> Result<usize>,
) -> Result<Erasure> {
    let (tables, registry) = (&offline.tables, offline.registry());
    let mut names = BTreeSet::from_iter(stored_names(&registry.paths)?);
    let erased = Erased::add(&registry.paths, &values::spellings(registry, &names, values)?)?;
    let mut remove = || {
        names.extend(storage::folders(&snapshots::folder(&registry.paths)?)?);
        let definitions = &registry.definitions;
        names.extend(definitions.tables.keys().map(|it| definitions.stored_in(it).to_owned()));
        let mut lost = Vec::new();
        for name in &names {
            offline.observer.check_not_cancelled()?;
            let table = from_table(tables, &erased, name)?;
            lost.extend((table.pushed + table.snapshots > 0).then_some(table));
        }
        Ok(Erasure {
            values: BTreeSet::from_iter(values).len(),
            tables: lost,
            dead_letters: from_dead_letters(&erased)?,
            predictions: predictions::erase(offline, &erased)?,
            published: from_online_store(offline, bundles, &erased, values)?,
            bundles: predictions::vocabularies(registry, bundles, &erased)?,
        })
    };
    let unfinished =
        |error: Error| error.and_hint("some rows may still be stored: run `erase` again");
    remove().map_err(unfinished)
}

/// The tables whose queries rest on such a column, and may pass its values on under another name.
fn downstream(offline: &OfflineStore, is_given: impl Fn(&str) -> bool) -> Result<BTreeSet<&str>> {
    let (registry, mut found) = (offline.registry(), BTreeSet::new());
    let has_column = |input: &String| match registry.table_fields(input) {
        Ok(fields) => fields.iter().flat_map(|field| field.names()).any(&is_given),
        // A file may have any column.
        Err(_) => true,
    };
    for (name, table) in registry.definitions.tables.iter().filter(|(_, table)| table.has_query()) {
        if crate::query::inputs_of(registry, name)?.iter().any(has_column) {
            found.insert(name.as_str());
            if table.is_snapshot && !has_column(name) {
                tracing::warn!(
                    "the snapshots of table `{name}` were computed with the erased rows; `skewless backfill {name} --force` computes them again"
                );
            }
        }
    }
    Ok(found)
}

/// Returns the names of the tables that it published.
fn from_online_store(
    offline: &OfflineStore,
    bundles: &Bundles,
    erased: &Erased,
    values: &[(String, String)],
) -> Result<Vec<String>> {
    let (tables, registry) = (&offline.tables, offline.registry());
    let definitions = &registry.definitions;
    let Some(store) = tables.online.open_if_present()? else { return Ok(Vec::new()) };
    let mut stored = BTreeSet::from_iter(store.backend().tables()?);
    stored.extend(definitions.tables.keys().map(|table| definitions.stored_in(table).to_owned()));
    let (mut concerned, is_given) =
        (Vec::new(), |own: &str| values.iter().any(|(column, _)| spells(own, column)));
    let downstream = downstream(offline, is_given)?;
    for name in stored {
        let Some(head) = store.backend().head(&name)? else { continue };
        let fields = Vec::from_iter(erased.fields_of(&name));
        let shapes = head.metadata.indexes().map(|index| &index.shape);
        let online =
            shapes.flat_map(|it| it.keys.keys().chain(it.columns.iter().map(|it| &it.name)));
        let mut columns = fields.iter().flat_map(|it| it.names()).chain(online.map(String::as_str));
        if !columns.any(is_given) && !downstream.contains(definitions.current_name(&name)) {
            continue;
        }
        if definitions.table(&name).is_err() || definitions.stored_in(&name) != name {
            let message = format!("table `{name}` is no longer defined, but it is still online");
            return Err(Error::definition(message).hint("run `skewless publish --prune`"));
        }
        concerned.push(definitions.current_name(&name).to_owned());
    }
    if !concerned.is_empty() {
        publish_with(offline, bundles, &concerned, Guards::Erasing)?;
    }
    for table in &concerned {
        store.maintenance().scrub(definitions.stored_in(table))?;
    }
    Ok(concerned)
}

fn from_table(tables: &Tables, erased: &Erased, stored_name: &str) -> Result<ErasedTable> {
    let (definitions, paths) = (&tables.registry.definitions, &tables.registry.paths);
    let table = definitions.table(stored_name).ok();
    let filter = erased.filter(|name| table.map_or(Vec::new(), |table| table.other_names(name)));
    let fields = tables.registry.table_fields(stored_name).unwrap_or_default();
    let log = PushLog::new(&paths.history()?, stored_name);
    // A publish that began before the values were recorded has their rows, so it must end first.
    let _publishing = log.lock_publishing()?;
    let before = log.contents()?.pushes();
    let mut pushed = log.remove_rows(&filter)?;
    // So may a push that was waiting for its turn.
    if log.contents()?.pushes() > before {
        pushed += log.remove_rows(&filter)?;
    }
    pushed += from_files(&pruned_folder(paths)?.join(stored_name), &filter)?;
    let snapshots = from_files(&snapshots::folder(paths)?.join(stored_name), &filter)?;
    discard_carryover(paths, stored_name)?;
    log.purge()?;
    let table = definitions.current_name(stored_name).to_owned();
    // A check that failed has noted some rows as examples.
    let has_erased_column = fields.iter().any(|field| erased.concerns(field));
    for checked in definitions.views_of(&table).chain([&table]).filter(|_| has_erased_column) {
        check_runs::clear(paths, checked);
    }
    Ok(ErasedTable { table, pushed, snapshots })
}

fn from_files(folder: &Path, filter: &dyn RowFilter) -> Result<usize> {
    let has_rows =
        |path: &&Path| path.extension().is_some_and(|it| it == "parquet" || it == "arrow");
    let files = storage::list(folder)?;
    files
        .iter()
        .map(|file| &*file.path)
        .filter(has_rows)
        .map(|path| remove_rows(path, filter))
        .sum()
}
