//! Metrics, in Prometheus's text format.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use prometheus_client::collector::Collector;
use prometheus_client::encoding::prometheus_text;
use prometheus_client::encoding::{
    DescriptorEncoder, EncodeGaugeValue, GaugeValueEncoder, NoLabelSet,
};
use prometheus_client::metrics::MetricType;
use prometheus_client::registry::Registry;
use skewless_core::{Error, Kind, Result};
use skewless_model::drift::Drift;
use skewless_serving::monitor::{BOUNDS, Latency, STAGES};
use skewless_serving::{ModelStatus, Service, Status, TableStatus};

use crate::app::App;

type Labels<'a> = Vec<(&'a str, &'a str)>;

/// In version 0.0.4 of the format, which every scraper reads.
pub(crate) fn text(app: Arc<App>) -> Result<String> {
    let (mut registry, mut text) = (Registry::with_prefix("skewless"), String::new());
    registry.register_collector(Box::new(Scrape(app)));
    prometheus_text::encode(&mut text, &registry)
        .map_err(|_| Error::new(Kind::Internal, "the metrics can't be written"))?;
    Ok(text)
}

/// Reads every value at the time of the scrape.
struct Scrape(Arc<App>);

impl fmt::Debug for Scrape {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Scrape")
    }
}

impl Collector for Scrape {
    fn encode(&self, encoder: DescriptorEncoder<'_>) -> fmt::Result {
        all(&mut Families(encoder), &self.0)
    }
}

/// A whole one is written with no `.0`, since scripts compare these as text.
struct Number(f64);

impl EncodeGaugeValue for Number {
    fn encode(&self, encoder: &mut GaugeValueEncoder<'_>) -> fmt::Result {
        let whole = self.0 as i64;
        if whole as f64 == self.0 { whole.encode(encoder) } else { self.0.encode(encoder) }
    }
}

struct Families<'e>(DescriptorEncoder<'e>);

impl Families<'_> {
    /// A name that ends in `_total` is a counter's.
    fn family<'a>(
        &mut self,
        name: &str,
        help: &str,
        samples: impl IntoIterator<Item = (Labels<'a>, impl EncodeGaugeValue)>,
    ) -> fmt::Result {
        let counter = name.strip_suffix("_total").map(|name| (name, MetricType::Counter));
        let (name, kind) = counter.unwrap_or((name, MetricType::Gauge));
        let mut family = self.0.encode_descriptor(name, help, None, kind)?;
        samples
            .into_iter()
            .try_for_each(|(labels, value)| family.encode_family(&labels)?.encode_gauge(&value))
    }

    fn histograms<'a>(
        &mut self,
        name: &str,
        help: &str,
        mut all: impl Iterator<Item = (Labels<'a>, &'a Latency)>,
    ) -> fmt::Result {
        let mut family = self.0.encode_descriptor(name, help, None, MetricType::Histogram)?;
        all.try_for_each(|(labels, latency)| {
            let bounds = BOUNDS.iter().map(|micros| *micros as f64 / 1e6).chain([f64::INFINITY]);
            let buckets: Vec<_> = bounds.zip(latency.buckets()).collect();
            let (sum, count) = (latency.seconds(), buckets.iter().map(|(_, count)| count).sum());
            family
                .encode_family(&labels)?
                .encode_histogram::<NoLabelSet>(sum, count, &buckets, None)
        })
    }
}

fn all(out: &mut Families<'_>, app: &App) -> fmt::Result {
    let service = app.service.current();
    let status = service.status();
    let responses: Vec<_> =
        app.traffic.responses().map(|(status, count)| (status.to_string(), count)).collect();
    out.family(
        "http_responses_total",
        "Responses to predictions, features and pushes, by status.",
        responses.iter().map(|(status, count)| (vec![("status", &**status)], *count)),
    )?;
    out.family(
        "connections",
        "Open connections.",
        [(vec![], app.traffic.connections.load(Relaxed))],
    )?;
    out.family(
        "store_up",
        "Whether the online store answers.",
        [(vec![], u32::from(status.store_error.is_none()))],
    )?;
    readiness(out, &status)?;
    requests(out, &service, &status)?;
    drift(out, &status.models)?;
    tables(out, &service, &status.tables)
}

fn readiness(out: &mut Families<'_>, status: &Status) -> fmt::Result {
    let Status { models, unready, definitions, .. } = status;
    let names = models.iter().map(|model| &model.name).chain(unready.keys());
    let ready = BTreeSet::from_iter(names)
        .into_iter()
        .map(|model| (vec![("model", &**model)], u32::from(!unready.contains_key(model))));
    out.family("model_ready", "Whether the model can be answered.", ready)?;
    out.family(
        "definitions_reloads_total",
        "Edits of the definitions that were taken up.",
        [(vec![], definitions.reloads)],
    )?;
    out.family(
        "definitions_refused",
        "Whether the definitions on disk are broken, so that earlier ones are in force.",
        [(vec![], u32::from(definitions.refusal.is_some()))],
    )?;
    out.family(
        "restart_needed",
        "Whether a section has changed that takes effect only after a restart.",
        [(vec![], u32::from(!definitions.needs_restart.is_empty()))],
    )
}

