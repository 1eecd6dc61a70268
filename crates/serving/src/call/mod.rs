//! One request: its rows, their way through the executor, and its answer.

mod answer;
mod budget;
mod cost;
mod pipeline;
mod pool;
mod workspace;

use skewless_core::{Batch, Column, Error, Field, Kind, Result};
use skewless_model::Run;
use skewless_store::Store;
use skewless_store::online::Answered;

use crate::monitor::{Monitor, Stage, Stopwatch};
pub use answer::{Answer, Wants};
pub(crate) use budget::{Budget, LIGHT_BYTES, QUICK_TIME};
pub(crate) use cost::Cost;
pub(crate) use pipeline::Pipeline;
use pool::Lease;
pub(crate) use pool::Pool;
use workspace::{Attempt, Checkpoint, Monitored, RUN_ROWS, Workspace};

/// The buffers of a larger request are let go, so that memory falls again after it.
const KEPT_BYTES: usize = 1 << 20;

/// A request's rows, ready to be answered. It is made from them, so it never has any others.
pub struct Call<'e> {
    pipeline: &'e Pipeline,
    workspace: Lease<'e>,
    /// `None` for a request that is not to be counted.
    monitor: Option<&'e Monitor>,
}

/// What a call takes along while it waits for another thread.
pub(crate) struct Suspended {
    pub rows: Batch,
    pub stopwatch: Stopwatch,
}

impl<'e> Call<'e> {
    /// The only way to a call: `fill` is given empty columns, and must succeed.
    #[inline]
    pub(crate) fn new<E>(
        pipeline: &'e Pipeline,
        pool: &'e Pool,
        monitor: Option<&'e Monitor>,
        fill: impl FnOnce(&mut Batch) -> Result<(), E>,
    ) -> Result<Call<'e>, E> {
        let (fields, mut workspace) = (&pipeline.plan().fields, pool.lease(pipeline));
        workspace.stopwatch = monitor.map_or_else(Stopwatch::default, |_| Stopwatch::sampled());
        if let Err(error) = fill(&mut workspace.given) {
            // What it left may be of any size or shape.
            workspace.given = Batch::for_fields(fields);
            return Err(error);
        }
        assert!(
            fits(&workspace.given, fields),
            "the rows need a column for each field, in its type"
        );
        let (rows, bytes) = (workspace.given.rows, held_bytes(&workspace.given));
        workspace.is_oversized |= rows > RUN_ROWS || bytes > KEPT_BYTES;
        workspace.stopwatch.lap(Stage::Parse);
        Ok(Call { pipeline, workspace, monitor })
    }

    pub fn rows(&self) -> usize {
        self.workspace.given.rows
    }

    /// Computes the rows from one generation of each table.
    pub fn answer(&mut self, wants: Wants) -> Result<Answer<'_>> {
        Store::block_on_any(
            self.pipeline.store.as_ref(),
            self.attempt(wants, Budget::DEFAULT, "", None),
        )
    }

    /// With the embedded store it never waits. The `caller` is for the prediction log.
    pub(crate) async fn attempt(
        &mut self,
        wants: Wants,
        budget: Budget,
        caller: &str,
        checkpoint: Option<&Checkpoint<'_>>,
    ) -> Result<Answer<'_>> {
        const MOST_PASSES: usize = 8;
        let monitored =
            self.monitor.map(|monitor| Monitored { monitor, caller, is_logged: monitor.samples() });
        let (attempt, workspace) =
            (&Attempt { wants, budget, checkpoint, monitored }, &mut *self.workspace);
        workspace.begin(budget);
        for _ in 0..MOST_PASSES {
            let computed = workspace.compute(self.pipeline, attempt).await;
            if let Answered::Done = computed.map_err(|error| budget.classify(error))? {
                if let Some(monitor) = self.monitor {
                    workspace.stopwatch.stop(&monitor.counters.stages);
                }
                let Workspace { given, scores, features, outcomes, .. } = workspace;
                return Ok(Answer {
                    rows: given.rows,
                    predictions: &scores.values,
                    features,
                    outcomes,
                    contributions: &scores.contributions,
                });
            }
        }
        Err(Error::new(Kind::Unavailable, "the online tables kept changing while they were read")
            .hint("try again"))
    }

    pub(crate) fn cost(&mut self, wants: Wants) -> Cost {
        let cost = Cost::estimate(self.pipeline, &self.workspace.given, wants);
        self.workspace.is_oversized |= cost.bytes > KEPT_BYTES;
        self.workspace.stopwatch.lap(Stage::Parse);
        cost
    }

    /// The values of the last run of its answer.
    pub(crate) fn run(&self) -> &Run {
        &self.workspace.run
    }

    /// Gives up the workspace, which may have grown, and keeps the rows.
    pub(crate) fn suspend(mut self) -> Suspended {
        let Workspace { given, stopwatch, .. } = &mut *self.workspace;
        let rows = std::mem::replace(given, Batch::for_fields(&self.pipeline.plan().fields));
        Suspended { rows, stopwatch: std::mem::take(stopwatch) }
    }

    /// Goes on with the timing of a call that was suspended.
    pub(crate) fn resume_timing(&mut self, stopwatch: Stopwatch) {
        self.workspace.stopwatch = stopwatch.resumed();
    }
}

pub(crate) fn held_bytes(batch: &Batch) -> usize {
    batch.columns.iter().map(Column::bytes).sum()
}

fn fits(batch: &Batch, fields: &[Field]) -> bool {
    let fits = |(column, field): (&Column, &Field)| {
        column.ty() == field.ty && (column.len() == batch.rows || column.len() == 1)
    };
    batch.columns.len() == fields.len() && batch.columns.iter().zip(fields).all(fits)
}
