//! The one driver of the join, for `dataset`, `score`, `fit` and `audit`.

use std::ops::Range;

use skewless_core::Result;
use skewless_model::{Executor, Run};
use skewless_tables::refuse_late_batches;

use super::histories::Histories;
use super::runs::Runs;
use super::{Input, LookupCounts, Piece};
use crate::{Loader, Observer, Progress};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    /// Features to train on elsewhere. Data leakage is refused.
    Dataset,
    /// The same for training here, which also refuses late batches and impure transforms.
    Fit,
    /// A bundle's predictions. It went through those checks when it was fitted. Rows that have no
    /// time are as of `now`.
    Score { now: Option<i64> },
}

/// A plan's tables, loaded and ready for its input.
pub(crate) struct Join<'e> {
    executor: &'e Executor,
    purpose: Purpose,
    runs: Runs<'e>,
    histories: Histories<'e>,
    observer: &'e Observer,
    /// How many have been joined.
    pub rows: usize,
    joined: LookupCounts,
}

impl<'e> Join<'e> {
    /// `read` gives the input, numbering its rows alike each time. It is called only if a table spills.
    pub fn new<'i, P: Piece, I: Input<'i, P>>(
        loader: &Loader<'e>,
        executor: &'e Executor,
        purpose: Purpose,
        read: impl Fn() -> Result<I>,
    ) -> Result<Join<'e>> {
        let (offline, plan) = (loader.reader.offline, executor.plan());
        let now = if let Purpose::Score { now } = purpose { now } else { None };
        for table in plan.past_tables().into_iter().filter(|_| purpose.is_training()) {
            loader.refuse_leaky_query(table)?;
            loader.refuse_late_revisions(table)?;
            if purpose == Purpose::Fit {
                refuse_late_batches(offline.registry(), offline.definitions().log_of(table))?;
            }
        }
        let (runs, observer) = (Runs::new(executor, now, offline.memory()), &offline.observer);
        let histories = Histories::load(loader, executor, |pass| {
            let mut rows = 0;
            let size = |piece: &P, _, run: &Run| Ok((run.rows(), piece.share()));
            runs.in_order(read()?, pass, size, |(more, share)| {
                rows += more;
                observer.report(Progress::Asking { rows, share })
            })
        })?;
        let joined = LookupCounts::default();
        Ok(Join { executor, purpose, runs, histories, observer, rows: 0, joined })
    }

    /// Joins the input, or its next part, on all cores. `finish` gets each run with its rows of the
    /// piece, and `sink` gets the results in order.
    pub fn run<'i, P: Piece, T: Send>(
        &mut self,
        input: impl Input<'i, P>,
        finish: impl Fn(&P, Range<usize>, &Run) -> Result<T> + Sync,
        mut sink: impl FnMut(T) -> Result<()> + Send,
    ) -> Result<()> {
        /// In a fit, the runs that start within so many rows are checked for purity.
        const CHECKED_ROWS: usize = 128;
        let Join { executor, purpose, runs, histories, observer, rows, joined } = self;
        let pass = |first, run: &mut Run| {
            histories.finish(first, run)?;
            let is_checked = *purpose == Purpose::Fit && first < CHECKED_ROWS;
            if is_checked { executor.check_pure(run) } else { Ok(()) }
        };
        let finish = |piece: &P, rows, run: &Run| {
            let counts = (run.rows(), piece.share(), LookupCounts::of(executor.plan(), run));
            Ok((counts, finish(piece, rows, run)?))
        };
        runs.in_order(input, &pass, finish, |((more, share, lookups), finished)| {
            *rows += more;
            joined.merge(lookups);
            observer.report(Progress::Computing { rows: *rows, share })?;
            sink(finished)
        })
    }

    /// Says how the lookups fared. For training, it fails if the rows saw their own events.
    pub fn end(self) -> Result<LookupCounts> {
        let plan = self.executor.plan();
        if self.purpose.is_training() {
            self.joined.refuse_leaks(plan)?;
        }
        self.joined.report(plan);
        Ok(self.joined)
    }
}

impl Purpose {
    fn is_training(self) -> bool {
        !matches!(self, Purpose::Score { .. })
    }
}
