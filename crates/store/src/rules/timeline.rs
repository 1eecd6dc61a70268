//! What the time rules need of a store.

use std::ops::{ControlFlow, RangeInclusive};

use skewless_core::{Column, Result, Value};

/// One key's rows, ordered by event time, then by when they were known, then as they were written.
pub(crate) trait Timeline<'a> {
    type Row: Row<'a>;

    /// Visits the rows whose time is in `times`, last first, until the visitor breaks.
    ///
    /// A run of rows that lies wholly within `times` may first be offered as a span. Its rows are
    /// then visited only if the visitor opens it.
    fn walk(&self, times: RangeInclusive<i64>, visitor: &mut impl Visitor<Self::Row>)
    -> Result<()>;

    /// If old rows were dropped, the newest time among them. Every later row is here.
    fn dropped_until(&self) -> Option<i64>;
}

pub(crate) trait Row<'a>: Copy {
    fn time(self) -> i64;

    fn known(self) -> i64;

    fn is_pushed(self) -> bool;

    fn is_null(self, column: usize) -> bool;

    /// The value of a column that isn't a list.
    fn scalar(self, column: usize) -> Result<Value<'a>>;

    /// Adds the value of any column to `to`.
    fn copy(self, column: usize, to: &mut Column) -> Result<()>;
}

/// A run of rows, summarised.
#[derive(Clone, Copy)]
pub(crate) struct Span<'s> {
    pub least_known: i64,
    pub greatest_known: i64,
    /// As a `Summariser` wrote it.
    pub summary: &'s [u8],
}

pub(crate) trait Visitor<R> {
    /// Whether it never breaks, so that a remote store may fetch ahead.
    const READS_ALL: bool = false;

    fn opens(&mut self, span: Span<'_>) -> Result<bool>;

    fn row(&mut self, row: R) -> Result<ControlFlow<()>>;
}
