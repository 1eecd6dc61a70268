//! An outcome: a lookup that looks ahead, for a label.

use skewless_core::plan::{Ahead, Lookup};

use super::exports::is_later;

/// Whether a row of this time comes after `t`. One of the same time but for an export's rounding, or
/// that is dated `t`'s own day, may be the outcome or the event itself, so `inclusive` decides.
pub(crate) fn follows(
    lookup: &Lookup,
    ahead: Ahead,
    t: i64,
    time: i64,
    own_day: Option<i64>,
) -> bool {
    match (lookup.inclusive, ahead.states_inclusive) {
        (true, _) => !is_later(t, time) || own_day == Some(time),
        (false, true) => is_later(time, t),
        (false, false) => time > t,
    }
}

/// Whether a table whose `newest` row is of that time must have every row up to `end` by now.
pub(crate) fn is_mature(lookup: &Lookup, ahead: Ahead, end: i64, newest: Option<i64>) -> bool {
    let shape = &lookup.shape;
    let delivered = shape.every.map_or(end, |every| every.after(end)) + shape.delay.0;
    shape.known_in_view(end, delivered) <= ahead.now && newest >= Some(end)
}
