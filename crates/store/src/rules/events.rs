//! Which of a key's rows are one event, and when each version of an event holds.
//!
//! History settles all of a key's rows at once. A push settles its own rows against those that the
//! online table holds, and the push log records which source rows it came after. So both go through
//! the same rows in the same order.

use std::collections::BTreeMap;

use foldhash::HashSet;
use skewless_core::time::SECOND;

use super::exports::{is_later, same_times};
use super::version::{NEVER, RowKind, Verdict, Version};
use super::withdrawals::withdraw;

/// Gives each of one key's rows its verdict, and the time until which it holds. It reorders them.
///
/// `has_known` says whether the table has a `known` column.
pub(crate) fn settle(rows: &mut [Version], has_known: bool) {
    let group = |row: &Version| (row.mark.id, if row.mark.id == 0 { row.mark.values } else { 0 });
    let is_deletion = |row: &Version| row.mark.kind == RowKind::Deletion;
    rows.sort_unstable_by_key(|row| (is_deletion(row), group(row), row.time));
    let (rows, deletions) = rows.split_at_mut(rows.partition_point(|row| !is_deletion(row)));
    let may_be_one = |a: &Version, b: &Version| group(a) == group(b) && b.time - a.time <= SECOND;
    for alike in rows.chunk_by_mut(may_be_one).filter(|alike| alike.len() > 1) {
        if alike[0].mark.id == 0 { pair_twins(alike) } else { settle_versions(alike, has_known) }
    }
    if !deletions.is_empty() {
        withdraw(rows, deletions);
    }
}

/// Without an `id`, a source row and an equal live-pushed row are one event, one for one. Whichever
/// came first stays.
fn pair_twins(rows: &mut [Version]) {
    let is_source = |row: &Version| row.mark.kind == RowKind::Source;
    let is_live = |row: &Version| row.mark.is_live && !row.is_held;
    let source = Unpaired::of(rows, |row| is_source(row) && row.is_held);
    for row in rows.iter_mut().filter(|row| is_live(row)) {
        if let Some(time) = same_times(&source.0, row.time).next() {
            row.mark.follows = row.mark.follows.max(*time);
        }
    }
    rows.sort_unstable_by_key(|row| (row.time, row.mark.order));
    let mut pushed_first = Unpaired::of(rows, |row| is_live(row) && row.mark.follows == NEVER);
    for row in rows.iter_mut().filter(|row| is_source(row) && !row.is_held) {
        if pushed_first.take(row.time).is_some() {
            row.mark.verdict = Verdict::Repeat;
        }
    }
    let is_free = |row: &Version| row.mark.verdict.is_version() && !row.mark.is_paired;
    let mut source = Unpaired::of(rows, |row| is_source(row) && is_free(row));
    let mut later: Vec<_> = (0..rows.len())
        .filter(|&at| is_live(&rows[at]) && rows[at].mark.follows != NEVER)
        .collect();
    later.sort_unstable_by_key(|&at| rows[at].mark.order);
    for at in later {
        if let Some(twin) = source.take(rows[at].time) {
            (rows[twin].mark.is_paired, rows[at].mark.verdict) = (true, Verdict::Repeat);
        }
    }
}

/// Some rows' places, by their times.
struct Unpaired(BTreeMap<i64, Vec<usize>>);

impl Unpaired {
    fn of(rows: &[Version], is_picked: impl Fn(&Version) -> bool) -> Unpaired {
        let mut by_time = BTreeMap::<_, Vec<_>>::new();
        for (at, row) in rows.iter().enumerate().rev().filter(|(_, row)| is_picked(row)) {
            by_time.entry(row.time).or_default().push(at);
        }
        Unpaired(by_time)
    }

    fn take(&mut self, time: i64) -> Option<usize> {
        let time = *same_times(&self.0, time).next()?;
        let places = self.0.get_mut(&time)?;
        let place = places.pop();
        if places.is_empty() {
            self.0.remove(&time);
        }
        place
    }
}

