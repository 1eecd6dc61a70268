//! What a model's lookups need of history.

use std::collections::{BTreeMap, BTreeSet};

use skewless_core::Result;
use skewless_core::defs::Definitions;
use skewless_core::plan::{Lookup, Plan, TablePlan};
use skewless_model::{Bundle, Transforms};

use crate::Registry;

/// A table, and those of its views that a model reads.
pub struct TablesRead<'p> {
    /// Today's name of the table that has the source and the pushes.
    pub origin: String,
    /// The lookups' own names for the table and the views that they read.
    pub names: Vec<&'p str>,
    /// Whether the definitions have changed since the bundle was fitted, so that these are its own.
    pub is_earlier: bool,
    definitions: Definitions,
    /// With no more columns than the lookups need.
    pub pruned: Definitions,
    pub transforms: Transforms,
}

impl Registry {
    /// `fitted` is the plan's bundle, if it has one.
    pub fn tables_read<'p>(
        &self,
        plan: &'p Plan,
        fitted: Option<&Bundle>,
    ) -> Result<Vec<TablesRead<'p>>> {
        let of_online_table = |stored_in: &str| {
            let lookups: Vec<_> =
                plan.lookups.iter().filter(|it| it.stored_in == stored_in).collect();
            let binds = |lookup: &&Lookup| {
                let table = self.table_plan(&lookup.table);
                table.is_ok_and(|table| {
                    table.stored_in == stored_in && lookup.bind(&table.shape).is_ok()
                })
            };
            self.definitions.table(stored_in)?;
            let (earlier, mut transforms) =
                (fitted.filter(|_| !lookups.iter().all(binds)), Transforms::default());
            let definitions = match earlier {
                Some(bundle) => self.definitions.earlier_shapes(&bundle.definitions),
                None => Definitions {
                    tables: self.definitions.tables.clone(),
                    places: self.definitions.places.clone(),
                    ..Definitions::default()
                },
            };
            let mut reads = BTreeMap::<&str, BTreeSet<_>>::new();
            for lookup in lookups {
                reads
                    .entry(&lookup.table)
                    .or_default()
                    .extend(lookup.outputs.iter().map(|it| &*it.name));
                let needed = match earlier {
                    Some(bundle) => bundle.transforms.clone(),
                    None => self.compile_table(&definitions, &lookup.table)?.1,
                };
                if !needed.modules().is_empty() {
                    transforms = needed;
                }
            }
            Ok(TablesRead {
                origin: self.definitions.current_name(stored_in).to_owned(),
                names: reads.keys().copied().collect(),
                is_earlier: earlier.is_some(),
                pruned: definitions.extract_tables(&reads, transforms.exports())?,
                definitions,
                transforms,
            })
        };
        plan.online_tables().into_iter().map(of_online_table).collect()
    }
}

impl TablesRead<'_> {
    /// The table that has the rows. It stores only what the lookups need, but reads every column if
    /// that tells its repeats from its revisions.
    pub fn root(&self, has_pushes: bool) -> Result<TablePlan> {
        let name = self.definitions.log_of(self.names[0]);
        let read = self.root_definitions(has_pushes)?;
        let mut plan = TablePlan::compile(&read, name, self.transforms.exports())?;
        plan.store_only(self.pruned.table(name)?);
        Ok(plan)
    }

    /// The pruned definitions, with every column that [`TablesRead::root`] reads.
    pub fn root_definitions(&self, has_pushes: bool) -> Result<Definitions> {
        let (name, mut wider) = (self.definitions.log_of(self.names[0]), self.pruned.clone());
        if self.view(name)?.compares_values(has_pushes) {
            let table = wider.tables.get_mut(name).expect("it has been compiled");
            (table.columns, table.unread) =
                (self.definitions.table(name)?.columns.clone(), Vec::new());
        }
        Ok(wider)
    }

    /// One of the tables that the lookups read, with no more than they need.
    pub fn view(&self, name: &str) -> Result<TablePlan> {
        TablePlan::compile(&self.pruned, name, self.transforms.exports())
    }
}
