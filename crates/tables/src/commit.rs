//! How writers keep a table's push log and its online head in step, by compare-and-swap.

use skewless_core::{Error, Kind, Result};
use skewless_store::online::{Head, TableState, Writer};
use skewless_store::push_log::{Locked, Locking, PushLog};
use skewless_store::{History, TableRows};

use crate::TableProgram;

/// A writer that has lost this many races asks the others to wait, so a slow one gets through too.
const RACES: usize = 3;
const ATTEMPTS: usize = 12;

/// Makes an attempt again for as long as other writers get in first, within reason.
pub(crate) fn retry_on_conflict<T>(mut attempt: impl FnMut(Locking) -> Result<T>) -> Result<T> {
    for lost in 0..ATTEMPTS - 1 {
        match attempt(if lost < RACES { Locking::Optimistic } else { Locking::Exclusive }) {
            Err(error) if error.kind() == Kind::Conflict => {}
            outcome => return outcome,
        }
    }
    attempt(Locking::Exclusive)
}

/// Takes a turn at a table, with its online head, which holds no push that the contents lack.
pub(crate) fn lock_table<'a>(
    log: &'a PushLog,
    writer: &Writer<'_>,
    locking: Locking,
) -> Result<(Locked<'a>, Option<Head>)> {
    loop {
        let locked = log.lock(locking)?;
        let Some(head) = writer.backend.head(writer.table)? else { return Ok((locked, None)) };
        check_owner(writer.table, &head.state, log, &locked)?;
        if head.state.history == 0 || head.state.pushes <= locked.contents.pushes() {
            return Ok((locked, Some(head)));
        }
    }
}

/// A publish's last step: takes the pushes that raced with it into a staged generation, and switches
/// to that. The generation holds the first `pushes` of the log, which arrived by `last_arrival`.
pub(crate) fn switch_to(
    staged: Head,
    (pushes, last_arrival): (u64, i64),
    program: &TableProgram,
    log: &PushLog,
    writer: &Writer<'_>,
) -> Result<()> {
    let shape = &program.plan.shape;
    let locking = if shape.time.is_some() { Locking::Exclusive } else { Locking::Optimistic };
    let (locked, mut current) = lock_table(log, writer, locking)?;
    let (mut raced, mut head) = (no_rows(&staged), staged);
    head.state.arrival = last_arrival;
    if shape.time.is_some() {
        head.state.arrival =
            last_arrival.max(program.read_pushed(&locked.contents, pushes, &mut raced)?);
        head.state.pushes = locked.contents.pushes();
        head.state.history = if head.state.pushes > 0 { log.history_id()? } else { 0 };
    }
    let raced = History::new(writer.table, raced, &[])?;
    // No more pushes enter the log, but the last of them, or a trim, may still be on its way online.
    loop {
        let expected = current.map(|head| head.state);
        let error = match writer.commit(expected, head.clone(), &raced) {
            Err(error) if error.kind() == Kind::Conflict => error,
            outcome => return outcome.map(drop),
        };
        current = writer.backend.head(writer.table)?;
        let Some(Head { state: now, .. }) = &current else { return Err(error) };
        check_owner(writer.table, now, log, &locked)?;
        // Either another publish has taken over, or this one stalled and pushes gave up waiting.
        if Some(*now) == expected || now.pushes > locked.contents.pushes() {
            return Err(error);
        }
    }
}

/// What to add pushed rows to, on their way into this online table.
pub(crate) fn no_rows(head: &Head) -> TableRows {
    TableRows::new(head.metadata.shape.clone().into()).daily(head.metadata.is_daily)
}

/// An online table that holds another history's pushes must be neither replaced nor added to.
fn check_owner(table: &str, online: &TableState, log: &PushLog, locked: &Locked<'_>) -> Result<()> {
    if online.history == 0
        || (online.history == log.history_id()? && locked.has_reached(online.pushes)?)
    {
        return Ok(());
    }
    let message = format!(
        "the online table `{table}` holds rows that were pushed into another history than this \
         project's"
    );
    Err(Error::new(Kind::Unavailable, message).hint(
        "set `[history] url` to that history, or give this project an online store or namespace \
         of its own",
    ))
}
