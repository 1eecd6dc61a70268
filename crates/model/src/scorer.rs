//! From a finished run to predictions: encode its features, then walk the forest.

use skewless_core::plan::{Plan, Slot};
use skewless_core::{Error, Result};
use skewless_forest::{Forest, Scratch};

use crate::{Encoder, Encoding, Run};

pub struct Scorer {
    forest: Forest,
    encoder: Encoder,
    slots: Vec<Slot>,
}

/// Scores, a row after another, and the buffers that they were computed in.
#[derive(Default)]
pub struct Scores {
    pub values: Vec<f64>,
    matrix: Vec<f64>,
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
        Ok(Scorer { forest, encoder, slots })
    }

    pub fn forest(&self) -> &Forest {
        &self.forest
    }

    /// Adds the run's predictions to `scores`, or its raw scores from before the objective's link.
    pub fn score(&self, run: &Run, raw: bool, scores: &mut Scores) {
        let (rows, start) = (run.rows(), scores.values.len());
        scores.matrix.resize(rows * self.slots.len(), 0.0);
        for (input, (&slot, numbers)) in
            self.slots.iter().zip(scores.matrix.chunks_exact_mut(rows)).enumerate()
        {
            self.encoder.encode(input, run.column(slot), numbers);
        }
        scores.values.resize(start + rows * self.forest.outputs(), 0.0);
        let added = &mut scores.values[start..];
        self.forest.predict_raw(&scores.matrix, rows, added, &mut scores.scratch);
        if !raw {
            self.forest.link(added);
        }
    }
}
