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

use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use skewless_core::{Batch, Column, Error, Field, Kind, Result, Type, Value};
use skewless_registry::Registry;
use skewless_store::online::{
    Condition, Edits, Head, LogPosition, Staged, Writer, conflict, lost_pushes, unpublished,
};
use skewless_store::push_log::{Locked, Locking, Offsets, Push, PushLog, Receipt};
use skewless_store::{Mark, PushedAs, Store};

use crate::arrival::{Announced, Arrivals};
use crate::indexes::{Indexes, Planned};
use crate::ownership::{lost_tail, other_history};
use crate::{Tables, expiry};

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
    /// As the definitions have it, and as the online store does.
    pub table: String,
    pub stored_in: String,
    registry: Arc<Registry>,
    /// Of the generation that was last written.
    indexes: Mutex<Option<Arc<Indexes>>>,
    pub log: PushLog,
    pub store: Store,
    /// Whether it may replace an online table that holds pushes which its history has lost.
    pub accepts_loss: bool,
    arrivals: Arrivals,
    /// This process has removed the rows from before this time.
    expired: AtomicI64,
    /// Whether the history is in the project's own state, which is easily taken for a cache.
    is_in_default_history: bool,
}

/// A locked table, whose head holds every push in its push log.
pub(crate) struct CaughtUp<'c> {
    committer: &'c Committer,
    pub indexes: Arc<Indexes>,
    pub log: Locked<'c>,
    pub head: Head,
}

impl Committer {
    pub fn new(tables: &Tables, table: &str) -> Result<Committer> {
        Committer::stored_in(tables, table, tables.registry.definitions.stored_in(table).to_owned())
    }

    /// Removes the online table of this name, whatever the definitions now mean by that.
    pub fn remove(tables: &Tables, name: &str) -> Result<()> {
        let committer = Committer::stored_in(tables, name, name.to_owned())?;
        let _publishing = committer.log.lock_publishing()?;
        let _locked = committer.lock(Locking::Exclusive)?;
        committer.store.backend().remove(name)
    }

    fn stored_in(tables: &Tables, table: &str, stored_in: String) -> Result<Committer> {
        let log = PushLog::new(&tables.registry.paths.history()?, &stored_in);
        let (registry, store) = (tables.registry.clone(), tables.online.open()?);
        let arrivals = Arrivals::new(&stored_in, store.clone(), log.is_in_bucket());
        let is_in_default_history = tables.registry.definitions.history.is_none();
        Ok(Committer {
            table: table.to_owned(),
            stored_in,
            registry,
            indexes: Mutex::default(),
            log,
            store,
            accepts_loss: false,
            arrivals,
            expired: i64::MIN.into(),
            is_in_default_history,
        })
    }

