//! Sends a batch of commands as one pipeline to each node that it touches.
//!
//! The `redis` crate's cluster client keeps a pipeline to one slot, and a batch here spans dozens.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use foldhash::HashMap;
use futures_util::future::join_all;
use redis::{Arg, Cmd, Pipeline, Value};
use skewless_core::Result;
use tokio::sync::OnceCell;
use tokio::time::{Instant, sleep, timeout_at};

use super::links::{Failure, Links, accept, lock, pipeline};
use super::names::Key;
use super::settings::Settings;
use super::topology::Topology;
use crate::backoff::Backoff;
use crate::online::Doubts;
use crate::online::remote::TIMEOUT;

/// Leaves time to report a failure within `TIMEOUT`.
const TIME_TO_ANSWER: Duration = TIMEOUT.saturating_sub(Duration::from_millis(200));
/// A write is given a further second for this many bytes.
const BYTES_A_SECOND: f64 = 1e6;

/// Commands that are all safe to send twice. Those of one slot run in order.
pub(super) struct Batch {
    pipeline: Pipeline,
    slots: Vec<u16>,
}

impl Default for Batch {
    fn default() -> Batch {
        Batch { pipeline: pipeline(), slots: Vec::new() }
    }
}

impl Batch {
    /// Starts a command on a key. The caller adds its other arguments.
    pub fn add(&mut self, name: &str, key: &Key) -> &mut Pipeline {
        let mut command = Cmd::with_capacity(4, 96);
        command.arg(name).arg(&key.name);
        self.add_command(key.slot, command)
    }

    pub fn add_command(&mut self, slot: u16, command: Cmd) -> &mut Pipeline {
        self.slots.push(slot);
        self.pipeline.add_command(command)
    }

    pub fn clear(&mut self) {
        self.pipeline.clear();
        self.slots.clear();
    }

    fn bytes(&self) -> usize {
        let length = |arg| if let Arg::<&[u8]>::Simple(bytes) = arg { bytes.len() } else { 0 };
        self.pipeline.cmd_iter().flat_map(Cmd::args_iter).map(length).sum()
    }
}

pub(super) struct Client {
    links: Links,
    /// Replaced by an empty cell when it proves stale.
    topology: Mutex<Arc<OnceCell<Arc<Topology>>>>,
    last_seen: Mutex<Arc<Topology>>,
    /// Whether a server has been lost since then, and so may come back with less.
    has_lost_touch: AtomicBool,
    /// Whether a server that denies being a cluster has refused a command for spanning slots.
    is_proxy: AtomicBool,
    pub doubts: Doubts,
}

impl Client {
    pub fn new(settings: Settings) -> Client {
        Client {
            links: Links::new(settings),
            topology: Mutex::default(),
            last_seen: Mutex::default(),
            has_lost_touch: false.into(),
            is_proxy: false.into(),
            doubts: Doubts::default(),
        }
    }

    /// Whether keys of different slots may be on different servers, as of the last batch.
    pub fn is_sharded(&self) -> bool {
        self.is_proxy.load(Relaxed) || lock(&self.last_seen).is_cluster()
    }

    /// Leaves a single server that is no longer the primary. Unlike a cluster's node, it would go on
    /// answering reads.
    pub async fn check_primary(&self) {
        let (topology, deadline) = (lock(&self.topology).clone(), Instant::now() + TIME_TO_ANSWER);
        let Some(known) = topology.get().filter(|known| !known.is_cluster()) else { return };
        let check = async {
            // While no sentinel answers, the server's own word is the best there is.
            if self.links.settings.sentinel.is_some()
                && let Ok(found) = self.links.discover(known, deadline - TIME_TO_ANSWER / 2).await
            {
                return Ok(found);
            }
            self.links.single(known.primary(0), deadline).await
        };
        if !check.await.is_ok_and(|found| found.primaries() == known.primaries()) {
            self.has_lost_touch.store(true, Relaxed);
            self.forget(&topology);
        }
    }

    pub async fn read(&self, batch: &Batch) -> Result<Vec<Value>> {
        self.send(batch, Instant::now() + TIME_TO_ANSWER).await
    }

    pub async fn write(&self, batch: &Batch) -> Result<Vec<Value>> {
        let transfer = Duration::from_secs_f64(batch.bytes() as f64 / BYTES_A_SECOND);
        self.send(batch, Instant::now() + TIME_TO_ANSWER + transfer).await
    }

