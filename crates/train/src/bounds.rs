//! Mistakes that would make LightGBM index out of bounds, or abort the process.

use skewless_core::{Error, Result};

use crate::params::Params;
use crate::task::TrainingTask;

pub fn check_bounds(task: &TrainingTask) -> Result<()> {
    let features = task.names.len();
    if let Some(stray) = task.categorical.iter().find(|&&feature| feature >= features) {
        return Err(Error::definition(format!("there is no feature {stray} to be categorical")));
    }
    let groups = task.params.get("interaction_constraints").unwrap_or_default();
    let mut members = groups.split(['[', ']', ',']).filter(|item| !item.is_empty());
    if let Some(stray) = members.find(|item| !item.parse().is_ok_and(|at: usize| at < features)) {
        return Err(Error::definition(format!(
            "LightGBM's `interaction_constraints` names feature {stray} of {features}"
        ))
        .hint("features are counted from 0"));
    }
    check_monotone_constraints(task)?;
    // LightGBM's learner of linear trees reads quantized gradients that it never computes.
    if task.params.is_on("linear_tree") && task.params.is_on("use_quantized_grad") {
        let message = "LightGBM can't have both `linear_tree` and `use_quantized_grad`";
        return Err(Error::definition(message).hint("keep one of them"));
    }
    // `multiclassova` takes any training label, but this metric counts them by class.
    if task.params.metrics().any(|metric| metric == "auc_mu")
        && task.params.get("objective") == Some("multiclassova")
    {
        check_classes(task.params, task.train.label, "the training rows")?;
    }
    task.holdout.map_or(Ok(()), |rows| check_classes(task.params, rows.label, "the held-out rows"))
}

fn check_monotone_constraints(task: &TrainingTask) -> Result<()> {
    let Some(list) = task.params.get("monotone_constraints") else { return Ok(()) };
    let (signs, features) = (list.split(',').collect::<Vec<_>>(), task.names.len());
    if signs.len() != features || signs.iter().any(|sign| !["-1", "0", "1"].contains(sign)) {
        return Err(Error::definition(format!(
            "LightGBM's `monotone_constraints` needs -1, 0 or 1 for each of the {features} features"
        )));
    }
    match task.categorical.iter().find(|&&feature| signs[feature] != "0") {
        Some(&feature) => Err(Error::definition(format!(
            "`{}` is categorical, so its entry in `monotone_constraints` must be 0",
            task.names[feature]
        ))),
        None => Ok(()),
    }
}

/// Metrics of several classes use a label as an index, and nothing in LightGBM checks it for them.
pub fn check_classes(params: &Params, labels: &[f32], rows: &str) -> Result<()> {
    let classes = params.classes()?;
    let is_stray = |label: &&f32| !(0.0..f64::from(classes)).contains(&f64::from(**label));
    match labels.iter().filter(|_| classes > 1).find(is_stray) {
        Some(stray) => Err(Error::input(format!(
            "{rows} have the label {stray}, which is not one of the {classes} classes"
        ))),
        None => Ok(()),
    }
}
