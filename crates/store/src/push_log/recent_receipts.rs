//! Finds an idempotency key in a push log. A process indexes only the recent ones, as it needs them,
//! so the cost doesn't grow with the history.

use std::collections::VecDeque;

use foldhash::HashMap;
use skewless_core::{Error, Field, Kind, Result, Type, Value, time};

use super::Contents;
use super::log_file::LogFile;
use super::receipts::{KeyHash, Receipt};
use super::summary::RECEIPTS;

/// A key is remembered for this many microseconds, unless this many later ones push it out.
const REMEMBERED: i64 = 24 * 3_600_000_000;
const MOST_KEYS: usize = 1_000_000;

/// Which push has each recent key.
#[derive(Default)]
pub struct RecentReceipts {
    /// The last push that has been looked at.
    through: u64,
    pushes: HashMap<KeyHash, u64>,
    /// Oldest first, with its time and its push.
    order: VecDeque<(KeyHash, i64, u64)>,
}

impl RecentReceipts {
    pub fn find(&mut self, log: &Contents, key: KeyHash) -> Result<Option<Receipt>> {
        let since = time::now() - REMEMBERED;
        if self.through > log.pushes() {
            *self = RecentReceipts::default();
        }
        let after = self.start_in(log, since)?;
        visit(log, after, log.pushes(), |push, receipt| self.insert(push, &receipt))?;
        self.through = log.pushes();
        while self.order.front().is_some_and(|(_, at, _)| *at < since) {
            self.forget_oldest();
        }
        // Only the push log is believed, since it may have been restored from a backup.
        let mut found = None;
        if let Some(&push) = self.pushes.get(&key) {
            visit(log, push - 1, push, |_, receipt| {
                found = found.take().or((receipt.key == key).then_some(receipt));
            })?;
        }
        Ok(found)
    }

    /// The push after which there may be receipts that are recent, and not yet indexed.
    fn start_in(&self, log: &Contents, since: i64) -> Result<u64> {
        let mut later = 0;
        for file in log.files().iter().rev().take_while(|file| file.name.last > self.through) {
            match file.name.checksum.map(|_| file.summary()).transpose()? {
                Some(summary) if summary.written >= since && later < MOST_KEYS => {
                    later += summary.receipts;
                }
                _ => return Ok(file.name.last),
            }
        }
        Ok(self.through)
    }

    /// Saves reading back a push that this process has just made.
    pub fn note(&mut self, push: u64, receipts: &[Receipt]) {
        if push == self.through + 1 {
            receipts.iter().for_each(|receipt| self.insert(push, receipt));
            self.through = push;
        }
    }

    fn insert(&mut self, push: u64, receipt: &Receipt) {
        self.pushes.insert(receipt.key, push);
        self.order.push_back((receipt.key, receipt.at, push));
        if self.order.len() > MOST_KEYS {
            self.forget_oldest();
        }
    }

    fn forget_oldest(&mut self) {
        if let Some((key, _, push)) = self.order.pop_front()
            && self.pushes.get(&key) == Some(&push)
        {
            self.pushes.remove(&key);
        }
    }
}

/// Visits the receipts of the pushes from just `after` one to the `last`.
fn visit(log: &Contents, after: u64, last: u64, mut visit: impl FnMut(u64, Receipt)) -> Result<()> {
    let field = [Field::new(RECEIPTS, Type::String)];
    let has_some =
        |file: &LogFile| Ok(file.name.checksum.is_some() && file.summary()?.receipts > 0);
    log.read_files(after, last, &field, has_some, |rows, pushes| {
        for (text, push) in rows.columns[0].iter().zip(pushes.numbers.iter()) {
            if let (Value::String(text), Value::Int(push)) = (text, push) {
                let receipts: Vec<Receipt> = serde_json::from_str(text).map_err(|error| {
                    Error::wrap(Kind::Io, error)
                        .context(format!("can't read push {push}'s receipts"))
                })?;
                receipts.into_iter().for_each(|receipt| visit(push as u64, receipt));
            }
        }
        Ok(())
    })
}
