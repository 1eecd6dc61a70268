//! Gates: what a fit's metrics must satisfy before its bundle replaces the current one.

use std::fmt;
use std::path::Path;

use skewless_core::defs::Definitions;
use skewless_core::{Error, Kind, Result, format};
use skewless_io::storage;
use skewless_model::Encoding;
use skewless_registry::load_bundle;
use skewless_train::{Params, canonical_metric};

use super::options::Fit;
use super::targets::{Metrics, Targets};
use crate::dataset::{Scale, scores};

/// `auc >= 0.7`, or `rmse <= current + 0.01`.
pub(super) struct Gate {
    text: String,
    metric: String,
    comparison: &'static str,
    is_relative: bool,
    /// The bound, or what is added to the current model's metric to give it.
    number: f64,
}

/// A new model, with the rows that it is judged on.
pub(super) struct Candidate<'a> {
    pub encoding: &'a Encoding,
    pub params: &'a Params,
    pub metrics: &'a Metrics,
    /// Some of the fit's rows.
    pub targets: &'a Targets,
    /// For `targets`, a row after another.
    pub predictions: &'a [f64],
}

/// A bundle that `current` stands for, measured on a candidate's rows.
struct Rival {
    /// "the current model's", or whose else.
    whose: String,
    metrics: Metrics,
}

pub(super) fn metrics(gates: &[Gate]) -> Vec<String> {
    gates.iter().map(|gate| gate.metric.clone()).collect()
}

impl Gate {
    fn parse(text: &str) -> Result<Gate> {
        let packed: String = text.split_whitespace().collect();
        let parse = |comparison: &'static str| {
            let (metric, bound) =
                packed.split_once(comparison).filter(|(metric, _)| !metric.is_empty())?;
            let offset = bound.strip_prefix("current");
            let number = match offset {
                Some("") => 0.0,
                Some(offset) if !offset.starts_with(['+', '-']) => return None,
                _ => offset
                    .unwrap_or(bound)
                    .parse()
                    .ok()
                    .filter(|number: &f64| number.is_finite())?,
            };
            Some(Gate {
                text: text.into(),
                metric: canonical_metric(metric),
                comparison,
                is_relative: offset.is_some(),
                number,
            })
        };
        [">=", "<=", ">", "<"].into_iter().find_map(parse).ok_or_else(|| {
            Error::definition(format!("`{text}` is not a gate"))
                .hint("write one like `auc >= 0.7`, or `rmse <= current + 0.01`")
        })
    }

    fn value(&self, metrics: &Metrics) -> Result<f64> {
        let found = metrics.iter().find(|(name, _)| *name == self.metric);
        found.map(|(_, value)| *value).ok_or_else(|| {
            let error = Error::definition(format!(
                "the gate `{self}` needs the metric `{}`, which this fit doesn't measure",
                self.metric
            ));
            error.hint(match metrics[..] {
                [] => "no row was held out; raise `holdout`".into(),
                _ => format!(
                    "it measures {}; `lightgbm.metric` sets those",
                    format::names(metrics.iter().map(|(name, _)| name))
                ),
            })
        })
    }

    /// Says why it fails, if it does. A metric that is NaN fails.
    fn fault(&self, new: &Metrics, rival: Option<&Rival>) -> Result<Option<String>> {
        let (value, current) =
            (self.value(new)?, rival.map(|rival| self.value(&rival.metrics)).transpose()?);
        let bound = current.unwrap_or(0.0) + self.number;
        let holds = match self.comparison {
            ">=" => value >= bound,
            "<=" => value <= bound,
            ">" => value > bound,
            _ => value < bound,
        };
        if value.is_nan() {
            return Ok(Some(format!(
                "`{self}`: its {} is undefined on the rows measured, as when they lack a class or \
                 all have one label",
                self.metric
            )));
        }
        let beside = rival.zip(current).map(|(Rival { whose, .. }, current)| {
            format!(", and {whose} is {current:.6} on the same rows")
        });
        Ok((!holds).then(|| {
            format!("`{self}`: its {} is {value:.6}{}", self.metric, beside.unwrap_or_default())
        }))
    }
}

