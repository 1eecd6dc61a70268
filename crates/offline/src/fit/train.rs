//! Trains a booster on the rows given to `fit`.

use std::ops::ControlFlow;

use rayon::prelude::*;
use skewless_core::defs::Resolved;
use skewless_core::plan::Plan;
use skewless_core::{Batch, Error, Kind, Result};
use skewless_forest::Forest;
use skewless_model::bundle::Training;
use skewless_model::{Distribution, Encoder, Encoding, Input, Profile, Scorer};
use skewless_train::{Params, TrainingTask, canonical_name, shift_scores};

use super::features::features;
use super::gate::{Candidate, gates, judge};
use super::label::Label;
use super::options::Fit;
use super::targets::{Targets, stored};
use super::training_rows::TrainingRows;
use super::{classes, holdout, suspects};
use crate::Progress;

pub(super) struct Fitted {
    pub booster: String,
    pub encoding: Encoding,
    pub profile: Profile,
    /// Encoded rows whose scores are typical.
    pub sample: Vec<f64>,
    pub training: Training,
}

pub(super) fn train(fit: &Fit<'_>) -> Result<Fitted> {
    let (plan, rows, resolved) = (fit.executor.plan(), fit.rows, &fit.resolved);
    let (model, mut params) = (&resolved.model, parameters(resolved)?);
    let gates = gates(fit.offline.definitions(), &plan.name, &fit.options.gates)?;
    let given = TrainingRows::labelled(rows, plan, resolved)?;
    let label = Label::new(&given, &mut params, &model.class_names());
    let label = label.map_err(|error| given.locate(error))?;
    let split = || holdout::split(&given, plan, model.holdout.unwrap_or(0.2));
    let (features, (train, held_out)) = rayon::join(|| features(fit, &given), split);
    let (features, lookups) = features?;

    let learn = |(feature, column)| Input::learn(feature, column, &train.rows);
    let inputs = plan.features.par_iter().zip(&features.columns).map(learn).collect();
    let mut encoding = Encoding { inputs, ..Encoding::default() };
    classes::name_outputs(&mut encoding, &label.classes, label.outputs, given.is_label_text);
    let encoder = Encoder::new(&encoding, plan)?;
    let [matrix, held_out_matrix] =
        [&train, &held_out].map(|part| encode(&encoder, &features, &part.rows));
    drop(features);
    let train = Targets::new(&given, &label, train)?;
    let held_out = Targets::new(&given, &label, held_out)?;

    let names: Vec<_> = plan.features.iter().map(|feature| feature.name.clone()).collect();
    let task = TrainingTask {
        names: &names,
        categorical: &categorical(plan),
        params: &params,
        train: train.examples(&matrix),
        holdout: Some(held_out.examples(&held_out_matrix)).filter(|examples| examples.rows > 0),
    };
    let fitted = skewless_train::fit(&task, &mut |round| {
        let metric = round.metric.as_ref().map(|(name, value)| (name.as_str(), *value));
        let progress = Progress::Training { round: round.done, rounds: round.total, metric };
        fit.offline.observer.report(progress).map_or(ControlFlow::Break(()), ControlFlow::Continue)
    });
    let mut fitted = fitted.map_err(|error| {
        if error.kind() == Kind::Definition {
            error.at(resolved.locate(&["lightgbm"]))
        } else {
            error
        }
    })?;
    if label.offset != 0.0 {
        fitted.model = shift_scores(&fitted.model, label.offset);
    }
    if !gates.is_empty() {
        let scorer = Scorer::new(Forest::parse(&fitted.model)?, &encoding, plan)?;
        let candidate = Candidate {
            encoding: &encoding,
            params: &params,
            metrics: &fitted.metrics,
            targets: &held_out,
            predictions: &scorer.predict(&held_out_matrix),
        };
        judge(fit, &gates, &candidate)?;
    }
    let training = Training {
        rows: given.fields.rows,
        held_out: held_out.label.len(),
        unlabelled: given.unlabelled,
        rounds: fitted.rounds,
        stopped_early: fitted.stopped_early,
        metrics: stored(fitted.metrics),
        lookups,
        suspects: suspects::find(&encoding, &matrix, Some(&train.label)),
        ..Training::default()
    };
    // The trees know the rows that they were trained on too well.
    let sample = match training.held_out {
        0 => sample(&matrix, train.label.len()),
        rows => sample(&held_out_matrix, rows),
    };
    let profile = profile(&encoding, &matrix);
    Ok(Fitted { booster: fitted.model, encoding, profile, sample, training })
}

/// A model's `lightgbm` settings, checked.
pub(super) fn parameters(resolved: &Resolved<'_>) -> Result<Params> {
    let in_model = |error: Error, path: &[&str]| {
        error.context(format!("model `{}`", resolved.name)).at(resolved.locate(path))
    };
    let settings = resolved.model.lightgbm_settings();
    for (name, _) in &settings {
        canonical_name(name).map_err(|error| in_model(error, &["lightgbm", name]))?;
    }
    Params::new(&settings).map_err(|error| in_model(error, &["lightgbm"]))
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
