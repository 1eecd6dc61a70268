//! A `[models.NAME]` section.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Declared;
use super::values::setting_text;
use crate::time::{Epoch, Period};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Model {
    #[serde(rename = "use", skip_serializing)]
    pub uses: Vec<String>,
    pub request: BTreeMap<String, Declared>,
    pub time: Option<String>,
    /// Whether a request may leave out its time. If it isn't stated, `fit` decides.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub now: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub epoch: Option<Epoch>,
    pub label: Option<String>,
    /// The label's values, in the order of the outputs. Of two, a binary model predicts the second.
    #[serde(skip_serializing)]
    pub classes: Vec<toml::Value>,
    pub weight: Option<String>,
    pub group: Option<String>,
    /// The share of the rows held out for early stopping and metrics.
    pub holdout: Option<f64>,
    /// How many such shares are held out in turn, each from a fit on the rows before it.
    #[serde(skip_serializing)]
    pub folds: Option<usize>,
    /// Whether to train again on all the rows, once the held-out ones have been measured.
    #[serde(skip_serializing)]
    pub refit: bool,
    pub features: Vec<String>,
    pub categorical: Vec<String>,
    /// Features whose values may lie far from those that an adopted booster was trained on.
    #[serde(skip_serializing)]
    pub drifting: Vec<String>,
    pub overridable: Vec<String>,
    pub lookups: BTreeMap<String, Lookup>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub outcomes: BTreeMap<String, Outcome>,
    pub derive: BTreeMap<String, String>,
    pub lightgbm: BTreeMap<String, toml::Value>,
    /// What a fit's metrics must satisfy, such as `auc >= current - 0.01`.
    #[serde(skip_serializing)]
    pub gates: Vec<String>,
    pub owner: Option<String>,
    pub description: Option<String>,
    pub tags: Vec<String>,
}

impl Model {
    /// The share of the rows that each fold holds out.
    pub fn holdout(&self) -> f64 {
        self.holdout.unwrap_or(1.0 / (self.folds.unwrap_or(1).max(4) as f64 + 1.0))
    }

    /// Whether it computes the value of this name, which its rows then needn't have.
    pub fn computes(&self, name: &str) -> bool {
        let is_of = |alias: &String| name.strip_prefix(alias).is_some_and(|it| it.starts_with('.'));
        let is_of_outcome = self.outcomes.keys().any(is_of);
        !self.request.contains_key(name) && (self.derive.contains_key(name) || is_of_outcome)
    }

    /// The `classes`, as text.
    pub fn class_names(&self) -> Vec<String> {
        let name =
            |class: &toml::Value| class.as_str().map_or_else(|| class.to_string(), Into::into);
        self.classes.iter().map(name).collect()
    }

    /// The `lightgbm` settings, spelt as LightGBM reads them.
    pub fn lightgbm_settings(&self) -> Vec<(String, String)> {
        self.lightgbm.iter().map(|(name, value)| (name.clone(), setting_text(value))).collect()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lookup {
    pub table: String,
    /// The model's name for each of the table's keys, where the two differ.
    #[serde(default)]
    pub on: BTreeMap<String, String>,
    pub reduce: Option<Reduce>,
}

/// A lookup that looks ahead, for a label.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Outcome {
    pub table: String,
    #[serde(default)]
    pub on: BTreeMap<String, String>,
    pub within: Period,
    /// Whether a row at the very time counts. Unstated, it doesn't, unless most rows have one.
    pub inclusive: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Reduce {
    Avg,
}
