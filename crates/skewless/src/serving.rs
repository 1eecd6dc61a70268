//! What a server is made of: bundles, and the endpoints that answer requests with them.
//!
//! The crate `skewless-server` puts a [`Service`] behind HTTP.

use std::path::PathBuf;
use std::sync::Arc;

pub use skewless_model::Bundle;
pub use skewless_registry::load_bundle;
use skewless_serving::Deployment;
pub use skewless_serving::{Endpoint, Service};

use crate::catalogue::defined_graph;
use crate::{Project, RecordBatch, Result, Rows};

impl Project {
    /// One bundle, predicting from the project's online store.
    pub fn online(&self, bundle: impl Into<Arc<Bundle>>) -> Result<Arc<Endpoint>> {
        Endpoint::of(bundle, &self.offline.tables).map(Arc::new)
    }

    /// A model's features from the online store, as `/features` gives them: those of its bundle, or
    /// until it is fitted, of its definition.
    pub fn online_features(&self, model: &str, rows: impl Into<Rows>) -> Result<RecordBatch> {
        self.endpoint(model)?.features(rows)
    }

    /// What gives those, for a caller that asks many times.
    pub fn endpoint(&self, model: &str) -> Result<Endpoint> {
        match self.bundles.fitted(model)? {
            Some(path) => Endpoint::of(load_bundle(&path)?, &self.offline.tables),
            None => Endpoint::unfitted(model, &self.offline.tables),
        }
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
            lineage: Arc::new(move |tables| defined_graph(&offline.with_tables(tables.clone()))),
        }
    }
}
