//! `dataset` and `score`: input rows joined with history, each as of its own time.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Serialize;
use skewless_core::{Batch, Column, Result, Type, Value, time};
use skewless_io::{
    Binder, Cells, Chunk, Columns, Encoded, Encoder, Output, RecordBatch, Rows, Schema, SchemaRef,
    arrow_field,
};
use skewless_model::{Bundle, Executor, Run, Scores};

use crate::{Progress, Project, pipeline};

/// What `score` gives.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Scale {
    /// The objective's own: a probability, for a classifier.
    #[default]
    Prediction,
    /// The sum of the trees, before the objective's link.
    Raw,
}

#[derive(Clone, Debug, Serialize)]
pub struct Written {
    pub path: PathBuf,
    pub rows: usize,
    pub columns: usize,
}

/// The columns to add to some rows.
struct Job<'a> {
    executor: &'a Executor,
    added: Vec<(String, Type)>,
    compute: &'a (dyn Fn(&Run) -> Vec<Column> + Sync),
    /// Whether rows are as of now if the whole time column is absent.
    defaults_to_now: bool,
}

enum Destination<'a> {
    File(&'a Path),
    Frames(&'a mut Vec<RecordBatch>),
}

impl Project {
    /// Writes the input's columns, then each feature that isn't one of them.
    pub fn dataset(&self, model: &str, rows: impl Into<Rows>, out: &Path) -> Result<Written> {
        self.add_features(model, rows.into(), Destination::File(out))
    }

    /// The same in memory, as Arrow record batches. There is at least one, so that it has a schema.
    pub fn dataset_frames(&self, model: &str, rows: impl Into<Rows>) -> Result<Vec<RecordBatch>> {
        let mut frames = Vec::new();
        self.add_features(model, rows.into(), Destination::Frames(&mut frames)).map(|_| frames)
    }

    /// Writes the input's columns, then `prediction`, or `prediction_CLASS` for each of several classes.
    pub fn score(
        &self,
        bundle: &Bundle,
        rows: impl Into<Rows>,
        scale: Scale,
        out: &Path,
    ) -> Result<Written> {
        self.add_scores(bundle, rows.into(), scale, Destination::File(out))
    }

    /// The same in memory, as Arrow record batches. There is at least one, so that it has a schema.
    pub fn score_frames(
        &self,
        bundle: &Bundle,
        rows: impl Into<Rows>,
        scale: Scale,
    ) -> Result<Vec<RecordBatch>> {
        let mut frames = Vec::new();
        self.add_scores(bundle, rows.into(), scale, Destination::Frames(&mut frames))
            .map(|_| frames)
    }

    fn add_features(
        &self,
        model: &str,
        rows: Rows,
        destination: Destination<'_>,
    ) -> Result<Written> {
        self.warn_of_stale_builds();
        let executor = &Executor::new(self.plan(model)?, self.transforms()?)?;
        let added = executor
            .plan()
            .features
            .iter()
            .map(|feature| (feature.name.clone(), feature.ty))
            .collect();
        let compute = &|run: &Run| executor.features(run).cloned().collect();
        self.add_columns(
            Job { executor, added, compute, defaults_to_now: false },
            rows,
            destination,
        )
    }

    fn add_scores(
        &self,
        bundle: &Bundle,
        rows: Rows,
        scale: Scale,
        destination: Destination<'_>,
    ) -> Result<Written> {
        let added: Vec<_> = match &bundle.encoding.classes[..] {
            [] => vec![("prediction".to_owned(), Type::Float)],
            classes => {
                classes.iter().map(|class| (format!("prediction_{class}"), Type::Float)).collect()
            }
        };
        let outputs = added.len();
        let compute = &|run: &Run| {
            let mut scores = Scores::default();
            bundle.scorer().score(run, scale == Scale::Raw, &mut scores);
            let column = |output: usize| {
                Column::of(
                    Type::Float,
                    scores.values[output..].iter().step_by(outputs).map(|&x| Value::Float(x)),
                )
            };
            (0..outputs).map(column).collect()
        };
        self.add_columns(
            Job { executor: bundle.executor(), added, compute, defaults_to_now: true },
            rows,
            destination,
        )
    }

    fn add_columns(
        &self,
        job: Job<'_>,
        rows: Rows,
        mut destination: Destination<'_>,
    ) -> Result<Written> {
        let (executor, plan) = (job.executor, job.executor.plan());
        let path = if let Destination::File(path) = destination { Some(path) } else { None };
        let is_typed = !path.map_or(Ok(false), Output::is_csv)?;
        let reader = rows.open(&plan.fields, Columns::All)?;
        let binder = reader.binder.clone();
        let (schema, layout) = lay_out(&job, &binder, is_typed);
        let mut output = path.map(|path| Output::create(path, schema.clone())).transpose()?;
        let encoder =
            output.as_ref().map_or_else(|| Encoder::for_frames(schema.clone()), Output::encoder);
        let histories = self.histories(plan)?;
        let is_untimed = plan.time.is_some_and(|time| binder.position(time).is_none());
        let now = (job.defaults_to_now && is_untimed).then(time::now);

        let work = |chunk: Chunk| {
            let (batch, mut run) = (binder.convert(&chunk)?, executor.new_run());
            let started = executor.start(&mut run, &batch, 0..batch.rows, now);
            let finished = started.and_then(|()| {
                executor.finish(&mut run, |lookup, read| histories.answer(lookup, read))
            });
            finished.map_err(|error| binder.locate(&chunk, error))?;
            let added = (job.compute)(&run);
            let cells: Vec<_> =
                layout.iter().map(|source| source.cells(&chunk, &batch, &added)).collect();
            Ok((batch.rows, encoder.encode(batch.rows, &cells)?))
        };
        let mut count = 0;
        pipeline::in_order(reader, work, |(rows, encoded)| {
            count += rows;
            self.report(Progress::Computing { rows: count });
            match (&mut output, &mut destination, encoded) {
                (Some(output), _, encoded) => output.write(encoded)?,
                (None, Destination::Frames(frames), Encoded::Frame(frame)) => frames.push(frame),
                _ => unreachable!("without a file, chunks are encoded as frames"),
            }
            Ok(())
        })?;
        output.map(Output::commit).transpose()?;
        if let (Destination::Frames(frames), 0) = (destination, count) {
            frames.push(RecordBatch::new_empty(schema));
        }
        Ok(Written {
            path: path.map(Path::to_owned).unwrap_or_default(),
            rows: count,
            columns: layout.len(),
        })
    }
}

/// Where a column of the result comes from.
#[derive(Clone, Copy, PartialEq)]
enum Source {
    Given(usize),
    Field(usize),
    Added(usize),
}

impl Source {
    fn cells<'a>(self, chunk: &'a Chunk, fields: &'a Batch, added: &'a [Column]) -> Cells<'a> {
        match self {
            Source::Given(column) => Cells::Given(chunk.given.column(column)),
            Source::Field(field) => Cells::Computed(&fields.columns[field]),
            Source::Added(column) => Cells::Computed(&added[column]),
        }
    }
}

