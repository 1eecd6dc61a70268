//! The models and tables that one server serves.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use skewless_core::defs::not_found;
use skewless_core::{Error, Kind, Result, format};
use skewless_io::storage;
use skewless_model::Bundle;
use skewless_registry::{DefinitionsState, load_bundle};
use skewless_tables::Pusher;

use crate::lock::lock;
use crate::monitor::Callers;
use crate::shared::{Shared, Watched};
use crate::{Deployment, Endpoint};

/// Everything that a server serves. It never changes: a rollout, or an edit, makes another.
#[derive(Clone)]
pub struct Service {
    pub(crate) shared: Arc<Shared>,
    pub(crate) endpoints: BTreeMap<String, Arc<Endpoint>>,
    /// The models whose bundles were bad from the start, with why. A bundle that was asked for by
    /// its path goes by that path, since it can't say its model.
    pub(crate) unserved: BTreeMap<String, Error>,
    /// The models that have no bundle, and whose definitions don't compile.
    pub(crate) uncompiled: BTreeMap<String, Error>,
    pub(crate) definitions: DefinitionsState,
}

impl Deployment {
    /// Serves these bundles, or if there are none, all the project's models.
    pub fn service(&self, bundles: Vec<Bundle>) -> Result<Service> {
        if !bundles.is_empty() {
            return self.serve(bundles, Watched::Files(Vec::new()));
        }
        let mut entries = self.bundles.of_defined()?;
        let (bundles, bad) = partition_bundles(
            entries
                .iter()
                .map(|(model, entry)| (model.clone(), load_bundle_of(model, &entry.path))),
            &[Kind::Bundle, Kind::Io],
        )?;
        // A file that couldn't be read is tried again, even if it doesn't change.
        entries.retain(|model, _| bad.get(model).is_none_or(|why| why.kind() == Kind::Bundle));
        let mut service = self.serve(bundles, Watched::Models(entries.into_values().collect()))?;
        let mut uncompiled = BTreeMap::new();
        for model in self.tables.registry.definitions.models.keys() {
            if !service.endpoints.contains_key(model) && !bad.contains_key(model) {
                match service.shared.defined_endpoint(model, None) {
                    Ok(endpoint) => service.start_with(endpoint)?,
                    Err(error) => drop(uncompiled.insert(model.clone(), error)),
                }
            }
        }
        if let Some(why) = uncompiled.values().next().filter(|_| service.endpoints.is_empty()) {
            return Err(why.clone());
        }
        service.set_uncompiled(uncompiled);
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
        let shared = Arc::new(Shared::new(self.clone(), watched)?);
        let (endpoints, unserved, uncompiled, definitions) = Default::default();
        let mut service = Service { shared, endpoints, unserved, uncompiled, definitions };
        for bundle in bundles {
            service.start_with(service.shared.fitted_endpoint(bundle)?)?;
        }
        Ok(service)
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
    fn start_with(&mut self, mut endpoint: Endpoint) -> Result<()> {
        endpoint.is_relied_on = true.into();
        let twin = self.endpoints.insert(endpoint.name().to_owned(), Arc::new(endpoint));
        twin.map_or(Ok(()), |twin| Err(two_bundles(twin.name())))
    }

    pub(crate) fn set_uncompiled(&mut self, uncompiled: BTreeMap<String, Error>) {
        for (model, why) in uncompiled.iter().filter(|it| !self.uncompiled.contains_key(it.0)) {
            tracing::warn!("`{model}` is not served until its definition is corrected: {why}");
        }
        self.uncompiled = uncompiled;
    }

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
        let why = || self.unserved.get(model).or(self.uncompiled.get(model));
        self.endpoints.get(model).ok_or_else(|| match why() {
            Some(why) => why.clone().with_kind(Kind::Unavailable),
            None => not_found("model", model, self.endpoints.keys()),
        })
    }

    /// The same, for a model that must have a bundle in service.
    pub fn fitted(&self, model: &str) -> Result<&Arc<Endpoint>> {
        let endpoint = self.endpoint(model)?;
        endpoint.bundle().map_err(|error| held_back(endpoint).unwrap_or(error))?;
        Ok(endpoint)
    }

    /// The fitted model, if there is exactly one.
    pub fn only_model(&self) -> Result<&Arc<Endpoint>> {
        let fitted = || self.endpoints().filter(|endpoint| endpoint.is_fitted());
        match (fitted().next(), fitted().nth(1)) {
            // A model that isn't served still counts, or its callers would get another's predictions.
            (Some(only), None) if self.unserved.is_empty() => Ok(only),
            (_, None) if !self.unserved.is_empty() => {
                self.endpoint(self.unserved.keys().next().map_or("", String::as_str))
            }
            (None, _) => Err(self.endpoints().find_map(|it| held_back(it)).unwrap_or_else(|| {
                Error::new(Kind::NotFound, "no fitted model is served")
                    .hint("run `skewless fit MODEL ROWS`")
            })),
            _ => Err(Error::input(format!(
                "several models are served: {}",
                format::names(fitted().map(|endpoint| endpoint.name()))
            ))
            .hint("post to /models/NAME/invocations")),
        }
    }

    pub fn pusher(&self, table: &str) -> Result<&Arc<Pusher>> {
        let pushers = &self.shared.pushers;
        let table = self.shared.deployment.tables.registry.definitions.current_name(table);
        let pusher = pushers.get(table).ok_or_else(|| not_found("table", table, pushers.keys()))?;
        pusher.as_ref().map_err(Error::clone)
    }

    /// Those of the tables that take pushes.
    pub fn pushers(&self) -> impl Iterator<Item = &Arc<Pusher>> {
        self.shared.pushers.values().flatten()
    }

    /// The rows that each caller has pushed to a table.
    pub fn pushed(&self, table: &str) -> Option<&Callers> {
        self.shared.pushed.get(table).map(|counters| &counters.rows)
    }
}

/// Why a model has no bundle in service, if one has been refused or waits.
fn held_back(endpoint: &Endpoint) -> Option<Error> {
    let why = lock(&endpoint.counters()?.refusal).clone()?;
    let message = format!("model `{}` has no bundle in service: {why}", endpoint.name());
    Some(Error::new(Kind::Unavailable, message))
}
