//! The shared store, against real servers.

mod access;
mod cluster;
mod failover;
mod faults;
mod large;
mod sessions;
#[path = "../suite/mod.rs"]
mod suite;

use std::sync::Arc;

use skewless_core::plan::Plan;
use skewless_core::{Read, Result, Type, time};
use skewless_store::online::{Answered, Backend, RedisStore, Remote as _, Session, block_on};

use suite::Store;
use suite::conformance::KEYS;
use suite::table::{Table, at, window};

pub struct Remote {
    url: String,
    namespace: String,
    shared: Arc<RedisStore>,
    session: Session,
}

impl Remote {
    fn new(url: &str, namespace: &str) -> Remote {
        let (shared, session) = (RedisStore::new(url, namespace).unwrap(), Session::default());
        Remote { url: url.into(), namespace: namespace.into(), shared, session }
    }

    fn ping(&self) -> Result<()> {
        block_on(self.shared.ping())
    }

    /// How many rows each key has in [`counted`].
    fn counts(&mut self) -> Result<Vec<suite::cell::Cell>> {
        counted().output(self, 2, KEYS, at(1_000))
    }
}

fn connect(url: &str) -> Remote {
    Remote::new(url, "travel")
}

fn counted() -> Table {
    Table::simple(Type::Int, None, &[window("count", "*", 1_000)])
}

async fn request(
    shared: &RedisStore,
    session: &mut Session,
    plan: &Plan,
    reads: &mut [Read],
) -> Result<()> {
    loop {
        session.begin(shared, plan, time::now()).await?;
        if session.answer(shared, plan, reads).await? == Answered::Done {
            return Ok(());
        }
    }
}

impl Store for Remote {
    fn backend(&self) -> &dyn Backend {
        &*self.shared
    }

    fn reopen(&self) -> Remote {
        Remote::new(&self.url, &self.namespace)
    }

    fn answer(&mut self, plan: &Plan, reads: &mut [Read]) -> Result<()> {
        block_on(request(&self.shared, &mut self.session, plan, reads))
    }
}

mod on_redis {
    crate::conformance!({
        let server = skewless_testkit::Redis::start();
        let store = crate::connect(&server.url());
        (server, store)
    });
}

mod on_valkey {
    crate::conformance!({
        let server = skewless_testkit::Redis::valkey();
        let store = crate::connect(&server.url());
        (server, store)
    });
}

mod on_redis_6 {
    crate::conformance!({
        let server = skewless_testkit::Redis::version_6();
        let store = crate::connect(&server.url());
        (server, store)
    });
}

mod on_a_cluster {
    use std::sync::{Arc, Mutex, Weak};

    use skewless_testkit::Cluster;

    use crate::Remote;

    /// A cluster takes seconds to form, so tests that overlap share one, each in its own namespace.
    fn open() -> (Arc<Cluster>, Remote) {
        static RUNNING: Mutex<Weak<Cluster>> = Mutex::new(Weak::new());
        let mut running = RUNNING.lock().unwrap();
        let cluster = running.upgrade().unwrap_or_else(|| Arc::new(Cluster::start()));
        *running = Arc::downgrade(&cluster);
        let store = Remote::new(&cluster.url(), &fastrand::u64(..).to_string());
        (cluster, store)
    }

    crate::conformance!(open());
}
