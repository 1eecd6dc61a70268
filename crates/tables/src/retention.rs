//! How long the online store keeps a table's rows.
//!
//! A publish settles that from the definitions and the fitted bundles, and writes it in the table's
//! head. A trim goes by the head alone, since its own process may have started before that publish.

use skewless_core::defs::{Definitions, Keep};
use skewless_core::{Error, Kind, Result, time};
use skewless_store::online::Head;

use crate::Tables;
use crate::commit::{Committer, retry_on_conflict};

/// As the definitions have it. `None` keeps everything.
pub(crate) fn defined_keep(tables: &Tables, table: &str) -> Result<Option<i64>> {
    let definitions = &tables.registry.definitions;
    let origin = definitions.log_of(table);
    Ok(match stated_keep(definitions, table) {
        Some(Keep::All) => None,
        Some(Keep::Last(duration)) => Some(duration.0),
        None => {
            let family = definitions.views_of(origin).map(String::as_str).chain([origin]);
            let reach = family.filter_map(|name| Some(definitions.table(name).ok()?.reach())).max();
            let retained = defined_retain(tables, table).map(|it| it - reach.unwrap_or(0));
            tables.online.is_shared()?.then_some(time::DAY).into_iter().chain(retained).min()
        }
    })
}

pub(crate) fn stated_keep(definitions: &Definitions, table: &str) -> Option<Keep> {
    [table, definitions.log_of(table)].iter().find_map(|name| definitions.table(name).ok()?.keep)
}

pub(crate) fn defined_retain(tables: &Tables, table: &str) -> Option<i64> {
    let definitions = &tables.registry.definitions;
    Some(definitions.table(definitions.log_of(table)).ok()?.retain?.0)
}

/// Fails if the online table is trimmed by another `keep` than this.
pub(crate) fn check_keep(table: &str, head: &Head, defined: Option<i64>) -> Result<()> {
    let published = head.metadata.table.retention.keep;
    // A view that keeps everything makes its parent do so, and `retain` may shorten the default.
    let is_derived = match published {
        None => !head.metadata.others.is_empty(),
        Some(_) => head.metadata.retain.is_some(),
    };
    if published == defined || is_derived {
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
