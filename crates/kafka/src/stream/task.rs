//! Reads one topic into one sink: where to start, what is new, and what to do when either side fails.

use std::ops::Range;
use std::time::Duration;

use skewless_core::{Error, Kind, Result, Warnings, format};

use super::position::{Landmark, Position, Positions};
use super::run::{Stop, pause};
use super::sink::{Delivered, Delivery, Sink, Subscription};
use super::{StreamOptions, Streamed};
use crate::topic::{Client, Consumer, Extents, Fetched, Message, PartitionOffsets};

const RETRY: Duration = Duration::from_millis(500);

pub(super) struct SinkTask<'a, S> {
    client: &'a Client,
    subscription: &'a mut Subscription,
    sink: S,
    options: StreamOptions,
    stop: &'a Stop<'a>,
    counts: Streamed,
    warnings: Warnings,
}

impl<'a, S: Sink> SinkTask<'a, S> {
    pub fn new(
        client: &'a Client,
        subscription: &'a mut Subscription,
        sink: S,
        options: StreamOptions,
        stop: &'a Stop<'a>,
    ) -> SinkTask<'a, S> {
        let counts = subscription.empty_counts();
        SinkTask {
            client,
            subscription,
            sink,
            options,
            stop,
            counts,
            warnings: Warnings::default(),
        }
    }

    pub fn run(mut self) -> Result<Streamed> {
        let Subscription { topic, to, group, .. } = &*self.subscription;
        // Brokers that don't answer at the start are more likely misnamed than down.
        let first = Consumer::join(self.client, group, topic)?;
        let (goal, mut first) = (first.extents()?, Some(first));
        tracing::info!("streaming topic `{topic}` to `{to}`, in the group `{group}`");
        let ended = self.retrying(|task| {
            let Subscription { topic, group, .. } = &*task.subscription;
            let join = || Consumer::join(task.client, group, topic);
            let consumer = first.take().map_or_else(join, Ok)?;
            task.consume(consumer, &goal)
        });
        match ended {
            // It was asked to stop while it waited, and what it held will be delivered again.
            Err(error) if is_transient(&error) => Ok(self.counts),
            ended => ended.map(|()| self.counts),
        }
    }

    /// Repeats `work` for as long as its failure is transient, or until it is time to stop.
    fn retrying<T>(&mut self, mut work: impl FnMut(&mut Self) -> Result<T>) -> Result<T> {
        loop {
            self.sink.refresh(&mut self.subscription.dead_letters);
            match work(self) {
                Err(error) if is_transient(&error) && !self.stop.is_due() => {
                    let warning =
                        error.clone().context(format!("`{}` is waiting", self.subscription.to));
                    self.warnings.warn(error.message(), warning);
                    pause(RETRY, || self.stop.is_due());
                }
                ended => return ended,
            }
        }
    }

    /// One session as a member of the group.
    fn consume(&mut self, mut consumer: Consumer, goal: &Extents) -> Result<()> {
        while !self.stop.is_due() {
            let fetched =
                consumer.fetch(|consumer, partitions| self.resume(consumer, partitions))?;
            if !fetched.spans.is_empty() && !self.retrying(|it| it.take(&consumer, &fetched))? {
                let message = format!("it lost its place in topic `{}`", self.subscription.topic);
                return Err(Error::new(Kind::Unavailable, message));
            }
            if self.options.until_caught_up && consumer.is_settled() {
                // Other members' partitions count too: one of them may be dead.
                let positions = self.retrying(|task| task.sink.positions(&consumer))?;
                let is_read = |(partition, extent): (&i32, &Range<i64>)| {
                    positions.get(partition).is_some_and(|position| position.next >= extent.end)
                };
                if goal.iter().all(is_read) {
                    break;
                }
            }
        }
        Ok(())
    }

    /// Squares the sink's positions with what the brokers hold, and says where `partitions` start.
    fn resume(&mut self, consumer: &Consumer, partitions: &[i32]) -> Result<PartitionOffsets> {
        loop {
            // In this order, since another member may read on meanwhile, and pass an older end.
            let before = self.retrying(|task| task.sink.positions(consumer))?;
            let extents = consumer.extents()?;
            let (mut after, mut gaps) = (Positions::new(), Vec::new());
            for (&partition, held) in &extents {
                let position = match before.get(&partition) {
                    Some(position) => *position,
                    None if !before.is_empty() => Position::at(0),
                    None if self.subscription.starts_at_end => Position::at(held.end),
                    None => Position { backlog_end: held.end, ..Position::at(held.start) },
                };
                let gap = match position.next {
                    next if next < held.start => Some(Gap::Dropped(next..held.start)),
                    next if next > held.end => Some(Gap::Replaced),
                    _ => None,
                };
                match gap {
                    Some(gap) => gaps.push((partition, gap)),
                    None if before.contains_key(&partition) => {}
                    None => drop(after.insert(partition, position)),
                }
            }
            if !gaps.is_empty() {
                self.skip_gaps(consumer, &before, &extents, &gaps)?;
            } else if !after.is_empty() {
                self.move_positions(consumer, &before, &after)?;
            } else {
                let start = |partition: &i32| {
                    let (position, held) = before.get(partition).zip(extents.get(partition))?;
                    let last = position.last.map(|last| last.offset).filter(|it| held.contains(it));
                    Some((*partition, last.unwrap_or(position.next)))
                };
                let (topic, assigned) =
                    (&self.subscription.topic, format::count(partitions.len(), "partition"));
                tracing::info!(
                    "`{}` was assigned {assigned} of topic `{topic}`",
                    self.subscription.to
                );
                return partitions.iter().map(start).collect::<Option<_>>().ok_or_else(|| {
                    Error::new(Kind::Unavailable, format!("topic `{topic}` is changing"))
                });
            }
        }
    }

    /// Hands the sink what is new to it. It returns false if the consumer must start afresh.
    fn take(&mut self, consumer: &Consumer, fetched: &Fetched) -> Result<bool> {
        loop {
            let before = self.sink.positions(consumer)?;
            let follows_on = |(partition, span): (&i32, &Range<i64>)| {
                before.get(partition).is_some_and(|position| span.start <= position.next)
            };
            if !fetched.spans.iter().all(follows_on) {
                return Ok(false);
            }
            let is_replaced = |message: &&Message| {
                before[&message.partition].last.is_some_and(|last| {
                    last.offset == message.offset && last.fingerprint != message.fingerprint()
                })
            };
            let replaced = fetched.messages.iter().filter(is_replaced);
            let gaps: Vec<_> = replaced.map(|it| (it.partition, Gap::Replaced)).collect();
            if !gaps.is_empty() {
                self.skip_gaps(consumer, &before, &consumer.extents()?, &gaps)?;
                return Ok(false);
            }

            let (messages, after, is_backlog) = next_step(fetched, &before);
            if after.is_empty() {
                return Ok(true);
            }
            let dead_letters = &mut self.subscription.dead_letters;
            let (messages, before, after) = (&messages[..], &before, &after);
            let delivery = Delivery { consumer, messages, is_backlog, before, after, dead_letters };
            match self.sink.deliver(delivery, &mut self.counts)? {
                Delivered::Done if !is_backlog => return Ok(true),
                Delivered::Done | Delivered::Overtaken => {}
                Delivered::Unrecorded => return Ok(false),
            }
        }
    }

    /// Fails, or with `accept_loss` moves each partition to its oldest offset. It does neither if
    /// another member has moved them meanwhile.
    fn skip_gaps(
        &mut self,
        consumer: &Consumer,
        before: &Positions,
        extents: &Extents,
        gaps: &[(i32, Gap)],
    ) -> Result<()> {
        let topic = self.subscription.topic.clone();
        if !self.options.accept_loss {
            let ((partition, gap), now) = (&gaps[0], self.sink.positions(consumer)?);
            if now.get(partition) != before.get(partition) {
                return Ok(());
            }
            return Err(Error::new(Kind::Io, gap.describe(&topic, *partition))
                .hint("run with --accept-loss to go on from the oldest message that is there"));
        }
        let moved = |(partition, gap): &(i32, Gap)| {
            let backlog_end = match (gap, before.get(partition)) {
                (Gap::Dropped(_), Some(position)) => position.backlog_end,
                _ => 0,
            };
            let next = extents.get(partition).map_or(0, |held| held.start);
            (*partition, Position { next, backlog_end, last: None })
        };
        if self.move_positions(consumer, before, &gaps.iter().map(moved).collect())? {
            for (partition, gap) in gaps {
                tracing::warn!("{}; going on from its oldest", gap.describe(&topic, *partition));
                match gap {
                    Gap::Dropped(offsets) => self.counts.lost += offsets.clone().count(),
                    Gap::Replaced => self.counts.restarted += 1,
                }
            }
        }
        Ok(())
    }

    /// Moves positions with no messages, and says whether it did.
    fn move_positions(
        &mut self,
        consumer: &Consumer,
        before: &Positions,
        after: &Positions,
    ) -> Result<bool> {
        let dead_letters = &mut self.subscription.dead_letters;
        let delivery =
            Delivery { consumer, messages: &[], is_backlog: true, before, after, dead_letters };
        match self.sink.deliver(delivery, &mut self.counts)? {
            Delivered::Unrecorded => Err(Error::new(Kind::Unavailable, "its group is rebalancing")),
            delivered => Ok(delivered == Delivered::Done),
        }
    }
}

