//! What one fit is given.

use std::path::PathBuf;

use skewless_core::Result;
use skewless_core::defs::Resolved;
use skewless_io::Rows;
use skewless_model::Executor;
use skewless_registry::{Bundles, warn_of_deprecations};

use crate::OfflineStore;

#[derive(Clone, Debug, Default)]
pub struct FitOptions {
    /// Where to write the bundle. By default it becomes its model's current one.
    pub out: Option<PathBuf>,
    /// A LightGBM text model to adopt, in place of training one.
    pub booster: Option<PathBuf>,
    /// Conditions such as `auc >= 0.7` that the fit must meet, beside the model's own `gates`.
    pub gates: Vec<String>,
    /// LightGBM's parameters, each as a name and its text, in place of the model's own of those names.
    pub params: Vec<(String, String)>,
}

pub(super) struct Fit<'a> {
    pub offline: &'a OfflineStore,
    pub bundles: &'a Bundles,
    pub resolved: Resolved<'a>,
    pub executor: Executor,
    pub rows: &'a Rows,
    pub options: &'a FitOptions,
}

impl<'a> Fit<'a> {
    pub fn new(
        offline: &'a OfflineStore,
        bundles: &'a Bundles,
        model: &'a str,
        rows: &'a Rows,
        options: &'a FitOptions,
    ) -> Result<Fit<'a>> {
        let registry = offline.registry();
        let (executor, resolved) =
            (registry.executor(model)?, registry.definitions.resolve(model)?);
        warn_of_deprecations(registry, executor.plan());
        Ok(Fit { offline, bundles, resolved, executor, rows, options })
    }
}
