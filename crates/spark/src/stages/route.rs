//! `Route`: addresses each table row to the groups that need it, and each question to one that can answer it.

use std::collections::BTreeMap;
use std::sync::Arc;

use skewless_core::Result;
use skewless_store::Questions;
use skewless_store::daily::known_as_day;

use crate::job::Job;
use crate::shuffle::{Asker, Content, Message, Operator, ShuffledRow, address, post, wire};
use crate::splits::Splits;

pub(super) struct Route {
    job: Arc<Job>,
    /// By table.
    splits: Vec<Splits>,
    /// By table, the rows of busy keys. The more are weighed together, the fewer are copied.
    held: Vec<Vec<u8>>,
    held_rows: usize,
    /// Picks among a slice's copies. Tasks start at different ones.
    salt: u64,
}

impl Route {
    pub fn new(job: Arc<Job>, partition: usize) -> Route {
        let splits = job.tables.iter().map(|_| Splits::default()).collect();
        let held = vec![Vec::new(); job.tables.len()];
        Route { job, splits, held, held_rows: 0, salt: partition as u64 }
    }

    fn questions(&mut self, table: usize, mut body: &[u8]) -> Result<Vec<Message>> {
        let (asker, questions): (Asker, Questions) = wire::read(&mut body)?;
        let (splits, mut shares) = (&self.splits[table], BTreeMap::<i64, Questions>::new());
        for question in questions.iter() {
            let group = match splits.slices(question.key) {
                None => splits.shared_group(question.key),
                Some(slices) => {
                    let slice = slices.partition_point(|slice| slice.start <= question.time) - 1;
                    let groups = &slices[slice].groups;
                    groups.start + self.salt % (groups.end - groups.start)
                }
            };
            shares.entry(address(table, group)).or_default().push(question);
        }
        self.salt = wire::hash(&[&self.salt.to_le_bytes()]);
        let bodies = shares
            .into_iter()
            .map(|(to, share)| (to, wire::written(&(asker, share, splits.newest))));
        Ok(post(Content::Questions, bodies.collect()))
    }

    fn rows(&mut self, table: usize, body: &[u8]) -> Result<Vec<Message>> {
        let (splits, of) = (&self.splits[table], &self.job.tables[table]);
        let (is_daily, mut bodies) = (splits.is_daily && of.may_route_days(), BTreeMap::new());
        for mut row in wire::read_all::<ShuffledRow<'_>>(body)? {
            if is_daily {
                row.known = known_as_day(&of.program.plan.shape, row.time);
            }
            let body = if splits.slices(row.key).is_some() {
                self.held_rows += 1;
                &mut self.held[table]
            } else {
                bodies.entry(address(table, splits.shared_group(row.key))).or_default()
            };
            wire::write(body, &row);
        }
        let mut messages = post(Content::TableRows, bodies);
        if self.held_rows >= self.job.task_rows {
            messages.extend(self.finish()?);
        }
        Ok(messages)
    }

    /// Gives each slice the rows that its times could read, were these the key's only ones.
    /// Other rows can only hide more of them, so the slice lacks none that it needs.
    fn slice(&self, table: usize, held: &[u8], messages: &mut Vec<Message>) -> Result<()> {
        let of = &self.job.tables[table];
        let mut rows: Vec<ShuffledRow<'_>> = wire::read_all(held)?;
        rows.sort_by_key(|row| (row.key, row.time));
        let (outline, reach) = (of.outline(&rows)?, of.reach());
        for rows in rows.chunk_by(|a, b| a.key == b.key) {
            let key = rows[0].key;
            let slices = self.splits[table].slices(key).unwrap_or_default();
            for (index, slice) in slices.iter().enumerate() {
                let end = slices.get(index + 1).map_or(i64::MAX, |next| next.start);
                let oldest = match index {
                    0 => i64::MIN,
                    _ => outline.oldest_needed(key, slice.start, reach, of.ttl)?,
                };
                let before = |time| rows.partition_point(|row| row.time < time);
                let mut body = Vec::new();
                rows[before(oldest)..before(end)]
                    .iter()
                    .filter(|row| row.counts_from() < end)
                    .for_each(|row| wire::write(&mut body, row));
                let body = Arc::<[u8]>::from(body);
                let copy =
                    |group| Message::new(address(table, group), Content::TableRows, body.clone());
                messages.extend(slice.groups.clone().filter(|_| !body.is_empty()).map(copy));
            }
        }
        Ok(())
    }
}

impl Operator<Message> for Route {
    type Output = Message;

    fn take(&mut self, message: Message) -> Result<Vec<Message>> {
        match message.content {
            Content::Splits => {
                self.splits = wire::read(&mut &message.body[..])?;
                Ok(Vec::new())
            }
            Content::TableRows => self.rows(message.table(), &message.body),
            Content::Questions => self.questions(message.table(), &message.body),
            _ => Ok(vec![message]),
        }
    }

    fn finish(&mut self) -> Result<Vec<Message>> {
        let mut messages = Vec::new();
        for table in 0..self.held.len() {
            let held = std::mem::take(&mut self.held[table]);
            self.slice(table, &held, &mut messages)?;
        }
        self.held_rows = 0;
        Ok(messages)
    }
}
