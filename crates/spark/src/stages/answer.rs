//! `Answer`: builds each group's history from its table rows, and answers the group's questions.

use std::sync::Arc;

use skewless_core::{Error, Result, key, time};
use skewless_store::{History, Question, Questions};

use crate::error::unreadable;
use crate::job::Job;
use crate::shuffle::{Asker, Content, Message, Operator, in_written_order, wire};

/// Holds one group's history at a time. Questions and blocks only pass through.
pub(super) struct Answer {
    job: Arc<Job>,
    last: Option<(i64, Content)>,
    rows: Vec<Message>,
    history: Option<History>,
}

impl Answer {
    pub fn new(job: Arc<Job>) -> Answer {
        Answer { job, last: None, rows: Vec::new(), history: None }
    }

    fn build(&mut self, table: usize) -> Result<History> {
        let rows = std::mem::take(&mut self.rows);
        self.job.tables[table].history(&in_written_order(&rows)?)
    }

    fn answer(&mut self, message: &Message) -> Result<Vec<Message>> {
        let history = match self.history.take() {
            Some(history) => history,
            None => self.build(message.table())?,
        };
        let history = self.history.insert(history);
        let (asker, questions, newest): (Asker, Questions, _) = wire::read(&mut &message.body[..])?;
        history.newest = newest;
        let lookup = self.job.lookup(asker.lookup);
        // A row's number within a group means nothing to the user, but its key and time do.
        let by_key = |error: Error, asked: Question<'_>| {
            let key = key::describe(asked.key, &lookup.shape.keys);
            error.bare().context(format!("{key} at {}", time::display(asked.time)))
        };
        let mut messages = Vec::new();
        questions.answer(lookup, history, by_key, |answers| {
            let body = wire::written(&(asker.lookup, answers));
            messages.push(Message::new(asker.block, Content::Answers, body));
            Ok(())
        })?;
        Ok(messages)
    }
}

impl Operator<Message> for Answer {
    type Output = Message;

    fn take(&mut self, message: Message) -> Result<Vec<Message>> {
        let position = (message.to, message.content);
        match self.last.replace(position) {
            Some(last) if last > position => return Err(unreadable("the partition isn't sorted")),
            Some((to, _)) if to != message.to => drop(self.finish()?),
            _ => {}
        }
        match message.content {
            Content::TableRows => {
                self.rows.push(message);
                Ok(Vec::new())
            }
            Content::Questions => self.answer(&message),
            _ => Ok(vec![message]),
        }
    }

    /// A group that nobody asked about is built too: a bad table is refused whatever the input.
    fn finish(&mut self) -> Result<Vec<Message>> {
        if let Some(table) = self.rows.first().map(Message::table) {
            self.build(table)?;
        }
        self.history = None;
        Ok(Vec::new())
    }
}
