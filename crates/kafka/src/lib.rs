//! Pushes from Kafka topics to tables, and scores one topic into another.

mod stream;
mod topic;

pub use stream::{
    Scoring, SourceOf, StreamOptions, Streamed, VisitRows, check, erase_dead_letters, score, stream,
};
