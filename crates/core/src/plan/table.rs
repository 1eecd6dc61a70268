//! A table's definition, compiled: what to read of its rows, and what is stored of them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{Feature, Plan, Selection, Shape};
use crate::defs::Table;
use crate::{Field, Type};

#[derive(Clone, Debug)]
pub struct TablePlan {
    pub name: String,
    pub shape: Arc<Shape>,
    pub ttl: Option<i64>,
    /// Whether a lookup sees a row at that row's very time.
    pub inclusive: bool,
    /// Its one feature is `where`. It runs first, so that a row left out can't fail `stored`.
    pub filter: Option<Plan>,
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

    /// The definition without the columns and windows that reading `wanted` doesn't need.
    pub fn prune(&self, table: &Table, wanted: &BTreeSet<&str>) -> Table {
        let stored = wanted.iter().filter_map(|name| {
            self.shape.column(name).or_else(|| self.offers.get(*name)?.0.column())
        });
        let stored: BTreeSet<_> = stored
            .map(|column| self.shape.columns[column].name.as_str())
            .chain(table.id.as_deref())
            .collect();
        let roots = self.stored.features.iter().filter(|feature| stored.contains(&*feature.name));
        let mut needed = names_behind(&self.stored, roots);
        needed.extend(
            self.filter.iter().flat_map(|filter| names_behind(filter, filter.features.iter())),
        );
        let mut table = Table { every: table.batches(), ..table.clone() };
        let unread = table.columns.keys().filter(|name| !needed.contains(&***name));
        table.unread.extend(unread.cloned());
        table.columns.retain(|name, _| needed.contains(&**name));
        table.derive.retain(|name, _| needed.contains(&**name));
        table.windows.retain(|name, _| wanted.contains(&**name));
        table
    }
}

/// The names of some features, and of every field and derived value that they are computed from.
fn names_behind<'a>(
    plan: &'a Plan,
    features: impl Iterator<Item = &'a Feature>,
) -> BTreeSet<&'a str> {
    let mut pending: Vec<_> = features.map(|feature| feature.name.as_str()).collect();
    let mut names = BTreeSet::new();
    while let Some(name) = pending.pop() {
        if names.insert(name) {
            pending.extend(plan.derived.get(name).into_iter().flatten().map(String::as_str));
        }
    }
    names
}
