//! Which of a key's rows a window holds, and how few of them need reading.

use std::ops::ControlFlow::{self, Break, Continue};

use skewless_core::plan::{Summary, Window};
use skewless_core::{Result, Type};

use super::partial::{Partial, rows_of, values_of};
use super::{Row, Span, Timeline, Visitor};

/// A window, bound to what a table's spans summarise. Without a place there, spans are opened.
#[derive(Clone, Copy)]
pub(super) struct BoundWindow {
    pub window: Window,
    /// Of its column.
    pub ty: Type,
    column_place: Option<usize>,
    filter_place: Option<usize>,
}

/// What a walk gives a window's rows to, newest first.
pub(super) trait Sink<R> {
    /// Whether it never breaks.
    fn reads_all(&self) -> bool;

    /// Takes a span that is wholly in the window, or says that it needs the rows.
    fn takes(&mut self, bound: &BoundWindow, span: Span<'_>) -> Result<bool>;

    fn row(&mut self, bound: &BoundWindow, row: R) -> Result<ControlFlow<()>>;
}

#[derive(Clone, Copy)]
pub(super) struct Walked {
    /// No row before this time could change the result.
    pub needed_from: i64,
    /// How many rows were looked at.
    pub visited: usize,
}

impl BoundWindow {
    pub fn new(window: Window, ty: Type, summarised: &[Summary]) -> BoundWindow {
        let place = |wanted: Option<Summary>| summarised.iter().position(|it| Some(*it) == wanted);
        let filter_place = place(window.filter.map(Summary::Plain));
        BoundWindow { window, ty, column_place: place(window.summary()), filter_place }
    }

    #[inline]
    pub fn walk<'a, T: Timeline<'a>>(
        &self,
        timeline: Option<&T>,
        t: i64,
        sink: &mut impl Sink<T::Row>,
    ) -> Result<Walked> {
        let (times, left) =
            (self.window.times(t), self.window.rows.map_or(u64::MAX, |it| it as u64));
        let walked = Walked { needed_from: *times.start(), visited: 0 };
        let mut walk = Walk { bound: self, t, left, walked, sink };
        timeline.map_or(Ok(()), |timeline| timeline.walk(times, &mut walk))?;
        Ok(walk.walked)
    }

    /// How many of a span's rows pass the window's `where`, if it says.
    fn rows_in(&self, span: Span<'_>) -> Result<Option<u64>> {
        count(span, self.window.filter, self.filter_place)
    }

    /// How many of those have a value.
    fn values_in(&self, span: Span<'_>) -> Result<Option<u64>> {
        count(span, self.window.column, self.column_place)
    }
}

#[inline]
fn count(span: Span<'_>, column: Option<usize>, place: Option<usize>) -> Result<Option<u64>> {
    match place {
        Some(place) => values_of(span.summary, place).map(Some),
        None => Ok(Some(rows_of(span.summary)?).filter(|rows| column.is_none() || *rows == 0)),
    }
}

struct Walk<'w, S> {
    bound: &'w BoundWindow,
    t: i64,
    /// How many more rows the window has room for.
    left: u64,
    walked: Walked,
    sink: &'w mut S,
}

impl<'a, R: Row<'a>, S: Sink<R>> Visitor<R> for Walk<'_, S> {
    fn reads_all(&self) -> bool {
        self.bound.window.rows.is_none() && self.sink.reads_all()
    }

    #[inline]
    fn opens(&mut self, span: Span<'_>) -> Result<bool> {
        if span.greatest_known > self.t {
            return Ok(span.least_known <= self.t);
        }
        let rows =
            if self.bound.window.rows.is_some() { self.bound.rows_in(span)? } else { Some(0) };
        // The window's last row is always read, for its time.
        match rows.filter(|rows| *rows < self.left) {
            Some(rows) if self.sink.takes(self.bound, span)? => self.left -= rows,
            _ => return Ok(true),
        }
        Ok(false)
    }

    #[inline]
    fn row(&mut self, row: R) -> Result<ControlFlow<()>> {
        self.walked.visited += 1;
        if !row.holds_at(self.t) || self.bound.window.filter.is_some_and(|it| row.is_null(it)) {
            return Ok(Continue(()));
        }
        self.left -= 1;
        let flow = self.sink.row(self.bound, row)?;
        if self.left == 0 || flow.is_break() {
            self.walked.needed_from = row.time();
            return Ok(Break(()));
        }
        Ok(Continue(()))
    }
}

impl<'a, R: Row<'a>> Sink<R> for Partial {
    fn reads_all(&self) -> bool {
        true
    }

    #[inline]
    fn takes(&mut self, bound: &BoundWindow, span: Span<'_>) -> Result<bool> {
        match bound.column_place {
            Some(place) => self.merge(span.summary, place).map(|()| true),
            None => {
                bound.values_in(span)?.map_or(Ok(false), |it| self.add_count(it).map(|()| true))
            }
        }
    }

    #[inline]
    fn row(&mut self, bound: &BoundWindow, row: R) -> Result<ControlFlow<()>> {
        match bound.window.column {
            None => self.count += 1,
            Some(column) => self.add(row, column, bound.ty)?,
        }
        Ok(Continue(()))
    }
}

/// Visits the rows that have a value: at most `limit`, after skipping some.
pub(super) struct Values<F> {
    pub skip: u64,
    pub limit: usize,
    pub keeps_nulls: bool,
    pub visit: F,
}

impl<F> Values<F> {
    pub fn all(visit: F) -> Values<F> {
        Values { skip: 0, limit: usize::MAX, keeps_nulls: false, visit }
    }
}

impl<'a, R: Row<'a>, F: FnMut(R) -> Result<()>> Sink<R> for Values<F> {
    fn reads_all(&self) -> bool {
        self.limit > u32::MAX as usize
    }

    fn takes(&mut self, bound: &BoundWindow, span: Span<'_>) -> Result<bool> {
        let count = if self.keeps_nulls { bound.rows_in(span) } else { bound.values_in(span) }?;
        let skipped = count.filter(|count| *count <= self.skip);
        self.skip -= skipped.unwrap_or(0);
        Ok(skipped.is_some())
    }

    #[inline]
    fn row(&mut self, bound: &BoundWindow, row: R) -> Result<ControlFlow<()>> {
        if !self.keeps_nulls && bound.window.column.is_some_and(|column| row.is_null(column)) {
            return Ok(Continue(()));
        }
        if self.skip > 0 {
            self.skip -= 1;
            return Ok(Continue(()));
        }
        (self.visit)(row)?;
        self.limit -= 1;
        Ok(if self.limit == 0 { Break(()) } else { Continue(()) })
    }
}
