//! The two stages that hold a group's records as history: one drops repeats, and one answers.

use std::sync::Arc;

use skewless_core::plan::Lookup;
use skewless_core::{Error, Read, Result, key, time};
use skewless_store::History;

use crate::messages::{Content, Message, Step, address};
use crate::records::in_written_order;
use crate::wire::{self, Answer, Asker, Question};
use crate::{Job, internal};

/// Settling takes whole groups until they pass this size, since most are tiny.
const SETTLED_BYTES: usize = 256 << 10;

pub(crate) struct Settle {
    job: Arc<Job>,
    held: Vec<Message>,
    bytes: usize,
}

impl Settle {
    pub fn new(job: Arc<Job>) -> Settle {
        Settle { job, held: Vec::new(), bytes: 0 }
    }
}

impl Step for Settle {
    type Output = Message;

    fn take(&mut self, message: Message) -> Result<Vec<Message>> {
        let ends_group = self.held.last().is_some_and(|last| last.to != message.to);
        let settled =
            if ends_group && self.bytes >= SETTLED_BYTES { self.finish()? } else { Vec::new() };
        self.bytes += message.body.len();
        self.held.push(message);
        Ok(settled)
    }

    fn finish(&mut self) -> Result<Vec<Message>> {
        let held = std::mem::take(&mut self.held);
        let Some(table) = held.first().map(Message::table) else { return Ok(Vec::new()) };
        let records = in_written_order(&held)?;
        let mut body = Vec::with_capacity(std::mem::take(&mut self.bytes));
        for row in self.job.tables[table].history(&records)?.kept() {
            wire::write(&mut body, &records[row]);
        }
        Ok(vec![Message::new(address(table, 0), Content::Records, body)])
    }
}

/// Holds one group's history at a time. Questions and blocks only pass through.
pub(crate) struct Answerer {
    job: Arc<Job>,
    last: Option<(i64, Content)>,
    records: Vec<Message>,
    history: Option<History>,
}

impl Answerer {
    pub fn new(job: Arc<Job>) -> Answerer {
        Answerer { job, last: None, records: Vec::new(), history: None }
    }

    fn build(&mut self, table: usize) -> Result<History> {
        let records = std::mem::take(&mut self.records);
        self.job.tables[table].history(&in_written_order(&records)?)
    }

    fn answer(&mut self, message: &Message) -> Result<Message> {
        let history = match self.history.take() {
            Some(history) => history,
            None => self.build(message.table())?,
        };
        let history = self.history.insert(history);
        let mut body = &message.body[..];
        let Asker { block, lookup: index } = wire::read(&mut body)?;
        let questions: Vec<Question<'_>> = wire::read_all(body)?;
        let lookup = &self.job.executor.plan().lookups[index];
        let mut read = Read::new(index, lookup);
        for question in &questions {
            read.keys.push_encoded(question.key);
            read.times.push(question.time);
        }
        history.answer(lookup, &mut read).map_err(|error| by_key(error, lookup, &questions))?;

        let (mut body, mut values) = (wire::written(&(index, read.own_rows)), Vec::new());
        for (row, (question, &outcome)) in questions.iter().zip(&read.outcomes).enumerate() {
            wire::write_row(&mut values, &read.outputs, row);
            wire::write(
                &mut body,
                &Answer { position: question.position, outcome, values: &values },
            );
        }
        Ok(Message::new(block, Content::Answers, body))
    }
}

/// A row's number within a group means nothing to the user, but its key and time do.
fn by_key(error: Error, lookup: &Lookup, questions: &[Question<'_>]) -> Error {
    let Some(question) = error.row().and_then(|row| questions.get(row)) else { return error };
    let key = key::describe(question.key, &lookup.shape.keys);
    error.bare().context(format!("{key} at {}", time::display(question.time)))
}

impl Step for Answerer {
    type Output = Message;

    fn take(&mut self, message: Message) -> Result<Vec<Message>> {
        let place = (message.to, message.content);
        match self.last.replace(place) {
            Some(last) if last > place => return Err(internal("the partition isn't sorted")),
            Some((to, _)) if to != message.to => drop(self.finish()?),
            _ => {}
        }
        match message.content {
            Content::Records => {
                self.records.push(message);
                Ok(Vec::new())
            }
            Content::Questions => Ok(vec![self.answer(&message)?]),
            _ => Ok(vec![message]),
        }
    }

    /// A group that nobody asked about is built too: a bad table is refused whatever the input.
    fn finish(&mut self) -> Result<Vec<Message>> {
        if let Some(table) = self.records.first().map(Message::table) {
            self.build(table)?;
        }
        self.history = None;
        Ok(Vec::new())
    }
}
