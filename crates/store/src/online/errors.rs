//! How the online store fails, whichever the back end.

use skewless_core::{Error, Kind, Result};

#[cold]
pub(super) fn damaged() -> Error {
    Error::new(Kind::Unavailable, "the online store holds damaged rows")
        .hint("run `skewless publish`")
}

/// Puts the table's name to a failure of the store.
#[cold]
pub(super) fn in_table(table: &str, error: Error) -> Error {
    match error.kind() {
        Kind::Unavailable => error.context(format!("table `{table}`")),
        _ => error,
    }
}

/// The error for a table that the store doesn't hold.
pub fn unpublished(table: &str) -> Error {
    Error::new(Kind::Unavailable, format!("table `{table}` is not in the online store")).hint(
        format!("it was never published, or the store was emptied: run `skewless publish {table}`"),
    )
}

/// The error for a table some of whose shards have gone back to before a push.
pub fn lost_pushes(table: &str) -> Error {
    let message =
        format!("part of the online table `{table}` has lost rows that were written to it");
    Error::new(Kind::Unavailable, message).hint(format!("run `skewless publish {table}`"))
}

/// The error of a writer that lost a compare-and-swap.
pub fn conflict(table: &str) -> Error {
    let message = format!("the online table `{table}` was changed by another writer meanwhile");
    Error::new(Kind::Conflict, message).hint("try again")
}

/// The comparison of a compare-and-swap.
pub(super) fn check_unchanged<T: PartialEq>(table: &str, found: T, expected: T) -> Result<()> {
    if found == expected { Ok(()) } else { Err(conflict(table)) }
}