/// The new messages that go together, the positions after them, and whether they are backlog.
/// Any backlog goes first, since one push has one kind of arrival.
fn next_step<'f>(fetched: &'f Fetched, before: &Positions) -> (Vec<&'f Message>, Positions, bool) {
    let advance = |is_backlog: bool| -> Positions {
        let step = |(partition, span): (&i32, &Range<i64>)| {
            let position = before[partition];
            let next = if is_backlog { span.end.min(position.backlog_end) } else { span.end };
            (next > position.next).then_some((*partition, Position { next, ..position }))
        };
        fetched.spans.iter().filter_map(step).collect()
    };
    let is_backlog = !advance(true).is_empty();
    let mut after = advance(is_backlog);
    let is_new = |Message { partition, offset, .. }: &&Message| {
        after.get(partition).is_some_and(|to| (before[partition].next..to.next).contains(offset))
    };
    let messages: Vec<_> = fetched.messages.iter().filter(is_new).collect();
    for (partition, position) in &mut after {
        if let Some(last) = messages.iter().rfind(|message| message.partition == *partition) {
            position.last = Some(Landmark { offset: last.offset, fingerprint: last.fingerprint() });
        }
    }
    (messages, after, is_backlog)
}

/// Why a partition can't be read on from its position.
enum Gap {
    Dropped(Range<i64>),
    Replaced,
}

impl Gap {
    fn describe(&self, topic: &str, partition: i32) -> String {
        let what = match self {
            Gap::Dropped(Range { start, end }) => {
                format!("has dropped offsets {start} to {}, which were never read", end - 1)
            }
            Gap::Replaced => {
                "no longer holds what was read from it, so it was recreated or truncated".to_owned()
            }
        };
        format!("partition {partition} of topic `{topic}` {what}")
    }
}

fn is_transient(error: &Error) -> bool {
    matches!(error.kind(), Kind::Unavailable | Kind::Conflict | Kind::InDoubt)
}
