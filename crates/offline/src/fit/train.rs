//! Trains a booster on the rows given to `fit`.

use std::ops::ControlFlow;

use rayon::prelude::*;
use skewless_core::defs::Resolved;
use skewless_core::plan::{Plan, Wanted};
use skewless_core::{Batch, Error, Kind, Result, Value, time};
use skewless_forest::Forest;
use skewless_io::Columns;
use skewless_model::bundle::{FirstBooster, Fold, Training};
use skewless_model::{Distribution, Encoder, Encoding, Input, Profile, Scorer};
use skewless_train::{Params, TrainingTask, canonical_name, shift_scores};

use super::features::{features, with_targets};
use super::gate::{self, Candidate, gates, judge};
use super::holdout::Subset;
use super::label::Label;
use super::options::Fit;
use super::targets::{Targets, stored};
use super::training_rows::TrainingRows;
use super::{classes, holdout, suspects};
use crate::Progress;

pub(super) struct Fitted {
    pub booster: String,
    /// After a refit, the one that the metrics are of.
    pub first_booster: Option<FirstBooster>,
    pub encoding: Encoding,
    pub profile: Profile,
    /// Encoded rows whose scores are typical.
    pub sample: Vec<f64>,
    pub training: Training,
}

/// All that the boosters of one fit are trained from.
struct Trainer<'f> {
    fit: &'f Fit<'f>,
    given: &'f TrainingRows,
    label: &'f Label,
}

/// Some rows to train on and some held out, encoded by the vocabularies of the first.
struct Encoded {
    encoding: Encoding,
    train: (Targets, Vec<f64>),
    held_out: (Targets, Vec<f64>),
}

pub(super) fn train(fit: &Fit<'_>) -> Result<Fitted> {
    let (plan, rows, resolved) = (fit.executor.plan(), fit.rows, &fit.resolved);
    let (model, mut params) = (&resolved.model, parameters(resolved, &fit.options.params)?);
    let gates = gates(fit.offline.definitions(), &plan.name, &fit.options.gates)?;
    let given = with_targets(fit, TrainingRows::for_training(rows, plan, resolved)?)?;
    let given = given.only_labelled().or_else(|error| {
        // A column that only the label reads may be absent from a request, but not from these rows.
        let targets = fit.offline.registry().plan_for(Wanted::Targets { now: 0 }, &plan.name)?;
        rows.open(&targets.fields, Columns::Bound).and(Err(error))
    })?;
    let label = Label::new(&given, &mut params, &model.class_names(), &gate::metrics(&gates));
    let label = label.map_err(|error| given.locate(error))?;
    let split = || holdout::split(&given, plan, model.holdout());
    let (features, split) = rayon::join(|| features(fit, &given), split);
    let ((features, lookups), trainer) = (features?, Trainer { fit, given: &given, label: &label });

    let mut folds = trainer.earlier_folds(&features, &params)?;
    let encoded = trainer.encode(&features, split)?;
    let for_refit = (model.refit && !encoded.held_out.0.label.is_empty()).then_some(features);
    let fitted = trainer.boost(&encoded, &params)?;
    if !gates.is_empty() {
        let Encoded { encoding, held_out: (targets, matrix), .. } = &encoded;
        let predictions =
            &Scorer::new(Forest::parse(&fitted.model)?, encoding, plan)?.predict(matrix);
        judge(
            fit,
            &gates,
            &Candidate {
                encoding,
                params: &params,
                metrics: &fitted.metrics,
                targets,
                predictions,
            },
        )?;
    }
    if !folds.is_empty() {
        folds.push(trainer.fold(&encoded, &fitted));
    }
    let training = Training {
        rows: given.fields.rows,
        held_out: encoded.held_out.0.label.len(),
        purged: given.fields.rows - encoded.held_out.0.label.len() - encoded.train.0.label.len(),
        unlabelled: given.unlabelled,
        immature: given.immature,
        rounds: fitted.rounds,
        stopped_early: fitted.stopped_early,
        is_refitted: for_refit.is_some(),
        metrics: stored(fitted.metrics),
        folds,
        lookups,
        suspects: suspects::find(&encoded.encoding, &encoded.train.1, Some(&encoded.train.0.label)),
        ..Training::default()
    };
    let (mut booster, mut first_booster) = (fitted.model, None);
    let Encoded { mut encoding, train: (trained_on, mut matrix), held_out: (held_out, mut unseen) } =
        encoded;
    if let Some(features) = for_refit {
        let all = trainer.encode(&features, holdout::split(&given, plan, 0.0))?;
        params.set("num_iterations", fitted.rounds.max(1));
        unseen = encode(&Encoder::new(&all.encoding, plan)?, &features, &held_out.part.rows);
        let text = std::mem::replace(&mut booster, trainer.boost(&all, &params)?.model);
        first_booster = Some(FirstBooster { text, encoding });
        (encoding, matrix) = (all.encoding, all.train.1);
    }
    // The trees know the rows that they were trained on too well.
    let sample = match training.held_out {
        0 => sample(&matrix, trained_on.label.len()),
        rows => sample(&unseen, rows),
    };
    let profile = profile(&encoding, &matrix);
    Ok(Fitted { booster, first_booster, encoding, profile, sample, training })
}

