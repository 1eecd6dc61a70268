//! Appends rows to a table, first to its push log and then to the online store.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use skewless_core::{Batch, Error, Field, Result};
use skewless_store::push_log::{Locking, Offsets, Receipt, RecentReceipts};
use skewless_store::{lock_timeout, stamps, with_lock_timeout};

use super::group_commit::GroupCommit;
use super::idempotency::Keyed;
use super::options::{Accepted, Arrival, PushOptions, Pushed};
use super::screen::{Screen, Screened};
use crate::commit::{CaughtUp, Committer, Logged, retry_on_conflict};
use crate::retention::defined_keep;
use crate::{Computed, TableProgram, Tables};

/// However long a push has queued, it waits this long for a lock, which is mostly held only briefly.
const LEAST_WAIT: Duration = Duration::from_millis(200);

/// A push that waits for its group's turn.
struct Waiting {
    given: Batch,
    counts: Pushed,
    keyed: Option<Keyed>,
    /// When it gives up on a table that is locked.
    deadline: Instant,
}

/// A push's counts, and when they may be given.
type Reply = Result<(Pushed, Instant)>;

/// Pushes to one table. Any number of these, in any processes, may do so at once.
pub struct Pusher {
    pub program: TableProgram,
    pub screen: Screen,
    /// As this process read it, which the online table may not go by.
    pub(crate) keep: Option<i64>,
    pub(super) committer: Committer,
    /// Pushes that wait together are written as one: live ones here, and backfills apart.
    live: GroupCommit<Waiting, Reply>,
    backfills: GroupCommit<Waiting, Reply>,
    receipts: Mutex<RecentReceipts>,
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
        let (keep, (live, backfills, receipts)) =
            (defined_keep(tables, table)?, Default::default());
        let screen = Screen::new(tables, table, program.plan.fields())?;
        Ok(Pusher {
            program,
            screen,
            keep,
            committer: Committer::new(tables, table)?,
            live,
            backfills,
            receipts,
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
    pub fn push(&self, given: &Batch, options: &PushOptions) -> Result<Pushed> {
        let (arrival, key) = (options.arrival, options.idempotency_key.as_deref());
        let keyed = key.map(|key| Keyed::new(key, self.fields(), given, arrival)).transpose()?;
        let (pushed, known) = self.screen.pass(given, |rows, Screened { erased, warned }| {
            // Computed before it joins other pushes, so that its bad row can't refuse theirs.
            let computed = self.program.compute(rows, false)?;
            let counts = Pushed { rows: given.rows, erased, warned, ..self.count(rows, &computed) };
            let deadline = Instant::now() + lock_timeout();
            self.join_group(
                Waiting { given: rows.clone(), counts, keyed, deadline },
                &computed,
                arrival,
            )
        })?;
        // The next group needn't wait for this one's arrival.
        std::thread::sleep(known.saturating_duration_since(Instant::now()));
        Ok(pushed)
    }

    fn join_group(&self, waiting: Waiting, computed: &Computed, arrival: Arrival) -> Reply {
        let group = if arrival == Arrival::Live { &self.live } else { &self.backfills };
        group.commit(waiting, |group| {
            let timeout = group[0].deadline.saturating_duration_since(Instant::now());
            let alone = Some(computed).filter(|_| group.len() == 1);
            let attempt = |locking| self.push_group(&group, alone, arrival, locking);
            with_lock_timeout(timeout.max(LEAST_WAIT), || retry_on_conflict(attempt))
                .unwrap_or_else(|error| vec![Err(error); group.len()])
        })
    }

    /// Writes as one push those of a group that aren't retries. A group of one is `computed` already.
    fn push_group(
        &self,
        group: &[Waiting],
        computed: Option<&Computed>,
        arrival: Arrival,
        locking: Locking,
    ) -> Result<Vec<Reply>> {
        let table = self.committer.catch_up(&self.program, locking)?;
        let mut recent = self.receipts.lock().unwrap_or_else(PoisonError::into_inner);
        let (mut new, mut receipts, mut replies) = (Vec::new(), Vec::<Receipt>::new(), Vec::new());
        for Waiting { given, counts, keyed, .. } in group {
            if let Some(keyed) = keyed {
                let in_group = receipts.iter().find(|receipt| receipt.key == keyed.key).cloned();
                if let Some(first) = in_group.or(recent.find(&table.log.contents, keyed.key)?) {
                    replies.push(keyed.replay(&first));
                    continue;
                }
                receipts.extend((given.rows > 0).then(|| keyed.receipt(counts)));
            }
            new.extend((given.rows > 0).then_some(given));
            replies.push(Ok(*counts));
        }
        let (number, offsets) = (table.log.contents.pushes() + 1, table.log.contents.offsets()?);
        let is_live = arrival == Arrival::Live;
        let Logged { online, known } = match (&new[..], computed) {
            ([], _) => table.unchanged(),
            ([given], Some(computed)) => {
                table.append(given, computed, is_live, &offsets, &receipts)?
            }
            _ => {
                let mut all = Batch::for_fields(self.fields());
                new.iter().for_each(|batch| all.append(batch.rows, &batch.columns));
                table.append(
                    &all,
                    &self.program.compute(&all, false)?,
                    is_live,
                    &offsets,
                    &receipts,
                )?
            }
        };
        if !new.is_empty() {
            recent.note(number, &receipts);
        }
        let reply = |pushed: Result<Pushed>| match &online {
            Ok(()) => Ok((pushed?, known)),
            Err(cause) => Err(Accepted::error(pushed?, cause)),
        };
        Ok(replies.into_iter().map(reply).collect())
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
                return Ok(Some(table.unchanged()));
            }
            table.append(given, computed, arrival == Arrival::Live, &offsets, &[]).map(Some)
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
