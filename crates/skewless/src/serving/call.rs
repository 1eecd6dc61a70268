//! One request: its rows, their way through the executor, and its answer.

mod fill;

use std::sync::PoisonError;
use std::time::Duration;

use skewless_core::{Batch, Error, Outcome, Result, time};
use skewless_io::{Params, Rows, written_bytes};
use skewless_model::{Run, Scores};
use skewless_store::online::Answered;
use skewless_store::{Connection, Store};
use skewless_wasm::TIME_LIMIT;

use super::{Effort, Endpoint};
use crate::monitor::{Monitor, Observed, Stage, Stopwatch};

/// A large request goes through in runs of this many rows, whose columns stay in cache.
const RUN_ROWS: usize = 2048;
/// The buffers of a larger request are let go, so that memory falls again after it.
const KEPT_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Wants {
    pub predictions: bool,
    /// Each row's features, and the outcomes of its lookups.
    pub features: bool,
    /// Each feature's contribution to each raw score, by TreeSHAP.
    pub explain: bool,
}

impl Wants {
    pub const PREDICTIONS: Wants = Wants { predictions: true, features: false, explain: false };
    pub const FEATURES: Wants = Wants { predictions: false, features: true, explain: false };
}

/// What wasn't wanted is empty.
#[derive(Clone, Copy)]
pub struct Answer<'a> {
    pub rows: usize,
    /// A row after another.
    pub predictions: &'a [f64],
    /// In the order of the plan's features.
    pub features: &'a Batch,
    /// For each of the plan's lookups.
    pub outcomes: &'a [Vec<Outcome>],
    /// For each row and then each class: one for each of the plan's features, then the base value.
    pub contributions: &'a [f64],
}

/// Kept between requests, so that a small one allocates nothing.
pub(super) type Buffers = Box<Workspace>;

pub(super) struct Workspace {
    given: Batch,
    pub(super) run: Run,
    stopwatch: Stopwatch,
    connection: Connection,
    scores: Scores,
    features: Batch,
    outcomes: Vec<Vec<Outcome>>,
}

/// Read rows into it, then ask for its answer.
pub struct Call<'e> {
    endpoint: &'e Endpoint,
    buffers: Option<Buffers>,
    is_large: bool,
    /// How long a transform may take. Below [`TIME_LIMIT`], reading the store is also kept short.
    /// Past either, the error is of `Kind::Timeout`.
    pub time_limit: Duration,
    /// Asked between the runs of a large request, with its features so far. An error ends the request.
    pub may_go_on: Option<&'e Checkpoint<'e>>,
    /// Who is asking, for the prediction log.
    pub caller: &'e str,
    /// `None` for a request that is not to be counted.
    pub(super) monitor: Option<&'e Monitor>,
}

type Checkpoint<'e> = dyn Fn(&Batch) -> Result<()> + Sync + 'e;

impl Endpoint {
    pub fn call(&self) -> Call<'_> {
        let idle = self.idle.lock().unwrap_or_else(PoisonError::into_inner).pop();
        let mut buffers = idle.unwrap_or_else(|| {
            let plan = self.plan();
            Box::new(Workspace {
                given: Batch::for_fields(&plan.fields),
                run: self.executor.new_run(),
                stopwatch: Stopwatch::default(),
                connection: Connection::default(),
                scores: Scores::default(),
                features: Batch::new(plan.features.iter().map(|feature| feature.ty)),
                outcomes: vec![Vec::new(); plan.lookups.len()],
            })
        });
        if self.monitor.is_some() {
            buffers.stopwatch = Stopwatch::sampled();
        }
        Call {
            endpoint: self,
            caller: "",
            monitor: self.monitor.as_deref(),
            buffers: Some(buffers),
            is_large: false,
            time_limit: TIME_LIMIT,
            may_go_on: None,
        }
    }
}

