//! `Finish`: blocks that have all their answers become the result's rows.

use std::sync::Arc;

use skewless_core::Result;
use skewless_io::{Encoder, RecordBatch};
use skewless_offline::LookupCounts;
use skewless_offline::dataset::ResultLayout;

use crate::block::{InputBlock, Replayed};
use crate::error::unreadable;
use crate::job::Job;
use crate::shuffle::Operator;

/// No task sees all the rows, so each checks its own for data leakage, if it has this many.
const MIN_TASK_ROWS: usize = 20;

pub(super) struct Finish {
    job: Arc<Job>,
    /// From the first block, since a task isn't told the input's schema.
    layout: Option<ResultLayout>,
    joined: LookupCounts,
    rows: usize,
}

impl Finish {
    pub fn new(job: Arc<Job>) -> Finish {
        Finish { job, layout: None, joined: LookupCounts::default(), rows: 0 }
    }
}

impl Operator<InputBlock> for Finish {
    type Output = RecordBatch;

    fn take(&mut self, block: InputBlock) -> Result<Vec<RecordBatch>> {
        let Replayed { binder, chunk, fields, run, unanswered } = block.replay(&self.job)?;
        if !unanswered.is_empty() {
            return Err(unreadable("a wave was left out"));
        }
        self.joined.merge(LookupCounts::of(self.job.executor.plan(), &run));
        self.rows += fields.rows;
        let layout = self.layout.take().map_or_else(|| self.job.lay_out(&binder), Ok)?;
        let (layout, added) = (self.layout.insert(layout), self.job.added().compute(&run));
        let encoder = Encoder::for_frames(layout.schema());
        Ok(vec![layout.encode(&chunk, &fields, &added, |cells| encoder.frame(fields.rows, cells))?])
    }

    fn finish(&mut self) -> Result<Vec<RecordBatch>> {
        if self.job.added().is_for_training() && self.rows >= MIN_TASK_ROWS {
            self.joined.refuse_leaks(self.job.executor.plan())?;
        }
        Ok(Vec::new())
    }
}
