//! Reads, computes and writes at the same time, on all cores, keeping the input's order.

use rayon::prelude::*;
use skewless_core::fork::{self, Busy};
use skewless_core::{Error, Kind, Result};
use tracing::{Dispatch, dispatcher};

/// Runs `work` on threads that end with it, whose warnings go to the `listener`.
///
/// It is for a host that may [`fork`]. Rayon's global pool, and the team that OpenMP
/// keeps for a thread that has trained, would each be waited for in a child that lacks them.
pub fn on_own_threads<T: Send>(
    listener: impl FnOnce() -> Dispatch,
    work: impl FnOnce() -> Result<T> + Send,
) -> Result<T> {
    let _busy = Busy::begin();
    let listener = listener();
    // The thread that takes the work is the busy one meanwhile, so that it can let a fork through.
    let work = || {
        let _busy = Busy::begin();
        work()
    };
    let pool = rayon::ThreadPoolBuilder::new().build_scoped(
        |thread| dispatcher::with_default(&listener, || thread.run()),
        |pool| fork::allow_during(|| pool.install(work)),
    );
    pool.map_err(|error| Error::wrap(Kind::Io, error).context("can't start threads"))?
}

/// Passes each item through `work`, and the results to `sink` in order. The earliest error wins.
pub(crate) fn in_order<I: Send, T: Send>(
    mut items: impl Iterator<Item = Result<I>> + Send,
    work: impl Fn(I) -> Result<T> + Sync,
    mut sink: impl FnMut(T) -> Result<()> + Send,
) -> Result<()> {
    let group = 2 * rayon::current_num_threads();
    let (mut read, mut worked): (Vec<Result<I>>, Vec<Result<T>>) = (Vec::new(), Vec::new());
    let mut has_ended = false;
    while !(has_ended && read.is_empty() && worked.is_empty()) {
        let read_next = || {
            let mut next = Vec::new();
            while !has_ended && next.len() < group {
                let item = items.next();
                has_ended = !matches!(item, Some(Ok(_)));
                next.extend(item);
            }
            next
        };
        let work_on_read = || read.into_par_iter().map(|item| work(item?)).collect();
        let sink_worked = || worked.into_iter().try_for_each(|result| sink(result?));
        let sunk;
        (read, (sunk, worked)) = rayon::join(read_next, || rayon::join(sink_worked, work_on_read));
        sunk?;
    }
    Ok(())
}