    pub fn writer(&self) -> Writer<'_> {
        Writer { backend: self.store.backend(), table: &self.stored_in }
    }

    pub fn head(&self) -> Result<Option<Head>> {
        self.store.backend().head(&self.stored_in)
    }

    /// How the indexes of this head are computed.
    pub fn indexes(&self, head: &Head) -> Result<Arc<Indexes>> {
        let mut known = self.indexes.lock().unwrap_or_else(PoisonError::into_inner);
        match known.as_ref().filter(|known| known.generation == head.state.generation) {
            Some(known) => Ok(known.clone()),
            None => {
                Ok(known.insert(Indexes::new(&self.registry, &self.table, head)?.into()).clone())
            }
        }
    }

    /// Locks the push log, and reads a head that is not ahead of it.
    pub fn lock(&self, locking: Locking) -> Result<(Locked<'_>, Option<Head>)> {
        loop {
            let log = self.log.lock(locking)?;
            let Some(head) = self.head()? else { return Ok((log, None)) };
            let is_lost = self.check_owner(&head, &log)?;
            if is_lost || head.state.history == 0 || head.state.pushes <= log.contents.pushes() {
                return Ok((log, Some(head)));
            }
        }
    }

    /// Locks the table, and puts online any pushes that are only in the push log.
    pub fn catch_up(&self, locking: Locking) -> Result<CaughtUp<'_>> {
        let (table, (mut log, head)) = (&self.table, self.lock(locking)?);
        let mut head = head.ok_or_else(|| unpublished(table))?;
        if head.metadata.table.shape.time.is_none() {
            let message = format!("the online table `{table}` was published without a `time`");
            return Err(Error::new(Kind::Unavailable, message)
                .hint(format!("run `skewless publish {table}`")));
        }
        let indexes = self.indexes(&head)?;
        if head.state.pushes < log.contents.pushes() {
            let restamped = self.restamp_if_overdue(&head, &mut log)?;
            let advance = |head: Head, last| {
                let (end, edits) = self.read_between(head.position(), last, &head, &log)?;
                self.writer().advance(head, end, &edits)
            };
            let last = log.contents.pushes();
            let advanced =
                self.stops(&head, last)?.into_iter().chain([last]).try_fold(head, advance);
            restamped.iter().for_each(|announced| self.arrivals.conclude(announced, &advanced));
            head = advanced?;
            self.note_online(&log);
        }
        Ok(CaughtUp { committer: self, indexes, log, head })
    }

    /// The embedded store loses no write.
    fn note_online(&self, log: &Locked<'_>) {
        if matches!(self.store, Store::Shared(_)) {
            log.note_online();
        }
    }

    /// The pushes before the `last` that some shards end at, in a store that has gone back.
    fn stops(&self, head: &Head, last: u64) -> Result<Vec<u64>> {
        if last == head.state.pushes + 1 {
            return Ok(Vec::new());
        }
        match self.store.maintenance().condition(&self.stored_in)? {
            Condition::Ahead(mut stops) if stops.len() == 1 || head.is_replayable_in_parts() => {
                stops.retain(|stop| (head.state.pushes + 1..last).contains(stop));
                Ok(stops)
            }
            Condition::Whole => Ok(Vec::new()),
            Condition::Broken(why) => Err(why),
            Condition::Ahead(_) | Condition::Behind(_) => Err(lost_pushes(&self.table)),
        }
    }

    /// Gives the last push a new arrival, if readers have gone on without it. One that the store
    /// had, and lost, keeps its own.
    fn restamp_if_overdue(&self, head: &Head, log: &mut Locked<'_>) -> Result<Option<Announced>> {
        match log.contents.pushes().saturating_sub(head.state.pushes) {
            0 => return Ok(None),
            1 if !log.was_online() => {}
            _ => return self.store.notices().forget(&self.stored_in).map(|()| None),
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
    pub fn head_holding(&self, pushes: u64) -> Result<Head> {
        match self.head()? {
            Some(head)
                if head.state.pushes == pushes
                    && head.state.history == self.log.history_id()? =>
            {
                Ok(head)
            }
            _ => Ok(retry_on_conflict(|locking| self.catch_up(locking))?.head),
        }
    }

    /// A publish's last step: switches to a generation that was staged from the pushes up to
    /// `loaded`, and adds those that have come since.
    pub fn switch(&self, staged: &Staged, loaded: LogPosition) -> Result<()> {
        let takes_pushes = staged.head.metadata.table.shape.time.is_some();
        let locking = if takes_pushes { Locking::Exclusive } else { Locking::Optimistic };
        let (mut log, mut current) = self.lock(locking)?;
        if let Some(head) = current.as_ref().filter(|_| loaded.pushes < log.contents.pushes()) {
            // At worst, a push that a crash cut short keeps the arrival that it was logged with.
            drop(self.restamp_if_overdue(head, &mut log));
        }
        let (end, edits) = match takes_pushes && log.contents.pushes() > 0 {
            true => self.read_between(loaded, log.contents.pushes(), &staged.head, &log)?,
            false => (LogPosition::default(), Edits::default()),
        };
        // No more pushes are logged, but the last of them, or a trim, may still be on its way online.
        loop {
            let error = match self.writer().switch(current.as_ref(), staged, end, &edits) {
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

    /// Removes from history what is past the `retain` that the table was published with. An edit
    /// that nobody has published, perhaps a slip, removes nothing.
    pub fn expire(&self, head: &Head) -> Result<()> {
        let due = head.metadata.retain.map(expiry::due);
        let Some(floor) = due.filter(|floor| *floor > self.expired.load(Relaxed)) else {
            return Ok(());
        };
        self.store.notices().clock()?.check_skew()?;
        if let Some(time) = self.indexes(head)?.time_field() {
            expiry::expire(&self.registry.paths, &self.stored_in, time, floor)?;
        }
        self.expired.store(floor, Relaxed);
        Ok(())
    }

    /// The position after so many `pushes`, and the edits between `start` and there, for the table of
    /// this `head`.
    fn read_between(
        &self,
        start: LogPosition,
        pushes: u64,
        head: &Head,
        log: &Locked<'_>,
    ) -> Result<(LogPosition, Edits)> {
        let history = self.log.history_id()?;
        let (edits, read) = self.indexes(head)?.replay(
            &self.writer(),
            head,
            &log.contents,
            start.pushes..pushes,
        )?;
        let arrival = if read == 0 { start.arrival } else { read };
        Ok((LogPosition { history, pushes, arrival }, edits))
    }

    /// An online table that holds pushes which this history lacks must be neither replaced nor added
    /// to. Returns whether it holds lost ones, where that is accepted.
    fn check_owner(&self, head: &Head, log: &Locked<'_>) -> Result<bool> {
        let LogPosition { history, pushes, .. } = head.position();
        if history != 0 && history != self.log.history_id()? {
            return Err(other_history(&self.table, &self.store));
        }
        match history == 0 || log.has_reached(pushes)? {
            true => Ok(false),
            false if self.accepts_loss => Ok(true),
            false => Err(lost_tail(&self.table, log.contents.pushes(), pushes)),
        }
    }
}

/// The rows of one push, as they go in the push log.
pub(crate) struct NewRows<'f> {
    pub fields: &'f [Field],
    pub rows: Batch,
    /// One for each row, or a constant.
    pub kinds: Column,
    /// Whether each of those gets an arrival.
    pub arriving: Vec<bool>,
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

    /// Commits one push: to the push log, and then online. `receipts` is first shown what became of
    /// each row. A conflict means that nothing was logged.
    pub fn append(
        self,
        NewRows { fields, rows, kinds, arriving }: NewRows<'_>,
        offsets: &Offsets,
        receipts: impl FnOnce(&[Mark]) -> Vec<Receipt>,
    ) -> Result<Logged> {
        let CaughtUp { committer, indexes, mut log, mut head } = self;
        let (writer, table) = (committer.writer(), &committer.table);
        committer.arrivals.check_writer()?;
        if head.state.history == 0 {
            // Claimed before anything is logged, so that of two histories only one gets that far.
            let claimed = LogPosition { history: log.claim_id()?, ..head.position() };
            head = writer.advance(head, claimed, &Edits::default())?;
        }
        let before = head.position();
        let announced =
            arriving.contains(&true).then(|| committer.arrivals.announce(&head.state, rows.rows));
        let announced = announced.transpose()?;
        let arrival = announced.as_ref().map(|announced| announced.arrival);
        let of_row =
            |arrives: &bool| arrival.filter(|_| *arrives).map_or(Value::Null, Value::Timestamp);
        let (arrivals, kinds) = (&Column::of(Type::Timestamp, arriving.iter().map(of_row)), &kinds);
        let pushed = PushedAs {
            times: arrivals,
            kinds,
            follows: &Column::of(Type::Timestamp, [Value::Null]),
        };
        let planned = indexes.plan(&writer, &head, (fields, &rows), pushed);
        let Planned { edits, follows, kinds } =
            planned.inspect_err(|_| committer.arrivals.withdraw())?;

        let (rows, kinds, follows, receipts) =
            (&rows, &kinds, &follows, &receipts(edits.marks())[..]);
        let fields = &indexes.as_published(fields);
        let push = Push { fields, rows, arrivals, kinds, follows, receipts, offsets };
        let number = log.append(&push).inspect_err(|_| committer.arrivals.withdraw())?;
        let pushes = number.ok_or_else(|| conflict(table))?;
        let after = LogPosition { pushes, arrival: arrival.unwrap_or(before.arrival), ..before };
        let advanced = writer.advance(head, after, &edits);
        announced.iter().for_each(|announced| committer.arrivals.conclude(announced, &advanced));
        advanced.iter().for_each(|_| committer.note_online(&log));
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
                retry_on_conflict(|locking| Ok(committer.catch_up(locking)?.head))
            }
            advanced => advanced,
        };
        let arrival = online.as_ref().ok().map(|head| head.state.arrival);
        let known = arrival.map_or_else(Instant::now, |at| committer.arrivals.instant_of(at));
        Ok(Logged { online: online.map(drop), known })
    }
}
