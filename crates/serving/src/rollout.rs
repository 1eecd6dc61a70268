//! Takes new bundles and edited definitions into service, each model once it can be answered.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use skewless_core::{Error, Kind, Result, Value, time};
use skewless_io::storage::Entry;
use skewless_model::Bundle;
use skewless_registry::{Registry, load_bundle};

use crate::bundle_files::BundleFiles;
use crate::lock::lock;
use crate::service::{load_bundle_of, two_bundles};
use crate::shared::Watched;
use crate::{Endpoint, Service, Wants};

pub(crate) struct Rollouts {
    pub service: Service,
    files: BundleFiles,
    /// Sound endpoints, held back until the online store has what they need.
    waiting: BTreeMap<String, Endpoint>,
    /// Why each bundle that turned bad is.
    faults: BTreeMap<String, Error>,
    is_redefined: bool,
}

impl Rollouts {
    pub fn new(service: &Service) -> Rollouts {
        let (files, (waiting, faults)) = (BundleFiles::new(&service.shared), Default::default());
        Rollouts { service: service.clone(), files, waiting, faults, is_redefined: false }
    }

    /// Says whether the service has changed.
    pub fn poll(&mut self) -> bool {
        let is_redefined = std::mem::take(&mut self.is_redefined);
        for (model, entry) in self.files.changed(&self.service.shared, is_redefined) {
            self.load_changed(model, entry);
        }
        !self.waiting.is_empty() && self.promote()
    }

    /// Puts other definitions in force, or fails and changes nothing. Fitted models keep their bundles.
    pub fn redefine(&mut self, registry: Arc<Registry>) -> Result<()> {
        let (old, shared) = (&self.service, self.service.shared.redefined(registry.clone())?);
        let (models, is_whole) =
            (&registry.definitions.models, matches!(shared.watched, Watched::Models(_)));
        let (mut defined, mut uncompiled) = (BTreeMap::new(), BTreeMap::new());
        for model in models.keys().filter(|it| is_whole && !old.unserved.contains_key(*it)) {
            let before = old.endpoints.get(model).map(Arc::as_ref);
            if before.into_iter().chain(self.waiting.get(model)).any(Endpoint::is_fitted) {
                continue;
            }
            match shared.defined_endpoint(model, before) {
                Ok(endpoint) => drop(defined.insert(model.clone(), endpoint)),
                Err(error) if before.is_some() => return Err(error),
                Err(error) => drop(uncompiled.insert(model.clone(), error)),
            }
        }

        let service = &mut self.service;
        let before = service.shared.registry().definitions.models.keys();
        for removed in before.filter(|model| is_whole && !models.contains_key(*model)) {
            service.endpoints.remove(removed);
            service.unserved.remove(removed);
            self.waiting.remove(removed);
            self.faults.remove(removed);
            self.files.forget(&shared.deployment.bundles.path(removed));
        }
        let marked = |it: &Endpoint| shared.with_deprecations(it.sibling(), it.deprecated());
        for endpoint in service.endpoints.values_mut().filter(|it| it.is_fitted()) {
            *endpoint = Arc::new(marked(endpoint));
        }
        self.waiting.values_mut().for_each(|endpoint| *endpoint = marked(endpoint));
        self.waiting.extend(defined);
        (service.shared, self.is_redefined) = (Arc::new(shared), true);
        service.set_uncompiled(uncompiled);
        Ok(())
    }

    /// Serves those that need wait no longer, and says whether there were any.
    fn promote(&mut self) -> bool {
        let (ping, mut has_changed) = (self.service.ping_blocking(), false);
        for (model, endpoint) in std::mem::take(&mut self.waiting) {
            let old = self.service.endpoints.get(&model);
            // A definition that can't be answered either is no better to keep.
            let is_kept = |old: &Arc<Endpoint>| {
                old.is_fitted() || ping.is_err() || old.readiness(&ping).is_ok()
            };
            match endpoint.readiness(&ping) {
                Err(error) if old.is_some_and(is_kept) => {
                    let what = if endpoint.is_fitted() { "bundle" } else { "definition" };
                    self.record_refusal(&model, what, Some(error));
                    self.waiting.insert(model, endpoint);
                    continue;
                }
                _ => self.record_refusal(&model, "bundle", None),
            }
            let was_relied_on = old.is_some_and(|old| old.is_relied_on.load(Relaxed))
                | self.service.unserved.remove(&model).is_some();
            endpoint.is_relied_on.fetch_or(was_relied_on, Relaxed);
            if let Some(hash) = endpoint.hash() {
                endpoint.warm_up();
                tracing::info!("model `{model}`: now serving bundle {hash:.12}");
                self.service.shared.monitoring.counters(&model).swaps.fetch_add(1, Relaxed);
            }
            self.service.uncompiled.remove(&model);
            self.service.endpoints.insert(model, Arc::new(endpoint));
            has_changed = true;
        }
        has_changed
    }

    fn load_changed(&mut self, mut model: String, entry: Entry) {
        self.waiting.retain(|name, endpoint| *name != model || !endpoint.is_fitted());
        let loaded = self.load(&mut model, &entry.path).and_then(|bundle| {
            let served = self.service.endpoints.get(&model).and_then(|endpoint| endpoint.hash());
            let is_new = served != Some(bundle.hash());
            is_new.then(|| self.service.shared.fitted_endpoint(bundle)).transpose()
        });
        // A file that couldn't be read is tried again. One that is bad stays so until it changes.
        if !loaded.as_ref().is_err_and(|error| matches!(error.kind(), Kind::Io | Kind::Unavailable))
        {
            self.files.mark_seen(entry);
        }
        self.faults.remove(&model);
        match loaded {
            Ok(Some(endpoint)) => drop(self.waiting.insert(model, endpoint)),
            other => {
                self.faults.extend(other.err().map(|error| (model.clone(), error)));
                self.record_refusal(&model, "bundle", None);
            }
        }
    }

    /// A watched file that was bad at the start may hold any model that isn't served yet.
    fn load(&mut self, model: &mut String, path: &Path) -> Result<Bundle> {
        let Service { shared, endpoints, unserved, .. } = &mut self.service;
        let is_nameless = unserved.contains_key(model) && !self.files.repaired.contains_key(path);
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
        self.files.repaired.insert(path.to_owned(), model.clone());
        Ok(bundle)
    }

    /// Records why `what` is held back, or else why the model's bundle is bad, and says so once.
    fn record_refusal(&self, model: &str, what: &str, held: Option<Error>) {
        let counters = self.service.shared.monitoring.counters(model);
        let why = held.as_ref().or(self.faults.get(model)).map(Error::to_string);
        if let Some(why) = why.as_ref().filter(|why| lock(&counters.refusal).as_ref() != Some(why))
        {
            tracing::warn!("model `{model}`: its new {what} is not served: {why}");
        }
        *lock(&counters.refusal) = why;
    }
}

impl Endpoint {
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
