//! Appends rows to a table, first to its push log and then to the online store.

use std::borrow::Cow;
use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use skewless_core::{Batch, Error, Field, Kind, Result};
use skewless_store::online::Head;
use skewless_store::push_log::{Locking, Offsets, RecentReceipts};
use skewless_store::{Computed, Mark, lock_timeout, stamps, with_lock_timeout};

use super::fields::{DELETED, PushFields};
use super::group_commit::GroupCommit;
use super::idempotency::Keyed;
use super::options::{Accepted, Arrival, PushOptions, Pushed};
use super::screen::Screen;
use crate::commit::{CaughtUp, Committer, Logged, retry_on_conflict};
use crate::indexes::Indexes;
use crate::retention::defined_keep;
use crate::{TableProgram, Tables};

/// However long a push has queued, it waits this long for a lock, which is mostly held only briefly.
const LEAST_WAIT: Duration = Duration::from_millis(200);

/// A push that waits for its group's turn.
struct Waiting {
    fields: PushFields,
    given: Batch,
    counts: Pushed,
    keyed: Option<Keyed>,
    /// When it gives up on a table that is locked.
    deadline: Instant,
}

/// A push's counts, and when they may be given.
type Reply = Result<(Pushed, Instant)>;

/// The source of the error for rows that were read before a publish changed their table's columns, or
/// before one of their values was erased. They must be read again.
#[derive(Debug)]
struct Outdated;

impl fmt::Display for Outdated {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("it has just been published with other columns, or had a value erased")
    }
}

impl std::error::Error for Outdated {}

/// What the generation that was last seen asks of pushed rows.
#[derive(Clone)]
struct Demands {
    fields: PushFields,
    indexes: Option<Arc<Indexes>>,
}

/// Pushes to one table. Any number of these, in any processes, may do so at once.
pub struct Pusher {
    /// As this process read it. The online table is computed as its own head says.
    program: TableProgram,
    pub screen: Screen,
    demands: Mutex<Demands>,
    /// As this process read it, which the online table may not go by.
    pub(crate) keep: Option<i64>,
    pub(crate) committer: Committer,
    /// Pushes that wait together are written as one. There is a group for each [`Arrival`].
    groups: [GroupCommit<Waiting, Reply>; 3],
    receipts: Mutex<RecentReceipts>,
}

impl Pusher {
    pub fn new(tables: &Tables, table: &str) -> Result<Pusher> {
        let program = tables.program(table)?;
        if let Some(parent) = &tables.registry.definitions.table(table)?.from {
            let error =
                Error::input(format!("table `{table}` is a view, so rows can't be pushed to it"));
            return Err(
                error.hint(format!("push them to `{parent}`, and they reach all of its views"))
            );
        }
        if program.plan.shape.time.is_none() {
            return Err(Error::input(format!(
                "table `{table}` has no `time`, so rows can't be pushed to it"
            ))
            .hint("change its source, and run `skewless publish`"));
        }
        let (keep, (groups, receipts)) = (defined_keep(tables, table)?, Default::default());
        let screen = Screen::new(tables, table, program.plan.fields())?;
        Ok(Pusher {
            demands: Demands { fields: PushFields::new(&program.plan, &[]), indexes: None }.into(),
            program,
            screen,
            keep,
            committer: Committer::new(tables, table)?,
            groups,
            receipts,
        })
    }

    pub fn table(&self) -> &str {
        &self.program.plan.name
    }

    /// The columns of a pushed batch. A publish from other definitions may change them.
    pub fn fields(&self) -> PushFields {
        self.demands().fields
    }

