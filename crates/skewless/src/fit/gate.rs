//! Gates: what a fit's held-out metrics must satisfy before its bundle replaces the current one.

use std::fmt;
use std::path::Path;

use skewless_core::plan::Plan;
use skewless_core::{Error, Result, format};
use skewless_forest::Forest;
use skewless_io::{Rows, storage};
use skewless_model::{Encoding, Scorer};
use skewless_train::{Fitted, Job, measure};

use crate::{Project, Scale, load_bundle};

/// `auc >= 0.7`, or `rmse <= current + 0.01`.
pub(crate) struct Gate {
    text: String,
    metric: String,
    comparison: &'static str,
    is_relative: bool,
    /// The bound, or what is added to the current model's metric to give it.
    number: f64,
}

type Metrics = Vec<(String, f64)>;

pub(super) struct Candidate<'a> {
    pub plan: &'a Plan,
    pub job: &'a Job<'a>,
    pub fitted: &'a Fitted,
    pub encoding: &'a Encoding,
    pub rows: &'a Rows,
    /// The held-out rows' numbers in the input.
    pub held_out: &'a [usize],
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
                metric: metric.into(),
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
    fn fault(&self, new: &Metrics, current: Option<&Metrics>) -> Result<Option<String>> {
        let (value, current) =
            (self.value(new)?, current.map(|current| self.value(current)).transpose()?);
        let bound = current.unwrap_or(0.0) + self.number;
        let holds = match self.comparison {
            ">=" => value >= bound,
            "<=" => value <= bound,
            ">" => value > bound,
            _ => value < bound,
        };
        let beside = current
            .map(|current| format!(", and the current model's is {current:.6} on the same rows"));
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

impl Project {
    /// The same project, whose fits write a bundle only if they pass these gates too.
    pub fn with_gates(self, gates: &[String]) -> Project {
        let mut project = self;
        project.gates = gates.into();
        project
    }

    pub(crate) fn gates(&self, model: &str) -> Result<Vec<Gate>> {
        let place = self.definitions().places.exact(&["models", model, "gates"]);
        let own = self.definitions().model(model)?.gates.iter();
        let own = own.map(|text| Gate::parse(text).map_err(|error| error.at(place.clone())));
        own.chain(self.gates.iter().map(|text| Gate::parse(text))).collect()
    }

    /// `out` is where the bundle would go, if not to the model's own place.
    pub(super) fn judge(
        &self,
        gates: &[Gate],
        candidate: &Candidate<'_>,
        out: Option<&Path>,
    ) -> Result<()> {
        let (model, own) = (&candidate.plan.name, &candidate.fitted.metrics);
        gates.iter().try_for_each(|gate| gate.value(own).map(drop))?;
        let contest = match gates.iter().any(|gate| gate.is_relative) {
            true => self
                .contest(candidate, out)
                .map_err(|error| error.context("can't compare with the current model"))?,
            false => None,
        };
        let fault = |gate: &Gate| match &contest {
            _ if !gate.is_relative => gate.fault(own, None),
            Some([new, current]) => gate.fault(new, Some(current)),
            None => {
                tracing::warn!(
                    "model `{model}` has no current bundle, so the gate `{gate}` lets this one through"
                );
                Ok(None)
            }
        };
        let faults: Vec<_> =
            gates.iter().map(fault).filter_map(Result::transpose).collect::<Result<_>>()?;
        match faults.is_empty() {
            true => Ok(()),
            false => Err(Error::compute(format!(
                "the new fit of model `{model}` fails the gate {}",
                faults.join("\nand the gate ")
            ))
            .hint("no bundle was written")),
        }
    }

    /// The metrics of the new model and of the current one, both on the rows that were held out now.
    fn contest(
        &self,
        candidate: &Candidate<'_>,
        out: Option<&Path>,
    ) -> Result<Option<[Metrics; 2]>> {
        let Candidate { plan, job, fitted, encoding, rows, held_out } = *candidate;
        let path = out.map_or_else(|| self.bundle_path(&plan.name), Path::to_owned);
        let (Some(_), Some(holdout)) = (storage::entry(&path)?, job.holdout) else {
            return Ok(None);
        };
        let current = load_bundle(&path)?;
        if current.encoding.classes != encoding.classes {
            return Err(Error::compute("its classes are different"));
        }
        let (all, outputs) = (
            self.scores(&current, rows.clone(), Scale::Prediction)?,
            encoding.classes.len().max(1),
        );
        let theirs: Vec<_> =
            held_out.iter().flat_map(|row| &all[row * outputs..][..outputs]).copied().collect();
        let ours =
            Scorer::new(Forest::parse(&fitted.model)?, encoding, plan)?.predict(holdout.features);
        Ok(Some([measure(job, &ours)?, measure(job, &theirs)?]))
    }
}
