//! How a service is doing, for its console and its metrics.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::Ordering::Relaxed;

use serde::Serialize;
use skewless_core::time;
use skewless_model::bundle::Shares;
use skewless_model::drift::Drift;
use skewless_records::check_runs::CheckRun;
use skewless_registry::Summary;
use skewless_tables::Freshness;

use crate::lock::lock;
use crate::monitor::{RecentFailures, STAGES};
use crate::{Endpoint, Service};

/// Times are seconds since 1970.
#[derive(Serialize)]
pub struct Status {
    pub now: f64,
    /// Why the online store can't be read, if it can't.
    pub store_error: Option<String>,
    /// Why the history can't be read, if it can't. Checks and times of publishes are then the last known.
    pub history_error: Option<String>,
    pub is_logging: bool,
    pub models: Vec<ModelStatus>,
    /// Why each model whose bundle was bad from the start is not served.
    pub unserved: BTreeMap<String, String>,
    /// Why each model that can't be answered can't.
    pub unready: BTreeMap<String, String>,
    pub definitions: DefinitionsStatus,
    pub tables: Vec<TableStatus>,
}

#[derive(Serialize)]
pub struct DefinitionsStatus {
    /// When those in force were read.
    pub read_at: f64,
    /// The edits that have been taken up.
    pub reloads: u64,
    /// Why the definitions on disk are not those in force.
    pub refusal: Option<String>,
    /// The sections that have changed, and take effect only after a restart.
    pub needs_restart: Vec<&'static str>,
}

#[derive(Serialize)]
pub struct ModelStatus {
    pub name: String,
    /// Each request field's type.
    pub request: BTreeMap<String, String>,
    pub bundle: Option<Summary>,
    /// Why its newest bundle is not the one served.
    pub refusal: Option<String>,
    pub deprecated: Vec<String>,
    /// Requests answered since the server started.
    pub callers: BTreeMap<String, u64>,
    pub errors: u64,
    /// Those of the last ten minutes, if there are any.
    pub failures: Option<RecentFailures>,
    /// The median and the 99th percentile, of whole requests and of each stage.
    pub seconds: BTreeMap<&'static str, [Option<f64>; 2]>,
    /// Each lookup's table.
    pub tables: BTreeMap<String, String>,
    /// By alias, since this bundle began to serve.
    pub lookups: BTreeMap<String, Shares>,
    pub drift: Vec<Drift>,
    pub logged: u64,
    pub dropped: u64,
}

#[derive(Serialize)]
pub struct TableStatus {
    pub name: String,
    /// `None` while the store can't be read.
    pub is_published: Option<bool>,
    /// Why it can't be vouched for, if the store has lost some of it.
    pub refusal: Option<String>,
    pub published_at: Option<f64>,
    /// The time of its newest row that isn't in the future.
    pub newest: Option<f64>,
    pub last_push_at: Option<f64>,
    /// Of the pushes through this server in the last ten minutes, if any failed.
    pub push_failures: Option<RecentFailures>,
    /// In seconds.
    pub ttl: Option<f64>,
    /// The last run, whoever made it, so it may have checks that this server doesn't know.
    pub checks: Option<CheckRun>,
}

fn seconds(micros: i64) -> f64 {
    micros as f64 / 1e6
}

