//! What `renamed_from` means. Nothing is moved: an earlier name is another name for the same rows.

use std::collections::BTreeMap;

use super::{Definitions, Table};
use crate::{Error, Result};

impl Definitions {
    /// The name that a table's push log, head, records and snapshots are kept under: its first.
    pub fn stored_name<'a>(&'a self, table: &'a str) -> &'a str {
        let first = self.table(table).ok().and_then(|table| table.renamed_from.0.first());
        first.map_or(table, String::as_str)
    }

    /// Each earlier name must lead to one table, or to one of a table's fields.
    pub(super) fn check_renames(&self) -> Result<()> {
        let tables = self.tables.iter().map(|(name, table)| (name, table.renamed_from.0.iter()));
        if let Some((table, fault)) = clash(tables, "table") {
            let place = self.places.find(&["tables", table, "renamed_from"]);
            return Err(fault.context(format!("table `{table}`")).at(place));
        }
        for (name, table) in &self.tables {
            let fields = table.field_names().map(|field| (field, table.earlier_names(field)));
            if let Some((field, fault)) = clash(fields, "column") {
                let section = if table.keys.contains_key(field) { "keys" } else { "columns" };
                let place = self.places.find(&["tables", name, section, field]);
                return Err(fault.context(format!("table `{name}`, `{field}`")).at(place));
            }
        }
        Ok(())
    }
}

/// The first of these whose earlier name also means another.
fn clash<'a>(
    all: impl Iterator<Item = (&'a String, impl Iterator<Item = &'a String>)> + Clone,
    noun: &str,
) -> Option<(&'a String, Error)> {
    let mut meanings: BTreeMap<_, _> = all.clone().map(|(name, _)| (name, name)).collect();
    let mut renames = all.flat_map(|(name, earlier)| earlier.map(move |earlier| (name, earlier)));
    renames.find_map(|(name, earlier)| {
        let message = match meanings.insert(earlier, name)? {
            other if other == earlier => {
                format!("it is renamed from `{earlier}`, but there is still a {noun} of that name")
            }
            other if other == name => return None,
            other => format!("it is renamed from `{earlier}`, and so is `{other}`"),
        };
        let hint = "a name keeps its meaning, since pushed rows are stored under it";
        Some((name, Error::definition(message).hint(hint)))
    })
}

impl Table {
    /// Of its keys, times and columns. A time that is also a column comes twice.
    pub fn field_names(&self) -> impl Iterator<Item = &String> + Clone {
        self.keys.keys().chain(&self.time).chain(&self.known).chain(self.columns.keys())
    }

    /// The other names of the key, time or column that has, or once had, this name.
    pub fn other_names(&self, name: &str) -> Vec<String> {
        let mut all = self.field_names().map(|field| -> Vec<_> {
            std::iter::once(field).chain(self.earlier_names(field)).collect()
        });
        let names = all.find(|names| names.iter().any(|known| *known == name));
        names.into_iter().flatten().filter(|other| *other != name).cloned().collect()
    }

    /// Lets an earlier definition of a table read rows that have the `current` one's names.
    pub fn follow_renames(&mut self, current: &Table) {
        for field in self.field_names().cloned().collect::<Vec<_>>() {
            let mut others = current.other_names(&field);
            others.retain(|other| {
                self.other_names(other).is_empty() && self.field_names().all(|own| own != other)
            });
            if !others.is_empty() {
                match self.keys.get_mut(&field).or(self.columns.get_mut(&field)) {
                    Some(declared) => declared.renamed_from.0.extend(others),
                    None => self.renamed_times.entry(field).or_default().0.extend(others),
                }
            }
        }
    }
}
