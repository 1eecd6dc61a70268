//! `fit`: trains a booster on features joined from history, or adopts one, and bundles it.

mod examples;
mod gate;
mod holdout;
mod label;

use std::fs;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use skewless_core::defs::Resolved;
use skewless_core::plan::Plan;
use skewless_core::{Batch, Error, Kind, Result};
use skewless_forest::Forest;
use skewless_io::{Rows, write_atomically};
use skewless_model::bundle::{Parts, Training};
use skewless_model::{Bundle, Distribution, Encoder, Encoding, Executor, Input, Profile};
use skewless_train::{Examples, Job, Params, canonical_name};

use crate::{Progress, Project};
use examples::Given;
use holdout::Part;
use label::Label;

pub use skewless_train::keep_c_streams;

#[derive(Clone, Debug, Default)]
pub struct FitOptions {
    /// Where to write the bundle, in place of [`Project::bundle_path`].
    pub out: Option<PathBuf>,
    /// A LightGBM text model to adopt, in place of training one.
    pub booster: Option<PathBuf>,
}

struct Fitted {
    booster: String,
    encoding: Encoding,
    profile: Profile,
    /// Encoded rows whose scores are typical.
    sample: Vec<f64>,
    training: Training,
}

/// A booster that was trained elsewhere.
#[derive(Clone, Debug, Default)]
pub struct Booster {
    /// LightGBM's text model.
    pub text: String,
    /// The label's value for each output, if there are several. Without these they are numbered.
    pub classes: Vec<String>,
}

impl Project {
    pub fn fit(&self, model: &str, rows: impl Into<Rows>, options: &FitOptions) -> Result<Bundle> {
        let rows = rows.into();
        self.bundle_with(model, options.out.as_deref(), |executor| match &options.booster {
            Some(path) => {
                let text =
                    fs::read_to_string(path).map_err(|error| Error::io("read", path, error))?;
                let booster = Booster { text, classes: Vec::new() };
                self.bind_booster(executor, &rows, booster, &path.display().to_string())
            }
            None => self.train(
                executor,
                &rows,
                &self.definitions().resolve(model)?,
                options.out.as_deref(),
            ),
        })
    }

    /// Like [`Project::fit`] with [`FitOptions::booster`], for a booster that is in memory.
    pub fn adopt(
        &self,
        model: &str,
        rows: impl Into<Rows>,
        booster: Booster,
        out: Option<&Path>,
    ) -> Result<Bundle> {
        let rows = rows.into();
        self.bundle_with(model, out, |executor| {
            self.bind_booster(executor, &rows, booster, "booster")
        })
    }

    fn bundle_with(
        &self,
        model: &str,
        out: Option<&Path>,
        fit: impl FnOnce(&Executor) -> Result<Fitted>,
    ) -> Result<Bundle> {
        self.warn_of_stale_builds();
        let (plan, transforms) = (self.plan(model)?, self.transforms()?);
        self.warn_of_deprecations(&plan);
        let Fitted { booster, encoding, profile, sample, mut training } =
            fit(&Executor::new(plan.clone(), transforms)?)?;
        if plan.time.is_some() {
            let is_static = |table: &&str| self.definitions().tables[*table].time.is_none();
            training.static_tables =
                plan.tables().into_iter().filter(is_static).map(str::to_owned).collect();
        }
        let definitions = self.definitions();
        let bundle = Bundle::assemble(Parts {
            plan: &plan,
            definitions,
            transforms,
            booster: &booster,
            encoding,
            training,
            profile,
            sample: &sample,
        })?;
        self.check_not_cancelled()?;
        match out.filter(|out| *out != self.bundle_path(model)) {
            Some(out) => write_atomically(out, bundle.bytes())?,
            None => self.install(&bundle)?,
        }
        Ok(bundle)
    }

    fn bind_booster(
        &self,
        executor: &Executor,
        rows: &Rows,
        booster: Booster,
        origin: &str,
    ) -> Result<Fitted> {
        let plan = executor.plan();
        if let Some(gate) = self.gates(&plan.name)?.first() {
            return Err(Error::definition(format!(
                "an adopted booster has no held-out metrics, so it can't pass the gate `{gate}`"
            )));
        }
        let Booster { text: booster, classes } = booster;
        let in_booster = |error: Error| error.within(origin);
        let forest = Forest::parse(&booster).map_err(in_booster)?;
        let mut encoding = Encoding::adopt(&forest, plan).map_err(in_booster)?;
        if classes.len() == encoding.classes.len() {
            encoding.classes = classes;
        }
        let given = Given::unlabelled(rows, plan)?;
        let (features, lookups) = self.features(executor, &given)?;
        let all: Vec<_> = (0..features.rows as u32).collect();
        let encoder = Encoder::new(&encoding, plan)?;
        let matrix = encode(&encoder, &features, &all);
        let (profile, sample) = (profile(&encoding, &matrix), sample(&matrix, all.len()));
        let rounds = forest.tree_count() / forest.outputs();
        let training =
            Training { adopted: true, rows: features.rows, rounds, lookups, ..Training::default() };
        Ok(Fitted { booster, encoding, profile, sample, training })
    }

