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
//!     all    = work + each of the wave's tables, read, and then Settle(shuffle(it)) if it needs that
//!     splits = Split(Sample(all), in one partition)
//!     work   = shuffle(Answer(shuffle(Route(all, with the splits beside it))))
//! result = Finish(work)
//! ```
//!
//! Input rows travel in blocks, through the same shuffles as their questions, so nothing has to
//! number them alike twice. The sample only balances the work: any splits give the same result.
//!
//! `job` is what the driver sends to the executors, `stages` has a file for each stage, and
//! `shuffle` is what passes between them.

mod block;
mod error;
mod history;
mod job;
mod shuffle;
mod splits;
mod stages;
mod ties;

pub use job::{Goal, Job, JobTable, Origin, TASK_ROWS, pack_job};
pub use shuffle::Stream;
pub use skewless_offline::dataset::ResultColumn;
pub use stages::Stage;
