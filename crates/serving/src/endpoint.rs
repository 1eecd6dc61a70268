//! One model, ready for requests: its bundle if it has been fitted, or else its definition.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use skewless_core::plan::Plan;
use skewless_core::{Batch, Field, Result};
use skewless_io::{
    JsonReader, Params, RecordBatch, Rows, Schema, arrow_field, record_batch, to_arrow,
};
use skewless_model::{Bundle, Executor};
use skewless_store::Store;
use skewless_tables::{InlineWatch, Tables};

use crate::call::{Answer, Call, Pipeline, Pool, Suspended, Wants};
use crate::monitor::{Counters, Monitor, Monitoring};

pub struct Endpoint {
    pub(crate) pipeline: Pipeline,
    pub(crate) json: JsonReader,
    pool: Pool,
    /// A service has one watch for all of its endpoints.
    watch: Option<InlineWatch>,
    /// Only a service's endpoints have one.
    pub(crate) monitor: Option<Arc<Monitor>>,
    pub(crate) deprecated: Vec<String>,
    /// Its model was there at the start, or has been ready since. Until then it can't fail a server's health.
    pub(crate) is_relied_on: AtomicBool,
}

impl Endpoint {
    /// One bundle, predicting from these tables. Its requests are neither counted nor logged.
    pub fn of(bundle: impl Into<Arc<Bundle>>, tables: &Tables) -> Result<Endpoint> {
        let bundle = bundle.into();
        Endpoint::watching(bundle.executor().clone(), Some(bundle), tables)
    }

    /// The same for a model's features alone, as it is defined.
    pub fn unfitted(model: &str, tables: &Tables) -> Result<Endpoint> {
        Endpoint::watching(tables.registry.executor(model)?.into(), None, tables)
    }

    fn watching(
        executor: Arc<Executor>,
        bundle: Option<Arc<Bundle>>,
        tables: &Tables,
    ) -> Result<Endpoint> {
        let (store, looks_up) = (tables.online.open()?, !executor.plan().lookups.is_empty());
        let watch = looks_up.then(|| InlineWatch::new(tables, executor.plan())).transpose()?;
        Ok(Endpoint { watch, ..Endpoint::new(executor, bundle, Some(store)) })
    }

    pub(crate) fn new(
        executor: Arc<Executor>,
        bundle: Option<Arc<Bundle>>,
        store: Option<Store>,
    ) -> Endpoint {
        let store = store.filter(|_| !executor.plan().lookups.is_empty());
        Endpoint {
            json: JsonReader::new(&executor.plan().fields),
            pipeline: Pipeline { executor, bundle, store },
            pool: Pool::default(),
            watch: None,
            monitor: None,
            deprecated: Vec::new(),
            is_relied_on: false.into(),
        }
    }

    /// The same model, which goes on with the same counts, drift and prediction log.
    pub(crate) fn sibling(&self) -> Endpoint {
        let Pipeline { executor, bundle, store } = &self.pipeline;
        Endpoint {
            monitor: self.monitor.clone(),
            is_relied_on: self.is_relied_on.load(Relaxed).into(),
            ..Endpoint::new(executor.clone(), bundle.clone(), store.clone())
        }
    }

    pub(crate) fn monitored(self, monitoring: &Monitoring) -> Endpoint {
        let is_shared = matches!(self.pipeline.store, Some(Store::Shared(_)));
        let buffer = monitoring
            .log
            .as_ref()
            .zip(self.pipeline.bundle.as_ref())
            .map(|(log, bundle)| log.buffer(bundle, is_shared));
        let monitor = Monitor::new(
            self.plan(),
            self.pipeline.bundle.clone(),
            monitoring.counters(self.name()),
            buffer,
        );
        Endpoint { monitor: Some(monitoring.register(monitor)), ..self }
    }

    pub fn name(&self) -> &str {
        &self.plan().name
    }

    pub fn plan(&self) -> &Plan {
        self.pipeline.plan()
    }

