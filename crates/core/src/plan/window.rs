//! A window over a table's stored columns.

use std::ops::{Range, RangeInclusive};

use serde::{Deserialize, Serialize};

use crate::time::{ALL_TIME, Period};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Window {
    pub aggregate: Aggregate,
    /// It is null in the rows that the window's `where` leaves out. `None` counts every row.
    pub column: Option<usize>,
    /// A column that is null in just those rows, if they must be told from rows with no value.
    pub filter: Option<usize>,
    pub over: Period,
    pub offset: i64,
    /// Only the newest so many.
    pub rows: Option<usize>,
    pub half_life: Option<i64>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Aggregate {
    Count,
    Sum,
    Avg,
    Min,
    Max,
    Stddev,
    First,
    Last,
    List { limit: Option<usize>, keeps_nulls: bool },
    Distinct,
    Mode,
    Quantile { q: f64 },
}

impl Aggregate {
    /// Whether its result can be put together from those of parts of the window.
    pub fn merges(self) -> bool {
        use Aggregate::{Avg, Count, Max, Min, Stddev, Sum};
        matches!(self, Count | Sum | Avg | Min | Max | Stddev)
    }
}

/// A column whose partial results are kept for runs of rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Summary {
    Plain(usize),
    Decayed { column: usize, half_life: i64 },
}

impl Summary {
    pub fn column(self) -> usize {
        let (Summary::Plain(column) | Summary::Decayed { column, .. }) = self;
        column
    }
}

/// A key's newest rows, of those in which `filter` isn't null.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct NewestRows {
    pub filter: Option<usize>,
    pub rows: usize,
}

impl Window {
    /// How far before `t` it may look.
    pub fn reach(&self) -> i64 {
        self.over.longest() + self.offset
    }

    /// The rows that it needs, if only their number bounds it.
    pub fn newest_rows(&self) -> Option<NewestRows> {
        let rows = self.rows.filter(|_| self.over.longest() == ALL_TIME)?;
        Some(NewestRows { filter: self.filter, rows })
    }

    /// `t - over <= time < t`, with both ends moved back by the offset.
    #[inline]
    pub fn times(&self, t: i64) -> RangeInclusive<i64> {
        self.over.before(t) - self.offset..=t - self.offset - 1
    }

    /// Each run of `t` whose [`times`](Window::times) include this one.
    pub fn covering(&self, time: i64) -> impl Iterator<Item = Range<i64>> + use<> {
        self.over.looking_back_to(time + self.offset)
    }

    pub fn summary(&self) -> Option<Summary> {
        let decayed = |column, half_life| Summary::Decayed { column, half_life };
        self.column.map(|it| self.half_life.map_or(Summary::Plain(it), |life| decayed(it, life)))
    }
}
