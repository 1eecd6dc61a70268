//! Tells a model's users of the deprecated tables and columns that it reads.

use std::collections::{BTreeMap, BTreeSet};

use skewless_core::defs::Table;
use skewless_core::plan::Plan;

use crate::Registry;

/// The deprecated parts of a table, as `TABLE` or `TABLE.COLUMN`, each with what to use instead.
pub fn deprecated_in<'t>(
    name: &'t str,
    table: &'t Table,
) -> impl Iterator<Item = (String, &'t String)> {
    let columns =
        table.columns.iter().chain(&table.keys).map(|(name, column)| (name, &column.deprecated));
    let windows = table.windows.iter().map(|(name, window)| (name, &window.deprecated));
    let parts = columns
        .chain(windows)
        .filter_map(move |(part, advice)| Some((format!("{name}.{part}"), advice.as_ref()?)));
    table.deprecated.iter().map(|advice| (name.to_owned(), advice)).chain(parts)
}

/// As today's definitions mark them, although the plan may be a bundle's.
pub fn deprecations(registry: &Registry, plan: &Plan) -> BTreeMap<String, String> {
    let of_table = |name: &str| {
        let (definitions, wanted) = (&registry.definitions, plan.reads(name));
        // A view reads its parent's columns, but none of its windows.
        let parent = Some(definitions.log_of(name)).filter(|parent| *parent != name);
        let read = [(name, wanted.clone())].into_iter().chain(parent.zip(Some(BTreeSet::new())));
        let read: Vec<_> = read
            .filter_map(|(name, wanted)| Some((name, definitions.tables.get(name)?, wanted)))
            .filter(|(name, table, _)| deprecated_in(name, table).next().is_some())
            .collect();
        read.first()?;
        let needs = registry.table_plan(name).ok()?.needs(&wanted);
        let mut found = Vec::new();
        for (name, table, wanted) in read {
            let table = table.pruned(&needs, &wanted);
            found.extend(deprecated_in(name, &table).map(|(part, advice)| (part, advice.clone())));
        }
        Some(found)
    };
    plan.tables().into_iter().filter_map(of_table).flatten().collect()
}

pub fn warn_of_deprecations(registry: &Registry, plan: &Plan) {
    for (part, advice) in deprecations(registry, plan) {
        tracing::warn!("model `{}` reads `{part}`, which is deprecated: {advice}", plan.name);
    }
}
