//! A model's lookups while its plan is built: the rules of their keys, and their order.

use std::collections::BTreeMap;

use super::draft::Draft;
use super::subject::Subject;
use crate::plan::{Ahead, Lookup, Output, Plan, Selection, Slot, TablePlan};
use crate::{Result, Type, defs, format, nearest};

/// A lookup as its model defines it.
#[derive(Clone, Copy)]
pub(super) struct Join<'a> {
    pub alias: &'a str,
    pub on: &'a BTreeMap<String, String>,
    pub reduces: bool,
    pub table: &'a TablePlan,
    /// If it is one, and the time that its rows are judged mature by.
    pub outcome: Option<(&'a defs::Outcome, i64)>,
}

impl<'a> Join<'a> {
    /// Where the model defines it.
    pub fn path(self) -> [&'a str; 2] {
        [if self.outcome.is_some() { "outcomes" } else { "lookups" }, self.alias]
    }

    /// The names of what it can read. An outcome finds one row, so it has no windows.
    pub fn columns(self) -> impl Iterator<Item = &'a str> {
        let is_offered =
            move |it: &Selection| self.outcome.is_none() || !matches!(it, Selection::Window(_));
        self.table
            .offers
            .iter()
            .filter(move |(_, (it, _))| is_offered(it))
            .map(|(name, _)| name.as_str())
    }

    /// Refuses an `on` that names no key, and a table with a time in a model without one.
    pub fn check(self, subject: &Subject<'_>, model: &Plan) -> Result<()> {
        let (table, shape) = (&self.table.name, &self.table.shape);
        if let Some(key) = self.on.keys().find(|key| !shape.keys.contains_key(*key)) {
            let error =
                subject.refuse(&self.path_of(key), format!("table `{table}` has no key `{key}`"));
            return Err(error.hint(format!(
                "its keys are {}; write on = {{ TABLE_KEY = \"name\" }}",
                format::names(shape.keys.keys())
            )));
        }
        if shape.time.is_none() && self.outcome.is_some() {
            let message =
                format!("an outcome looks ahead in time, and table `{table}` has no `time`");
            return Err(subject.refuse(&self.path(), message));
        }
        if self.outcome.is_some_and(|(outcome, _)| outcome.within.longest() == 0) {
            return Err(subject.refuse(&self.path(), "`within` can't be zero"));
        }
        if shape.time.is_some() && model.time.is_none() {
            let message = format!("table `{table}` has a time, so the model needs one too");
            let error = subject.refuse(&self.path(), message);
            return Err(error.hint("add time = \"FIELD\", naming the request's timestamp"));
        }
        Ok(())
    }

    /// Where the model gives one of the table's keys its value.
    pub fn path_of(self, key: &'a str) -> [&'a str; 4] {
        [self.path()[0], self.alias, "on", key]
    }

    /// The model's name for a key's value. `is_declared` says whether it has one of the key's own name.
    pub fn key_source(
        self,
        subject: &Subject<'_>,
        key: &'a str,
        is_declared: bool,
    ) -> Result<&'a str> {
        let name = self.on.get(key).map(String::as_str);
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
        if given == ty || (given.item() == Some(ty) && self.outcome.is_none()) {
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
        let Join { alias, reduces, table, outcome, .. } = self;
        let refuse = |message| subject.refuse(&self.path(), message);
        let lists: Vec<_> =
            (0..keys.len()).filter(|&key| draft.ty(keys[key]).item().is_some()).collect();
        let list_key = match (&lists[..], reduces) {
            ([], false) => None,
            ([key], true) => Some(*key),
            ([_], false) => {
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
            ttl: table.ttl.filter(|_| outcome.is_none()),
            inclusive: outcome.map_or(table.inclusive, |(it, _)| it.inclusive == Some(true)),
            ahead: outcome.map(|(it, now)| Ahead {
                within: it.within,
                states_inclusive: it.inclusive.is_some(),
                now,
            }),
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
        self.defined.values().find_map(|join @ Join { alias, table, .. }| {
            let column = name.strip_prefix(alias)?.strip_prefix('.')?;
            let offered = || join.columns();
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

    /// For each outcome that a slot's value rests on, the slot that says whether a row is mature.
    pub fn maturities(&mut self, draft: &mut Draft<'_>, slot: Slot) -> Vec<Slot> {
        let plan = Plan { lookups: self.used.clone(), ..draft.plan.clone() };
        let mut slots = Vec::new();
        for index in
            plan.lookups_behind(slot).into_iter().filter(|&it| plan.lookups[it].ahead.is_some())
        {
            let (lookup, selection) = (&mut self.used[index], Selection::IsMature);
            if lookup.outputs.iter().all(|output| output.selection != selection) {
                let slot = draft.slot(Type::Bool, draft.first_wave_with(&lookup.keys) + 1);
                // It rests on the times of the table's rows.
                let name = lookup.shape.time.clone().unwrap_or_default();
                lookup.outputs.push(Output { name, selection, ty: Type::Bool, slot });
            }
            slots.extend(
                lookup.outputs.iter().filter(|it| it.selection == selection).map(|it| it.slot),
            );
        }
        slots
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
