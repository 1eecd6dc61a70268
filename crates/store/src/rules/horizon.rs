//! Which of a key's rows must be kept, to answer every time from some point on.

use std::ops::ControlFlow::{self, Break, Continue};

use skewless_core::Result;
use skewless_core::plan::NewestRows;

use super::{FOR_EVER, Row, Span, Timeline, Visitor};

/// Every `t` from `floor` on, for lookups with windows of this `reach` and with this `ttl`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Horizon<'n> {
    pub floor: i64,
    pub reach: i64,
    pub ttl: Option<i64>,
    /// What windows with no `over` need, of the rows before that reach.
    pub newest: &'n [NewestRows],
    /// How many rows to keep before those needed, in case they are revised away or deleted.
    pub spare: usize,
}

impl Horizon<'_> {
    /// No window with an `over` reads a row before this time.
    pub fn windows_start(&self) -> i64 {
        self.floor - self.reach
    }

    /// Nothing reads a row before this time, as it has expired.
    pub fn expired_before(&self) -> Option<i64> {
        self.ttl.map(|ttl| self.floor - ttl.max(self.reach))
    }

    /// The time before which a key's rows can go. A quiet key keeps its last row until that expires.
    pub fn cut<'a>(&self, timeline: &impl Timeline<'a>) -> Result<i64> {
        let mut search = Oldest { floor: self.floor, time: self.floor, spare: self.spare };
        let expired = self.expired_before().unwrap_or(i64::MIN);
        timeline.walk(expired..=self.floor - 1, &mut search)?;
        let mut cut = search.time.min(self.windows_start());
        for &NewestRows { filter, rows } in self.newest {
            let mut count =
                Count { floor: self.floor, filter, left: rows + self.spare, time: i64::MIN };
            timeline.walk(i64::MIN..=self.windows_start() - 1, &mut count)?;
            cut = cut.min(count.time);
        }
        Ok(cut)
    }
}

/// Finds the oldest row that a lookup may find from `floor` on. None is older than a row that holds
/// throughout.
struct Oldest {
    floor: i64,
    time: i64,
    spare: usize,
}

impl<'a, R: Row<'a>> Visitor<R> for Oldest {
    fn opens(&mut self, span: Span<'_>) -> Result<bool> {
        Ok(span.least_known != FOR_EVER)
    }

    fn row(&mut self, row: R) -> Result<ControlFlow<()>> {
        if row.until() > self.floor.max(row.known()) {
            self.time = row.time();
        }
        if row.known() <= self.floor && row.until() == FOR_EVER {
            let Some(left) = self.spare.checked_sub(1) else { return Ok(Break(())) };
            self.spare = left;
        }
        Ok(Continue(()))
    }
}

/// Finds the time by which so many rows have been passed that hold from `floor` on.
struct Count {
    floor: i64,
    filter: Option<usize>,
    left: usize,
    time: i64,
}

impl<'a, R: Row<'a>> Visitor<R> for Count {
    fn opens(&mut self, span: Span<'_>) -> Result<bool> {
        Ok(span.least_known <= self.floor)
    }

    fn row(&mut self, row: R) -> Result<ControlFlow<()>> {
        let holds = row.known() <= self.floor && row.until() == FOR_EVER;
        self.left -= usize::from(holds && !self.filter.is_some_and(|filter| row.is_null(filter)));
        if self.left > 0 {
            return Ok(Continue(()));
        }
        self.time = row.time();
        Ok(Break(()))
    }
}
