//! The bundle: one zip that holds everything which turns a request and its lookups into a prediction.

mod archive;
mod canary;
mod shares;
mod training;

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use skewless_core::defs::Definitions;
use skewless_core::plan::{Plan, TablePlan};
use skewless_core::time::Duration;
use skewless_core::{Error, Kind, Result};
use skewless_forest::Forest;
use skewless_wasm::Module;

pub use archive::FORMAT;
pub use shares::Shares;
pub use training::{Fold, Reason, Suspect, Training};

use crate::{Distribution, Encoding, Executor, Profile, Scorer, Transforms};
use archive::{Archive, Manifest, ModuleEntry};

const DEFINITIONS: &str = "definitions.json";
const BOOSTER: &str = "model.txt";
const ENCODING: &str = "vocabularies.json";
/// Only a bundle that was refitted has these two.
const FIRST_BOOSTER: &str = "first/model.txt";
const FIRST_ENCODING: &str = "first/vocabularies.json";
const TRAINING: &str = "metrics.json";
const PROFILE: &str = "profile.json";
/// Bundles from the first release lack it.
const SCORE_PROFILE: &str = "scores.json";
const CANARIES: &str = "canaries.json";

/// What a fit puts into a bundle.
pub struct Parts<'a> {
    pub plan: &'a Plan,
    pub definitions: &'a Definitions,
    pub transforms: &'a Transforms,
    /// LightGBM's text model.
    pub booster: &'a str,
    pub first_booster: Option<&'a FirstBooster>,
    pub encoding: Encoding,
    pub training: Training,
    pub profile: Profile,
    /// Encoded rows, an input after another, whose scores are typical.
    pub sample: &'a [f64],
}

/// The booster that had some rows held out, before a refit on all of them.
pub struct FirstBooster {
    pub text: String,
    pub encoding: Encoding,
}

/// What a bundle computes, without its booster.
pub struct Outline {
    pub definitions: Definitions,
    pub transforms: Transforms,
    pub plan: Plan,
}

/// A bundle that has been verified and compiled, and whose canaries gave their recorded results.
pub struct Bundle {
    pub definitions: Definitions,
    pub transforms: Transforms,
    pub encoding: Encoding,
    pub training: Training,
    pub profile: Profile,
    /// By prediction name.
    pub score_profile: Profile,
    /// Its files' names and sizes.
    pub files: Vec<(String, usize)>,
    manifest: Manifest,
    hash: String,
    bytes: Vec<u8>,
    executor: Arc<Executor>,
    scorer: Scorer,
}

impl Bundle {
    pub fn assemble(parts: Parts<'_>) -> Result<Bundle> {
        let Parts { plan, transforms, booster, encoding, .. } = &parts;
        let definitions = plan.extract(parts.definitions, transforms.exports())?;
        let mut called: BTreeSet<_> = plan.modules();
        for table in definitions.tables.keys() {
            called.extend(TablePlan::compile(&definitions, table, transforms.exports())?.modules());
        }
        let mut archive = Archive::new(&plan.name);
        for index in called {
            let (module, is_standard) =
                (&transforms.modules()[index], transforms.exports()[index].hash.is_none());
            let file = format!(
                "{}/{}.wasm",
                if is_standard { "standard" } else { "transforms" },
                module.name()
            );
            archive.add(&file, module.bytes().to_vec());
            archive.manifest.modules.push(ModuleEntry {
                name: module.name().to_owned(),
                file,
                is_standard,
            });
        }
        let executor = Executor::new((*plan).clone(), transforms)?;
        let scorer = Scorer::new(Forest::parse(booster)?, encoding, plan)?;
        archive.add_json(CANARIES, &canary::generate(&executor, &scorer, encoding));
        archive.add_json(DEFINITIONS, &definitions);
        archive.add(BOOSTER, booster.as_bytes().to_vec());
        archive.add_json(ENCODING, encoding);
        if let Some(FirstBooster { text, encoding }) = parts.first_booster {
            archive.add(FIRST_BOOSTER, text.as_bytes().to_vec());
            archive.add_json(FIRST_ENCODING, encoding);
        }
        archive.add_json(TRAINING, &parts.training);
        archive.add_json(PROFILE, &parts.profile);
        archive.add_json(SCORE_PROFILE, &score_profile(encoding, &scorer.predict(parts.sample)));
        // What was fitted is used only as it reads back, like any other bundle.
        Bundle::from_bytes(archive.write()?)
    }

    /// Loads a file on disk.
    pub fn load(path: &Path) -> Result<Bundle> {
        Bundle::read(path, std::fs::read(path).map_err(|error| Error::io("read", path, error))?)
    }

