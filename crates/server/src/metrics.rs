//! Metrics, in Prometheus's text format.

use std::fmt::{Display, Write};
use std::sync::atomic::Ordering::Relaxed;

use skewless_model::drift::Drift;
use skewless_serving::monitor::{BOUNDS, Latency, STAGES};
use skewless_serving::{ModelStatus, Service, Status, TableStatus};

use crate::App;

type Labels<'a> = Vec<(&'a str, &'a str)>;

#[derive(Default)]
struct Text(String);

impl Text {
    fn family<'a, V: Display>(
        &mut self,
        name: &str,
        help: &str,
        samples: impl IntoIterator<Item = (Labels<'a>, V)>,
    ) {
        self.heading(name, if name.ends_with("_total") { "counter" } else { "gauge" }, help);
        samples.into_iter().for_each(|(labels, value)| self.sample(name, &labels, value));
    }

    fn histograms<'a>(
        &mut self,
        name: &str,
        help: &str,
        all: impl Iterator<Item = (Labels<'a>, &'a Latency)>,
    ) {
        self.heading(name, "histogram", help);
        for (labels, latency) in all {
            let counts = latency.cumulative();
            let bounds = BOUNDS
                .iter()
                .map(|micros| (*micros as f64 / 1e6).to_string())
                .chain(["+Inf".into()]);
            for (bound, count) in bounds.zip(&counts) {
                self.sample(
                    &format!("{name}_bucket"),
                    &[&labels[..], &[("le", &*bound)]].concat(),
                    count,
                );
            }
            self.sample(&format!("{name}_sum"), &labels, latency.seconds());
            self.sample(&format!("{name}_count"), &labels, counts[BOUNDS.len()]);
        }
    }

    fn heading(&mut self, name: &str, kind: &str, help: &str) {
        writeln!(self.0, "# HELP skewless_{name} {help}\n# TYPE skewless_{name} {kind}").ok();
    }

    fn sample(&mut self, name: &str, labels: &[(&str, &str)], value: impl Display) {
        let label = |(name, text): &(&str, &str)| {
            format!(
                "{name}=\"{}\"",
                text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n")
            )
        };
        writeln!(
            self.0,
            "skewless_{name}{{{}}} {value}",
            labels.iter().map(label).collect::<Vec<_>>().join(",")
        )
        .ok();
    }
}

pub(crate) fn text(app: &App) -> String {
    let (service, mut text) = (app.service(), Text::default());
    let status = service.status();
    let responses: Vec<_> =
        app.traffic.responses().map(|(status, count)| (status.to_string(), count)).collect();
    text.family(
        "http_responses_total",
        "Responses to predictions, features and pushes, by status.",
        responses.iter().map(|(status, count)| (vec![("status", &**status)], count)),
    );
    text.family(
        "connections",
        "Open connections.",
        [(vec![], app.traffic.connections.load(Relaxed))],
    );
    text.family(
        "store_up",
        "Whether the online store answers.",
        [(vec![], u8::from(status.store_error.is_none()))],
    );
    requests(&mut text, &service, &status);
    drift(&mut text, &status.models);
    tables(&mut text, &service, &status.tables);
    text.0
}

