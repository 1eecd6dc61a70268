//! One lookup's reads of a spilled table. Every run asks, each part of the table then answers
//! its share in memory, and every run collects its answers. In between, both wait on disk.
//!
//! Answers go by the input's rows, since a run that proves too large is cut after it has asked.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rayon::prelude::*;
use skewless_core::plan::Lookup;
use skewless_core::spill::{Spill, Ticket};
use skewless_core::{Error, Read, Result};
use skewless_store::{AnswerCollector, Gathered, History, Question, Questions};

pub(super) struct SpilledReads {
    spill: Spill,
    /// By the number of each run's first row in the input.
    runs: Mutex<BTreeMap<usize, Arc<Asked>>>,
}

/// One run's read. Its rows are counted from the run's first.
#[derive(Clone)]
struct Asked {
    rows: usize,
    /// Whether it asked once, as its first row, for all of them.
    is_constant: bool,
    /// By part.
    questions: Vec<Option<Result<Ticket>>>,
    /// Each batch with the rows that it answers for.
    answers: Vec<(Range<usize>, Ticket)>,
    /// The earliest.
    error: Option<Error>,
}

impl SpilledReads {
    pub fn new(spill: Spill) -> SpilledReads {
        SpilledReads { spill, runs: Mutex::default() }
    }

    /// Notes the read of a run over these rows of the input.
    pub fn ask(&self, table: &Gathered, rows: Range<usize>, read: &Read) {
        let mut shares = vec![Questions::default(); table.parts()];
        for question in Question::all_of(read) {
            shares[table.part_of(question.key)].push(question);
        }
        let put = |share: &Questions| (!share.is_empty()).then(|| self.spill.put(share));
        let asked = Asked {
            rows: rows.len(),
            is_constant: read.batch_rows == 1,
            questions: shares.iter().map(put).collect(),
            answers: Vec::new(),
            error: None,
        };
        self.runs().insert(rows.start, Arc::new(asked));
    }

    /// Answers all that was asked of one part. A run meets any error when it collects.
    pub fn answer(&self, lookup: &Lookup, part: usize, history: &History) {
        // Out of the lock, since a thread that waits in rayon takes on other work.
        let mut runs = std::mem::take(&mut *self.runs());
        runs.par_iter_mut().for_each(|(_, asked)| {
            let Asked { questions, answers, error, .. } = Arc::make_mut(asked);
            let answer = |share| {
                let in_row = |error: Error, asked: Question<'_>| error.map_row(|_| asked.row());
                self.spill.get::<Questions>(share)?.answer(lookup, history, in_row, |batch| {
                    self.spill.put(&batch).map(|ticket| answers.push((batch.rows(), ticket)))
                })
            };
            if let Some(Err(new)) = questions[part].take().map(|share| share.and_then(answer)) {
                *error = error.take().into_iter().chain([new]).min_by_key(Error::row);
            }
        });
        *self.runs() = runs;
    }

    /// Answers the read of a run that starts at this row of the input.
    pub fn collect(&self, first: usize, read: &mut Read) -> Result<()> {
        let wanted = first..first + read.batch_rows;
        let mut collector = AnswerCollector::new(read);
        for (start, asked) in self.overlapping(&wanted) {
            if let Some(error) = &asked.error {
                return Err(error.clone().map_row(|row| (start + row).saturating_sub(first)));
            }
            let rows = match asked.is_constant {
                true => 0..1,
                false => wanted.start.saturating_sub(start)..wanted.end - start,
            };
            let batches = asked.answers.iter();
            for (_, batch) in batches.filter(|(of, _)| of.start < rows.end && rows.start < of.end) {
                collector.add_rows(&self.spill.get(*batch)?, start, rows.clone())?;
            }
        }
        collector.finish(|| {
            Error::input("the rows' keys changed between two readings").hint(
                "the file was being written, or a transform depends on more than its arguments",
            )
        })
    }

    /// The runs that asked for any of these rows, in order.
    fn overlapping(&self, rows: &Range<usize>) -> Vec<(usize, Arc<Asked>)> {
        let runs = self.runs();
        let earlier = runs.range(..rows.end).rev().map(|(start, asked)| (*start, asked.clone()));
        let mut found: Vec<_> =
            earlier.take_while(|(start, asked)| start + asked.rows > rows.start).collect();
        found.reverse();
        found
    }

    fn runs(&self) -> MutexGuard<'_, BTreeMap<usize, Arc<Asked>>> {
        self.runs.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