impl Call<'_> {
    /// Reads a JSON body in one of MLflow's forms, refusing more than `most` rows.
    pub fn read_json(&mut self, body: &[u8], most: usize) -> Result<Params> {
        self.is_large |= body.len() > KEPT_BYTES;
        self.endpoint.json.read(body, most, &mut self.workspace().given)
    }

    pub fn read_rows(&mut self, rows: &Rows, most: usize) -> Result<()> {
        self.set_rows(rows.read(self.endpoint.fields(), most)?);
        Ok(())
    }

    /// Takes rows that have a column for each of the endpoint's fields, in its type.
    pub fn set_rows(&mut self, rows: Batch) {
        self.is_large |= written_bytes(&rows) > KEPT_BYTES;
        self.workspace().given = rows;
    }

    /// What answering the rows that have been read will cost.
    pub fn effort(&mut self, wants: Wants) -> Effort {
        let endpoint = self.endpoint;
        let effort = endpoint.effort(&self.workspace().given, wants);
        self.is_large |= effort.bytes > KEPT_BYTES;
        effort
    }

    pub fn rows(&self) -> usize {
        self.buffers.as_ref().map_or(0, |buffers| buffers.given.rows)
    }

    /// Computes the rows from one generation of each table. With the embedded store it never waits.
    pub async fn answer(&mut self, wants: Wants) -> Result<Answer<'_>> {
        const ATTEMPTS: usize = 8;
        let (endpoint, time_limit, may_go_on) = (self.endpoint, self.time_limit, self.may_go_on);
        let watch = self.monitor.map(|monitor| Watch {
            monitor,
            caller: self.caller,
            is_logged: monitor.picks(),
        });
        let workspace = self.workspace();
        workspace.stopwatch.lap(Stage::Parse);
        workspace.run.time_limit = time_limit;
        let reads_now = endpoint
            .plan()
            .time
            .is_some_and(|time| workspace.given.columns[time].valid().contains(&false));
        workspace.connection.reset(reads_now, time_limit < TIME_LIMIT);
        for _ in 0..ATTEMPTS {
            if let Answered::Done = workspace.compute(endpoint, wants, may_go_on, watch).await? {
                watch
                    .iter()
                    .for_each(|watch| workspace.stopwatch.stop(&watch.monitor.counters.stages));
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
        Err(Error::new(
            skewless_core::Kind::Unavailable,
            "the online tables kept changing while they were read",
        )
        .hint("try again"))
    }

    /// The same, for a caller that isn't async.
    pub fn answer_blocking(&mut self, wants: Wants) -> Result<Answer<'_>> {
        Store::block_on_any(self.endpoint.store.as_ref(), self.answer(wants))
    }

    pub(super) fn workspace(&mut self) -> &mut Workspace {
        self.buffers.as_mut().expect("only `drop` takes the buffers")
    }
}

#[derive(Clone, Copy)]
struct Watch<'e> {
    monitor: &'e Monitor,
    caller: &'e str,
    is_logged: bool,
}

impl Workspace {
    async fn compute(
        &mut self,
        endpoint: &Endpoint,
        wants: Wants,
        may_go_on: Option<&Checkpoint<'_>>,
        watch: Option<Watch<'_>>,
    ) -> Result<Answered> {
        let (executor, plan) = (&endpoint.executor, endpoint.plan());
        let scorer = (wants.predictions || wants.explain).then(|| endpoint.bundle());
        let scorer = scorer.transpose()?.map(|bundle| bundle.scorer());
        self.scores.values.clear();
        self.scores.contributions.clear();
        self.features.clear();
        self.outcomes.iter_mut().for_each(Vec::clear);
        let (mut reading, mut now) = (None, time::now());
        if let Some(store) = &endpoint.store {
            now = reading.insert(store.begin(&mut self.connection, plan, now).await?).now();
        }
        self.stopwatch.lap(Stage::Lookups);
        for rows in self.given.chunks(RUN_ROWS) {
            let first = rows.start;
            if let Some(may_go_on) = may_go_on.filter(|_| first > 0) {
                may_go_on(&self.features)?;
            }
            let locate = |error: Error| {
                if error.row().is_some() {
                    error.map_row(|row| row + first).within("request")
                } else {
                    error
                }
            };
            executor.start(&mut self.run, &self.given, rows, Some(now))?;
            while let Some(reads) = executor.advance(&mut self.run).map_err(locate)? {
                self.stopwatch.lap(Stage::Transforms);
                let reading = reading.as_mut().expect("a plan with lookups has a store");
                if let Answered::Restart = reading.answer(plan, reads).await.map_err(locate)? {
                    return Ok(Answered::Restart);
                }
                self.stopwatch.lap(Stage::Lookups);
            }
            self.stopwatch.lap(Stage::Transforms);
            if let Some(scorer) = scorer.filter(|_| wants.predictions) {
                scorer.score(&self.run, false, &mut self.scores);
            }
            if let Some(scorer) = scorer.filter(|_| wants.explain) {
                scorer.explain(&self.run, &mut self.scores)?;
            }
            self.stopwatch.lap(Stage::Score);
            if let Some(Watch { monitor, caller, is_logged }) = watch {
                let scores = wants.predictions.then_some(&self.scores);
                monitor.observe(&Observed {
                    run: &self.run,
                    scores,
                    reading: reading.as_ref(),
                    now,
                    caller,
                    is_logged,
                });
            }
            if wants.features {
                self.features.append(self.run.rows(), executor.features(&self.run));
                self.outcomes
                    .iter_mut()
                    .enumerate()
                    .for_each(|(lookup, outcomes)| outcomes.extend(self.run.outcomes(lookup)));
            }
        }
        Ok(Answered::Done)
    }
}

impl Drop for Call<'_> {
    fn drop(&mut self) {
        const MOST_IDLE: usize = 256;
        if let Some(buffers) = self.buffers.take().filter(|buffers| {
            buffers.given.rows <= RUN_ROWS && !self.is_large && !std::thread::panicking()
        }) {
            let mut idle = self.endpoint.idle.lock().unwrap_or_else(PoisonError::into_inner);
            if idle.len() < MOST_IDLE {
                idle.push(buffers);
            }
        }
    }
}
