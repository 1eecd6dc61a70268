//! A table's definition, compiled: what to read of its rows, and what is stored of them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{Plan, Selection, Shape, StoredColumn};
use crate::defs::Table;
use crate::{Field, Type};

#[derive(Clone, Debug)]
pub struct TablePlan {
    pub name: String,
    /// The name of its push log and its online table, which a view shares with its parent.
    pub stored_in: String,
    pub shape: Arc<Shape>,
    pub ttl: Option<i64>,
    /// Whether a lookup sees a row at that row's very time.
    pub inclusive: bool,
    /// The one feature of each is a `where`: a parent's, and then the table's own. They run first and
    /// in turn, so that a row left out can't fail what follows.
    pub filters: Vec<Plan>,
    /// Its features are the keys, then the time and `known` if there are any, then the shape's columns.
    pub stored: Plan,
    /// What a lookup can read, by name.
    pub offers: BTreeMap<String, (Selection, Type)>,
}

impl TablePlan {
    /// The columns of the table's files and pushes.
    pub fn fields(&self) -> &[Field] {
        &self.stored.fields
    }

    /// Whether a row's values, and not only its key, `id` and time, can decide if it is a repeat.
    pub fn compares_values(&self, has_pushes: bool) -> bool {
        has_pushes || (self.shape.id.is_some() && self.shape.known.is_some())
    }

    /// The WASM modules that it calls.
    pub fn modules(&self) -> BTreeSet<usize> {
        self.filters.iter().chain([&self.stored]).flat_map(Plan::modules).collect()
    }

    /// The fields and derived values that reading `wanted` needs.
    pub fn needs(&self, wanted: &BTreeSet<&str>) -> BTreeSet<String> {
        let stored = wanted.iter().filter_map(|name| {
            self.shape.column(name).or_else(|| self.offers.get(*name)?.0.column())
        });
        let stored: BTreeSet<_> = stored
            .map(|column| &self.shape.columns[column].name)
            .chain(&self.shape.id)
            .chain(self.shape.keys.keys())
            .collect();
        let roots = stored.into_iter().map(String::as_str).chain(wanted.iter().copied());
        let mut needed = names_behind(&self.stored, roots.collect());
        needed.extend(
            self.filters.iter().flat_map(|it| names_behind(it, vec![&it.features[0].name])),
        );
        needed.into_iter().map(str::to_owned).collect()
    }

    /// The columns and windows that, wanted together, give all of its stored columns.
    pub fn stored_names(&self) -> BTreeSet<&str> {
        let is_stored = |name: &&String| {
            self.shape.column(name).is_some() || self.stored.derived.contains_key(*name)
        };
        self.offers.keys().filter(is_stored).map(String::as_str).collect()
    }

    /// Goes on reading every field, but stores only the columns that `table` has.
    pub fn store_only(&mut self, table: &Table) {
        let has = |column: &StoredColumn| {
            let name = &column.name;
            column.is_of_windows()
                || table.columns.contains_key(name)
                || table.derive.contains_key(name)
        };
        let first = self.stored.features.len() - self.shape.columns.len();
        let columns = self.stored.features.split_off(first).into_iter().zip(&self.shape.columns);
        self.stored.features.extend(columns.filter(|(_, it)| has(it)).map(|(feature, _)| feature));
        Arc::make_mut(&mut self.shape).columns.retain(has);
        self.offers.clear();
    }
}

/// These names, and those of every field and derived value that they are computed from.
fn names_behind<'a>(plan: &'a Plan, mut pending: Vec<&'a str>) -> BTreeSet<&'a str> {
    let mut names = BTreeSet::new();
    while let Some(name) = pending.pop() {
        if names.insert(name) {
            pending.extend(plan.derived.get(name).into_iter().flatten().map(String::as_str));
        }
    }
    names
}
