//! The one clock of all that use an online store: the store's own. A process measures how far its
//! clock is from that, and corrects for it.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use skewless_core::{Error, Kind, Result, time};

/// The most, in microseconds, that a writer's clock may be from the store's.
pub const MOST_SKEW: i64 = 5_000_000;
/// Two clocks are taken to drift apart by at most one part in this many.
const DRIFT: i64 = 10_000;
/// The system's clock has been set, or the machine has slept, if it strays this far from the steady one.
const STEP: u64 = 5_000;

/// A measurement of the store's clock. Times are in microseconds.
#[derive(Clone, Copy, Debug)]
pub struct Clock {
    /// The least and the most that it can be ahead of the system's.
    ahead: (i64, i64),
    measured: (Instant, i64),
}

impl Clock {
    /// What to add to the system's clock. That is nothing if the two may agree. Otherwise it errs on
    /// the late side, so that a request sees every push that was acknowledged before it.
    #[inline]
    pub fn offset(&self) -> i64 {
        if (self.ahead.0..=self.ahead.1).contains(&0) { 0 } else { self.ahead.1 }
    }

    #[inline]
    pub fn now(&self) -> i64 {
        time::now() + self.offset()
    }

    /// How far the store's clock may be behind [`Clock::now`].
    #[inline]
    pub fn error(&self) -> i64 {
        self.offset() - self.ahead.0
    }

    /// A time that the store's clock has surely reached.
    pub fn earliest(&self) -> i64 {
        self.now() - self.error()
    }

    /// Whether it is younger than `age`, and still holds for a system clock that reads `system`.
    #[inline]
    pub fn is_fresh(&self, age: Duration, system: i64) -> bool {
        let elapsed = self.measured.0.elapsed();
        elapsed < age && (system - self.measured.1).abs_diff(elapsed.as_micros() as i64) < STEP
    }

    /// A machine whose clock is far out stamps much else wrongly too, so it may not push.
    pub fn check_skew(&self) -> Result<()> {
        if self.offset().abs() <= MOST_SKEW {
            return Ok(());
        }
        let (ours, theirs) = (time::display(time::now()), time::display(self.now()));
        let message =
            format!("this machine's clock says {ours}, but the online store's says {theirs}");
        Err(Error::new(Kind::Unavailable, message)
            .hint("set the clock that is wrong: they may differ by at most 5 seconds"))
    }
}

/// The latest measurement of one store's clock.
#[derive(Default)]
pub(super) struct SharedClock(Mutex<Option<Clock>>);

impl SharedClock {
    pub fn fresh(&self, age: Duration) -> Option<Clock> {
        let clock = *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        clock.filter(|clock| clock.is_fresh(age, time::now()))
    }

    /// Takes new bounds on how far the store is ahead. Earlier ones narrow them, if they agree.
    pub fn record(&self, (least, most): (i64, i64)) -> Clock {
        let measured = (Instant::now(), time::now());
        let narrowed = self.fresh(Duration::MAX).map(|old| {
            let drift = (measured.1 - old.measured.1) / DRIFT;
            (least.max(old.ahead.0 - drift), most.min(old.ahead.1 + drift))
        });
        let ahead = narrowed.filter(|(least, most)| least <= most).unwrap_or((least, most));
        *self.0.lock().unwrap_or_else(PoisonError::into_inner).insert(Clock { ahead, measured })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_clock_that_may_agree_with_the_store_is_left_alone() {
        let clock = SharedClock::default().record((-300, 200));
        assert_eq!((clock.offset(), clock.error()), (0, 300));
        assert!(clock.check_skew().is_ok());
    }

    #[test]
    fn a_jump_of_the_stores_clock_replaces_what_was_measured() {
        let shared = SharedClock::default();
        shared.record((2_000_000, 2_000_100));
        let clock = shared.record((-9_000_100, -9_000_000));
        assert_eq!((clock.offset(), clock.error()), (-9_000_000, 100));
        assert_eq!(clock.check_skew().unwrap_err().kind(), Kind::Unavailable);
    }
}
