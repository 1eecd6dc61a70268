//! The training loop.

use std::ops::ControlFlow;

use skewless_core::{Error, Kind, Result, fork};

use crate::booster::Trainer;
use crate::bounds::check_bounds;
use crate::dataset::Dataset;
use crate::ffi::Library;
use crate::metrics::{Meter, choose_metrics, named};
use crate::params::Params;
use crate::stopping::{Checkpoint, EarlyStopping};
use crate::task::TrainingTask;

const DEFAULT_ROUNDS: usize = 100;

/// How far a fit has come.
#[derive(Clone, Debug, PartialEq)]
pub struct Round {
    pub done: usize,
    pub total: usize,
    /// The first metric, on the holdout.
    pub metric: Option<(String, f64)>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Fitted {
    /// LightGBM's text model.
    pub model: String,
    /// How many rounds the model keeps.
    pub rounds: usize,
    /// Whether the holdout ended the fit, or chose a round before the last.
    pub stopped_early: bool,
    /// On the holdout, at the kept round.
    pub metrics: Vec<(String, f64)>,
}

/// Trains a booster. `progress` hears of each round, and cancels the fit with an error by breaking.
///
/// Fits in one process run one at a time, so `progress` must not call into this crate.
pub fn fit(
    task: &TrainingTask,
    progress: &mut dyn FnMut(Round) -> ControlFlow<()>,
) -> Result<Fitted> {
    let task = &TrainingTask { params: &task.params.checked()?, ..*task };
    check_bounds(task)?;
    let params = with_defaults(task)?;
    let total = params.parsed("num_iterations", "a positive whole number")?;
    let total = total.map_or(DEFAULT_ROUNDS, std::num::NonZero::<usize>::get);
    let settings = params.to_c_string()?;

    let library = Library::lock();
    let train = Dataset::new(&library, &task.train, task.names, &settings, None)?;
    let bin_holdout = |holdout| {
        Dataset::new(&library, &holdout, task.names, &settings, Some(&train))
            .map_err(|error| error.context("the held-out rows"))
    };
    let holdout = task.holdout.map(bin_holdout).transpose()?;
    let mut trainer = Trainer::new(&library, &train, holdout.as_ref(), &settings)?;
    let meter = Meter::new(&trainer, &task.holdout.unwrap_or(task.train));
    let mut stopping = EarlyStopping::new(&params, trainer.metric_names())?;

    let mut last = Checkpoint::default();
    let mut stopped_at = None;
    for done in 1..=total {
        // A round that finds no split is not the end: the next may sample other rows or features.
        trainer.boost()?;
        last = Checkpoint { done, rounds: trainer.rounds()?, metrics: meter.read(&trainer)? };
        let metric = named(&trainer, &last.metrics).next();
        if progress(Round { done, total, metric }).is_break() {
            return Err(Error::new(Kind::Cancelled, "the fit was cancelled"));
        }
        // Between rounds nothing of LightGBM is in use but its lock, which a child has anew.
        fork::allow_during(|| ());
        stopped_at = stopping.observe(&last)?;
        if stopped_at.is_some() {
            break;
        }
    }
    let tried = last.done;
    let kept = stopped_at.or_else(|| stopping.best()).unwrap_or(last);
    Ok(Fitted {
        model: without_thread_count(trainer.save(kept.rounds)?),
        rounds: kept.rounds,
        stopped_early: kept.done < tried,
        metrics: named(&trainer, &kept.metrics).collect(),
    })
}

fn with_defaults(task: &TrainingTask) -> Result<Params> {
    let mut params = task.params.clone();
    choose_metrics(&mut params);
    params.set_default("deterministic", true);
    choose_histograms(&mut params, task.train.weight.is_some())?;
    params.set("verbosity", -1);
    if !task.categorical.is_empty() {
        let positions: Vec<_> = task.categorical.iter().map(usize::to_string).collect();
        params.set("categorical_feature", positions.join(","));
    }
    Ok(params)
}

/// Left to itself, LightGBM chooses how to build histograms by timing both ways.
///
/// Row-wise is the faster, but sums one part for each thread. Gradients of like size add up
/// exactly, so that seldom shows; with widely spread weights it does. Column-wise sums in row
/// order, as long as no feature is stored sparsely.
fn choose_histograms(params: &mut Params, is_weighted: bool) -> Result<()> {
    let by_row = params.parsed::<bool>("force_row_wise", "true or false")?;
    let by_column = params.parsed("force_col_wise", "true or false")?;
    if by_column.or(by_row.map(|by_row| !by_row)).unwrap_or(is_weighted) {
        params.set_default("force_col_wise", true);
        params.set_default("is_enable_sparse", false);
    } else {
        params.set_default("force_row_wise", true);
    }
    Ok(())
}

/// The model lists its parameters, and this one describes the machine rather than the model.
fn without_thread_count(mut model: String) -> String {
    const KEY: &str = "\n[num_threads: ";
    if let Some(start) = model.rfind(KEY).map(|line| line + KEY.len())
        && let Some(length) = model[start..].find(']')
    {
        model.replace_range(start..start + length, "0");
    }
    model
}
