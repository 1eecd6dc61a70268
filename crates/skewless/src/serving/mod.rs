//! Serving: the same executor as in training, with its reads answered by the online store.

mod call;
mod effort;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use skewless_core::defs::not_found;
use skewless_core::plan::Plan;
use skewless_core::{Error, Field, Kind, Result, format};
use skewless_io::{JsonReader, Rows};
use skewless_model::{Bundle, Executor};
use skewless_store::Store;

pub use call::{Answer, Call, Wants};
pub use effort::Effort;

use crate::project::not_fitted;
use crate::{Project, Pusher, Upkeep};

/// Everything that a server serves.
pub struct Service {
    project: Project,
    store: Store,
    endpoints: BTreeMap<String, Arc<Endpoint>>,
    /// A table that can't take pushes has the reason why.
    pushers: BTreeMap<String, Result<Arc<Pusher>>>,
}

/// One model, ready for requests: its bundle if it has been fitted, or else its definition.
pub struct Endpoint {
    executor: Arc<Executor>,
    bundle: Option<Bundle>,
    store: Store,
    json: JsonReader,
    idle: Mutex<Vec<call::Buffers>>,
}

impl Project {
    /// Serves these bundles, or if there are none, all the project's models.
    pub fn service(&self, bundles: Vec<Bundle>) -> Result<Service> {
        let mut endpoints = BTreeMap::new();
        for model in self.definitions().models.keys().filter(|_| bundles.is_empty()) {
            let endpoint = match self.bundle_path(model).exists() {
                true => self.online(self.bundle(model)?)?,
                false => Endpoint::new(
                    Arc::new(Executor::new(self.plan(model)?, self.transforms()?)?),
                    None,
                    self.store()?,
                ),
            };
            endpoints.insert(model.clone(), endpoint);
        }
        for bundle in bundles {
            let name = bundle.name().to_owned();
            if endpoints.insert(name.clone(), self.online(bundle)?).is_some() {
                return Err(Error::input(format!("two of the bundles are of the model `{name}`")));
            }
        }
        let pushers = self
            .definitions()
            .tables
            .keys()
            .map(|table| (table.clone(), self.pusher(table).map(Arc::new)))
            .collect();
        Ok(Service { project: self.clone(), store: self.store()?, endpoints, pushers })
    }

    /// One bundle, predicting from the project's online store.
    pub fn online(&self, bundle: Bundle) -> Result<Arc<Endpoint>> {
        Ok(Endpoint::new(bundle.executor().clone(), Some(bundle), self.store()?))
    }
}

impl Service {
    pub fn endpoints(&self) -> impl Iterator<Item = &Arc<Endpoint>> {
        self.endpoints.values()
    }

    pub fn endpoint(&self, model: &str) -> Result<&Arc<Endpoint>> {
        self.endpoints.get(model).ok_or_else(|| not_found("model", model, self.endpoints.keys()))
    }

    /// The fitted model, if there is exactly one.
    pub fn only_model(&self) -> Result<&Arc<Endpoint>> {
        let fitted = || self.endpoints().filter(|endpoint| endpoint.bundle.is_some());
        match (fitted().next(), fitted().nth(1)) {
            (Some(only), None) => Ok(only),
            (None, _) => Err(Error::new(Kind::NotFound, "no fitted model is served")
                .hint("run `skewless fit MODEL ROWS`, and start the server again")),
            _ => Err(Error::input(format!(
                "several models are served: {}",
                format::names(fitted().map(|endpoint| endpoint.name()))
            ))
            .hint("post to /models/NAME/invocations")),
        }
    }

    pub fn pusher(&self, table: &str) -> Result<&Arc<Pusher>> {
        let pusher = self
            .pushers
            .get(table)
            .ok_or_else(|| not_found("table", table, self.pushers.keys()))?;
        pusher.as_ref().map_err(Error::clone)
    }

    /// Those of the tables that take pushes.
    pub fn pushers(&self) -> impl Iterator<Item = &Arc<Pusher>> {
        self.pushers.values().flatten()
    }

    /// Fails while the online store can't be read.
    pub async fn ping(&self) -> Result<()> {
        self.store.ping().await
    }

    pub fn upkeep(&self) -> Upkeep {
        let served = self.endpoints().map(|endpoint| endpoint.plan().clone()).collect();
        Upkeep::new(&self.project, self.pushers().cloned().collect(), served)
    }
}

impl Endpoint {
    fn new(executor: Arc<Executor>, bundle: Option<Bundle>, store: Store) -> Arc<Endpoint> {
        let json = JsonReader::new(&executor.plan().fields);
        Arc::new(Endpoint { executor, bundle, store, json, idle: Mutex::default() })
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

    pub fn bundle(&self) -> Result<&Bundle> {
        self.bundle.as_ref().ok_or_else(|| not_fitted(self.name()))
    }

    /// Predictions for some rows, a row after another, with one number for each class if there are several.
    pub fn predict(&self, rows: impl Into<Rows>) -> Result<Vec<f64>> {
        let mut call = self.call();
        call.read_rows(&rows.into(), usize::MAX)?;
        Ok(call.answer_blocking(Wants::PREDICTIONS)?.predictions.to_vec())
    }
}
