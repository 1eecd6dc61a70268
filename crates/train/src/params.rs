//! LightGBM's parameters, checked. LightGBM itself ignores a name that it doesn't know.

use std::collections::BTreeMap;
use std::ffi::CString;
use std::str::FromStr;
use std::sync::OnceLock;

use skewless_core::{Error, Kind, Result};

use crate::ffi::{self, Library};

/// Each parameter's name, with its aliases.
fn aliases() -> Result<&'static BTreeMap<String, Vec<String>>> {
    static ALIASES: OnceLock<Result<BTreeMap<String, Vec<String>>>> = OnceLock::new();
    let read = |library: &Library| {
        serde_json::from_str(&ffi::parameter_aliases(library)?).map_err(|cause| {
            Error::wrap(Kind::Internal, cause).context("can't read LightGBM's list of parameters")
        })
    };
    let aliases = ALIASES.get().unwrap_or_else(|| {
        // Waiting for the library lets a fork through, which must not find the cell half made.
        let library = Library::lock();
        ALIASES.get_or_init(|| read(&library))
    });
    aliases.as_ref().map_err(Error::clone)
}

/// Why some parameters can't be set, and which.
const RESERVED: &[(&str, &str)] = &[
    ("the model's `categorical` lists the categorical features", "categorical_feature"),
    (
        "the model's definition names its columns",
        "label_column weight_column group_column ignore_column",
    ),
    (
        "LightGBM is given no files to read or write",
        "config task data valid input_model output_model output_result snapshot_freq save_binary \
         header two_round precise_float_parser parser_config_file forcedsplits_filename \
         forcedbins_filename convert_model convert_model_language",
    ),
    (
        "a fit runs on one machine",
        "machines machine_list_filename num_machines local_listen_port time_out pre_partition \
         tree_learner",
    ),
    (
        "it applies to LightGBM's own predict, and a bundle is scored without it",
        "start_iteration_predict num_iteration_predict predict_raw_score predict_leaf_index \
         predict_contrib predict_disable_shape_check pred_early_stop pred_early_stop_freq \
         pred_early_stop_margin",
    ),
];

/// What to write in place of arguments that only LightGBM's Python package or XGBoost knows.
const FOREIGN: &[(&str, &str)] = &[
    (
        "class_weight",
        "for two classes set `is_unbalance` or `scale_pos_weight`; otherwise give the model a \
         `weight` column",
    ),
    ("sample_weight", "give the model a `weight` column"),
    ("importance_type", "leave it out: `fit` reports both gain and splits"),
    ("eval_metric", "set `metric`"),
    ("eval_set valid_sets validation_fraction", "the model's `holdout` sets the rows held out"),
    ("callbacks", "leave it out; to stop early, set `early_stopping_round`"),
    ("feature_name", "the model's `features` names the features"),
    ("silent verbose_eval", "leave it out"),
    ("gamma min_split_loss", "LightGBM calls it `min_gain_to_split`"),
];

/// A setting's values, each followed by its aliases. LightGBM has no call that lists these; they
/// are those of its `config.h` and `config.cpp`.
type Choices = &'static [&'static str];

const OBJECTIVES: Choices = &[
    "regression regression_l2 l2 mean_squared_error mse l2_root root_mean_squared_error rmse",
    "regression_l1 l1 mean_absolute_error mae",
    "huber",
    "fair",
    "poisson",
    "quantile",
    "mape mean_absolute_percentage_error",
    "gamma",
    "tweedie",
    "binary",
    "multiclass softmax",
    "multiclassova multiclass_ova ova ovr",
    "cross_entropy xentropy",
    "cross_entropy_lambda xentlambda",
    "lambdarank",
    "rank_xendcg xendcg xe_ndcg xe_ndcg_mart xendcg_mart",
];

const BOOSTING: Choices = &["gbdt gbrt", "dart", "goss", "rf random_forest"];

const METRICS: Choices = &[
    "l2 regression regression_l2 mean_squared_error mse",
    "rmse l2_root root_mean_squared_error",
    "l1 regression_l1 mean_absolute_error mae",
    "quantile",
    "huber",
    "fair",
    "poisson",
    "mape mean_absolute_percentage_error",
    "gamma",
    "gamma_deviance",
    "tweedie",
    "r2",
    "binary_logloss binary",
    "binary_error",
    "auc",
    "average_precision",
    "auc_mu",
    "multi_logloss multiclass softmax multiclassova multiclass_ova ova ovr",
    "multi_error",
    "cross_entropy xentropy",
    "cross_entropy_lambda xentlambda",
    "kullback_leibler kldiv",
    "ndcg lambdarank rank_xendcg xendcg xe_ndcg xe_ndcg_mart xendcg_mart",
    "map mean_average_precision",
    "none null custom na",
];

/// The main name of a parameter that may be set, given any of its names.
pub fn canonical_name(name: &str) -> Result<&'static str> {
    let aliases = aliases()?;
    let names = || {
        aliases.iter().flat_map(|(canonical, others)| {
            others.iter().chain([canonical]).map(move |name| (name.as_str(), canonical.as_str()))
        })
    };
    let Some((_, canonical)) = names().find(|(known, _)| *known == name) else {
        let error = Error::definition(format!("LightGBM has no parameter `{name}`"));
        let settable = names().filter(|(_, canonical)| why_reserved(canonical).is_none());
        return Err(match FOREIGN.iter().find(|(names, _)| is_among(name, names)) {
            Some((_, advice)) => error.hint(*advice),
            None => error.suggest(name, settable.map(|(known, _)| known)),
        });
    };
    match why_reserved(canonical) {
        Some(reason) => {
            Err(Error::definition(format!("LightGBM's `{name}` can't be set: {reason}")))
        }
        None => Ok(canonical),
    }
}