impl Trainer<'_> {
    /// All but the last, which is the fit itself.
    fn earlier_folds(&self, features: &Batch, params: &Params) -> Result<Vec<Fold>> {
        let (model, plan) = (&self.fit.resolved.model, self.fit.executor.plan());
        let count = model.folds.unwrap_or(1);
        let fold = |later: usize| {
            let split = holdout::fold(self.given, plan, model.holdout(), later);
            if split.1.rows.is_empty() {
                return Err(Error::input("the rows have too few different times for it")
                    .hint("lower `folds`"));
            }
            let encoded = self.encode(features, split)?;
            Ok(self.fold(&encoded, &self.boost(&encoded, params)?))
        };
        let numbered = |later| {
            fold(later).map_err(|error| match error.kind() {
                Kind::Definition => error,
                _ => error.context(format!("fold {}", count - later)),
            })
        };
        (1..count).rev().map(numbered).collect()
    }

    fn fold(
        &self,
        Encoded { train, held_out, .. }: &Encoded,
        fitted: &skewless_train::Fitted,
    ) -> Fold {
        let times = self.fit.executor.plan().time.map(|time| &self.given.fields.columns[time]);
        let time = |row: &u32| match times?.at(*row as usize) {
            Value::Timestamp(time) => Some(time),
            _ => None,
        };
        let held = || held_out.0.part.rows.iter().filter_map(time);
        let [from, to] =
            [held().min(), held().max()].map(|it| time::display(it.unwrap_or(0)).to_string());
        let (trained_on, held_out) = (train.0.label.len(), held_out.0.label.len());
        Fold {
            trained_on,
            held_out,
            from,
            to,
            rounds: fitted.rounds,
            metrics: stored(fitted.metrics.clone()),
        }
    }

    fn encode(&self, features: &Batch, (train, held_out): (Subset, Subset)) -> Result<Encoded> {
        let (plan, Trainer { given, label, .. }) = (self.fit.executor.plan(), self);
        if train.rows.is_empty() {
            return Err(Error::input("every row's outcome reaches into the time that is held out")
                .hint("give rows that span more time, or lower `holdout` or `folds`"));
        }
        let learn = |(feature, column)| Input::learn(feature, column, &train.rows);
        let inputs = plan.features.par_iter().zip(&features.columns).map(learn).collect();
        let mut encoding = Encoding { inputs, ..Encoding::default() };
        classes::name_outputs(&mut encoding, &label.classes, label.outputs, given.is_label_text);
        let encoder = Encoder::new(&encoding, plan)?;
        let part = |part: Subset| {
            let matrix = encode(&encoder, features, &part.rows);
            Targets::new(given, label, part).map(|targets| (targets, matrix))
        };
        Ok(Encoded { train: part(train)?, held_out: part(held_out)?, encoding })
    }

    fn boost(
        &self,
        Encoded { train, held_out, .. }: &Encoded,
        params: &Params,
    ) -> Result<skewless_train::Fitted> {
        let (fit, plan) = (self.fit, self.fit.executor.plan());
        let names: Vec<_> = plan.features.iter().map(|feature| feature.name.clone()).collect();
        let task = TrainingTask {
            names: &names,
            categorical: &categorical(plan),
            params,
            train: train.0.examples(&train.1),
            holdout: Some(held_out.0.examples(&held_out.1)).filter(|examples| examples.rows > 0),
        };
        let fitted = skewless_train::fit(&task, &mut |round| {
            let metric = round.metric.as_ref().map(|(name, value)| (name.as_str(), *value));
            let progress = Progress::Training { round: round.done, rounds: round.total, metric };
            fit.offline
                .observer
                .report(progress)
                .map_or(ControlFlow::Break(()), ControlFlow::Continue)
        });
        let mut fitted = fitted.map_err(|error| match error.kind() {
            Kind::Definition if fit.options.params.is_empty() => {
                error.at(fit.resolved.locate(&["lightgbm"]))
            }
            _ => error,
        })?;
        if self.label.offset != 0.0 {
            fitted.model = shift_scores(&fitted.model, self.label.offset);
        }
        Ok(fitted)
    }
}

