//! An index's definition as its head states it, so that any process can compute its rows.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use skewless_core::defs::Definitions;
use skewless_core::plan::TablePlan;
use skewless_core::{Error, Kind, Result};
use skewless_io::{storage, write_atomically};
use skewless_model::Transforms;
use skewless_registry::Registry;
use skewless_store::online::Index;
use skewless_wasm::Module;

use crate::TableProgram;

#[derive(Serialize, Deserialize)]
pub(crate) struct Stated {
    /// Of the table, and for a view of its parent too.
    definitions: Definitions,
    /// The hash of each of the project's own modules that it calls. They are kept in the history.
    modules: BTreeMap<String, String>,
    other_names: BTreeMap<String, Vec<String>>,
    /// See [`Identity::new`](skewless_store::Identity::new).
    pub newer_columns: BTreeSet<String>,
}

impl Stated {
    /// Of a table that was compiled from these definitions. It puts the modules in the history.
    pub fn new(
        registry: &Registry,
        (definitions, transforms): (&Definitions, &Transforms),
        plan: &TablePlan,
        newer_columns: BTreeSet<String>,
    ) -> Result<Stated> {
        let columns = plan.stored_names();
        let definitions =
            definitions.extract_tables(&[(&*plan.name, columns)].into(), transforms.exports())?;
        let mut modules = BTreeMap::new();
        let own = plan.modules().into_iter().filter(|&at| transforms.exports()[at].hash.is_some());
        for module in own.map(|at| &transforms.modules()[at]) {
            let path = module_path(&registry.paths.history_for_writing()?, module.hash());
            if storage::entry(&path)?.is_none() {
                write_atomically(&path, module.bytes())?;
            }
            modules.insert(module.name().to_owned(), module.hash().to_owned());
        }
        let renamed = plan.fields().iter().filter(|field| !field.other_names.is_empty());
        let other_names =
            renamed.map(|field| (field.name.clone(), field.other_names.clone())).collect();
        Ok(Stated { definitions, modules, other_names, newer_columns })
    }

    pub fn encode(&self) -> String {
        serde_json::to_string(self).expect("definitions are plain data")
    }

    pub fn decode(index: &Index, text: &str) -> Result<Stated> {
        serde_json::from_str(text)
            .map_err(|error| unusable(index, Error::wrap(Kind::Unavailable, error)))
    }

    pub fn compile(&self, registry: &Registry, index: &Index) -> Result<TableProgram> {
        let compile = || {
            let computes = self.definitions.tables.values().any(|table| table.computes());
            let mut transforms =
                if computes { Transforms::standard() } else { Transforms::default() };
            for (name, hash) in &self.modules {
                transforms.add(find_module(registry, name, hash)?, false);
            }
            let mut plan =
                TablePlan::compile(&self.definitions, &index.name, transforms.exports())?;
            if *plan.shape != index.shape {
                return Err(Error::definition("this release computes it otherwise"));
            }
            for field in &mut plan.stored.fields {
                let names = self.other_names.get(&field.name).cloned().unwrap_or_default();
                *field = field.clone().also_named(names);
            }
            TableProgram::new((plan, transforms))
        };
        compile().map_err(|error| unusable(index, error))
    }
}

fn module_path(history: &Path, hash: &str) -> PathBuf {
    history.join(".modules").join(format!("{hash}.wasm"))
}

fn find_module(registry: &Registry, name: &str, hash: &str) -> Result<Module> {
    let mut own = registry.transforms().into_iter().flat_map(Transforms::modules);
    if let Some(module) = own.find(|module| module.name() == name && module.hash() == hash) {
        return Ok(module.clone());
    }
    let path = module_path(&registry.paths.history()?, hash);
    let module = Module::parse(name, storage::read(&path)?)?;
    if module.hash() == hash { Ok(module) } else { Err(Error::io("read", &path, "it is damaged")) }
}

fn unusable(Index { name, .. }: &Index, error: Error) -> Error {
    let context = format!("can't compute the online table `{name}` as it was published");
    error
        .with_kind(Kind::Unavailable)
        .context(context)
        .hint(format!("run `skewless publish {name}`"))
}
