//! What a task asks of the table or topic that it feeds.

use skewless_core::Result;

use super::Streamed;
use super::dead_letters::DeadLetters;
use super::position::Positions;
use crate::topic::{Consumer, Message};

/// Where messages end up, along with the positions that say which of them have.
pub(super) trait Sink {
    /// Takes up any edit of its definition. It is called between batches, and between attempts.
    fn refresh(&mut self, _: &mut DeadLetters) {}

    /// The positions as they stand, whoever moved them. A new sink has none.
    fn positions(&self, consumer: &Consumer) -> Result<Positions>;

    /// Takes the messages and moves the positions. After an `Unavailable` error it is tried again.
    fn deliver(&mut self, delivery: Delivery<'_>, counts: &mut Streamed) -> Result<Delivered>;

    /// How many lines of a file of dead letters it has taken, as far as it knows.
    fn replayed(&self, file: &str) -> Result<i64>;

    /// Takes the messages of dead letters. No position moves.
    fn replay(&mut self, replayed: Replayed<'_>, counts: &mut Streamed) -> Result<()>;
}

pub(super) struct Delivery<'a> {
    pub consumer: &'a Consumer,
    pub messages: &'a [&'a Message],
    /// Whether they were all there when the topic was first read.
    pub is_backlog: bool,
    pub before: &'a Positions,
    /// Only the partitions that move.
    pub after: &'a Positions,
    pub dead_letters: &'a mut DeadLetters,
}

pub(super) struct Replayed<'a> {
    pub file: &'a str,
    /// How many of its lines are done with these. `None` once the file is gone.
    pub lines: Option<i64>,
    pub messages: &'a [&'a Message],
    pub dead_letters: &'a mut DeadLetters,
}

#[derive(PartialEq)]
pub(super) enum Delivered {
    Done,
    /// Another task moved the positions first, and nothing was done.
    Overtaken,
    /// The messages were taken, but the group refused the positions.
    Unrecorded,
}

/// A topic, the consumer group that reads it, and where its messages go.
pub(super) struct Subscription {
    pub topic: String,
    pub to: String,
    pub group: String,
    /// Whether a sink with no positions leaves out what the topic already holds.
    pub starts_at_end: bool,
    pub dead_letters: DeadLetters,
}

impl Subscription {
    pub fn empty_counts(&self) -> Streamed {
        Streamed {
            topic: self.topic.clone(),
            to: self.to.clone(),
            dead_letter_file: self.dead_letters.path.clone(),
            ..Streamed::default()
        }
    }
}
