//! Streams several tables at once, a thread for each, and follows edits of their definitions.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::mpsc::Sender;
use std::thread::{self, Scope, ScopedJoinHandle};
use std::time::Duration;

use skewless_core::{Error, Kind, Result};
use skewless_registry::{DefinitionsWatch, Section};
use skewless_tables::{Pusher, Tables, Upkeep};

use super::feed::feed;
use super::overlap::SourceOf;
use super::run::{Stop, pause};
use super::sink::Subscription;
use super::table_sink::{TableSink, reader};
use super::{StreamOptions, Streamed};
use crate::topic::{Client, Consumer};

/// The positions are in the history and the groups at the brokers, so these change only with a restart.
const KEPT: &[Section] = &[Section::Online, Section::History, Section::Bundles, Section::Kafka];

const TOPIC_HINT: &str = "give a table with a `time` a line like topic = \"clicks\"";

/// Pushes each message of these tables' topics exactly once, until `stop` is set. With no
/// tables named, it takes all that have a topic.
pub fn stream(
    tables: &Tables,
    source_of: SourceOf<'_>,
    named: &[String],
    options: StreamOptions,
    stop: &AtomicBool,
) -> Result<Vec<Streamed>> {
    let first = sinks(tables, source_of, named)?;
    if first.is_empty() {
        return Err(Error::definition("no table has a `topic`").hint(TOPIC_HINT));
    }
    // A store that is down is waited for. One that answers must be ready for these rows.
    first.iter().try_for_each(|sink| sink.pusher.catch_up_unless_down())?;
    let client = &Client::new(tables.registry.definitions.kafka()?)?;
    let mut upkeep = Upkeep::new(pushers(&first));
    let subscribe = |sink: TableSink| Ok((sink.subscription(&tables.registry, client)?, sink));
    let first = first.into_iter().map(subscribe).collect::<Result<Vec<_>>>()?;
    let mut watch = DefinitionsWatch::new(tables.registry.clone(), KEPT);
    let (stop, has_an_end) = (&Stop::new(stop), options.until_caught_up || options.replay);
    thread::scope(|scope| {
        let (current, threads) = Default::default();
        let mut tasks = Tasks { scope, client, options, stop, current, threads };
        first.into_iter().for_each(|(subscription, sink)| tasks.start(subscription, sink));
        let is_over = |tasks: &Tasks<'_, '_>| {
            (has_an_end || stop.is_due()) && tasks.threads.iter().all(|it| it.is_finished())
        };
        while !is_over(&tasks) {
            pause(Duration::from_secs(1), || is_over(&tasks));
            if !has_an_end && !stop.is_due() {
                watch.look(|registry| {
                    let tables = tables.redefined(registry);
                    let sinks = sinks(&tables, source_of, named)?;
                    let pushers = pushers(&sinks);
                    tasks.redefine(&tables, sinks).map(|()| upkeep.set_pushers(pushers))
                });
            }
            upkeep.run();
        }
        let results = tasks.threads.into_iter().map(|thread| thread.join());
        results.map(|it| it.unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect()
    })
}

/// Checks all that can be checked of `[kafka]` and the topics without a broker.
pub fn check(tables: &Tables, source_of: SourceOf<'_>) -> Result<()> {
    let definitions = &tables.registry.definitions;
    definitions.kafka.iter().try_for_each(|kafka| Client::new(kafka).map(drop))?;
    definitions.tables.keys().try_for_each(|table| reader(tables, source_of, table).map(drop))
}

fn sinks(tables: &Tables, source_of: SourceOf<'_>, named: &[String]) -> Result<Vec<TableSink>> {
    let definitions = &tables.registry.definitions;
    for name in named {
        let table = definitions.table(name)?;
        if table.topic.is_none() {
            let hint = table.from.as_ref().map_or(TOPIC_HINT.to_owned(), |parent| {
                format!("it is a view: stream `{parent}`, and the messages reach all of its views")
            });
            return Err(Error::definition(format!("table `{name}` has no `topic`")).hint(hint));
        }
    }
    let is_named = |name: &str| named.iter().any(|it| definitions.current_name(it) == name);
    let chosen = definitions.tables.keys().filter(|name| named.is_empty() || is_named(name));
    chosen.filter_map(|name| TableSink::new(tables, source_of, name).transpose()).collect()
}

fn pushers(sinks: &[TableSink]) -> Vec<Arc<Pusher>> {
    sinks.iter().map(|sink| sink.pusher.clone()).collect()
}

struct Tasks<'scope, 'env> {
    scope: &'scope Scope<'scope, 'env>,
    client: &'env Client,
    options: StreamOptions,
    stop: &'env Stop<'env>,
    /// By table and topic.
    current: BTreeMap<(String, String), Task<'env>>,
    /// Also those of tasks that an edit has ended.
    threads: Vec<ScopedJoinHandle<'scope, Result<Streamed>>>,
}

struct Task<'env> {
    successors: Sender<TableSink>,
    stop: Stop<'env>,
}

impl Tasks<'_, '_> {
    fn start(&mut self, subscription: Subscription, mut sink: TableSink) {
        let (client, options, stop) = (self.client, self.options, self.stop.of_one_task());
        let task = Task { successors: sink.successors(), stop: stop.clone() };
        self.current.insert(sink.table_and_topic(), task);
        self.threads
            .push(self.scope.spawn(move || feed(client, subscription, sink, options, &stop)));
    }

    /// Goes on with these sinks, or fails and changes nothing. A table that keeps its topic keeps
    /// its place in the group.
    fn redefine(&mut self, tables: &Tables, sinks: Vec<TableSink>) -> Result<()> {
        let (kept, added): (Vec<_>, Vec<_>) =
            sinks.into_iter().partition(|sink| self.current.contains_key(&sink.table_and_topic()));
        let subscribe = |sink: TableSink| {
            let subscription = sink.subscription(&tables.registry, self.client)?;
            // A task that can't start would end them all. The topic may yet be created.
            Consumer::check_topic(self.client, &subscription.group, &subscription.topic)
                .map_err(|error| error.with_kind(Kind::Unavailable))?;
            Ok((subscription, sink))
        };
        let added = added.into_iter().map(subscribe).collect::<Result<Vec<_>>>()?;

        let mut kept: BTreeMap<_, _> =
            kept.into_iter().map(|it| (it.table_and_topic(), it)).collect();
        self.current.retain(|key, task| match kept.remove(key) {
            Some(sink) => task.successors.send(sink).is_ok(),
            None => {
                tracing::info!("no longer streaming topic `{}` to `{}`", key.1, key.0);
                task.stop.retire();
                false
            }
        });
        added.into_iter().for_each(|(subscription, sink)| self.start(subscription, sink));
        Ok(())
    }
}
