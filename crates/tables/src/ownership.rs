//! Whether this history has the pushed rows that servers do.

use std::cell::Cell;
use std::time::Duration;

use skewless_core::{Error, Kind, Result};
use skewless_store::online::TableState;
use skewless_store::push_log::Contents;
use skewless_store::{Store, with_lock_timeout};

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

    /// A table's push log, unless the online store holds pushed rows that it lacks.
    pub fn pushed_rows(&self, table: &str) -> Result<Contents> {
        let stored_in = self.tables.registry.definitions.stored_in(table);
        // Asked first, so that a push which comes meanwhile is in the push log too.
        let online = self.online_state(stored_in);
        let log = self.tables.push_log(table)?;
        let Some((store, online)) = online else { return log.contents() };
        let contents = without_push_to_come(&store, stored_in, log.contents()?, online);
        if online.pushes <= contents.pushes() && online.history == log.history_id()? {
            return Ok(contents);
        }
        // A project may well train from its servers' history, beside an embedded store of its own.
        let may_differ = matches!(store, Store::Embedded(_))
            && self.tables.registry.definitions.history.is_some();
        match online.history == log.history_id()? {
            true => Err(lost_tail(table, contents.pushes(), online.pushes)),
            false if online.pushes == 0 || may_differ => Ok(contents),
            false => Err(other_history(table, &store)),
        }
    }

    /// Training needs no online store, so one that is out of reach stops nothing.
    fn online_state(&self, table: &str) -> Option<(Store, TableState)> {
        let online = &self.tables.online;
        let ask = || {
            let Some(store) = online.open_if_present()? else { return Ok(None) };
            Ok(store.backend().head(table)?.map(|head| (store, head.state)))
        };
        if self.is_store_lost.get() {
            return None;
        }
        with_lock_timeout(Duration::from_secs(1), ask).unwrap_or_else(|error: Error| {
            self.is_store_lost.set(true);
            if !matches!(online.is_shared(), Ok(false)) {
                let why = error.message();
                tracing::warn!(
                    "can't tell if this history has all the pushed rows that servers do: {why}"
                );
            }
            None
        })
    }
}

/// Leaves out a last push that no server could read when the table was in the state `before`.
/// It isn't known yet, and may still get another arrival.
fn without_push_to_come(store: &Store, table: &str, log: Contents, before: TableState) -> Contents {
    let is_to_come = || -> Result<bool> {
        let is_pending = store.notices().notice(table)?.is_pending();
        let pushes = store.backend().head(table)?.map_or(0, |head| head.state.pushes);
        Ok(pushes + u64::from(is_pending) >= log.pushes())
    };
    let was_behind = before.pushes < log.pushes();
    if was_behind && is_to_come().unwrap_or(false) { log.without_last_push() } else { log }
}

/// Names the pushes after one, up to and with another.
pub(crate) fn pushes_between(after: u64, last: u64) -> String {
    match after + 1 {
        first if first == last => format!("push {last}"),
        first => format!("pushes {first} to {last}"),
    }
}

pub(crate) fn lost_tail(table: &str, logged: u64, online: u64) -> Error {
    let lost = pushes_between(logged, online);
    let message = format!("table `{table}`: its history lacks {lost}, which the online store has");
    Error::new(Kind::Unavailable, message)
        .hint("the newest files of its push log were lost, or the history was restored from a backup: put them back")
        .and_hint(format!("or, to go on without those rows, run `skewless publish {table} --force`"))
}

pub(crate) fn other_history(table: &str, store: &Store) -> Error {
    let message = format!(
        "the online table `{table}` holds rows that were pushed into another history than this \
         project's"
    );
    Error::new(Kind::Unavailable, message).hint(match store {
        Store::Shared(_) => "set `[history] url` to that history, or give this project an online store or namespace of its own",
        Store::Embedded(_) => "put that history back, or set `[history] url` to it; to go on without those rows, delete .skewless/online and publish",
    })
}
