//! How many rows a lookup found, missed, or found expired.

use serde::{Deserialize, Serialize};
use skewless_core::{Outcome, OwnRows};

use crate::Run;

/// How many rows had each outcome of a lookup.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Shares {
    pub found: usize,
    pub missing: usize,
    pub expired: usize,
    /// The rows whose key has a table row at exactly their time. A server doesn't count them.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub same_time: usize,
    /// The keys asked for: one a row, unless the key is a list.
    #[serde(skip)]
    pub asked: usize,
    #[serde(skip)]
    pub own_rows: OwnRows,
}

fn is_zero(rows: &usize) -> bool {
    *rows == 0
}

impl Shares {
    /// Of one lookup in a finished run.
    pub fn of(run: &Run, lookup: usize) -> Shares {
        let read = run.read(lookup);
        let mut shares = Shares {
            same_time: read.own_rows.same_time,
            asked: read.keys.len(),
            own_rows: read.own_rows,
            ..Shares::default()
        };
        shares.extend(run.outcomes(lookup));
        shares
    }

    pub fn rows(&self) -> usize {
        self.found + self.missing + self.expired
    }

    pub fn merge(&mut self, other: Shares) {
        self.found += other.found;
        self.missing += other.missing;
        self.expired += other.expired;
        self.same_time += other.same_time;
        self.asked += other.asked;
        self.own_rows += other.own_rows;
    }
}

impl Extend<Outcome> for Shares {
    fn extend<T: IntoIterator<Item = Outcome>>(&mut self, outcomes: T) {
        for outcome in outcomes {
            match outcome {
                Outcome::Found => self.found += 1,
                Outcome::Missing => self.missing += 1,
                Outcome::Expired => self.expired += 1,
            }
        }
    }
}
