//! `list`: the project's tables, files, models and functions.

use std::collections::BTreeMap;

use serde::Serialize;
use skewless_core::defs::{Declared, Definitions, Keep, Model, Table};
use skewless_core::plan::TablePlan;
use skewless_core::time::{Duration, Period};
use skewless_core::{Result, Signature, Type};
use skewless_io::storage;
use skewless_model::{Bundle, Transforms};
use skewless_registry::{Bundles, Registry};

use crate::Faults;

#[derive(Debug, Serialize)]
pub struct Catalogue {
    pub tables: Vec<TableEntry>,
    pub files: Vec<FileEntry>,
    pub models: Vec<ModelEntry>,
    pub functions: Vec<FunctionEntry>,
    /// By module, the text of each that is written in Python.
    pub sources: BTreeMap<String, String>,
}

#[derive(Debug, Serialize)]
pub struct TableEntry {
    pub name: String,
    /// The table that it is a view of. It has that table's columns, time, `known`, `id` and topic.
    pub from: Option<String>,
    pub keys: BTreeMap<String, Type>,
    pub time: Option<String>,
    /// All that a lookup can read: declared and derived columns, windows, and the time.
    pub columns: BTreeMap<String, Type>,
    /// Of those, and of the keys. After a search, only of the ones that match.
    pub details: BTreeMap<String, ColumnEntry>,
    pub source: Option<String>,
    /// Its query, from the definition or from its `sql_file`.
    pub sql: Option<String>,
    pub sql_file: Option<String>,
    /// Each as it is written in TOML.
    pub params: BTreeMap<String, String>,
    pub topic: Option<String>,
    pub id: Option<String>,
    #[serde(rename = "where")]
    pub filter: Option<String>,
    pub every: Option<Period>,
    pub delay: Option<Duration>,
    pub known: Option<String>,
    pub ttl: Option<Duration>,
    pub keep: Option<String>,
    pub retain: Option<Duration>,
    pub renamed_from: Vec<String>,
    #[serde(flatten)]
    pub about: About,
}

