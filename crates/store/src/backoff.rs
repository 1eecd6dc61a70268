//! Exponential backoff with jitter, for everything here that retries or polls.

use std::time::Duration;

pub(crate) struct Backoff {
    next: Duration,
    step: Duration,
    longest: Duration,
}

impl Backoff {
    /// The first retry is at once, and the second after about `step`. Pauses then roughly double,
    /// up to about `longest`.
    pub fn new(step: Duration, longest: Duration) -> Backoff {
        Backoff { next: Duration::ZERO, step, longest }
    }

    /// The next pause. It varies by half either way, so that rivals don't retry in step.
    pub fn pause(&mut self) -> Duration {
        let pause = self.next.mul_f64(0.5 + fastrand::f64());
        self.next = (2 * self.next + self.step).min(self.longest);
        pause
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pauses_grow_from_nothing_to_their_cap() {
        let mut backoff = Backoff::new(Duration::from_millis(10), Duration::from_millis(100));
        for millis in [0, 10, 30, 70, 100, 100] {
            let (mean, pause) = (Duration::from_millis(millis), backoff.pause());
            assert!((mean / 2..=mean * 3 / 2).contains(&pause), "{pause:?} for {mean:?}");
        }
    }
}
