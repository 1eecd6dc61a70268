//! What `publish` refuses without `--force`: a source that is cut short, or a model left behind.

use skewless_core::defs::Definitions;
use skewless_core::plan::Plan;
use skewless_core::{Error, Result, format};
use skewless_store::Gathered;
use skewless_store::online::{Head, Writer};

use crate::records::Digest;

/// What a publish refuses.
#[derive(Clone, Copy, PartialEq)]
pub enum Guards {
    All,
    /// An erasure may well take most of a small table.
    Erasing,
    /// With `--force`.
    None,
}

impl Guards {
    pub fn unless(force: bool) -> Guards {
        if force { Guards::None } else { Guards::All }
    }

    /// Whether this online table must keep most of its keys and rows.
    pub(super) fn protect(self, Head { state, metadata }: &Head) -> bool {
        const SMALL: usize = 1000;
        !state.is_empty
            && (self == Guards::All || (self == Guards::Erasing && metadata.keys > Some(SMALL)))
    }
}

/// A source of events that is cut short keeps its keys, and so do a checkout's few snapshots.
pub(super) fn check_keeps_rows(
    table: &str,
    is_snapshot: bool,
    current: &Head,
    source: &Digest,
) -> Result<()> {
    let Some((rows, newest)) = current.metadata.source else { return Ok(()) };
    let hint = match is_snapshot {
        _ if 2 * source.rows() >= rows => return Ok(()),
        true => "set `[history] url` to the history that has its earlier snapshots",
        false if source.known.is_some_and(|known| known < newest) => {
            "its newest rows are gone, so check that it has been written whole"
        }
        false => return Ok(()),
    };
    let [before, now] = [rows, source.rows()].map(|rows| format::count(rows, "row"));
    let message =
        format!("publishing table `{table}` would take its source from {before} to {now}");
    Err(Error::input(message).hint(format!("{hint}, or publish with --force")))
}

/// A source that is still being written has lost most of its keys.
pub(super) fn check_keeps_keys(
    writer: &Writer<'_>,
    current: &Head,
    history: &Gathered,
) -> Result<()> {
    let (table, Head { state, metadata }) = (writer.table, current);
    if history.is_empty() {
        let message =
            format!("table `{table}` has no rows, so publishing it would empty the online table");
        return Err(Error::input(message).hint("check its source, or publish with --force"));
    }
    if metadata.table.shape.keys != history.shape().keys {
        return Ok(());
    }
    let listed = || Ok(writer.backend.keys(table, state.generation, &|_, _| true)?.len());
    let (before, mut now) = (metadata.keys.map_or_else(listed, Ok::<_, Error>)?, 0);
    history.visit(|_, part| {
        now += part.keys();
        Ok(())
    })?;
    refuse_loss_of_keys(table, before, now)
}

pub fn refuse_loss_of_keys(table: &str, before: usize, now: usize) -> Result<()> {
    if 2 * now >= before {
        return Ok(());
    }
    let [before, now] = [before, now].map(|keys| format::count(keys, "key"));
    Err(Error::input(format!("publishing table `{table}` would take it from {before} to {now}"))
        .hint("check that its source has been written whole, or publish with --force"))
}

/// A table that has become a view is in its parent's online table, and its own would stand still.
pub(super) fn check_reads_no_new_view(definitions: &Definitions, fitted: &Plan) -> Result<()> {
    let is_view = |table: &&str| definitions.table(table).is_ok_and(|table| table.from.is_some());
    let Some(table) = fitted.online_tables().into_iter().find(is_view) else { return Ok(()) };
    let model = &fitted.name;
    Err(Error::definition(format!(
        "table `{table}` is now a view, but the fitted model `{model}` reads it as a table of its own"
    ))
    .hint("fit the model again first; servers take the new bundle once the view is published"))
}
