//! One run of `stream`: what it is asked, what it counts, and when it stops.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use serde::Serialize;

#[derive(Clone, Copy, Debug, Default)]
pub struct StreamOptions {
    /// Return once everything that the topics held at the start has been read.
    pub until_caught_up: bool,
    /// Where a partition no longer holds the next offset, go on from its oldest, and count that.
    pub accept_loss: bool,
    /// Go on even if nearly all messages fail.
    pub accept_dead_letters: bool,
    /// Read the dead letters, not the topics, and return at their end.
    pub replay: bool,
}

/// What one run did with one topic. Messages that were delivered again are in none of the counts.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Streamed {
    pub topic: String,
    /// The table, or the topic that got the scored events.
    pub to: String,
    /// The messages that became rows or scored events.
    pub events: usize,
    /// Those of them that the table's `where` leaves out.
    pub filtered: usize,
    /// Those of them with a null key or time.
    pub skipped: usize,
    /// Those of them that repeat an event, and change nothing.
    pub duplicates: usize,
    /// Those of them that revise an event.
    pub revised: usize,
    /// Those of them that are deletions.
    pub deleted: usize,
    /// Those of a backfill that have other values than their event, but aren't known later. They change nothing.
    pub disagreements: usize,
    /// Those of them that fail a data check which only warns.
    pub warned: usize,
    /// The messages left out for holding an erased value.
    pub erased: usize,
    /// The messages left to the table's files, being older than the topic's `start`.
    pub before_start: usize,
    /// The messages of other Protobuf types, which the topic says to skip.
    pub other_types: usize,
    pub dead_letters: usize,
    pub dead_letter_file: PathBuf,
    /// The offsets that the brokers dropped before they were read.
    pub lost: usize,
    /// The partitions that were replaced, and so were read from their start.
    pub restarted: usize,
}

/// Set from outside, or by a task that fails, so that the others end too.
#[derive(Clone)]
pub(super) struct Stop<'a> {
    asked: &'a AtomicBool,
    failed: Arc<AtomicBool>,
    retired: Arc<AtomicBool>,
}

impl<'a> Stop<'a> {
    pub fn new(asked: &AtomicBool) -> Stop<'_> {
        Stop { asked, failed: Arc::default(), retired: Arc::default() }
    }

    /// The same, for a task that can also be retired alone.
    pub fn of_one_task(&self) -> Stop<'a> {
        Stop { asked: self.asked, failed: self.failed.clone(), retired: Arc::default() }
    }

    pub fn is_due(&self) -> bool {
        [self.asked, &self.failed, &self.retired].iter().any(|flag| flag.load(Ordering::Relaxed))
    }

    pub fn fail(&self) {
        self.failed.store(true, Ordering::Relaxed);
    }

    pub fn retire(&self) {
        self.retired.store(true, Ordering::Relaxed);
    }
}

/// A task that panics ends the others, as one that fails does.
impl Drop for Stop<'_> {
    fn drop(&mut self) {
        if thread::panicking() {
            self.fail();
        }
    }
}

/// Waits for `time`, or less if `is_over`.
pub(super) fn pause(time: Duration, is_over: impl Fn() -> bool) {
    let start = Instant::now();
    while start.elapsed() < time && !is_over() {
        thread::sleep(Duration::from_millis(10));
    }
}
