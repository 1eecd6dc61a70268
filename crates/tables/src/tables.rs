//! A project's tables: how each is computed, and where its rows go.

use std::sync::Arc;

use skewless_core::Result;
use skewless_registry::{Registry, Section};
use skewless_store::push_log::PushLog;

use crate::row_rule::CompileSql;
use crate::{OnlineStore, TableProgram};

/// Cheap to clone.
#[derive(Clone)]
pub struct Tables {
    pub registry: Arc<Registry>,
    pub online: OnlineStore,
    /// For `sql` checks, if this build has an engine.
    pub compile_sql: Option<CompileSql>,
}

impl Tables {
    /// The same tables under edited definitions. The store stays open, unless `[online]` has changed.
    pub fn redefined(&self, registry: Arc<Registry>) -> Tables {
        let is_moved = matches!(self.online, OnlineStore::Defined(..))
            && Section::Online.differs(&self.registry.definitions, &registry.definitions);
        let online =
            if is_moved { OnlineStore::defined(registry.clone()) } else { self.online.clone() };
        Tables { registry, online, ..self.clone() }
    }

    pub fn program(&self, table: &str) -> Result<TableProgram> {
        TableProgram::new(self.registry.compile_table(&self.registry.definitions, table)?)
    }

    /// Asking for it creates nothing.
    pub fn push_log(&self, table: &str) -> Result<PushLog> {
        Ok(PushLog::new(
            &self.registry.paths.history()?,
            self.registry.definitions.stored_in(table),
        ))
    }
}