/// A model's `lightgbm` settings, checked, with some others in place of their namesakes.
pub(super) fn parameters(
    resolved: &Resolved<'_>,
    overrides: &[(String, String)],
) -> Result<Params> {
    let in_model = |error: Error, path: &[&str]| {
        error.context(format!("model `{}`", resolved.name)).at(resolved.locate(path))
    };
    let mut settings = resolved.model.lightgbm_settings();
    for (name, _) in &settings {
        canonical_name(name).map_err(|error| in_model(error, &["lightgbm", name]))?;
    }
    Params::new(&settings).map_err(|error| in_model(error, &["lightgbm"]))?;
    let given = Params::new(overrides).map_err(|error| error.context("`params`"))?;
    settings.retain(|(name, _)| canonical_name(name).is_ok_and(|name| given.get(name).is_none()));
    Params::new(&[&settings, overrides].concat())
}

fn categorical(plan: &Plan) -> Vec<usize> {
    (0..plan.features.len()).filter(|&index| plan.features[index].categorical).collect()
}

/// Some rows' numbers, an input after another.
pub(super) fn encode(encoder: &Encoder, features: &Batch, rows: &[u32]) -> Vec<f64> {
    let places: Vec<_> = encoder.features().collect();
    let is_every_row = rows.len() == features.rows && rows.is_sorted();
    let mut matrix = vec![0.0; rows.len() * places.len()];
    let inputs = matrix.par_chunks_mut(rows.len().max(1)).enumerate();
    inputs.for_each(|(input, numbers)| {
        let column = &features.columns[places[input]];
        match is_every_row {
            true => encoder.encode(input, column, numbers),
            false => encoder.encode(input, &column.take(rows), numbers),
        }
    });
    matrix
}

pub(super) fn profile(encoding: &Encoding, matrix: &[f64]) -> Profile {
    let inputs = matrix
        .par_chunks((matrix.len() / encoding.inputs.len().max(1)).max(1))
        .zip(&encoding.inputs);
    inputs
        .map(|(numbers, input)| {
            (input.feature.clone(), Distribution::of(numbers, input.vocabulary.is_some()))
        })
        .collect()
}

/// Some rows of a matrix.
pub(super) fn sample(matrix: &[f64], rows: usize) -> Vec<f64> {
    const MOST_ROWS: usize = 10_000;
    let chosen: Vec<_> = Distribution::sample_rows(rows, MOST_ROWS).collect();
    let inputs = matrix.chunks(rows.max(1));
    inputs.flat_map(|numbers| chosen.iter().map(|&row| numbers[row])).collect()
}
