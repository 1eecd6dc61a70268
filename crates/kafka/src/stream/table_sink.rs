//! A table as a sink. Its push log holds the positions, written in one step with the rows.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Instant;

use skewless_core::defs::{Start, Table, Topic};
use skewless_core::{Batch, Result};
use skewless_registry::Registry;
use skewless_store::push_log::Offsets;
use skewless_tables::{Arrival, Logged, PushFields, Pusher, Tables};

use super::Streamed;
use super::bisect::{Bisected, bisect};
use super::dead_letters::DeadLetters;
use super::erased_letters::LetterFilter;
use super::overlap::{Cut, SourceOf, check_files_end};
use super::position::{Positions, next_offsets, read_positions, write_positions};
use super::row_reader::RowReader;
use super::sink::{Delivered, Delivery, Replayed, Sink, Subscription};
use crate::topic::{Client, Consumer, Message};

pub(super) struct TableSink {
    pub pusher: Arc<Pusher>,
    reader: RowReader,
    table: Table,
    topic: Topic,
    filter: LetterFilter,
    /// When requests will see the last push. The next batch doesn't wait for that, but the run's end does.
    known: Instant,
    /// The sinks of the same table and topic under later definitions.
    successors: Option<Receiver<TableSink>>,
}

/// Checks a table's topic, if it has one, and makes its reader.
pub(super) fn reader<'r>(
    tables: &'r Tables,
    source_of: SourceOf<'_>,
    name: &str,
) -> Result<Option<(&'r Topic, RowReader)>> {
    let (registry, definitions) = (&tables.registry, &tables.registry.definitions);
    let Some(topic) = definitions.topic(name)? else { return Ok(None) };
    let (table, plan) = (definitions.table(name)?, registry.table_plan(name)?);
    let reader = RowReader::new(table, topic, PushFields::new(&plan, &[]))
        .and_then(|it| check_files_end(tables, source_of, name, plan.fields()).map(|()| it));
    Ok(Some((topic, reader.map_err(|error| definitions.in_topic(name, error))?)))
}

impl TableSink {
    /// `None` if the table has no topic.
    pub fn new(tables: &Tables, source_of: SourceOf<'_>, name: &str) -> Result<Option<TableSink>> {
        let Some((topic, reader)) = reader(tables, source_of, name)? else { return Ok(None) };
        Ok(Some(TableSink {
            pusher: Arc::new(Pusher::new(tables, name)?),
            reader,
            table: tables.registry.definitions.table(name)?.clone(),
            topic: topic.clone(),
            filter: LetterFilter::new(&tables.registry, name),
            known: Instant::now(),
            successors: None,
        }))
    }

    pub fn table_and_topic(&self) -> (String, String) {
        (self.pusher.table().to_owned(), self.topic.name.clone())
    }

    /// Where to send a sink that is to take this one's place.
    pub fn successors(&mut self) -> Sender<TableSink> {
        let (sender, receiver) = mpsc::channel();
        self.successors = Some(receiver);
        sender
    }

    pub fn subscription(&self, registry: &Registry, client: &Client) -> Result<Subscription> {
        let (table, topic) = (self.pusher.table(), &self.topic.name);
        // So that it shares the partitions with streams that started before a rename.
        let stored = registry.definitions.stored_name(table);
        // In one group, two histories would each get only some of the partitions.
        let history = self.pusher.history_id()?;
        Ok(Subscription {
            topic: topic.clone(),
            to: table.to_owned(),
            group: format!("{}.{stored}.{history:016x}", client.group()),
            starts_at_end: self.topic.start == Some(Start::Latest),
            dead_letters: DeadLetters::new(registry, stored, topic)?,
        })
    }
}

impl Sink for TableSink {
    fn refresh(&mut self, dead_letters: &mut DeadLetters) {
        let Some(mut next) = self.successors.iter().flat_map(Receiver::try_iter).last() else {
            return;
        };
        if next.reader.fields.all() != self.reader.fields.all() || next.topic != self.topic {
            dead_letters.distrust();
        }
        dead_letters.filter = next.filter.clone();
        next.successors = self.successors.take();
        *self = next;
    }

    fn positions(&self, _: &Consumer) -> Result<Positions> {
        Ok(read_positions(&self.pusher.offsets()?, &self.topic.name))
    }

