//! The columns that `dataset` and `score` add to their rows, on one machine or on many.

use skewless_core::{Column, Type, Value};
use skewless_io::Binder;
use skewless_model::{Bundle, Executor, Run, Scores};

use super::Scale;

#[derive(Clone, Copy)]
pub enum AddedColumns<'a> {
    Features(&'a Executor),
    Scores(&'a Bundle, Scale),
}

impl<'a> AddedColumns<'a> {
    pub fn executor(self) -> &'a Executor {
        match self {
            AddedColumns::Features(executor) => executor,
            AddedColumns::Scores(bundle, _) => bundle.executor(),
        }
    }

    pub fn bundle(self) -> Option<&'a Bundle> {
        if let AddedColumns::Scores(bundle, _) = self { Some(bundle) } else { None }
    }

    /// A bundle has been through the checks for data leakage already, when it was fitted.
    pub fn is_for_training(self) -> bool {
        matches!(self, AddedColumns::Features(_))
    }

    /// Whether these are scores for rows that have no column for their time.
    pub fn is_as_of_now(self, binder: &Binder) -> bool {
        let time = self.executor().plan().time;
        !self.is_for_training() && time.is_some_and(|time| binder.position(time).is_none())
    }

    /// The name of the time column, if the rows lack it and the model lets the present stand in.
    pub fn time_taken_as_now(self, binder: &Binder) -> Option<&'a str> {
        let plan = self.executor().plan();
        let time = plan.time.filter(|_| plan.now && self.is_as_of_now(binder))?;
        Some(&plan.fields[time].name)
    }

    pub fn say_if_as_of_now(self, binder: &Binder) {
        if let Some(time) = self.time_taken_as_now(binder) {
            let rows = binder.origin();
            tracing::warn!("{rows} has no column `{time}`, so every row is scored as of now");
        }
    }

    pub fn columns(self) -> Vec<(String, Type)> {
        match self {
            AddedColumns::Features(executor) => executor
                .plan()
                .features
                .iter()
                .map(|feature| (feature.name.clone(), feature.ty))
                .collect(),
            AddedColumns::Scores(bundle, _) => bundle
                .encoding
                .prediction_names()
                .into_iter()
                .map(|name| (name, Type::Float))
                .collect(),
        }
    }

    /// From a finished run of the executor.
    pub fn compute(self, run: &Run) -> Vec<Column> {
        let AddedColumns::Scores(bundle, scale) = self else {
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

/// Where a column of the result gets its values.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Provenance {
    /// The input's column at this position, as it was given.
    Given(usize),
    /// One of the plan's fields, converted to its type.
    Field(usize),
    /// One of the [`AddedColumns`].
    Added(usize),
}

#[derive(Clone, PartialEq)]
pub(super) struct LaidOut {
    pub field: arrow_schema::Field,
    pub provenance: Provenance,
    /// If it is masked, the type that its values are read as first.
    pub masked: Option<Type>,
}
