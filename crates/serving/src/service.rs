//! The models and tables that one server serves.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use skewless_catalogue::Graph;
use skewless_core::defs::not_found;
use skewless_core::plan::Plan;
use skewless_core::{Error, Kind, Result, format};
use skewless_io::storage::{self, Entry};
use skewless_model::{Bundle, Executor};
use skewless_registry::{Bundles, deprecations, load_bundle, warn_of_deprecations};
use skewless_store::Store;
use skewless_tables::{Pusher, Tables, Upkeep};

use crate::Endpoint;
use crate::monitor::{Callers, Monitoring};
use crate::record_cache::RecordCache;

/// What a service is made from.
#[derive(Clone)]
pub struct Deployment {
    pub tables: Tables,
    pub bundles: Bundles,
    /// Makes the lineage graph of the definitions, for the console.
    pub lineage: Arc<dyn Fn() -> Graph + Send + Sync>,
}

/// Everything that a server serves. It never changes: a rollout makes another.
#[derive(Clone)]
pub struct Service {
    pub(crate) shared: Arc<Shared>,
    pub(crate) endpoints: BTreeMap<String, Arc<Endpoint>>,
    /// The models whose bundles were bad from the start, with why. A bundle that was asked for by
    /// its path goes by that path, since it can't say its model.
    pub(crate) unserved: BTreeMap<String, Error>,
}

pub(crate) struct Shared {
    pub deployment: Deployment,
    /// There is none for bundles that look nothing up, served with no project.
    pub store: Option<Store>,
    /// A table that can't take pushes has the reason why.
    pushers: BTreeMap<String, Result<Arc<Pusher>>>,
    /// Rows, by table.
    pushed: BTreeMap<String, Callers>,
    pub monitoring: Monitoring,
    pub watched: Watched,
    pub records: Arc<RecordCache>,
}

/// Where new bundles appear, and what was there at the start.
pub(crate) enum Watched {
    /// The project's own place for them.
    Models(Vec<Entry>),
    /// Each with the model that it must hold.
    Files(Vec<(String, Entry)>),
}

impl Deployment {
    /// Serves these bundles, or if there are none, all the project's models.
    pub fn service(&self, bundles: Vec<Bundle>) -> Result<Service> {
        if !bundles.is_empty() {
            return self.serve(bundles, Watched::Files(Vec::new()));
        }
        let (registry, mut entries) = (&self.tables.registry, self.bundles.entries()?);
        let defined =
            entries.iter().filter(|(model, _)| registry.definitions.models.contains_key(*model));
        let (bundles, bad) = partition_bundles(
            defined.map(|(model, entry)| (model.clone(), load_bundle_of(model, &entry.path))),
            &[Kind::Bundle, Kind::Io],
        )?;
        // A file that couldn't be read is tried again, even if it doesn't change.
        entries.retain(|model, _| bad.get(model).is_none_or(|why| why.kind() == Kind::Bundle));
        let mut service = self.serve(bundles, Watched::Models(entries.into_values().collect()))?;
        for model in registry.definitions.models.keys() {
            if !service.endpoints.contains_key(model) && !bad.contains_key(model) {
                let executor = Arc::new(registry.executor(model)?);
                service.endpoints.insert(model.clone(), service.shared.endpoint(executor, None)?);
            }
        }
        service.without(bad)
    }

    /// Serves the bundles at these paths or URLs, and whichever later replace them there.
    pub fn service_of(&self, paths: &[PathBuf]) -> Result<Service> {
        let (mut loaded, mut files) = (Vec::new(), Vec::new());
        for path in paths {
            let (entry, bundle) = (storage::entry(path)?, load_bundle(path));
            let name = match &bundle {
                Ok(bundle) => bundle.name().to_owned(),
                Err(_) => path.display().to_string(),
            };
            files.extend(entry.map(|entry| (name.clone(), entry)));
            loaded.push((name, bundle));
        }
        let (bundles, bad) = partition_bundles(loaded.into_iter(), &[Kind::Bundle])?;
        self.serve(bundles, Watched::Files(files))?.without(bad)
    }

    fn serve(&self, bundles: Vec<Bundle>, watched: Watched) -> Result<Service> {
        let registry = &self.tables.registry;
        let store = match self.tables.online.open() {
            Err(error) if registry.paths.is_project() || registry.definitions.online.is_some() => {
                return Err(error);
            }
            store => store.ok(),
        };
        let tables = || registry.definitions.tables.keys();
        let shared = Arc::new(Shared {
            deployment: self.clone(),
            store,
            pushers: tables()
                .map(|table| (table.clone(), Pusher::new(&self.tables, table).map(Arc::new)))
                .collect(),
            pushed: tables().map(|table| (table.clone(), Callers::default())).collect(),
            monitoring: Monitoring::new(registry)?,
            watched,
            records: Arc::default(),
        });
        let mut endpoints = BTreeMap::new();
        for bundle in bundles {
            let name = bundle.name().to_owned();
            if endpoints
                .insert(name.clone(), shared.endpoint(bundle.executor().clone(), Some(bundle))?)
                .is_some()
            {
                return Err(two_bundles(&name));
            }
        }
        Ok(Service { shared, endpoints, unserved: BTreeMap::new() })
    }
}

