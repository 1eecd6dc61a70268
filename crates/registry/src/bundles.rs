//! Where fitted bundles are: `MODEL.skw`, and the last few of each model in `.versions/MODEL/`.
//!
//! A version is `TIME-HASH.skw`, and one that was rolled back has `TIME-HASH.withdrawn` beside it.
//! Names say everything, so this needs no lock, on disk or on an object store.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Serialize;
use skewless_core::plan::Plan;
use skewless_core::{Error, Kind, Result, time};
use skewless_io::{storage, write_atomically};
use skewless_model::Bundle;
use skewless_model::bundle::Outline;

use crate::Registry;

const WITHDRAWN: &str = "withdrawn";

#[derive(Clone, Debug, Serialize)]
pub struct Version {
    pub hash: String,
    pub fitted_at: String,
    pub is_current: bool,
    /// It was rolled back from, so a later rollback passes over it.
    pub is_withdrawn: bool,
    pub path: PathBuf,
}

/// Loads a bundle from a file or from an object store's URL.
pub fn load_bundle(path: &Path) -> Result<Bundle> {
    Bundle::read(path, storage::read(path)?)
}

pub fn load_plan(path: &Path) -> Result<Plan> {
    Ok(load_outline(path)?.plan)
}

pub fn load_outline(path: &Path) -> Result<Outline> {
    Ok(Bundle::read_outline(path, &storage::read(path)?)?.0)
}

pub fn not_fitted(model: &str) -> Error {
    Error::new(Kind::NotFound, format!("model `{model}` has not been fitted"))
        .hint(format!("run `skewless fit {model} ROWS`"))
}

/// A project's fitted bundles. Cheap to clone.
#[derive(Clone)]
pub struct Bundles {
    registry: Arc<Registry>,
    folder: PathBuf,
}

impl Bundles {
    pub fn new(registry: Arc<Registry>) -> Result<Bundles> {
        Ok(Bundles { folder: registry.paths.bundles()?, registry })
    }

    /// A folder, or a URL.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Where `fit` puts a model's bundle, and `serve` looks for it.
    pub fn path(&self, model: &str) -> PathBuf {
        self.folder.join(format!("{model}.skw"))
    }

    /// The path of a model's bundle, which must be there.
    pub fn fitted_path(&self, model: &str) -> Result<PathBuf> {
        self.fitted(model)?.ok_or_else(|| not_fitted(model))
    }

    /// The same, or `None` for a model that is defined but has not been fitted.
    pub fn fitted(&self, model: &str) -> Result<Option<PathBuf>> {
        self.registry.definitions.model(model)?;
        Ok(storage::entry(&self.path(model))?.map(|entry| entry.path))
    }

    /// Each fitted model's bundle, whether or not the model is still defined.
    pub fn entries(&self) -> Result<BTreeMap<String, storage::Entry>> {
        let named = |entry: storage::Entry| {
            Some((entry.path.file_name()?.to_str()?.strip_suffix(".skw")?.to_owned(), entry))
        };
        Ok(storage::list_shallow(&self.folder)?.into_iter().filter_map(named).collect())
    }

    /// Those of the defined models, which are what a server of this project loads.
    pub fn of_defined(&self) -> Result<BTreeMap<String, storage::Entry>> {
        let mut entries = self.entries()?;
        entries.retain(|model, _| self.registry.definitions.models.contains_key(model));
        Ok(entries)
    }

    /// The plan of each bundle that may be served, and whose needs the online store must meet.
    ///
    /// That is every model's current one, defined here or not: a server may be given it by its
    /// path, or have other definitions than this process.
    pub fn servable(&self) -> Result<impl Iterator<Item = Result<Outline>> + use<>> {
        Ok(self.entries()?.into_values().map(|entry| load_outline(&entry.path)))
    }

    /// Writes a bundle to `out`, or else makes it its model's current one.
    pub fn write(&self, bundle: &Bundle, out: Option<&Path>) -> Result<()> {
        match out.filter(|out| *out != self.path(bundle.name())) {
            Some(out) => write_atomically(out, bundle.bytes()),
            None => self.install(bundle),
        }
    }

    /// The earlier bundles are kept.
    fn install(&self, bundle: &Bundle) -> Result<()> {
        const KEPT: usize = 20;
        let model = bundle.name();
        self.keep_current(model)?;
        let versions = self.versions(model)?;
        if !versions.last().is_some_and(|last| last.hash == bundle.hash() && !last.is_withdrawn) {
            self.keep(model, bundle.hash(), bundle.bytes())?;
        }
        write_atomically(&self.path(model), bundle.bytes())?;
        let aged = versions
            .iter()
            .rev()
            .skip(KEPT - 1)
            .flat_map(|version| [version.path.clone(), version.path.with_extension(WITHDRAWN)]);
        storage::remove_all(aged.collect::<Vec<_>>().iter().map(PathBuf::as_path))
    }

