//! What a bundle records of its fit.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::Shares;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Training {
    /// Whether the booster was trained elsewhere.
    pub adopted: bool,
    /// The rows used, those held out among them.
    pub rows: usize,
    pub held_out: usize,
    /// The rows before those, that weren't trained on since their outcomes reach into that time.
    #[serde(default)]
    pub purged: usize,
    /// The rows left out for a null label.
    pub unlabelled: usize,
    /// Those of them whose outcomes may still change.
    #[serde(default)]
    pub immature: usize,
    pub rounds: usize,
    pub stopped_early: bool,
    /// Whether it was trained again on all the rows, after its metrics were taken.
    #[serde(default)]
    pub is_refitted: bool,
    /// Oldest first, if there were several. The last is the one that `metrics` are of.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub folds: Vec<Fold>,
    /// How many labelled rows an adopted booster was measured on. It may have been trained on them.
    #[serde(default)]
    pub measured_on: usize,
    /// Why an adopted booster has no metrics.
    #[serde(default)]
    pub unmeasured: Option<String>,
    /// On the rows held out, or those of `measured_on`. `None` where the metric has no finite value.
    pub metrics: BTreeMap<String, Option<f64>>,
    /// By alias.
    pub lookups: BTreeMap<String, Shares>,
    /// The tables without a time that a model with one reads. They hold today's values for every row.
    pub static_tables: Vec<String>,
    /// An adopted booster's mean prediction and the mean label, if they aren't on one scale.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub off_scale: Option<[f64; 2]>,
    #[serde(default)]
    pub suspects: Vec<Suspect>,
}

/// A fit on the rows before a time, measured on those that follow.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Fold {
    pub trained_on: usize,
    pub held_out: usize,
    /// The times of the first and the last row held out.
    pub from: String,
    pub to: String,
    pub rounds: usize,
    pub metrics: BTreeMap<String, Option<f64>>,
}

impl Training {
    /// How many rows the bundle's booster was trained on.
    pub fn trained_on(&self) -> usize {
        if self.is_refitted { self.rows } else { self.rows - self.held_out - self.purged }
    }

    /// What a reader must know before trusting the metrics, a sentence each.
    pub fn cautions(&self) -> Vec<String> {
        let seen = "The booster may have been trained on the rows that it was measured on, which \
                    would flatter its metrics.";
        let seen = (self.measured_on > 0).then(|| seen.to_owned());
        let unmeasured = self.unmeasured.iter().map(|why| format!("It has no metrics: {why}."));
        let undefined = self.metrics.iter().filter(|(_, value)| value.is_none()).map(|(name, _)| {
            format!(
                "`{name}` is undefined on the rows measured, as when they lack a class or all have \
                 one label."
            )
        });
        let off_scale = self.off_scale.map(|means| {
            let [prediction, label] = means.map(|x| format!("{x:.3e}").parse().unwrap_or(x));
            format!(
                "Its predictions average {prediction} and the labels {label}. If it was \
                 trained on the label's logarithm or in other units, so are its scores."
            )
        });
        let suspects = self.suspects.iter().map(Suspect::to_string);
        unmeasured.chain(undefined).chain(off_scale).chain(seen).chain(suspects).collect()
    }
}

/// A feature that tells the model nothing or too much, or isn't quite what an adopted booster saw.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Suspect {
    pub feature: String,
    #[serde(flatten)]
    pub reason: Reason,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "reason", rename_all = "snake_case")]
pub enum Reason {
    AllNull,
    Constant,
    /// A table from this feature's values to the label reaches this on rows that it wasn't made from.
    PredictsLabel {
        metric: String,
        value: f64,
    },
    /// This share of the rows is null, and the booster saw no null.
    NeverNull {
        share: f64,
    },
    /// This share of the rows has a category that the booster didn't see.
    Unseen {
        share: f64,
    },
    /// The rows lie within the booster's range, but far above most of what it saw.
    Larger,
}

impl fmt::Display for Suspect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Feature `{}` ", self.feature)?;
        match &self.reason {
            Reason::AllNull => f.write_str("is null in every row, so it tells the model nothing."),
            Reason::Constant => f.write_str("is constant, so it tells the model nothing."),
            Reason::PredictsLabel { metric, value } => write!(
                f,
                "predicts the label almost alone ({metric} {value:.3}). If it isn't known until \
                 the label is, that is data leakage."
            ),
            Reason::NeverNull { share } => write!(
                f,
                "is null in {:.0}% of the rows. The booster saw no null, and reads one as 0.",
                share * 100.0
            ),
            Reason::Unseen { share } => write!(
                f,
                "has a category that the booster didn't see in {:.0}% of the rows, which score as \
                 nulls do.",
                share * 100.0
            ),
            Reason::Larger => f.write_str(
                "is several times larger than in most training rows. Unless these rows are one \
                 segment, check its units.",
            ),
        }
    }
}