    /// Loads what was read from `path`.
    pub fn read(path: &Path, bytes: Vec<u8>) -> Result<Bundle> {
        Bundle::from_bytes(bytes).map_err(|error| in_bundle(path, error))
    }

    /// Only a bundle's outline and its hash, which is quicker than loading it.
    pub fn read_outline(path: &Path, bytes: &[u8]) -> Result<(Outline, String)> {
        let read =
            || Archive::read(bytes).and_then(|(archive, hash)| Ok((compile(&archive)?, hash)));
        read().map_err(|error| in_bundle(path, error))
    }

    pub fn from_bytes(bytes: Vec<u8>) -> Result<Bundle> {
        let (archive, hash) = Archive::read(&bytes)?;
        let Outline { definitions, transforms, plan } = compile(&archive)?;
        let (encoding, scorer) = scorer(&archive, [BOOSTER, ENCODING], &plan)?;
        let executor = Arc::new(Executor::new(plan, &transforms)?);
        canary::replay(&executor, &scorer, &archive.json::<Vec<_>>(CANARIES)?)?;
        let (training, profile, files) =
            (archive.json(TRAINING)?, archive.json(PROFILE)?, archive.sizes());
        let score_profile =
            archive.file(SCORE_PROFILE).is_ok().then(|| archive.json(SCORE_PROFILE));
        Ok(Bundle {
            score_profile: score_profile.transpose()?.unwrap_or_default(),
            definitions,
            transforms,
            encoding,
            training,
            profile,
            files,
            manifest: archive.manifest,
            hash,
            bytes,
            executor,
            scorer,
        })
    }

    /// The same, scoring with the booster that its metrics are of. Only its scores are of use.
    pub fn before_refit(self) -> Result<Bundle> {
        if !self.training.is_refitted {
            return Ok(self);
        }
        let (archive, _) = Archive::read(&self.bytes)?;
        let (encoding, scorer) = scorer(&archive, [FIRST_BOOSTER, FIRST_ENCODING], self.plan())?;
        Ok(Bundle { encoding, scorer, ..self })
    }

    /// The model's name.
    pub fn name(&self) -> &str {
        &self.manifest.model
    }

    /// The SHA-256 of the manifest, which holds that of every other file.
    pub fn hash(&self) -> &str {
        &self.hash
    }

    pub fn format(&self) -> u32 {
        self.manifest.format
    }

    /// The release that fitted it.
    pub fn fitted_by(&self) -> &str {
        &self.manifest.skewless
    }

    /// The zip.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn plan(&self) -> &Plan {
        self.executor.plan()
    }

    pub fn executor(&self) -> &Arc<Executor> {
        &self.executor
    }

    pub fn scorer(&self) -> &Scorer {
        &self.scorer
    }
}

fn scorer(
    archive: &Archive,
    [booster, encoding]: [&str; 2],
    plan: &Plan,
) -> Result<(Encoding, Scorer)> {
    let encoding = archive.json(encoding)?;
    let text = str::from_utf8(archive.file(booster)?)
        .map_err(|error| Error::wrap(Kind::Bundle, error).context(booster))?;
    let scorer = Scorer::new(Forest::parse(text)?, &encoding, plan)?;
    Ok((encoding, scorer))
}

fn compile(archive: &Archive) -> Result<Outline> {
    let mut transforms = Transforms::default();
    for ModuleEntry { name, file, is_standard } in &archive.manifest.modules {
        transforms.add(Module::parse(name, archive.file(file)?.to_vec())?, *is_standard);
    }
    let mut definitions: Definitions = archive.json(DEFINITIONS)?;
    if archive.manifest.format == 1 {
        // In that format, a row was known at its very time unless its table said otherwise.
        let timed = definitions.tables.values_mut().filter(|table| table.time.is_some());
        timed
            .filter(|table| !table.says_when_known())
            .for_each(|table| table.delay = Some(Duration(0)));
    }
    let plan = Plan::compile(&definitions, &archive.manifest.model, transforms.exports())?;
    Ok(Outline { definitions, transforms, plan })
}

fn score_profile(encoding: &Encoding, predictions: &[f64]) -> Profile {
    let names = encoding.prediction_names();
    let of = |(output, name): (usize, &String)| {
        let scores: Vec<_> =
            predictions.iter().copied().skip(output).step_by(names.len()).collect();
        (name.clone(), Distribution::of(&scores, false))
    };
    names.iter().enumerate().map(of).collect()
}

fn in_bundle(path: &Path, error: Error) -> Error {
    error.with_kind(Kind::Bundle).within(path.strip_prefix(".").unwrap_or(path).display())
}
