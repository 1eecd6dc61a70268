//! `dataset` and `score` on a cluster. An engine such as Spark shuffles, and these stages compute.
//!
//! Stages pass each other messages: rows of `to` (int64), `kind` (int8) and `body` (binary). The
//! engine never looks inside one, so its types, time zone and arithmetic can't change a result.
//! To *shuffle* is to partition by `to`, and sort each partition by `to` and then `kind`.
//!
//! ```text
//! work = Start(rows)
//! for each wave:
//!     work   = Resume(work), after the first wave
//!     all    = work + each of the wave's tables, read, and then Settle(shuffle(it)) if it settles
//!     splits = Split(Sample(all), in one partition)
//!     work   = shuffle(Answer(shuffle(Route(all, with the splits beside it))))
//! result = Finish(work)
//! ```
//!
//! Input rows travel in blocks, through the same shuffles as their questions, so nothing has to
//! number them alike twice. The sample only balances the work: any splits give the same result.

mod answer;
mod blocks;
mod job;
mod messages;
mod prepare;
mod records;
mod result;
mod route;
mod splits;
mod tables;
mod wire;

use std::sync::Arc;

use skewless_core::{Error, Kind, Result};
use skewless_io::RecordBatch;

pub use job::{Job, JobTable};
pub use prepare::{Goal, Origin, TASK_ROWS, pack_job};
pub use result::ResultColumn;

use messages::{pack, steps, unpack};

/// What flows into and out of a stage. It is computed as it is pulled.
pub type Stream<T> = Box<dyn Iterator<Item = Result<T>> + Send>;

/// What one task does to one partition. A `table` is a place in [`Job::tables`].
#[derive(Clone, Copy, Debug, serde::Deserialize)]
#[serde(tag = "name", rename_all = "snake_case")]
pub enum Stage {
    /// Takes the input rows, and asks the first wave's questions.
    Start,
    /// Takes a table's rows. The last `order` columns say in which order they were written.
    Frame {
        table: usize,
        order: usize,
    },
    /// Takes the numbers of some of a table's [local files](JobTable::local_files).
    LocalFiles {
        table: usize,
    },
    /// Takes a table's files as rows of three columns: place in path order, path and content.
    FetchedFiles {
        table: usize,
    },
    /// Drops a table's repeated events.
    Settle,
    Sample,
    /// Gives one message, whose body `Route` takes in a further column, `splits`.
    Split,
    Route,
    Answer,
    /// Takes in one wave's answers, and asks the next one's questions.
    Resume,
    /// Takes in the last answers, and gives the result's rows.
    Finish,
}

impl Job {
    /// Runs a stage over the partition with the given number.
    pub fn run(
        self: Arc<Job>,
        stage: Stage,
        partition: usize,
        input: Stream<RecordBatch>,
    ) -> Stream<RecordBatch> {
        pack(match stage {
            Stage::Start => blocks::start(self, partition, input),
            Stage::Frame { table, order } => tables::frame(self, table, order, partition, input),
            Stage::LocalFiles { table } => tables::local_files(self, table, input),
            Stage::FetchedFiles { table } => tables::fetched_files(self, table, input),
            Stage::Settle => steps(unpack(input), answer::Settle::new(self)),
            Stage::Sample => splits::sample(self, partition, unpack(input)),
            Stage::Split => steps(unpack(input), splits::Split::new(self)),
            Stage::Route => steps(unpack(input), route::Route::new(self, partition)),
            Stage::Answer => steps(unpack(input), answer::Answerer::new(self)),
            Stage::Resume => blocks::resume(self, unpack(input)),
            Stage::Finish => return blocks::finish(self, unpack(input)),
        })
    }
}

/// For what only a bug, here or in the code that drives the engine, can cause.
fn internal(cause: impl Into<skewless_core::AnyError>) -> Error {
    Error::wrap(Kind::Internal, cause).context("a stage got what it can't read")
}
