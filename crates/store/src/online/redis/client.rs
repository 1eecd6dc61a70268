//! Sends a batch of commands as one pipeline to each node that it touches.
//!
//! The `redis` crate's cluster client keeps a pipeline to one slot, and a batch here spans dozens.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use foldhash::HashMap;
use futures_util::future::{join_all, select_ok};
use redis::{Arg, Cmd, Pipeline, Value};
use skewless_core::Result;
use tokio::sync::OnceCell;
use tokio::time::{Instant, sleep, timeout_at};

use super::links::{Failure, Links, lock};
use super::names::Key;
use super::settings::Settings;
use super::topology::{Endpoint, Topology};
use crate::backoff::Backoff;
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

fn pipeline() -> Pipeline {
    let mut pipeline = Pipeline::new();
    pipeline.ignore_errors();
    pipeline
}

pub(super) struct Client {
    links: Links,
    /// Replaced by an empty cell when it proves stale.
    topology: Mutex<Arc<OnceCell<Arc<Topology>>>>,
    last_seen: Mutex<Arc<Topology>>,
}

impl Client {
    pub fn new(settings: Settings) -> Client {
        Client {
            links: Links::new(settings),
            topology: Mutex::default(),
            last_seen: Mutex::default(),
        }
    }

    /// Whether keys of different slots may be on different servers, as of the last batch.
    pub fn is_sharded(&self) -> bool {
        lock(&self.last_seen).is_cluster()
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
        let (node, error) = loop {
            let topology = lock(&self.topology).clone();
            let Failure { node, error } = match self.attempt(&topology, batch, deadline).await {
                Ok(replies) => return Ok(replies),
                Err(failure) => failure,
            };
            self.forget(&topology);
            let pause = backoff.pause();
            match error.code() {
                _ if Instant::now() + pause >= deadline => break (node, error),
                Some("MOVED" | "ASK" | "TRYAGAIN") => sleep(pause).await,
                // It has become a replica, and its name may now lead to the new primary.
                Some("READONLY") if !has_reconnected => self.links.close(&node),
                // An idle connection may have died unnoticed. A node that is down fails again at once.
                None if !has_reconnected => {}
                _ => break (node, error),
            }
            has_reconnected |= !error.is_cluster_error();
        };
        Err(self.links.settings.failed(error).context(format!("the online store at {node} failed")))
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
        let seed = &self.links.settings.seed;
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
        let replies = self.links.exchange(seed, &batch.pipeline, deadline).await?;
        replies.into_iter().map(|reply| accept(seed, reply)).collect()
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

    /// Asks the seed and a few known members at once, since any of them may be down or hung.
    async fn discover(&self, deadline: Instant) -> Result<Arc<Topology>, Failure> {
        let mut nodes = fastrand::choose_multiple(lock(&self.last_seen).members.iter().cloned(), 3);
        nodes.push(self.links.settings.seed.clone());
        let asked = nodes.iter().map(|node| Box::pin(self.ask_slots(node, deadline)));
        let topology = Arc::new(select_ok(asked).await?.0);
        *lock(&self.last_seen) = topology.clone();
        Ok(topology)
    }

    async fn ask_slots(&self, node: &Endpoint, deadline: Instant) -> Result<Topology, Failure> {
        let mut question = pipeline();
        question.cmd("CLUSTER").arg("SLOTS");
        let reply = self.links.exchange(node, &question, deadline).await?.pop();
        match accept(node, reply.unwrap_or(Value::Nil)) {
            Ok(reply) => Topology::parse(&reply, node).ok_or_else(|| Failure {
                node: node.clone(),
                error: std::io::Error::other("its cluster serves no slots").into(),
            }),
            // Clustering is off, or this user has no need of the command.
            Err(failure) if matches!(failure.error.code(), Some("ERR" | "NOPERM")) => {
                Ok(Topology::default())
            }
            Err(failure) => Err(failure),
        }
    }
}

fn accept(node: &Endpoint, reply: Value) -> Result<Value, Failure> {
    match reply {
        Value::ServerError(error) => Err(Failure { node: node.clone(), error: error.into() }),
        reply => Ok(reply),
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
