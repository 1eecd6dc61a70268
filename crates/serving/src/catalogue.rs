//! The catalogue and lineage as a server shows them. What can't be read leaves a gap, and is named.

use std::collections::BTreeMap;

use serde::Serialize;
use skewless_catalogue::{Catalogue, Graph};
use skewless_records::usage;

use crate::lock::lock;
use crate::{Deployment, Service};

#[derive(Serialize)]
pub struct ServedCatalogue {
    #[serde(flatten)]
    pub catalogue: Catalogue,
    pub lineage: Graph,
    /// Why a part is missing: by the id of its node in the lineage, or `transforms`, `bundles` or `callers`.
    pub faults: BTreeMap<String, String>,
}

impl Service {
    /// The project's, with the served bundles and this server's callers. It blocks.
    pub fn catalogue(&self) -> ServedCatalogue {
        let Deployment { tables, bundles, lineage } = &self.shared.deployment;
        let registry = &tables.registry;
        let mut lineage = self.shared.lineage.get_or_init(|| lineage(tables)).clone();
        let mut faults = std::mem::take(&mut lineage.faults);
        let mut catalogue = Catalogue::defined(registry, &mut faults);
        if catalogue.models.iter().any(|model| self.endpoint(&model.name).is_err()) {
            faults.note("bundles", catalogue.mark_fitted(bundles));
        }
        for bundle in self.endpoints().filter_map(|endpoint| endpoint.pipeline.bundle.as_deref()) {
            let added = catalogue.add_bundle(bundle).and_then(|()| lineage.add_bundle(bundle));
            faults.note(format!("model:{}", bundle.name()), added);
        }
        let running = lock(&self.shared.monitoring.usage).file.clone();
        // The status says so if history is failing, and it may hang.
        let total = (!self.shared.records.is_failing())
            .then(|| faults.note("callers", usage::total(&registry.paths, Some(running.clone()))));
        lineage.add_callers(&total.flatten().unwrap_or(running.usage));
        ServedCatalogue { catalogue, lineage, faults: faults.into_messages() }
    }
}
