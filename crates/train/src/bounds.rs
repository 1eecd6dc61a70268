//! Mistakes that would make LightGBM index out of bounds, or abort the process.

use skewless_core::{Error, Result};

use crate::job::Job;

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
    check_held_out_classes(job)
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

/// The objective checks the training labels, but nothing checks those that the metrics read.
fn check_held_out_classes(job: &Job) -> Result<()> {
    let classes: u32 = job.params.parsed("num_class", "a whole number")?.unwrap_or(1);
    let labels = job.holdout.filter(|_| classes > 1).map_or(&[][..], |holdout| holdout.label);
    match labels.iter().find(|label| !(0.0..classes as f32).contains(label)) {
        Some(stray) => Err(Error::input(format!(
            "the held-out rows have the label {stray}, which is not one of the {classes} classes"
        ))),
        None => Ok(()),
    }
}
