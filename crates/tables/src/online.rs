//! Which online store a project uses.

use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use skewless_core::defs::{FILE_NAME, expand_variables};
use skewless_core::{Error, Result};
use skewless_registry::Registry;
use skewless_store::Store;
use skewless_store::online::Embedded;

const EMBEDDED: &str = "online";

/// Clones share one store.
#[derive(Clone)]
pub enum OnlineStore {
    /// The one that the definitions name, or else the project's embedded one. It is opened when it is
    /// first needed.
    Defined(Arc<Registry>, Arc<Mutex<Option<Store>>>),
    /// An embedded store, in place of that.
    Given(Store),
}

impl OnlineStore {
    pub fn defined(registry: Arc<Registry>) -> OnlineStore {
        OnlineStore::Defined(registry, Arc::default())
    }

    pub fn embedded_in(folder: &Path) -> Result<OnlineStore> {
        if !folder.is_dir() {
            return Err(Error::io("open the online store in", folder, "there is no such folder"));
        }
        Store::embedded(folder).map(OnlineStore::Given)
    }

    /// Whether it is on a server. It fails if `[online]` is wrong, and connects to nothing.
    pub fn is_shared(&self) -> Result<bool> {
        match self {
            OnlineStore::Defined(registry, _) => Ok(url_and_namespace(registry)?.is_some()),
            OnlineStore::Given(_) => Ok(false),
        }
    }

    /// Creates nothing: `None` if it is the project's embedded store, and there is none yet.
    pub fn open_if_present(&self) -> Result<Option<Store>> {
        match self {
            OnlineStore::Defined(registry, _)
                if !self.is_shared()?
                    && !Embedded::exists_in(&registry.paths.in_state(EMBEDDED)) =>
            {
                Ok(None)
            }
            _ => self.open().map(Some),
        }
    }

    pub fn open(&self) -> Result<Store> {
        let (registry, opened) = match self {
            OnlineStore::Defined(registry, opened) => (registry, opened),
            OnlineStore::Given(store) => return Ok(store.clone()),
        };
        let mut opened = opened.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(store) = &*opened {
            return Ok(store.clone());
        }
        // A shared store can do without the folder, which a read-only deployment can't make.
        let embedded = registry.paths.is_project().then(|| registry.paths.state(EMBEDDED));
        let store = match (url_and_namespace(registry)?, embedded) {
            (Some((url, namespace)), _) => Store::shared(&url, &namespace)?,
            (None, Some(folder)) => Store::embedded(&folder?)?,
            (None, None) => {
                let error = Error::definition(format!(
                    "there is no {FILE_NAME} here, so the online store must be named"
                ));
                return Err(error.hint("add --store URL --namespace NAME, or set SKEWLESS_STORE and SKEWLESS_NAMESPACE"));
            }
        };
        Ok(opened.insert(store).clone())
    }
}

fn url_and_namespace(registry: &Registry) -> Result<Option<(String, String)>> {
    let Some(online) = &registry.definitions.online else { return Ok(None) };
    let Some(url) = &online.url else { return Ok(None) };
    // The line isn't shown, since a URL may hold a password.
    let in_online = |error: Error| error.context("[online]");
    let namespace = online.namespace.as_ref().ok_or_else(|| {
        Error::definition("a `url` needs a `namespace`, so that projects can share a server")
    });
    let expand = |text: &String| expand_variables(text);
    Ok(Some((expand(url).map_err(in_online)?, namespace.and_then(expand).map_err(in_online)?)))
}
