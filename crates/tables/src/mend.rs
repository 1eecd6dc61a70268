//! Replays the pushes that the online store has lost.
//!
//! A replay is an ordinary catch-up. If only some shards have gone back, the head is first taken back
//! as far, and the others then pass over the pushes that they have.

use skewless_core::Result;
use skewless_store::online::{Commit, Condition, Head, TableState, View, lost_pushes};

use crate::commit::{Committer, retry_on_conflict};

impl Committer {
    /// `online` is the number of a push that is known to have been online.
    pub(crate) fn mend(&self, online: u64) -> Result<()> {
        retry_on_conflict(|locking| {
            let (log, Some(head)) = self.lock(locking)? else { return Ok(()) };
            let condition = self.store.maintenance().condition(&self.stored_in)?;
            // An old notice would have a push that requests have seen given a new arrival.
            if log.contents.pushes() <= online {
                self.store.notices().forget(&self.stored_in)?;
            }
            if let Condition::Behind(pushes) = condition {
                self.rewind(head, pushes)?;
            }
            drop(log);
            self.catch_up(locking).map(drop)
        })
    }

    fn rewind(&self, mut head: Head, pushes: u64) -> Result<()> {
        if !head.is_replayable_in_parts() {
            return Err(lost_pushes(&self.table));
        }
        let expected = Some(head.state);
        head.state = TableState { pushes, ..head.state };
        let (table, edit) = (&self.stored_in, &|_, _: &dyn View| unreachable!("there are no keys"));
        let commit = Commit { table, expected, head: &head, keys: &[], leading: 0, edit };
        self.store.backend().commit(commit)
    }

    /// The push log's history, and its last push that a writer may have been told is online.
    pub(crate) fn last_acknowledged(&self) -> Result<(u64, u64)> {
        let pushes = self.log.contents()?.pushes();
        let is_on_its_way =
            pushes > 0 && self.store.notices().notice(&self.stored_in)?.is_pending();
        Ok((self.log.history_id()?, pushes - u64::from(is_on_its_way)))
    }
}
