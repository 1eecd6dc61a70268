//! Which group answers for which keys and times, decided from a sample so as to even out skew.
//!
//! Most keys are hash-partitioned among shared groups. A busy key gets groups of its own: its
//! history is cut into slices of time, and a slice that is asked about a lot is salted, which
//! means that it is copied and its questions are spread over the copies.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::shuffle::wire;

/// How many samples stand for one group's rows.
const GROUP_SAMPLES: usize = 32;
/// Questions stream through a group, so more copies would save no memory, and each must be written.
const MOST_COPIES: usize = 256;

#[derive(Serialize, Deserialize)]
pub(crate) struct Sample<'a> {
    pub table: usize,
    #[serde(with = "wire::whole")]
    pub key: &'a [u8],
    pub time: i64,
    pub is_question: bool,
}

/// The groups of one table.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Splits {
    /// Whether the table's rows are daily totals, which only all of them together can tell.
    pub is_daily: bool,
    /// The time of its newest row, if outcomes need that.
    pub newest: Option<i64>,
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
    pub fn new(samples: &[Sample<'_>], group_samples: usize, reach: i64) -> Splits {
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
        Splits { is_daily: false, newest: None, shared_groups, busy }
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

/// How many rows a sample stands for.
pub(crate) fn sample_stride(task_rows: usize) -> usize {
    task_rows.div_ceil(GROUP_SAMPLES)
}
