//! A model's lookups while its plan is built: the rules of their keys, and their order.

use std::collections::BTreeMap;

use super::draft::Draft;
use super::subject::Subject;
use crate::plan::{Lookup, Output, Plan, Slot, TablePlan};
use crate::{Result, Type, defs, format, nearest};

/// A lookup as its model defines it.
#[derive(Clone, Copy)]
pub(super) struct Join<'a> {
    pub alias: &'a str,
    pub defined: &'a defs::Lookup,
    pub table: &'a TablePlan,
}

impl<'a> Join<'a> {
    /// Refuses an `on` that names no key, and a table with a time in a model without one.
    pub fn check(self, subject: &Subject<'_>, model: &Plan) -> Result<()> {
        let (table, shape) = (&self.table.name, &self.table.shape);
        if let Some(key) = self.defined.on.keys().find(|key| !shape.keys.contains_key(*key)) {
            let error =
                subject.refuse(&self.path_of(key), format!("table `{table}` has no key `{key}`"));
            return Err(error.hint(format!(
                "its keys are {}; write on = {{ TABLE_KEY = \"name\" }}",
                format::names(shape.keys.keys())
            )));
        }
        if shape.time.is_some() && model.time.is_none() {
            let message = format!("table `{table}` has a time, so the model needs one too");
            let error = subject.refuse(&["lookups", self.alias], message);
            return Err(error.hint("add time = \"FIELD\", naming the request's timestamp"));
        }
        Ok(())
    }

    /// Where the model gives one of the table's keys its value.
    pub fn path_of(self, key: &'a str) -> [&'a str; 4] {
        ["lookups", self.alias, "on", key]
    }

    /// The model's name for a key's value. `is_declared` says whether it has one of the key's own name.
    pub fn key_source(
        self,
        subject: &Subject<'_>,
        key: &'a str,
        is_declared: bool,
    ) -> Result<&'a str> {
        let name = self.defined.on.get(key).map(String::as_str);
        name.or(is_declared.then_some(key)).ok_or_else(|| {
            let (alias, table) = (self.alias, &self.table.name);
            let message =
                format!("lookup `{alias}` has no value for the key `{key}` of table `{table}`");
            subject
                .refuse(&self.path_of(key), message)
                .hint(format!("add `{key}` to the request, or write on = {{ {key} = \"name\" }}"))
        })
    }

    /// A key takes a value of its own type, or a list of them.
    pub fn check_key(
        self,
        subject: &Subject<'_>,
        key: &'a str,
        name: &str,
        given: Type,
    ) -> Result<()> {
        let (table, ty) = (&self.table.name, self.table.shape.keys[key]);
        if given == ty || given.item() == Some(ty) {
            return Ok(());
        }
        let (ty, given) = (ty.a(), given.a());
        let message =
            format!("the key `{key}` of table `{table}` is {ty}, but `{name}` is {given}");
        Err(subject.refuse(&self.path_of(key), message))
    }

    /// The lookup by these keys, with no outputs yet.
    pub fn into_lookup(
        self,
        subject: &Subject<'_>,
        draft: &Draft<'_>,
        keys: Vec<Slot>,
    ) -> Result<Lookup> {
        let Join { alias, defined, table } = self;
        let refuse = |message| subject.refuse(&["lookups", alias], message);
        let lists: Vec<_> =
            (0..keys.len()).filter(|&key| draft.ty(keys[key]).item().is_some()).collect();
        let list_key = match (&lists[..], defined.reduce) {
            ([], None) => None,
            ([key], Some(_)) => Some(*key),
            ([_], None) => {
                let error = refuse(format!("the key of lookup `{alias}` is a list"));
                return Err(error.hint("add reduce = \"avg\""));
            }
            _ => {
                return Err(refuse(format!(
                    "to `reduce`, exactly one key of lookup `{alias}` must be a list"
                )));
            }
        };
        Ok(Lookup {
            alias: alias.to_owned(),
            table: table.name.clone(),
            stored_in: table.stored_in.clone(),
            shape: table.shape.clone(),
            ttl: table.ttl,
            inclusive: table.inclusive,
            keys,
            list_key,
            outputs: Vec::new(),
        })
    }
}

#[derive(Clone, Default)]
pub(super) struct Joins<'a> {
    pub defined: BTreeMap<&'a str, Join<'a>>,
    /// Those that the plan uses.
    pub used: Vec<Lookup>,
}

impl Joins<'_> {
    /// What the table has instead, if `name` starts with a lookup's alias.
    pub fn hint(&self, name: &str) -> Option<String> {
        self.defined.values().find_map(|Join { alias, table, .. }| {
            let column = name.strip_prefix(alias)?.strip_prefix('.')?;
            let offered = || table.offers.keys().map(String::as_str);
            let instead = nearest(column, offered())
                .map_or_else(|| format::names(offered()), |near| format!("`{near}`"));
            Some(format!("table `{}` has {instead}", table.name))
        })
    }

    /// Makes the used lookup of this index read `column`, or says why it can't.
    pub fn read(
        &mut self,
        draft: &mut Draft<'_>,
        index: usize,
        column: &str,
    ) -> Result<Slot, String> {
        let lookup = &mut self.used[index];
        let alias = lookup.alias.as_str();
        let (selection, ty) = self.defined[alias].table.offers[column];
        let result = match (lookup.list_key, ty) {
            (None, _) => ty,
            (Some(_), Type::Bool | Type::Int | Type::Float) => Type::Float,
            (Some(_), Type::FloatList | Type::IntList) => Type::FloatList,
            (Some(_), _) => {
                return Err(format!("`{alias}.{column}` is {}, which can't be averaged", ty.a()));
            }
        };
        let slot = draft.slot(result, draft.first_wave_with(&lookup.keys) + 1);
        lookup.outputs.push(Output { name: column.to_owned(), selection, ty, slot });
        Ok(slot)
    }

    /// The finished plan, with its lookups grouped by wave.
    pub fn finish(mut self, mut draft: Draft<'_>) -> Plan {
        self.used.sort_by_cached_key(|lookup| {
            (draft.first_wave_with(&lookup.keys), lookup.alias.clone())
        });
        for (index, lookup) in self.used.into_iter().enumerate() {
            let lookups = &mut draft.wave(draft.first_wave_with(&lookup.keys)).lookups;
            *lookups = index - lookups.len()..index + 1;
            draft.plan.lookups.push(lookup);
        }
        draft.plan
    }
}
