//! Some labelled rows without their features: all that metrics need.

use std::collections::BTreeMap;

use skewless_core::Result;
use skewless_train::{Examples, Params};

use super::holdout::Subset;
use super::label::Label;
use super::training_rows::TrainingRows;

pub(super) type Metrics = Vec<(String, f64)>;

pub(super) struct Targets {
    pub part: Subset,
    /// Each row's number in the input.
    pub numbers: Vec<u32>,
    pub label: Vec<f32>,
    /// What was taken off each label.
    pub offset: f64,
    weight: Option<Vec<f32>>,
}

impl Targets {
    pub fn new(given: &TrainingRows, label: &Label, part: Subset) -> Result<Targets> {
        Ok(Targets {
            numbers: part.rows.iter().map(|&row| given.number(row)).collect(),
            label: part.pick(&label.values),
            offset: label.offset,
            weight: given.weights()?.map(|weights| part.pick(&weights)),
            part,
        })
    }

    /// The rows as LightGBM takes them.
    pub fn examples<'a>(&'a self, features: &'a [f64]) -> Examples<'a> {
        let (weight, group_sizes) = (self.weight.as_deref(), self.part.group_sizes.as_deref());
        Examples { features, rows: self.label.len(), label: &self.label, weight, group_sizes }
    }

    /// The metrics of any model's predictions for these rows.
    pub fn measure(&self, params: &Params, predictions: &[f64]) -> Result<Metrics> {
        let centred: Vec<_> = predictions.iter().map(|x| x - self.offset).collect();
        skewless_train::measure(params, &self.examples(&[]), &centred)
    }
}

/// As a bundle stores them. JSON has no NaN.
pub(super) fn stored(metrics: Metrics) -> BTreeMap<String, Option<f64>> {
    metrics.into_iter().map(|(name, value)| (name, value.is_finite().then_some(value))).collect()
}
