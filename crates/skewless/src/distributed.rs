//! The stages of `dataset` and `score` on a cluster, for an engine such as Spark to run.

use std::collections::BTreeMap;

pub use skewless_spark::{Goal, Job, JobTable, Origin, ResultColumn, Stage, Stream, TASK_ROWS};

use crate::{Project, Result};

impl Project {
    /// The bytes of a [`Job`]. Its "now", and which pushes it reads, are fixed here.
    pub fn distribute(
        &self,
        goal: Goal<'_>,
        origins: &BTreeMap<String, Origin>,
        task_rows: usize,
    ) -> Result<Vec<u8>> {
        skewless_spark::pack_job(&self.offline, goal, origins, task_rows)
    }
}
