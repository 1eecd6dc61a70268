//! One request: its rows, their way through the executor, and its answer.

mod compute;
mod fill;

use std::sync::PoisonError;
use std::time::Duration;

use skewless_core::{Batch, Error, Outcome, Result};
use skewless_io::{Params, Rows, written_bytes};
use skewless_model::Run;
use skewless_store::Store;
use skewless_store::online::Answered;
use skewless_wasm::TIME_LIMIT;

use crate::monitor::{Monitor, Stage, Stopwatch};
use crate::{Effort, Endpoint};
use compute::{RUN_BYTES, RUN_ROWS, Watch, Workspace};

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
pub(crate) type Buffers = Box<Workspace>;

/// Read rows into it, then ask for its answer.
pub struct Call<'e> {
    endpoint: &'e Endpoint,
    buffers: Option<Buffers>,
    /// How long a transform may take. Below [`TIME_LIMIT`], reading the store is also kept short.
    /// Past either, the error is of `Kind::Timeout`.
    pub time_limit: Duration,
    /// What computing any one row may take. Past it, the error is of `Kind::TooLarge`.
    pub row_bytes: usize,
    /// Asked after each run of the request, with its features so far. An error ends the request.
    pub may_go_on: Option<&'e Checkpoint<'e>>,
    /// Who is asking, for the prediction log.
    pub caller: &'e str,
    /// `None` for a request that is not to be counted.
    pub(crate) monitor: Option<&'e Monitor>,
}

type Checkpoint<'e> = dyn Fn(&Batch) -> Result<()> + Sync + 'e;

impl Endpoint {
    pub fn call(&self) -> Call<'_> {
        let idle = self.idle.lock().unwrap_or_else(PoisonError::into_inner).pop();
        let mut buffers = idle.unwrap_or_else(|| Box::new(Workspace::new(self)));
        if self.monitor.is_some() {
            buffers.stopwatch = Stopwatch::sampled();
        }
        Call {
            endpoint: self,
            caller: "",
            monitor: self.monitor.as_deref(),
            buffers: Some(buffers),
            time_limit: TIME_LIMIT,
            row_bytes: Run::ROW_BYTES,
            may_go_on: None,
        }
    }
}

impl Call<'_> {
    /// Reads a JSON body in one of MLflow's forms, refusing more than `most` rows.
    pub fn read_json(&mut self, body: &[u8], most: usize) -> Result<Params> {
        self.workspace().is_large |= body.len() > KEPT_BYTES;
        self.endpoint.json.read(body, most, &mut self.workspace().given)
    }

    pub fn read_rows(&mut self, rows: &Rows, most: usize) -> Result<()> {
        self.set_rows(rows.read(self.endpoint.fields(), most)?);
        Ok(())
    }

    /// Takes rows that have a column for each of the endpoint's fields, in its type.
    pub fn set_rows(&mut self, rows: Batch) {
        self.workspace().is_large |= written_bytes(&rows) > KEPT_BYTES;
        self.workspace().given = rows;
    }

    /// What answering the rows that have been read will cost.
    pub fn effort(&mut self, wants: Wants) -> Effort {
        let endpoint = self.endpoint;
        let effort = endpoint.effort(&self.workspace().given, wants);
        self.workspace().is_large |= effort.bytes > KEPT_BYTES;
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
        let (row_bytes, workspace) = (self.row_bytes, self.workspace());
        workspace.run.limit_bytes(RUN_BYTES, row_bytes);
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

    pub(crate) fn workspace(&mut self) -> &mut Workspace {
        self.buffers.as_mut().expect("only `drop` takes the buffers")
    }
}

impl Drop for Call<'_> {
    fn drop(&mut self) {
        const MOST_IDLE: usize = 256;
        if let Some(buffers) = self.buffers.take().filter(|buffers| {
            buffers.given.rows <= RUN_ROWS && !buffers.is_large && !std::thread::panicking()
        }) {
            let mut idle = self.endpoint.idle.lock().unwrap_or_else(PoisonError::into_inner);
            if idle.len() < MOST_IDLE {
                idle.push(buffers);
            }
        }
    }
}
