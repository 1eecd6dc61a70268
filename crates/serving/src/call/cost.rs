//! What a request will cost, judged before it is computed, so that admission can choose where to run it.

use std::time::Duration;

use skewless_core::plan::{Lookup, Plan};
use skewless_core::{Batch, Value};
use skewless_forest::Forest;
use skewless_io::written_bytes;

use super::answer::Wants;
use super::pipeline::Pipeline;

/// Right to within a small factor.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cost {
    pub time: Duration,
    /// The rows with their `context` written out, and the contributions if they are wanted.
    pub bytes: usize,
}

impl Cost {
    pub(super) fn estimate(pipeline: &Pipeline, given: &Batch, wants: Wants) -> Cost {
        const STEP_NS: usize = 50;
        const KEY_NS: usize = 1000;
        const WRITTEN_NUMBER_NS: usize = 50;
        const WRITTEN_NUMBER_BYTES: usize = 32;
        const BYTE_NS: usize = 4;
        let (plan, forest) =
            (pipeline.plan(), pipeline.bundle.as_ref().map(|b| b.scorer().forest()));
        let contributions = forest
            .filter(|_| wants.explain)
            .map_or(0, |forest| forest.outputs() * (forest.feature_names().len() + 1));
        let written = contributions + if wants.features { plan.features.len() } else { 0 };
        let row_ns = STEP_NS * plan.steps().count()
            + WRITTEN_NUMBER_NS * written
            + forest.map_or(0, |forest| forest_ns(forest, wants));
        let keys: usize = plan.lookups.iter().map(|lookup| keys(plan, lookup, given)).sum();
        let bytes = written_bytes(given);
        let ns =
            (given.rows * row_ns + KEY_NS * keys).saturating_add(bytes.saturating_mul(BYTE_NS));
        Cost {
            time: Duration::from_nanos(ns as u64),
            bytes: bytes.saturating_add(given.rows * contributions * WRITTEN_NUMBER_BYTES),
        }
    }
}

fn forest_ns(forest: &Forest, wants: Wants) -> usize {
    let scoring = 5 * forest.tree_count() + forest.split_count() / 8;
    let explaining = 12 * forest.split_count();
    usize::from(wants.predictions) * scoring + usize::from(wants.explain) * explaining
}

/// How many keys a lookup reads, as far as the request shows.
fn keys(plan: &Plan, lookup: &Lookup, given: &Batch) -> usize {
    let field = |slot: usize| given.columns.get(slot);
    let time = plan.time.filter(|_| lookup.is_timed());
    let is_constant = |&slot: &usize| field(slot).is_some_and(|column| column.len() == 1);
    let rows = if lookup.keys.iter().chain(&time).all(is_constant) { 1 } else { given.rows };
    match lookup.list_key.and_then(|key| field(lookup.keys[key])) {
        Some(lists) => (0..rows.min(given.rows))
            .map(|row| if let Value::List(list) = lists.at(row) { list.len() } else { 0 })
            .sum(),
        None => rows,
    }
}
