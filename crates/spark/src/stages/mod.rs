//! The stages that an engine runs. The crate's own page shows their order.

mod answer;
mod ask;
mod finish;
mod read;
mod route;
mod sample;
mod settle;
mod split;

use std::sync::Arc;

use skewless_io::RecordBatch;

use crate::block::Delivery;
use crate::job::Job;
use crate::shuffle::{Stream, from_batches, operate, to_batches};

/// What one task does to one partition. A `table` is a place in [`Job::tables`].
#[derive(Clone, Copy, Debug, serde::Deserialize)]
#[serde(tag = "name", rename_all = "snake_case")]
pub enum Stage {
    /// Takes the input rows, and asks the first wave's questions.
    Start,
    /// Takes a table's rows. The last `order` columns say in which order they were written.
    Frame { table: usize, order: usize },
    /// Takes the numbers of some of a table's [local files](JobTable::local_files).
    LocalFiles { table: usize },
    /// Takes a table's files as rows of three columns: place in path order, path and content.
    FetchedFiles { table: usize },
    /// Settles a table's repeats, revisions and deletions. It gives the rows that this wave reads,
    /// of the table and of its views.
    Settle { wave: usize },
    /// Picks a few of the tables' rows and of the questions, to show where the skew is.
    Sample,
    /// Gives one message, whose body `Route` or `Settle` takes in a further column, `splits`.
    Split,
    /// Addresses table rows and questions to their groups of keys.
    Route,
    /// The point-in-time join itself, a group at a time.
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
        to_batches(match stage {
            Stage::Start => ask::start(self, partition, input),
            Stage::Frame { table, order } => read::frame(self, table, order, partition, input),
            Stage::LocalFiles { table } => read::local_files(self, table, input),
            Stage::FetchedFiles { table } => read::fetched_files(self, table, input),
            Stage::Settle { wave } => operate(from_batches(input), settle::Settle::new(self, wave)),
            Stage::Sample => sample::sample(self, partition, from_batches(input)),
            Stage::Split => operate(from_batches(input), split::Split::new(self)),
            Stage::Route => operate(from_batches(input), route::Route::new(self, partition)),
            Stage::Answer => operate(from_batches(input), answer::Answer::new(self)),
            Stage::Resume => ask::resume(self, from_batches(input)),
            Stage::Finish => {
                let blocks = operate(from_batches(input), Delivery::default());
                return operate(blocks, finish::Finish::new(self));
            }
        })
    }
}
