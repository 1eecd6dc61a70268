//! Pushing from Kafka topics, and scoring one into another.

use std::sync::atomic::AtomicBool;

use skewless_kafka::VisitRows;
pub use skewless_kafka::{Scoring, StreamOptions, Streamed};
use skewless_offline::Loader;
use skewless_tables::Tables;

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
        let (all, source_of) = (&self.offline.tables, &self.source_of());
        skewless_kafka::stream(all, source_of, tables, options, stop)
    }

    pub(crate) fn source_of(&self) -> impl Fn(&Tables, &str, VisitRows<'_>) -> Result<()> {
        |tables, table, visit| {
            let offline = self.offline.with_tables(tables.clone());
            let loader = Loader::new(&offline);
            loader.source(table)?.parts.iter().try_for_each(visit)
        }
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
