//! Python's built-ins and modules, which are written in a dialect of Python in `library/`.
//! `docs/internals/compiler.md` describes the dialect.

mod accepts;
mod standard;

use std::sync::LazyLock;

use foldhash::HashMap;
use ruff_python_ast::{Expr, Stmt, StmtFunctionDef, Suite};

pub use accepts::{Accepts, Annotations};

use crate::scopes::{Body, Names};
use crate::types::Kinds;

const BUILTINS: &str = "builtins";
pub const STANDARD_FUNCTIONS: &str = "skewless.functions";

macro_rules! files {
    ($($module:literal: $($file:literal)*,)*) => {
        &[$($(($module, include_str!(concat!("../../library/", $file, ".py"))),)*)*]
    };
}

/// Of the overloads that fit, the first is taken. So NumPy's operators come before Python's.
const FILES: &[(&str, &str)] = files! {
    "numpy": "numpy/operators" "numpy/arrays" "numpy/elementwise" "numpy/reductions",
    "numpy.linalg": "numpy/linalg",
    "datetime": "datetime/timedelta" "datetime/dates" "datetime/zones",
    "collections": "collections",
    "re": "re",
    "hashlib": "hashlib",
    "builtins": "builtins/ints" "builtins/floats" "builtins/text" "builtins/lists" "builtins/dicts"
        "builtins/sets" "builtins/iterators" "builtins/objects" "builtins/columns",
    "bisect": "bisect",
    "calendar": "calendar",
    "functools": "functools",
    "heapq": "heapq",
    "itertools": "itertools",
    "math": "math",
    "operator": "operator",
    "skewless": "skewless",
    "statistics": "statistics",
    "string": "string",
    "unicodedata": "unicodedata",
    "zlib": "zlib",
    "zoneinfo": "zoneinfo",
};

/// All the definitions of one name.
#[derive(Default)]
pub struct Builtin {
    pub name: &'static str,
    pub overloads: Vec<Overload>,
    /// If it is a class, the kinds of its instances.
    pub instances: Kinds,
    pub is_property: bool,
}

pub struct Overload {
    pub definition: &'static StmtFunctionDef,
    pub module: &'static str,
    pub names: Names<'static>,
    /// For each parameter that has no `*`.
    pub accepts: Vec<Option<Accepts>>,
    /// It is the runtime's function of this name.
    pub in_runtime: Option<String>,
    /// Its result is the same in whatever order its loops get their items.
    pub takes_any_order: bool,
    /// It yields in the order of a set.
    pub is_unordered: bool,
}

pub enum Member {
    Function(Builtin),
    /// It is evaluated wherever it is read.
    Constant(&'static Expr),
    Module(&'static str),
}

#[derive(Default)]
pub struct Library {
    modules: HashMap<&'static str, HashMap<&'static str, Member>>,
    /// Functions whose first parameter is `self`, from every module.
    methods: HashMap<&'static str, Builtin>,
    pub annotations: Annotations,
}

pub fn library() -> &'static Library {
    static LIBRARY: LazyLock<Library> = LazyLock::new(Library::read);
    &LIBRARY
}

impl Library {
    /// The module's name, as the library keeps it.
    pub fn module(&self, name: &str) -> Option<&'static str> {
        self.modules.get_key_value(name).map(|(name, _)| *name)
    }

    pub fn member(&self, module: &str, name: &str) -> Option<&Member> {
        self.modules.get(module)?.get(name)
    }

    pub fn builtin(&self, name: &str) -> Option<&Member> {
        self.member(BUILTINS, name)
    }

    pub fn method(&self, name: &str) -> Option<&Builtin> {
        self.methods.get(name)
    }

