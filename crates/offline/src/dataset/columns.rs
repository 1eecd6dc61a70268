//! The columns that `dataset` and `score` add to their rows, on one machine or on many.

use skewless_core::{Batch, Column, Type, Value};
use skewless_io::{Binder, Cells, Chunk, arrow_field};
use skewless_model::{Bundle, Executor, Run, Scores};

use super::Scale;

#[derive(Clone, Copy)]
pub enum Addition<'a> {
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

    /// A bundle has been through the checks for data leakage already, when it was fitted.
    pub fn is_for_training(self) -> bool {
        matches!(self, Addition::Features(_))
    }

    /// Whether these are scores for rows that have no column for their time.
    pub fn is_as_of_now(self, binder: &Binder) -> bool {
        let time = self.executor().plan().time;
        !self.is_for_training() && time.is_some_and(|time| binder.position(time).is_none())
    }

    pub fn say_if_as_of_now(self, binder: &Binder) {
        let plan = self.executor().plan();
        if let Some(time) = plan.time.filter(|_| plan.now && self.is_as_of_now(binder)) {
            let (rows, time) = (binder.origin(), &plan.fields[time].name);
            tracing::warn!("{rows} has no column `{time}`, so every row is scored as of now");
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

/// Where a column of the result comes from.
#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    Given(usize),
    Field(usize),
    Added(usize),
}

impl Origin {
    pub fn cells<'a>(self, chunk: &'a Chunk, fields: &'a Batch, added: &'a [Column]) -> Cells<'a> {
        match self {
            Origin::Given(column) => Cells::Given(chunk.given.column(column)),
            Origin::Field(field) => Cells::Computed(&fields.columns[field]),
            Origin::Added(column) => Cells::Computed(&added[column]),
        }
    }
}

/// An input column that has a result's name shows that result: the output never disagrees with the model.
pub fn lay_out(
    addition: Addition<'_>,
    binder: &Binder,
    is_typed: bool,
) -> Vec<(arrow_schema::Field, Origin)> {
    let (fields, additions) = (&addition.executor().plan().fields, addition.columns());
    let added =
        |index: usize| (arrow_field(&additions[index].0, additions[index].1), Origin::Added(index));
    let mut columns = Vec::new();
    for (position, given) in binder.schema().fields().iter().enumerate() {
        let field = (0..fields.len()).find(|&field| binder.position(field) == Some(position));
        let name = field.map_or(given.name(), |field| &fields[field].name);
        columns.push(match (additions.iter().position(|(added, _)| added == name), field) {
            (Some(index), Some(_)) => added(index),
            (Some(index), None) => {
                tracing::warn!("{} already has a column `{name}`: the output holds the newly computed one in its place", binder.origin());
                added(index)
            }
            (None, Some(field)) if is_typed && binder.is_csv() => (arrow_field(name, fields[field].ty), Origin::Field(field)),
            (None, _) => (given.as_ref().clone().with_name(name), Origin::Given(position)),
        });
    }
    let rest: Vec<_> =
        (0..additions.len()).map(added).filter(|column| !columns.contains(column)).collect();
    columns.into_iter().chain(rest).collect()
}
