//! A project. Each of its commands is a call into the crate that has that job.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use skewless_authoring::add::{AddOptions, Added};
use skewless_authoring::transform::{self, Built, Trial};
use skewless_catalogue::{Catalogue, Graph, Lineage, QueryColumn};
use skewless_core::defs::{Definitions, FILE_NAME};
use skewless_core::plan::Plan;
use skewless_core::{Field, Result};
use skewless_io::{RecordBatch, Rows};
use skewless_model::Bundle;
use skewless_offline::audit::{Audit, Audited};
use skewless_offline::dataset::{self, Dataset, Destination, OutFile, Scale, Written};
#[cfg(feature = "train")]
use skewless_offline::fit::{self, Booster, FitOptions, Scored};
#[cfg(feature = "sql")]
use skewless_offline::query::{self, Backfill, Backfilled, Explored, Sql};
use skewless_offline::{OfflineStore, Progress};
use skewless_records::usage;
use skewless_registry::{Bundles, Registry, Version, load_bundle};
use skewless_serving::{Deployment, Endpoint, Service};
use skewless_spark::{Goal, Origin};
use skewless_tables::{Arrival, OnlineStore, Published, Pushed, Tables};

/// Cheap to clone. It reads its definitions and transforms once, when it is opened.
#[derive(Clone)]
pub struct Project {
    pub(crate) offline: OfflineStore,
    bundles: Bundles,
}

impl Project {
    pub fn open(folder: impl AsRef<Path>) -> Result<Project> {
        Project::with_definitions(folder.as_ref(), Definitions::load(folder.as_ref())?)
    }

    /// The same, except that a folder with no `skewless.toml` has no tables and no models. That is
    /// enough for working on transforms.
    pub fn open_or_empty(folder: impl AsRef<Path>) -> Result<Project> {
        match folder.as_ref().join(FILE_NAME).exists() {
            true => Project::open(folder),
            false => Project::with_definitions(folder.as_ref(), Definitions::default()),
        }
    }

    /// A project of definitions that were read, or made, elsewhere.
    pub fn with_definitions(root: &Path, definitions: Definitions) -> Result<Project> {
        let registry = Arc::new(Registry::new(root, definitions));
        let (bundles, online) =
            (Bundles::new(registry.clone())?, OnlineStore::defined(registry.clone()));
        Ok(Project { offline: OfflineStore::new(Tables { registry, online }), bundles })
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
        Arc::make_mut(&mut self.offline.stand_ins).insert(table.to_owned(), rows.into());
        Ok(self)
    }

    /// The same project, spilling to disk what doesn't fit in this many bytes.
    pub fn with_memory(mut self, bytes: usize) -> Project {
        self.offline.memory = Some(bytes);
        self
    }

    /// The same project, with the embedded store in this folder.
    pub fn with_embedded_store(mut self, folder: &Path) -> Result<Project> {
        self.offline.tables.online = OnlineStore::embedded_in(folder)?;
        Ok(self)
    }

    pub fn root(&self) -> &Path {
        self.offline.registry().paths.root()
    }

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

    /// Writes the input's columns, then each feature that isn't one of them.
    pub fn dataset(
        &self,
        model: impl Into<Dataset>,
        rows: impl Into<Rows>,
        out: impl Into<OutFile>,
    ) -> Result<Written> {
        dataset::dataset(&self.offline, &model.into(), &rows.into(), Destination::File(&out.into()))
    }

    /// The same in memory, as Arrow record batches. There is at least one, so that it has a schema.
    pub fn dataset_frames(
        &self,
        model: impl Into<Dataset>,
        rows: impl Into<Rows>,
    ) -> Result<Vec<RecordBatch>> {
        let mut frames = Vec::new();
        dataset::dataset(
            &self.offline,
            &model.into(),
            &rows.into(),
            Destination::Frames(&mut frames),
        )?;
        Ok(frames)
    }

    /// Only the columns to put beside the input's own, for a caller that keeps those: every feature
    /// but the request fields that the input holds under their exact names.
    pub fn feature_frames(&self, model: &str, rows: impl Into<Rows>) -> Result<Vec<RecordBatch>> {
        let mut frames = Vec::new();
        dataset::dataset(
            &self.offline,
            &model.into(),
            &rows.into(),
            Destination::NewColumns(&mut frames),
        )?;
        Ok(frames)
    }

    /// Writes the input's columns, then `prediction`, or `prediction_CLASS` for each of several classes.
    pub fn score(
        &self,
        bundle: &Bundle,
        rows: impl Into<Rows>,
        scale: Scale,
        out: impl Into<OutFile>,
    ) -> Result<Written> {
        dataset::score(&self.offline, bundle, scale, &rows.into(), Destination::File(&out.into()))
    }

