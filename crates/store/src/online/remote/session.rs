//! Answers a request's reads. Heads are remembered, and checked in the round trip that brings the rows.

use std::time::Duration;

use skewless_core::plan::Plan;
use skewless_core::{Read, Result};

use super::{Generation, Nodes, Remote, Reply, SessionCache};
use crate::online::{Address, Clock, Fetched, Notice, Reader, TableState, View, unpublished};

/// A wave may always fetch this much. Nodes hold more than is read of them, and a wave that is
/// cut short fetches them again.
const FETCHED_BYTES: usize = 16 << 20;
/// A server measures the store's clock far more often than this, as it checks its health.
const CLOCK_AGE: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum Answered {
    Done,
    /// Call `begin` again, and run the request from its start.
    Restart,
}

/// The state of one request at a time, always of the same plan and store. Reuse it: a new one
/// costs a round trip.
#[derive(Default)]
pub struct Session {
    reader: Reader,
    heads: Heads,
    nodes: Nodes,
    cache: SessionCache,
    now: i64,
    clock: Option<Clock>,
}

/// The plan's tables that were published when they were last asked for.
#[derive(Default)]
struct Heads(Vec<Generation>);

impl Session {
    /// See [`Reader::set_budget`].
    pub fn set_budget(&mut self, nodes: Option<usize>) {
        self.reader.set_budget(nodes);
    }

    /// A table's state, as of just after its rows were last read.
    pub fn seen(&self, table: &str) -> Option<TableState> {
        TableState::decode(&self.heads.get(table)?.head).ok()
    }

    /// Answers the reads that have all their nodes, up to the first that doesn't, and returns how
    /// many. It goes on past that one, to want what the others miss.
    fn answer_fetched(&mut self, plan: &Plan, reads: &mut [Read]) -> Result<usize> {
        let (probe, mut done) = (self.nodes.probe(), 0);
        for read in reads {
            self.reader.answer(plan, &probe, read)?;
            done += usize::from(!probe.is_waiting());
        }
        let misses = probe.misses();
        self.nodes.want_all(misses);
        Ok(done)
    }

    /// Checks that the plan's tables are published, and as it expects them.
    ///
    /// Returns the request's "now": what the store's clock read when the system's read `system`.
    pub async fn begin(&mut self, store: &dyn Remote, plan: &Plan, system: i64) -> Result<i64> {
        let clock = match self.clock.filter(|clock| clock.is_fresh(CLOCK_AGE / 10, system)) {
            Some(clock) => clock,
            None => *self.clock.insert(store.clock_within(CLOCK_AGE).await?),
        };
        self.now = system + clock.offset();
        if self.reader.begin(plan, &self.heads, self.now).is_err() {
            self.heads = Heads::read(store, plan).await?;
            self.reader.begin(plan, &self.heads, self.now)?;
        }
        Ok(self.now)
    }

    /// Answers one wave's reads, after `begin` has succeeded.
    pub async fn answer(
        &mut self,
        store: &dyn Remote,
        plan: &Plan,
        reads: &mut [Read],
    ) -> Result<Answered> {
        if !self.want_roots(plan, reads) {
            return Ok(Answered::Restart);
        }
        let tables = self.heads.put_first(|table| {
            reads.iter().any(|read| plan.lookups[read.lookup].stored_in == table)
        });
        let (mut done, mut is_first) = (0, true);
        while done < reads.len() {
            let Session { heads, nodes, cache, .. } = self;
            let answered = match store.fetch(&heads.0[..tables], nodes, cache).await? {
                Reply::Heads(latest) if is_first && self.may_lack_push(&latest) => {
                    Box::pin(self.wait_for_pushes(store, tables)).await?;
                    is_first = false;
                    self.want_roots(plan, reads);
                    continue;
                }
                Reply::Heads(latest) => self.update_heads(latest),
                Reply::Gone(generation) => self.after_loss(store, plan, generation).await?,
            };
            if answered == Answered::Restart {
                return Ok(answered);
            }
            is_first = false;
            reads[done].allowance.at_least(FETCHED_BYTES).check(self.nodes.bytes())?;
            if self.nodes.has_all() {
                done += self.answer_fetched(plan, &mut reads[done..])?;
            }
        }
        Ok(Answered::Done)
    }

    /// Forgets every node, and wants the root of each key. Fails if a table's head is unknown.
    fn want_roots(&mut self, plan: &Plan, reads: &[Read]) -> bool {
        self.nodes.clear();
        for read in reads {
            let Some(generation) = self.heads.get(&plan.lookups[read.lookup].stored_in) else {
                return false;
            };
            let generation = generation.number;
            self.reader
                .visit_keys(read, |key| self.nodes.want(Address { generation, key, node: 0 }));
        }
        true
    }

