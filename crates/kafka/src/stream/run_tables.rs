//! Streams several tables at once, a thread for each.

use std::sync::atomic::AtomicBool;
use std::thread;
use std::time::Duration;

use skewless_core::{Error, Result};
use skewless_registry::{Bundles, Registry};
use skewless_tables::{Tables, Upkeep};

use super::feed::feed;
use super::run::{Stop, pause};
use super::table_sink::{SourceOf, TableSink, decoder};
use super::{StreamOptions, Streamed};
use crate::topic::Client;

/// Pushes each message of these tables' topics exactly once, until `stop` is set. With no
/// tables named, it takes all that have a topic.
pub fn stream(
    tables: &Tables,
    bundles: &Bundles,
    source_of: SourceOf<'_>,
    named: &[String],
    options: StreamOptions,
    stop: &AtomicBool,
) -> Result<Vec<Streamed>> {
    let sinks = sinks(tables, source_of, named)?;
    let client = Client::new(tables.registry.definitions.kafka()?)?;
    let pushers = sinks.iter().map(|sink| sink.pusher.clone()).collect();
    let mut upkeep = Upkeep::new(bundles, pushers);
    let stop = &Stop::new(stop);
    let read = |sink: TableSink| {
        let subscription =
            sink.subscription(&tables.registry, &client).inspect_err(|_| stop.fail())?;
        feed(&client, subscription, sink, options, stop)
    };
    thread::scope(|scope| {
        let tasks: Vec<_> = sinks.into_iter().map(|sink| scope.spawn(|| read(sink))).collect();
        let have_ended = || tasks.iter().all(|task| task.is_finished());
        while !have_ended() {
            pause(Duration::from_secs(1), have_ended);
            upkeep.run();
        }
        let results = tasks.into_iter().map(|task| task.join());
        results.map(|it| it.unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect()
    })
}

/// Checks all that can be checked of `[kafka]` and the topics without a broker.
pub fn check(registry: &Registry, source_of: SourceOf<'_>) -> Result<()> {
    let definitions = &registry.definitions;
    definitions.kafka.iter().try_for_each(|kafka| Client::new(kafka).map(drop))?;
    definitions.tables.keys().try_for_each(|table| decoder(registry, source_of, table).map(drop))
}

fn sinks(tables: &Tables, source_of: SourceOf<'_>, named: &[String]) -> Result<Vec<TableSink>> {
    let definitions = &tables.registry.definitions;
    let hint = "give a table with a `time` a line like topic = \"clicks\"";
    for name in named {
        if definitions.table(name)?.topic.is_none() {
            return Err(Error::definition(format!("table `{name}` has no `topic`")).hint(hint));
        }
    }
    let chosen = definitions.tables.keys().filter(|name| named.is_empty() || named.contains(name));
    let sinks = chosen.filter_map(|name| TableSink::new(tables, source_of, name).transpose());
    let sinks: Vec<_> = sinks.collect::<Result<_>>()?;
    if sinks.is_empty() {
        return Err(Error::definition("no table has a `topic`").hint(hint));
    }
    Ok(sinks)
}
