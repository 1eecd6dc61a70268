//! `publish --prune`: removes the online tables that are no longer defined. Their history stays.

use std::collections::BTreeSet;

use skewless_core::{Error, Result};
use skewless_registry::{Bundles, load_plan};

use crate::Tables;
use crate::commit::Committer;

/// The online tables that nothing defines. Unless `force`, it fails if a fitted bundle reads one.
pub fn prunable(tables: &Tables, bundles: &Bundles, force: bool) -> Result<Vec<String>> {
    let store = tables.online.open()?;
    let mut names = BTreeSet::from_iter(store.backend().tables()?);
    // Each table that was published has a folder in the history, also if the store doesn't list it.
    for entry in tables.registry.paths.history()?.read_dir().into_iter().flatten().flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        if !name.starts_with('.') && store.backend().head(&name)?.is_some() {
            names.insert(name);
        }
    }
    let definitions = &tables.registry.definitions;
    names
        .retain(|name| definitions.tables.keys().all(|table| definitions.stored_in(table) != name));
    // Also the bundles of models that are no longer defined, which a server may still be given.
    for (model, entry) in bundles.entries()?.iter().filter(|_| !force) {
        let plan = load_plan(&entry.path)?;
        if let Some(table) = plan.online_tables().into_iter().find(|table| names.contains(*table)) {
            return Err(Error::definition(format!(
                "table `{table}` is no longer defined, but the fitted model `{model}` reads it"
            ))
            .hint(format!(
                "fit the model again, remove {}, or publish with --force",
                entry.path.display()
            )));
        }
    }
    Ok(names.into_iter().collect())
}

/// Removes the [`prunable`] tables, and returns their names.
pub fn prune(tables: &Tables, bundles: &Bundles, force: bool) -> Result<Vec<String>> {
    let names = prunable(tables, bundles, force)?;
    names.iter().try_for_each(|table| Committer::remove(tables, table))?;
    Ok(names)
}
