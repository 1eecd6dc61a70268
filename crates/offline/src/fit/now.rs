//! Whether a request may leave out its time, where the model doesn't say.
//!
//! An event that is pushed first, and then scored as of now, counts itself. In training it never did.

use std::collections::BTreeMap;

use skewless_core::plan::Lookup;
use skewless_core::{Error, Result};
use skewless_io::storage;
use skewless_model::bundle::Shares;
use skewless_registry::load_plan;

use super::options::Fit;

/// `lookups` says how the fit's rows fared.
pub(super) fn allows_now(fit: &Fit<'_>, lookups: &BTreeMap<String, Shares>) -> Result<bool> {
    let (plan, resolved) = (fit.executor.plan(), &fit.resolved);
    let model = &plan.name;
    let mut own = plan.lookups.iter().filter(|lookup| {
        lookups.get(&lookup.alias).is_some_and(|shares| are_own_events(lookup, shares))
    });
    let (None, Some(lookup)) = (resolved.model.now, own.next()) else { return Ok(plan.now) };
    // One that can't be read serves nobody.
    let current = storage::entry(&fit.bundles.path(model))?.map(|entry| load_plan(&entry.path));
    if !current.is_some_and(|plan| plan.is_ok_and(|plan| plan.time.is_some() && plan.now)) {
        return Ok(false);
    }
    let message = format!(
        "the rows are events of table `{}`, so a request that leaves out its time could count itself, but the current bundle of model `{model}` allows such requests",
        lookup.table
    );
    Err(Error::definition(message).at(resolved.locate(&["time"])).hint(format!(
        "to model `{model}`, add now = false once every client sends the time; or a `now` of true if events are always scored before they are pushed"
    )))
}

fn are_own_events(lookup: &Lookup, &Shares { asked, own_rows, .. }: &Shares) -> bool {
    // A `where` may keep few of the events, such as the declined payments.
    let are_kept_events =
        lookup.shape.filter.is_some() && own_rows.same_event >= 10 * (own_rows.control + 1);
    lookup.list_key.is_none() && (2 * own_rows.same_event > asked || are_kept_events)
}
