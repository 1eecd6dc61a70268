//! Opening a project, and its settings.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use skewless_core::defs::{Definitions, FILE_NAME};
use skewless_core::plan::Plan;
use skewless_core::{Field, Result};
use skewless_io::Rows;
use skewless_offline::{OfflineStore, Progress, SQL_CHECKS};
use skewless_registry::{Bundles, Registry};
use skewless_tables::{OnlineStore, Tables};

/// A folder with a `skewless.toml`.
///
/// It reads its definitions and transforms once, when it is opened, but a server or a stream that
/// it starts follows their edits. It is cheap to clone, and threads may share it. A `with_`
/// method changes only the project that it returns.
#[derive(Clone)]
pub struct Project {
    pub(crate) offline: OfflineStore,
    pub(crate) bundles: Bundles,
}

impl Project {
    /// Reads the definitions in a folder. It reads no table, and connects to nothing.
    pub fn open(folder: impl AsRef<Path>) -> Result<Project> {
        Project::open_with(folder, |_| Ok(()))
    }

    /// The same, with `[online]`, `[history]`, `[bundles]` and `[log]` as `adjust` leaves them.
    pub fn open_with(
        folder: impl AsRef<Path>,
        adjust: impl FnOnce(&mut Definitions) -> Result<()>,
    ) -> Result<Project> {
        Project::of(Registry::open(folder.as_ref(), &[], adjust)?)
    }

    /// Like [`Project::open`], but a folder with no `skewless.toml` has no tables and no models. That is
    /// enough for working on transforms.
    pub fn open_or_empty(folder: impl AsRef<Path>) -> Result<Project> {
        match folder.as_ref().join(FILE_NAME).exists() {
            true => Project::open(folder),
            false => Project::with_definitions(folder.as_ref(), Definitions::default()),
        }
    }

    /// A project of definitions that were read, or made, elsewhere.
    pub fn with_definitions(root: &Path, definitions: Definitions) -> Result<Project> {
        Project::of(Registry::new(root, definitions))
    }

    #[doc(hidden)]
    pub fn of(registry: Registry) -> Result<Project> {
        let registry = Arc::new(registry);
        let (bundles, online) =
            (Bundles::new(registry.clone())?, OnlineStore::defined(registry.clone()));
        let tables = Tables { registry, online, compile_sql: SQL_CHECKS };
        Ok(Project { offline: OfflineStore::new(tables), bundles })
    }

    /// The same project, telling `observer` how long steps are going.
    pub fn with_progress(
        mut self,
        observer: impl Fn(Progress<'_>) + Send + Sync + 'static,
    ) -> Project {
        self.offline.observer.on_progress = Some(Arc::new(observer));
        self
    }

    /// The same project, whose long steps end with an error soon after `cancel` is set.
    /// A cancelled step leaves no file, and no table half published.
    pub fn with_cancel(mut self, cancel: Arc<AtomicBool>) -> Project {
        self.offline.observer.cancel = cancel;
        self
    }

    /// The same project, reading these rows in place of a table's source. Pushed rows still count.
    pub fn with_table(mut self, table: &str, rows: impl Into<Rows>) -> Result<Project> {
        self.definitions().table(table)?;
        Arc::make_mut(&mut self.offline.stand_ins)
            .insert(table.to_owned(), rows.into().conformed()?);
        Ok(self)
    }

    /// The same project, spilling to disk what doesn't fit in this many bytes.
    pub fn with_memory(mut self, bytes: usize) -> Project {
        self.offline.memory = Some(bytes);
        self
    }

    /// The same project, scoring rows that have no time column as of now, if the model's `now` allows.
    /// Otherwise they are refused, since the column may only be misnamed.
    pub fn with_missing_time_as_now(mut self) -> Project {
        self.offline.is_missing_time_now = true;
        self
    }

    /// The same project, with the embedded store in this folder, which must exist.
    pub fn with_embedded_store(mut self, folder: impl AsRef<Path>) -> Result<Project> {
        self.offline.tables.online = OnlineStore::embedded_in(folder.as_ref())?;
        Ok(self)
    }

    /// The same project under the edited definitions that a watch of its registry has read.
    #[doc(hidden)]
    pub fn redefined(&self, registry: Arc<Registry>) -> Result<Project> {
        let offline = self.offline.with_tables(self.offline.tables.redefined(registry.clone()));
        Ok(Project { offline, bundles: Bundles::new(registry)? })
    }

    #[doc(hidden)]
    pub fn registry(&self) -> &Arc<Registry> {
        &self.offline.tables.registry
    }

    /// Its folder.
    pub fn root(&self) -> &Path {
        self.offline.registry().paths.root()
    }

    /// What its `skewless.toml` says.
    pub fn definitions(&self) -> &Definitions {
        self.offline.definitions()
    }

    /// A model as it is defined now, which a fitted bundle may differ from.
    pub fn plan(&self, model: &str) -> Result<Plan> {
        self.offline.registry().plan(model)
    }

    /// The columns that a table reads from its source and from pushed rows.
    pub fn table_fields(&self, table: &str) -> Result<Vec<Field>> {
        self.offline.registry().table_fields(table)
    }
}
