//! How long the online store keeps a table's rows.

use skewless_core::defs::Keep;
use skewless_core::plan::{Plan, Selection, TablePlan};
use skewless_core::{Result, time};
use skewless_store::online::Retention;

use crate::Tables;

/// What the online table must hold, for its definition and for these bundles' own windows.
pub(crate) fn retention(tables: &Tables, table: &TablePlan, fitted: &[Plan]) -> Result<Retention> {
    let lookups = fitted.iter().flat_map(|plan| plan.lookups_of(&table.name));
    let brought = lookups.filter_map(|lookup| lookup.bind(&table.shape).ok()).flatten();
    let selections: Vec<_> =
        table.offers.values().map(|(selection, _)| *selection).chain(brought).collect();
    let keep = match tables.registry.definitions.table(&table.name)?.keep {
        Some(Keep::All) => None,
        Some(Keep::Last(duration)) => Some(duration.0),
        None => tables.online.is_shared()?.then_some(time::DAY),
    };
    Ok(Retention {
        keep,
        reach: Selection::reach(&selections),
        windowed: Selection::summarised(&selections),
    })
}
