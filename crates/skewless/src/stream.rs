//! Pushing from Kafka topics, and scoring one into another.

use std::sync::atomic::AtomicBool;

pub use skewless_kafka::{Scoring, StreamOptions, Streamed};
use skewless_offline::Loader;

use crate::serving::Bundle;
use crate::{Project, Result};

impl Project {
    /// Pushes each message of these tables' topics exactly once, until `stop` is set. With no
    /// tables named, it takes all that have a topic.
    pub fn stream(
        &self,
        tables: &[String],
        options: StreamOptions,
        stop: &AtomicBool,
    ) -> Result<Vec<Streamed>> {
        let loader = Loader::new(&self.offline);
        let source_of = &|table: &str| Ok(loader.source(table)?.parts);
        skewless_kafka::stream(
            &self.offline.tables,
            &self.bundles,
            source_of,
            tables,
            options,
            stop,
        )
    }

    /// Copies each JSON event to another topic with its prediction, at least once, until `stop` is set.
    pub fn score_stream(
        &self,
        bundle: Bundle,
        topics: Scoring,
        options: StreamOptions,
        stop: &AtomicBool,
    ) -> Result<Streamed> {
        skewless_kafka::score(&self.offline.tables, bundle, topics, options, stop)
    }
}
