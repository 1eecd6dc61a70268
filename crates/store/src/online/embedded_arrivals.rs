//! Gives notice of pushes in the embedded store, and has its readers wait for those that are due.

use std::sync::Arc;
use std::time::Duration;

use skewless_core::Result;
use skewless_core::plan::Plan;

use super::errors::check_unchanged;
use super::notice_files::{Word, pending};
use super::{Clock, Embedded, Notice, Notices, TableState, View};

/// Also how soon a reader turns to the notices of a store that has been replaced.
const WATCH_AGE: Duration = Duration::from_secs(1);

impl Embedded {
    fn state(&self, table: &str) -> Result<TableState> {
        self.snapshot()?.head(table)?.map_or(Ok(TableState::default()), TableState::decode)
    }
}

impl Notices for Embedded {
    fn clock(&self) -> Result<Clock> {
        Ok(self.notice_files()?.clock())
    }

    fn notice(&self, table: &str) -> Result<Notice> {
        // Read first: a later push's notice replaces it only once its own push is in the head.
        let notice = self.notice_files()?.word(table)?.notice();
        Ok(pending(notice, &self.state(table)?))
    }

    fn check_writable(&self) -> Result<()> {
        self.with(|environment| environment.lock().map(drop))
    }

    fn announce(&self, table: &str, expected: &TableState, arrival: i64, until: i64) -> Result<()> {
        let check = || check_unchanged(table, self.state(table)?.pushes, expected.pushes);
        check()?;
        self.notice_files()?.announce(table, expected, arrival, until)?;
        check()
    }

    fn forget(&self, table: &str) -> Result<()> {
        self.notice_files()?.word(table).map(|word| word.forget())
    }

    fn withdraw(&self, table: &str) -> Result<()> {
        self.notice_files()?.word(table).map(|word| word.withdraw())
    }
}

/// The notices of one plan's tables, at hand from one request to the next.
#[derive(Default)]
pub(crate) struct NoticeWatch {
    /// With the system's time when these were looked up.
    clock: Option<(Clock, i64)>,
    words: Vec<(String, Arc<Word>)>,
}

impl NoticeWatch {
    /// The request's "now", once every push that arrives by then can be read. Take the snapshot after this.
    #[inline]
    pub async fn wait(
        &mut self,
        store: &Embedded,
        plan: &Plan,
        system: i64,
        may_block: bool,
    ) -> Result<i64> {
        let clock = match self.clock {
            Some((clock, at)) if system.abs_diff(at) < WATCH_AGE.as_micros() as u64 => clock,
            _ => self.look_up(store, plan, system)?,
        };
        let now = system + clock.offset();
        for (table, word) in &self.words {
            while word.notice().is_between(now, now - clock.error())
                && store.notice(table)?.holds_back(table, now, clock.earliest())?
            {
                match may_block {
                    true => std::thread::sleep(Duration::from_micros(200)),
                    false => Box::pin(tokio::time::sleep(Duration::from_micros(1))).await,
                }
            }
        }
        Ok(now)
    }

    #[cold]
    fn look_up(&mut self, store: &Embedded, plan: &Plan, system: i64) -> Result<Clock> {
        // This notices a store that has been replaced or deleted.
        drop(store.snapshot_at(system)?);
        let files = store.notice_files()?;
        let words =
            plan.online_tables().into_iter().map(|table| Ok((table.into(), files.word(table)?)));
        self.words = words.collect::<Result<_>>()?;
        Ok(self.clock.insert((files.clock(), system)).0)
    }
}
