//! Whichever online store a project uses, behind one way to read it.

use std::path::Path;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use skewless_core::plan::Plan;
use skewless_core::{Read, Result};

use crate::online::{
    Answered, Backend, Embedded, Maintenance, NoticeWatch, Notices, Reader, RedisStore, Remote,
    Session, Snapshot, TableState, View, block_on,
};

#[derive(Clone)]
pub enum Store {
    Embedded(Arc<Embedded>),
    Shared(Arc<dyn Remote>),
}

/// What one plan's requests keep between them, one request at a time.
#[derive(Default)]
pub struct Connection {
    reader: Reader,
    session: Session,
    notices: NoticeWatch,
    is_quick: bool,
}

/// One request's reads, which see one generation of each table.
pub struct Reading<'a> {
    now: i64,
    /// As of which of the store's reconnections its tables were vouched for.
    reconnections: u64,
    store: OpenStore<'a>,
}

enum OpenStore<'a> {
    Embedded(Snapshot<'a>, &'a mut Reader),
    Shared(&'a dyn Remote, &'a mut Session),
}

impl Store {
    pub fn embedded(folder: &Path) -> Result<Store> {
        Embedded::open(folder).map(Store::Embedded)
    }

    pub fn shared(url: &str, namespace: &str) -> Result<Store> {
        Ok(Store::Shared(RedisStore::new(url, namespace)?))
    }

    pub fn backend(&self) -> &dyn Backend {
        match self {
            Store::Embedded(store) => &**store,
            Store::Shared(store) => &**store,
        }
    }

    pub fn notices(&self) -> &dyn Notices {
        match self {
            Store::Embedded(store) => &**store,
            Store::Shared(store) => &**store,
        }
    }

    pub fn maintenance(&self) -> &dyn Maintenance {
        match self {
            Store::Embedded(store) => &**store,
            Store::Shared(store) => &**store,
        }
    }

    /// Checks that the plan's tables are published as it expects, and settles the request's "now"
    /// from the system's `clock`. Its reads then see every push that arrives by that time.
    pub async fn begin<'a>(
        &'a self,
        connection: &'a mut Connection,
        plan: &Plan,
        clock: i64,
    ) -> Result<Reading<'a>> {
        let (Connection { reader, session, notices, is_quick }, doubts) =
            (connection, self.maintenance().doubts());
        let reconnections = doubts.settle().await;
        doubts.check(plan)?;
        Ok(match self {
            Store::Embedded(store) => {
                let now = notices.wait(store, plan, clock, !*is_quick).await?;
                let snapshot = store.snapshot_at(clock)?;
                reader.begin(plan, &snapshot, now)?;
                Reading { now, reconnections, store: OpenStore::Embedded(snapshot, reader) }
            }
            Store::Shared(store) => Reading {
                now: session.begin(&**store, plan, clock).await?,
                reconnections,
                store: OpenStore::Shared(&**store, session),
            },
        })
    }

    pub async fn ping(&self) -> Result<()> {
        match self {
            Store::Embedded(store) => store.snapshot_at(skewless_core::time::now()).map(drop),
            Store::Shared(store) => store.ping().await,
        }
    }

    /// Runs a future that waits for nothing but this store, from a thread that may block.
    pub fn block_on<F: Future>(&self, future: F) -> F::Output {
        Store::block_on_any(Some(self), future)
    }

    /// The same, where there may be no store, and so nothing to wait for.
    pub fn block_on_any<F: Future>(store: Option<&Store>, future: F) -> F::Output {
        match store {
            Some(Store::Shared(_)) => block_on(future),
            Some(Store::Embedded(_)) | None => {
                match pin!(future).poll(&mut Context::from_waker(Waker::noop())) {
                    Poll::Ready(output) => output,
                    Poll::Pending => {
                        unreachable!("the embedded store blocks, but for a quick request")
                    }
                }
            }
        }
    }
}

impl Connection {
    /// Starts a request. One that `is_quick` runs on a tokio runtime, whose thread it never blocks.
    /// More than about 2 ms of its reading fails with `Kind::OverBudget`.
    pub fn reset(&mut self, is_quick: bool) {
        const QUICK_NODES: usize = 3000;
        let budget = is_quick.then_some(QUICK_NODES);
        self.reader.set_budget(budget);
        self.session.set_budget(budget);
        self.is_quick = is_quick;
    }
}

impl Reading<'_> {
    /// By the store's clock.
    pub fn now(&self) -> i64 {
        self.now
    }

    /// The generation of a table that this request has read, and the last push that it holds.
    pub fn seen(&self, table: &str) -> Option<TableState> {
        match &self.store {
            OpenStore::Embedded(snapshot, _) => {
                TableState::decode(snapshot.head(table).ok()??).ok()
            }
            OpenStore::Shared(_, session) => session.seen(table),
        }
    }

    /// Answers one wave. After [`Answered::Restart`], begin the request again.
    pub async fn answer(&mut self, plan: &Plan, reads: &mut [Read]) -> Result<Answered> {
        match &mut self.store {
            OpenStore::Embedded(snapshot, reader) => reads
                .iter_mut()
                .try_for_each(|read| reader.answer(plan, snapshot, read))
                .map(|()| Answered::Done),
            OpenStore::Shared(store, session) => {
                let answered = session.answer(*store, plan, reads).await?;
                let is_vouched_for = store.doubts().reconnections() == self.reconnections;
                Ok(if is_vouched_for { answered } else { Answered::Restart })
            }
        }
    }
}
