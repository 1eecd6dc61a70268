//! The commit protocol, which keeps a table's push log and its online head in step.
//!
//! 1. A writer locks the push log, and reads the head.
//! 2. If a crash left the head behind the push log, the writer first catches it up.
//! 3. It announces the push's arrival, which is slightly in the future, to the store's readers.
//! 4. The push is appended to the push log. That is its commit point: it can no longer be lost.
//! 5. The head is advanced, or switched to a new generation, by compare-and-swap. The store refuses
//!    a push so late that readers have gone on without it.
//!
//! On an object store the lock is only advisory, so steps 2 to 5 can each lose to another writer.
//! Before the commit point the loser starts again. After it, step 2 finishes the push, and first
//! gives a late one a new arrival.

use std::time::Instant;

use skewless_core::{Batch, Column, Error, Kind, Result, Type, Value};
use skewless_store::online::{Head, LogPosition, Staged, Writer, conflict, unpublished};
use skewless_store::push_log::{Locked, Locking, Offsets, Push, PushLog, Receipt};
use skewless_store::{History, Store, TableRows};

use crate::arrival::{Announced, Arrivals};
use crate::{Computed, TableProgram, Tables};

/// A writer that has lost this many races asks the others to wait, so a slow one gets through too.
const RACES: usize = 3;
const ATTEMPTS: usize = 12;

/// Makes an attempt again for as long as other writers get in first, within reason.
pub(crate) fn retry_on_conflict<T>(mut attempt: impl FnMut(Locking) -> Result<T>) -> Result<T> {
    for lost in 0..ATTEMPTS - 1 {
        match attempt(if lost < RACES { Locking::Optimistic } else { Locking::Exclusive }) {
            Err(error) if error.kind() == Kind::Conflict => {}
            outcome => return outcome,
        }
    }
    attempt(Locking::Exclusive)
}

/// One table's push log and its online table.
pub(crate) struct Committer {
    table: String,
    pub log: PushLog,
    store: Store,
    arrivals: Arrivals,
    /// Whether the history is in the project's own state, which is easily taken for a cache.
    is_in_default_history: bool,
}

/// A locked table, whose head holds every push in its push log.
pub(crate) struct CaughtUp<'c> {
    committer: &'c Committer,
    program: &'c TableProgram,
    pub log: Locked<'c>,
    pub head: Head,
}

impl Committer {
    pub fn new(tables: &Tables, table: &str) -> Result<Committer> {
        let (log, store) = (tables.push_log(table)?, tables.online.open()?);
        let arrivals = Arrivals::new(table, store.clone(), log.is_in_bucket());
        let is_in_default_history = tables.registry.definitions.history.is_none();
        Ok(Committer { table: table.to_owned(), log, store, arrivals, is_in_default_history })
    }

