//! One connection to each node, opened when it is needed and dropped when it fails.

use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use foldhash::HashMap;
use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, Pipeline, RedisError, RedisResult, Value};
use skewless_core::fork::PerProcess;
use tokio::runtime::{self, Handle};
use tokio::sync::OnceCell;
use tokio::time::{Instant, timeout, timeout_at};

use super::settings::Settings;
use super::topology::Endpoint;

/// A connection that has been closed fails at once. One whose runtime is idle never answers.
const PROBE: Duration = Duration::from_millis(20);

type Link = Arc<OnceCell<MultiplexedConnection>>;
type Open = HashMap<(runtime::Id, Endpoint), Link>;

pub(super) struct Links {
    pub settings: Settings,
    /// A connection is driven by the runtime that opened it, so each runtime has its own.
    /// A forked child must not so much as close its parent's.
    open: PerProcess<Mutex<Open>>,
}

/// An error, and the node that it came from.
pub(super) struct Failure {
    pub node: Endpoint,
    pub error: RedisError,
}

impl Failure {
    pub fn timeout(node: &Endpoint) -> Failure {
        let error = io::Error::new(io::ErrorKind::TimedOut, "it did not answer in time");
        Failure { node: node.clone(), error: error.into() }
    }

    /// The server's code for the error, if the server sent it.
    ///
    /// Redis 6 wraps the code of a script's failed command in `ERR`, as some proxies wrap their own.
    pub fn code(&self) -> Option<&str> {
        let words = self.error.detail().unwrap_or_default().split([' ', '-']);
        let mut wrapped = words.filter(|word| matches!(*word, "READONLY" | "OOM" | "CROSSSLOT"));
        self.error
            .code()
            .map(|code| if code == "ERR" { wrapped.next().unwrap_or(code) } else { code })
    }

    /// Whether the server lacks the command, or this user may not run it.
    pub fn is_refused_command(&self) -> bool {
        matches!(self.code(), Some("ERR" | "NOPERM"))
    }
}

pub(super) fn pipeline() -> Pipeline {
    let mut pipeline = Pipeline::new();
    pipeline.ignore_errors();
    pipeline
}

pub(super) fn accept(node: &Endpoint, reply: Value) -> Result<Value, Failure> {
    match reply {
        Value::ServerError(error) => Err(Failure { node: node.clone(), error: error.into() }),
        reply => Ok(reply),
    }
}

impl Links {
    pub fn new(settings: Settings) -> Links {
        Links { settings, open: PerProcess::new() }
    }

    fn open(&self) -> MutexGuard<'_, Open> {
        lock(self.open.get_or_init(Mutex::default))
    }

    /// One round trip. A command that the node refuses has the refusal as its reply.
    pub async fn exchange(
        &self,
        node: &Endpoint,
        pipeline: &Pipeline,
        deadline: Instant,
    ) -> Result<Vec<Value>, Failure> {
        let place = (Handle::current().id(), node.clone());
        let link = self.open().entry(place.clone()).or_default().clone();
        let exchange = async {
            let connection = link.get_or_try_init(|| Box::pin(self.connect(node))).await?;
            pipeline.query_async::<Value>(&mut connection.clone()).await
        };
        let failure = match timeout_at(deadline, exchange).await {
            Ok(Ok(replies)) => return Ok(replies.into_sequence().unwrap_or_default()),
            Ok(Err(error)) => Failure { node: node.clone(), error },
            Err(_) => Failure::timeout(node),
        };
        // Another request may have opened a new one already. If not, every runtime starts afresh, so
        // that none is left on a server that the node's name no longer leads to.
        if self.open().get(&place).is_some_and(|open| Arc::ptr_eq(open, &link)) {
            self.close(node);
        }
        Err(failure)
    }

    /// Makes the next exchange look the node's name up again.
    pub fn close(&self, node: &Endpoint) {
        self.open().retain(|(_, other), _| other != node);
    }

    /// Fails if another runtime's connection has broken. The server may have come back with less, and
    /// a new connection wouldn't show that.
    async fn connect(&self, node: &Endpoint) -> RedisResult<MultiplexedConnection> {
        let config = AsyncConnectionConfig::new()
            .set_connection_timeout(None)
            .set_response_timeout(None)
            .set_pipeline_buffer_size(1024);
        let client = self.settings.client(node)?;
        let connection = client.get_multiplexed_async_connection_with_config(&config).await?;
        let of_node = |((_, other), link): (&(_, Endpoint), &Link)| {
            link.get().filter(|_| other == node).cloned()
        };
        let earlier = self.open().iter().find_map(of_node);
        if let Some(mut earlier) = earlier {
            let mut ping = pipeline();
            let reply = timeout(PROBE, ping.cmd("PING").query_async::<Value>(&mut earlier)).await;
            reply.ok().transpose()?;
        }
        Ok(connection)
    }
}

pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
