//! Answers a plan's reads from a view of the online store.

use std::cell::Cell;

use skewless_core::plan::{Lookup, Plan, Selection};
use skewless_core::{Error, Kind, Read, Result, Type};

use super::budget::Metered;
use super::errors::{in_table, unpublished};
use super::index::Prefix;
use super::recent::Recent;
use super::tree::Tree;
use super::{Head, TableMetadata, TableState, View};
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
    /// For a key as it is stored.
    key: Vec<u8>,
}

struct Binding {
    generation: u64,
    prefix: Prefix,
    types: Vec<Type>,
    /// How long before the head's `trimmed` a key may have gone whole, if keys do.
    forgets_after: Option<i64>,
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
            let head =
                view.head(&lookup.stored_in)?.ok_or_else(|| unpublished(&lookup.stored_in))?;
            let state = TableState::decode(head).map_err(|error| in_table(&lookup.table, error))?;
            match self.bindings.get_mut(index) {
                Some(binding) if binding.generation == state.generation => {}
                Some(binding) => *binding = Binding::new(plan, lookup, head)?,
                None => self.bindings.push(Binding::new(plan, lookup, head)?),
            }
            let Binding { forgets_after, bound, .. } = &mut self.bindings[index];
            bound.forgotten_until = forgets_after.map(|span| state.trimmed - span - 1);
        }
        self.checked = view.version();
        Ok(())
    }

    /// Visits the stored form of each of a read's keys.
    pub(super) fn visit_keys(&mut self, read: &Read, mut visit: impl FnMut(&[u8])) {
        let prefix = self.bindings[read.lookup].prefix;
        read.keys.iter().flatten().for_each(|key| visit(prefix.stored(key, &mut self.key)));
    }

    /// Answers a read from scratch. If the view is left waiting, call it again later.
    pub fn answer(&mut self, plan: &Plan, view: &impl View, read: &mut Read) -> Result<()> {
        let (lookup, Binding { generation, prefix, types, bound, .. }) =
            (&plan.lookups[read.lookup], &mut self.bindings[read.lookup]);
        let left = &Cell::new(self.budget.unwrap_or(usize::MAX));
        let view = &Metered { view: &Recent::new(view, read.keys.len()), left };
        read.clear_answers();
        for index in 0..read.keys.len() {
            let mut answer = || {
                let t = read.times[index];
                check_not_ahead(&lookup.table, t, self.now)?;
                let key = read.keys.get(index).map(|key| prefix.stored(key, &mut self.key));
                let tree = key.map(|key| Tree::open(view, *generation, key, types)).transpose()?;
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
        let (place, selections) = find_index(&metadata, plan, lookup)?;
        let index = metadata.index_at(place);
        Ok(Binding {
            generation: state.generation,
            prefix: metadata.prefix(place),
            types: index.types(),
            forgets_after: metadata
                .horizon(place, 0)
                .and_then(|horizon| Some(-horizon.expired_before()?)),
            bound: BoundLookup::new(lookup, selections, &index.summarised),
        })
    }
}

impl TableMetadata {
    /// Whether it has an index in the shape, and with the rows, that one of a plan's lookups needs.
    pub fn answers(&self, plan: &Plan, lookup: &Lookup) -> bool {
        find_index(self, plan, lookup).is_ok()
    }
}

/// The place of the index that answers a lookup, and what is read of it.
fn find_index(
    metadata: &TableMetadata,
    plan: &Plan,
    lookup: &Lookup,
) -> Result<(usize, Vec<Selection>)> {
    let (table, model) = (&lookup.table, &plan.name);
    // The table as it is now defined comes first, and is the one that an error speaks of.
    let mut places: Vec<_> = (0..=metadata.others.len()).rev().collect();
    places.sort_by_key(|&place| metadata.index_at(place).name != *table);
    let (mut mismatch, mut shortfall) = (None, None);
    for place in places {
        let index = metadata.index_at(place);
        match lookup.bind(&index.shape) {
            Ok(selections) if index.shape.time.is_none() => return Ok((place, selections)),
            Ok(selections) => match index.retention.check_covers(lookup, &selections) {
                Ok(()) => return Ok((place, selections)),
                Err(how) => shortfall = shortfall.or(Some(how)),
            },
            Err(how) if index.name == *table || lookup.shape.view.is_none() => {
                mismatch = mismatch.or(Some(how))
            }
            Err(_) => {}
        }
    }
    let message = match (shortfall, mismatch) {
        (Some(how), _) => {
            format!("the online table `{table}` lacks rows that model `{model}` needs: {how}")
        }
        (_, Some(how)) => {
            format!("the online table `{table}` doesn't match model `{model}`: {how}")
        }
        (None, None) => return Err(unpublished(table)),
    };
    Err(Error::new(Kind::Unavailable, message).hint(format!("run `skewless publish {table}`")))
}
