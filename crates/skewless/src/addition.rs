//! The columns that `dataset` and `score` add to their rows, on one machine or on many.

use skewless_core::{Column, Type, Value};
use skewless_model::{Bundle, Executor, Run, Scores};

use crate::Scale;

#[derive(Clone, Copy)]
pub(crate) enum Addition<'a> {
    Features(&'a Executor),
    Scores(&'a Bundle, Scale),
}

impl<'a> Addition<'a> {
    pub fn executor(self) -> &'a Executor {
        match self {
            Addition::Features(executor) => executor,
            Addition::Scores(bundle, _) => bundle.executor(),
        }
    }

    pub fn columns(self) -> Vec<(String, Type)> {
        match self {
            Addition::Features(executor) => executor
                .plan()
                .features
                .iter()
                .map(|feature| (feature.name.clone(), feature.ty))
                .collect(),
            Addition::Scores(bundle, _) => bundle
                .encoding
                .prediction_names()
                .into_iter()
                .map(|name| (name, Type::Float))
                .collect(),
        }
    }

    /// From a finished run of the executor.
    pub fn compute(self, run: &Run) -> Vec<Column> {
        let Addition::Scores(bundle, scale) = self else {
            return self.executor().features(run).cloned().collect();
        };
        let (mut scores, outputs) = (Scores::default(), bundle.scorer().forest().outputs());
        bundle.scorer().score(run, scale == Scale::Raw, &mut scores);
        let column = |output: usize| {
            scores.values[output..].iter().step_by(outputs).map(|&x| Value::Float(x))
        };
        (0..outputs).map(|output| Column::of(Type::Float, column(output))).collect()
    }
}