    fn demands(&self) -> Demands {
        self.demands.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Goes by this head from now on, and says whether that is news.
    pub(super) fn follow(&self, head: &Head) -> Result<bool> {
        let (indexes, plan) = (self.committer.indexes(head)?, &self.program.plan);
        let mut demands = self.demands.lock().unwrap_or_else(PoisonError::into_inner);
        let is_news = demands.indexes.as_ref().is_none_or(|it| it.generation != indexes.generation);
        if is_news {
            let fields = PushFields::new(plan, &indexes.fields_beyond(plan.fields()));
            *demands = Demands { fields, indexes: Some(indexes) };
        }
        Ok(is_news)
    }

    /// The same for the store's current head, if it can be read.
    fn follow_store(&self) -> bool {
        self.committer.head().ok().flatten().is_some_and(|head| self.follow(&head).unwrap_or(false))
    }

    /// Returns once all the rows that `read` finds are durable and visible. One bad row refuses them all.
    pub fn push(
        &self,
        read: impl Fn(&[Field]) -> Result<Batch>,
        options: &PushOptions,
    ) -> Result<Pushed> {
        let (pushed, known) = loop {
            let Demands { fields, indexes } = self.demands();
            if indexes.is_none() && self.follow_store() {
                continue;
            }
            match self.try_push(&fields, &read, options) {
                Err(error) if error.find_source::<Outdated>().is_some() => {}
                // A publish may have lifted what refused it.
                Err(error) if error.kind() == Kind::Input && self.follow_store() => {}
                reply => break reply?,
            }
        };
        // The next group needn't wait for this one's arrival.
        std::thread::sleep(known.saturating_duration_since(Instant::now()));
        Ok(pushed)
    }

    fn try_push(
        &self,
        fields: &PushFields,
        read: impl Fn(&[Field]) -> Result<Batch>,
        PushOptions { arrival, idempotency_key: key }: &PushOptions,
    ) -> Reply {
        let given = fields.read(read)?;
        let keyed = key.as_ref().map(|key| Keyed::new(key, fields.all(), &given, *arrival));
        let (keyed, rows, erased) = (keyed.transpose()?, given.rows, self.screen.erased.current()?);
        erased.without(fields.all(), Cow::Owned(given), |given| {
            // Checked before it joins other pushes, so that its bad row can't refuse theirs.
            let counts = match self.admit(fields, &given, *arrival) {
                Ok(counts) => Pushed { rows, erased: rows - given.rows, ..counts },
                Err(refusal) => return self.first_reply(keyed)?.ok_or(refusal),
            };
            let (fields, deadline) = (fields.clone(), Instant::now() + lock_timeout());
            let waiting = Waiting { fields, given: given.into_owned(), counts, keyed, deadline };
            self.join_group(waiting, *arrival)
        })
    }

    /// A retry must not be told that its rows were refused, if they were kept before a check changed.
    fn first_reply(&self, keyed: Option<Keyed>) -> Result<Option<(Pushed, Instant)>> {
        let Some(keyed) = keyed else { return Ok(None) };
        let log = self.committer.log.contents()?;
        let mut recent = self.receipts.lock().unwrap_or_else(PoisonError::into_inner);
        let first = recent.find(&log, keyed.key)?.and_then(|first| keyed.replay(&first).ok());
        Ok(first.map(|pushed| (pushed, Instant::now())))
    }

    /// Fails at a row that must be refused. Otherwise it counts what can be told without the online table.
    pub fn admit(&self, fields: &PushFields, given: &Batch, arrival: Arrival) -> Result<Pushed> {
        let (kinds, shape, mut warned) =
            (fields.kinds(given, arrival), &self.program.plan.shape, 0);
        let (mut events, mut usable) = (0, 0);
        let computed = Computed::of_rows(given, &kinds, |rows| {
            if arrival == Arrival::Correction {
                self.check_has_ids(rows)?;
            }
            let computed = self.program.compute(rows, false)?;
            (events, usable) = (rows.rows, stamps(shape, &computed.stored, None).count());
            warned = self.screen.check(rows)?;
            Ok(computed)
        })?;
        let check = || {
            let indexes = self.demands().indexes;
            indexes.iter().try_for_each(|it| it.check(fields.logged(), given, &kinds, shape))
        };
        check().or_else(|refusal| if self.follow_store() { check() } else { Err(refusal) })?;
        let lacks_key = |row: &usize| {
            given.columns[..shape.keys.len()].iter().any(|key| key.at(*row).is_null())
        };
        let keyless =
            (0..given.rows).filter(|&row| fields.is_deletion(given, row)).filter(lacks_key).count();
        let passed = computed.stored.rows;
        Ok(Pushed {
            rows: given.rows,
            filtered: events - passed,
            skipped: passed - usable + keyless,
            warned,
            ..Pushed::default()
        })
    }

    fn check_has_ids(&self, rows: &Batch) -> Result<()> {
        let plan = &self.program.plan;
        let id = plan.fields().iter().position(|field| plan.shape.id.as_ref() == Some(&field.name));
        let Some(row) =
            (0..rows.rows).find(|&row| id.is_none_or(|id| rows.columns[id].at(row).is_null()))
        else {
            return Ok(());
        };
        Err(match id {
            Some(_) => Error::input("a correction needs the `id` of its event").in_row(row),
            None => Error::input(format!(
                "table `{}` has no `id`, so a correction can't say which event it replaces",
                plan.name
            ))
            .hint(format!(
                "delete the key's rows with `{DELETED}`, and push the right ones as a backfill"
            )),
        })
    }

    fn join_group(&self, waiting: Waiting, arrival: Arrival) -> Reply {
        self.groups[arrival as usize].commit(waiting, |group| {
            let timeout = group[0].deadline.saturating_duration_since(Instant::now());
            let attempt = |locking| self.push_group(&group, arrival, locking);
            with_lock_timeout(timeout.max(LEAST_WAIT), || retry_on_conflict(attempt))
                .unwrap_or_else(|error| vec![Err(error); group.len()])
        })
    }

    /// Writes as one push those of a group that aren't retries.
    fn push_group(
        &self,
        group: &[Waiting],
        arrival: Arrival,
        locking: Locking,
    ) -> Result<Vec<Reply>> {
        /// What a push of the group is answered with.
        enum Turn {
            New,
            /// The same as the one at this place.
            Again(usize),
            Settled(Result<Pushed>),
        }
        let table = self.committer.catch_up(locking)?;
        let (fields, erased) = self
            .follow(&table.head)
            .and_then(|_| Ok((self.fields(), self.screen.erased.current()?)))?;
        let mut recent = self.receipts.lock().unwrap_or_else(PoisonError::into_inner);
        let (mut all, mut turns, mut ends) =
            (Batch::for_fields(fields.all()), Vec::new(), Vec::new());
        for Waiting { fields: bound, given, keyed, .. } in group {
            let is_first = |(other, turn): (&Waiting, &Turn)| {
                matches!(turn, Turn::New)
                    && other.given.rows > 0
                    && other.keyed.zip(*keyed).is_some_and(|(a, b)| a.key == b.key)
            };
            let logged = keyed
                .map(|keyed| recent.find(&table.log.contents, keyed.key))
                .transpose()?
                .flatten();
            turns.push(match (keyed.zip(logged), group.iter().zip(&turns).position(is_first)) {
                (Some((keyed, first)), _) => Turn::Settled(keyed.replay(&first)),
                (None, Some(first)) => Turn::Again(first),
                _ if bound.all() != fields.all() || erased.kept(bound.all(), given).is_some() => {
                    Turn::Settled(Err(self.outdated()))
                }
                _ => {
                    all.append(given.rows, &given.columns);
                    Turn::New
                }
            });
            ends.push(all.rows as u64);
        }
        let (number, offsets) = (table.log.contents.pushes() + 1, table.log.contents.offsets()?);
        let (mut counts, mut receipts) =
            (Vec::from_iter(group.iter().map(|it| it.counts)), Vec::new());
        let Logged { online, known } = match all.rows {
            0 => table.unchanged(),
            _ => {
                let logged = table.append(fields.to_log(all, arrival), &offsets, |marks| {
                    for mark in marks {
                        counts[ends.partition_point(|end| *end <= mark.order)].count(mark.verdict);
                    }
                    let new = (0..group.len())
                        .filter(|&at| matches!(turns[at], Turn::New) && group[at].given.rows > 0);
                    receipts =
                        new.filter_map(|at| Some(group[at].keyed?.receipt(&counts[at]))).collect();
                    receipts.clone()
                })?;
                recent.note(number, &receipts);
                logged
            }
        };
        let reply = |(at, turn): (usize, Turn)| {
            let pushed = match (turn, group[at].keyed) {
                (Turn::Settled(outcome), _) => outcome?,
                (Turn::Again(first), Some(keyed)) => {
                    keyed.replay(&group[first].keyed.unwrap_or(keyed).receipt(&counts[first]))?
                }
                _ => counts[at],
            };
            online
                .as_ref()
                .map(|()| (pushed, known))
                .map_err(|cause| Accepted::error(pushed, cause))
        };
        Ok(turns.into_iter().enumerate().map(reply).collect())
    }

    fn outdated(&self) -> Error {
        Error::wrap(Kind::Unavailable, Outdated).context(format!("table `{}`", self.table()))
    }

    /// The id of the history that it pushes into, which gets one now if it has none.
    pub fn history_id(&self) -> Result<u64> {
        self.committer.log.lock(Locking::Optimistic)?.claim_id()
    }

    /// The offsets as of the last push, which is online by the time this returns.
    pub fn offsets(&self) -> Result<Offsets> {
        self.caught_up()?.log.contents.offsets()
    }

    /// Pushes rows that have been [admitted](Pusher::admit) if `advance` agrees, in one step with what it
    /// does to the push log's offsets. It adds to the `counts`.
    ///
    /// `advance` is asked again if another writer gets in first. If the [fields](Pusher::fields) or
    /// the erased values have changed since the rows were read, it fails, and they must be read again.
    pub fn push_if(
        &self,
        (fields, given): (&PushFields, &Batch),
        arrival: Arrival,
        counts: &mut Pushed,
        mut advance: impl FnMut(&mut Offsets) -> Result<bool>,
    ) -> Result<Option<Logged>> {
        let admitted = *counts;
        retry_on_conflict(|locking| {
            let table = self.committer.catch_up(locking)?;
            self.follow(&table.head)?;
            let is_erased = self.screen.erased.current()?.kept(fields.all(), given).is_some();
            if is_erased || fields.all() != self.fields().all() {
                return Err(self.outdated());
            }
            let before = table.log.contents.offsets()?;
            let mut offsets = before.clone();
            if !advance(&mut offsets)? {
                return Ok(None);
            }
            if given.rows == 0 && offsets == before {
                return Ok(Some(table.unchanged()));
            }
            let count = |marks: &[Mark]| {
                *counts = admitted;
                marks.iter().for_each(|mark| counts.count(mark.verdict));
                Vec::new()
            };
            table.append(fields.to_log(given.clone(), arrival), &offsets, count).map(Some)
        })
    }

    /// Fails if the online store answers, but isn't ready for this table's rows.
    pub fn catch_up_unless_down(&self) -> Result<()> {
        self.committer.head().map_or(Ok(()), |_| self.caught_up().map(drop))
    }

    fn caught_up(&self) -> Result<CaughtUp<'_>> {
        let table = retry_on_conflict(|locking| self.committer.catch_up(locking))?;
        self.follow(&table.head).map(|_| table)
    }
}
