//! What a query's columns are computed from.

use skewless_core::names::spells;
use skewless_core::{Field, Result};
use skewless_sql::{Inputs, QueryRun};

use super::engine;
use super::table_query::TableQuery;
use crate::{Loader, OfflineStore};

/// What each of a table's columns is computed from, by its query.
pub fn column_inputs(offline: &OfflineStore, table: &str) -> Result<Vec<(String, Inputs)>> {
    let (defined, loader) = (TableQuery::new(offline.registry(), table)?, Loader::new(offline));
    let Some(query) = &defined.query else { return Ok(Vec::new()) };
    let planned = loader.queries().outlines(&defined).and_then(|relations| {
        let (values, relations) = (&defined.values(0), &relations);
        engine(offline)?
            .inputs(&QueryRun { must_repeat: false, ..QueryRun::new(query, values, relations) })
    });
    // Where the files can't be reached, as on a server, their columns aren't known.
    let wholes = defined.reads.iter().map(|name| (name.clone(), Default::default()));
    let (planned, wholes) =
        (planned.unwrap_or_default(), Inputs { columns: wholes.collect(), ..Inputs::default() });
    let inputs = |field: Field| {
        let found = planned
            .get(&field.name)
            .or_else(|| Some(planned.iter().find(|(name, _)| spells(name, &field.name))?.1));
        let mut inputs = found.unwrap_or(&wholes).clone();
        inputs.columns.retain(|name, _| defined.reads.contains(name));
        (field.name, inputs)
    };
    Ok(defined.result_fields()?.into_iter().map(inputs).collect())
}
