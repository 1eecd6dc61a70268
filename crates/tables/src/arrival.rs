//! Chooses each push's arrival: far enough ahead that the push is online by then, and no further.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use skewless_core::{Kind, Result};
use skewless_store::Store;
use skewless_store::online::{MOST_SKEW, TableState};

/// How long readers wait for a push that is late. Here, times are in microseconds.
const GRACE: i64 = 500_000;
/// A push of more rows may be late by so much that no reader should wait. It gets a new arrival.
const FEW_ROWS: usize = 5_000;
/// How many pushes of each size a margin is learnt from.
const RECENT: usize = 16;

/// One table's arrivals, as this process gives them out.
pub(crate) struct Arrivals {
    table: String,
    store: Store,
    pace: Mutex<Pace>,
}

/// An arrival that readers have been told of.
pub(crate) struct Announced {
    pub arrival: i64,
    rows: usize,
    margin: i64,
    started: Instant,
}

/// How long pushes take, from the choice of an arrival until they are online.
struct Pace {
    /// A guess at the time for a push, and for each of its rows, until some have been timed.
    guess: (i64, i64),
    /// The rows and the time of the latest pushes, by size.
    recent: BTreeMap<u32, VecDeque<(usize, i64)>>,
    /// The least margin for the next push, if the last one missed its arrival.
    after_miss: i64,
}

impl Arrivals {
    pub fn new(table: &str, store: Store, is_in_bucket: bool) -> Arrivals {
        let each_push = if is_in_bucket { 100_000 } else { 10_000 };
        let each_row = if matches!(store, Store::Embedded(_)) { 5 } else { 10 };
        let pace = Pace { guess: (each_push, each_row), recent: BTreeMap::new(), after_miss: 0 };
        Arrivals { table: table.to_owned(), store, pace: pace.into() }
    }

    /// Fails now, while nothing has been logged, if this process can't finish a push.
    pub fn check_writer(&self) -> Result<()> {
        self.store.notices().clock()?.check_skew()?;
        self.store.notices().check_writable()
    }

    /// Picks the arrival of the next push to a table in this state, and tells readers of it.
    pub fn announce(&self, state: &TableState, rows: usize) -> Result<Announced> {
        let notices = self.store.notices();
        let (clock, margin) = (notices.clock()?, self.pace().margin(rows));
        let (started, mut arrival) = (Instant::now(), clock.now() + margin);
        // Arrivals rise, but one that a wrong clock put far ahead must not drag the rest after it.
        if state.arrival <= arrival + MOST_SKEW {
            arrival = arrival.max(state.arrival + 1);
        }
        let announced = Announced { arrival, rows, margin, started };
        let until = arrival + if rows <= FEW_ROWS { GRACE } else { 0 };
        let outcome = notices.announce(&self.table, state, arrival, until);
        if outcome.is_err() {
            // Even if it was quick. One node of a cluster may have a clock that is ahead.
            self.pace().miss(&announced);
        }
        outcome.map(|()| announced)
    }

    /// Learns from how a push's commit to the online store went. Call it with the table still locked.
    pub fn conclude<T>(&self, announced: &Announced, outcome: &Result<T>) {
        match outcome.as_ref().map_err(|error| error.kind()) {
            Ok(_) => self.pace().add(announced),
            Err(Kind::Conflict) if announced.took() > announced.margin => {
                self.pace().miss(announced)
            }
            // A store that was slow to fail would be slow to hear this too.
            Err(kind) if kind != Kind::Conflict && announced.took() < GRACE => self.withdraw(),
            Err(_) => {}
        }
        // The next push would take an arrival that is still far ahead for a mistake.
        if outcome.is_ok() && announced.margin > MOST_SKEW {
            std::thread::sleep(self.left_until(announced.arrival - MOST_SKEW));
        }
    }

    /// After a failure, saves readers a wait for the announced push.
    pub fn withdraw(&self) {
        drop(self.store.notices().withdraw(&self.table));
    }

    /// Whether readers have gone on without the table's next push, which has this arrival.
    pub fn is_overdue(&self, arrival: i64) -> Result<bool> {
        let notices = self.store.notices();
        let (now, notice) = (notices.clock()?.earliest(), notices.notice(&self.table)?);
        Ok(notice.is_pending() && !notice.allows(arrival, now))
    }

    /// When an arrival will have passed. One that is far ahead is an old mistake, and isn't waited for.
    pub fn instant_of(&self, arrival: i64) -> Instant {
        let left = self.left_until(arrival);
        Instant::now()
            + if left.as_micros() as i64 <= 2 * MOST_SKEW { left } else { Duration::ZERO }
    }

    fn left_until(&self, time: i64) -> Duration {
        // If the store is down, nothing is being read from it.
        let left = self.store.notices().clock().map_or(0, |clock| time - clock.earliest());
        Duration::from_micros(left.max(0) as u64)
    }

    fn pace(&self) -> MutexGuard<'_, Pace> {
        self.pace.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Announced {
    /// It is capped, since the process may have been suspended meanwhile.
    fn took(&self) -> i64 {
        (self.started.elapsed().as_micros() as i64).min(8 * self.margin + GRACE)
    }
}

impl Pace {
    /// Enough for four pushes in five. More would slow every push, and less would hold up readers.
    fn margin(&self, rows: usize) -> i64 {
        let (each_push, each_row) = self.guess;
        let learnt = self.recent.range(..=size(rows)).next_back().map(|(_, recent)| {
            let scaled = |&(timed, took): &(usize, i64)| {
                took + (each_row * (rows as i64 - timed as i64)).max(-took / 2)
            };
            let mut times: Vec<_> = recent.iter().map(scaled).collect();
            times.sort_unstable();
            times[times.len() * 4 / 5]
        });
        let margin = learnt.unwrap_or(each_push + each_row * rows as i64);
        // A large push that is late at all is written twice.
        (if rows > FEW_ROWS { margin + margin / 8 } else { margin }).max(self.after_miss)
    }

    fn add(&mut self, announced: &Announced) {
        let recent = self.recent.entry(size(announced.rows)).or_default();
        recent.truncate(RECENT - 1);
        recent.push_front((announced.rows, announced.took()));
        self.after_miss = 0;
    }

    fn miss(&mut self, announced: &Announced) {
        self.after_miss = 2 * announced.took().max(announced.margin.min(MOST_SKEW));
    }
}

/// Pushes of one size differ in rows by less than a factor of two, or are all small.
fn size(rows: usize) -> u32 {
    (1 + rows / 64).ilog2()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_margin_covers_most_recent_pushes_of_its_size_but_no_outlier() {
        let times = (1..=15).map(|millis| (1, millis * 1000)).chain([(1, 900_000)]);
        let recent = BTreeMap::from([(size(1), times.collect())]);
        let pace = Pace { guess: (10_000, 5), recent, after_miss: 0 };
        assert_eq!([1, 1001].map(|rows| pace.margin(rows)), [13_000, 18_000]);
    }
}