    /// The same in memory, as Arrow record batches. There is at least one, so that it has a schema.
    pub fn score_frames(
        &self,
        bundle: &Bundle,
        rows: impl Into<Rows>,
        scale: Scale,
    ) -> Result<Vec<RecordBatch>> {
        let mut frames = Vec::new();
        dataset::score(
            &self.offline,
            bundle,
            scale,
            &rows.into(),
            Destination::Frames(&mut frames),
        )?;
        Ok(frames)
    }

    /// Only the scores, a row after another, with one number for each class if there are several.
    pub fn scores(&self, bundle: &Bundle, rows: impl Into<Rows>, scale: Scale) -> Result<Vec<f64>> {
        dataset::scores(&self.offline, bundle, scale, &rows.into())
    }

    #[cfg(feature = "train")]
    pub fn fit(&self, model: &str, rows: impl Into<Rows>, options: &FitOptions) -> Result<Bundle> {
        let bundle = fit::fit(&self.offline, &self.bundles, model, &rows.into(), options)?;
        self.write_bundle(&bundle, options.out.as_deref()).map(|()| bundle)
    }

    /// All of an adoption but [`Project::write_bundle`], for a caller that has the trainer at
    /// hand and would first compare its predictions.
    #[cfg(feature = "train")]
    pub fn prepare_adoption(
        &self,
        model: &str,
        rows: impl Into<Rows>,
        booster: Booster,
        options: &FitOptions,
    ) -> Result<(Bundle, Scored)> {
        fit::adopt(&self.offline, &self.bundles, model, &rows.into(), booster, options)
    }

    /// Writes a bundle to `out`, or else makes it its model's current one.
    pub fn write_bundle(&self, bundle: &Bundle, out: Option<&Path>) -> Result<()> {
        self.offline.observer.check_not_cancelled()?;
        self.bundles.write(bundle, out)
    }

    /// Where `fit` puts a model's bundle, and `serve` looks for it.
    pub fn bundle_path(&self, model: &str) -> PathBuf {
        self.bundles.path(model)
    }

    /// The same, for a bundle that must be there.
    pub fn fitted_path(&self, model: &str) -> Result<PathBuf> {
        self.bundles.fitted_path(model)
    }

    /// A model's fitted bundle.
    pub fn bundle(&self, model: &str) -> Result<Bundle> {
        load_bundle(&self.fitted_path(model)?)
    }

    /// A model's kept bundles, oldest first.
    pub fn versions(&self, model: &str) -> Result<Vec<Version>> {
        self.bundles.versions(model)
    }

    /// Makes an earlier bundle current: the one whose hash starts with `to`, or else the one before.
    pub fn rollback(&self, model: &str, to: Option<&str>) -> Result<Version> {
        self.bundles.rollback(model, to)
    }

    /// Publishes the tables named, or all of them. `force` lets it drop most of a table's keys, or
    /// break a fitted bundle.
    pub fn publish(&self, tables: &[String], force: bool) -> Result<Vec<Published>> {
        skewless_offline::publish(&self.offline, &self.bundles, tables, force)
    }

    /// Appends rows to a table that has a time. It returns once all are durable and visible, or none is kept.
    pub fn push(&self, table: &str, rows: impl Into<Rows>, arrival: Arrival) -> Result<Pushed> {
        skewless_tables::push(&self.offline.tables, &self.bundles, table, &rows.into(), arrival)
    }

    /// The online tables that nothing defines. Unless `force`, it fails if a fitted bundle reads one.
    pub fn prunable(&self, force: bool) -> Result<Vec<String>> {
        skewless_tables::prunable(&self.offline.tables, &self.bundles, force)
    }

    /// Removes the [prunable](Project::prunable) tables, and returns their names.
    pub fn prune(&self, force: bool) -> Result<Vec<String>> {
        skewless_tables::prune(&self.offline.tables, &self.bundles, force)
    }

    /// One bundle, predicting from the project's online store.
    pub fn online(&self, bundle: Bundle) -> Result<Arc<Endpoint>> {
        Ok(Arc::new(Endpoint::of(bundle, self.offline.tables.online.open()?)))
    }

    /// Serves these bundles, or if there are none, all the project's models.
    pub fn service(&self, bundles: Vec<Bundle>) -> Result<Service> {
        self.deployment().service(bundles)
    }

    /// Serves the bundles at these paths or URLs, and whichever later replace them there.
    pub fn service_of(&self, paths: &[PathBuf]) -> Result<Service> {
        self.deployment().service_of(paths)
    }

    fn deployment(&self) -> Deployment {
        let Project { offline, bundles } = self.clone();
        Deployment {
            tables: offline.tables.clone(),
            bundles,
            lineage: Arc::new(move || defined_graph(&offline)),
        }
    }

    /// The result lists the differences. Its [`Audited::verdict`] fails on skew.
    pub fn audit(&self, model: &str, range: Audit) -> Result<Audited> {
        skewless_offline::audit::audit(&self.offline, model, range)
    }

    /// Writes a query's result, in the format of the file's extension.
    #[cfg(feature = "sql")]
    pub fn write_sql(&self, sql: &Sql, out: impl Into<OutFile>) -> Result<Written> {
        query::write_sql(&self.offline, sql, &out.into())
    }

