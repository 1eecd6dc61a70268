//! The prediction log: Parquet files at `MODEL/DATE/TIME-BUNDLE-RANDOM.v1.parquet`, with the bundles
//! that they name in `MODEL/_bundles/`.

use std::path::{Path, PathBuf};

use skewless_core::defs::Definitions;
use skewless_core::plan::{Aggregate, Plan, Selection};
use skewless_core::{Error, Field, Result, Type, time};
use skewless_io::storage;
use skewless_model::Bundle;

const REQUEST: &str = "request.";
const FEATURE: &str = "feature.";
const SUFFIX: &str = ".v1.parquet";

/// For rows that were all served by `written_at`.
pub fn file_path(log: &Path, bundle: &Bundle, written_at: i64, random: u32) -> PathBuf {
    let name = format!("{written_at}-{}-{random:08x}{SUFFIX}", bundle.hash());
    log.join(bundle.name()).join(&time::display(written_at).to_string()[..10]).join(name)
}

pub fn bundle_path(log: &Path, model: &str, hash: &str) -> PathBuf {
    log.join(model).join("_bundles").join(format!("{hash}.skw"))
}

/// One file of a log, as its name shows it.
pub struct LogFile {
    pub path: PathBuf,
    /// No row in it was served later.
    pub written_at: i64,
    pub bundle: String,
}

/// Oldest first.
pub fn files(log: &Path, model: &str) -> Result<Vec<LogFile>> {
    let mut files = Vec::new();
    for storage::Entry { path, .. } in storage::list(&log.join(model))? {
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let parts: Vec<_> = name.splitn(3, '-').collect();
        let ([at, bundle, rest], true) = (&parts[..], name.ends_with(".parquet")) else { continue };
        let Ok(written_at) = at.parse() else { continue };
        if !rest.ends_with(SUFFIX) {
            return Err(Error::io("read", &path, "it is in a newer format than this release's")
                .hint("upgrade Skewless"));
        }
        files.push(LogFile { written_at, bundle: (*bundle).to_owned(), path });
    }
    files.sort_by_key(|file| file.written_at);
    Ok(files)
}

/// A log's columns for one bundle. The ranges index `fields`.
pub struct LogColumns {
    pub fields: Vec<Field>,
    pub features: std::ops::Range<usize>,
    pub predictions: std::ops::Range<usize>,
    /// Each is followed in `fields`, from `stamps` on, by its generation and its last push.
    pub tables: Vec<String>,
    pub stamps: usize,
    /// Then come the caller, the bundle and the store.
    pub served_at: usize,
}

impl LogColumns {
    pub fn of(bundle: &Bundle) -> LogColumns {
        let plan = bundle.plan();
        let tables: Vec<_> = plan.tables().into_iter().map(str::to_owned).collect();
        let mut fields = Vec::new();
        let mut add = |more: Vec<(String, Type)>| {
            let start = fields.len();
            fields.extend(more.into_iter().map(|(name, ty)| Field::new(name, ty)));
            start..fields.len()
        };
        add(plan
            .fields
            .iter()
            .map(|field| (format!("{REQUEST}{}", field.name), field.ty))
            .collect());
        let features = add(plan
            .features
            .iter()
            .map(|feature| (format!("{FEATURE}{}", feature.name), feature.ty))
            .collect());
        let predictions = add(bundle
            .encoding
            .prediction_names()
            .into_iter()
            .map(|name| (name, Type::Float))
            .collect());
        let stamps = add(tables
            .iter()
            .flat_map(|table| {
                ["generation", "push"].map(|stamp| (format!("{stamp}.{table}"), Type::Int))
            })
            .collect());
        let rest = [
            ("served_at", Type::Timestamp),
            ("caller", Type::String),
            ("bundle", Type::String),
            ("store", Type::String),
        ];
        add(rest.map(|(name, ty)| (name.to_owned(), ty)).into());
        LogColumns {
            fields,
            features,
            predictions,
            tables,
            stamps: stamps.start,
            served_at: stamps.end,
        }
    }

    /// All but the bundle and the store, which are the same for a whole file.
    pub fn varying(&self) -> &[Field] {
        &self.fields[..self.served_at + 2]
    }
}

/// The request's and the features' columns, each with the other names that its values go by:
/// its own in the model, and those of the tables' keys and columns that it holds.
pub fn with_meanings(plan: &Plan, definitions: &Definitions) -> Vec<Field> {
    let request = plan.fields.iter().enumerate().map(|(slot, it)| (REQUEST, &it.name, slot));
    let features = plan.features.iter().map(|it| (FEATURE, &it.name, it.slot));
    let meaning = |(part, name, slot): (&str, &String, usize)| {
        let mut names = vec![name.clone()];
        for lookup in &plan.lookups {
            let keys = lookup.shape.keys.keys().zip(&lookup.keys);
            let keys = keys.filter(|(_, key)| **key == slot).map(|(name, _)| &**name);
            let table = definitions.table(&lookup.table).ok();
            let outputs = lookup.outputs.iter().filter(|output| output.slot == slot);
            let columns = outputs.filter_map(|output| match output.selection {
                Selection::Window(window) if !repeats_values(window.aggregate) => None,
                Selection::Window(_) => Some(table?.windows.get(&output.name)?.function()?.1),
                selection => Some(&lookup.shape.columns[selection.column()?].name),
            });
            for name in keys.chain(columns) {
                names.extend(table.into_iter().flat_map(|table| table.other_names(name)));
                names.push(name.to_owned());
            }
        }
        Field::new(format!("{part}{name}"), plan.slots[slot]).also_named(names)
    };
    request.chain(features).map(meaning).collect()
}

/// Whether a window gives some of its rows' values as they are.
fn repeats_values(aggregate: Aggregate) -> bool {
    use Aggregate::{First, Last, List, Max, Min, Mode};
    matches!(aggregate, Min | Max | First | Last | Mode | List { .. })
}