/// Goes through rows of one `id` in the order that they came.
fn settle_versions(rows: &mut [Version], has_known: bool) {
    let is_source = |row: &Version| row.mark.kind == RowKind::Source;
    rows.sort_unstable_by_key(|row| match row.is_held {
        true => (0, row.mark.until, row.mark.order),
        false if is_source(row) => (2, if has_known { row.mark.stamp } else { 0 }, row.mark.order),
        false => (1, 0, row.mark.order),
    });
    let first_source = rows.partition_point(|row| row.is_held || !is_source(row));
    let (mut events, mut next_source) = (Events { has_known, ..Events::default() }, first_source);
    for at in 0..first_source {
        let follows = rows[at].mark.follows;
        let came_before =
            |row: &Version| follows != NEVER && (!has_known || row.mark.stamp <= follows);
        while rows.get(next_source).is_some_and(came_before) {
            events.admit(rows, next_source);
            next_source += 1;
        }
        events.admit(rows, at);
    }
    (next_source..rows.len()).for_each(|at| events.admit(rows, at));
}

#[derive(Default)]
struct Events {
    has_known: bool,
    by_time: BTreeMap<i64, Event>,
}

#[derive(Default)]
struct Event {
    /// The places of its versions, in the order that they end.
    versions: Vec<usize>,
    values: HashSet<u64>,
    last_values: u64,
    first_known: i64,
    last_known: i64,
    last_stamp: i64,
    /// Of the versions that came from the source.
    last_source_stamp: Option<i64>,
}

impl Events {
    fn admit(&mut self, rows: &mut [Version], at: usize) {
        let Version { time, known, mark, is_held, .. } = rows[at];
        let events = &self.by_time;
        let mut times = same_times(events, time).copied();
        let found = match is_held || events.contains_key(&time) {
            true => Some(time).filter(|time| events.contains_key(time)),
            false => {
                times.clone().find(|at| events[at].values.contains(&mark.values)).or(times.next())
            }
        };
        drop(times);
        let Some(event) = found.and_then(|time| self.by_time.get_mut(&time)) else {
            let first = Event {
                first_known: known,
                last_known: known,
                last_stamp: mark.stamp,
                ..Event::default()
            };
            return self.by_time.entry(time).or_insert(first).add(rows, at);
        };
        if is_held {
            return event.add(rows, at);
        }
        let (row, is_cut) = (&mut rows[at], found != Some(time));
        row.time = found.unwrap_or(time);
        row.mark.follows = mark.follows.max(event.last_source_stamp.unwrap_or(NEVER));
        row.mark.verdict = event.judge(row, self.has_known, is_cut);
        if row.mark.verdict != Verdict::Revision {
            return;
        }
        let mut end = known;
        if mark.kind == RowKind::Correction {
            (row.known, end) = (event.first_known, NEVER);
        }
        for &earlier in event.versions.iter().rev() {
            if rows[earlier].mark.until <= end {
                break;
            }
            rows[earlier].mark.until = end;
        }
        event.add(rows, at);
    }
}

impl Event {
    /// `is_cut` says that the row's time shows it to come from an export that cuts or rounds times.
    fn judge(
        &self,
        Version { known, mark, .. }: &Version,
        has_known: bool,
        is_cut: bool,
    ) -> Verdict {
        let is_restated = has_known && is_later(mark.stamp, self.last_stamp);
        let is_known_later =
            if is_cut { is_later(*known, self.last_known) } else { *known > self.last_known };
        // A retry may bring a column that wasn't declared at its first try. It must undo no revision.
        let is_retry =
            mark.older_values != self.last_values && self.values.contains(&mark.older_values);
        match mark.kind {
            RowKind::Correction | RowKind::Revising => Verdict::Revision,
            RowKind::Repeating => Verdict::Repeat,
            _ if (self.values.contains(&mark.values) || is_retry) && !is_restated => {
                Verdict::Repeat
            }
            // An update that a later one has overtaken.
            _ if has_known && is_later(self.last_stamp, mark.stamp) => Verdict::Disagreement,
            RowKind::Unrevising => Verdict::Disagreement,
            _ if mark.is_live || is_known_later => Verdict::Revision,
            _ => Verdict::Disagreement,
        }
    }

    fn add(&mut self, rows: &[Version], at: usize) {
        let Version { known, mark, .. } = rows[at];
        self.versions.push(at);
        self.values.insert(mark.values);
        self.last_values = mark.values;
        (self.first_known, self.last_known) =
            (self.first_known.min(known), self.last_known.max(known));
        self.last_stamp = self.last_stamp.max(mark.stamp);
        if mark.kind == RowKind::Source {
            self.last_source_stamp = self.last_source_stamp.max(Some(mark.stamp));
        }
    }
}
