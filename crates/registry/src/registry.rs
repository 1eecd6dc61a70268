//! A project's definitions and transforms, and the plans that they compile to.

use std::path::Path;

use skewless_core::defs::{Definitions, FilesRead, Table};
use skewless_core::plan::{Lookup, Plan, Selection, TablePlan, Wanted};
use skewless_core::{Error, Field, Result, time};
use skewless_model::{Executor, Transforms};
use skewless_wasm::Module;

use crate::{Paths, Section, transforms};

/// It never changes. A [`DefinitionsWatch`](crate::DefinitionsWatch) makes another after each edit.
pub struct Registry {
    pub definitions: Definitions,
    pub paths: Paths,
    pub read_at: i64,
    /// An error here stops only what needs them: a fitted bundle brings its own.
    transforms: Result<Transforms>,
    /// Those of them that a program gave, and that are in no file.
    pub(crate) given: Vec<Module>,
    /// There is none unless it was [opened](Registry::open).
    pub(crate) origin: Option<Origin>,
}

/// What a registry was read from.
#[derive(Clone)]
pub(crate) struct Origin {
    pub files: FilesRead,
    /// Each [`Section`], before any override.
    pub written: Definitions,
}

impl Registry {
    /// Reads the project in `root`, with the `given` modules. `adjust` may override its [`Section`]s.
    pub fn open(
        root: &Path,
        given: &[Module],
        adjust: impl FnOnce(&mut Definitions) -> Result<()>,
    ) -> Result<Registry> {
        let (mut files, mut written) = Default::default();
        let registry = Registry::read(root, given, &mut files, |definitions| {
            Section::ALL.iter().for_each(|section| section.copy(definitions, &mut written));
            adjust(definitions)
        })?;
        Ok(Registry { origin: Some(Origin { files, written }), ..registry })
    }

    /// Of definitions that were read, or made, elsewhere. Nothing watches their files.
    pub fn new(root: &Path, definitions: Definitions) -> Registry {
        Registry::of(root, definitions, &[], &mut FilesRead::default())
    }

    pub(crate) fn read(
        root: &Path,
        given: &[Module],
        files: &mut FilesRead,
        adjust: impl FnOnce(&mut Definitions) -> Result<()>,
    ) -> Result<Registry> {
        let mut definitions = Definitions::load_noting(root, files)?;
        adjust(&mut definitions)?;
        Ok(Registry::of(root, definitions, given, files))
    }

    fn of(
        root: &Path,
        definitions: Definitions,
        given: &[Module],
        files: &mut FilesRead,
    ) -> Registry {
        let paths = Paths::new(root, &definitions);
        let transforms = transforms::load(&paths, &definitions, given, files);
        Registry {
            transforms,
            given: given.to_vec(),
            definitions,
            paths,
            read_at: time::now(),
            origin: None,
        }
    }

    pub fn transforms(&self) -> Result<&Transforms> {
        self.transforms.as_ref().map_err(Error::clone)
    }

    /// A model as it is defined now, which a fitted bundle may differ from.
    pub fn plan(&self, model: &str) -> Result<Plan> {
        self.plan_for(Wanted::Features, model)
    }

    pub fn plan_for(&self, wanted: Wanted, model: &str) -> Result<Plan> {
        Plan::compile_for(wanted, &self.definitions, model, self.transforms()?.exports())
    }

    /// The same, ready to run. It warns if a transform should have been built again.
    pub fn executor(&self, model: &str) -> Result<Executor> {
        self.executor_for(Wanted::Features, model)
    }

    pub fn executor_for(&self, wanted: Wanted, model: &str) -> Result<Executor> {
        self.warn_of_stale_builds();
        Executor::new(self.plan_for(wanted, model)?, self.transforms()?)
    }

    pub fn table_plan(&self, table: &str) -> Result<TablePlan> {
        Ok(self.compile_table(&self.definitions, table)?.0)
    }

    /// The columns that a table reads from its source and from pushed rows.
    pub fn table_fields(&self, table: &str) -> Result<Vec<Field>> {
        Ok(self.table_plan(table)?.fields().to_vec())
    }

    /// The plan of a table in these definitions, and the transforms that it indexes.
    pub fn compile_table(
        &self,
        definitions: &Definitions,
        name: &str,
    ) -> Result<(TablePlan, Transforms)> {
        let tables = [definitions.table(name)?]
            .into_iter()
            .chain(definitions.table(definitions.log_of(name)).ok());
        let computes = tables.into_iter().any(Table::computes);
        let transforms = if computes { self.transforms()?.clone() } else { Transforms::default() };
        Ok((TablePlan::compile(definitions, name, transforms.exports())?, transforms))
    }

    /// Warns of a crate whose source is newer than the module that is about to be used.
    pub fn warn_of_stale_builds(&self) {
        for name in transforms::stale_crates(&self.paths) {
            tracing::warn!(
                "transforms/{name} has changed since it was last built, if ever: run `skewless transform build`"
            );
        }
    }
}

/// What a model's lookups read of a table, unless it has changed since they were planned.
pub fn selections_for<'l>(
    table: &TablePlan,
    lookups: impl Iterator<Item = &'l Lookup>,
    model: &Plan,
) -> Result<Vec<Selection>> {
    let changed = |how| {
        let message =
            format!("table `{}` no longer matches model `{}`: {how}", table.name, model.name);
        Error::definition(message).hint("fit the model again")
    };
    let selections = lookups.map(|lookup| lookup.bind(&table.shape).map_err(changed));
    selections.collect::<Result<Vec<_>>>().map(|selections| selections.concat())
}