fn requests(
    out: &mut Families<'_>,
    service: &Service,
    Status { models, unserved, .. }: &Status,
) -> fmt::Result {
    let of = |model| vec![("model", model)];
    let each = |value: fn(&ModelStatus) -> u64| {
        models.iter().map(move |model| (of(&*model.name), value(model)))
    };
    let counters =
        || service.endpoints().filter_map(|endpoint| Some((endpoint.name(), endpoint.counters()?)));
    let callers = models.iter().flat_map(|model| {
        model
            .callers
            .iter()
            .map(|(caller, count)| (vec![("model", &*model.name), ("caller", caller)], *count))
    });
    out.family(
        "requests_total",
        "Requests that were answered, by the name of their token.",
        callers,
    )?;
    out.family(
        "request_errors_total",
        "Requests that reached a model and failed.",
        each(|model| model.errors),
    )?;
    out.histograms(
        "request_seconds",
        "From a request's last byte to its reply.",
        counters().map(|(model, counters)| (of(model), &counters.seconds)),
    )?;
    let stages = counters().flat_map(|(model, counters)| {
        STAGES
            .into_iter()
            .zip(&counters.stages)
            .map(move |(stage, latency)| (vec![("model", model), ("stage", stage)], latency))
    });
    out.histograms("stage_seconds", "The time in each stage, for one request in 16.", stages)?;
    let lookups = models
        .iter()
        .flat_map(|model| model.lookups.iter().map(move |lookup| (model, lookup)))
        .flat_map(|(model, (alias, shares))| {
            [("found", shares.found), ("missing", shares.missing), ("expired", shares.expired)].map(
                |(outcome, rows)| {
                    (vec![("model", &*model.name), ("lookup", alias), ("outcome", outcome)], rows)
                },
            )
        });
    out.family("lookups_total", "Rows, by the outcome of each lookup.", lookups)?;
    let bundles = models.iter().filter_map(|model| {
        Some((vec![("model", &*model.name), ("hash", &model.bundle.as_ref()?.hash)], 1))
    });
    out.family("bundle_info", "The bundle that each model is served from.", bundles)?;
    out.family(
        "bundle_refused",
        "Whether the newest bundle is bad, or waits for its tables.",
        each(|model| model.refusal.is_some().into())
            .chain(unserved.keys().map(|model| (of(model), 1))),
    )?;
    out.family(
        "bundle_swaps_total",
        "Bundles that were taken into service.",
        counters().map(|(model, counters)| (of(model), counters.swaps.load(Relaxed))),
    )?;
    out.family(
        "deprecated_reads",
        "Deprecated tables and columns that a model reads.",
        each(|model| model.deprecated.len() as u64),
    )?;
    out.family(
        "log_rows_total",
        "Rows written to the prediction log.",
        each(|model| model.logged),
    )?;
    out.family(
        "log_dropped_rows_total",
        "Rows meant for the prediction log that were lost.",
        each(|model| model.dropped),
    )
}

fn drift(out: &mut Families<'_>, models: &[ModelStatus]) -> fmt::Result {
    let each = |value: fn(&Drift) -> Option<f64>| {
        let all =
            models.iter().flat_map(|model| model.drift.iter().map(move |drift| (model, drift)));
        all.filter_map(move |(model, drift)| {
            let kind = if drift.is_score { "score" } else { "feature" };
            Some((
                vec![("model", &*model.name), ("kind", kind), ("name", &drift.name)],
                Number(value(drift)?),
            ))
        })
    };
    let rows = models
        .iter()
        .filter_map(|model| Some((vec![("model", &*model.name)], model.drift.first()?.rows)));
    out.family("drift_rows", "The recent rows that drift is measured over.", rows)?;
    out.family(
        "drift_psi",
        "Population stability index against training, unless chance could explain it.",
        each(|drift| drift.psi),
    )?;
    out.family(
        "drift_null_ratio",
        "The share of recent rows that are null.",
        each(|drift| (drift.rows > 0).then_some(drift.null_share)),
    )?;
    out.family(
        "training_null_ratio",
        "The share of training rows that were null.",
        each(|drift| Some(drift.training_null_share)),
    )?;
    out.family(
        "drift_unseen_ratio",
        "The share of recent rows whose category training never saw.",
        each(|drift| (drift.is_categorical && drift.rows > 0).then_some(drift.unseen_share)),
    )
}

fn tables(out: &mut Families<'_>, service: &Service, tables: &[TableStatus]) -> fmt::Result {
    let each = |value: fn(&TableStatus) -> Option<f64>| {
        tables
            .iter()
            .filter_map(move |table| Some((vec![("table", &*table.name)], Number(value(table)?))))
    };
    out.family(
        "table_published",
        "Whether the online store has the table.",
        each(|table| table.is_published.map(f64::from)),
    )?;
    out.family(
        "table_published_timestamp_seconds",
        "When it was last published.",
        each(|table| table.published_at),
    )?;
    out.family(
        "table_newest_timestamp_seconds",
        "The time of its newest row that isn't in the future.",
        each(|table| table.newest),
    )?;
    out.family(
        "table_pushed_timestamp_seconds",
        "When its last push arrived.",
        each(|table| table.last_push_at),
    )?;
    out.family("table_ttl_seconds", "How long its rows take to expire.", each(|table| table.ttl))?;
    let findings = tables.iter().flat_map(|table| &table.checks).flat_map(|run| &run.findings).map(
        |finding| {
            let severity = if finding.blocks { "block" } else { "warn" };
            (
                vec![("table", &*finding.table), ("check", &finding.check), ("severity", severity)],
                u32::from(!finding.passed),
            )
        },
    );
    out.family("check_failed", "Whether a data check failed when it last ran.", findings)?;
    let pushed: Vec<_> = tables
        .iter()
        .filter_map(|table| Some((&*table.name, service.pushed(&table.name)?.counts())))
        .collect();
    let pushed = pushed.iter().flat_map(|(table, callers)| {
        callers.iter().map(|(caller, rows)| (vec![("table", *table), ("caller", caller)], *rows))
    });
    out.family("pushed_rows_total", "Rows pushed through this server.", pushed)
}