    pub fn writer(&self) -> Writer<'_> {
        Writer { backend: self.store.backend(), table: &self.table }
    }

    pub fn head(&self) -> Result<Option<Head>> {
        self.store.backend().head(&self.table)
    }

    /// Locks the push log, and reads a head that is not ahead of it.
    pub fn lock(&self, locking: Locking) -> Result<(Locked<'_>, Option<Head>)> {
        loop {
            let log = self.log.lock(locking)?;
            let Some(head) = self.head()? else { return Ok((log, None)) };
            self.check_owner(&head, &log)?;
            if head.state.history == 0 || head.state.pushes <= log.contents.pushes() {
                return Ok((log, Some(head)));
            }
        }
    }

    /// Locks the table, and puts online any pushes that are only in the push log.
    pub fn catch_up<'c>(
        &'c self,
        program: &'c TableProgram,
        locking: Locking,
    ) -> Result<CaughtUp<'c>> {
        let (table, (mut log, head)) = (&self.table, self.lock(locking)?);
        let mut head = head.ok_or_else(|| unpublished(table))?;
        if head.metadata.shape != *program.plan.shape {
            let message =
                format!("the online table `{table}` was published from another definition");
            return Err(Error::new(Kind::Unavailable, message).hint(
                "run `skewless publish`, and restart any server that started before the \
                 definition changed",
            ));
        }
        if head.state.pushes < log.contents.pushes() {
            let restamped = self.restamp_if_overdue(&head, &mut log)?;
            let advanced = (self.read_after(head.position(), &head, program, &log))
                .and_then(|(end, rows)| self.writer().advance(head, end, &rows));
            restamped.iter().for_each(|announced| self.arrivals.conclude(announced, &advanced));
            head = advanced?;
        }
        Ok(CaughtUp { committer: self, program, log, head })
    }

    /// Gives the last push a new arrival, if readers have gone on without it. One that the store
    /// had, and lost, keeps its own.
    fn restamp_if_overdue(&self, head: &Head, log: &mut Locked<'_>) -> Result<Option<Announced>> {
        match log.contents.pushes().saturating_sub(head.state.pushes) {
            0 => return Ok(None),
            1 => {}
            _ => return self.store.notices().forget(&self.table).map(|()| None),
        }
        let Some((arrival, rows)) = log.contents.last_arrival()? else { return Ok(None) };
        if !self.arrivals.is_overdue(arrival)? {
            return Ok(None);
        }
        self.store.notices().check_writable()?;
        let announced = self.arrivals.announce(&head.state, rows)?;
        let is_kept = log.restamp(announced.arrival).inspect_err(|_| self.arrivals.withdraw())?;
        is_kept.then_some(Some(announced)).ok_or_else(|| conflict(&self.table))
    }

    /// The head, once it holds the first `pushes`. No lock is taken if the head is at that push already.
    pub fn head_holding(&self, program: &TableProgram, pushes: u64) -> Result<Head> {
        match self.head()? {
            Some(head)
                if head.state.pushes == pushes
                    && head.state.history == self.log.history_id()?
                    && head.metadata.shape == *program.plan.shape =>
            {
                Ok(head)
            }
            _ => Ok(retry_on_conflict(|locking| self.catch_up(program, locking))?.head),
        }
    }

    /// A publish's last step: switches to a generation that was staged from the pushes up to
    /// `loaded`, and adds those that have come since.
    pub fn switch(
        &self,
        program: &TableProgram,
        staged: &Staged,
        loaded: LogPosition,
    ) -> Result<()> {
        let takes_pushes = program.plan.shape.time.is_some();
        let locking = if takes_pushes { Locking::Exclusive } else { Locking::Optimistic };
        let (mut log, mut current) = self.lock(locking)?;
        if let Some(head) = current.as_ref().filter(|_| loaded.pushes < log.contents.pushes()) {
            // At worst, a push that a crash cut short keeps the arrival that it was logged with.
            drop(self.restamp_if_overdue(head, &mut log));
        }
        let (end, rows) = match takes_pushes && log.contents.pushes() > 0 {
            true => self.read_after(loaded, &staged.head, program, &log)?,
            false => (LogPosition::default(), self.history_of(no_rows(&staged.head))?),
        };
        // No more pushes are logged, but the last of them, or a trim, may still be on its way online.
        loop {
            let error = match self.writer().switch(current.as_ref(), staged, end, &rows) {
                Err(error) if error.kind() == Kind::Conflict => error,
                outcome => return outcome.map(drop),
            };
            let Some(now) = self.head()? else { return Err(error) };
            self.check_owner(&now, &log)?;
            // Either another publish has taken over, or this one stalled and pushes gave up waiting.
            if current.is_some_and(|before| before.state == now.state)
                || now.state.pushes > log.contents.pushes()
            {
                return Err(error);
            }
            current = Some(now);
        }
    }

    /// Removes the online table. Its push log stays.
    pub fn remove(&self) -> Result<()> {
        let _publishing = self.log.lock_publishing()?;
        let _locked = self.lock(Locking::Exclusive)?;
        self.store.backend().remove(&self.table)
    }

    /// The end of the push log, and the rows between `start` and there, for the table of this `head`.
    fn read_after(
        &self,
        start: LogPosition,
        head: &Head,
        program: &TableProgram,
        log: &Locked<'_>,
    ) -> Result<(LogPosition, History)> {
        let mut rows = no_rows(head);
        let read = program.read_pushed(&log.contents, start.pushes, &mut rows)?;
        let arrival = if read == 0 { start.arrival } else { read };
        let (history, pushes) = (self.log.history_id()?, log.contents.pushes());
        Ok((LogPosition { history, pushes, arrival }, self.history_of(rows)?))
    }

    fn history_of(&self, rows: TableRows) -> Result<History> {
        History::new(&self.table, rows, &[])
    }

    /// An online table that holds another history's pushes must be neither replaced nor added to.
    fn check_owner(&self, head: &Head, log: &Locked<'_>) -> Result<()> {
        let LogPosition { history, pushes, .. } = head.position();
        if history == 0 || (history == self.log.history_id()? && log.has_reached(pushes)?) {
            return Ok(());
        }
        let message = format!(
            "the online table `{}` holds rows that were pushed into another history than this \
             project's",
            self.table
        );
        Err(Error::new(Kind::Unavailable, message).hint(
            "set `[history] url` to that history, or give this project an online store or namespace \
             of its own",
        ))
    }
}

