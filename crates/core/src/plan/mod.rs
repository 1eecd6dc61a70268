//! Plans: definitions with every name and type resolved, so that running one looks nothing up.
//!
//! The files here say what a plan is, and `compile` makes one from definitions.

mod compile;
mod lookup;
mod recipe;
mod shape;
mod step;
mod table;
mod window;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

pub use compile::Wanted;
pub use lookup::{Ahead, Lookup, Output, Selection};
pub use shape::{Shape, StoredColumn, ViewShape};
use step::Precedence;
pub use step::{Comparison, Exports, Op, Slot, Step, Test};
pub use table::TablePlan;
pub use window::{Aggregate, NewestRows, Summary, Window};

use crate::{Column, Field, Type};

#[derive(Clone, Debug, Default)]
pub struct Plan {
    pub name: String,
    /// What each row brings. These fill the first slots.
    pub fields: Vec<Field>,
    /// The field that holds each row's time.
    pub time: Option<Slot>,
    /// Whether a row without a time may be scored as of now.
    pub now: bool,
    pub slots: Vec<Type>,
    pub literals: Vec<(Slot, Column)>,
    pub waves: Vec<Wave>,
    /// In the order of their waves.
    pub lookups: Vec<Lookup>,
    pub features: Vec<Feature>,
    /// The derived values that the features need, each with the names that it mentions.
    pub derived: BTreeMap<String, BTreeSet<String>>,
}

/// Steps to run, then lookups to answer in one batched read.
#[derive(Clone, Debug, Default)]
pub struct Wave {
    pub steps: Vec<Step>,
    pub lookups: Range<usize>,
}

#[derive(Clone, Debug)]
pub struct Feature {
    pub name: String,
    pub slot: Slot,
    pub ty: Type,
    pub categorical: bool,
}

impl Plan {
    pub fn steps(&self) -> impl Iterator<Item = &Step> {
        self.waves.iter().flat_map(|wave| &wave.steps)
    }

    /// The lookups that a slot's value rests on, through steps and through other lookups' keys.
    pub fn lookups_behind(&self, slot: Slot) -> BTreeSet<usize> {
        let (mut seen, mut lookups, mut pending) = (BTreeSet::new(), BTreeSet::new(), vec![slot]);
        while let Some(slot) = pending.pop() {
            if seen.insert(slot) {
                pending.extend(
                    self.steps().filter(|step| step.out == slot).flat_map(|step| &step.args),
                );
                let gives =
                    |lookup: &Lookup| lookup.outputs.iter().any(|output| output.slot == slot);
                if let Some(index) = self.lookups.iter().position(gives) {
                    lookups.insert(index);
                    pending.extend(&self.lookups[index].keys);
                }
            }
        }
        lookups
    }

    /// The tables that it looks up.
    pub fn tables(&self) -> BTreeSet<&str> {
        self.lookups.iter().map(|lookup| lookup.table.as_str()).collect()
    }

    /// Those of them that it reads as of a row's time, and not only for outcomes.
    pub fn past_tables(&self) -> BTreeSet<&str> {
        self.lookups.iter().filter(|it| it.ahead.is_none()).map(|it| it.table.as_str()).collect()
    }

    /// The online tables that hold its tables.
    pub fn online_tables(&self) -> BTreeSet<&str> {
        self.lookups.iter().map(|lookup| lookup.stored_in.as_str()).collect()
    }

    pub fn tables_by_alias(&self) -> BTreeMap<String, String> {
        self.lookups.iter().map(|lookup| (lookup.alias.clone(), lookup.table.clone())).collect()
    }

    pub fn lookups_of(&self, table: &str) -> impl Iterator<Item = &Lookup> {
        self.lookups.iter().filter(move |lookup| lookup.table == table)
    }

    /// The columns and windows that it reads of a table.
    pub fn reads(&self, table: &str) -> BTreeSet<&str> {
        self.lookups_of(table)
            .flat_map(|lookup| &lookup.outputs)
            .map(|output| output.name.as_str())
            .collect()
    }

    /// The modules that the plan calls.
    pub fn modules(&self) -> BTreeSet<usize> {
        let module = |step: &Step| match step.op {
            Op::Call { module, .. } => Some(module),
            _ => None,
        };
        self.steps().filter_map(module).collect()
    }
}