impl Service {
    /// It reads the store and the history, so it blocks.
    pub fn status(&self) -> Status {
        let (registry, mut store_error) = (&self.shared.deployment.tables.registry, None);
        let looked_up = self.endpoints().flat_map(|endpoint| &endpoint.plan().lookups);
        let names: BTreeSet<_> = registry
            .definitions
            .tables
            .keys()
            .chain(looked_up.clone().map(|lookup| &lookup.table))
            .collect();
        let stored_in = |name: &str| match looked_up.clone().find(|lookup| lookup.table == name) {
            Some(lookup) => lookup.stored_in.clone(),
            None => registry.definitions.stored_in(name).to_owned(),
        };
        let read = |name: &String| {
            // One wait for a store that is down is enough.
            let store = self.shared.store.as_ref().filter(|_| store_error.is_none());
            store.and_then(|store| {
                let table = registry.definitions.tables.get(name);
                let is_view = table.is_some_and(|table| table.from.is_some());
                Freshness::read(store, &stored_in(name), name, is_view)
                    .map_err(|error| store_error = Some(error.to_string()))
                    .ok()
            })
        };
        let refusal = |stored_in: &str| {
            Some(self.shared.store.as_ref()?.maintenance().doubts().of(stored_in)?.to_string())
        };
        let heads: Vec<_> = names.iter().copied().zip(names.iter().copied().map(read)).collect();
        let generations =
            heads.iter().filter_map(|&(name, head)| Some((stored_in(name), head??.generation)));
        let records = self.shared.records.read(&registry.paths, generations.collect());
        let table = |(name, freshness): (&String, Option<Option<Freshness>>)| {
            let online = freshness.flatten();
            let defined_ttl =
                registry.definitions.tables.get(name).and_then(|table| table.ttl).map(|ttl| ttl.0);
            let served_ttl = looked_up
                .clone()
                .filter(|lookup| lookup.table == *name)
                .filter_map(|lookup| lookup.ttl)
                .min();
            TableStatus {
                name: name.clone(),
                is_published: freshness.map(|online| online.is_some()),
                refusal: refusal(&stored_in(name)),
                published_at: online
                    .and_then(|online| records.published_at(&stored_in(name), online.generation))
                    .map(seconds),
                newest: online.and_then(|online| online.newest).map(seconds),
                last_push_at: online.and_then(|online| online.last_push).map(seconds),
                push_failures: self.shared.pushed.get(name).and_then(|it| it.recent_failures()),
                ttl: served_ttl.or(defined_ttl).map(seconds),
                checks: records.checks(name),
            }
        };
        let tables = heads.into_iter().map(table).collect();
        let models = self.endpoints().filter_map(|endpoint| endpoint.status()).collect();
        Status {
            now: seconds(time::now()),
            store_error,
            history_error: records.error,
            is_logging: self.shared.monitoring.log.is_some(),
            models,
            unserved: self
                .unserved
                .iter()
                .map(|(model, why)| (model.clone(), why.to_string()))
                .collect(),
            unready: self.unready().into_iter().map(|(it, why)| (it, why.to_string())).collect(),
            definitions: DefinitionsStatus {
                read_at: seconds(registry.read_at),
                reloads: self.definitions.reloads,
                refusal: self.definitions.refusal.as_ref().map(ToString::to_string),
                needs_restart: self.definitions.needs_restart.iter().map(|it| it.name()).collect(),
            },
            tables,
        }
    }
}

impl Endpoint {
    fn status(&self) -> Option<ModelStatus> {
        let monitor = self.monitor.as_ref()?;
        let counters = &monitor.counters;
        let latencies =
            STAGES.into_iter().zip(&counters.stages).chain([("request", &counters.seconds)]);
        let shares = |[found, expired, missing]: [u64; 3]| Shares {
            found: found as usize,
            expired: expired as usize,
            missing: missing as usize,
            ..Shares::default()
        };
        let aliases = self.plan().lookups.iter().map(|lookup| lookup.alias.clone());
        Some(ModelStatus {
            name: self.name().to_owned(),
            request: self
                .request_fields()
                .iter()
                .map(|field| (field.heading().to_owned(), field.spelling()))
                .collect(),
            bundle: self.pipeline.bundle.as_deref().map(Summary::from),
            refusal: lock(&counters.refusal).clone(),
            deprecated: self.deprecated().to_vec(),
            callers: counters.callers.counts().into_iter().collect(),
            errors: counters.errors.load(Relaxed),
            failures: counters.recent_failures(),
            seconds: latencies
                .map(|(stage, latency)| (stage, [0.5, 0.99].map(|q| latency.quantile(q))))
                .collect(),
            tables: self.plan().tables_by_alias(),
            lookups: aliases.zip(monitor.outcomes().into_iter().map(shares)).collect(),
            drift: monitor.drift(),
            logged: counters.logged.load(Relaxed),
            dropped: counters.dropped.load(Relaxed),
        })
    }
}
