//! How rows are pushed, and what a push replies.

use std::fmt;

use serde::{Deserialize, Serialize};
use skewless_core::{Error, Kind};
use skewless_store::Verdict;

/// When pushed rows count as known.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Arrival {
    /// From when they can be read, so that training sees just what the server did.
    #[default]
    Live,
    /// As if they had come from the table's source.
    Backfill,
    /// In place of their events, for all times. A deletion then holds for all times too.
    Correction,
}

impl Arrival {
    /// As a command's two flags have it.
    pub fn chosen(backfill: bool, correct: bool) -> Result<Arrival, Error> {
        match (backfill, correct) {
            (false, false) => Ok(Arrival::Live),
            (true, false) => Ok(Arrival::Backfill),
            (false, true) => Ok(Arrival::Correction),
            (true, true) => Err(Error::input("a push is a backfill or a correction, not both")),
        }
    }
}

/// How to push some rows. An [`Arrival`] alone will do for one.
#[derive(Clone, Debug, Default)]
pub struct PushOptions {
    pub arrival: Arrival,
    /// Makes any retry safe. For 24 hours, the same rows with the same key add nothing, and get the
    /// first reply again.
    pub idempotency_key: Option<String>,
}

impl From<Arrival> for PushOptions {
    fn from(arrival: Arrival) -> PushOptions {
        PushOptions { arrival, idempotency_key: None }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Pushed {
    /// The rows given.
    pub rows: usize,
    /// Those of them that the table's `where` leaves out.
    pub filtered: usize,
    /// Those of them with a null key or time.
    pub skipped: usize,
    /// Those of them that repeat an event, and change nothing.
    pub duplicates: usize,
    /// Those of them that revise or correct an event.
    pub revised: usize,
    /// Those of them that are deletions.
    pub deleted: usize,
    /// Those of a backfill that have other values than their event, but aren't known later. They change nothing.
    #[serde(skip_serializing_if = "is_zero")]
    pub disagreements: usize,
    /// Those of them that hold an erased value, and are left out.
    #[serde(skip_serializing_if = "is_zero")]
    pub erased: usize,
    /// Those of them that fail a data check which only warns.
    #[serde(skip_serializing_if = "is_zero")]
    pub warned: usize,
}

impl Pushed {
    pub(crate) fn count(&mut self, verdict: Verdict) {
        match verdict {
            Verdict::First => {}
            Verdict::Repeat => self.duplicates += 1,
            Verdict::Revision => self.revised += 1,
            Verdict::Deletion => self.deleted += 1,
            Verdict::Disagreement => self.disagreements += 1,
        }
    }
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

/// The source of an error of [`Kind::NotYetOnline`]: the push that was kept.
#[derive(Debug)]
pub struct Accepted {
    pub pushed: Pushed,
    cause: Error,
}

impl Accepted {
    pub(super) fn error(pushed: Pushed, cause: &Error) -> Error {
        (cause.clone().with_kind(Kind::NotYetOnline))
            .hint("the rows are in history, and will be online once the store is back: don't send them again")
            .caused_by(Accepted { pushed, cause: cause.clone() })
    }
}

impl fmt::Display for Accepted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the push is in history, but not yet online")
    }
}

impl std::error::Error for Accepted {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(&self.cause)
    }
}
