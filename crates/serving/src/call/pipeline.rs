//! What a model's rows go through: its transforms, the online store and its forest.

use std::sync::Arc;

use skewless_core::Result;
use skewless_core::plan::Plan;
use skewless_model::{Bundle, Executor};
use skewless_registry::not_fitted;
use skewless_store::Store;

pub(crate) struct Pipeline {
    pub executor: Arc<Executor>,
    /// There is none until the model is fitted.
    pub bundle: Option<Arc<Bundle>>,
    /// There is none if the model looks nothing up.
    pub store: Option<Store>,
}

impl Pipeline {
    pub fn plan(&self) -> &Plan {
        self.executor.plan()
    }

    pub fn fitted(&self) -> Result<&Bundle> {
        self.bundle.as_deref().ok_or_else(|| not_fitted(&self.plan().name))
    }
}
