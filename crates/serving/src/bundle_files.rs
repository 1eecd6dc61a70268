//! Notices which of a service's bundles have been written since they were loaded.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use skewless_core::Result;
use skewless_core::defs::FilesRead;
use skewless_io::storage::{self, Entry};
use skewless_registry::Pace;

use crate::shared::{Shared, Watched};

/// An object store charges for each look, and a long list takes time.
const LISTED_EVERY: Duration = Duration::from_secs(1);

pub(crate) struct BundleFiles {
    /// The version of each file that has been dealt with.
    seen: BTreeMap<PathBuf, String>,
    /// The models of the watched files that were bad at the start, and have been replaced.
    pub repaired: BTreeMap<PathBuf, String>,
    /// A bundle is renamed into place, which changes its folder. So one look tells of them all.
    folders: FilesRead,
    /// For what no folder tells of: an object, or a file that is written in place.
    listing: Pace,
    is_failing: bool,
}

impl BundleFiles {
    pub fn new(shared: &Shared) -> BundleFiles {
        let (entries, folders): (Vec<_>, Vec<_>) = match &shared.watched {
            Watched::Models(all) => {
                (all.iter().collect(), vec![shared.deployment.bundles.folder()])
            }
            Watched::Files(files) => files.iter().map(|(_, file)| (file, &*file.path)).unzip(),
        };
        let seen = entries.into_iter().map(|entry| (entry.path.clone(), entry.version.clone()));
        let is_remote = folders.iter().any(|path| storage::is_url(path));
        let mut on_disk = FilesRead::default();
        folders.into_iter().filter(|it| !storage::is_url(it)).for_each(|it| on_disk.note(it));
        BundleFiles {
            seen: seen.collect(),
            repaired: BTreeMap::new(),
            folders: on_disk,
            listing: Pace::new(if is_remote { LISTED_EVERY } else { 2 * LISTED_EVERY }),
            is_failing: false,
        }
    }

    /// The files that haven't been dealt with, each with the model that it must hold.
    pub fn changed(&mut self, shared: &Shared, is_redefined: bool) -> Vec<(String, Entry)> {
        let is_urgent = self.folders.refresh() || is_redefined;
        let BundleFiles { seen, repaired, listing, .. } = self;
        let listed = listing.run(is_urgent, || {
            let mut files = list(shared, repaired)?;
            files.retain(|(_, entry)| seen.get(&entry.path) != Some(&entry.version));
            Result::<_>::Ok(files)
        });
        let Some(listed) = listed else { return Vec::new() };
        match &listed {
            Err(error) if !self.is_failing => tracing::warn!("can't look for new bundles: {error}"),
            _ => {}
        }
        self.is_failing = listed.is_err();
        listed.unwrap_or_default()
    }

    pub fn mark_seen(&mut self, Entry { path, version, .. }: Entry) {
        self.seen.insert(path, version);
    }

    pub fn forget(&mut self, path: &Path) {
        self.seen.remove(path);
    }
}

fn list(shared: &Shared, repaired: &BTreeMap<PathBuf, String>) -> Result<Vec<(String, Entry)>> {
    match &shared.watched {
        Watched::Models(_) => Ok(shared.deployment.bundles.of_defined()?.into_iter().collect()),
        Watched::Files(files) => {
            let now = |(model, then): &(String, Entry)| {
                let model = repaired.get(&then.path).unwrap_or(model);
                Ok(storage::entry(&then.path)?.map(|entry| (model.clone(), entry)))
            };
            files.iter().map(now).filter_map(Result::transpose).collect()
        }
    }
}
