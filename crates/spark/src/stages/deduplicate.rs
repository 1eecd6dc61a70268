//! `Deduplicate`: drops a table's repeated events, before its rows are split by time.

use std::sync::Arc;

use skewless_core::Result;

use crate::job::Job;
use crate::shuffle::{Content, Message, Operator, address, in_written_order, wire};

/// Whole groups are taken together until they pass this size, since most are tiny.
const HELD_BYTES: usize = 256 << 10;

pub(super) struct Deduplicate {
    job: Arc<Job>,
    held: Vec<Message>,
    bytes: usize,
}

impl Deduplicate {
    pub fn new(job: Arc<Job>) -> Deduplicate {
        Deduplicate { job, held: Vec::new(), bytes: 0 }
    }
}

impl Operator<Message> for Deduplicate {
    type Output = Message;

    fn take(&mut self, message: Message) -> Result<Vec<Message>> {
        let ends_group = self.held.last().is_some_and(|last| last.to != message.to);
        let kept = if ends_group && self.bytes >= HELD_BYTES { self.finish()? } else { Vec::new() };
        self.bytes += message.body.len();
        self.held.push(message);
        Ok(kept)
    }

    fn finish(&mut self) -> Result<Vec<Message>> {
        let held = std::mem::take(&mut self.held);
        let Some(table) = held.first().map(Message::table) else { return Ok(Vec::new()) };
        let rows = in_written_order(&held)?;
        let mut body = Vec::with_capacity(std::mem::take(&mut self.bytes));
        for (index, ..) in self.job.tables[table].history(&rows)?.kept() {
            wire::write(&mut body, &rows[index]);
        }
        Ok(vec![Message::new(address(table, 0), Content::TableRows, body)])
    }
}
