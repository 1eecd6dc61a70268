//! A request's buffers, and its way through the executor in runs that fit in memory.

use skewless_core::{Batch, Error, Kind, Outcome, Result, fewer_rows, time};
use skewless_io::written_bytes;
use skewless_model::{Run, Scores};
use skewless_store::Connection;
use skewless_store::online::Answered;

use super::answer::Wants;
use super::budget::Budget;
use super::pipeline::Pipeline;
use crate::monitor::{Monitor, Observed, Stage, Stopwatch};

/// A large request goes through in runs of at most this many rows, whose columns stay in cache.
pub(super) const RUN_ROWS: usize = 2048;
/// What a run's numbers may take, and apart from them its keys, text and lists.
const RUN_BYTES: usize = 4 << 20;
/// After so many runs that fit, the next is twice as long: the heavy rows may have been few.
const RUNS_TO_GROW: usize = 8;

pub(super) struct Workspace {
    pub given: Batch,
    pub run: Run,
    pub stopwatch: Stopwatch,
    connection: Connection,
    pub scores: Scores,
    pub features: Batch,
    pub outcomes: Vec<Vec<Outcome>>,
    /// Whether its buffers have grown too much to be kept.
    pub is_oversized: bool,
    most_rows: usize,
}

/// Is shown the features so far after each run of a request. An error ends the request.
pub(super) type Checkpoint<'a> = dyn Fn(&Batch) -> Result<()> + Sync + 'a;

pub(super) struct Attempt<'a> {
    pub wants: Wants,
    pub budget: Budget,
    pub checkpoint: Option<&'a Checkpoint<'a>>,
    pub monitored: Option<Monitored<'a>>,
}

#[derive(Clone, Copy)]
pub(super) struct Monitored<'e> {
    pub monitor: &'e Monitor,
    pub caller: &'e str,
    pub is_logged: bool,
}

impl Workspace {
    pub fn new(pipeline: &Pipeline) -> Workspace {
        let plan = pipeline.plan();
        Workspace {
            given: Batch::for_fields(&plan.fields),
            run: pipeline.executor.new_run(),
            stopwatch: Stopwatch::default(),
            connection: Connection::default(),
            scores: Scores::default(),
            features: Batch::new(plan.features.iter().map(|feature| feature.ty)),
            outcomes: vec![Vec::new(); plan.lookups.len()],
            is_oversized: false,
            most_rows: pipeline.executor.rows_within(RUN_BYTES).min(RUN_ROWS),
        }
    }

    pub fn begin(&mut self, budget: Budget) {
        self.run.limit_bytes(RUN_BYTES, budget.bytes());
        self.run.time_limit = budget.time();
        self.connection.reset(budget == Budget::Quick);
    }

    /// Nothing is counted or logged unless it ends with [`Answered::Done`].
    pub async fn compute(
        &mut self,
        pipeline: &Pipeline,
        attempt: &Attempt<'_>,
    ) -> Result<Answered> {
        let &Attempt { wants, budget, checkpoint, monitored } = attempt;
        let (executor, plan) = (&pipeline.executor, pipeline.plan());
        let scorer = (wants.predictions || wants.explain).then(|| pipeline.fitted());
        let scorer = scorer.transpose()?.map(|bundle| bundle.scorer());
        self.scores.values.clear();
        self.scores.contributions.clear();
        self.features.clear();
        self.outcomes.iter_mut().for_each(Vec::clear);
        let (mut reading, mut now) = (None, time::now());
        if let Some(store) = &pipeline.store {
            now = reading.insert(store.begin(&mut self.connection, plan, now).await?).now();
        }
        self.stopwatch.lap(Stage::Lookups);
        let (mut first, mut most, mut runs, mut pending) = (0, self.most_rows, 0, None);
        while first < self.given.rows {
            let rows = (self.given.rows - first).min(most);
            let joined = async {
                executor.start(&mut self.run, &self.given, first..first + rows, Some(now))?;
                while let Some(reads) = executor.advance(&mut self.run)? {
                    self.stopwatch.lap(Stage::Transforms);
                    let reading = reading.as_mut().expect("a plan with lookups has a store");
                    if let Answered::Restart = reading.answer(plan, reads).await? {
                        return Ok(Answered::Restart);
                    }
                    self.stopwatch.lap(Stage::Lookups);
                }
                Ok::<_, Error>(Answered::Done)
            };
            match joined.await {
                Ok(Answered::Done) => self.is_oversized |= self.run.bytes() > RUN_BYTES,
                Ok(Answered::Restart) => return Ok(Answered::Restart),
                Err(error) => {
                    self.is_oversized |= error.kind() == Kind::TooLarge;
                    // A quick attempt has no time for many runs.
                    let fewer =
                        if budget == Budget::Quick { Err(error) } else { fewer_rows(rows, error) };
                    (most, runs) = (fewer.map_err(|error| locate(error, first))?, 0);
                    continue;
                }
            }
            self.stopwatch.lap(Stage::Transforms);
            if let Some(scorer) = scorer.filter(|_| wants.predictions) {
                scorer.score(&self.run, false, &mut self.scores);
            }
            if let Some(scorer) = scorer.filter(|_| wants.explain) {
                scorer.explain(&self.run, &mut self.scores)?;
            }
            self.stopwatch.lap(Stage::Score);
            if wants.features {
                self.features.append(rows, executor.features(&self.run));
                for (lookup, outcomes) in self.outcomes.iter_mut().enumerate() {
                    outcomes.extend(self.run.outcomes(lookup));
                }
                self.is_oversized |= rows > 1 && written_bytes(&self.features) > RUN_BYTES;
            }
            checkpoint.map_or(Ok(()), |checkpoint| checkpoint(&self.features))?;
            if let Some(Monitored { monitor, caller, is_logged }) = monitored {
                let (run, scores) = (&self.run, wants.predictions.then_some(&self.scores));
                let reading = reading.as_ref();
                let observed = &Observed { run, scores, reading, now, caller, is_logged };
                match rows == self.given.rows {
                    true => monitor.observe(observed),
                    false => monitor
                        .hold(pending.get_or_insert_with(|| Box::new(monitor.pending())), observed),
                }
            }
            (first, runs) = (first + rows, runs + 1);
            if runs % RUNS_TO_GROW == 0 {
                most = self.most_rows.min(2 * most);
            }
        }
        if let (Some(monitored), Some(pending)) = (monitored, pending) {
            monitored.monitor.commit(*pending);
        }
        Ok(Answered::Done)
    }
}

/// Places the error of a run that starts at this row of the request.
fn locate(error: Error, first: usize) -> Error {
    match error.row() {
        Some(_) => error.map_row(|row| row + first).within("request"),
        None => error,
    }
}