    /// Those that users see, in order. With no module, the built-ins.
    pub fn public_names(&self, module: Option<&str>) -> Vec<&'static str> {
        let is_usable = |member: &Member| match member {
            Member::Constant(Expr::Call(call)) => {
                call.func.as_name_expr().is_none_or(|it| it.id != "_refuse")
            }
            other => !matches!(other, Member::Module(_)),
        };
        let members = self.modules[module.unwrap_or(BUILTINS)].iter();
        let names = members.filter(|(_, member)| is_usable(member)).map(|(name, _)| *name);
        let mut names =
            Vec::from_iter(names.filter(|name| !name.starts_with('_') && !name.contains("__")));
        names.sort_unstable();
        names
    }

    fn read() -> Library {
        let parse = |module: &str, text: &str| -> &'static Suite {
            let parsed = ruff_python_parser::parse_module(text);
            Box::leak(Box::new(
                parsed.unwrap_or_else(|error| panic!("{module}: {error}")).into_suite(),
            ))
        };
        let mut files =
            Vec::from_iter(FILES.iter().map(|(module, text)| (*module, parse(module, text))));
        files.push((STANDARD_FUNCTIONS, parse(STANDARD_FUNCTIONS, &standard::source())));
        let statements =
            || files.iter().flat_map(|&(module, body)| body.iter().map(move |it| (module, it)));
        let mut library = Library::default();
        for (module, statement) in statements() {
            let members = library.modules.entry(module).or_default();
            if let Stmt::Import(import) = statement {
                let names = import.names.iter();
                members.extend(names.map(|it| {
                    (it.asname.as_deref().unwrap_or(&it.name), Member::Module(&it.name))
                }));
            } else if let Stmt::Assign(assign) = statement {
                for name in assign.targets.iter().filter_map(Expr::as_name_expr) {
                    members.insert(&name.id, Member::Constant(&assign.value));
                    library
                        .annotations
                        .aliases
                        .extend(name.id.starts_with('_').then_some((&*name.id, &*assign.value)));
                }
            }
        }
        for (module, statement) in statements() {
            if let Stmt::FunctionDef(definition) = statement {
                library.define(module, definition);
            }
        }
        library
    }

    fn define(&mut self, module: &'static str, definition: &'static StmtFunctionDef) {
        let (name, parameters) = (definition.name.as_str(), &*definition.parameters);
        let decorators = || definition.decorator_list.iter().map(|it| &it.expression);
        let has = |name: &str| decorators().filter_map(Expr::as_name_expr).any(|it| it.id == name);
        let class = decorators()
            .find_map(Expr::as_call_expr)
            .map(|it| self.annotations.accepts(&it.arguments.args[0]));
        let receiver =
            parameters.iter_non_variadic_params().next().filter(|it| it.name() == "self");
        let is_stub = matches!(&definition.body[..], [Stmt::Expr(only)] if only.value.is_ellipsis_literal_expr());
        let names = || Names::of_function(Some(parameters), Body::Statements(&definition.body));
        let overload = Overload {
            definition,
            module,
            names: names(),
            accepts: parameters
                .iter_non_variadic_params()
                .map(|it| Some(self.annotations.accepts(it.annotation()?)))
                .collect(),
            in_runtime: is_stub.then(|| {
                match receiver.and_then(|it| it.annotation()?.as_name_expr()) {
                    Some(class) => format!("{}_{name}", class.id),
                    None => name.trim_start_matches('_').to_owned(),
                }
            }),
            takes_any_order: has("_any_order"),
            is_unordered: has("_unordered"),
        };
        let builtin = match receiver {
            Some(_) => self.methods.entry(name).or_default(),
            None => {
                let member = self.modules.entry(module).or_default().entry(name);
                match member.or_insert_with(|| Member::Function(Builtin::default())) {
                    Member::Function(builtin) => builtin,
                    _ => panic!("`{module}.{name}` is a function and something else"),
                }
            }
        };
        builtin.name = name;
        if has("_either_way") {
            let (accepts, names) = (overload.accepts.iter().rev().copied().collect(), names());
            builtin.overloads.push(Overload { accepts, names, in_runtime: None, ..overload });
        }
        builtin.overloads.push(overload);
        builtin.is_property |= has("property");
        builtin.instances = class.map_or(builtin.instances, |class| class.kinds);
    }
}
