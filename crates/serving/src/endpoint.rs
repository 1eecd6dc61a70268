//! One model, ready for requests: its bundle if it has been fitted, or else its definition.

use std::sync::{Arc, Mutex};

use skewless_core::plan::Plan;
use skewless_core::{Field, Result};
use skewless_io::{JsonReader, Rows};
use skewless_model::{Bundle, Executor};
use skewless_registry::not_fitted;
use skewless_store::Store;

use crate::monitor::{Counters, Monitor, Monitoring};
use crate::{Wants, call};

pub struct Endpoint {
    pub(crate) executor: Arc<Executor>,
    pub(crate) bundle: Option<Arc<Bundle>>,
    /// There is none if the model looks nothing up.
    pub(crate) store: Option<Store>,
    pub(crate) json: JsonReader,
    pub(crate) idle: Mutex<Vec<call::Buffers>>,
    /// Only a service's endpoints have one.
    pub(crate) monitor: Option<Arc<Monitor>>,
    deprecated: Vec<String>,
}

impl Endpoint {
    /// One bundle, predicting from this store. Its requests are neither counted nor logged.
    pub fn of(bundle: impl Into<Arc<Bundle>>, store: Store) -> Endpoint {
        let bundle = bundle.into();
        Endpoint::new(bundle.executor().clone(), Some(bundle), Some(store))
    }

    pub(crate) fn new(
        executor: Arc<Executor>,
        bundle: Option<Arc<Bundle>>,
        store: Option<Store>,
    ) -> Endpoint {
        let (json, store) = (
            JsonReader::new(&executor.plan().fields),
            store.filter(|_| !executor.plan().lookups.is_empty()),
        );
        Endpoint {
            executor,
            bundle,
            store,
            json,
            idle: Mutex::default(),
            monitor: None,
            deprecated: Vec::new(),
        }
    }

    pub(crate) fn monitored(self, monitoring: &Monitoring, deprecated: Vec<String>) -> Endpoint {
        let is_shared = matches!(self.store, Some(Store::Shared(_)));
        let buffer = monitoring
            .log
            .as_ref()
            .zip(self.bundle.as_ref())
            .map(|(log, bundle)| log.buffer(bundle, is_shared));
        let monitor = Monitor::new(
            self.plan(),
            self.bundle.clone(),
            monitoring.counters(self.name()),
            buffer,
        );
        Endpoint { monitor: Some(monitoring.watch(monitor)), deprecated, ..self }
    }

    pub fn name(&self) -> &str {
        &self.plan().name
    }

    pub fn plan(&self) -> &Plan {
        self.executor.plan()
    }

    pub fn fields(&self) -> &[Field] {
        &self.plan().fields
    }

    /// The fields as a caller must fill them: the time is optional only if the model may score as of now.
    pub fn request(&self) -> Vec<Field> {
        let (plan, mut fields) = (self.plan(), self.fields().to_vec());
        plan.time.iter().for_each(|&time| fields[time].optional = plan.now);
        fields
    }

    pub fn bundle(&self) -> Result<&Bundle> {
        self.bundle.as_deref().ok_or_else(|| not_fitted(self.name()))
    }

    /// Its bundle's, if it has been fitted.
    pub fn hash(&self) -> Option<&str> {
        self.bundle.as_ref().map(|bundle| bundle.hash())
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
        let mut call = self.call();
        call.read_rows(&rows.into(), usize::MAX)?;
        Ok(call.answer_blocking(Wants::PREDICTIONS)?.predictions.to_vec())
    }
}
