//! Reads, computes and writes at the same time, on all cores, keeping the input's order.

use rayon::prelude::*;
use skewless_core::Result;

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