fn requests(text: &mut Text, service: &Service, Status { models, unserved, .. }: &Status) {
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
            .map(|(caller, count)| (vec![("model", &*model.name), ("caller", caller)], count))
    });
    text.family(
        "requests_total",
        "Requests that were answered, by the name of their token.",
        callers,
    );
    text.family(
        "request_errors_total",
        "Requests that reached a model and failed.",
        each(|model| model.errors),
    );
    text.histograms(
        "request_seconds",
        "From a request's last byte to its reply.",
        counters().map(|(model, counters)| (of(model), &counters.seconds)),
    );
    let stages = counters().flat_map(|(model, counters)| {
        STAGES
            .into_iter()
            .zip(&counters.stages)
            .map(move |(stage, latency)| (vec![("model", model), ("stage", stage)], latency))
    });
    text.histograms("stage_seconds", "The time in each stage, for one request in 16.", stages);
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
    text.family("lookups_total", "Rows, by the outcome of each lookup.", lookups);
    let bundles = models.iter().filter_map(|model| {
        Some((vec![("model", &*model.name), ("hash", &model.bundle.as_ref()?.hash)], 1))
    });
    text.family("bundle_info", "The bundle that each model is served from.", bundles);
    text.family(
        "bundle_refused",
        "Whether the newest bundle is bad, or waits for its tables.",
        each(|model| model.refusal.is_some().into())
            .chain(unserved.keys().map(|model| (of(model), 1))),
    );
    text.family(
        "bundle_swaps_total",
        "Bundles that were taken into service.",
        counters().map(|(model, counters)| (of(model), counters.swaps.load(Relaxed))),
    );
    text.family(
        "deprecated_reads",
        "Deprecated tables and columns that a model reads.",
        each(|model| model.deprecated.len() as u64),
    );
    text.family(
        "log_rows_total",
        "Rows written to the prediction log.",
        each(|model| model.logged),
    );
    text.family(
        "log_dropped_rows_total",
        "Rows meant for the prediction log that were lost.",
        each(|model| model.dropped),
    );
}

fn drift(text: &mut Text, models: &[ModelStatus]) {
    let each = |value: fn(&Drift) -> Option<f64>| {
        let all =
            models.iter().flat_map(|model| model.drift.iter().map(move |drift| (model, drift)));
        all.filter_map(move |(model, drift)| {
            let kind = if drift.is_score { "score" } else { "feature" };
            Some((
                vec![("model", &*model.name), ("kind", kind), ("name", &drift.name)],
                value(drift)?,
            ))
        })
    };
    let rows = models
        .iter()
        .filter_map(|model| Some((vec![("model", &*model.name)], model.drift.first()?.rows)));
    text.family("drift_rows", "The recent rows that drift is measured over.", rows);
    text.family(
        "drift_psi",
        "Population stability index against training, unless chance could explain it.",
        each(|drift| drift.psi),
    );
    text.family(
        "drift_null_ratio",
        "The share of recent rows that are null.",
        each(|drift| (drift.rows > 0).then_some(drift.null_share)),
    );
    text.family(
        "training_null_ratio",
        "The share of training rows that were null.",
        each(|drift| Some(drift.training_null_share)),
    );
    text.family(
        "drift_unseen_ratio",
        "The share of recent rows whose category training never saw.",
        each(|drift| (drift.is_categorical && drift.rows > 0).then_some(drift.unseen_share)),
    );
}

fn tables(text: &mut Text, service: &Service, tables: &[TableStatus]) {
    let each = |value: fn(&TableStatus) -> Option<f64>| {
        tables.iter().filter_map(move |table| Some((vec![("table", &*table.name)], value(table)?)))
    };
    text.family(
        "table_published",
        "Whether the online store has the table.",
        each(|table| table.is_published.map(f64::from)),
    );
    text.family(
        "table_published_timestamp_seconds",
        "When it was last published.",
        each(|table| table.published_at),
    );
    text.family(
        "table_newest_timestamp_seconds",
        "The time of its newest row that isn't in the future.",
        each(|table| table.newest),
    );
    text.family(
        "table_pushed_timestamp_seconds",
        "When its last push arrived.",
        each(|table| table.last_push_at),
    );
    text.family("table_ttl_seconds", "How long its rows take to expire.", each(|table| table.ttl));
    let findings = tables.iter().flat_map(|table| &table.checks).flat_map(|run| &run.findings).map(
        |finding| {
            let severity = if finding.blocks { "block" } else { "warn" };
            (
                vec![("table", &*finding.table), ("check", &finding.check), ("severity", severity)],
                u8::from(!finding.passed),
            )
        },
    );
    text.family("check_failed", "Whether a data check failed when it last ran.", findings);
    let pushed: Vec<_> = tables
        .iter()
        .filter_map(|table| Some((&*table.name, service.pushed(&table.name)?.counts())))
        .collect();
    let pushed = pushed.iter().flat_map(|(table, callers)| {
        callers.iter().map(|(caller, rows)| (vec![("table", *table), ("caller", caller)], rows))
    });
    text.family("pushed_rows_total", "Rows pushed through this server.", pushed);
}
