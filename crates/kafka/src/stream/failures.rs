//! Tells a burst of bad messages from a topic that can't be read.
//!
//! Each message that passes earns a run credit for some that fail. So a run under wrong definitions
//! stops at once, while one that has been going well outlasts a producer's bad batch.

use std::ops::Add;

/// The credit that a run starts with, since fewer failures than this may be chance.
const FIRST_CREDIT: usize = 20;
/// Credit runs out only if over nine in ten fail.
const EARNED_BY_A_PASS: usize = 9;
const MOST_CREDIT: usize = 10_000;

#[derive(Clone, Copy, Default)]
pub(super) struct Tally {
    pub failed: usize,
    pub passed: usize,
}

impl Add for Tally {
    type Output = Tally;

    fn add(self, other: Tally) -> Tally {
        Tally { failed: self.failed + other.failed, passed: self.passed + other.passed }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Failures {
    credit: usize,
    /// The batches since the last that earned more than it spent.
    pub streak: Tally,
    pub whole_run: Tally,
}

impl Default for Failures {
    fn default() -> Failures {
        Failures { credit: FIRST_CREDIT, streak: Tally::default(), whole_run: Tally::default() }
    }
}

impl Failures {
    pub fn after(self, batch: Tally) -> Failures {
        let earned = batch.passed * EARNED_BY_A_PASS;
        Failures {
            credit: (self.credit + earned).saturating_sub(batch.failed).min(MOST_CREDIT),
            streak: if earned > batch.failed { Tally::default() } else { self.streak + batch },
            whole_run: self.whole_run + batch,
        }
    }

    pub fn with_first_credit(self) -> Failures {
        Failures { whole_run: self.whole_run, ..Failures::default() }
    }

    pub fn are_too_many(self) -> bool {
        self.credit == 0
    }
}
