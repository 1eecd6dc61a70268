//! The recent failures of a model's requests, or of a table's pushes. One that is answered costs this nothing.

use std::collections::VecDeque;

use serde::Serialize;
use skewless_core::time::SECOND;

/// How long a failure counts as recent.
const RECENT: i64 = 600 * SECOND;
/// Failures are counted, and forgotten, in slices of this length.
const SLICE: i64 = 10 * SECOND;

/// Why a request failed, in words that quote none of its values, since other callers see them.
#[derive(Clone, Serialize)]
pub struct Cause {
    pub why: String,
    /// Whether the request itself was at fault.
    pub is_callers: bool,
}

#[derive(Serialize)]
pub struct RecentFailures {
    pub failed: u64,
    /// The requests from the first of those on, with them.
    pub requests: u64,
    /// In seconds since 1970.
    pub last_at: f64,
    /// Of the latest one that was the server's fault, or else of the latest.
    #[serde(flatten)]
    pub cause: Cause,
}

#[derive(Default)]
pub(super) struct Failures(VecDeque<Slice>);

struct Slice {
    first_at: i64,
    last_at: i64,
    answered_before: u64,
    failed: u64,
    cause: Cause,
}

impl Failures {
    /// `answered` counts all the requests that have been answered so far.
    pub fn add(&mut self, cause: Cause, answered: u64, now: i64) {
        self.forget(now);
        let Some(slice) = self.0.back_mut().filter(|slice| now - slice.first_at < SLICE) else {
            let (first_at, last_at) = (now, now);
            let slice = Slice { first_at, last_at, answered_before: answered, failed: 1, cause };
            return self.0.push_back(slice);
        };
        (slice.last_at, slice.failed) = (now, slice.failed + 1);
        if slice.cause.is_callers || !cause.is_callers {
            slice.cause = cause;
        }
    }

    pub fn recent(&mut self, answered: u64, now: i64) -> Option<RecentFailures> {
        self.forget(now);
        let (first, last) = (self.0.front()?, self.0.back()?);
        let failed = self.0.iter().map(|slice| slice.failed).sum();
        let worst = self.0.iter().rfind(|slice| !slice.cause.is_callers).unwrap_or(last);
        Some(RecentFailures {
            failed,
            requests: failed + answered.saturating_sub(first.answered_before),
            last_at: last.last_at as f64 / SECOND as f64,
            cause: worst.cause.clone(),
        })
    }

    fn forget(&mut self, now: i64) {
        while self.0.pop_front_if(|slice| now - slice.last_at > RECENT).is_some() {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn failures_count_against_the_requests_since_the_first_that_is_recent() {
        let cause = |why: &str| Cause { why: why.into(), is_callers: why == "typo" };
        let mut failures = Failures::default();
        failures.add(cause("down"), 1000, 0);
        failures.add(cause("typo"), 1000, SECOND);
        failures.add(cause("typo"), 1005, 300 * SECOND);
        let mut at = |seconds| {
            let recent = failures.recent(1008, seconds * SECOND)?;
            Some((recent.failed, recent.requests, recent.cause.why))
        };
        assert_eq!(at(300), Some((3, 11, "down".into())));
        assert_eq!(at(700), Some((1, 4, "typo".into())));
        assert_eq!(at(901), None);
    }
}
