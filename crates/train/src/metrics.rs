//! Which metrics a fit reports, and their values for predictions that any model made.

use std::ops::Range;

use skewless_core::{Error, Result};

use crate::booster::Trainer;
use crate::bounds::check_classes;
use crate::dataset::{Dataset, Examples};
use crate::ffi::Library;
use crate::params::Params;

/// The parameters that say what a metric means.
pub const METRIC_PARAMETERS: &[&str] = &[
    "metric",
    "eval_at",
    "label_gain",
    "alpha",
    "fair_c",
    "tweedie_variance_power",
    "multi_error_top_k",
    "auc_mu_weights",
];

/// The metrics that `params` ask for, of predictions that are given a row after another. The
/// examples' features aren't read.
pub fn measure(
    params: &Params,
    examples: &Examples,
    predictions: &[f64],
) -> Result<Vec<(String, f64)>> {
    check_classes(params, examples.label, "the rows")?;
    let (rows, outputs) = (examples.rows, params.classes()? as usize);
    if rows.checked_mul(outputs) != Some(predictions.len()) {
        let message = format!("{} predictions are not {rows} rows of {outputs}", predictions.len());
        return Err(Error::input(message));
    }
    let mut settings = Params::default();
    for name in METRIC_PARAMETERS.iter().chain(&["objective", "num_class"]) {
        params.get(name).into_iter().for_each(|value| settings.set(name, value));
    }
    choose_metrics(&mut settings);
    // Without an objective, metrics take scores as they are, but this one applies its link anyway.
    let unlink = match settings.get("metric") {
        Some("cross_entropy_lambda") => |prediction: f64| prediction.exp_m1().ln(),
        _ => |prediction| prediction,
    };
    settings.set("objective", "custom");
    settings.set("verbosity", -1);
    let settings = settings.to_c_string()?;
    let by_output: Vec<_> = (0..outputs)
        .flat_map(|output| predictions.iter().copied().skip(output).step_by(outputs))
        .map(unlink)
        .collect();

    let (names, features) = (["unread".to_owned()], vec![0.0; examples.rows]);
    let examples = Examples { features: &features, ..*examples };
    let library = Library::lock();
    let bins = Dataset::new(&library, &examples, &names, &settings, None)?;
    let scored = Dataset::new(&library, &examples, &names, &settings, Some(&bins))?;
    scored.set_scores(&library, &by_output)?;
    let trainer = Trainer::new(&library, &bins, Some(&scored), &settings)?;
    Ok(named(&trainer, &Meter::new(&trainer, &examples).read(&trainer)?).collect())
}

/// Reads a trainer's metrics, with NaN for those that are undefined on its rows. LightGBM gives
/// these a perfect 1.
pub(crate) struct Meter {
    is_defined: Vec<bool>,
}

impl Meter {
    pub fn new(trainer: &Trainer, examples: &Examples) -> Meter {
        let is_defined = |metric: &String| match family(metric) {
            "auc" | "average_precision" => varies(examples, 0..examples.rows, |x| x > 0.0),
            "r2" => varies(examples, 0..examples.rows, |x| x),
            "map" => groups(examples).any(|rows| varies(examples, rows, |x| x > 0.5)),
            "ndcg" => groups(examples).any(|rows| varies(examples, rows, |x| x)),
            _ => true,
        };
        Meter { is_defined: trainer.metric_names().iter().map(is_defined).collect() }
    }

    pub fn read(&self, trainer: &Trainer) -> Result<Vec<f64>> {
        let values = trainer.measure()?.into_iter().zip(&self.is_defined);
        Ok(values.map(|(value, &is_defined)| if is_defined { value } else { f64::NAN }).collect())
    }
}

/// `ndcg` for `ndcg@10`.
pub(crate) fn family(metric: &str) -> &str {
    metric.split_once('@').map_or(metric, |(family, _)| family)
}

/// Whether those of the rows that have any weight differ in what a metric makes of their labels.
fn varies<T: PartialEq>(examples: &Examples, rows: Range<usize>, read: fn(f32) -> T) -> bool {
    let weighed = rows.filter(|&row| examples.weight.is_none_or(|weight| weight[row] > 0.0));
    let mut labels = weighed.map(|row| read(examples.label[row]));
    labels.next().is_some_and(|first| labels.any(|label| label != first))
}

fn groups(examples: &Examples) -> impl Iterator<Item = Range<usize>> {
    examples.group_sizes.unwrap_or_default().iter().scan(0, |end, &size| {
        *end += size as usize;
        Some(*end - size as usize..*end)
    })
}

/// Settles `objective`, `metric` and `eval_at`, where they are left open.
pub fn choose_metrics(params: &mut Params) {
    params.set_default("objective", "regression");
    params.set_default("metric", default_metrics(params.get("objective").unwrap_or_default()));
    if params.metrics().any(|name| name == "ndcg") {
        params.set_default("eval_at", "10");
    }
}

/// The objective's own loss, which early stopping watches, then one that is easier to read.
fn default_metrics(objective: &str) -> String {
    match objective {
        "regression" => "rmse,l1".into(),
        "regression_l1" => "l1,rmse".into(),
        "binary" => "binary_logloss,auc".into(),
        "multiclass" | "multiclassova" => "multi_logloss,multi_error".into(),
        "lambdarank" | "rank_xendcg" => "ndcg".into(),
        "cross_entropy" | "cross_entropy_lambda" => objective.into(),
        _ => format!("{objective},rmse"),
    }
}

/// Metrics to ten digits. LightGBM sums them across threads, so their last bits vary between runs.
pub(crate) fn named(trainer: &Trainer, values: &[f64]) -> impl Iterator<Item = (String, f64)> {
    let round = |value: &f64| format!("{value:.9e}").parse().unwrap_or(*value);
    trainer.metric_names().iter().cloned().zip(values.iter().map(round))
}
