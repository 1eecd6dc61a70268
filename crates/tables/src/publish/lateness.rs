//! Notices a table whose rows reach servers only when a batch is published, though it doesn't say so.
//!
//! Training would then see each row from its own time, long before any server had it.

use skewless_core::time::{self, Duration, SECOND};
use skewless_core::{Error, Result};
use skewless_registry::Registry;
use skewless_store::Gathered;

use crate::records::{self, Delivery, Digest, Record};

const MINUTE: i64 = 60 * SECOND;
const LATE: i64 = 10 * MINUTE;
/// This many late deliveries in a row are a habit.
const HABIT: usize = 3;
const TRAILING_ROUNDS: i64 = 7;

/// The deliveries to record, with the publish of these rows.
pub(crate) fn deliveries(
    registry: &Registry,
    table: &str,
    rows: &Gathered,
    digest: &Digest,
) -> Result<Vec<Delivery>> {
    if !is_known_by_default(registry, table)? {
        return Ok(Vec::new());
    }
    let mut delivery = Delivery { at: time::now(), late_since: None };
    let Some((at, mut last)) = last_publish(registry, table)? else { return Ok(vec![delivery]) };
    if last.digest == *digest {
        return Ok(last.deliveries);
    }
    let before = last.deliveries.last().map_or(at, |delivery| delivery.at);
    // A feed may trail its job by some rounds. Rows older than that fill in the past.
    let newest = last.digest.known.unwrap_or(*time::RANGE.start()).min(before);
    let new_after = newest.max(before - TRAILING_ROUNDS * (delivery.at - before));
    let (mut new, mut late, mut oldest) = (0, 0, i64::MAX);
    rows.visit(|_, part| {
        for (time, is_pushed) in part.source_times(newest) {
            let is_new = usize::from(time > new_after);
            new += is_new;
            if !is_pushed && delivery.at - time > LATE {
                (late, oldest) = (late + is_new, oldest.min(time));
            }
        }
        // A pushed row stands in the place of the source's own.
        let exported = new_after + 1..=digest.known.unwrap_or(i64::MIN);
        new += part.pushed_times().filter(|time| exported.contains(time)).count();
        Ok(())
    })?;
    let brought = digest.rows().saturating_sub(last.digest.rows()).max(new);
    delivery.late_since = (2 * late > brought).then_some(oldest);
    last.deliveries.push(delivery);
    Ok(last.deliveries.split_off(last.deliveries.len().saturating_sub(HABIT)))
}

pub fn refuse_late_batches(registry: &Registry, table: &str) -> Result<()> {
    if !is_known_by_default(registry, table)? {
        return Ok(());
    }
    let deliveries = last_publish(registry, table)?.map(|(_, last)| last.deliveries);
    let waits = deliveries.iter().flatten().filter_map(|it| Some(it.at - it.late_since?));
    let (HABIT, Some(longest)) = (waits.clone().count(), waits.max()) else { return Ok(()) };
    let unit = if longest > 120 * MINUTE { 60 * MINUTE } else { MINUTE };
    let delay = Duration((longest / unit + 1) * unit);
    let message = format!(
        "table `{table}` doesn't say when its rows are known, but its last {HABIT} publishes brought rows that were up to {delay} old, so training would see them before servers did"
    );
    let place = registry.definitions.places.find(&["tables", table, "time"]);
    Err(Error::definition(message).at(place).hint(format!(
        "add delay = \"{delay}\"; or, for fresher rows, say how often its job runs with `every`, and how long that takes with `delay`"
    )))
}

fn is_known_by_default(registry: &Registry, table: &str) -> Result<bool> {
    let table = registry.definitions.table(table)?;
    Ok(table.time.is_some() && !table.says_when_known() && table.every.is_none())
}

/// A record that can't be read is as good as none, or it would stop every later publish.
fn last_publish(registry: &Registry, table: &str) -> Result<Option<(i64, Record)>> {
    Ok(records::list(&registry.paths, registry.definitions.stored_in(table))?
        .pop()
        .and_then(|last| Some((last.at, last.read().ok()?))))
}
