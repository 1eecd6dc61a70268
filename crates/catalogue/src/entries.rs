//! `list`: the project's tables, files, models and functions, and a search over them.

use std::collections::BTreeMap;

use serde::Serialize;
use skewless_core::defs::{Declared, Model, Table};
use skewless_core::plan::{Selection, TablePlan};
use skewless_core::{Result, Signature, Type};
use skewless_io::storage;
use skewless_model::Bundle;
use skewless_registry::{Bundles, Registry};

#[derive(Debug, Serialize)]
pub struct Catalogue {
    pub tables: Vec<TableEntry>,
    pub files: Vec<FileEntry>,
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
    /// Of those, and of the keys. After a search, only of the ones that match.
    pub details: BTreeMap<String, ColumnEntry>,
    pub source: Option<String>,
    pub sql: Option<String>,
    #[serde(flatten)]
    pub about: About,
}

#[derive(Debug, Serialize)]
pub struct ColumnEntry {
    #[serde(rename = "type")]
    pub ty: Type,
    /// How a derived column or a window is computed.
    pub formula: Option<String>,
    #[serde(flatten)]
    pub about: About,
}

#[derive(Debug, Serialize)]
pub struct FileEntry {
    pub name: String,
    pub source: String,
    #[serde(flatten)]
    pub about: About,
}

#[derive(Debug, Serialize)]
pub struct ModelEntry {
    pub name: String,
    pub features: Vec<String>,
    pub derive: BTreeMap<String, String>,
    pub label: Option<String>,
    pub fitted: bool,
    #[serde(flatten)]
    pub about: About,
}

#[derive(Debug, Default, Serialize)]
pub struct About {
    pub owner: Option<String>,
    pub description: Option<String>,
    pub tags: Vec<String>,
    pub deprecated: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct FunctionEntry {
    pub module: String,
    pub standard: bool,
    #[serde(flatten)]
    pub signature: Signature,
}

impl Catalogue {
    /// Models aren't compiled for this, so it works while one is being written.
    pub fn new(registry: &Registry, bundles: &Bundles) -> Result<Catalogue> {
        let (definitions, fitted) = (&registry.definitions, bundles.entries()?);
        let tables = definitions
            .tables
            .iter()
            .map(|(name, table)| Ok(TableEntry::new(&registry.table_plan(name)?, table)));
        let files = definitions.files.iter().map(|(name, file)| FileEntry {
            name: name.clone(),
            source: shown(&file.source),
            about: About {
                owner: file.owner.clone(),
                description: file.description.clone(),
                ..About::default()
            },
        });
        let models = definitions
            .models
            .iter()
            .map(|(name, model)| ModelEntry::new(name, model, fitted.contains_key(name)));
        let functions = registry.transforms()?.exports().iter().flat_map(|exports| {
            let entry = |signature: &Signature| FunctionEntry {
                module: exports.module.clone(),
                standard: exports.hash.is_none(),
                signature: signature.clone(),
            };
            exports.functions.iter().map(entry)
        });
        Ok(Catalogue {
            tables: tables.collect::<Result<_>>()?,
            files: files.collect(),
            models: models.collect(),
            functions: functions.collect(),
        })
    }

    /// Keeps the entries in which every word stands, in a name, description, tag or owner.
    pub fn search(mut self, words: &[String]) -> Catalogue {
        let words: Vec<_> = words
            .iter()
            .flat_map(|words| words.split_whitespace())
            .map(str::to_lowercase)
            .collect();
        let has_all = |text: String| words.iter().all(|word| text.to_lowercase().contains(word));
        self.tables.retain_mut(|table| {
            let (own, is_whole) = (table.about.text(&table.name), words.is_empty());
            let matches = has_all(own.clone());
            table.details.retain(|name, column| {
                let text = column.about.text(name);
                is_whole || has_all(text.clone()) || (!matches && has_all(format!("{own} {text}")))
            });
            matches || !table.details.is_empty()
        });
        self.files.retain(|file| has_all(file.about.text(&file.name)));
        self.models.retain(|model| {
            has_all(model.about.text(&format!("{} {}", model.name, model.features.join(" "))))
        });
        self.functions.retain(|function| {
            has_all(format!(
                "{} {} {}",
                function.module, function.signature.name, function.signature.doc
            ))
        });
        self
    }