impl fmt::Display for Gate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// The model's own gates, and then `more`.
pub(super) fn gates(definitions: &Definitions, model: &str, more: &[String]) -> Result<Vec<Gate>> {
    let place = definitions.places.exact(&["models", model, "gates"]);
    let own = definitions.model(model)?.gates.iter();
    let own = own.map(|text| Gate::parse(text).map_err(|error| error.at(place.clone())));
    own.chain(more.iter().map(|text| Gate::parse(text))).collect()
}

pub(super) fn judge(fit: &Fit<'_>, gates: &[Gate], candidate: &Candidate<'_>) -> Result<()> {
    let (Candidate { metrics, params, targets, predictions, .. }, model) =
        (candidate, &fit.resolved.name);
    gates.iter().try_for_each(|gate| gate.value(metrics).map(drop))?;
    let (relative, absolute): (Vec<_>, Vec<_>) = gates.iter().partition(|gate| gate.is_relative);
    let mut faults = Vec::new();
    for gate in absolute {
        faults.extend(gate.fault(metrics, None)?);
    }
    if !relative.is_empty() {
        let rivals = rivals(fit, candidate)?;
        // Measured as the rivals are, so that equal predictions give equal bits.
        let metrics = targets.measure(params, predictions)?;
        for gate in relative {
            if rivals.is_empty() {
                tracing::warn!(
                    "model `{model}` has no current bundle, so the gate `{gate}` lets this one through"
                );
            }
            let mut found =
                rivals.iter().filter_map(|rival| gate.fault(&metrics, Some(rival)).transpose());
            faults.extend(found.next().transpose()?);
        }
    }
    match faults.is_empty() {
        true => Ok(()),
        false => Err(Error::new(
            Kind::Gate,
            format!(
                "the new fit of model `{model}` fails the gate {}",
                faults.join("\nand the gate ")
            ),
        )
        .hint("no bundle was written")),
    }
}

/// The model's current bundle, wherever the new one goes, and any that it would replace at `out`.
fn rivals(fit: &Fit<'_>, candidate: &Candidate<'_>) -> Result<Vec<Rival>> {
    let current = fit.bundles.path(&fit.executor.plan().name);
    let replaced = fit.options.out.as_deref().filter(|out| *out != current);
    let replaced = replaced.map(|out| (out, out.display().to_string()));
    let mut rivals = Vec::new();
    for (path, name) in [(&*current, "the current model".to_owned())].into_iter().chain(replaced) {
        if storage::entry(path)?.is_some() {
            let metrics = measure_bundle(fit, path, candidate);
            let metrics =
                metrics.map_err(|error| error.context(format!("can't compare with {name}")))?;
            rivals.push(Rival { whose: format!("{name}'s"), metrics });
        }
    }
    Ok(rivals)
}

fn measure_bundle(fit: &Fit<'_>, path: &Path, candidate: &Candidate<'_>) -> Result<Metrics> {
    let Candidate { encoding, params, targets, .. } = *candidate;
    // One that was refitted may have been trained on these very rows.
    let bundle = load_bundle(path)?.before_refit()?;
    let labels = (
        &bundle.definitions.model(bundle.name())?.label,
        &fit.offline.definitions().model(&fit.executor.plan().name)?.label,
    );
    if let (Some(theirs), Some(ours)) = labels
        && theirs != ours
    {
        return Err(Error::new(Kind::Gate, format!("it predicts `{theirs}`, not `{ours}`"))
            .hint("if the label was meant to change, fit once without the gates on `current`"));
    }
    let positives = bundle.encoding.positive_class.as_ref().zip(encoding.positive_class.as_ref());
    if bundle.encoding.classes != encoding.classes || positives.is_some_and(|(a, b)| a != b) {
        return Err(Error::new(Kind::Gate, "its classes are different"));
    }
    let all = scores(fit.offline, &bundle, Scale::Prediction, fit.rows)?;
    let outputs = encoding.classes.len().max(1);
    let theirs = targets.numbers.iter().flat_map(|&row| &all[row as usize * outputs..][..outputs]);
    targets.measure(params, &theirs.copied().collect::<Vec<_>>())
}
