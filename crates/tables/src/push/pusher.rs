//! Appends rows to a table, first to its push log and then to the online store.

use serde::Serialize;
use skewless_core::{Batch, Column, Error, Field, Kind, Result, Type, Value, time};
use skewless_store::online::{Head, TableState, Writer, conflict, unpublished};
use skewless_store::push_log::{Locked, Locking, Offsets, PushLog};
use skewless_store::{History, Store, TableRows, stamps};

use super::group_commit::GroupCommit;
use crate::commit::{lock_table, no_rows, retry_on_conflict};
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
}

/// A push that is in the log, and so can't be lost.
pub struct Logged {
    /// If this failed, whoever next locks the table brings the online store up to the log.
    pub online: Result<()>,
}

/// Pushes to one table. Any number of these, in any processes, may do so at once.
pub struct Pusher {
    pub program: TableProgram,
    pub log: PushLog,
    store: Store,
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
        let (log, store) = (tables.push_log(table)?, tables.online.open()?);
        let (live, backfills) = Default::default();
        Ok(Pusher { program, log, store, live, backfills })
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
        self.log.lock(Locking::Optimistic)?.claim_id()
    }

    /// The offsets as of the last push, which is online by the time this returns.
    pub fn offsets(&self) -> Result<Offsets> {
        self.caught_up()?.0.contents.offsets()
    }

    pub fn count(&self, given: &Batch, computed: &Computed) -> Pushed {
        let passed = computed.stored.rows;
        let usable = stamps(&self.program.plan.shape, &computed.stored, None).count();
        Pushed { rows: given.rows, filtered: given.rows - passed, skipped: passed - usable }
    }

    /// Pushes the rows if `advance` agrees, in one step with what it does to the log's offsets.
    ///
    /// `advance` is asked again if another writer gets in first.
    pub fn push_if(
        &self,
        given: &Batch,
        computed: &Computed,
        arrival: Arrival,
        mut advance: impl FnMut(&mut Offsets) -> Result<bool>,
    ) -> Result<Option<Logged>> {
        retry_on_conflict(|locking| self.try_push(locking, given, computed, arrival, &mut advance))
    }

    /// A conflict means that nothing was logged.
    fn try_push(
        &self,
        locking: Locking,
        given: &Batch,
        computed: &Computed,
        arrival: Arrival,
        advance: impl FnOnce(&mut Offsets) -> Result<bool>,
    ) -> Result<Option<Logged>> {
        let (mut locked, mut head) = self.try_catching_up(locking)?;
        let before = locked.contents.offsets()?;
        let mut offsets = before.clone();
        if !advance(&mut offsets)? {
            return Ok(None);
        }
        if given.rows == 0 && offsets == before {
            return Ok(Some(Logged { online: Ok(()) }));
        }
        if head.state.history == 0 {
            // Claimed before anything is logged, so that of two histories only one gets that far.
            let expected = head.state;
            head.state.history = locked.claim_id()?;
            let no_rows = self.order(no_rows(&head))?;
            head = self.writer().commit(Some(expected), head, &no_rows)?;
        }
        let (expected, mut rows) = (head.state, no_rows(&head));
        let stamp = (arrival == Arrival::Live).then(|| time::now().max(expected.arrival + 1));
        computed.add_pushed(
            &Column::of(Type::Timestamp, [stamp.map_or(Value::Null, Value::Timestamp)]),
            &mut rows,
        );
        let rows = self.order(rows)?;

        let number = locked.append(self.fields(), given, stamp, &offsets)?;
        head.state.pushes = number.ok_or_else(|| conflict(self.table()))?;
        head.state.arrival = stamp.unwrap_or(expected.arrival);
        let committed = self.writer().commit(Some(expected), head, &rows);
        drop(locked);
        let online = match committed {
            // Most often, a rival found the push in the log and has put it online.
            Err(error) if error.kind() == Kind::Conflict => self.caught_up().map(drop),
            committed => committed.map(drop),
        };
        Ok(Some(Logged { online }))
    }

    /// Locks the table, and brings the online store up to the log if a crash left it behind.
    pub fn caught_up(&self) -> Result<(Locked<'_>, Head)> {
        retry_on_conflict(|locking| self.try_catching_up(locking))
    }

    /// The head, once it holds the log's first `pushes`. It takes no turn if they are all it holds.
    pub(crate) fn head_holding(&self, pushes: u64) -> Result<Head> {
        match self.writer().backend.head(self.table())? {
            Some(head)
                if head.state.pushes == pushes
                    && head.state.history == self.log.history_id()?
                    && head.metadata.shape == *self.program.plan.shape =>
            {
                Ok(head)
            }
            _ => Ok(self.caught_up()?.1),
        }
    }

    pub(crate) fn try_catching_up(&self, locking: Locking) -> Result<(Locked<'_>, Head)> {
        let (table, (locked, head)) =
            (self.table(), lock_table(&self.log, &self.writer(), locking)?);
        let mut head = head.ok_or_else(|| unpublished(table))?;
        if head.metadata.shape != *self.program.plan.shape {
            let message =
                format!("the online table `{table}` was published from another definition");
            return Err(Error::new(Kind::Unavailable, message).hint(
                "run `skewless publish`, and restart any server that started before the \
                 definition changed",
            ));
        }
        if head.state.pushes < locked.contents.pushes() {
            let (expected, mut rows) = (head.state, no_rows(&head));
            let arrival = self.program.read_pushed(&locked.contents, expected.pushes, &mut rows)?;
            let (history, pushes) = (self.log.history_id()?, locked.contents.pushes());
            head.state =
                TableState { history, pushes, arrival: arrival.max(expected.arrival), ..expected };
            head = self.writer().commit(Some(expected), head, &self.order(rows)?)?;
        }
        Ok((locked, head))
    }

    pub fn writer(&self) -> Writer<'_> {
        Writer { backend: self.store.backend(), table: self.table() }
    }

    fn order(&self, rows: TableRows) -> Result<History> {
        History::new(self.table(), rows, &[])
    }
}
