//! `dataset` and `score`: input rows joined with history, each as of its own time.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Serialize;
use skewless_core::plan::Plan;
use skewless_core::{Batch, Column, Result, Type, Value, time};
use skewless_io::{
    Binder, Cells, Chunk, Columns, Encoded, Encoder, Output, Reader, RecordBatch, Rows, Schema,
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
pub(crate) struct Job<'a> {
    pub executor: &'a Executor,
    pub added: Vec<(String, Type)>,
    pub compute: &'a (dyn Fn(&Run) -> Vec<Column> + Sync),
    /// Whether rows are as of now if the whole time column is absent.
    pub defaults_to_now: bool,
}

enum Destination<'a> {
    File(&'a Path),
    Frames(&'a mut Vec<RecordBatch>),
    /// Only the columns that the input doesn't hold already.
    NewColumns(&'a mut Vec<RecordBatch>),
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

    /// Only the columns to put beside the input's own, for a caller that keeps those: every feature
    /// but the request fields that the input holds under their exact names.
    pub fn feature_frames(&self, model: &str, rows: impl Into<Rows>) -> Result<Vec<RecordBatch>> {
        let mut frames = Vec::new();
        self.add_features(model, rows.into(), Destination::NewColumns(&mut frames)).map(|_| frames)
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

    /// Only the scores, a row after another, with one number for each class if there are several.
    pub fn scores(&self, bundle: &Bundle, rows: impl Into<Rows>, scale: Scale) -> Result<Vec<f64>> {
        let reader = rows.into().open(&bundle.plan().fields, Columns::Bound)?;
        let score = |_: &Chunk, _: &Batch, run: &Run| {
            let mut scores = Scores::default();
            bundle.scorer().score(run, scale == Scale::Raw, &mut scores);
            Ok(scores.values)
        };
        let mut all = Vec::new();
        self.run_chunks(bundle.executor(), reader, true, score, |scores| {
            all.extend(scores);
            Ok(())
        })?;
        Ok(all)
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
        destination: Destination<'_>,
    ) -> Result<Written> {
        let path = if let Destination::File(path) = destination { Some(path) } else { None };
        let is_typed = !path.map_or(Ok(false), Output::is_csv)?;
        let reader = rows.open(&job.executor.plan().fields, Columns::All)?;
        let mut columns = lay_out(&job, &reader.binder, is_typed);
        if let Destination::NewColumns(_) = destination {
            columns.retain(|(_, source)| is_new(*source, job.executor.plan(), &reader.binder));
        }
        let (schema, layout): (Vec<_>, Vec<_>) = columns.into_iter().unzip();
        let schema = Arc::new(Schema::new(schema));
        let mut output = path.map(|path| Output::create(path, schema.clone())).transpose()?;
        let encoder =
            output.as_ref().map_or_else(|| Encoder::for_frames(schema.clone()), Output::encoder);

        let encode = |chunk: &Chunk, batch: &Batch, run: &Run| {
            let added = (job.compute)(run);
            let cells: Vec<_> =
                layout.iter().map(|source| source.cells(chunk, batch, &added)).collect();
            // A frame can't be made of no columns, and then has nothing to add.
            (!cells.is_empty()).then(|| encoder.encode(batch.rows, &cells)).transpose()
        };
        let mut frames = Vec::new();
        let sink = |encoded| {
            match (&mut output, encoded) {
                (_, None) => {}
                (Some(output), Some(encoded)) => output.write(encoded)?,
                (None, Some(Encoded::Frame(frame))) => frames.push(frame),
                _ => unreachable!("without a file, chunks are encoded as frames"),
            }
            Ok(())
        };
        let rows = self.run_chunks(job.executor, reader, job.defaults_to_now, encode, sink)?;
        output.map(Output::commit).transpose()?;
        if let Destination::Frames(out) | Destination::NewColumns(out) = destination {
            *out = if frames.is_empty() { vec![RecordBatch::new_empty(schema)] } else { frames };
        }
        Ok(Written {
            path: path.map(Path::to_owned).unwrap_or_default(),
            rows,
            columns: layout.len(),
        })
    }

    /// Runs each chunk against history, gives what `finish` makes of it to `sink`, and counts the rows.
    fn run_chunks<T: Send>(
        &self,
        executor: &Executor,
        reader: Reader,
        defaults_to_now: bool,
        finish: impl Fn(&Chunk, &Batch, &Run) -> Result<T> + Sync,
        mut sink: impl FnMut(T) -> Result<()> + Send,
    ) -> Result<usize> {
        let (plan, binder) = (executor.plan(), reader.binder.clone());
        let histories = self.histories(plan)?;
        let is_untimed = plan.time.is_some_and(|time| binder.position(time).is_none());
        let now = (defaults_to_now && is_untimed).then(time::now);
        let work = |chunk: Chunk| {
            let (batch, mut run) = (binder.convert(&chunk)?, executor.new_run());
            let started = executor.start(&mut run, &batch, 0..batch.rows, now);
            let finished = started.and_then(|()| {
                executor.finish(&mut run, |lookup, read| histories.answer(lookup, read))
            });
            finished.map_err(|error| binder.locate(&chunk, error))?;
            Ok((batch.rows, finish(&chunk, &batch, &run)?))
        };
        let mut count = 0;
        pipeline::in_order(reader, work, |(rows, finished)| {
            count += rows;
            self.report(Progress::Computing { rows: count })?;
            sink(finished)
        })?;
        Ok(count)
    }
}

/// Whether a column of a dataset is a feature that the input doesn't hold already.
fn is_new(source: Source, plan: &Plan, binder: &Binder) -> bool {
    let Source::Added(index) = source else { return false };
    let feature = &plan.features[index];
    let position = (feature.slot < plan.fields.len()).then(|| binder.position(feature.slot));
    position.flatten().is_none_or(|at| *binder.schema().field(at).name() != feature.name)
}

/// Where a column of the result comes from.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Source {
    Given(usize),
    Field(usize),
    Added(usize),
}

impl Source {
    pub fn cells<'a>(self, chunk: &'a Chunk, fields: &'a Batch, added: &'a [Column]) -> Cells<'a> {
        match self {
            Source::Given(column) => Cells::Given(chunk.given.column(column)),
            Source::Field(field) => Cells::Computed(&fields.columns[field]),
            Source::Added(column) => Cells::Computed(&added[column]),
        }
    }
}

/// An input column that has a result's name shows that result: the output never disagrees with the model.
pub(crate) fn lay_out(
    job: &Job<'_>,
    binder: &Binder,
    is_typed: bool,
) -> Vec<(arrow_schema::Field, Source)> {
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
    columns.into_iter().chain(rest).collect()
}
