//! Addresses each record to the groups that need it, and each question to one that can answer it.

use std::collections::BTreeMap;
use std::sync::Arc;

use skewless_core::Result;
use skewless_store::daily::known_as_day;

use crate::Job;
use crate::messages::{Content, Message, Step, address, post};
use crate::splits::Splits;
use crate::wire::{self, Asker, Question, Record};

pub(crate) struct Route {
    job: Arc<Job>,
    /// By table.
    splits: Vec<Splits>,
    /// By table, the records of busy keys. The more are weighed together, the fewer are copied.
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
        let (splits, asker) = (&self.splits[table], wire::read::<Asker>(&mut body)?);
        let mut bodies = BTreeMap::new();
        for question in wire::read_all::<Question<'_>>(body)? {
            let group = match splits.slices(question.key) {
                None => splits.shared_group(question.key),
                Some(slices) => {
                    let slice = slices.partition_point(|slice| slice.start <= question.time) - 1;
                    let groups = &slices[slice].groups;
                    groups.start + self.salt % (groups.end - groups.start)
                }
            };
            let body = bodies.entry(address(table, group)).or_insert_with(|| wire::written(&asker));
            wire::write(body, &question);
        }
        self.salt = wire::hash(&[&self.salt.to_le_bytes()]);
        Ok(post(Content::Questions, bodies))
    }

    fn records(&mut self, table: usize, body: &[u8]) -> Result<Vec<Message>> {
        let splits = &self.splits[table];
        let mut bodies = BTreeMap::new();
        for mut record in wire::read_all::<Record<'_>>(body)? {
            if splits.is_daily && !record.is_live {
                record.known =
                    known_as_day(&self.job.tables[table].program.plan.shape, record.time);
            }
            let body = if splits.slices(record.key).is_some() {
                self.held_rows += 1;
                &mut self.held[table]
            } else {
                bodies.entry(address(table, splits.shared_group(record.key))).or_default()
            };
            wire::write(body, &record);
        }
        let mut messages = post(Content::Records, bodies);
        if self.held_rows >= self.job.task_rows {
            messages.extend(self.finish()?);
        }
        Ok(messages)
    }

    /// Gives each slice the records that its times could read, were these the key's only ones.
    /// Other records can only hide more of them, so the slice lacks none that it needs.
    fn slice(&self, table: usize, held: &[u8], messages: &mut Vec<Message>) -> Result<()> {
        let of = &self.job.tables[table];
        let mut records: Vec<Record<'_>> = wire::read_all(held)?;
        records.sort_by_key(|record| (record.key, record.time));
        let (outline, reach) = (of.outline(&records)?, of.reach());
        for records in records.chunk_by(|a, b| a.key == b.key) {
            let key = records[0].key;
            let slices = self.splits[table].slices(key).unwrap_or_default();
            for (index, slice) in slices.iter().enumerate() {
                let end = slices.get(index + 1).map_or(i64::MAX, |next| next.start);
                let oldest = match index {
                    0 => i64::MIN,
                    _ => outline.oldest_needed(key, slice.start, reach, of.ttl)?,
                };
                let before = |time| records.partition_point(|record| record.time < time);
                let mut body = Vec::new();
                records[before(oldest)..before(end)]
                    .iter()
                    .filter(|record| record.counts_from() < end)
                    .for_each(|record| wire::write(&mut body, record));
                let body = Arc::<[u8]>::from(body);
                let copy =
                    |group| Message::new(address(table, group), Content::Records, body.clone());
                messages.extend(slice.groups.clone().filter(|_| !body.is_empty()).map(copy));
            }
        }
        Ok(())
    }
}

impl Step for Route {
    type Output = Message;

    fn take(&mut self, message: Message) -> Result<Vec<Message>> {
        match message.content {
            Content::Splits => {
                self.splits = wire::read(&mut &message.body[..])?;
                Ok(Vec::new())
            }
            Content::Records => self.records(message.table(), &message.body),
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
