//! Answers a plan's reads from a view of the online store.

use std::cell::Cell;

use skewless_core::plan::{Lookup, Plan, Selection};
use skewless_core::{Error, Kind, Read, Result, Type};

use super::budget::Metered;
use super::errors::{in_table, unpublished};
use super::recent::Recent;
use super::tree::Tree;
use super::{Head, TableState, View};
use crate::rules::{BoundLookup, Row, check_not_ahead};

/// One plan's lookups, bound to the generations that it last saw. Reused between requests.
#[derive(Default)]
pub struct Reader {
    bindings: Vec<Binding>,
    /// The request's "now".
    now: i64,
    /// The version of the store that the bindings were checked at.
    checked: Option<usize>,
    /// How many more nodes it may read, if there is a limit.
    budget: Option<usize>,
}

struct Binding {
    generation: u64,
    types: Vec<Type>,
    bound: BoundLookup,
}

impl Reader {
    /// Checks that the plan's tables are published, and as it expects them.
    pub fn begin(&mut self, plan: &Plan, view: &impl View, now: i64) -> Result<()> {
        self.now = now;
        if self.checked.is_some() && self.checked == view.version() {
            return Ok(());
        }
        self.bind(plan, view)
    }

    /// After this many more nodes, reads fail with [`Kind::OverBudget`].
    pub fn set_budget(&mut self, nodes: Option<usize>) {
        self.budget = nodes;
    }

    fn bind(&mut self, plan: &Plan, view: &impl View) -> Result<()> {
        for (index, lookup) in plan.lookups.iter().enumerate() {
            let head = view.head(&lookup.table)?.ok_or_else(|| unpublished(&lookup.table))?;
            let state = TableState::decode(head).map_err(|error| in_table(&lookup.table, error))?;
            match self.bindings.get_mut(index) {
                Some(binding) if binding.generation == state.generation => {}
                Some(binding) => *binding = Binding::new(plan, lookup, head)?,
                None => self.bindings.push(Binding::new(plan, lookup, head)?),
            }
        }
        self.checked = view.version();
        Ok(())
    }

    /// Answers a read from scratch. If the view is left waiting, call it again later.
    pub fn answer(&mut self, plan: &Plan, view: &impl View, read: &mut Read) -> Result<()> {
        let (lookup, Binding { generation, types, bound }) =
            (&plan.lookups[read.lookup], &mut self.bindings[read.lookup]);
        let left = &Cell::new(self.budget.unwrap_or(usize::MAX));
        let view = &Metered { view: &Recent::new(view, read.keys.len()), left };
        read.clear_answers();
        for index in 0..read.keys.len() {
            let mut answer = || {
                let t = read.times[index];
                check_not_ahead(&lookup.table, t, self.now)?;
                let tree = read
                    .keys
                    .get(index)
                    .map(|key| Tree::open(view, *generation, key, types))
                    .transpose()?;
                let (outcome, row) = bound.answer(tree.as_ref(), t, &mut read.outputs)?;
                for (output, selection) in read.outputs.iter_mut().zip(&bound.selections) {
                    match (selection, row) {
                        (Selection::Column(column), Some(row)) => row.copy(*column, output)?,
                        (Selection::Column(_), None) => output.push_null(),
                        _ => {}
                    }
                }
                read.outcomes.push(outcome);
                Ok(())
            };
            // While nodes are pending an error may be false, and later rows have more to fetch.
            if let Err(error) = answer()
                && !view.is_waiting()
            {
                return Err(in_table(&lookup.table, error).in_row(read.row(index)));
            }
            read.check_size(index, 0)?;
        }
        self.budget = self.budget.map(|_| left.get());
        Ok(())
    }
}

impl Binding {
    #[cold]
    fn new(plan: &Plan, lookup: &Lookup, head: &[u8]) -> Result<Binding> {
        let Head { state, metadata } =
            Head::decode(head).map_err(|error| in_table(&lookup.table, error))?;
        let selections = lookup.bind(&metadata.shape).map_err(|how| {
            let message = format!(
                "the online table `{}` doesn't match model `{}`: {how}",
                lookup.table, plan.name
            );
            Error::new(Kind::Unavailable, message).hint("publish the table, or fit the model again")
        })?;
        let bound = BoundLookup::new(lookup, selections, &metadata.summarised);
        Ok(Binding { generation: state.generation, types: metadata.types(), bound })
    }
}
