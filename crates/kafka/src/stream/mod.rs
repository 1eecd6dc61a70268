//! `stream`: pushes from Kafka topics to tables, or scores one topic into another.
//!
//! One task runs for each table or scored topic. It hands batches to a sink, and the sink is the
//! authority on how far each partition has been read.

mod bisect;
mod dead_letters;
mod erase;
mod erased_letters;
mod failures;
mod feed;
mod overlap;
mod position;
mod replay;
mod row_reader;
mod run;
mod run_tables;
mod score;
mod sink;
mod table_sink;
mod task;

pub use erase::erase_dead_letters;
pub use overlap::{SourceOf, VisitRows};
pub use run::{StreamOptions, Streamed};
pub use run_tables::{check, stream};
pub use score::{Scoring, score};
