//! A push is known when it can be read. Its arrival is in the push log before it can be, so the writer
//! picks one slightly in the future, and first gives *notice* of it in the online store.
//!
//! Usually the push is online before its arrival. If it isn't, the notice makes readers wait for it,
//! until a stated time. After that the store refuses the push, and it must get a new arrival.
//! docs/internals/push-log.md has the whole protocol.

use skewless_core::{Error, Kind, Result};

use super::{Clock, TableState};

/// The longest after an arrival, in microseconds, that a reader waits for its push.
pub(super) const LONGEST_WAIT: i64 = 2_000_000;

/// Times are in microseconds, by the store's [`Clock`].
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Notice {
    /// The table's next push arrives no earlier than this. Zero if none has been announced.
    pub arrival: i64,
    /// When readers stop waiting for it: never, once it is partly written.
    pub until: i64,
    /// When a push last went online after its arrival, in a store whose reads aren't one snapshot.
    pub last_late: i64,
}

impl Notice {
    /// Whether a push was announced, and has not gone online.
    pub fn is_pending(&self) -> bool {
        self.arrival != 0
    }

    /// Whether a push with this arrival can still go online, since no reader has gone on without it.
    pub fn allows(&self, arrival: i64, now: i64) -> bool {
        now < arrival || self.is_between(arrival, now)
    }

    /// Whether a reader of time `t` must wait. One that would wait for too long is refused.
    pub(super) fn holds_back(&self, table: &str, t: i64, now: i64) -> Result<bool> {
        if self.is_between(t, now) && now > self.arrival + LONGEST_WAIT {
            let message = format!("a push to table `{table}` is only partly in the online store");
            return Err(Error::new(Kind::Unavailable, message)
                .hint("try again: the next push, or a server that has the history, finishes it"));
        }
        Ok(self.is_between(t, now))
    }

    #[inline]
    pub(super) fn is_between(&self, t: i64, now: i64) -> bool {
        self.is_pending() && self.arrival <= t && now < self.until
    }
}

/// Where a store keeps each table's notice. These block.
pub trait Notices {
    fn clock(&self) -> Result<Clock>;

    fn notice(&self, table: &str) -> Result<Notice>;

    /// Fails if another writer is keeping this one from the whole store.
    fn check_writable(&self) -> Result<()> {
        Ok(())
    }

    /// Has readers wait for the next push, from its `arrival` to `until`. A rival's notice that is
    /// still in force is widened, since either push may be the next.
    ///
    /// Fails with `Kind::Conflict` if the notice doesn't [allow](Notice::allows) that arrival, or if
    /// the table no longer holds the `expected` pushes.
    fn announce(&self, table: &str, expected: &TableState, arrival: i64, until: i64) -> Result<()>;

    /// Drops a notice that came back with an old copy of the store.
    fn forget(&self, table: &str) -> Result<()>;

    /// Lets readers go on without the announced push, unless it is partly written.
    fn withdraw(&self, table: &str) -> Result<()>;
}

/// The arrival that a pending notice must allow, if a table may go from one state to the other.
///
/// Only one push at a time is on its way. Any more are pushes that the store had, and lost.
pub(super) fn arrival_due(from: Option<TableState>, to: &TableState) -> Option<i64> {
    let from = from.filter(|from| from.generation == to.generation)?;
    (to.pushes == from.pushes + 1 && to.arrival != from.arrival).then_some(to.arrival)
}