/// The name that a metric is reported under, given any of its names: `l1` for `mae`.
pub fn canonical_metric(name: &str) -> String {
    let (family, cutoff) = name.split_at(name.find('@').unwrap_or(name.len()));
    format!("{}{cutoff}", choose("metric", METRICS, family).unwrap_or(family))
}

fn why_reserved(canonical: &str) -> Option<&'static str> {
    RESERVED.iter().find(|(_, names)| is_among(canonical, names)).map(|(reason, _)| *reason)
}

fn is_among(name: &str, names: &str) -> bool {
    names.split(' ').any(|listed| listed == name)
}

/// Settings for LightGBM, under their main names.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Params(BTreeMap<String, String>);

impl Params {
    /// Checks names and values. A list is written with commas.
    pub fn new(pairs: &[(String, String)]) -> Result<Params> {
        let mut params = Params::default();
        let mut written_as = BTreeMap::new();
        for (name, value) in pairs {
            let canonical = canonical_name(name)?;
            if let Some(earlier) = written_as.insert(canonical, name) {
                let message = format!("`{earlier}` and `{name}` both set LightGBM's `{canonical}`");
                return Err(Error::definition(message).hint("keep one of them"));
            }
            params.set(canonical, canonical_value(canonical, value)?);
        }
        Ok(params)
    }

    pub fn get(&self, canonical: &str) -> Option<&str> {
        self.0.get(canonical).map(String::as_str)
    }

    /// The main names of the metrics that are set.
    pub fn metrics(&self) -> impl Iterator<Item = &str> {
        self.get("metric").into_iter().flat_map(|metrics| metrics.split(','))
    }

    /// Whether a switch that is off by default is on.
    pub fn is_on(&self, canonical: &str) -> bool {
        self.get(canonical).is_some_and(|value| value == "+" || value.eq_ignore_ascii_case("true"))
    }

    /// Sets a parameter that isn't set yet. A fit checks it, as [`Params::new`] would.
    pub fn set_default(&mut self, canonical: &str, value: impl ToString) {
        self.0.entry(canonical.into()).or_insert_with(|| value.to_string());
    }

    /// A copy in which what `set_default` added is checked too.
    pub(crate) fn checked(&self) -> Result<Params> {
        Params::new(&Vec::from_iter(self.0.clone()))
    }

    pub(crate) fn classes(&self) -> Result<u32> {
        Ok(self.parsed("num_class", "a whole number")?.unwrap_or(1))
    }

    pub fn set(&mut self, canonical: &str, value: impl ToString) {
        self.0.insert(canonical.into(), value.to_string());
    }

    /// A parameter that this crate acts on itself. `expected` describes `T` to the user.
    pub(crate) fn parsed<T: FromStr>(&self, canonical: &str, expected: &str) -> Result<Option<T>> {
        let parse = |value: &str| {
            value.to_lowercase().parse().map_err(|_| {
                let message = format!("LightGBM's `{canonical}` must be {expected}, not `{value}`");
                Error::definition(message)
            })
        };
        self.get(canonical).map(parse).transpose()
    }

    /// The form that LightGBM's C API takes.
    pub(crate) fn to_c_string(&self) -> Result<CString> {
        let mut text = String::new();
        for (name, value) in &self.0 {
            check_plain(name, value)?;
            text += &format!("{name}={value} ");
        }
        ffi::c_string(&text)
    }
}

fn canonical_value(canonical: &str, value: &str) -> Result<String> {
    let items: Vec<&str> = value.split(',').map(str::trim).collect();
    let value = items.join(",");
    check_plain(canonical, &value)?;
    Ok(match canonical {
        "objective" => choose(canonical, OBJECTIVES, &value)?.into(),
        "boosting" => choose(canonical, BOOSTING, &value)?.into(),
        "metric" => {
            let metrics = items.iter().map(|metric| choose(canonical, METRICS, metric));
            metrics.collect::<Result<Vec<_>>>()?.join(",")
        }
        _ => value,
    })
}

/// LightGBM splits its settings at spaces and `=`, so a value that held either could set another.
fn check_plain(name: &str, value: &str) -> Result<()> {
    let plain = |c: char| c.is_ascii_alphanumeric() || "_.,+-[]".contains(c);
    if !value.is_empty() && value.chars().all(plain) {
        return Ok(());
    }
    Err(Error::definition(format!("LightGBM's `{name}` can't be {value:?}"))
        .hint("give a number, a word, or a list of them"))
}

fn choose(setting: &str, choices: Choices, value: &str) -> Result<&'static str> {
    let names = |choice: &&'static str| choice.split(' ');
    let is_chosen = |choice: &_| names(choice).any(|name| name.eq_ignore_ascii_case(value));
    let chosen = choices.iter().copied().find(is_chosen).and_then(|choice| names(&choice).next());
    chosen.ok_or_else(|| {
        let main_names: Vec<_> = choices.iter().filter_map(|choice| names(choice).next()).collect();
        Error::definition(format!("`{value}` is not a known `{setting}`"))
            .hint(format!("use one of {}", main_names.join(", ")))
            .suggest(value, choices.iter().flat_map(names))
    })
}
