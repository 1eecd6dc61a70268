//! A member of a consumer group, which reads one topic in batches.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use rdkafka::config::RDKafkaLogLevel;
use rdkafka::consumer::{
    BaseConsumer, CommitMode, Consumer as _, ConsumerContext, RebalanceProtocol,
};
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode as Code};
use rdkafka::types::RDKafkaRespErr;
use rdkafka::{ClientContext, Offset, TopicPartitionList};
use skewless_core::{Error, Result};

use super::closing::Closing;
use super::{Client, Message};

/// An offset for each of some partitions.
pub type PartitionOffsets = BTreeMap<i32, i64>;
/// A range of offsets for each of some partitions.
pub type Extents = BTreeMap<i32, Range<i64>>;

/// How long a fetch waits for its first message.
const PATIENCE: Duration = Duration::from_millis(100);
/// How long it then waits for more. After that it takes only what has already arrived.
const LINGER: Duration = Duration::from_millis(10);
const MOST_MESSAGES: usize = 65_536;
const MOST_BYTES: usize = 32 << 20;

pub struct Consumer {
    inner: Closing<BaseConsumer<Member>>,
    topic: String,
    /// The next offset of each partition that this member has, once the group has given it any.
    reading: Option<PartitionOffsets>,
    /// Those of them that have yielded neither a message nor their end.
    silent: BTreeSet<i32>,
}

#[derive(Default)]
pub struct Fetched {
    /// In order within each partition.
    pub messages: Vec<Message>,
    /// The offsets that were read through. Transactions and compaction leave some with no message.
    pub spans: Extents,
}

/// Holds a rebalance until the poll that brought it has returned.
struct Member {
    client: Client,
    rebalance: Mutex<Option<Rebalance>>,
    is_leaving: AtomicBool,
}

enum Rebalance {
    Assigned(Vec<i32>),
    Revoked(Vec<i32>),
}

impl Consumer {
    /// Joins the group, once the brokers have shown that they have the topic.
    pub fn join(client: &Client, group: &str, topic: &str) -> Result<Consumer> {
        let inner = Consumer::connect(client, group, topic)?;
        inner.subscribe(&[topic]).map_err(|error| client.failed(topic, &error))?;
        Ok(Consumer { inner, topic: topic.to_owned(), reading: None, silent: BTreeSet::new() })
    }

    /// Fails unless the brokers have the topic. It leaves the group alone.
    pub fn check_topic(client: &Client, group: &str, topic: &str) -> Result<()> {
        Consumer::connect(client, group, topic).map(drop)
    }

    fn connect(client: &Client, group: &str, topic: &str) -> Result<Closing<BaseConsumer<Member>>> {
        let defaults = [
            ("group.id", group),
            ("enable.auto.commit", "false"),
            ("enable.partition.eof", "true"),
            // Any other value jumps over missing offsets.
            ("auto.offset.reset", "error"),
            ("check.crcs", "true"),
            // By default a full queue stops fetching for a second, which starves a quick reader.
            ("fetch.queue.backoff.ms", "10"),
            // Other requests to a broker wait behind an idle fetch.
            ("fetch.wait.max.ms", "100"),
        ];
        let member = Member {
            client: client.clone(),
            rebalance: Mutex::default(),
            is_leaving: false.into(),
        };
        let inner: Closing<BaseConsumer<_>> = Closing::new(client.create(&defaults, member)?);
        client.find(inner.client(), topic, |timeout| drop(inner.poll(timeout)))?;
        Ok(inner)
    }

    /// The offsets that the brokers hold now, for every partition.
    pub fn extents(&self) -> Result<Extents> {
        // In Kafka's protocol these two stand where a time would.
        let edge = |edge| {
            self.ask_of_all(edge, |list, timeout| self.inner.offsets_for_times(list, timeout))
        };
        let (starts, ends) = (edge(Offset::Beginning)?, edge(Offset::End)?);
        let extent = |(partition, end)| match starts.get(&partition) {
            Some(&start) => Ok((partition, start..end)),
            None => Err(self.failed(KafkaError::MetadataFetch(Code::UnknownPartition))),
        };
        ends.into_iter().map(extent).collect()
    }