/// A push that is in the push log, and so can't be lost.
pub struct Logged {
    /// If this failed, whoever next locks the table catches the online store up.
    pub online: Result<()>,
    /// When its arrival will have passed. Only then do requests see its rows.
    pub known: Instant,
}

impl CaughtUp<'_> {
    /// The outcome of a push that adds nothing. It may be a retry of one whose arrival is yet to pass.
    pub fn unchanged(self) -> Logged {
        Logged {
            online: Ok(()),
            known: self.committer.arrivals.instant_of(self.head.state.arrival),
        }
    }

    /// Commits one push: the `given` rows to the push log, and then their `computed` form online.
    /// A conflict means that nothing was logged.
    pub fn append(
        self,
        given: &Batch,
        computed: &Computed,
        is_live: bool,
        offsets: &Offsets,
        receipts: &[Receipt],
    ) -> Result<Logged> {
        let CaughtUp { committer, program, mut log, mut head } = self;
        let (writer, table) = (committer.writer(), &committer.table);
        committer.arrivals.check_writer()?;
        if head.state.history == 0 {
            // Claimed before anything is logged, so that of two histories only one gets that far.
            let claimed = LogPosition { history: log.claim_id()?, ..head.position() };
            let none = committer.history_of(no_rows(&head))?;
            head = writer.advance(head, claimed, &none)?;
        }
        let (before, mut rows) = (head.position(), no_rows(&head));
        let announced = is_live.then(|| committer.arrivals.announce(&head.state, given.rows));
        let announced = announced.transpose()?;
        let arrival = announced.as_ref().map(|announced| announced.arrival);
        let arrivals = Column::of(Type::Timestamp, [arrival.map_or(Value::Null, Value::Timestamp)]);
        computed.add_pushed(&arrivals, &mut rows);
        let rows = committer.history_of(rows)?;

        let (fields, kinds) = (program.plan.fields(), &Column::of(Type::Int, [Value::Null]));
        let follows = &Column::of(Type::Timestamp, [Value::Null]);
        let push =
            Push { fields, rows: given, arrivals: &arrivals, kinds, follows, receipts, offsets };
        let number = log.append(&push).inspect_err(|_| committer.arrivals.withdraw())?;
        let pushes = number.ok_or_else(|| conflict(table))?;
        let after = LogPosition { pushes, arrival: arrival.unwrap_or(before.arrival), ..before };
        let advanced = writer.advance(head, after, &rows);
        announced.iter().for_each(|announced| committer.arrivals.conclude(announced, &advanced));
        drop(log);
        if pushes == 1 && committer.is_in_default_history {
            tracing::warn!(
                "rows pushed to table `{table}` are kept in .skewless/history, which is their only \
                 copy: back it up, or set `[history] url`"
            );
        }
        let online = match advanced {
            // Either it was late, or a rival found it in the push log and has put it online.
            Err(error) if error.kind() == Kind::Conflict => {
                retry_on_conflict(|locking| Ok(committer.catch_up(program, locking)?.head))
            }
            advanced => advanced,
        };
        let arrival = online.as_ref().ok().map(|head| head.state.arrival);
        let known = arrival.map_or_else(Instant::now, |at| committer.arrivals.instant_of(at));
        Ok(Logged { online: online.map(drop), known })
    }
}

/// What to add pushed rows to, on their way into this online table.
fn no_rows(head: &Head) -> TableRows {
    TableRows::new(head.metadata.shape.clone().into()).daily(head.metadata.is_daily)
}
