//! Mistakes that would make LightGBM index out of bounds, or abort the process.

use skewless_core::{Error, Result};

use crate::job::Job;
use crate::params::Params;

pub fn check_bounds(job: &Job) -> Result<()> {
    let features = job.names.len();
    if let Some(stray) = job.categorical.iter().find(|&&feature| feature >= features) {
        return Err(Error::definition(format!("there is no feature {stray} to be categorical")));
    }
    let groups = job.params.get("interaction_constraints").unwrap_or_default();
    let mut members = groups.split(['[', ']', ',']).filter(|item| !item.is_empty());
    if let Some(stray) = members.find(|item| !item.parse().is_ok_and(|at: usize| at < features)) {
        return Err(Error::definition(format!(
            "LightGBM's `interaction_constraints` names feature {stray} of {features}"
        ))
        .hint("features are counted from 0"));
    }
    check_monotone_constraints(job)?;
    // LightGBM's learner of linear trees reads quantized gradients that it never computes.
    if job.params.is_on("linear_tree") && job.params.is_on("use_quantized_grad") {
        let message = "LightGBM can't have both `linear_tree` and `use_quantized_grad`";
        return Err(Error::definition(message).hint("keep one of them"));
    }
    // `multiclassova` takes any training label, but this metric counts them by class.
    if job.params.metrics().any(|metric| metric == "auc_mu")
        && job.params.get("objective") == Some("multiclassova")
    {
        check_classes(job.params, job.train.label, "the training rows")?;
    }
    job.holdout.map_or(Ok(()), |rows| check_classes(job.params, rows.label, "the held-out rows"))
}

fn check_monotone_constraints(job: &Job) -> Result<()> {
    let Some(list) = job.params.get("monotone_constraints") else { return Ok(()) };
    let (signs, features) = (list.split(',').collect::<Vec<_>>(), job.names.len());
    if signs.len() != features || signs.iter().any(|sign| !["-1", "0", "1"].contains(sign)) {
        return Err(Error::definition(format!(
            "LightGBM's `monotone_constraints` needs -1, 0 or 1 for each of the {features} features"
        )));
    }
    match job.categorical.iter().find(|&&feature| signs[feature] != "0") {
        Some(&feature) => Err(Error::definition(format!(
            "`{}` is categorical, so its entry in `monotone_constraints` must be 0",
            job.names[feature]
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
