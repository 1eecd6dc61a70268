//! What the executor asks of history or of the online store, and where the answer goes.

use serde::{Deserialize, Serialize};

use crate::key::Keys;
use crate::plan::Lookup;
use crate::time::{DAY, SECOND};
use crate::{Allowance, Column, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Found,
    Expired,
    Missing,
}

impl Outcome {
    pub fn name(self) -> &'static str {
        match self {
            Outcome::Found => "found",
            Outcome::Expired => "expired",
            Outcome::Missing => "missing",
        }
    }
}

/// How many of a lookup's questions met a row of their key at about their own time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct OwnRows {
    /// At exactly their time.
    pub same_time: usize,
    /// At their time, or at one that differs only as an export cuts or rounds it.
    pub same_event: usize,
    /// They see a row whose time is their own, cut to the millisecond or second.
    pub sees_cut: usize,
    /// They see a row whose time, rounded up, is their own.
    pub sees_unrounded: usize,
    /// They would, had the rounding gone the other way.
    pub near_miss: usize,
    /// They have a row a second or two before, which shows how much of that is chance.
    pub control: usize,
    /// Their newest row is stamped with the start of their own day, and those beside it with others.
    pub sees_own_day: usize,
    /// For each of [`OwnRows::PERIODS`]: they see a row stamped with the start of their own, in any
    /// zone, and the period before has none.
    pub sees_own_period: [usize; 4],
    /// They have a row nearby but none for their own period, or another key has that row too.
    pub period_control: [usize; 4],
}

impl OwnRows {
    /// What times are cut to, and what totals cover.
    pub const PERIODS: [(&str, i64); 4] =
        [("minute", 60 * SECOND), ("hour", 3600 * SECOND), ("day", DAY), ("week", 7 * DAY)];
}

impl std::ops::AddAssign for OwnRows {
    #[inline]
    fn add_assign(&mut self, other: OwnRows) {
        self.same_time += other.same_time;
        self.same_event += other.same_event;
        self.sees_cut += other.sees_cut;
        self.sees_unrounded += other.sees_unrounded;
        self.near_miss += other.near_miss;
        self.control += other.control;
        self.sees_own_day += other.sees_own_day;
        for period in 0..OwnRows::PERIODS.len() {
            self.sees_own_period[period] += other.sees_own_period[period];
            self.period_control[period] += other.period_control[period];
        }
    }
}

/// One lookup's questions for a batch. A driver adds an outcome, and a row of outputs, for each key.
pub struct Read {
    /// The lookup's place in its plan.
    pub lookup: usize,
    pub keys: Keys,
    /// The time to answer each key as of. Zero for a static table.
    pub times: Vec<i64>,
    /// The row that each key came from, if a row can have several. For errors.
    pub rows: Vec<usize>,
    /// How many rows the keys are for: one, if they and the time are constants.
    pub batch_rows: usize,
    pub outcomes: Vec<Outcome>,
    /// A column for each of the lookup's outputs.
    pub outputs: Vec<Column>,
    /// Only history counts these.
    pub own_rows: OwnRows,
    /// The outputs whose values may be of any size.
    pub unsized_outputs: Vec<usize>,
    /// For those outputs. A driver checks it as it goes, with [`Read::check_size`].
    pub allowance: Allowance,
}

impl Read {
    pub fn new(index: usize, lookup: &Lookup) -> Read {
        Read {
            lookup: index,
            keys: Keys::default(),
            times: Vec::new(),
            rows: Vec::new(),
            batch_rows: 0,
            outcomes: Vec::new(),
            own_rows: OwnRows::default(),
            outputs: lookup.outputs.iter().map(|output| Column::new(output.ty)).collect(),
            unsized_outputs: (0..lookup.outputs.len())
                .filter(|&output| lookup.outputs[output].ty.varies_in_size())
                .collect(),
            allowance: Allowance::UNLIMITED,
        }
    }

    /// The row of the batch that a key came from.
    pub fn row(&self, key: usize) -> usize {
        self.rows.get(key).copied().unwrap_or(key)
    }

    /// What the answers so far take of the allowance.
    #[inline]
    pub fn unsized_bytes(&self) -> usize {
        self.unsized_outputs.iter().map(|&output| self.outputs[output].bytes()).sum()
    }

    /// Fails if the answers so far, up to that of this key, and `more` bytes are past the allowance.
    #[inline]
    pub fn check_size(&self, key: usize, more: usize) -> Result<()> {
        let checked = self.allowance.check(self.unsized_bytes() + more);
        checked.map_err(|error| error.in_row(self.row(key)))
    }

    pub fn clear_answers(&mut self) {
        self.outcomes.clear();
        self.own_rows = OwnRows::default();
        self.outputs.iter_mut().for_each(Column::clear);
    }
}
