//! The result's columns, laid out as on one machine.

use std::sync::Arc;

use skewless_core::{Column, Result, Type, Value};
use skewless_io::{Binder, Columns, Encoder, RecordBatch, Rows, Schema, SchemaRef};
use skewless_model::{Run, Scores};

use super::Job;
use super::blocks::Replayed;
use crate::Scale;
use crate::offline::{self, Source, lay_out};

/// One column of the result.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ResultColumn {
    /// The input's column at this position.
    Given(usize),
    Added(Type),
}

pub(super) struct Layout {
    schema: SchemaRef,
    sources: Vec<Source>,
}

impl Job {
    /// The result's columns by name, for input rows of this schema.
    pub fn result_columns(&self, schema: SchemaRef) -> Result<Vec<(String, ResultColumn)>> {
        let Layout { schema, sources } = self.lay_out(&*self.bind(schema)?);
        let (fields, added) = (&self.executor.plan().fields, self.added());
        let column = |source: Source| match source {
            Source::Given(position) => ResultColumn::Given(position),
            Source::Field(field) => ResultColumn::Added(fields[field].ty),
            Source::Added(index) => ResultColumn::Added(added[index].1),
        };
        let names = schema.fields().iter().map(|field| field.name().clone());
        Ok(names.zip(sources.into_iter().map(column)).collect())
    }

    pub(super) fn bind(&self, schema: SchemaRef) -> Result<Arc<Binder>> {
        let fields = &self.executor.plan().fields;
        Ok(Rows::Frame(schema, Vec::new()).open(fields, Columns::All)?.binder)
    }

    pub(super) fn lay_out(&self, binder: &Binder) -> Layout {
        let job = offline::Job {
            executor: &self.executor,
            added: self.added(),
            compute: &|run| self.compute(run),
            defaults_to_now: self.scoring.is_some(),
        };
        let (fields, sources): (Vec<_>, _) = lay_out(&job, binder, true).into_iter().unzip();
        Layout { schema: Arc::new(Schema::new(fields)), sources }
    }

    /// The result's rows for a block that has all its answers.
    pub(super) fn result(&self, layout: &Layout, block: &Replayed) -> Result<RecordBatch> {
        let added = self.compute(&block.run);
        let sources = layout.sources.iter();
        let cells: Vec<_> =
            sources.map(|source| source.cells(&block.chunk, &block.fields, &added)).collect();
        Encoder::for_frames(layout.schema.clone()).frame(block.fields.rows, &cells)
    }

    fn added(&self) -> Vec<(String, Type)> {
        let features = self.executor.plan().features.iter();
        match self.scoring.as_ref().map(|scoring| &scoring.bundle.encoding.classes[..]) {
            None => features.map(|feature| (feature.name.clone(), feature.ty)).collect(),
            Some([]) => vec![("prediction".to_owned(), Type::Float)],
            Some(classes) => {
                classes.iter().map(|class| (format!("prediction_{class}"), Type::Float)).collect()
            }
        }
    }

    fn compute(&self, run: &Run) -> Vec<Column> {
        let Some(scoring) = &self.scoring else {
            return self.executor.features(run).cloned().collect();
        };
        let (scorer, mut scores) = (scoring.bundle.scorer(), Scores::default());
        scorer.score(run, scoring.scale == Scale::Raw, &mut scores);
        let outputs = scorer.forest().outputs();
        let column = |output: usize| {
            let values = scores.values[output..].iter().step_by(outputs);
            Column::of(Type::Float, values.map(|&x| Value::Float(x)))
        };
        (0..outputs).map(column).collect()
    }
}