    pub fn fields(&self) -> &[Field] {
        &self.plan().fields
    }

    /// The fields as a caller must fill them: the time is optional only if the model may score as of now.
    pub fn request_fields(&self) -> Vec<Field> {
        let (plan, mut fields) = (self.plan(), self.fields().to_vec());
        plan.time.iter().for_each(|&time| fields[time].optional = plan.now);
        fields
    }

    pub fn bundle(&self) -> Result<&Bundle> {
        self.pipeline.fitted()
    }

    pub fn is_fitted(&self) -> bool {
        self.pipeline.bundle.is_some()
    }

    /// Its bundle's, if it has been fitted.
    pub fn hash(&self) -> Option<&str> {
        self.pipeline.bundle.as_ref().map(|bundle| bundle.hash())
    }

    /// The deprecated tables and columns that it reads.
    pub fn deprecated(&self) -> &[String] {
        &self.deprecated
    }

    pub fn counters(&self) -> Option<&Counters> {
        self.monitor.as_ref().map(|monitor| &*monitor.counters)
    }

    /// Predictions for some rows, a row after another, with one number for each class if there are several.
    pub fn predict(&self, rows: impl Into<Rows>) -> Result<Vec<f64>> {
        let mut call = self.call_reading(|fields| rows.into().read(fields, usize::MAX))?;
        Ok(call.answer(Wants::PREDICTIONS)?.predictions.to_vec())
    }

    /// The features of some rows, a column for each.
    pub fn features(&self, rows: impl Into<Rows>) -> Result<RecordBatch> {
        let mut call = self.call_reading(|fields| rows.into().read(fields, usize::MAX))?;
        let Answer { rows, features, .. } = call.answer(Wants::FEATURES)?;
        let fields = self.plan().features.iter().map(|it| arrow_field(&it.name, it.ty));
        let schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
        record_batch(&schema, features.columns.iter().map(to_arrow).collect(), rows)
    }

    /// A call for these rows.
    ///
    /// # Panics
    ///
    /// Unless they have a column for each of the endpoint's fields, in its type.
    pub fn call(&self, rows: Batch) -> Call<'_> {
        let Ok(call) = self.call_reading(|_| Ok::<_, Infallible>(rows));
        call
    }

    /// A call for a JSON body in one of MLflow's forms, which may have at most `most` rows.
    pub fn call_json(&self, body: &[u8], most: usize) -> Result<(Call<'_>, Params)> {
        let mut params = Params::default();
        let call =
            self.call_filling(|rows| self.json.read(body, most, rows).map(|read| params = read))?;
        Ok((call, params))
    }

    /// A call for the rows that `fill` adds to empty columns, which reuse the memory of earlier
    /// calls. It panics as [`Endpoint::call`] does.
    pub fn call_filling<E>(
        &self,
        fill: impl FnOnce(&mut Batch) -> Result<(), E>,
    ) -> Result<Call<'_>, E> {
        self.watch.iter().for_each(InlineWatch::look_if_due);
        Call::new(&self.pipeline, &self.pool, self.monitor.as_deref(), fill)
    }

    /// The same, for a call that is neither counted nor logged.
    pub(crate) fn call_unmonitored<E>(
        &self,
        fill: impl FnOnce(&mut Batch) -> Result<(), E>,
    ) -> Result<Call<'_>, E> {
        Call::new(&self.pipeline, &self.pool, None, fill)
    }

    /// A call for the rows that `read` makes, whose time counts as parsing.
    pub(crate) fn call_reading<E>(
        &self,
        read: impl FnOnce(&[Field]) -> Result<Batch, E>,
    ) -> Result<Call<'_>, E> {
        self.call_filling(|rows| read(self.fields()).map(|read| *rows = read))
    }

    pub(crate) fn resume(&self, Suspended { rows, stopwatch }: Suspended) -> Call<'_> {
        let mut call = self.call(rows);
        call.resume_timing(stopwatch);
        call
    }
}
