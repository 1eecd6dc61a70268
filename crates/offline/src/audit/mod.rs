//! `audit`: replays logged predictions against history, and says why any differ.

mod evidence;
mod logged;
mod replay;
mod report;

use std::collections::{BTreeMap, BTreeSet};

use skewless_core::{Error, Kind, Result};
use skewless_model::Bundle;
use skewless_model::drift::Bins;
use skewless_records::prediction_log::{self, LogFile, bundle_path};
use skewless_registry::{Registry, load_bundle};

pub use report::{Audit, Audited, Cause, Compared, Example};

use crate::{Loader, OfflineStore};
use replay::Replay;

/// The result lists the differences. Its [`Audited::verdict`] fails on skew.
pub fn audit(offline: &OfflineStore, model: &str, range: Audit) -> Result<Audited> {
    let (log, mut hashes) = (offline.registry().paths.prediction_log()?, Vec::new());
    let mut files = prediction_log::files(&log, model)?;
    files.retain(|file| range.since.is_none_or(|since| file.written_at >= since));
    for file in &files {
        hashes.retain(|hash| *hash != file.bundle);
        hashes.push(file.bundle.clone());
    }
    let bundles: Vec<_> = hashes
        .iter()
        .map(|hash| load_bundle(&bundle_path(&log, model, hash)))
        .collect::<Result<_>>()?;
    let mut audited = Audited {
        model: model.to_owned(),
        rows: 0,
        bundles: Vec::new(),
        differing_rows: 0,
        skewed_rows: 0,
        values: Vec::new(),
        drift: Vec::new(),
    };
    let mut counts = BTreeMap::new();
    // Retraining seldom changes how features are computed, and history is loaded once for each way.
    for way in bundles.iter().map(way_of).collect::<BTreeSet<_>>() {
        let alike: Vec<_> = bundles.iter().filter(|bundle| way_of(bundle) == way).collect();
        let bundle_of =
            |file: &LogFile| alike.iter().position(|bundle| bundle.hash() == file.bundle);
        let files: Vec<_> =
            files.iter().filter_map(|file| Some((&*file.path, bundle_of(file)?))).collect();
        let replay = Replay::new(&alike, range);
        replay.names.iter().for_each(|name| _ = audited.value(name));
        check_replayable(offline.registry(), alike[0])?;
        let of_alike = replay.run(
            &Loader::new(offline).for_bundle(Some(replay.bundles[0])),
            &files,
            &mut audited,
        )?;
        counts.extend(alike.iter().map(|bundle| bundle.hash()).zip(of_alike));
    }
    let seen: Vec<_> = bundles
        .iter()
        .filter(|bundle| Bins::new(bundle).rows(&counts[bundle.hash()]) > 0)
        .collect();
    let Some(last) = seen.last() else {
        let log = log.display();
        let message = format!("{log} holds no prediction of model `{model}` from that time");
        return Err(Error::new(Kind::NotFound, message).hint(match offline.definitions().log {
            Some(_) => "only what `serve` predicts is logged, and a row may take a minute to be written",
            None => "add [log] to the definitions, or start `serve` with --log URL; a row may take a minute to be written",
        }));
    };
    audited.drift = Bins::new(last).compare(&counts[last.hash()]);
    audited.bundles = seen.iter().map(|bundle| bundle.hash().to_owned()).collect();
    Ok(audited)
}

/// Fitting again can't help a bundle that was logged before its tables changed.
fn check_replayable(registry: &Registry, bundle: &Bundle) -> Result<()> {
    registry.tables_read(bundle.plan(), Some(bundle)).map(drop).map_err(|error| {
        error
            .context(format!("the logged bundle {:.12}", bundle.hash()))
            .hint("audit only later predictions, with --since")
    })
}

/// Bundles that are equal in this compute the same features, and log the same columns.
fn way_of(bundle: &Bundle) -> String {
    let modules: Vec<_> = bundle.transforms.modules().iter().map(|module| module.hash()).collect();
    serde_json::json!([bundle.definitions, modules, bundle.encoding.classes]).to_string()
}
