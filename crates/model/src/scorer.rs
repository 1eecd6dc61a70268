//! From a finished run to predictions: encode its features, then walk the forest.

use skewless_core::plan::{Plan, Slot};
use skewless_core::{Error, Result};
use skewless_forest::{Forest, Scratch};

use crate::{Encoder, Encoding, Run};

pub struct Scorer {
    forest: Forest,
    encoder: Encoder,
    pub(crate) slots: Vec<Slot>,
    /// How many the plan has.
    features: usize,
}

/// Scores, a row after another, and the buffers that they were computed in.
#[derive(Default)]
pub struct Scores {
    pub values: Vec<f64>,
    pub contributions: Vec<f64>,
    /// The last run's numbers, an input after another.
    pub(crate) matrix: Vec<f64>,
    scratch: Scratch,
}

impl Scorer {
    pub fn new(forest: Forest, encoding: &Encoding, plan: &Plan) -> Result<Scorer> {
        let encoder = Encoder::new(encoding, plan)?;
        if encoder.inputs() != forest.feature_names().len()
            || encoding.classes.len().max(1) != forest.outputs()
        {
            return Err(Error::bundle("the encoding doesn't fit the booster"));
        }
        let slots = encoder.features().map(|feature| plan.features[feature].slot).collect();
        Ok(Scorer { forest, encoder, slots, features: plan.features.len() })
    }

    pub fn forest(&self) -> &Forest {
        &self.forest
    }

    pub fn encoder(&self) -> &Encoder {
        &self.encoder
    }

    /// The predictions for rows that are encoded already, an input after another.
    pub fn predict(&self, matrix: &[f64]) -> Vec<f64> {
        let rows = matrix.len() / self.slots.len().max(1);
        let mut predictions = vec![0.0; rows * self.forest.outputs()];
        self.forest.predict_raw(matrix, rows, &mut predictions, &mut Scratch::default());
        self.forest.link(&mut predictions);
        predictions
    }

    /// Adds the run's predictions to `scores`, or its raw scores from before the objective's link.
    pub fn score(&self, run: &Run, raw: bool, scores: &mut Scores) {
        let (rows, start) = (run.rows(), scores.values.len());
        self.encode(run, &mut scores.matrix);
        scores.values.resize(start + rows * self.forest.outputs(), 0.0);
        let added = &mut scores.values[start..];
        self.forest.predict_raw(&scores.matrix, rows, added, &mut scores.scratch);
        if !raw {
            self.forest.link(added);
        }
    }

    /// Adds to `scores`, for each row and then each output, the contribution of each of the plan's
    /// features and then the base value. A feature that the booster doesn't read contributes zero.
    pub fn explain(&self, run: &Run, scores: &mut Scores) -> Result<()> {
        let inputs = self.slots.len();
        self.encode(run, &mut scores.matrix);
        let mut by_input = vec![0.0; run.rows() * self.forest.outputs() * (inputs + 1)];
        self.forest.contributions(&scores.matrix, run.rows(), &mut by_input)?;
        for by_input in by_input.chunks_exact(inputs + 1) {
            let start = scores.contributions.len();
            scores.contributions.resize(start + self.features, 0.0);
            for (feature, contribution) in self.encoder.features().zip(by_input) {
                scores.contributions[start + feature] += contribution;
            }
            scores.contributions.push(by_input[inputs]);
        }
        Ok(())
    }

    #[inline]
    fn encode(&self, run: &Run, matrix: &mut Vec<f64>) {
        matrix.resize(run.rows() * self.slots.len(), 0.0);
        let columns = self.slots.iter().zip(matrix.chunks_exact_mut(run.rows()));
        for (input, (&slot, numbers)) in columns.enumerate() {
            self.encoder.encode(input, run.column(slot), numbers);
        }
    }
}
