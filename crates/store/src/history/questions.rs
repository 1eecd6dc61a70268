//! A read of a table that is in partitions, on disk or across a cluster.
//!
//! The read is taken apart into [`Question`]s, each partition answers its share from its own
//! [`History`], and an [`AnswerCollector`] puts the [`Answers`] back in the read's order.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use skewless_core::key::Keys;
use skewless_core::plan::Lookup;
use skewless_core::{Allowance, Column, Error, Outcome, OwnRows, Read, Result, fewer_rows};
use twox_hash::XxHash64;

use super::History;

/// Answers come in batches, so that long lists don't pile up, and a few rows' can be read alone.
const BATCH_BYTES: usize = 1 << 20;
const BATCH_KEYS: usize = 8192;

/// Where the answer to a question belongs.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Position {
    /// The row that asked, which may have a list of keys.
    row: usize,
    /// Among the keys of the read.
    key: u32,
}

/// One key of a read, and the time to answer it as of.
#[derive(Clone, Copy)]
pub struct Question<'a> {
    position: Position,
    /// Empty for a null key, which gets the same answer from any partition, even an empty one.
    pub key: &'a [u8],
    pub time: i64,
}

impl<'a> Question<'a> {
    pub fn all_of(read: &'a Read) -> impl Iterator<Item = Question<'a>> {
        read.keys.iter().zip(&read.times).enumerate().map(|(index, (key, &time))| {
            let position = Position { row: read.row(index), key: index as u32 };
            Question { position, key: key.unwrap_or_default(), time }
        })
    }

    /// The row of the read's batch that asked it.
    pub fn row(&self) -> usize {
        self.position.row
    }

    /// Shows that an answer is to this question, and not to one that the input no longer asks. It is the
    /// same on every machine.
    #[inline]
    fn fingerprint(self) -> u32 {
        XxHash64::oneshot(self.time as u64, self.key) as u32
    }
}

/// Some of one read's questions, in its order.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Questions {
    positions: Vec<Position>,
    keys: Keys,
    times: Vec<i64>,
}

impl Questions {
    pub fn is_empty(&self) -> bool {
        self.times.is_empty()
    }

    #[inline]
    pub fn push(&mut self, question: Question<'_>) {
        self.positions.push(question.position);
        self.keys.push_encoded(question.key);
        self.times.push(question.time);
    }

    pub fn iter(&self) -> impl Iterator<Item = Question<'_>> {
        (0..self.times.len()).map(|index| self.get(index))
    }

    #[inline]
    fn get(&self, index: usize) -> Question<'_> {
        let key = self.keys.get(index).unwrap_or_default();
        Question { position: self.positions[index], key, time: self.times[index] }
    }

    /// Gives `sink` the answers, a batch at a time. `locate` places an error that is about one question.
    pub fn answer(
        &self,
        lookup: &Lookup,
        history: &History,
        locate: impl Fn(Error, Question<'_>) -> Error,
        mut sink: impl FnMut(Answers) -> Result<()>,
    ) -> Result<()> {
        let (mut start, mut most) = (0, BATCH_KEYS);
        while start < self.times.len() {
            let (batch, mut read) =
                (start..self.times.len().min(start + most), Read::new(0, lookup));
            batch.clone().for_each(|index| read.keys.push_encoded(self.get(index).key));
            read.times.extend(&self.times[batch.clone()]);
            if batch.len() > 1 {
                read.allowance = Allowance::of(BATCH_BYTES);
            }
            if let Err(error) = history.answer(lookup, &mut read) {
                most = fewer_rows(batch.len(), error).map_err(|error| match error.row() {
                    Some(index) if index < batch.len() => locate(error, self.get(start + index)),
                    _ => error,
                })?;
                continue;
            }
            if read.unsized_bytes() < BATCH_BYTES / 4 {
                most = BATCH_KEYS.min(2 * most);
            }
            start = batch.end;
            sink(Answers {
                positions: self.positions[batch.clone()].to_vec(),
                fingerprints: batch.map(|index| self.get(index).fingerprint()).collect(),
                outcomes: read.outcomes,
                outputs: read.outputs,
                own_rows: read.own_rows,
            })?;
        }
        Ok(())
    }
}

impl<'a> FromIterator<Question<'a>> for Questions {
    fn from_iter<I: IntoIterator<Item = Question<'a>>>(questions: I) -> Questions {
        let mut all = Questions::default();
        questions.into_iter().for_each(|question| all.push(question));
        all
    }
}

/// One partition's answers to one or more questions of a read.
#[derive(Serialize, Deserialize)]
pub struct Answers {
    positions: Vec<Position>,
    fingerprints: Vec<u32>,
    outcomes: Vec<Outcome>,
    outputs: Vec<Column>,
    own_rows: OwnRows,
}

impl Answers {
    /// The rows that these answer for, from the first to the last.
    pub fn rows(&self) -> Range<usize> {
        self.positions[0].row..self.positions[self.positions.len() - 1].row + 1
    }
}

/// Fills a read from answers that come in any order.
pub struct AnswerCollector<'r> {
    read: &'r mut Read,
    /// For each answer so far, where its asker starts in the input, and which of its keys it is for.
    order: Vec<(usize, u32)>,
    fingerprints: Vec<u32>,
}

impl<'r> AnswerCollector<'r> {
    pub fn new(read: &'r mut Read) -> AnswerCollector<'r> {
        read.clear_answers();
        AnswerCollector { read, order: Vec::new(), fingerprints: Vec::new() }
    }

    pub fn add(&mut self, answers: &Answers) -> Result<()> {
        self.add_rows(answers, 0, answers.rows())
    }

    /// For an input that has been cut into other reads since it asked. It takes the answers for
    /// some `rows` of the read that asked, which began at `first_row` of the input.
    pub fn add_rows(
        &mut self,
        answers: &Answers,
        first_row: usize,
        rows: Range<usize>,
    ) -> Result<()> {
        let before = |row| answers.positions.partition_point(|position| position.row < row);
        let (taken, read) = (before(rows.start)..before(rows.end), &mut *self.read);
        // These are totals for the batch, so only the read that takes its first answer counts them.
        if taken.start == 0 {
            read.own_rows += answers.own_rows;
        }
        self.order.extend(answers.positions[taken.clone()].iter().map(|at| (first_row, at.key)));
        self.fingerprints.extend_from_slice(&answers.fingerprints[taken.clone()]);
        read.outcomes.extend_from_slice(&answers.outcomes[taken.clone()]);
        for (to, from) in read.outputs.iter_mut().zip(&answers.outputs) {
            to.append(from, taken.clone());
        }
        read.allowance.check(read.unsized_bytes())
    }

    /// Puts the answers in the read's order. Unless they are to exactly its questions, the input has
    /// `changed` since it asked.
    pub fn finish(self, changed: impl FnOnce() -> Error) -> Result<()> {
        let AnswerCollector { read, order, fingerprints } = self;
        let mut sorted: Vec<_> = (0..order.len() as u32).collect();
        sorted.sort_by_key(|&at| order[at as usize]);
        let asked = Question::all_of(read).map(Question::fingerprint);
        if !sorted.iter().map(|&at| fingerprints[at as usize]).eq(asked) {
            return Err(changed());
        }
        read.outcomes = sorted.iter().map(|&at| read.outcomes[at as usize]).collect();
        read.outputs.iter_mut().for_each(|output| *output = output.take(&sorted));
        Ok(())
    }
}
