//! Adopts a booster that was trained elsewhere, if the rows bear out that it fits the model.

use std::borrow::Cow;

use skewless_core::defs::Resolved;
use skewless_core::{Batch, Column, Error, Result};
use skewless_forest::Forest;
use skewless_model::bundle::Training;
use skewless_model::{Distribution, Encoding, Scorer};
use skewless_train::{METRIC_PARAMETERS, Params, canonical_name};

use super::agreement::{Agreement, off_scale};
use super::features::{features, with_targets};
use super::gate::{Candidate, gates, judge};
use super::label::Label;
use super::options::Fit;
use super::targets::{Targets, stored};
use super::train::{Fitted, encode, parameters, profile, sample};
use super::training_rows::TrainingRows;
use super::{classes, holdout, suspects};

const SAME_LABEL: &str = "make the model's `label` the column that the booster was trained on";

/// A booster that was trained elsewhere.
#[derive(Clone, Debug, Default)]
pub struct Booster {
    /// LightGBM's text model.
    pub text: String,
    /// The label's values in the order of its classes, if the trainer kept them.
    pub classes: Vec<String>,
}

/// Some of the rows as an adopted booster sees them, to compare with its trainer's predictions.
#[derive(Clone, Debug)]
pub struct Scored {
    /// Each row's number in the input, from 0.
    pub rows: Vec<u32>,
    /// The features that the booster takes, in its order.
    pub inputs: Vec<Column>,
    /// A row after another.
    pub predictions: Vec<f64>,
}

/// `origin` names the booster in errors.
pub(super) fn adopt(fit: &Fit<'_>, booster: Booster, origin: &str) -> Result<(Fitted, Scored)> {
    let (plan, rows, resolved) = (fit.executor.plan(), fit.rows, &fit.resolved);
    let gates = gates(fit.offline.definitions(), &plan.name, &fit.options.gates)?;
    let model = &resolved.model;
    let trains = |name: &str| canonical_name(name).is_ok_and(|it| !METRIC_PARAMETERS.contains(&it));
    if let Some((name, _)) = fit.options.params.iter().find(|(name, _)| trains(name)) {
        let message = format!("`params` has `{name}`, but the booster is trained already");
        return Err(Error::input(message).hint("give only those of metrics, or no booster"));
    }
    let in_booster = |error: Error| error.within(origin);
    let forest = Forest::parse(&booster.text).map_err(in_booster)?;
    let mut encoding = Encoding::adopt(&forest, plan).map_err(in_booster)?;
    let mut given = with_targets(fit, TrainingRows::with_any_labels(rows, plan, model)?)?;
    let lacks_columns = (model.weight.is_some() && given.weight.is_none())
        || (model.group.is_some() && given.group.is_none());
    given.label.take_if(|label| lacks_columns || !label.column.valid().contains(&true));
    let (stated, label) = (model.class_names(), given.label.as_ref().map(|label| &label.column));
    let classes =
        classes::of_booster(&forest, &stated, &booster.classes, label).map_err(in_booster)?;
    classes::name_outputs(&mut encoding, &classes, forest.outputs(), given.is_label_text);
    let params = metric_parameters(&forest, (resolved, &fit.options.params), &given, &classes)?;
    if let (Err(Unmeasured(why, remedy)), Some(gate)) = (&params, gates.first()) {
        let message = format!("the gate `{gate}` needs metrics, but {why}");
        return Err(Error::definition(message).hint(*remedy));
    }

    let (features, lookups) = features(fit, &given)?;
    let unlike_training =
        encoding.match_rows(&forest, plan, &features, &model.drifting).map_err(in_booster)?;
    let rounds = forest.tree_count() / forest.outputs();
    let scorer = Scorer::new(forest, &encoding, plan)?;
    let all: Vec<_> = (0..features.rows as u32).collect();
    let matrix = encode(scorer.encoder(), &features, &all);
    let mut training =
        Training { adopted: true, rows: all.len(), rounds, lookups, ..Training::default() };
    training.suspects = unlike_training;
    training.unmeasured = params.as_ref().err().map(|Unmeasured(why, _)| (*why).to_owned());
    if let Ok(mut params) = params {
        let given = given.only_labelled()?;
        let label = Label::new(&given, &mut params, &classes, &super::gate::metrics(&gates))
            .map_err(|e| given.locate(e))?;
        let targets = Targets::new(&given, &label, holdout::split(&given, plan, 0.0).0)?;
        let matrix = match targets.numbers == all {
            true => Cow::from(&matrix),
            false => encode(scorer.encoder(), &features, &targets.numbers).into(),
        };
        let agreement = Agreement::new(&scorer, &matrix, &targets.label);
        agreement.check_columns(&encoding, &model.drifting).map_err(in_booster)?;
        let remedy = match classes::are_its_own(&classes, &booster.classes) {
            true => SAME_LABEL,
            false => classes::STATE_THEM,
        };
        let predictions = scorer.predict(&matrix);
        if !classes.is_empty() {
            agreement.check_classes(&classes).map_err(|e| in_booster(e.hint(remedy)))?;
        } else if given.group.is_none() && scorer.forest().objective() != "custom" {
            training.off_scale = off_scale(&predictions, &targets);
        }
        let metrics = targets.measure(&params, &predictions)?;
        let candidate = Candidate {
            encoding: &encoding,
            params: &params,
            metrics: &metrics,
            targets: &targets,
            predictions: &predictions,
        };
        judge(fit, &gates, &candidate)?;
        (training.metrics, training.immature) = (stored(metrics), given.immature);
        (training.measured_on, training.unlabelled) = (targets.label.len(), given.unlabelled);
        training.suspects.extend(suspects::find(&encoding, &matrix, Some(&targets.label)));
    } else {
        training.suspects.extend(suspects::find(&encoding, &matrix, None));
    }
    let (mut profile, sample) = (profile(&encoding, &matrix), sample(&matrix, all.len()));
    for (feature, column) in plan.features.iter().zip(&features.columns) {
        profile.entry(feature.name.clone()).and_modify(|of| of.count_unseen_apart(column));
    }
    let fitted =
        Fitted { booster: booster.text, first_booster: None, encoding, profile, sample, training };
    Ok((fitted, score_some(&scorer, &features)))
}

