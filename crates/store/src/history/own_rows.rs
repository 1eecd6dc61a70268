//! Finds the rows that are one event seen twice: equal in key, and in time but for an export's rounding.

use skewless_core::OwnRows;
use skewless_core::time::{DAY, SECOND};

use super::group::Entry;
use crate::rules::exports::{UNITS, cut, rounded};

const MINUTE: i64 = 60 * SECOND;
const HOUR: i64 = 60 * MINUTE;

/// The first of a key's rows from this time on, which of those at one time is the earliest known.
fn first_from(rows: &[Entry], time: i64) -> Option<&Entry> {
    rows.get(rows.partition_point(|row| row.time < time))
}

/// How a question at `t` stands to one key's rows. `others` gives those of some other key.
#[inline]
pub(super) fn compare<'a>(rows: &[Entry], others: impl Fn() -> &'a [Entry], t: i64) -> OwnRows {
    let (before, after) = rows.split_at(rows.partition_point(|row| row.time < t));
    let sees_own_day = before.last().is_some_and(|row| row.time == cut(t, DAY) && row.known <= t)
        && {
            // A key's one row at midnight may be an event like any other.
            let mut neighbours =
                before.iter().rev().nth(1).into_iter().chain(after.first()).peekable();
            neighbours.peek().is_some() && neighbours.all(|row| row.time % DAY == 0)
        };
    let mut own = OwnRows { sees_own_day: sees_own_day.into(), ..OwnRows::default() };
    compare_periods(before, after, others, t, &mut own);
    let is_near = |row: &Entry| (row.time - t).abs() < 2 * SECOND;
    if !before.last().is_some_and(is_near) {
        match after.first() {
            Some(row) if row.time == t => return OwnRows { same_time: 1, same_event: 1, ..own },
            Some(row) if is_near(row) => {}
            _ => return own,
        }
    }
    let at = |rows, time| first_from(rows, time).filter(|row| row.time == time);
    let same_time = at(after, t).is_some();
    let cuts = UNITS.map(|unit| at(before, cut(t, unit)));
    let rounded_up = UNITS.iter().any(|&unit| at(after, rounded(t, unit)).is_some());
    // `t` may be the one that was cut or rounded. On a busy key some row is always near, which says nothing.
    let originals = UNITS.map(|unit| {
        let first = rows.partition_point(|row| row.time < t - unit);
        let is_alone = rows.get(first + 1).is_none_or(|next| next.time >= t + unit);
        let could_be_t = |row: &&Entry| cut(row.time, unit) == t || rounded(row.time, unit) == t;
        rows.get(first).filter(could_be_t).filter(|_| is_alone)
    });
    let same_event = same_time || rounded_up || cuts.iter().chain(&originals).any(Option::is_some);
    let is_seen = |row: &Entry| row.time < t && row.known <= t;
    let sees_cut = cuts.into_iter().flatten().any(is_seen);
    let sees_unrounded = !sees_cut && originals.into_iter().flatten().any(is_seen);
    let control = first_from(before, t - 2 * SECOND).is_some_and(|row| row.time <= t - SECOND);
    OwnRows {
        same_time: same_time.into(),
        same_event: same_event.into(),
        sees_cut: sees_cut.into(),
        sees_unrounded: sees_unrounded.into(),
        near_miss: (same_event && !same_time && !sees_cut && !sees_unrounded).into(),
        control: control.into(),
        ..own
    }
}

/// Notes whether the newest row before `t` is stamped with the start of `t`'s own period. If a table
/// holds the very events that ask, none of them has a row near it and yet none for its own period.
#[inline]
fn compare_periods<'a>(
    before: &[Entry],
    after: &[Entry],
    others: impl Fn() -> &'a [Entry],
    t: i64,
    own: &mut OwnRows,
) {
    let age = before.last().map_or(i64::MAX, |row| t - row.time);
    let wait = after.first().map_or(i64::MAX, |row| row.time - t);
    own.period_control =
        OwnRows::PERIODS.map(|(_, period)| usize::from(age < 2 * period || wait <= period));
    let Some((newest, earlier)) = before.split_last() else { return };
    if newest.time % MINUTE != 0 || newest.known > t {
        return;
    }
    for (at, (_, period)) in OwnRows::PERIODS.into_iter().enumerate() {
        // Every zone's hours start on a quarter of an hour, and summer time moves its days by an hour.
        let (start, slack) = (period.min(15 * MINUTE), if period > HOUR { HOUR } else { 0 });
        let is_in_step = |row: &Entry| {
            let gap = newest.time - row.time;
            [0, slack].contains(&(gap - rounded(gap, period)).abs())
        };
        if age < period
            && newest.time % start == 0
            && earlier.last().or_else(|| others().first()).is_some_and(is_in_step)
        {
            // A key that has a row for every period says nothing, so only the first of a run counts.
            let is_first = earlier.last().is_none_or(|row| newest.time - row.time > period + slack);
            let is_scheduled =
                || first_from(others(), newest.time).is_some_and(|row| row.time == newest.time);
            own.sees_own_period[at] = is_first.into();
            own.period_control[at] = (is_first && is_scheduled()).into();
        }
    }
}

/// The time of each of one key's source rows that is later than `after`, and whether it was pushed too.
pub(super) fn source_times(
    rows: &[Entry],
    first_pushed: usize,
    after: i64,
) -> impl Iterator<Item = (i64, bool)> {
    let recent = &rows[rows.partition_point(|row| row.time <= after - SECOND)..];
    let (pushed, source): (Vec<Entry>, Vec<Entry>) =
        recent.iter().partition(|row| row.written as usize >= first_pushed);
    source.into_iter().filter(move |row| row.time > after).map(move |row| {
        let is_pushed = compare(&pushed, || &[], row.time).same_event > 0
            || (cut(row.time, SECOND) == row.time
                && first_from(&pushed, row.time - SECOND / 2)
                    .is_some_and(|pushed| pushed.time < row.time + SECOND));
        (row.time, is_pushed)
    })
}
