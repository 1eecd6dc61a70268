//! Notices new bundles, and readies each before it takes a request.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use skewless_core::{Error, Kind, Result, Value, time};
use skewless_io::storage::{self, Entry};
use skewless_model::Bundle;
use skewless_registry::load_bundle;
use skewless_store::Connection;

use crate::lock::lock;
use crate::service::{Watched, load_bundle_of, two_bundles};
use crate::{Endpoint, Service, Wants};

/// For a process that keeps running. Call [`Rollouts::poll`] after each [`Rollouts::interval`].
pub(crate) struct Rollouts {
    service: Service,
    /// The version of each file that has been dealt with.
    seen: BTreeMap<PathBuf, String>,
    /// Bundles that are sound, and wait for their tables to be published.
    waiting: BTreeMap<String, Arc<Endpoint>>,
    /// The models of the watched files that were bad at the start, and have been replaced.
    repaired: BTreeMap<PathBuf, String>,
    is_failing: bool,
}

impl Rollouts {
    pub fn new(service: &Service) -> Rollouts {
        let entries: Vec<_> = match &service.shared.watched {
            Watched::Models(entries) => entries.iter().collect(),
            Watched::Files(files) => files.iter().map(|(_, entry)| entry).collect(),
        };
        let seen =
            entries.into_iter().map(|entry| (entry.path.clone(), entry.version.clone())).collect();
        let (waiting, repaired) = Default::default();
        Rollouts { service: service.clone(), seen, waiting, repaired, is_failing: false }
    }

    /// An object store charges for each look.
    pub fn interval(&self) -> Duration {
        let mut places = self.seen.keys().map(PathBuf::as_path).chain([self
            .service
            .shared
            .deployment
            .bundles
            .folder()]);
        Duration::from_millis(if places.any(storage::is_url) { 1000 } else { 100 })
    }

    /// The service with its new bundles, if any has become ready.
    pub fn poll(&mut self) -> Option<Service> {
        let listed = self.list();
        match &listed {
            Err(error) if !self.is_failing => tracing::warn!("can't look for new bundles: {error}"),
            _ => {}
        }
        self.is_failing = listed.is_err();
        for (model, entry) in listed.unwrap_or_default() {
            if self.seen.get(&entry.path) != Some(&entry.version) {
                self.load_changed(model, entry);
            }
        }
        let mut has_changed = false;
        for (model, endpoint) in std::mem::take(&mut self.waiting) {
            let old =
                self.service.endpoints.get(&model).filter(|old| old.pipeline.bundle.is_some());
            match endpoint.check_tables() {
                Err(error) if old.is_some_and(|old| old.check_tables().is_ok() || is_down(old)) => {
                    self.record_refusal(&model, Some(error));
                    self.waiting.insert(model, endpoint);
                }
                _ => {
                    endpoint.warm_up();
                    tracing::info!(
                        "model `{model}`: now serving bundle {:.12}",
                        endpoint.hash().unwrap_or_default()
                    );
                    self.record_refusal(&model, None);
                    self.service.shared.monitoring.counters(&model).swaps.fetch_add(1, Relaxed);
                    self.service.unserved.remove(&model);
                    self.service.endpoints.insert(model, endpoint);
                    has_changed = true;
                }
            }
        }
        has_changed.then(|| self.service.clone())
    }

    fn list(&self) -> Result<Vec<(String, Entry)>> {
        let shared = &self.service.shared;
        match &shared.watched {
            Watched::Models(_) => Ok(shared.deployment.bundles.entries()?.into_iter().collect()),
            Watched::Files(files) => {
                let now = |(model, then): &(String, Entry)| {
                    let model = self.repaired.get(&then.path).unwrap_or(model);
                    Ok(storage::entry(&then.path)?.map(|entry| (model.clone(), entry)))
                };
                files.iter().map(now).filter_map(Result::transpose).collect()
            }
        }
    }

    fn load_changed(&mut self, mut model: String, Entry { path, version, .. }: Entry) {
        self.waiting.remove(&model);
        let loaded = self.load(&mut model, &path).and_then(|bundle| {
            let served = self.service.endpoints.get(&model).and_then(|endpoint| endpoint.hash());
            let is_new = served != Some(bundle.hash());
            let ready = || self.service.shared.endpoint(bundle.executor().clone(), Some(bundle));
            is_new.then(ready).transpose()
        });
        // A file that couldn't be read is tried again. One that is bad stays so until it changes.
        if !loaded.as_ref().is_err_and(|error| matches!(error.kind(), Kind::Io | Kind::Unavailable))
        {
            self.seen.insert(path, version);
        }
        match loaded {
            Ok(Some(endpoint)) => drop(self.waiting.insert(model, endpoint)),
            other => self.record_refusal(&model, other.err()),
        }
    }

    /// A watched file that was bad at the start may hold any model that isn't served yet.
    fn load(&mut self, model: &mut String, path: &Path) -> Result<Bundle> {
        let Service { shared, endpoints, unserved } = &mut self.service;
        let is_nameless = unserved.contains_key(model) && !self.repaired.contains_key(path);
        if !(is_nameless && matches!(shared.watched, Watched::Files(_))) {
            return load_bundle_of(model, path);
        }
        let bundle = load_bundle(path)?;
        let name = bundle.name().to_owned();
        if endpoints.contains_key(&name) || unserved.contains_key(&name) {
            return Err(two_bundles(&name));
        }
        let why = unserved.remove(&std::mem::replace(model, name));
        unserved.extend(why.map(|why| (model.clone(), why)));
        self.repaired.insert(path.to_owned(), model.clone());
        Ok(bundle)
    }

    /// Records why a model's newest bundle isn't served, and says so once.
    fn record_refusal(&self, model: &str, error: Option<Error>) {
        let (counters, why) =
            (self.service.shared.monitoring.counters(model), error.map(|error| error.to_string()));
        if let Some(why) = why.as_ref().filter(|why| lock(&counters.refusal).as_ref() != Some(why))
        {
            tracing::warn!("model `{model}`: its new bundle is not served: {why}");
        }
        *lock(&counters.refusal) = why;
    }
}

/// While the store is down, nothing can be told about a new bundle.
fn is_down(endpoint: &Endpoint) -> bool {
    endpoint.pipeline.store.as_ref().is_some_and(|store| store.block_on(store.ping()).is_err())
}

impl Endpoint {
    /// Fails unless its tables are published as it needs them.
    fn check_tables(&self) -> Result<()> {
        let Some(store) = &self.pipeline.store else { return Ok(()) };
        store.block_on(store.begin(&mut Connection::default(), self.plan(), time::now())).map(drop)
    }

    /// Loading ran its transforms and its forest. This leaves it buffers, bound to the tables.
    fn warm_up(&self) {
        let Ok(mut call) = self.call_unmonitored(|rows| {
            for (slot, column) in rows.columns.iter_mut().enumerate() {
                let is_time = self.plan().time == Some(slot);
                column.push(if is_time { Value::Timestamp(time::now()) } else { Value::Null });
            }
            rows.rows = 1;
            Ok::<_, Infallible>(())
        });
        // A transform may refuse a row of nulls.
        call.answer(Wants::PREDICTIONS).ok();
    }
}