    /// The group's offsets, for the partitions that have one.
    pub fn committed(&self) -> Result<PartitionOffsets> {
        self.ask_of_all(Offset::Invalid, |list, timeout| {
            self.inner.committed_offsets(list, timeout)
        })
    }

    /// Sets the group's offsets, and waits until the broker has them.
    pub fn commit(&self, offsets: &PartitionOffsets) -> Result<()> {
        let committed = self.list(offsets).and_then(|it| self.inner.commit(&it, CommitMode::Sync));
        committed.map_err(|error| self.failed(error))
    }

    /// Sets the group's offsets for the sake of tools that watch its lag, so a failure is no matter.
    pub fn announce(&self, offsets: &PartitionOffsets) {
        self.list(offsets).and_then(|list| self.inner.commit(&list, CommitMode::Async)).ok();
    }

    /// Whether the group has dealt out the partitions, and each of this member's has been heard from.
    pub fn is_settled(&self) -> bool {
        self.reading.is_some() && self.silent.is_empty()
    }

    /// The next batch, which may be empty. `resume` says where newly assigned partitions start.
    /// After an error, messages have been passed over, so the consumer must be replaced.
    pub fn fetch(
        &mut self,
        mut resume: impl FnMut(&Consumer, &[i32]) -> Result<PartitionOffsets>,
    ) -> Result<Fetched> {
        let (mut fetched, mut bytes) = (Fetched::default(), 0);
        let mut deadline = Instant::now() + PATIENCE;
        while fetched.messages.len() < MOST_MESSAGES && bytes < MOST_BYTES {
            let polled = self.inner.poll(deadline.saturating_duration_since(Instant::now()));
            match polled.map(|polled| polled.map(|message| Message::copy(&message))) {
                Some(Ok(message)) => {
                    if fetched.messages.is_empty() {
                        deadline = Instant::now() + LINGER;
                    }
                    self.reach(message.partition, message.offset + 1, &mut fetched.spans)?;
                    bytes += message.value.as_ref().map_or(0, Vec::len);
                    fetched.messages.push(message);
                }
                Some(Err(KafkaError::PartitionEOF(partition))) => {
                    self.reach_end(partition, &mut fetched.spans)?;
                }
                Some(Err(error)) if mends_itself(&error) => {}
                Some(Err(error)) => return Err(self.failed(error)),
                None => match self.inner.context().take_rebalance() {
                    Some(Rebalance::Assigned(partitions)) => self.take(&partitions, &mut resume)?,
                    Some(Rebalance::Revoked(partitions)) => self.give_up(&partitions, &mut fetched),
                    None if Instant::now() >= deadline => break,
                    None => {}
                },
            }
        }
        Ok(fetched)
    }

    fn take(
        &mut self,
        partitions: &[i32],
        resume: impl FnOnce(&Consumer, &[i32]) -> Result<PartitionOffsets>,
    ) -> Result<()> {
        let starts = resume(self, partitions);
        // librdkafka waits for an answer, even from a consumer that is about to close.
        let list = self.list(starts.as_ref().unwrap_or(&PartitionOffsets::new()));
        list.and_then(|list| assign(&self.inner, &list)).map_err(|error| self.failed(error))?;
        self.silent.extend(partitions);
        self.reading.get_or_insert_default().extend(starts?);
        Ok(())
    }

    /// What was fetched of these partitions is left to their next reader.
    fn give_up(&mut self, partitions: &[i32], fetched: &mut Fetched) {
        fetched.messages.retain(|message| !partitions.contains(&message.partition));
        for partition in partitions {
            fetched.spans.remove(partition);
            self.silent.remove(partition);
            self.reading.get_or_insert_default().remove(partition);
        }
        self.reading.take_if(|reading| reading.is_empty());
    }

    fn reach(&mut self, partition: i32, next: i64, spans: &mut Extents) -> Result<()> {
        match self.reading.as_mut().and_then(|reading| reading.get_mut(&partition)) {
            Some(reached) if *reached < next => {
                spans.entry(partition).or_insert(*reached..next).end = next;
                *reached = next;
                self.silent.remove(&partition);
                Ok(())
            }
            _ => Err(self.failed(KafkaError::MessageConsumption(Code::LogTruncation))),
        }
    }