    /// A model's kept bundles, oldest first.
    pub fn versions(&self, model: &str) -> Result<Vec<Version>> {
        self.registry.definitions.model(model)?;
        let (entries, current) =
            (storage::list(&self.versions_folder(model))?, self.current(model)?);
        let version = |path: &Path| {
            let (at, hash) = path.file_name()?.to_str()?.strip_suffix(".skw")?.split_once('-')?;
            let is_withdrawn =
                entries.iter().any(|entry| entry.path == path.with_extension(WITHDRAWN));
            let fitted_at =
                time::display(at.parse().ok().filter(|at| time::RANGE.contains(at))?).to_string();
            Some(Version {
                hash: hash.into(),
                fitted_at,
                is_current: false,
                is_withdrawn,
                path: path.into(),
            })
        };
        let mut versions: Vec<_> =
            entries.iter().filter_map(|entry| version(&entry.path)).collect();
        versions.sort_by(|a, b| a.path.cmp(&b.path));
        let is_current = |version: &&mut Version| {
            current.as_ref().is_some_and(|(hash, _)| *hash == version.hash)
        };
        // The same bundle may have been fitted more than once.
        if let Some(version) =
            versions.iter_mut().filter(is_current).max_by_key(|version| !version.is_withdrawn)
        {
            version.is_current = true;
        }
        Ok(versions)
    }

    /// Makes an earlier bundle current: the one whose hash starts with `to`, or else the one before.
    pub fn rollback(&self, model: &str, to: Option<&str>) -> Result<Version> {
        self.keep_current(model)?;
        let versions = self.versions(model)?;
        let current = versions.iter().position(|version| version.is_current);
        let is_other = |version: &Version| {
            current.is_none_or(|current| versions[current].hash != version.hash)
        };
        let listed = format!("`skewless rollback {model} --list` shows those that are kept");
        let target = match to {
            None => (versions[..current.unwrap_or(versions.len())]
                .iter()
                .rfind(|version| !version.is_withdrawn && is_other(version)))
            .ok_or_else(|| {
                Error::new(Kind::NotFound, format!("model `{model}` has no earlier bundle"))
                    .hint(listed)
            }),
            Some(start) => {
                let matching: Vec<_> =
                    versions.iter().filter(|version| version.hash.starts_with(start)).collect();
                match matching.last() {
                    Some(last) if matching.iter().all(|version| version.hash == last.hash) => {
                        Ok(*last)
                    }
                    found => {
                        let how_many =
                            if found.is_some() { "several bundles" } else { "no bundle" };
                        Err(Error::new(
                            Kind::NotFound,
                            format!(
                                "model `{model}` has {how_many} whose hash starts with `{start}`"
                            ),
                        )
                        .hint(listed))
                    }
                }
            }
        }?;
        let bundle = load_bundle(&target.path)?;
        for table in bundle.plan().online_tables() {
            self.registry.definitions.table(table).map_err(|error| {
                error
                    .context("that bundle can't be served")
                    .hint("restore the table's definition, and publish it")
            })?;
        }
        write_atomically(&self.path(model), bundle.bytes())?;
        storage::remove(&target.path.with_extension(WITHDRAWN))?;
        if let Some(left) =
            current.map(|current| &versions[current]).filter(|left| left.path > target.path)
        {
            write_atomically(&left.path.with_extension(WITHDRAWN), b"")?;
        }
        Ok(Version { is_current: true, is_withdrawn: false, ..target.clone() })
    }

    /// The current bundle's hash and bytes, unless there is none that can be read.
    fn current(&self, model: &str) -> Result<Option<(String, Vec<u8>)>> {
        let path = self.path(model);
        let bytes = storage::entry(&path)?.map(|_| storage::read(&path)).transpose()?;
        Ok(bytes.and_then(|bytes| Some((Bundle::read_outline(&path, &bytes).ok()?.1, bytes))))
    }

    /// Keeps a current bundle that was put there by other means, before it is replaced.
    fn keep_current(&self, model: &str) -> Result<()> {
        match self.versions(model)?.iter().any(|version| version.is_current) {
            true => Ok(()),
            false => {
                self.current(model)?.map_or(Ok(()), |(hash, bytes)| self.keep(model, &hash, &bytes))
            }
        }
    }

    fn keep(&self, model: &str, hash: &str, bytes: &[u8]) -> Result<()> {
        self.registry.paths.for_writing(self.folder.clone())?;
        // Names give the order, even if the clock steps back.
        let last = self.versions(model)?.pop().and_then(|last| time::parse(&last.fitted_at).ok());
        let at = time::now().max(last.map_or(0, |last| last + 1));
        write_atomically(&self.versions_folder(model).join(format!("{at:018}-{hash}.skw")), bytes)
    }

    fn versions_folder(&self, model: &str) -> PathBuf {
        self.folder.join(".versions").join(model)
    }
}
