//! `erase`: removes every stored row that holds some values, and keeps such rows out from then on.
//!
//! The values are recorded first. Each later step removes the rows of all the values on record, so
//! running it again finishes whatever a crash left.

mod predictions;
mod values;

use std::collections::BTreeSet;
use std::path::Path;

use serde::Serialize;
use skewless_core::{Result, format};
use skewless_io::{RowFilter, remove_rows, storage};
use skewless_registry::Bundles;
use skewless_store::push_log::PushLog;
use skewless_tables::{Erased, Tables, erase_online, pruned_folder, snapshots, stored_names};

pub use predictions::Vocabulary;

use crate::OfflineStore;

/// What `erase` removed.
#[derive(Debug, Serialize)]
pub struct Erasure {
    /// How many different values it was given.
    pub values: usize,
    /// Those that lost rows.
    pub tables: Vec<ErasedTable>,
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
    /// Of the table, its views, and the earlier shapes that bundles read.
    pub online: usize,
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
        names.extend(tables.online.open()?.backend().tables()?);
        let mut lost = Vec::new();
        for name in &names {
            offline.observer.check_not_cancelled()?;
            let table = from_table(tables, &erased, name)?;
            lost.extend((table.pushed + table.snapshots + table.online > 0).then_some(table));
        }
        Ok(Erasure {
            values: BTreeSet::from_iter(values).len(),
            tables: lost,
            dead_letters: from_dead_letters(&erased)?,
            predictions: predictions::erase(offline, &erased)?,
            bundles: predictions::vocabularies(registry, bundles, &erased)?,
        })
    };
    {
        remove
    }
    ().map_err(|error: skewless_core::Error| {
        let count = format::count(values.len(), "value");
        error.hint(format!("some rows of the {count} may still be stored: run `erase` again"))
    })
}

fn from_table(tables: &Tables, erased: &Erased, stored_name: &str) -> Result<ErasedTable> {
    let (definitions, paths) = (&tables.registry.definitions, &tables.registry.paths);
    let table = definitions.table(stored_name).ok();
    let filter = erased.filter(|name| table.map_or(Vec::new(), |table| table.other_names(name)));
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
    let online = erase_online(tables, stored_name, erased)?;
    log.purge()?;
    let table = definitions.current_name(stored_name).to_owned();
    Ok(ErasedTable { table, pushed, snapshots, online })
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
