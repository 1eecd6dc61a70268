//! What a bundle holds, for `fit` and `inspect` to show.

use std::collections::BTreeMap;

use serde::Serialize;
use skewless_core::Type;
use skewless_model::Bundle;
use skewless_model::bundle::Training;
use skewless_wasm::Module;

#[derive(Debug, Serialize)]
pub struct Summary {
    pub model: String,
    pub hash: String,
    pub format: u32,
    pub fitted_by: String,
    pub objective: String,
    pub classes: Vec<String>,
    /// What a binary model predicts the probability of, unless that is 1 or true.
    pub positive_class: Option<String>,
    pub trees: usize,
    /// How this machine scores the trees.
    pub kernel: String,
    /// Each field's type, with a `?` if it may be absent.
    pub request: BTreeMap<String, String>,
    /// Whether a request may leave out its time, if the model has one.
    pub now: Option<bool>,
    pub features: Vec<FeatureSummary>,
    /// Each lookup's table.
    pub tables: BTreeMap<String, String>,
    pub derive: BTreeMap<String, String>,
    /// Each module's SHA-256.
    pub transforms: BTreeMap<String, String>,
    /// The text of each Python file that those were compiled from.
    pub sources: BTreeMap<String, String>,
    #[serde(flatten)]
    pub training: Training,
    /// What a reader must know before trusting the metrics, a sentence each.
    pub cautions: Vec<String>,
    /// Each file's size in bytes.
    pub files: BTreeMap<String, usize>,
}

#[derive(Debug, Serialize)]
pub struct FeatureSummary {
    pub name: String,
    #[serde(rename = "type")]
    pub ty: Type,
    /// The size of its vocabulary, if it has one.
    pub categories: Option<usize>,
    /// Its share of the gain of all splits.
    pub importance: f64,
    pub splits: u64,
}

impl From<&Bundle> for Summary {
    fn from(bundle: &Bundle) -> Summary {
        let (plan, forest) = (bundle.plan(), bundle.scorer().forest());
        let importances = forest.importances();
        let total: f64 = importances.iter().map(|importance| importance.gain).sum();
        let features = plan.features.iter().map(|feature| {
            let input = bundle
                .encoding
                .inputs
                .iter()
                .zip(&importances)
                .find(|(input, _)| input.feature == feature.name);
            FeatureSummary {
                name: feature.name.clone(),
                ty: feature.ty,
                categories: input.and_then(|(input, _)| input.vocabulary.as_ref()).map(Vec::len),
                importance: input
                    .filter(|_| total > 0.0)
                    .map_or(0.0, |(_, importance)| importance.gain / total),
                splits: input.map_or(0, |(_, importance)| importance.splits),
            }
        });
        let sources = bundle.transforms.modules().iter().flat_map(Module::sources);
        Summary {
            model: bundle.name().to_owned(),
            hash: bundle.hash().to_owned(),
            format: bundle.format(),
            fitted_by: bundle.fitted_by().to_owned(),
            objective: forest.objective().to_owned(),
            classes: bundle.encoding.classes.clone(),
            positive_class: bundle.encoding.positive_class.clone(),
            trees: forest.tree_count(),
            kernel: forest.kernel(),
            request: plan
                .fields
                .iter()
                .map(|field| (field.heading().to_owned(), field.spelling()))
                .collect(),
            now: plan.time.map(|_| plan.now),
            features: features.collect(),
            tables: plan.tables_by_alias(),
            derive: bundle.definitions.models[bundle.name()].derive.clone(),
            transforms: bundle
                .transforms
                .modules()
                .iter()
                .map(|module| (module.name().to_owned(), module.hash().to_owned()))
                .collect(),
            sources: sources.map(|file| (file.path, file.text)).collect(),
            training: bundle.training.clone(),
            cautions: bundle.training.cautions(),
            files: bundle.files.iter().cloned().collect(),
        }
    }
}
