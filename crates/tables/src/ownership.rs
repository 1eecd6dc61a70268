//! Whether this history has the pushed rows that servers do.

use std::cell::Cell;

use skewless_core::{Error, Kind, Result};
use skewless_store::online::TableState;
use skewless_store::push_log::Contents;

use crate::Tables;

/// Opens push logs for training, which must see every row that servers do.
#[derive(Clone)]
pub struct Ownership<'t> {
    tables: &'t Tables,
    /// So that a shared store which can't be reached is waited for once.
    is_store_lost: Cell<bool>,
}

impl Ownership<'_> {
    pub fn new(tables: &Tables) -> Ownership<'_> {
        Ownership { tables, is_store_lost: Cell::new(false) }
    }

    /// A table's push log, unless the shared online store holds pushed rows that it lacks.
    pub fn pushed_rows(&self, table: &str) -> Result<Contents> {
        // Asked first, so that a push which comes meanwhile is in the push log too.
        let online = self.online_state(table);
        let log = self.tables.push_log(table)?;
        let embedded =
            || self.tables.online.embedded_with_notice(table)?.backend().head(table).ok()?;
        let before = online.or_else(|| Some(embedded()?.state));
        let contents = self.without_push_to_come(table, log.contents()?, before);
        let Some(online) = online.filter(|online| online.pushes > 0) else { return Ok(contents) };
        let is_ours = online.history == log.history_id()?;
        if is_ours && online.pushes <= contents.pushes() {
            return Ok(contents);
        }
        let lacking = match is_ours {
            true => format!("it has {} of the {} pushes", contents.pushes(), online.pushes),
            false => "they went into another history".to_owned(),
        };
        let message = format!(
            "the online table `{table}` holds pushed rows that this project's history lacks: {lacking}"
        );
        Err(Error::new(Kind::Unavailable, message).hint(
            "set `[history] url` to the history that servers push into, or give this project an online store or namespace of its own",
        ))
    }

    /// Leaves out a last push that no server could read when the table was in the state `before`.
    /// It isn't known yet, and may still get another arrival.
    fn without_push_to_come(
        &self,
        table: &str,
        log: Contents,
        before: Option<TableState>,
    ) -> Contents {
        let is_to_come = || -> Result<bool> {
            let store = self.tables.online.open()?;
            let is_pending = store.notices().notice(table)?.is_pending();
            let pushes = store.backend().head(table)?.map_or(0, |head| head.state.pushes);
            Ok(pushes + u64::from(is_pending) >= log.pushes())
        };
        let was_behind = before.is_some_and(|before| before.pushes < log.pushes());
        if was_behind && is_to_come().unwrap_or(false) { log.without_last_push() } else { log }
    }

    /// Training needs no online store, so one that is out of reach stops nothing.
    fn online_state(&self, table: &str) -> Option<TableState> {
        let online = &self.tables.online;
        let ask = || match online.is_shared()? && !self.is_store_lost.get() {
            true => online.open()?.backend().head(table),
            false => Ok(None),
        };
        let head = ask().unwrap_or_else(|error: Error| {
            if !self.is_store_lost.replace(true) {
                let why = error.message();
                tracing::warn!(
                    "can't tell if this history has all the pushed rows that servers do: {why}"
                );
            }
            None
        });
        head.map(|head| head.state)
    }
}
