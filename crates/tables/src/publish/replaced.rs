//! The bundles that have been replaced, but that servers still answer with.
//!
//! A server holds a new bundle back until a publish gives it what it needs. If that publish dropped
//! what the old bundle reads, requests would fail until the server had noticed.

use std::collections::BTreeMap;

use skewless_core::Result;
use skewless_core::plan::Plan;
use skewless_model::bundle::Outline;
use skewless_registry::{Bundles, load_outline};

use crate::Tables;

/// Of each model whose `current` bundle the online store can't answer, the kept ones that it can.
/// They need nothing that it doesn't hold already, and the next publish passes over them.
pub(super) fn still_served<'o>(
    tables: &Tables,
    bundles: &Bundles,
    current: impl Iterator<Item = &'o Outline>,
) -> Result<Vec<Outline>> {
    let Some(store) = tables.online.open_if_present()? else { return Ok(Vec::new()) };
    let mut heads = BTreeMap::new();
    let mut is_answered = |plan: &Plan| {
        plan.lookups.iter().all(|lookup| {
            // A head that can't be read answers nothing, and this publish may be what mends it.
            let read = || store.backend().head(&lookup.stored_in).ok().flatten();
            let head = heads.entry(lookup.stored_in.clone()).or_insert_with(read);
            head.as_ref().is_some_and(|head| head.metadata.answers(plan, lookup))
        })
    };
    let mut served = Vec::new();
    for Outline { plan, .. } in current {
        if !is_answered(plan) {
            let kept = bundles.versions(&plan.name).into_iter().flatten();
            let kept = kept.filter_map(|version| load_outline(&version.path).ok());
            served.extend(kept.filter(|earlier| is_answered(&earlier.plan)));
        }
    }
    Ok(served)
}
