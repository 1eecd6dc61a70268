//! `import`: of the library's modules, and of the user's, whose code runs once.

use std::rc::Rc;

use ruff_python_ast::{StmtImport, StmtImportFrom};

use super::lowering::{Context, Flow, Lowering};
use super::scope::{Origin, Scope};
use super::value::{Static, Value};
use crate::library::library;
use crate::parse::{PACKAGE, Source, module_of, without_package};
use crate::types::Site;

pub fn is_only_for_types(module: &str) -> bool {
    ["typing", "typing_extensions", "__future__", "collections.abc", "numpy.typing"]
        .contains(&module)
}

/// What to write in place of a module that can't be used.
fn instead_of(module: &str) -> &'static str {
    match module.split('.').next().unwrap_or_default() {
        "pandas" | "polars" | "pyarrow" => {
            "a transform takes one row's values: use plain numbers, strings and `datetime`, and `None` for a null"
        }
        "random" | "secrets" | "uuid" => {
            "a row must give the same result each time: hash an ID with `hashlib` or `zlib.crc32`"
        }
        "time" => "a transform has no clock: take the model's time as a parameter",
        "os" | "io" | "pathlib" | "csv" | "logging" | "requests" | "socket" | "subprocess"
        | "pickle" => {
            "a transform has no I/O: keep data in a constant, or in a table that the model looks up"
        }
        "urllib" => "take a URL apart with `.partition` and `.split`, or with `re`",
        "json" => "use `skewless.functions.json_get`",
        "pytz" | "dateutil" => "use `zoneinfo` and `datetime`",
        "decimal" | "fractions" => "use floats, or whole cents in an int",
        "geopy" | "haversine" => "use `skewless.functions.geodesic_km` or `haversine_km`",
        "dataclasses" | "enum" => "use tuples, dicts and plain constants",
        _ => {
            "docs/python-transforms.md lists the modules; a file of your own goes in transforms/ too"
        }
    }
}

impl<'a> Lowering<'a, '_> {
    pub(super) fn import_statement(&mut self, import: &'a StmtImport) -> Flow<()> {
        for alias in &import.names {
            let whole = self.import(&alias.name)?;
            let (name, module) = match (&alias.asname, alias.name.split_once('.')) {
                (Some(name), _) => (name.as_str(), whole),
                (None, Some((top, _))) => (top, self.import(top)?),
                (None, None) => (alias.name.as_str(), whole),
            };
            self.write(name, Some(module))?;
        }
        Ok(())
    }

    pub(super) fn import_from(&mut self, import: &'a StmtImportFrom) -> Flow<()> {
        let module = self.import(module_of(import))?;
        for alias in &import.names {
            let names = match (alias.name.as_str(), module.as_static()) {
                ("*", Some(Static::LibraryModule(module))) => library().public_names(Some(module)),
                ("*", Some(Static::UsersModule(scope))) => {
                    let names = self
                        .builder
                        .state
                        .scopes
                        .get(&scope.id)
                        .into_iter()
                        .flat_map(|it| it.keys().copied());
                    names.filter(|name| !name.starts_with('_')).collect()
                }
                ("*", _) => {
                    return self.refuse_with(
                        "`*` can't be imported from this module",
                        "name what you need",
                    );
                }
                (name, _) => vec![name],
            };
            for name in names {
                let value = self.at(alias, |this| this.attribute(&module, name))?;
                self.write(alias.asname.as_deref().unwrap_or(name), Some(value))?;
            }
        }
        Ok(())
    }

    /// A module that can't be used is refused only where it is, since a file may have other code too.
    pub(super) fn import(&mut self, name: &str) -> Flow<Value<'a>> {
        let sibling = self.sources.iter().find(|it| it.file.module_name() == without_package(name));
        let own = library().module(name);
        // The library comes first, since a file of transforms may well be called `calendar.py`.
        Ok(match (sibling, own) {
            (Some(source), None) => Static::UsersModule(self.run_module(source)?),
            (_, Some(module)) => Static::LibraryModule(module),
            _ if name == PACKAGE => Static::Package,
            _ if is_only_for_types(name) => Static::Annotation,
            _ if self.context.is_in_users_try => {
                return self.refuse_with(
                    format!("whether `{name}` can be imported depends on the machine"),
                    "leave out the `try`",
                );
            }
            _ => Static::Refused(format!("a transform can't use `{name}`"), instead_of(name)),
        }
        .into())
    }

    pub(super) fn run_module(&mut self, source: &'a Source<'a>) -> Flow<Rc<Scope<'a>>> {
        if let Some(scope) = self.modules.get(&source.index) {
            return Ok(scope.clone());
        }
        if !self.builder.is_of_module || !self.builder.open_loops.is_empty() {
            return self.refuse_with(
                "a file of your own can't be imported here",
                "import it at the top of this file",
            );
        }
        let id = Site::default().with(source.index as u64);
        let scope = Rc::new(Scope { id, origin: Origin::User(source), names: None, outer: None });
        self.modules.insert(source.index, scope.clone());
        self.builder.state.scopes.insert(id, Rc::default());
        let context = Context::new(scope.clone(), id, self.context.place);
        self.within(context, |this| this.statements(&source.tree.body)).map(|()| scope)
    }
}
