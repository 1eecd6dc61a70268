//! What a back end across a network must provide.

use std::any::Any;
use std::time::Duration;

use futures_util::future::BoxFuture;
use skewless_core::Result;
use skewless_core::fork::PerProcess;
use tokio::runtime::{Builder, Runtime};

use super::Nodes;
use crate::online::{Backend, Clock, Maintenance, Notice, Notices};

/// The longest that a read waits for a server that is down or hung.
pub const TIMEOUT: Duration = Duration::from_secs(2);

/// An online store that several machines share: [`Backend`]'s conditional writes, and async reads.
///
/// Each read sees every commit that was acknowledged before it began, and ends within [`TIMEOUT`].
/// The futures need a tokio runtime with I/O and time enabled, or [`block_on`].
pub trait Remote: Backend + Maintenance + Notices {
    /// The bytes of each table's head, as one commit wrote them, or `None` if it has none.
    fn heads<'a>(&'a self, tables: &'a [&str]) -> BoxFuture<'a, Result<Vec<Option<Vec<u8>>>>>;

    /// One round trip. It fetches the [due](Nodes::due) nodes, all of which are in these
    /// generations, and then reads the tables' heads, which are thus no older than the nodes.
    ///
    /// A node that a commit retires stays readable for some seconds, since a reader may still hold
    /// the root that leads to it. A node that was lost is never passed off as absent.
    fn fetch<'a>(
        &'a self,
        generations: &'a [Generation],
        nodes: &'a mut Nodes,
        cache: &'a mut SessionCache,
    ) -> BoxFuture<'a, Result<Reply>>;

    /// Checks that every server which holds data is answering reads.
    fn ping(&self) -> BoxFuture<'_, Result<()>>;

    /// The store's clock, measured again if that was last done over `age` ago.
    fn clock_within(&self, age: Duration) -> BoxFuture<'_, Result<Clock>>;
}

/// A table, as of one publish. No two generations have the same number, even of different tables.
pub struct Generation {
    pub table: String,
    pub number: u64,
    /// The bytes of its head, when they were last read.
    pub(super) head: Vec<u8>,
}

pub enum Reply {
    /// The part of fixed size of each table's head, unless it has none, and its notice.
    Heads(Vec<(Option<Vec<u8>>, Notice)>),
    /// Some of the generation with this number is gone: freed by a publish, or lost.
    Gone(u64),
}

/// What a back end keeps from one of a session's round trips to the next, such as buffers.
#[derive(Default)]
pub struct SessionCache(Option<Box<dyn Any + Send + Sync>>);

impl SessionCache {
    pub fn get<T: Any + Default + Send + Sync>(&mut self) -> &mut T {
        let kept = self.0.get_or_insert_with(|| Box::new(T::default()));
        kept.downcast_mut().expect("a session is always of the same store")
    }
}

/// Runs a remote store's future for a caller that has no runtime.
///
/// # Panics
/// If it is called from async code.
pub fn block_on<F: Future>(future: F) -> F::Output {
    // Never dropped, so that a store can be, even within async code.
    static RUNTIME: PerProcess<Runtime> = PerProcess::new();
    let runtime = RUNTIME.get_or_init(|| {
        let mut builder = Builder::new_multi_thread();
        builder.worker_threads(1).thread_name("skewless-store").enable_all();
        builder.build().expect("the system can start a thread")
    });
    runtime.block_on(future)
}
