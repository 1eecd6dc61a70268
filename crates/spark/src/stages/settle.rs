//! `Settle`: applies the rules on events to a table's rows, and makes its views' rows from the result.
//!
//! It comes before the rows are split by time, and before a view puts them under other keys.

use std::sync::Arc;

use skewless_core::Result;
use skewless_store::daily::known_as_day;
use skewless_store::{FOR_EVER, History, Mark, NEVER, StoredVersion};

use crate::job::{Job, JobTable};
use crate::shuffle::{Content, Message, Operator, ShuffledRow, address, wire};
use crate::splits::Splits;

/// Whole groups are taken together until they pass this size, since most are tiny.
const HELD_BYTES: usize = 256 << 10;

/// A table's rows are hash-partitioned into this many groups.
const GROUPS: u64 = 1 << 16;

/// One key's rows are spread over this many of them, so that a busy key fits in a task.
const GROUPS_OF_A_KEY: u64 = 64;

/// The groups in which a row meets all the others that it may repeat, revise or delete.
pub(super) fn groups(
    table: &JobTable,
    row: &ShuffledRow<'_>,
    mark: &Mark,
) -> impl Iterator<Item = u64> + use<> {
    let one = |of: u64| of % GROUPS_OF_A_KEY..of % GROUPS_OF_A_KEY + 1;
    let offsets = match mark.id {
        _ if table.program.plan.shape.time.is_none() => one(0),
        0 if row.time == NEVER => 0..GROUPS_OF_A_KEY,
        0 if table.has_pushes() => one(mark.values),
        0 => one(wire::hash(&[&row.time.to_le_bytes()])),
        id => one(id),
    };
    let first = wire::hash(&[row.key]);
    offsets.map(move |offset| first.wrapping_add(offset) % GROUPS)
}

pub(super) struct Settle {
    job: Arc<Job>,
    wave: usize,
    /// By table. They come only if it matters whether its rows are daily totals.
    splits: Vec<Splits>,
    held: Vec<Message>,
    bytes: usize,
}

impl Settle {
    pub fn new(job: Arc<Job>, wave: usize) -> Settle {
        Settle { job, wave, splits: Vec::new(), held: Vec::new(), bytes: 0 }
    }
}

impl Operator<Message> for Settle {
    type Output = Message;

    fn take(&mut self, message: Message) -> Result<Vec<Message>> {
        if message.content == Content::Splits {
            self.splits = wire::read(&mut &message.body[..])?;
            return Ok(Vec::new());
        }
        let ends_group = self.held.last().is_some_and(|last| last.to != message.to);
        let kept = if ends_group && self.bytes >= HELD_BYTES { self.finish()? } else { Vec::new() };
        self.bytes += message.body.len();
        self.held.push(message);
        Ok(kept)
    }

    fn finish(&mut self) -> Result<Vec<Message>> {
        let held = std::mem::take(&mut self.held);
        self.bytes = 0;
        let Some(table) = held.first().map(Message::table) else { return Ok(Vec::new()) };
        let mut marked: Vec<(ShuffledRow<'_>, Mark)> = Vec::new();
        for message in &held {
            marked.extend(wire::read_all::<(ShuffledRow<'_>, Mark)>(&message.body)?);
        }
        marked.sort_by_key(|(row, _)| row.written());
        let of = &self.job.tables[table];
        if self.splits.get(table).is_some_and(|splits| splits.is_daily) {
            let days = marked.iter_mut().filter(|(row, mark)| !mark.is_live && row.time != NEVER);
            days.for_each(|(row, _)| row.known = known_as_day(&of.program.plan.shape, row.time));
        }
        let (rows, marks): (Vec<_>, Vec<_>) = marked.into_iter().unzip();
        let history = of.settle(&rows, marks)?;

        let read = self.job.tables_of_wave(self.wave).into_iter();
        let message = |read: usize| {
            let body = match read == table {
                true => versions(&history, &rows),
                false => versions(&history.view(&self.job.tables[read].program)?, &rows),
            };
            Ok(Message::new(address(read, 0), Content::TableRows, body))
        };
        read.filter(|&read| self.job.source_of(read) == table).map(message).collect()
    }
}

/// Each version's mark has its place among the `given` rows.
fn versions(history: &History, given: &[ShuffledRow<'_>]) -> Vec<u8> {
    let (mut body, mut values) = (Vec::new(), Vec::new());
    for (key, StoredVersion { time, known, mark, cells: (columns, row) }) in history.kept() {
        wire::write_row(&mut values, columns, row);
        let until = Some(mark.until).filter(|until| *until != FOR_EVER);
        let row = given[mark.order as usize];
        wire::write(&mut body, &ShuffledRow { key, time, known, until, values: &values, ..row });
    }
    body
}
