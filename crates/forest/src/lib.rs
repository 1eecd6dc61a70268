//! Scores LightGBM text models without LightGBM, to the same bits.
//!
//! Matrices are column-major (`features[feature * rows + row]`), with NaN for a missing value.
//! Scores are row-major (`out[row * outputs + output]`).
//! `docs/internals/forest.md` explains the kernels.

mod blocks;
mod cover;
mod engine;
mod feature_info;
mod features;
mod link;
mod masks;
mod quadrature;
mod ranks;
mod shap;
mod text;
mod tree;
mod tuning;
mod walk;

use std::sync::OnceLock;

use skewless_core::Result;

pub use crate::cover::Cover;
use crate::engine::Engine;
pub use crate::engine::Scratch;
pub use crate::feature_info::FeatureInfo;
pub use crate::features::Importance;
use crate::features::Usage;
use crate::shap::Explainer;
use crate::text::Header;
use crate::tree::{Missing, Rule, Tree};
pub use crate::tuning::{InstructionSet, Tuning};

/// A booster, ready to score.
pub struct Forest {
    header: Header,
    features: Vec<Usage>,
    trees: Vec<Tree>,
    split_count: usize,
    engine: Engine,
    /// Built when it is first asked for.
    explainer: OnceLock<Result<Explainer>>,
}

impl Forest {
    /// Reads the text that LightGBM's `save_model` writes. Damaged text is an error.
    pub fn parse(text: &str) -> Result<Forest> {
        Forest::parse_with(text, Tuning::default())
    }

    pub fn parse_with(text: &str, tuning: Tuning) -> Result<Forest> {
        let read = || {
            let (header, trees) = text::parse(text)?;
            let features = features::survey(&trees, &header.feature_names)?;
            let engine = Engine::new(&trees, header.outputs, &features, tuning);
            let split_count = trees.iter().map(|tree| tree.splits.len()).sum();
            Ok(Forest { header, features, trees, split_count, engine, explainer: OnceLock::new() })
        };
        read().map_err(|error: skewless_core::Error| error.context("can't read the LightGBM model"))
    }

    pub fn feature_names(&self) -> &[String] {
        &self.header.feature_names
    }

    /// How many scores a row has: one, or one for each class.
    pub fn outputs(&self) -> usize {
        self.header.outputs
    }

    /// The objective's bare name, which is `custom` if the model states none.
    pub fn objective(&self) -> &str {
        &self.header.objective
    }

    pub fn tree_count(&self) -> usize {
        self.trees.len()
    }

    pub fn split_count(&self) -> usize {
        self.split_count
    }

    /// The most splits between a root and a leaf.
    pub fn depth(&self) -> usize {
        self.trees.iter().map(Tree::depth).max().unwrap_or(0)
    }

    /// Whether a feature is declared categorical, or has categorical splits.
    pub fn is_categorical(&self, feature: usize) -> bool {
        self.features[feature].has_categorical_splits
            || self.declared_categorical().contains(&feature)
    }

    /// The features that the `categorical_feature` parameter lists, in order.
    pub fn declared_categorical(&self) -> &[usize] {
        &self.header.declared_categorical
    }

    /// Whether any tree reads a feature.
    pub fn reads(&self, feature: usize) -> bool {
        let usage = &self.features[feature];
        usage.has_categorical_splits || usage.is_in_linear_leaves || !usage.thresholds.is_empty()
    }

    /// A training parameter, by its main name, if the model lists a value for it.
    pub fn parameter(&self, name: &str) -> Option<&str> {
        self.header.parameters.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// The JSON in which LightGBM's Python package keeps the categories of pandas columns.
    pub fn pandas_categorical(&self) -> Option<&str> {
        self.header.pandas_categorical.as_deref()
    }

    /// One for each feature.
    pub fn importances(&self) -> Vec<Importance> {
        self.features.iter().map(|usage| usage.importance).collect()
    }

    /// The distinct thresholds of a feature's splits, sorted. They may be huge or infinite. A
    /// categorical feature has none.
    pub fn thresholds(&self, feature: usize) -> &[f64] {
        &self.features[feature].thresholds
    }

    /// The categories that a feature's splits list, sorted. Any other scores as a missing value does.
    pub fn categories(&self, feature: usize) -> &[u32] {
        &self.features[feature].categories
    }

    /// The values that a feature had in training.
    pub fn feature_info(&self, feature: usize) -> &FeatureInfo {
        self.header.feature_infos.get(feature).unwrap_or(&FeatureInfo::Nothing)
    }

    /// Whether a feature is split as a number that was never missing, so that a null counts as zero.
    pub fn was_never_missing(&self, feature: usize) -> bool {
        let splits = self.trees.iter().flat_map(|tree| &tree.splits);
        let mut own = splits.filter(|split| split.feature == feature).peekable();
        own.peek().is_some()
            && own.all(|split| matches!(split.rule, Rule::Above { missing: Missing::Nothing, .. }))
    }

    /// How many training rows went each way at the splits of the first trees.
    pub fn cover(&self) -> Cover<'_> {
        Cover::new(&self.trees, self.features.len())
    }

    /// The kernels and the instruction set in use, in words.
    pub fn kernel(&self) -> String {
        self.engine.describe()
    }

    /// Writes LightGBM's raw scores, bit for bit. A row's scores don't depend on the other rows.
    ///
    /// # Panics
    ///
    /// If `features` or `out` doesn't hold exactly `rows` rows.
    pub fn predict_raw(
        &self,
        features: &[f64],
        rows: usize,
        out: &mut [f64],
        scratch: &mut Scratch,
    ) {
        assert_eq!(features.len(), rows * self.features.len(), "`features` has the wrong size");
        assert_eq!(out.len(), rows * self.outputs(), "`out` has the wrong size");
        self.engine.score(features, rows, out, scratch);
    }

    /// Writes LightGBM's `pred_contrib`: for each row and then each output, every feature's
    /// contribution and then the base value, which add up to the raw score. Linear trees are refused.
    ///
    /// # Panics
    ///
    /// If `features` or `out` doesn't hold exactly `rows` rows.
    pub fn contributions(&self, features: &[f64], rows: usize, out: &mut [f64]) -> Result<()> {
        let (inputs, outputs) = (self.features.len(), self.outputs());
        assert_eq!(features.len(), rows * inputs, "`features` has the wrong size");
        assert_eq!(out.len(), rows * outputs * (inputs + 1), "`out` has the wrong size");
        let explainer = self.explainer.get_or_init(|| Explainer::new(&self.trees, outputs, inputs));
        let explainer =
            explainer.as_ref().map_err(|error| error.clone().context("can't explain the model"))?;
        explainer.explain(self.engine.instruction_set.level, features, rows, out);
        Ok(())
    }

    /// Turns raw scores into predictions.
    pub fn link(&self, out: &mut [f64]) {
        // LightGBM's raw score for a random forest is the sum: only its prediction is averaged.
        if self.header.average_output {
            let rounds = (self.tree_count() / self.outputs()) as f64;
            link::map(out, |sum| sum / rounds);
        }
        self.header.link.apply(out, self.outputs());
    }
}
