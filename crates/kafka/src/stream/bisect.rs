//! Finds the rows that make a batch fail.

use skewless_core::{Error, Kind, Result};

/// The results of the runs that passed, in order, and each item that failed on its own.
pub(super) struct Bisected<I, T> {
    pub passed: Vec<T>,
    pub failed: Vec<(I, Error)>,
}

/// Tries all the items, and halves any run that fails. An error names only the first bad row, so
/// dropping one row at a time would take quadratic time on a batch that is mostly bad.
pub(super) fn bisect<I: Copy, T>(
    items: &[I],
    mut attempt: impl FnMut(&[I]) -> Result<T>,
) -> Result<Bisected<I, T>> {
    let mut bisected = Bisected { passed: Vec::new(), failed: Vec::new() };
    let mut pending = vec![items];
    while let Some(run) = pending.pop() {
        match (attempt(run), run) {
            (Ok(result), _) => bisected.passed.push(result),
            (Err(error), [only]) if is_of_a_row(&error) => bisected.failed.push((*only, error)),
            (Err(error), [_, _, ..]) if is_of_a_row(&error) => {
                let (first, second) = run.split_at(run.len() / 2);
                pending.extend([second, first]);
            }
            (Err(error), _) => return Err(error),
        }
    }
    Ok(bisected)
}

fn is_of_a_row(error: &Error) -> bool {
    matches!(
        error.kind(),
        Kind::Input | Kind::Compute | Kind::Transform | Kind::Timeout | Kind::TooLarge
    )
}