    /// A query's result as Arrow record batches. There is at least one, so that it has a schema.
    #[cfg(feature = "sql")]
    pub fn sql_frames(&self, sql: &Sql, most_rows: Option<usize>) -> Result<Vec<RecordBatch>> {
        query::sql_frames(&self.offline, sql, most_rows)
    }

    #[cfg(feature = "sql")]
    pub fn sql(&self, sql: &Sql, most_rows: Option<usize>) -> Result<Explored> {
        query::sql(&self.offline, sql, most_rows)
    }

    /// Each snapshot appears whole or not at all, so it can be stopped and run again.
    #[cfg(feature = "sql")]
    pub fn backfill(&self, table: &str, range: Backfill) -> Result<Backfilled> {
        query::backfill(&self.offline, table, range)
    }

    /// Pushes each message of these tables' topics exactly once, until `stop` is set. With no
    /// tables named, it takes all that have a topic.
    #[cfg(feature = "kafka")]
    pub fn stream(
        &self,
        tables: &[String],
        options: skewless_kafka::StreamOptions,
        stop: &AtomicBool,
    ) -> Result<Vec<skewless_kafka::Streamed>> {
        let source_of = &|table: &str| self.source_of(table);
        skewless_kafka::stream(
            &self.offline.tables,
            &self.bundles,
            source_of,
            tables,
            options,
            stop,
        )
    }

    /// Copies each JSON event to another topic with its prediction, at least once, until `stop` is set.
    #[cfg(feature = "kafka")]
    pub fn score_stream(
        &self,
        bundle: Bundle,
        topics: skewless_kafka::Scoring,
        options: skewless_kafka::StreamOptions,
        stop: &AtomicBool,
    ) -> Result<skewless_kafka::Streamed> {
        skewless_kafka::score(&self.offline.tables, bundle, topics, options, stop)
    }

    #[cfg(feature = "kafka")]
    pub(crate) fn source_of(&self, table: &str) -> Result<Vec<Rows>> {
        Ok(skewless_offline::Loader::new(&self.offline).source(table)?.parts)
    }

    /// The bytes of a [`Job`](skewless_spark::Job). Its "now", and which pushes it reads, are fixed here.
    pub fn distribute(
        &self,
        goal: Goal<'_>,
        origins: &BTreeMap<String, Origin>,
        task_rows: usize,
    ) -> Result<Vec<u8>> {
        skewless_spark::pack_job(&self.offline, goal, origins, task_rows)
    }

    /// Models aren't compiled for this, so it works while one is being written.
    pub fn catalogue(&self) -> Result<Catalogue> {
        Catalogue::new(self.offline.registry(), &self.bundles)
    }

    /// With the fitted bundles, which may read what their definitions no longer do, and the callers.
    pub fn graph(&self) -> Result<Graph> {
        let mut graph = defined_graph(&self.offline)?;
        graph.add_fitted(&self.bundles)?;
        graph.add_callers(&usage::total(&self.offline.registry().paths, None)?);
        Ok(graph)
    }

    /// `name` is a table's, file's, model's, transform's or caller's, or `PARENT.PART`, or a bare part.
    pub fn lineage(&self, name: &str) -> Result<Lineage> {
        self.graph()?.lineage(name)
    }

    /// Appends a table to `skewless.toml`, once every row has been read by its definition.
    ///
    /// `source` is a file, folder or glob, relative to the project. Open the project again to use the table.
    pub fn add_table(&self, source: &str, options: &AddOptions) -> Result<Added> {
        skewless_authoring::add::add_table(self.offline.registry(), source, options)
    }

    /// Writes the crate `transforms/NAME`, with a function and its test, and returns its folder.
    pub fn new_transform(&self, name: &str) -> Result<PathBuf> {
        transform::new_crate(&self.offline.registry().paths, name)
    }

    /// Builds the crates named, or all in `transforms/`. Open the project again to use the result.
    pub fn build_transforms(&self, names: &[String]) -> Result<Vec<Built>> {
        transform::build(&self.offline.registry().paths, names)
    }

    /// A column that is an argument of a function is read as that parameter's type.
    pub fn try_transform(&self, expression: &str, rows: impl Into<Rows>) -> Result<Trial> {
        transform::try_expression(self.offline.registry(), expression, &rows.into())
    }
}

#[cfg(feature = "sql")]
fn defined_graph(offline: &OfflineStore) -> Result<Graph> {
    Graph::new(offline.registry(), |table| {
        let columns = query::column_inputs(offline, table)?.into_iter();
        Ok(columns
            .map(|(name, of)| QueryColumn { name, inputs: of.columns, transforms: of.transforms })
            .collect())
    })
}

#[cfg(not(feature = "sql"))]
fn defined_graph(offline: &OfflineStore) -> Result<Graph> {
    Graph::new(offline.registry(), |_| Ok(Vec::<QueryColumn>::new()))
}