/// Why a booster has no metrics, and what would give it some.
struct Unmeasured(&'static str, &'static str);

/// What the booster's metrics mean: the model's own settings, and else those that it was trained with.
fn metric_parameters(
    forest: &Forest,
    (resolved, overrides): (&Resolved<'_>, &[(String, String)]),
    given: &TrainingRows,
    classes: &[String],
) -> Result<Result<Params, Unmeasured>> {
    let Some(label) = &given.label else {
        return Ok(Err(Unmeasured(
            "the rows have no labels to measure the booster on",
            "give rows that hold the model's `label`, and its `weight` and `group` if it has them",
        )));
    };
    if resolved.model.classes.is_empty() && classes::is_another_label(&label.column, classes) {
        return Ok(Err(Unmeasured("the label's values are not the booster's classes", SAME_LABEL)));
    }
    let (stated, mut params) = (parameters(resolved, overrides)?, Params::default());
    for name in METRIC_PARAMETERS {
        // By default it has the metrics that a fit here would, so that one gate serves for both.
        let own = forest.parameter(name).filter(|_| !["metric", "eval_at"].contains(name));
        stated.get(name).or(own).into_iter().for_each(|value| params.set_default(name, value));
    }
    params.set_default("objective", forest.objective());
    params.set_default("num_class", forest.outputs());
    Ok(match forest.objective() {
        "custom" if stated.get("metric").is_none() => Err(Unmeasured(
            "the booster's objective is custom, and implies none",
            "set `metric` under the model's `lightgbm`, to one that suits its raw scores",
        )),
        "lambdarank" | "rank_xendcg" if given.group.is_none() => Err(Unmeasured(
            "the booster ranks rows within groups, and the model has no `group`",
            "add group = \"COLUMN\", naming what the candidates of one request share",
        )),
        _ => Ok(params),
    })
}

fn score_some(scorer: &Scorer, features: &Batch) -> Scored {
    const MOST_ROWS: usize = 2000;
    let rows = Distribution::sample_rows(features.rows, MOST_ROWS).map(|row| row as u32);
    let (encoder, rows) = (scorer.encoder(), rows.collect::<Vec<_>>());
    Scored {
        inputs: encoder.features().map(|feature| features.columns[feature].take(&rows)).collect(),
        predictions: scorer.predict(&encode(encoder, features, &rows)),
        rows,
    }
}
