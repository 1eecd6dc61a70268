//! Decides, from a sample, which group answers for which keys and times.
//!
//! Most keys share groups, by their hash. A busy key gets groups of its own: its history is cut
//! into slices of time, and a slice that is asked about a lot is copied.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use skewless_core::Result;
use skewless_store::daily::{Midnights, waits_for_days};

use crate::messages::{Content, Message, Step, flat_map, listed};
use crate::wire::{self, Asker, Question, Record};
use crate::{Job, Stream};

/// How many samples stand for one group's rows.
const GROUP_SAMPLES: usize = 32;
/// Questions stream through a group, so more copies would save no memory, and each must be written.
const MOST_COPIES: usize = 256;

#[derive(Serialize, Deserialize)]
struct Sample<'a> {
    table: usize,
    #[serde(with = "wire::bytes")]
    key: &'a [u8],
    time: i64,
    is_question: bool,
}

/// The groups of one table.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Splits {
    /// Whether the table's rows are daily totals, which only all of them together can tell.
    pub is_daily: bool,
    shared_groups: u64,
    /// Each key's slices, in order. The first starts at the beginning of time.
    busy: BTreeMap<Vec<u8>, Vec<Slice>>,
}

/// The times from `start` until the next slice's.
#[derive(Serialize, Deserialize)]
pub(crate) struct Slice {
    pub start: i64,
    /// Each holds all the rows that those times need.
    pub groups: Range<u64>,
}

impl Splits {
    pub fn slices(&self, key: &[u8]) -> Option<&[Slice]> {
        self.busy.get(key).map(Vec::as_slice)
    }

    /// The group of a key that has no slices.
    pub fn shared_group(&self, key: &[u8]) -> u64 {
        wire::hash(&[key]) % self.shared_groups.max(1)
    }

    /// `samples` are sorted by key and time.
    fn new(samples: &[Sample<'_>], group_samples: usize, reach: i64) -> Splits {
        let keys = samples.chunk_by(|a, b| a.key == b.key);
        let (busy, quiet): (Vec<_>, Vec<_>) = keys.partition(|key| key.len() > group_samples);
        let quiet: usize = quiet.iter().map(|key| key.len()).sum();
        let shared_groups = quiet.div_ceil(group_samples).max(1) as u64;
        let mut next_group = shared_groups;
        let mut slices = |key: &[Sample<'_>]| {
            let slice = |(start, rows, questions): (i64, usize, usize)| {
                // Copying a slice never costs more than sending its questions does.
                let copies = questions.div_ceil(rows.max(group_samples)).clamp(1, MOST_COPIES);
                next_group += copies as u64;
                Slice { start, groups: next_group - copies as u64..next_group }
            };
            cut(key, group_samples, reach).into_iter().map(slice).collect()
        };
        let busy = busy.into_iter().map(|key| (key[0].key.to_vec(), slices(key))).collect();
        Splits { is_daily: false, shared_groups, busy }
    }
}

/// Each slice's start, and how many of one key's rows and questions fall in it.
///
/// A slice also holds the rows that its windows reach back to. None is shorter than that reach, so
/// a row is in the windows of at most two.
fn cut(samples: &[Sample<'_>], group_samples: usize, reach: i64) -> Vec<(i64, usize, usize)> {
    let (mut slices, mut open) = (Vec::new(), (i64::MIN, 0, 0));
    let mut first_time = samples[0].time;
    for instant in samples.chunk_by(|a, b| a.time == b.time) {
        let time = instant[0].time;
        let questions = instant.iter().filter(|sample| sample.is_question).count();
        let rows = instant.len() - questions;
        if rows > 0 && open.1 > 0 && open.1 + rows > group_samples && time - first_time >= reach {
            slices.push(std::mem::replace(&mut open, (time, 0, 0)));
            first_time = time;
        }
        (open.1, open.2) = (open.1 + rows, open.2 + questions);
    }
    slices.push(open);
    slices
}

impl Job {
    /// How many rows a sample stands for.
    fn sample_stride(&self) -> usize {
        self.task_rows.div_ceil(GROUP_SAMPLES)
    }
}

pub(crate) fn sample(
    job: Arc<Job>,
    partition: usize,
    messages: Stream<Message>,
) -> Stream<Message> {
    let mut random = fastrand::Rng::with_seed(partition as u64);
    flat_map(messages, move |message| {
        let (table, mut body, mut samples) = (message.table(), &message.body[..], Vec::new());
        let mut midnights = Midnights::default();
        let mut offer = |key, time, is_question| {
            if random.usize(..job.sample_stride()) == 0 {
                wire::write(&mut samples, &Sample { table, key, time, is_question });
            }
        };
        match message.content {
            Content::Records => {
                let records = wire::read_all::<Record<'_>>(body)?;
                records.iter().for_each(|record| offer(record.key, record.counts_from(), false));
                if waits_for_days(&job.tables[table].program.plan.shape) {
                    let source = records.iter().filter(|record| !record.is_pushed);
                    midnights.extend(source.map(|record| record.time));
                }
            }
            Content::Questions => {
                wire::read::<Asker>(&mut body)?;
                for question in wire::read_all::<Question<'_>>(body)? {
                    offer(question.key, question.time, true);
                }
            }
            _ => {}
        }
        let message = (!samples.is_empty() || midnights.times > 0).then(|| {
            Message::new(
                0,
                Content::Samples,
                [wire::written(&(table, midnights)), samples].concat(),
            )
        });
        Ok(listed(Vec::from_iter(message)))
    })
}

pub(crate) struct Split {
    job: Arc<Job>,
    samples: Vec<u8>,
    /// By table.
    midnights: Vec<Midnights>,
}

impl Split {
    pub fn new(job: Arc<Job>) -> Split {
        Split { midnights: vec![Midnights::default(); job.tables.len()], job, samples: Vec::new() }
    }
}

impl Step for Split {
    type Output = Message;

    fn take(&mut self, message: Message) -> Result<Vec<Message>> {
        let mut body = &message.body[..];
        let (table, midnights): (usize, _) = wire::read(&mut body)?;
        self.midnights[table].merge(midnights);
        self.samples.extend_from_slice(body);
        Ok(Vec::new())
    }

    fn finish(&mut self) -> Result<Vec<Message>> {
        let job = &self.job;
        let mut samples: Vec<Sample<'_>> = wire::read_all(&self.samples)?;
        samples.sort_unstable_by_key(|sample| (sample.table, sample.key, sample.time));
        let group_samples = job.task_rows / job.sample_stride();
        let mut splits: Vec<_> = job.tables.iter().map(|_| Splits::default()).collect();
        for samples in samples.chunk_by(|a, b| a.table == b.table) {
            let table = samples[0].table;
            splits[table] = Splits::new(samples, group_samples, job.tables[table].reach());
        }
        for ((splits, table), midnights) in splits.iter_mut().zip(&job.tables).zip(&self.midnights)
        {
            splits.is_daily = waits_for_days(&table.program.plan.shape) && midnights.are_days();
        }
        Ok(vec![Message::new(0, Content::Splits, wire::written(&splits))])
    }
}
