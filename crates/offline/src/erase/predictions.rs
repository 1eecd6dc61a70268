//! Erased values in the prediction log, and in bundles.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Serialize;
use serde_json::Value as Json;
use skewless_core::{Result, Value};
use skewless_io::{remove_rows, storage};
use skewless_records::prediction_log::{bundle_path, files, with_meanings};
use skewless_registry::{Bundles, Registry, load_bundle, load_plan};
use skewless_tables::Erased;

use crate::OfflineStore;

/// A bundle whose vocabularies hold an erased value.
#[derive(Debug, Serialize)]
pub struct Vocabulary {
    pub model: String,
    pub path: PathBuf,
    pub features: Vec<String>,
}

/// Removes the logged rows whose request or features hold an erased value, and counts them.
pub(super) fn erase(offline: &OfflineStore, erased: &Erased) -> Result<usize> {
    let (log, mut removed) = (offline.registry().paths.prediction_log()?, 0);
    for model in storage::folders(&log)? {
        let mut by_bundle = BTreeMap::<_, Vec<_>>::new();
        for file in files(&log, &model)? {
            by_bundle.entry(file.bundle).or_default().push(file.path);
        }
        for (hash, paths) in by_bundle {
            let plan = load_plan(&bundle_path(&log, &model, &hash))?;
            let fields = with_meanings(&plan, offline.definitions());
            if !fields.iter().any(|field| erased.concerns(field)) {
                continue;
            }
            let filter = erased.filter(|column| {
                let field = fields.iter().find(|field| field.name == column);
                field.map_or(Vec::new(), |field| field.other_names.clone())
            });
            for path in paths {
                offline.observer.check_not_cancelled()?;
                removed += remove_rows(&path, &filter)?;
            }
        }
    }
    Ok(removed)
}

/// Among the current bundles, the earlier ones that are kept, and those in the prediction log.
pub(super) fn vocabularies(
    registry: &Registry,
    bundles: &Bundles,
    erased: &Erased,
) -> Result<Vec<Vocabulary>> {
    let all = [storage::list(bundles.folder())?, storage::list(&registry.paths.prediction_log()?)?];
    let mut found = Vec::new();
    for storage::Entry { path, .. } in all.concat() {
        if path.extension().is_none_or(|extension| extension != "skw") {
            continue;
        }
        let Ok(bundle) = load_bundle(&path).inspect_err(|error| {
            tracing::warn!("can't tell whether a bundle holds an erased value: {error}");
        }) else {
            continue;
        };
        let plan = bundle.plan();
        let meanings = with_meanings(plan, &registry.definitions).split_off(plan.fields.len());
        let mut features = Vec::new();
        for input in &bundle.encoding.inputs {
            let place = plan.features.iter().position(|feature| feature.name == input.feature);
            // A feature of any name may have been derived from the text, but equal numbers are chance.
            let is_erased = |entry: &Json| match (entry, entry.as_i64().zip(place)) {
                (Json::String(text), _) => erased.holds_anywhere(text.as_bytes()),
                (_, Some((number, place))) => erased.holds(&meanings[place], Value::Int(number)),
                _ => false,
            };
            if input.vocabulary.iter().flatten().any(is_erased) {
                features.push(input.feature.clone());
            }
        }
        if !features.is_empty() {
            found.push(Vocabulary { model: bundle.name().to_owned(), path, features });
        }
    }
    Ok(found)
}
