//! Where a project keeps its state: in `.skewless/`, unless its definitions name a folder or a URL.

use std::fs;
use std::path::{Path, PathBuf};

use skewless_core::defs::{Definitions, FILE_NAME, expand_variables};
use skewless_core::{Error, Result};
use skewless_io::storage;

const STATE: &str = ".skewless";

#[derive(Clone)]
pub struct Paths {
    root: PathBuf,
    bundles: Option<Setting>,
    history: Option<Setting>,
    prediction_log: Option<Setting>,
}

/// A section's `url`, and the folder that it is relative to.
type Setting = (String, PathBuf);

impl Paths {
    pub fn new(root: &Path, Definitions { bundles, history, log, .. }: &Definitions) -> Paths {
        let named = |url: &Option<String>, folder: &PathBuf| Some((url.clone()?, folder.clone()));
        Paths {
            root: root.to_owned(),
            bundles: bundles.as_ref().and_then(|it| named(&it.url, &it.folder)),
            history: history.as_ref().and_then(|it| named(&it.url, &it.folder)),
            prediction_log: log.as_ref().and_then(|it| named(&it.url, &it.folder)),
        }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Whether the folder has a `skewless.toml`. A server writes nothing in one that hasn't.
    pub fn is_project(&self) -> bool {
        self.root.join(FILE_NAME).exists()
    }

    pub(crate) fn bundles(&self) -> Result<PathBuf> {
        self.resolve("bundles", &self.bundles, "models")
    }

    /// The folder or URL of the push logs, the snapshots and the records.
    pub fn history(&self) -> Result<PathBuf> {
        self.resolve("history", &self.history, "history")
    }

    /// The same, ready for writing.
    pub fn history_for_writing(&self) -> Result<PathBuf> {
        self.for_writing(self.history()?)
    }

    /// Its folder or URL, whether or not predictions are logged.
    pub fn prediction_log(&self) -> Result<PathBuf> {
        self.resolve("log", &self.prediction_log, "log")
    }

    /// Where `transform build` leaves its modules.
    pub fn built_transforms(&self) -> PathBuf {
        self.root.join(STATE).join("transforms")
    }

    /// The copy of a crate's module that goes into version control.
    pub fn committed_transform(&self, name: &str) -> PathBuf {
        self.transform_sources().join(name).join(format!("{name}.wasm"))
    }

    /// The names of the project's own transform crates, sorted.
    pub fn transform_crates(&self) -> Vec<String> {
        let folders = self.transform_sources().read_dir().into_iter().flatten().flatten();
        let crates = folders.filter(|folder| folder.path().join("Cargo.toml").is_file());
        let mut names: Vec<_> = crates
            .filter_map(|folder| folder.file_name().into_string().ok())
            .filter(|name| !name.starts_with('.'))
            .collect();
        names.sort();
        names
    }

    /// The folder of those crates, and of the transforms in Python.
    pub fn transform_sources(&self) -> PathBuf {
        self.root.join("transforms")
    }

    /// A path within `.skewless/`, which may not exist.
    pub fn in_state(&self, name: &str) -> PathBuf {
        self.root.join(STATE).join(name)
    }

    /// The same, ready for writing.
    pub fn state(&self, name: &str) -> Result<PathBuf> {
        self.for_writing(self.in_state(name))
    }

    /// Gives the path back. If it is within `.skewless/`, that folder now exists, and git ignores it.
    pub fn for_writing(&self, path: PathBuf) -> Result<PathBuf> {
        let state = self.root.join(STATE);
        let ignore = state.join(".gitignore");
        if path.starts_with(&state) && !ignore.exists() {
            fs::create_dir_all(&state)
                .and_then(|()| fs::write(&ignore, "*\n"))
                .map_err(|error| Error::io("write", &ignore, error))?;
        }
        Ok(path)
    }

    fn resolve(&self, section: &str, named: &Option<Setting>, default: &str) -> Result<PathBuf> {
        let Some((url, folder)) = named else { return Ok(self.root.join(STATE).join(default)) };
        // The line isn't shown, since it may be refused for holding a secret.
        let path = expand_variables(url).and_then(|url| storage::resolve(folder, &url));
        path.map_err(|error| error.context(format!("`[{section}] url`")))
    }
}
