//! How long the online store keeps a table's rows.
//!
//! A publish settles that from the definitions and the fitted bundles, and writes it in the table's
//! head. A trim goes by the head alone, since its own process may have started before that publish.

use skewless_core::defs::Keep;
use skewless_core::{Error, Kind, Result, time};
use skewless_store::online::Head;

use crate::Tables;
use crate::commit::{Committer, retry_on_conflict};

/// As the definitions have it. `None` keeps everything.
pub(crate) fn defined_keep(tables: &Tables, table: &str) -> Result<Option<i64>> {
    let definitions = &tables.registry.definitions;
    let stated = |name| definitions.table(name).ok()?.keep;
    Ok(match stated(table).or(stated(definitions.log_of(table))) {
        Some(Keep::All) => None,
        Some(Keep::Last(duration)) => Some(duration.0),
        None => tables.online.is_shared()?.then_some(time::DAY),
    })
}

/// Fails if the online table is trimmed by another `keep` than this.
pub(crate) fn check_keep(table: &str, head: &Head, defined: Option<i64>) -> Result<()> {
    let published = head.metadata.table.retention.keep;
    // A view that keeps everything makes its parent do so.
    if published == defined || (published.is_none() && !head.metadata.others.is_empty()) {
        return Ok(());
    }
    let [published, defined] = [published, defined]
        .map(|keep| keep.map_or("all".into(), |keep| time::Duration(keep).to_string()));
    let message = format!(
        "the online table `{table}` goes by keep = \"{published}\", but this process read keep = \"{defined}\""
    );
    Err(Error::new(Kind::Unavailable, message).hint(format!("if the definition has changed since the table was published, run `skewless publish {table}`")))
}

/// Drops the rows that the head's retention doesn't need, if enough of them have aged out.
pub(crate) fn trim(committer: &Committer, head: &Head) -> Result<()> {
    committer.writer().trim(head, |step| {
        retry_on_conflict(|locking| {
            let locked = committer.catch_up(locking)?;
            step(locked.head.clone())
        })
    })
}