    async fn send(&self, batch: &Batch, deadline: Instant) -> Result<Vec<Value>> {
        if batch.slots.is_empty() {
            return Ok(Vec::new());
        }
        let mut backoff = Backoff::new(Duration::from_millis(2), TIME_TO_ANSWER);
        let mut has_reconnected = false;
        let failure = loop {
            let topology = lock(&self.topology).clone();
            let failure = match self.attempt(&topology, batch, deadline).await {
                Ok(replies) => return Ok(replies),
                Err(failure) => failure,
            };
            match failure.code() {
                Some("CROSSSLOT") => self.is_proxy.store(true, Relaxed),
                Some("READONLY" | "LOADING" | "CLUSTERDOWN") | None => {
                    self.has_lost_touch.store(true, Relaxed)
                }
                _ => {}
            }
            self.forget(&topology);
            let pause = backoff.pause();
            match failure.code() {
                _ if Instant::now() + pause >= deadline => break failure,
                Some("MOVED" | "ASK" | "TRYAGAIN") => sleep(pause).await,
                // It has become a replica, and its name may now lead to the new primary.
                Some("READONLY") if !has_reconnected => self.links.close(&failure.node),
                // An idle connection may have died unnoticed. A node that is down fails again at once.
                None if !has_reconnected => {}
                _ => break failure,
            }
            has_reconnected |= !failure.error.is_cluster_error();
        };
        let (is_full, Failure { node, error }) = (failure.code() == Some("OOM"), failure);
        let error =
            self.links.settings.failed(error).context(format!("the online store at {node} failed"));
        Err(match is_full {
            true => error.hint("raise its `maxmemory`, or shorten `keep`: a publish needs room for a second copy of its table"),
            false => error,
        })
    }

    /// Drops a topology that has led to a failure, unless another request has done so.
    fn forget(&self, stale: &Arc<OnceCell<Arc<Topology>>>) {
        let mut current = lock(&self.topology);
        if Arc::ptr_eq(&current, stale) {
            *current = Arc::default();
        }
    }

    async fn attempt(
        &self,
        topology: &OnceCell<Arc<Topology>>,
        batch: &Batch,
        deadline: Instant,
    ) -> Result<Vec<Value>, Failure> {
        let seed = &self.links.settings.seeds[0];
        let topology = match topology.get() {
            Some(topology) => topology,
            None => {
                // Another request may be the one asking, with a later deadline.
                let discovered = topology.get_or_try_init(|| Box::pin(self.discover(deadline)));
                timeout_at(deadline, discovered).await.map_err(|_| Failure::timeout(seed))??
            }
        };
        if topology.is_cluster() {
            return Box::pin(self.scatter(topology, batch, deadline)).await;
        }
        let primary = topology.primary(0);
        let replies = self.links.exchange(primary, &batch.pipeline, deadline).await?;
        replies.into_iter().map(|reply| accept(primary, reply)).collect()
    }

    async fn scatter(
        &self,
        topology: &Topology,
        batch: &Batch,
        deadline: Instant,
    ) -> Result<Vec<Value>, Failure> {
        let mut shares: HashMap<_, (Vec<_>, Pipeline)> = HashMap::default();
        for (index, (slot, command)) in
            batch.slots.iter().zip(batch.pipeline.cmd_iter()).enumerate()
        {
            let (commands, share) =
                shares.entry(topology.primary(*slot)).or_insert_with(|| (Vec::new(), pipeline()));
            commands.push((index, command));
            share.add_command(command.clone());
        }
        let exchanges =
            shares.iter().map(|(node, (_, share))| self.links.exchange(node, share, deadline));
        let received = join_all(exchanges).await;
        let mut replies = vec![Value::Nil; batch.slots.len()];
        for ((node, (commands, _)), received) in shares.iter().zip(received) {
            for (&(index, command), reply) in commands.iter().zip(received?) {
                replies[index] = match accept(node, reply) {
                    Ok(reply) => reply,
                    Err(failure) => self.follow(failure, command, deadline).await?,
                };
            }
        }
        Ok(replies)
    }

    /// While a slot migrates, a key that has left is asked for at its new node.
    async fn follow(
        &self,
        failure: Failure,
        command: &Cmd,
        deadline: Instant,
    ) -> Result<Value, Failure> {
        let target = failure.error.redirect_node().filter(|_| failure.error.code() == Some("ASK"));
        let target = target.and_then(|(address, _)| {
            let (host, port) = address.rsplit_once(':')?;
            Some(failure.node.peer(host, port.parse().ok()?))
        });
        let (target, mut asking) = (target.ok_or(failure)?, pipeline());
        asking.cmd("ASKING").add_command(command.clone());
        let mut replies = self.links.exchange(&target, &asking, deadline).await?;
        accept(&target, replies.pop().unwrap_or(Value::Nil))
    }

    async fn discover(&self, deadline: Instant) -> Result<Arc<Topology>, Failure> {
        let known = lock(&self.last_seen).clone();
        let found = Arc::new(self.links.discover(&known, deadline).await?);
        let has_moved = !known.primaries().is_empty() && known.primaries() != found.primaries();
        if self.has_lost_touch.swap(false, Relaxed) || has_moved {
            self.doubts.note_reconnection();
        }
        *lock(&self.last_seen) = found.clone();
        Ok(found)
    }
}

/// The items of a reply that lists strings. An absent one is `None`.
pub(super) fn strings(reply: Option<Value>) -> impl Iterator<Item = Option<Vec<u8>>> {
    let items = reply.and_then(|reply| reply.into_sequence().ok()).unwrap_or_default();
    items.into_iter().map(string)
}

pub(super) fn string(reply: Value) -> Option<Vec<u8>> {
    if let Value::BulkString(bytes) = reply { Some(bytes) } else { None }
}