#[derive(Debug, Serialize)]
pub struct ColumnEntry {
    #[serde(rename = "type")]
    pub ty: Type,
    /// How a derived column or a window is computed.
    pub formula: Option<String>,
    /// Whether a view has it from its parent.
    pub inherited: bool,
    pub renamed_from: Vec<String>,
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

#[derive(Debug, Default, PartialEq, Serialize)]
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
        let mut faults = Faults::default();
        let mut catalogue = Catalogue::defined(registry, &mut faults);
        faults.check()?;
        catalogue.mark_fitted(bundles).map(|()| catalogue)
    }

    /// Of the definitions alone. A table that doesn't compile has no columns but its keys.
    pub fn defined(registry: &Registry, faults: &mut Faults) -> Catalogue {
        let definitions = &registry.definitions;
        let transforms = faults.note("transforms", registry.transforms());
        let tables = definitions.tables.iter().map(|(name, table)| {
            let plan = faults.note(format!("table:{name}"), registry.table_plan(name));
            TableEntry::new(definitions, name, table, plan.as_ref())
        });
        let files = definitions.files.iter().map(|(name, file)| FileEntry {
            name: name.clone(),
            source: shown(&file.source),
            about: About {
                owner: file.owner.clone(),
                description: file.description.clone(),
                ..About::default()
            },
        });
        let models =
            definitions.models.iter().map(|(name, model)| ModelEntry::new(name, model, false));
        let functions = transforms.iter().flat_map(|all| all.exports()).flat_map(|exports| {
            let entry = |signature: &Signature| FunctionEntry {
                module: exports.module.clone(),
                standard: exports.hash.is_none(),
                signature: signature.clone(),
            };
            exports.functions.iter().map(entry)
        });
        Catalogue {
            tables: tables.collect(),
            files: files.collect(),
            models: models.collect(),
            functions: functions.collect(),
            sources: transforms.into_iter().flat_map(sources).collect(),
        }
    }

    pub fn mark_fitted(&mut self, bundles: &Bundles) -> Result<()> {
        let fitted = bundles.entries()?;
        self.models.iter_mut().for_each(|model| model.fitted = fitted.contains_key(&model.name));
        Ok(())
    }

    /// Adds what a bundle knows of a model or of tables that the project doesn't define.
    pub fn add_bundle(&mut self, bundle: &Bundle) -> Result<()> {
        for (name, table) in &bundle.definitions.tables {
            if self.tables.iter().all(|entry| entry.name != *name) {
                let exports = bundle.transforms.exports();
                let plan = TablePlan::compile(&bundle.definitions, name, exports)?;
                self.tables.push(TableEntry::new(&bundle.definitions, name, table, Some(&plan)));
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
    fn new(
        definitions: &Definitions,
        name: &str,
        table: &Table,
        plan: Option<&TablePlan>,
    ) -> TableEntry {
        let parent = parent_of(definitions, table);
        let rows = parent.map_or(table, |(_, parent)| parent);
        let offers = || plan.iter().flat_map(|plan| &plan.offers);
        let columns: BTreeMap<_, _> = offers().map(|(name, (_, ty))| (name.clone(), *ty)).collect();
        let keys: BTreeMap<_, _> =
            table.keys.iter().map(|(name, key)| (name.clone(), key.ty())).collect();
        let detail = |(name, ty): (&String, &Type)| {
            let inherited = is_inherited(table, name);
            let entry = ColumnEntry::new(if inherited { rows } else { table }, name, *ty);
            // A view may say more of its own key than its parent does.
            let stated = table.keys.get(name).map(About::from).filter(|it| *it != About::default());
            (name.clone(), ColumnEntry { inherited, about: stated.unwrap_or(entry.about), ..entry })
        };
        TableEntry {
            name: name.to_owned(),
            from: parent.map(|(name, _)| name.to_owned()),
            time: rows.time.clone(),
            details: columns.iter().chain(&keys).map(detail).collect(),
            keys,
            columns,
            source: source_of(table).or_else(|| table.sql_file.clone()),
            sql: table.query().ok().filter(|_| table.has_query()),
            sql_file: table.sql_file.clone(),
            params: table.params.iter().map(|(name, x)| (name.clone(), x.to_string())).collect(),
            topic: rows.topic.as_ref().map(|topic| topic.name.clone()),
            id: rows.id.clone(),
            filter: table.filter.clone(),
            every: rows.every,
            delay: table.delay,
            known: rows.known.clone(),
            ttl: table.ttl,
            retain: rows.retain,
            renamed_from: table.renamed_from.0.clone(),
            keep: table.keep.or(rows.keep).map(|keep| match keep {
                Keep::All => "all".into(),
                Keep::Last(duration) => duration.to_string(),
            }),
            about: About {
                owner: table.owner.clone(),
                description: table.description.clone(),
                tags: table.tags.clone(),
                deprecated: table.deprecated.clone(),
            },
        }
    }
}

impl ColumnEntry {
    /// A key, time, column or window, as this table defines it.
    fn new(table: &Table, name: &str, ty: Type) -> ColumnEntry {
        let window = table.windows.get(name);
        let of_window = window.map(|window| About {
            description: window.description.clone(),
            deprecated: window.deprecated.clone(),
            ..About::default()
        });
        let declared = table.keys.get(name).or(table.columns.get(name));
        ColumnEntry {
            ty,
            formula: window.map(ToString::to_string).or_else(|| table.derive.get(name).cloned()),
            inherited: false,
            renamed_from: table.earlier_names(name).cloned().collect(),
            about: declared.map(About::from).or(of_window).unwrap_or_default(),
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

/// The table that a view is of, and its name.
pub(crate) fn parent_of<'d>(
    definitions: &'d Definitions,
    view: &'d Table,
) -> Option<(&'d str, &'d Table)> {
    let name = definitions.current_name(view.from.as_ref()?);
    Some((name, definitions.tables.get(name)?))
}

/// Whether a table is a view, and has one of its columns from its parent.
pub(crate) fn is_inherited(table: &Table, column: &str) -> bool {
    table.from.is_some()
        && !table.derive.contains_key(column)
        && !table.windows.contains_key(column)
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

fn sources(transforms: &Transforms) -> impl Iterator<Item = (String, String)> {
    transforms
        .modules()
        .iter()
        .filter_map(|it| Some((it.name().to_owned(), it.sources().into_iter().next()?.text)))
}
