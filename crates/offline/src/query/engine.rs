//! The SQL engine, with a project's transforms and memory budget.

use std::sync::Arc;

use skewless_core::Result;
use skewless_sql::Engine;

use crate::{OfflineStore, Progress};

pub(crate) fn engine(offline: &OfflineStore) -> Result<Engine> {
    let observer = offline.observer.clone();
    let watcher =
        move |table: &str, rows, share| observer.report(Progress::Reading { table, rows, share });
    Ok(Engine::new(offline.registry().transforms()?, offline.memory(), Arc::new(watcher)))
}
