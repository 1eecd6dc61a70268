//! Joins the rows of a file or a frame with history.

use skewless_core::{Error, Result, time};
use skewless_io::Reader;
use skewless_model::Run;
use skewless_registry::warn_of_deprecations;

use super::AddedColumns;
use crate::join::{Converted, Join, Purpose};
use crate::{Loader, LookupCounts, OfflineStore};

/// Gives what `finish` makes of each joined chunk to `sink`, and counts the rows.
pub(super) fn join<T: Send>(
    offline: &OfflineStore,
    added: AddedColumns<'_>,
    (reader, reopen): (Reader, impl Fn() -> Result<Reader>),
    finish: impl Fn(&Converted, &Run) -> Result<T> + Sync,
    sink: impl FnMut(T) -> Result<()> + Send,
) -> Result<(usize, LookupCounts)> {
    let purpose = match added {
        AddedColumns::Features(_) => Purpose::Dataset,
        _ => Purpose::Score { now: added.is_as_of_now(&reader.binder).then(time::now) },
    };
    let binder = reader.binder.clone();
    if let Some(time) = added.time_taken_as_now(&binder).filter(|_| !offline.is_missing_time_now) {
        let error = Error::input(format!("there is no column `{time}`, the model's time"));
        return Err(error.within(binder.origin()).in_field(time).hint(
            "add or rename it; or to score every row as of now, call the project's `with_missing_time_as_now`",
        ));
    }
    warn_of_deprecations(offline.registry(), added.executor().plan());
    let (loader, reread) =
        (Loader::new(offline).for_bundle(added.bundle()), || reopen().map(Converted::all));
    let mut join = Join::new(&loader, added.executor(), purpose, reread)?;
    let finish = |piece: &Converted, rows, run: &Run| {
        finish(piece.slice(rows).as_ref().unwrap_or(piece), run)
    };
    join.run(Converted::all(reader), finish, sink)?;
    if join.rows > 0 {
        added.say_if_as_of_now(&binder);
    }
    Ok((join.rows, join.end()?))
}
