//! Cuts an input into runs of the executor that fit in memory, and computes them in order.

use std::mem::take;
use std::ops::Range;
use std::sync::Arc;

use skewless_core::{Result, fewer_rows};
use skewless_model::{Executor, Run};

use super::pieces::{Input, Piece, Unconverted};
use crate::pipeline;

/// What to do with each started run, given the number of its first row in the input.
pub(super) type Pass<'a> = &'a (dyn Fn(usize, &mut Run) -> Result<()> + Sync);

pub(super) struct Runs<'e> {
    executor: &'e Executor,
    /// For rows that have no time.
    now: Option<i64>,
    bytes: usize,
}

/// Computes some rows of a piece.
type Attempt<'a, P, T> = &'a (dyn Fn(Arc<P>, Range<usize>) -> Result<Tried<P, T>> + Sync);

enum Tried<P, T> {
    Done(T),
    /// These rows must be computed so many at a time.
    TooLarge(Arc<P>, Range<usize>, usize),
}

impl<'e> Runs<'e> {
    pub fn new(executor: &'e Executor, now: Option<i64>, memory: usize) -> Runs<'e> {
        // Each core has a run in hand, and the results of several others wait for their turn.
        let share = memory / (64 * rayon::current_num_threads());
        Runs { executor, now, bytes: share.clamp(4 << 20, 32 << 20) }
    }

    /// Converts each piece, takes its rows through `pass` and `finish` on all cores, and gives the
    /// results to `sink` in order. A piece is usually one run.
    pub fn in_order<'i, P: Piece, T: Send>(
        &self,
        input: impl Input<'i, P>,
        pass: Pass<'_>,
        finish: impl Fn(&P, Range<usize>, &Run) -> Result<T> + Sync,
        mut sink: impl FnMut(T) -> Result<()> + Send,
    ) -> Result<()> {
        let most_rows = self.executor.rows_within(self.bytes);
        let attempt = |piece: Arc<P>, rows: Range<usize>| {
            if rows.is_empty() || rows.len() > most_rows {
                return Ok(Tried::TooLarge(piece, rows, most_rows));
            }
            let mut run = self.executor.new_run();
            run.limit_bytes(self.bytes, Run::ROW_BYTES);
            let started = self.executor.start(&mut run, piece.fields(), rows.clone(), self.now);
            let Err(error) =
                started.and_then(|()| pass(piece.first_number() + rows.start, &mut run))
            else {
                return finish(&piece, rows, &run).map(Tried::Done);
            };
            let fewer = fewer_rows(rows.len(), error)
                .map_err(|error| piece.locate(error.map_row(|row| row + rows.start)))?;
            Ok(Tried::TooLarge(piece, rows, fewer))
        };
        let work = |convert: Unconverted<'_, P>| {
            let piece = convert()?;
            let rows = piece.rows();
            attempt(Arc::new(piece), rows)
        };
        // One piece's few runs would leave most cores idle, so several pieces are cut together.
        let mut waiting = Vec::new();
        let ran = pipeline::in_order(input, work, |tried| {
            waiting.push(tried);
            let is_due = matches!(waiting[0], Tried::Done(_))
                || waiting.len() >= rayon::current_num_threads();
            if is_due { sink_or_retry(take(&mut waiting), &attempt, &mut sink) } else { Ok(()) }
        });
        // Their rows come before that of any error.
        sink_or_retry(waiting, &attempt, &mut sink).and(ran)
    }
}

/// Sinks each run's result, or else those of the shorter runs that take its place.
fn sink_or_retry<P: Piece, T: Send>(
    tried: Vec<Tried<P, T>>,
    attempt: Attempt<'_, P, T>,
    sink: &mut (dyn FnMut(T) -> Result<()> + Send),
) -> Result<()> {
    let mut runs = Vec::new();
    for tried in tried {
        match tried {
            Tried::Done(result) if runs.is_empty() => sink(result)?,
            Tried::Done(_) => runs.push(tried),
            Tried::TooLarge(piece, rows, most) => {
                let cut = rows.clone().step_by(most).map(|start| start..rows.end.min(start + most));
                runs.extend(cut.map(|rows| Tried::TooLarge(piece.clone(), rows, most)));
            }
        }
    }
    if runs.is_empty() {
        return Ok(());
    }
    let again = |run| match run {
        Tried::TooLarge(piece, rows, _) => attempt(piece, rows),
        done => Ok(done),
    };
    pipeline::in_order(runs.into_iter().map(Ok), again, |tried| {
        sink_or_retry(vec![tried], attempt, sink)
    })
}
