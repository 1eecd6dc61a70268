//! `fit`: trains a booster on features joined from history, or adopts one, and bundles it.

mod adopt;
mod agreement;
mod classes;
mod features;
mod gate;
mod holdout;
mod label;
mod now;
mod options;
mod precision;
mod statistics;
mod suspects;
mod targets;
mod train;
mod training_rows;

use std::fs;

use skewless_core::{Error, Result};
use skewless_io::Rows;
use skewless_model::Bundle;
use skewless_model::bundle::Parts;
use skewless_registry::{Bundles, Registry};

pub use adopt::{Booster, Scored};
pub use options::FitOptions;

use crate::OfflineStore;
use options::Fit;
use train::Fitted;

/// Trains a model, or adopts [`FitOptions::booster`]. The bundle is not written.
pub fn fit(
    offline: &OfflineStore,
    bundles: &Bundles,
    model: &str,
    rows: &Rows,
    options: &FitOptions,
) -> Result<Bundle> {
    let fit = Fit::new(offline, bundles, model, rows, options)?;
    let Some(path) = &options.booster else { return bundle(&fit, train::train(&fit)?) };
    let text = fs::read_to_string(path).map_err(|error| Error::io("read", path, error))?;
    let booster = Booster { text, classes: Vec::new() };
    bundle(&fit, adopt::adopt(&fit, booster, &path.display().to_string())?.0)
}

/// The same for a booster that is in memory, with some predictions to compare with its trainer's.
pub fn adopt(
    offline: &OfflineStore,
    bundles: &Bundles,
    model: &str,
    rows: &Rows,
    booster: Booster,
    options: &FitOptions,
) -> Result<(Bundle, Scored)> {
    let fit = Fit::new(offline, bundles, model, rows, options)?;
    let (fitted, scored) = adopt::adopt(&fit, booster, "booster")?;
    Ok((bundle(&fit, fitted)?, scored))
}

/// Checks a model's `lightgbm` settings and its gates.
pub fn check_settings(registry: &Registry, model: &str) -> Result<()> {
    train::parameters(&registry.definitions.resolve(model)?, &[])?;
    gate::gates(&registry.definitions, model, &[]).map(drop)
}

fn bundle(fit: &Fit<'_>, fitted: Fitted) -> Result<Bundle> {
    let Fitted { booster, first_booster, encoding, profile, sample, mut training } = fitted;
    let (definitions, mut plan) = (fit.offline.definitions(), fit.executor.plan().clone());
    if plan.time.is_some() {
        plan.now = now::allows_now(fit, &training.lookups)?;
        let is_static = |table: &&str| definitions.tables[definitions.log_of(table)].time.is_none();
        training.static_tables =
            plan.tables().into_iter().filter(is_static).map(str::to_owned).collect();
    }
    Bundle::assemble(Parts {
        plan: &plan,
        definitions,
        transforms: fit.offline.registry().transforms()?,
        booster: &booster,
        first_booster: first_booster.as_ref(),
        encoding,
        training,
        profile,
        sample: &sample,
    })
}