    /// Adds what a bundle knows of a model or of tables that the project doesn't define.
    pub fn add_bundle(&mut self, bundle: &Bundle) -> Result<()> {
        for (name, table) in &bundle.definitions.tables {
            if self.tables.iter().all(|entry| entry.name != *name) {
                self.tables.push(TableEntry::new(
                    &TablePlan::compile(&bundle.definitions, name, bundle.transforms.exports())?,
                    table,
                ));
            }
        }
        match self.models.iter_mut().find(|entry| entry.name == bundle.name()) {
            Some(entry) => entry.fitted = true,
            None => self.models.push(ModelEntry::new(
                bundle.name(),
                bundle.definitions.model(bundle.name())?,
                true,
            )),
        }
        Ok(())
    }
}

impl TableEntry {
    fn new(plan: &TablePlan, table: &Table) -> TableEntry {
        let column = |(name, (selection, ty)): (&String, &(Selection, Type))| {
            let window = table.windows.get(name);
            let formula = match selection {
                Selection::Window(_) => window.map(ToString::to_string),
                _ => table.derive.get(name).cloned(),
            };
            let of_window = window.map(|window| About {
                description: window.description.clone(),
                deprecated: window.deprecated.clone(),
                ..About::default()
            });
            let about = table.columns.get(name).map(About::from).or(of_window).unwrap_or_default();
            (name.clone(), ColumnEntry { ty: *ty, formula, about })
        };
        let key = |(name, key): (&String, &Declared)| {
            (name.clone(), ColumnEntry { ty: key.ty(), formula: None, about: key.into() })
        };
        TableEntry {
            name: plan.name.clone(),
            keys: plan.shape.keys.clone(),
            time: table.time.clone(),
            columns: plan.offers.iter().map(|(name, (_, ty))| (name.clone(), *ty)).collect(),
            details: plan.offers.iter().map(column).chain(table.keys.iter().map(key)).collect(),
            source: source_of(table).or_else(|| table.sql_file.clone()),
            sql: table.sql.clone(),
            about: About {
                owner: table.owner.clone(),
                description: table.description.clone(),
                tags: table.tags.clone(),
                deprecated: table.deprecated.clone(),
            },
        }
    }
}

impl ModelEntry {
    fn new(name: &str, model: &Model, fitted: bool) -> ModelEntry {
        ModelEntry {
            name: name.to_owned(),
            features: model.features.clone(),
            derive: model.derive.clone(),
            label: model.label.clone(),
            fitted,
            about: About {
                owner: model.owner.clone(),
                description: model.description.clone(),
                tags: model.tags.clone(),
                deprecated: None,
            },
        }
    }
}

impl About {
    fn text(&self, name: &str) -> String {
        let parts =
            self.owner.iter().chain(&self.description).chain(&self.tags).map(String::as_str);
        let flags = self.deprecated.iter().map(|_| "deprecated");
        parts.chain(flags).chain([name]).collect::<Vec<_>>().join(" ")
    }
}

impl From<&Declared> for About {
    fn from(column: &Declared) -> About {
        About {
            owner: column.owner.clone(),
            description: column.description.clone(),
            tags: column.tags.clone(),
            deprecated: column.deprecated.clone(),
        }
    }
}

/// A table's files or warehouse, in words that hold no secret.
pub(crate) fn source_of(table: &Table) -> Option<String> {
    let warehouse =
        table.connection.as_ref().map(|connection| format!("{} warehouse", connection.driver));
    table.source.as_deref().map(shown).or(warehouse)
}

pub(crate) fn shown(source: &str) -> String {
    match storage::is_url(source.as_ref())
        && !source.contains("${")
        && storage::resolve("".as_ref(), source).is_err()
    {
        true => "a URL that is refused".into(),
        false => source.to_owned(),
    }
}