    /// Whether a push that arrives by "now" is still to come, or may have come during the round trip.
    fn may_lack_push(&self, latest: &[(Option<Vec<u8>>, Notice)]) -> bool {
        let began = self.now - self.clock.map_or(0, |clock| clock.error());
        let is_due = |notice: &Notice| notice.is_between(self.now, began);
        latest.iter().any(|(_, notice)| is_due(notice) || notice.last_late >= began)
    }

    /// After this, whatever is read of the first `tables` holds every push that arrives by "now".
    async fn wait_for_pushes(&mut self, store: &dyn Remote, tables: usize) -> Result<()> {
        let Session { heads, nodes, cache, now, clock, .. } = self;
        let (tables, clock) = (&heads.0[..tables], clock.expect("`begin` has measured it"));
        let mut pause = Duration::ZERO;
        nodes.clear();
        loop {
            let asked = clock.earliest();
            let Reply::Heads(latest) = store.fetch(tables, nodes, cache).await? else {
                return Ok(());
            };
            let mut waits = tables.iter().zip(latest);
            let is_held = waits.try_fold(false, |is_held, (generation, (_, notice))| {
                notice.holds_back(&generation.table, *now, asked).map(|holds| holds || is_held)
            });
            if !is_held? {
                return Ok(());
            }
            pause = (pause + Duration::from_micros(250)).min(Duration::from_millis(20));
            tokio::time::sleep(pause).await;
        }
    }

    /// Takes the heads that came with some nodes, and says whether the request can go on.
    fn update_heads(&mut self, latest: Vec<(Option<Vec<u8>>, Notice)>) -> Answered {
        let mut answered = Answered::Done;
        for (generation, (latest, _)) in self.heads.0.iter_mut().zip(latest) {
            if let Some(bytes) = latest
                && let Ok(state) = TableState::decode(&bytes)
                && state.generation == generation.number
            {
                // After a trim, keys may be gone that the request still counts on.
                if TableState::decode(&generation.head)
                    .is_ok_and(|was| was.trimmed != state.trimmed)
                {
                    answered = Answered::Restart;
                }
                generation.head[..TableState::BYTES].copy_from_slice(&bytes[..TableState::BYTES]);
            } else {
                // `begin` fetches them again, and has the error for one that is gone or damaged.
                self.heads.0.clear();
                return Answered::Restart;
            }
        }
        answered
    }

    /// A publish frees a generation only after its switch, so a head read now tells whether this
    /// one was replaced or lost.
    async fn after_loss(&mut self, store: &dyn Remote, plan: &Plan, gone: u64) -> Result<Answered> {
        let generation = self.heads.0.iter().find(|generation| generation.number == gone);
        let table = generation.expect("only generations that `begin` saw are read").table.clone();
        self.heads = Heads::read(store, plan).await?;
        match self.heads.get(&table) {
            Some(current) if current.number != gone => Ok(Answered::Restart),
            _ => Err(unpublished(&table)),
        }
    }
}

impl Heads {
    async fn read(store: &dyn Remote, plan: &Plan) -> Result<Heads> {
        let tables: Vec<&str> = plan.online_tables().into_iter().collect();
        let generation = |(table, head): (&&str, Option<Vec<u8>>)| {
            // The reader refuses a damaged head before its generation is used.
            let number = TableState::decode(head.as_ref()?).map_or(0, |state| state.generation);
            Some(Generation { table: table.to_string(), number, head: head? })
        };
        Ok(Heads(tables.iter().zip(store.heads(&tables).await?).filter_map(generation).collect()))
    }

    fn get(&self, table: &str) -> Option<&Generation> {
        self.0.iter().find(|generation| generation.table == table)
    }

    /// Moves the picked tables to the front, and returns how many they are.
    fn put_first(&mut self, is_picked: impl Fn(&str) -> bool) -> usize {
        let mut picked = 0;
        for index in 0..self.0.len() {
            if is_picked(&self.0[index].table) {
                self.0.swap(picked, index);
                picked += 1;
            }
        }
        picked
    }
}

impl View for Heads {
    fn head(&self, table: &str) -> Result<Option<&[u8]>> {
        Ok(self.get(table).map(|generation| &generation.head[..]))
    }

    fn node(&self, _: Address<'_>) -> Result<Fetched<'_>> {
        Ok(Fetched::Pending)
    }
}
