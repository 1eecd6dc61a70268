//! Appends rows to a table, first to its push log and then to the online store.

use serde::Serialize;
use skewless_core::{Batch, Error, Field, Result};
use skewless_store::push_log::{Locking, Offsets};
use skewless_store::stamps;

use super::group_commit::GroupCommit;
use super::screen::{Screen, Screened};
use crate::commit::{CaughtUp, Committer, Logged, retry_on_conflict};
use crate::retention::defined_keep;
use crate::{Computed, TableProgram, Tables};

/// When pushed rows count as known.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Arrival {
    /// Never before now, so that training sees no more than the server could have.
    #[default]
    Live,
    /// As if they had come from the table's source.
    Backfill,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Pushed {
    /// The rows given.
    pub rows: usize,
    /// Those of them that the table's `where` leaves out.
    pub filtered: usize,
    /// Those of them with a null key or time.
    pub skipped: usize,
    /// Those of them that hold an erased value, and are left out.
    #[serde(skip_serializing_if = "is_zero")]
    pub erased: usize,
    /// Those of them that fail a data check which only warns.
    #[serde(skip_serializing_if = "is_zero")]
    pub warned: usize,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

/// Pushes to one table. Any number of these, in any processes, may do so at once.
pub struct Pusher {
    pub program: TableProgram,
    pub screen: Screen,
    /// As this process read it, which the online table may not go by.
    pub(crate) keep: Option<i64>,
    pub(super) committer: Committer,
    /// Pushes that wait together are written as one: live ones here, and backfills apart.
    live: GroupCommit<Batch, Result<()>>,
    backfills: GroupCommit<Batch, Result<()>>,
}

impl Pusher {
    pub fn new(tables: &Tables, table: &str) -> Result<Pusher> {
        let program = tables.program(table)?;
        if program.plan.shape.time.is_none() {
            return Err(Error::input(format!(
                "table `{table}` has no `time`, so rows can't be pushed to it"
            ))
            .hint("change its source, and run `skewless publish`"));
        }
        let (keep, (live, backfills)) = (defined_keep(tables, table)?, Default::default());
        let screen = Screen::new(tables, table, program.plan.fields())?;
        Ok(Pusher {
            program,
            screen,
            keep,
            committer: Committer::new(tables, table)?,
            live,
            backfills,
        })
    }

    pub fn table(&self) -> &str {
        &self.program.plan.name
    }

    /// The columns of a pushed batch.
    pub fn fields(&self) -> &[Field] {
        self.program.plan.fields()
    }

    /// Returns once all the rows are durable and visible. One bad row refuses them all.
    pub fn push(&self, given: &Batch, arrival: Arrival) -> Result<Pushed> {
        let (pushed, Screened { erased, warned }) =
            self.screen.pass(given, |rows| self.push_screened(rows, arrival))?;
        Ok(Pushed { rows: given.rows, erased, warned, ..pushed })
    }

    fn push_screened(&self, given: &Batch, arrival: Arrival) -> Result<Pushed> {
        // Computed before it joins other pushes, so that its bad row can't refuse theirs.
        let computed = self.program.compute(given, false)?;
        let group = if arrival == Arrival::Live { &self.live } else { &self.backfills };
        group.commit(given.clone(), |batches| {
            let logged = if batches.len() == 1 {
                self.push_if(given, &computed, arrival, |_| Ok(true))?
            } else {
                let mut all = Batch::for_fields(self.fields());
                batches.iter().for_each(|batch| all.append(batch.rows, &batch.columns));
                self.push_if(&all, &self.program.compute(&all, false)?, arrival, |_| Ok(true))?
            };
            logged.map_or(Ok(()), |logged| logged.online).map_err(|error| {
                error.hint("the rows are in history, and will be online once the store is back: don't send them again")
            })
        })?;
        Ok(self.count(given, &computed))
    }

    /// The id of the history that it pushes into, which gets one now if it has none.
    pub fn history_id(&self) -> Result<u64> {
        self.committer.log.lock(Locking::Optimistic)?.claim_id()
    }

    /// The offsets as of the last push, which is online by the time this returns.
    pub fn offsets(&self) -> Result<Offsets> {
        self.caught_up()?.log.contents.offsets()
    }

    pub fn count(&self, given: &Batch, computed: &Computed) -> Pushed {
        let passed = computed.stored.rows;
        let usable = stamps(&self.program.plan.shape, &computed.stored, None).count();
        Pushed {
            rows: given.rows,
            filtered: given.rows - passed,
            skipped: passed - usable,
            ..Pushed::default()
        }
    }

    /// Pushes the rows if `advance` agrees, in one step with what it does to the push log's offsets.
    ///
    /// `advance` is asked again if another writer gets in first.
    pub fn push_if(
        &self,
        given: &Batch,
        computed: &Computed,
        arrival: Arrival,
        mut advance: impl FnMut(&mut Offsets) -> Result<bool>,
    ) -> Result<Option<Logged>> {
        retry_on_conflict(|locking| {
            let table = self.committer.catch_up(&self.program, locking)?;
            let before = table.log.contents.offsets()?;
            let mut offsets = before.clone();
            if !advance(&mut offsets)? {
                return Ok(None);
            }
            if given.rows == 0 && offsets == before {
                return Ok(Some(Logged { online: Ok(()) }));
            }
            table.append(given, computed, arrival == Arrival::Live, &offsets).map(Some)
        })
    }

    /// Fails if the online store answers, but isn't ready for this table's rows.
    pub fn catch_up_unless_down(&self) -> Result<()> {
        self.committer.head().map_or(Ok(()), |_| self.caught_up().map(drop))
    }

    fn caught_up(&self) -> Result<CaughtUp<'_>> {
        retry_on_conflict(|locking| self.committer.catch_up(&self.program, locking))
    }
}