    /// The position is past the last message if a transaction's marker follows that.
    fn reach_end(&mut self, partition: i32, spans: &mut Extents) -> Result<()> {
        self.silent.remove(&partition);
        let positions = self.inner.position().and_then(|list| offsets_in(&list));
        let position = positions.map_err(|error| self.failed(error))?.remove(&partition);
        let reached = self.reading.as_ref().and_then(|reading| reading.get(&partition));
        match position.zip(reached) {
            Some((position, &reached)) if position > reached => {
                self.reach(partition, position, spans)
            }
            _ => Ok(()),
        }
    }

    fn ask_of_all(
        &self,
        offset: Offset,
        ask: impl FnOnce(TopicPartitionList, Duration) -> KafkaResult<TopicPartitionList>,
    ) -> Result<PartitionOffsets> {
        let (client, mut list) = (&self.inner.context().client, TopicPartitionList::new());
        for partition in client.partitions(self.inner.client(), &self.topic)? {
            list.add_partition(&self.topic, partition);
        }
        let answer = list.set_all_offsets(offset).and_then(|()| ask(list, client.timeout()));
        answer.and_then(|list| offsets_in(&list)).map_err(|error| self.failed(error))
    }

    fn list(&self, offsets: &PartitionOffsets) -> KafkaResult<TopicPartitionList> {
        let mut list = TopicPartitionList::new();
        for (&partition, &offset) in offsets {
            list.add_partition_offset(&self.topic, partition, Offset::Offset(offset))?;
        }
        Ok(list)
    }

    fn failed(&self, error: KafkaError) -> Error {
        self.inner.context().client.failed(&self.topic, &error)
    }
}

impl Drop for Consumer {
    fn drop(&mut self) {
        self.inner.context().is_leaving.store(true, Ordering::Relaxed);
    }
}

/// Troubles with a connection or the group, which librdkafka gets over with no message skipped.
fn mends_itself(error: &KafkaError) -> bool {
    matches!(
        error,
        KafkaError::MessageConsumption(
            Code::BrokerTransportFailure
                | Code::AllBrokersDown
                | Code::Resolve
                | Code::SSL
                | Code::Authentication
                | Code::OperationTimedOut
                | Code::PollExceeded
        )
    )
}

fn offsets_in(list: &TopicPartitionList) -> KafkaResult<PartitionOffsets> {
    let mut offsets = PartitionOffsets::new();
    for element in list.elements() {
        element.error()?;
        if let Offset::Offset(offset) = element.offset() {
            offsets.insert(element.partition(), offset);
        }
    }
    Ok(offsets)
}

fn assign(consumer: &BaseConsumer<Member>, list: &TopicPartitionList) -> KafkaResult<()> {
    match consumer.rebalance_protocol() {
        RebalanceProtocol::Cooperative => consumer.incremental_assign(list),
        _ => consumer.assign(list),
    }
}

impl Member {
    fn take_rebalance(&self) -> Option<Rebalance> {
        self.rebalance.lock().unwrap_or_else(PoisonError::into_inner).take()
    }
}

impl ClientContext for Member {
    fn log(&self, level: RDKafkaLogLevel, facility: &str, line: &str) {
        self.client.log(level, facility, line);
    }

    fn error(&self, error: KafkaError, reason: &str) {
        self.client.error(error, reason);
    }
}

impl ConsumerContext for Member {
    fn rebalance(
        &self,
        consumer: &BaseConsumer<Member>,
        event: RDKafkaRespErr,
        list: &mut TopicPartitionList,
    ) {
        let partitions = list.elements().iter().map(|element| element.partition()).collect();
        let is_assignment = event == RDKafkaRespErr::RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS;
        let answered = match (is_assignment, consumer.rebalance_protocol()) {
            (true, _) if self.is_leaving.load(Ordering::Relaxed) => assign(consumer, list),
            // Answered by `Consumer::take`, which knows the offsets.
            (true, _) => Ok(()),
            (false, RebalanceProtocol::Cooperative) => consumer.incremental_unassign(list),
            (false, _) => consumer.unassign(),
        };
        if let Err(error) = answered {
            self.client.error(error.clone(), &error.to_string());
        }
        let rebalance = if is_assignment { Rebalance::Assigned } else { Rebalance::Revoked };
        *self.rebalance.lock().unwrap_or_else(PoisonError::into_inner) =
            Some(rebalance(partitions));
    }
}