    fn train(
        &self,
        executor: &Executor,
        rows: &Rows,
        resolved: &Resolved<'_>,
        out: Option<&Path>,
    ) -> Result<Fitted> {
        let (plan, model) = (executor.plan(), &resolved.model);
        let (mut params, gates) = (parameters(resolved)?, self.gates(&plan.name)?);
        let given = Given::labelled(rows, plan, resolved)?;
        let label = Label::new(&given, &mut params).map_err(|error| given.locate(error))?;
        let split = || holdout::split(&given, plan, model.holdout.unwrap_or(0.2));
        let (features, (train, held_out)) = rayon::join(|| self.features(executor, &given), split);
        let (features, lookups) = features?;

        let learn = |(feature, column)| Input::learn(feature, column, &train.rows);
        let encoding = Encoding {
            inputs: plan.features.par_iter().zip(&features.columns).map(learn).collect(),
            classes: label.classes,
        };
        let encoder = Encoder::new(&encoding, plan)?;
        let weights = given.weights()?;
        let [train, held_out] = [train, held_out].map(|part| Matrix {
            features: encode(&encoder, &features, &part.rows),
            label: part.pick(&label.values),
            weight: weights.as_ref().map(|weights| part.pick(weights)),
            part,
        });
        drop(features);

        let names: Vec<_> = plan.features.iter().map(|feature| feature.name.clone()).collect();
        let holdout = Some(held_out.examples()).filter(|examples| examples.rows > 0);
        let job = Job {
            names: &names,
            categorical: &categorical(plan),
            params: &params,
            train: train.examples(),
            holdout,
        };
        let fitted = skewless_train::fit(&job, &mut |round| {
            let metric = round.metric.as_ref().map(|(name, value)| (name.as_str(), *value));
            let progress = Progress::Training { round: round.done, rounds: round.total, metric };
            self.report(progress).map_or(ControlFlow::Break(()), ControlFlow::Continue)
        });
        let fitted = fitted.map_err(|error| {
            if error.kind() == Kind::Definition {
                error.at(resolved.place(&["lightgbm"]))
            } else {
                error
            }
        })?;
        if !gates.is_empty() {
            let numbers: Vec<_> = held_out.part.rows.iter().map(|&row| given.number(row)).collect();
            let candidate = gate::Candidate {
                plan,
                job: &job,
                fitted: &fitted,
                encoding: &encoding,
                rows,
                held_out: &numbers,
            };
            self.judge(&gates, &candidate, out)?;
        }
        // The trees know the rows that they were trained on too well.
        let unseen = if held_out.part.rows.is_empty() { &train } else { &held_out };
        let training = Training {
            rows: given.fields.rows,
            held_out: held_out.part.rows.len(),
            unlabelled: given.unlabelled,
            rounds: fitted.rounds,
            stopped_early: fitted.stopped_early,
            metrics: fitted
                .metrics
                .into_iter()
                .map(|(name, value)| (name, value.is_finite().then_some(value)))
                .collect(),
            lookups,
            ..Training::default()
        };
        Ok(Fitted {
            booster: fitted.model,
            profile: profile(&encoding, &train.features),
            sample: sample(&unseen.features, unseen.part.rows.len()),
            encoding,
            training,
        })
    }
}

/// A model's `lightgbm` settings, checked.
pub(crate) fn parameters(resolved: &Resolved<'_>) -> Result<Params> {
    let in_model = |error: Error, path: &[&str]| {
        error.context(format!("model `{}`", resolved.name)).at(resolved.place(path))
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

/// One side of the holdout, as LightGBM takes it.
struct Matrix {
    features: Vec<f64>,
    label: Vec<f32>,
    weight: Option<Vec<f32>>,
    part: Part,
}

impl Matrix {
    fn examples(&self) -> Examples<'_> {
        let (weight, group_sizes) = (self.weight.as_deref(), self.part.group_sizes.as_deref());
        Examples {
            features: &self.features,
            rows: self.part.rows.len(),
            label: &self.label,
            weight,
            group_sizes,
        }
    }
}

/// Some rows' numbers, an input after another.
fn encode(encoder: &Encoder, features: &Batch, rows: &[u32]) -> Vec<f64> {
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

fn profile(encoding: &Encoding, matrix: &[f64]) -> Profile {
    let inputs = matrix
        .par_chunks((matrix.len() / encoding.inputs.len().max(1)).max(1))
        .zip(&encoding.inputs);
    inputs
        .map(|(numbers, input)| {
            (input.feature.clone(), Distribution::of(numbers, input.vocabulary.is_some()))
        })
        .collect()
}

/// Some rows of a matrix, evenly spread.
fn sample(matrix: &[f64], rows: usize) -> Vec<f64> {
    const MOST_ROWS: usize = 10_000;
    let inputs = matrix.chunks(rows.max(1));
    inputs.flat_map(|numbers| numbers.iter().copied().step_by(rows.div_ceil(MOST_ROWS))).collect()
}
