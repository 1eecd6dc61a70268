//! Exports cut or round times to the millisecond or second, and the event is still the same.

use std::collections::BTreeMap;

use skewless_core::time::SECOND;

pub(crate) const UNITS: [i64; 2] = [SECOND / 1000, SECOND];

pub(crate) fn cut(time: i64, unit: i64) -> i64 {
    time - time.rem_euclid(unit)
}

pub(crate) fn rounded(time: i64, unit: i64) -> i64 {
    cut(time + unit / 2, unit)
}

/// What exports may make of a time.
fn exported(time: i64) -> impl Iterator<Item = i64> + Clone {
    UNITS.into_iter().flat_map(move |unit| [cut(time, unit), rounded(time, unit)])
}

/// Whether `a` is later than `b` by more than an export explains.
pub(super) fn is_later(a: i64, b: i64) -> bool {
    a > b && exported(a).all(|time| time != b) && exported(b).all(|time| time != a)
}

/// The times in a map that are this one, that it may be an export of, or that may be exports of it.
pub(super) fn same_times<T>(
    times: &BTreeMap<i64, T>,
    time: i64,
) -> impl Iterator<Item = &i64> + Clone {
    let units = UNITS.into_iter().filter(move |unit| time % unit == 0);
    let originals = units.map(move |unit| time - unit / 2..time + unit);
    let exactly = |time| time..time + 1;
    let ranges = [exactly(time)].into_iter().chain(originals).chain(exported(time).map(exactly));
    ranges.flat_map(|range| times.range(range)).map(|(time, _)| time)
}
