//! `list`: the project's tables, models and functions.

use std::collections::BTreeMap;

use serde::Serialize;
use skewless_core::{Result, Signature, Type};

use crate::Project;

#[derive(Debug, Serialize)]
pub struct Catalogue {
    pub tables: Vec<TableEntry>,
    pub models: Vec<ModelEntry>,
    pub functions: Vec<FunctionEntry>,
}

#[derive(Debug, Serialize)]
pub struct TableEntry {
    pub name: String,
    pub keys: BTreeMap<String, Type>,
    pub time: Option<String>,
    /// All that a lookup can read: declared and derived columns, windows, and the time.
    pub columns: BTreeMap<String, Type>,
    #[serde(flatten)]
    pub about: About,
}

#[derive(Debug, Serialize)]
pub struct ModelEntry {
    pub name: String,
    pub features: Vec<String>,
    pub label: Option<String>,
    pub fitted: bool,
    #[serde(flatten)]
    pub about: About,
}

#[derive(Debug, Serialize)]
pub struct About {
    pub owner: Option<String>,
    pub description: Option<String>,
    pub tags: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct FunctionEntry {
    pub module: String,
    pub standard: bool,
    #[serde(flatten)]
    pub signature: Signature,
}

impl Project {
    /// Models aren't compiled for this, so it works while one is being written.
    pub fn catalogue(&self) -> Result<Catalogue> {
        let definitions = self.definitions();
        let tables = definitions.tables.iter().map(|(name, table)| {
            let (plan, _) = self.table_plan(definitions, name)?;
            Ok(TableEntry {
                name: name.clone(),
                keys: plan.shape.keys.clone(),
                time: table.time.clone(),
                columns: plan.offers.into_iter().map(|(name, (_, ty))| (name, ty)).collect(),
                about: About {
                    owner: table.owner.clone(),
                    description: table.description.clone(),
                    tags: table.tags.clone(),
                },
            })
        });
        let models = definitions.models.iter().map(|(name, model)| ModelEntry {
            name: name.clone(),
            features: model.features.clone(),
            label: model.label.clone(),
            fitted: self.bundle_path(name).exists(),
            about: About {
                owner: model.owner.clone(),
                description: model.description.clone(),
                tags: model.tags.clone(),
            },
        });
        let functions = self.transforms()?.exports().iter().flat_map(|exports| {
            let entry = |signature: &Signature| FunctionEntry {
                module: exports.module.clone(),
                standard: exports.hash.is_none(),
                signature: signature.clone(),
            };
            exports.functions.iter().map(entry)
        });
        Ok(Catalogue {
            tables: tables.collect::<Result<_>>()?,
            models: models.collect(),
            functions: functions.collect(),
        })
    }
}
