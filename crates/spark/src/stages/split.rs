//! `Split`: one task takes every sample, and decides each table's splits.

use std::sync::Arc;

use skewless_core::Result;
use skewless_store::daily::{Midnights, waits_for_days};

use crate::job::Job;
use crate::shuffle::{Content, Message, Operator, wire};
use crate::splits::{Sample, Splits, sample_stride};

pub(super) struct Split {
    job: Arc<Job>,
    samples: Vec<u8>,
    /// By table.
    midnights: Vec<Midnights>,
    newest: Vec<Option<i64>>,
}

impl Split {
    pub fn new(job: Arc<Job>) -> Split {
        Split {
            midnights: vec![Midnights::default(); job.tables.len()],
            newest: vec![None; job.tables.len()],
            job,
            samples: Vec::new(),
        }
    }
}

impl Operator<Message> for Split {
    type Output = Message;

    fn take(&mut self, message: Message) -> Result<Vec<Message>> {
        let mut body = &message.body[..];
        let (table, midnights, newest): (usize, _, _) = wire::read(&mut body)?;
        self.newest[table] = self.newest[table].max(newest);
        self.midnights[table].merge(midnights);
        self.samples.extend_from_slice(body);
        Ok(Vec::new())
    }

    fn finish(&mut self) -> Result<Vec<Message>> {
        let job = &self.job;
        let mut samples: Vec<Sample<'_>> = wire::read_all(&self.samples)?;
        samples.sort_unstable_by_key(|sample| (sample.table, sample.key, sample.time));
        let group_samples = job.task_rows / sample_stride(job.task_rows);
        let mut splits: Vec<_> = job.tables.iter().map(|_| Splits::default()).collect();
        for samples in samples.chunk_by(|a, b| a.table == b.table) {
            let table = samples[0].table;
            splits[table] = Splits::new(samples, group_samples, job.tables[table].reach());
        }
        for ((splits, table), midnights) in splits.iter_mut().zip(&job.tables).zip(&self.midnights)
        {
            splits.is_daily = waits_for_days(&table.program.plan.shape) && midnights.are_days();
        }
        splits.iter_mut().zip(&self.newest).for_each(|(splits, newest)| splits.newest = *newest);
        Ok(vec![Message::new(0, Content::Splits, wire::written(&splits))])
    }
}
