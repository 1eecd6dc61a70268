//! What a service's models share: all that follows from one reading of the definitions.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use skewless_catalogue::Graph;
use skewless_core::{Kind, Result};
use skewless_io::storage::Entry;
use skewless_model::{Bundle, Executor};
use skewless_registry::{Bundles, Registry, deprecations, warn_of_deprecations};
use skewless_store::Store;
use skewless_tables::{Pusher, Tables};

use crate::Endpoint;
use crate::monitor::{Monitoring, PushCounters};
use crate::record_cache::RecordCache;

/// Makes the lineage graph of the definitions, for the console.
pub type Lineage = Arc<dyn Fn(&Tables) -> Graph + Send + Sync>;

/// What a service is made from.
#[derive(Clone)]
pub struct Deployment {
    pub tables: Tables,
    pub bundles: Bundles,
    pub lineage: Lineage,
}

pub(crate) struct Shared {
    pub deployment: Deployment,
    /// There is none for bundles that look nothing up, served with no project.
    pub store: Option<Store>,
    /// A table that can't take pushes has the reason why.
    pub pushers: BTreeMap<String, Result<Arc<Pusher>>>,
    /// By table.
    pub pushed: BTreeMap<String, Arc<PushCounters>>,
    pub monitoring: Arc<Monitoring>,
    pub watched: Watched,
    pub records: Arc<RecordCache>,
    /// That of the definitions. It is kept, since tracing a query reads its files.
    pub lineage: OnceLock<Graph>,
}

/// Where new bundles appear, and what was there at the start.
#[derive(Clone)]
pub(crate) enum Watched {
    /// The project's own place for them.
    Models(Vec<Entry>),
    /// Each with the model that it must hold.
    Files(Vec<(String, Entry)>),
}

impl Shared {
    pub fn new(deployment: Deployment, watched: Watched) -> Result<Shared> {
        let Tables { registry, online, .. } = &deployment.tables;
        let store = match online.open() {
            Err(error) if registry.paths.is_project() || registry.definitions.online.is_some() => {
                return Err(error);
            }
            store => store.ok(),
        };
        let monitoring = Arc::new(Monitoring::new(registry)?);
        Ok(Shared::of(deployment, store, monitoring, watched))
    }

    /// The same store and counts, under other definitions. It fails if that would stop a table's pushes.
    pub fn redefined(&self, registry: Arc<Registry>) -> Result<Shared> {
        let deployment = Deployment {
            tables: self.deployment.tables.redefined(registry.clone()),
            bundles: Bundles::new(registry)?,
            lineage: self.deployment.lineage.clone(),
        };
        let (store, monitoring) = (self.store.clone(), self.monitoring.clone());
        let mut next = Shared::of(deployment, store, monitoring, self.watched.clone());
        next.records = self.records.clone();
        next.pushed.extend(self.pushed.clone());
        for table in self.pushers.iter().filter_map(|(table, old)| old.is_ok().then_some(table)) {
            match next.pushers.get(table) {
                // Its definition may rule pushes out, as that of a view does.
                Some(Err(error)) if error.kind() != Kind::Input => return Err(error.clone()),
                _ => {}
            }
        }
        Ok(next)
    }

    fn of(
        deployment: Deployment,
        store: Option<Store>,
        monitoring: Arc<Monitoring>,
        watched: Watched,
    ) -> Shared {
        let names = || deployment.tables.registry.definitions.tables.keys();
        let pusher = |table| Pusher::new(&deployment.tables, table).map(Arc::new);
        Shared {
            pushers: names().map(|table| (table.clone(), pusher(table))).collect(),
            lineage: OnceLock::new(),
            pushed: names().map(|table| (table.clone(), Arc::default())).collect(),
            records: Arc::default(),
            deployment,
            store,
            monitoring,
            watched,
        }
    }

    pub fn registry(&self) -> &Arc<Registry> {
        &self.deployment.tables.registry
    }

    pub fn fitted_endpoint(&self, bundle: Bundle) -> Result<Endpoint> {
        let endpoint = self.endpoint(bundle.executor().clone(), Some(Arc::new(bundle)))?;
        Ok(self.with_deprecations(endpoint.monitored(&self.monitoring), &[]))
    }

    /// For the features of a model that has no bundle. It goes on with the counts of the one `before`.
    pub fn defined_endpoint(&self, model: &str, before: Option<&Endpoint>) -> Result<Endpoint> {
        let mut endpoint = self.endpoint(Arc::new(self.registry().executor(model)?), None)?;
        let aliases =
            |it: &Endpoint| Vec::from_iter(it.plan().lookups.iter().map(|it| it.alias.clone()));
        match before.filter(|before| aliases(before) == aliases(&endpoint)) {
            Some(before) => endpoint.monitor = before.monitor.clone(),
            None => endpoint = endpoint.monitored(&self.monitoring),
        }
        Ok(self.with_deprecations(endpoint, before.map_or(&[], Endpoint::deprecated)))
    }

    /// Marks what it reads that these definitions deprecate, and warns unless that was `known`.
    pub fn with_deprecations(&self, mut endpoint: Endpoint, known: &[String]) -> Endpoint {
        endpoint.deprecated = deprecations(self.registry(), endpoint.plan()).into_keys().collect();
        if endpoint.deprecated != known {
            warn_of_deprecations(self.registry(), endpoint.plan());
        }
        endpoint
    }

    fn endpoint(&self, executor: Arc<Executor>, bundle: Option<Arc<Bundle>>) -> Result<Endpoint> {
        let store = match &self.store {
            None if !executor.plan().lookups.is_empty() => {
                Some(self.deployment.tables.online.open()?)
            }
            store => store.clone(),
        };
        Ok(Endpoint::new(executor, bundle, store))
    }
}