    fn deliver(&mut self, delivery: Delivery<'_>, counts: &mut Streamed) -> Result<Delivered> {
        let Delivery { consumer, messages, is_backlog, before, after, dead_letters } = delivery;
        let topic = self.topic.name.clone();
        let is_backfill = is_backlog && self.table.backfills_backlog();
        let arrival = if is_backfill { Arrival::Backfill } else { Arrival::Live };
        // This runs under the push log's lock, so only one of two tasks with one batch gets through.
        let logged = self.push(messages, arrival, dead_letters, counts, |offsets| {
            let now = read_positions(offsets, &topic);
            write_positions(offsets, &topic, after);
            after.keys().all(|partition| now.get(partition) == before.get(partition))
        })?;
        let Some(logged) = logged else { return Ok(Delivered::Overtaken) };
        consumer.announce(&next_offsets(after));
        logged.online.map(|()| Delivered::Done)
    }

    fn replayed(&self, file: &str) -> Result<i64> {
        Ok(self.pusher.offsets()?.get(&replay_offset_name(file)).copied().unwrap_or(0))
    }

    fn replay(&mut self, replayed: Replayed<'_>, counts: &mut Streamed) -> Result<()> {
        let Replayed { file, lines, messages, dead_letters } = replayed;
        // No server has seen these rows until now.
        let logged = self.push(messages, Arrival::Live, dead_letters, counts, |offsets| {
            match lines {
                Some(lines) => offsets.insert(replay_offset_name(file), lines),
                None => offsets.remove(&replay_offset_name(file)),
            };
            true
        })?;
        logged.map_or(Ok(()), |logged| logged.online)
    }
}

impl Drop for TableSink {
    fn drop(&mut self) {
        std::thread::sleep(self.known.saturating_duration_since(Instant::now()));
    }
}

fn replay_offset_name(file: &str) -> String {
    format!("replay/{file}")
}

impl TableSink {
    /// Pushes the messages and writes their dead letters, in one step with what `advance` does to
    /// the push log's offsets. If that returns false, nothing is done.
    fn push(
        &mut self,
        messages: &[&Message],
        arrival: Arrival,
        dead_letters: &mut DeadLetters,
        counts: &mut Streamed,
        advance: impl Fn(&mut Offsets) -> bool,
    ) -> Result<Option<Logged>> {
        let fields = &self.pusher.fields();
        if fields.all() != self.reader.fields.all() {
            self.reader = RowReader::new(&self.table, &self.topic, fields.clone())?;
        }
        let mut given = Batch::for_fields(fields.all());
        let (mut origins, mut letters) = (Vec::new(), Vec::new());
        let (mut before_start, mut other_types, mut erased_rows) = (0, 0, 0);
        let erased = self.pusher.screen.erased.current()?;
        let cut = Cut::of(&self.table, fields.all());
        let is_early = |row: &Batch| {
            cut.is_some_and(|cut| cut.is_after(&row.columns)) && !fields.is_deletion(row, 0)
        };
        for &message in messages {
            match self.reader.read(message) {
                Ok(row) if row.rows == 0 => other_types += 1,
                Ok(row) if is_early(row) => before_start += 1,
                Ok(row) if erased.kept(fields.all(), row).is_some() => erased_rows += 1,
                Ok(row) => {
                    given.append(1, &row.columns);
                    origins.push(message);
                }
                Err(reason) => letters.push((message, reason)),
            }
        }

        let admit = |rows: &Batch| self.pusher.admit(fields, rows, arrival);
        let mut pushed = admit(&given).or_else(|_| {
            let rows: Vec<_> = (0..given.rows as u32).collect();
            let Bisected { passed, failed } =
                bisect(&rows, |rows| admit(&given.take(rows)).map(|_| rows.to_vec()))?;
            letters.extend(failed.into_iter().map(|(row, reason)| (origins[row as usize], reason)));
            given = given.take(&passed.concat());
            admit(&given)
        })?;

        let passed = given.rows + before_start + erased_rows;
        let logged = self.pusher.push_if((fields, &given), arrival, &mut pushed, |offsets| {
            if !advance(offsets) {
                return Ok(false);
            }
            dead_letters.check(&letters, passed)?;
            dead_letters.write(&letters).map(|()| true)
        })?;
        let Some(logged) = logged else { return Ok(None) };
        self.known = logged.known;
        dead_letters.record(&letters, passed);
        counts.events += pushed.rows;
        counts.filtered += pushed.filtered;
        counts.skipped += pushed.skipped;
        counts.duplicates += pushed.duplicates;
        counts.revised += pushed.revised;
        counts.deleted += pushed.deleted;
        counts.disagreements += pushed.disagreements;
        counts.warned += pushed.warned;
        counts.erased += erased_rows;
        counts.before_start += before_start;
        counts.other_types += other_types;
        counts.dead_letters += letters.len();
        Ok(Some(logged))
    }
}