/// An input column that has a result's name shows that result: the output never disagrees with the model.
fn lay_out(job: &Job<'_>, binder: &Binder, is_typed: bool) -> (SchemaRef, Vec<Source>) {
    let fields = &job.executor.plan().fields;
    let added =
        |index: usize| (arrow_field(&job.added[index].0, job.added[index].1), Source::Added(index));
    let mut columns = Vec::new();
    for (position, given) in binder.schema().fields().iter().enumerate() {
        let field = (0..fields.len()).find(|&field| binder.position(field) == Some(position));
        let name = field.map_or(given.name(), |field| &fields[field].name);
        columns.push(match (job.added.iter().position(|(added, _)| added == name), field) {
            (Some(index), Some(_)) => added(index),
            (Some(index), None) => {
                tracing::warn!("{} already has a column `{name}`: the output holds the newly computed one in its place", binder.origin());
                added(index)
            }
            (None, Some(field)) if is_typed && binder.is_csv() => (arrow_field(name, fields[field].ty), Source::Field(field)),
            (None, _) => (given.as_ref().clone().with_name(name), Source::Given(position)),
        });
    }
    let rest: Vec<_> =
        (0..job.added.len()).map(added).filter(|column| !columns.contains(column)).collect();
    let (schema, layout): (Vec<_>, _) = columns.into_iter().chain(rest).unzip();
    (Arc::new(Schema::new(schema)), layout)
}
