//! Whether each model can be answered. It is asked of the online store each time, so it is never stale.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;

use skewless_core::{Error, Kind, Result, time};
use skewless_store::{Connection, Store};

use crate::{Endpoint, Service};

impl Endpoint {
    /// Fails unless the online store has its tables as it needs them.
    pub async fn check_ready(&self) -> Result<()> {
        self.begin_request(true).await
    }

    async fn begin_request(&self, is_quick: bool) -> Result<()> {
        if let Some(store) = &self.pipeline.store {
            let mut connection = Connection::default();
            connection.reset(is_quick);
            let begun = store.begin(&mut connection, self.plan(), time::now()).await;
            begun.map_err(|error| error.with_kind(Kind::Unavailable))?;
        }
        self.is_relied_on.store(true, Relaxed);
        Ok(())
    }

    /// The same, from a thread that may block. A store that failed its `ping` isn't waited for again.
    pub(crate) fn readiness(&self, ping: &Result<()>) -> Result<()> {
        let store = self.pipeline.store.as_ref();
        store.map_or(Ok(()), |_| ping.clone())?;
        Store::block_on_any(store, self.begin_request(false))
    }
}

impl Service {
    /// Fails while the online store can't be read.
    pub async fn ping(&self) -> Result<()> {
        match &self.shared.store {
            Some(store) => store.ping().await,
            None => Ok(()),
        }
    }

    pub(crate) fn ping_blocking(&self) -> Result<()> {
        Store::block_on_any(self.shared.store.as_ref(), self.ping())
    }

    /// Fails if no model can be answered. A server that has none to answer passes.
    pub async fn check_any_ready(&self) -> Result<()> {
        let mut first = self.unserved.values().next().cloned();
        for endpoint in self.endpoints.values() {
            match endpoint.check_ready().await {
                Ok(()) => return Ok(()),
                Err(error) if endpoint.is_relied_on.load(Relaxed) => first = first.or(Some(error)),
                Err(_) => {}
            }
        }
        let refuse =
            |why: Error| why.context("no model can be answered").with_kind(Kind::Unavailable);
        first.map(refuse).map_or(Ok(()), Err)
    }

    /// Why each model that can't be answered can't. It blocks.
    pub(crate) fn unready(&self) -> BTreeMap<String, Error> {
        let ping = self.ping_blocking();
        let failing = (self.endpoints.iter()).filter_map(|(model, endpoint)| {
            Some((model.clone(), endpoint.readiness(&ping).err()?))
        });
        failing.chain(self.unserved.clone()).chain(self.uncompiled.clone()).collect()
    }
}
