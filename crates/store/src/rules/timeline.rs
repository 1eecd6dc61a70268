//! What the time rules need of a store.

use std::ops::{ControlFlow, RangeInclusive};

use skewless_core::{Column, Result, Value};

use super::sweeps::Sweeps;

/// One key's rows, ordered by event time, then by when they were known, then as they were written.
pub(crate) trait Timeline<'a> {
    type Row: Row<'a>;

    /// Visits the rows whose time is in `times`, last first, until the visitor breaks.
    ///
    /// A run of rows that lies wholly within `times` may first be offered as a span. Its rows are
    /// then visited only if the visitor opens it.
    fn walk(&self, times: RangeInclusive<i64>, visitor: &mut impl Visitor<Self::Row>)
    -> Result<()>;

    /// If rows were dropped that may hold at `t`, the newest time among them. Every later row is here.
    fn dropped_until(&self, t: i64) -> Option<i64>;

    /// Where to keep its windows' results, if it has all of a busy key's rows and they won't change.
    fn sweeps(&self) -> Option<&Sweeps> {
        None
    }
}

pub(crate) trait Row<'a>: Copy {
    fn time(self) -> i64;

    fn known(self) -> i64;

    /// When it stops holding, as it was revised or deleted. A row that `where` leaves out never holds.
    fn until(self) -> i64;

    #[inline]
    fn holds_at(self, t: i64) -> bool {
        self.known() <= t && t < self.until()
    }

    fn is_null(self, column: usize) -> bool;

    /// The value of a column that isn't a list.
    fn scalar(self, column: usize) -> Result<Value<'a>>;

    /// Adds the value of any column to `to`.
    fn copy(self, column: usize, to: &mut Column) -> Result<()>;
}

/// A run of rows, summarised.
#[derive(Clone, Copy)]
pub(crate) struct Span<'s> {
    /// None of its rows holds before this time.
    pub least_known: i64,
    /// From this time on, none starts or stops holding.
    pub greatest_known: i64,
    /// Of the rows that hold from then on, as a `Summariser` wrote it.
    pub summary: &'s [u8],
}

impl Span<'_> {
    #[inline]
    pub fn may_hold_at(&self, t: i64) -> bool {
        // A summary starts with its number of rows.
        let has_none_left = self.greatest_known <= t && self.summary.starts_with(&[0; 8]);
        self.least_known <= t && !has_none_left
    }
}

pub(crate) trait Visitor<R> {
    /// Whether it never breaks, so that a remote store may fetch ahead.
    fn reads_all(&self) -> bool {
        false
    }

    fn opens(&mut self, span: Span<'_>) -> Result<bool>;

    fn row(&mut self, row: R) -> Result<ControlFlow<()>>;
}

/// The last in the timeline's order of the rows that hold at `t`, with `time < t` or, if
/// `inclusive`, `time <= t`.
#[inline]
pub(crate) fn latest<'a, T: Timeline<'a>>(
    timeline: &T,
    t: i64,
    inclusive: bool,
) -> Result<Option<T::Row>> {
    let mut search = Latest { t, found: None };
    timeline.walk(i64::MIN..=t - i64::from(!inclusive), &mut search)?;
    Ok(search.found)
}

struct Latest<R> {
    t: i64,
    found: Option<R>,
}

impl<'a, R: Row<'a>> Visitor<R> for Latest<R> {
    #[inline]
    fn opens(&mut self, span: Span<'_>) -> Result<bool> {
        Ok(span.may_hold_at(self.t))
    }

    #[inline]
    fn row(&mut self, row: R) -> Result<ControlFlow<()>> {
        self.found = Some(row).filter(|row| row.holds_at(self.t));
        Ok(if self.found.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    }
}

/// Takes every row, last first, whether or not it ever holds.
pub(crate) struct Collect<R>(pub Vec<R>);

impl<R> Visitor<R> for Collect<R> {
    fn reads_all(&self) -> bool {
        true
    }

    fn opens(&mut self, _: Span<'_>) -> Result<bool> {
        Ok(true)
    }

    fn row(&mut self, row: R) -> Result<ControlFlow<()>> {
        self.0.push(row);
        Ok(ControlFlow::Continue(()))
    }
}