impl Shared {
    pub fn endpoint(
        &self,
        executor: Arc<Executor>,
        bundle: Option<Bundle>,
    ) -> Result<Arc<Endpoint>> {
        let Tables { registry, online } = &self.deployment.tables;
        let store = match &self.store {
            None if !executor.plan().lookups.is_empty() => Some(online.open()?),
            store => store.clone(),
        };
        warn_of_deprecations(registry, executor.plan());
        let deprecated = deprecations(registry, executor.plan()).into_keys().collect();
        Ok(Arc::new(
            Endpoint::new(executor, bundle.map(Arc::new), store)
                .monitored(&self.monitoring, deprecated),
        ))
    }
}

pub(crate) fn two_bundles(model: &str) -> Error {
    Error::input(format!("two of the bundles are of the model `{model}`"))
}

/// Loads the bundle that must hold this model.
pub(crate) fn load_bundle_of(model: &str, path: &Path) -> Result<Bundle> {
    let bundle = load_bundle(path)?;
    match bundle.name() {
        name if name == model => Ok(bundle),
        name => Err(Error::bundle(format!("it holds the model `{name}`")).within(path.display())),
    }
}

/// Separates the bundles that loaded from those that failed in one of these ways. Any other failure is everyone's.
fn partition_bundles(
    loaded: impl Iterator<Item = (String, Result<Bundle>)>,
    own_faults: &[Kind],
) -> Result<(Vec<Bundle>, BTreeMap<String, Error>)> {
    let (mut sound, mut bad) = (Vec::new(), BTreeMap::new());
    for (name, bundle) in loaded {
        match bundle {
            Err(error) if own_faults.contains(&error.kind()) => drop(bad.insert(name, error)),
            bundle => sound.push(bundle?),
        }
    }
    Ok((sound, bad))
}

impl Service {
    /// Goes on without the models of bad bundles, unless that leaves none.
    fn without(self, unserved: BTreeMap<String, Error>) -> Result<Service> {
        for (model, why) in &unserved {
            if self.endpoints.is_empty() {
                return Err(why.clone());
            }
            tracing::warn!("`{model}` is not served until its bundle is replaced: {why}");
        }
        Ok(Service { unserved, ..self })
    }

    pub fn endpoints(&self) -> impl Iterator<Item = &Arc<Endpoint>> + Clone {
        self.endpoints.values()
    }

    pub fn endpoint(&self, model: &str) -> Result<&Arc<Endpoint>> {
        self.endpoints.get(model).ok_or_else(|| match self.unserved.get(model) {
            Some(why) => why.clone().with_kind(Kind::Unavailable),
            None => not_found("model", model, self.endpoints.keys()),
        })
    }

    /// The fitted model, if there is exactly one.
    pub fn only_model(&self) -> Result<&Arc<Endpoint>> {
        let fitted = || self.endpoints().filter(|endpoint| endpoint.pipeline.bundle.is_some());
        match (fitted().next(), fitted().nth(1)) {
            // A model that isn't served still counts, or its callers would get another's predictions.
            (Some(only), None) if self.unserved.is_empty() => Ok(only),
            (_, None) if !self.unserved.is_empty() => {
                self.endpoint(self.unserved.keys().next().map_or("", String::as_str))
            }
            (None, _) => Err(Error::new(Kind::NotFound, "no fitted model is served")
                .hint("run `skewless fit MODEL ROWS`")),
            _ => Err(Error::input(format!(
                "several models are served: {}",
                format::names(fitted().map(|endpoint| endpoint.name()))
            ))
            .hint("post to /models/NAME/invocations")),
        }
    }

    pub fn pusher(&self, table: &str) -> Result<&Arc<Pusher>> {
        let pushers = &self.shared.pushers;
        let pusher = pushers.get(table).ok_or_else(|| not_found("table", table, pushers.keys()))?;
        pusher.as_ref().map_err(Error::clone)
    }

    /// Those of the tables that take pushes.
    pub fn pushers(&self) -> impl Iterator<Item = &Arc<Pusher>> {
        self.shared.pushers.values().flatten()
    }

    /// The rows that each caller has pushed to a table.
    pub fn pushed(&self, table: &str) -> Option<&Callers> {
        self.shared.pushed.get(table)
    }

    /// Fails while the online store can't be read.
    pub async fn ping(&self) -> Result<()> {
        match &self.shared.store {
            Some(store) => store.ping().await,
            None => Ok(()),
        }
    }

    pub(crate) fn upkeep(&self) -> Upkeep {
        let bundles = &self.shared.deployment.bundles;
        let mut upkeep = Upkeep::new(bundles, self.pushers().cloned().collect());
        upkeep.set_served(self.plans());
        upkeep
    }

    pub(crate) fn plans(&self) -> Vec<Plan> {
        self.endpoints().map(|endpoint| endpoint.plan().clone()).collect()
    }
}
