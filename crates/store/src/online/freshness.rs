//! How fresh a table is. A row from the future doesn't count until its time has come, or one
//! dated 2099 would keep a table fresh for ever.

use std::collections::BTreeMap;

use skewless_core::time;

use super::Head;

/// A row that is no further ahead comes from a clock that runs fast, and counts at once.
const CLOCK_SKEW: i64 = 5 * 60 * time::SECOND;
/// A pushed row that is further ahead is taken for a mistake.
const FURTHEST_PLANNED: i64 = 366 * time::DAY;
const MOST_UPCOMING: usize = 256;

/// The latest time that isn't in the future.
fn present() -> i64 {
    time::now() + CLOCK_SKEW
}

/// A table's newest time once these have been pushed. A push has no room to keep upcoming times,
/// so such a row counts as of now. Otherwise a feed of forecasts would look stale, and never be trimmed.
pub(super) fn newest_after_push(newest: i64, pushed: impl Iterator<Item = i64>) -> i64 {
    let (now, present) = (time::now(), present());
    let plausible = pushed.filter(|time| *time <= now + FURTHEST_PLANNED);
    let counted = plausible.map(|time| if time <= present { time } else { now });
    // An earlier release counted any row, and its 2099 would hide all that follow.
    let before = Some(newest).filter(|newest| *newest <= now + FURTHEST_PLANNED);
    counted.chain(before).max().unwrap_or(*time::RANGE.start())
}

/// The times of a table's rows, on either side of the present.
pub(super) struct Times {
    present: i64,
    pub newest: i64,
    /// The first future time in each span of `2^bits` microseconds. Spans widen to stay few.
    upcoming: BTreeMap<i64, i64>,
    bits: u32,
}

impl Times {
    pub fn new() -> Times {
        let newest = *time::RANGE.start();
        Times { present: present(), newest, upcoming: BTreeMap::new(), bits: 0 }
    }

    pub fn add(&mut self, time: i64) {
        if time <= self.present {
            self.newest = self.newest.max(time);
            return;
        }
        let first = self.upcoming.entry(time >> self.bits).or_insert(time);
        *first = time.min(*first);
        if self.upcoming.len() > MOST_UPCOMING {
            self.bits += 1;
            std::mem::take(&mut self.upcoming).into_values().for_each(|time| self.add(time));
        }
    }

    pub fn upcoming(&self) -> Vec<i64> {
        self.upcoming.values().copied().collect()
    }
}

impl Head {
    /// The time of the table's newest row that isn't in the future, if it has one.
    pub fn newest(&self) -> Option<i64> {
        let (times, present) = (self.metadata.upcoming.iter().copied(), present());
        let past = times.chain([self.state.newest]).filter(|time| *time <= present);
        past.max()
            .filter(|time| self.metadata.table.shape.time.is_some() && time > time::RANGE.start())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_push_mends_a_head_that_was_dated_by_a_stray_row() {
        let stray = time::now() + 30_000 * time::DAY;
        assert_eq!(newest_after_push(stray, [7, stray, 5].into_iter()), 7);
        assert_eq!(newest_after_push(9, [7, stray].into_iter()), 9);
    }

    #[test]
    fn a_schedule_stays_fresh_until_it_runs_out() {
        const HOUR: i64 = time::DAY / 24;
        let mut times = Times::new();
        let (start, stray) = (times.present - HOUR, times.present + 30_000 * time::DAY);
        (0..2000).rev().map(|hour| start + hour * HOUR).chain([stray]).for_each(|at| times.add(at));
        let upcoming = times.upcoming();
        let [schedule @ .., last] = &upcoming[..] else { panic!("none is kept") };
        assert_eq!((times.newest, schedule[0], *last), (start + HOUR, start + 2 * HOUR, stray));
        assert!(upcoming.len() <= MOST_UPCOMING);
        let ended = [schedule, &[start + 2000 * HOUR]].concat();
        assert!(ended.windows(2).all(|pair| (1..=16 * HOUR).contains(&(pair[1] - pair[0]))));
    }
}
