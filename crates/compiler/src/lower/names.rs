//! Reading and writing variables, and the attributes of modules and classes.

use std::rc::Rc;

use skewless_compiler_abi::ExceptionClass;

use super::lowering::{Flow, Lowering};
use super::scope::{Origin, Scope};
use super::state::{Binding, is_bound};
use super::value::{Class, Data, Static, Value};
use crate::library::{Builtin, Member, library};
use crate::parse::Source;

pub const CHANGES_A_GLOBAL: &str = "a transform must give the same result for the same row, so work on a copy, or return the new value";

impl<'a> Lowering<'a, '_> {
    pub(super) fn read(&mut self, name: &'a str) -> Flow<Value<'a>> {
        let scope = self.context.scope.clone();
        let owner = scope.owner_of(name);
        let value = match (self.variable(owner, name)?, owner.origin) {
            (Some(value), _) => value,
            (None, _) if !owner.is_module() => {
                return self.refuse(format!("`{name}` has no value yet"));
            }
            (None, Origin::Library(module)) => {
                let member = library().member(module, name).or_else(|| library().builtin(name));
                let value = self.member(member, module, name)?;
                return Ok(value.unwrap_or_else(|| panic!("`{module}` has no `{name}`")));
            }
            (None, Origin::User(source)) => return self.builtin(source, name),
        };
        Ok(match value {
            Value::Data(data) if !self.is_in_library() => Data { name: Some(name), ..data }.into(),
            other => other,
        })
    }

    pub(super) fn variable(&mut self, scope: &Scope<'a>, name: &str) -> Flow<Option<Value<'a>>> {
        let variables = self.builder.state.scopes.get(&scope.id);
        let Some(binding) = variables.and_then(|it| it.get(name)).cloned() else { return Ok(None) };
        if let Some(flag) = binding.is_bound {
            let arguments = [is_bound(Some(&binding)), self.text(name)];
            self.call_builtin("_check_bound", arguments)?;
            let variables = self.builder.state.scopes.get_mut(&scope.id).map(Rc::make_mut);
            variables
                .and_then(|it| it.get_mut(name))
                .and_then(|it| it.is_bound.take_if(|own| *own == flag));
        }
        Ok(Some(binding.value))
    }

    /// With no value, it deletes the variable.
    pub(super) fn write(&mut self, name: &'a str, value: Option<Value<'a>>) -> Flow<()> {
        let scope = self.context.scope.owner_of(name).id;
        if !self.builder.is_of_module && self.globals.scopes.contains_key(&scope) {
            return self.refuse_with(format!("this changes the global `{name}`"), CHANGES_A_GLOBAL);
        }
        let variables = Rc::make_mut(self.builder.state.scopes.entry(scope).or_default());
        match value {
            Some(value) => variables.insert(name, Binding { value, is_bound: None }),
            None => variables.remove(name),
        };
        Ok(())
    }

    fn builtin(&mut self, source: &Source<'_>, name: &str) -> Flow<Value<'a>> {
        if name == "__name__" {
            return Ok(self.text(source.file.module_name()));
        }
        if let Some(value) =
            self.member(library().builtin(name).filter(|_| is_public(name)), "", name)?
        {
            return Ok(value);
        }
        let scopes =
            std::iter::successors(Some(&*self.context.scope), |scope| scope.outer.as_deref());
        let variables = scopes.filter_map(|scope| self.builder.state.scopes.get(&scope.id));
        let known = variables.flat_map(|it| it.keys().copied()).chain(library().public_names(None));
        let error =
            self.error(format!("`{name}` isn't defined, or is a built-in that isn't supported"));
        self.fail(error.suggest(name, Vec::from_iter(known)))
    }

    /// A member of the library, or else the exception of that name.
    fn member(
        &mut self,
        member: Option<&'static Member>,
        module: &'static str,
        name: &str,
    ) -> Flow<Option<Value<'a>>> {
        Ok(match member {
            Some(Member::Function(builtin)) => Some(Static::Builtin(builtin).into()),
            Some(Member::Module(module)) => Some(Static::LibraryModule(module).into()),
            Some(Member::Constant(value)) => {
                let mut context = self.context.entering(Scope::of_library(module));
                context.path = self.site();
                Some(self.within(context, |this| this.expression(value))?)
            }
            None => {
                let is_seen = |class: &&ExceptionClass| {
                    **class != ExceptionClass::Unsupported || self.is_in_library()
                };
                let class =
                    ExceptionClass::ALL.iter().filter(is_seen).find(|class| class.name() == name);
                class.map(|it| {
                    Static::ExceptionClass(Class {
                        name: it.name(),
                        bit: it.bit(),
                        lineage: it.lineage(),
                    })
                    .into()
                })
            }
        })
    }

    pub(super) fn attribute(&mut self, owner: &Value<'a>, name: &str) -> Flow<Value<'a>> {
        let Some(known) = owner.as_static().filter(|it| !matches!(it, Static::Iterator(_))) else {
            return match library().method(name).filter(|_| is_public(name) || self.is_in_library())
            {
                Some(method) if method.is_property => {
                    self.dispatch(method, [owner.clone()].into(), None)
                }
                Some(method) => Ok(Static::Method(owner.clone(), method).into()),
                None => {
                    let ty = self.describe(owner);
                    self.refuse(format!("{ty} has no `{name}`, or it isn't supported"))
                }
            };
        };
        match known {
            Static::LibraryModule(module) => self.module_member(module, name),
            Static::UsersModule(scope) => match self.variable(scope, name)? {
                Some(value) => Ok(value),
                None => self.refuse(format!("that module has no `{name}`")),
            },
            Static::Package => self.import(name),
            Static::Builtin(class) => self.class_member(class, name),
            Static::Annotation if name == "TYPE_CHECKING" => Ok(false.into()),
            Static::Annotation if name == "cast" => {
                Ok(self.member(library().builtin("_cast"), "", "")?.expect("the library has it"))
            }
            Static::Annotation | Static::Refused(..) => Ok(owner.clone()),
            _ => self.refuse_static(known, &format!("has no `{name}`")),
        }
    }

    fn module_member(&mut self, module: &'static str, name: &str) -> Flow<Value<'a>> {
        let member =
            library().member(module, name).filter(|_| is_public(name) || self.is_in_library());
        let inner = format!("{module}.{name}");
        if member.is_none()
            && (library().module(&inner).is_some() || super::imports::is_only_for_types(&inner))
        {
            return self.import(&inner);
        }
        match self.member(member, module, name)? {
            Some(value) => Ok(value),
            None => {
                let error = self.error(format!("`{inner}` doesn't exist, or isn't supported"));
                self.fail(error.suggest(name, library().public_names(Some(module))))
            }
        }
    }

    /// `datetime.strptime` is the library's `datetime__strptime`, and `str.lower` is the method.
    fn class_member(&mut self, class: &'static Builtin, name: &str) -> Flow<Value<'a>> {
        let (module, own) = (class.overloads[0].module, format!("{}__{name}", class.name));
        let method = library().method(name).filter(|it| !it.is_property && is_public(name));
        match self
            .member(library().member(module, &own), module, &own)?
            .or(method.map(|it| Static::Builtin(it).into()))
        {
            Some(value) => Ok(value),
            None => {
                self.refuse(format!("`{}.{name}` doesn't exist, or isn't supported", class.name))
            }
        }
    }

    /// As messages name a value's type.
    pub(super) fn describe(&mut self, value: &Value<'a>) -> String {
        match value {
            Value::Data(data) => {
                format!("`{}`", self.inferred.shapes.describe(self.narrowed(*data).ty))
            }
            Value::Tuple(_) => "`tuple`".into(),
            Value::Static(known) => known.noun().into(),
        }
    }
}

fn is_public(name: &str) -> bool {
    !name.starts_with('_')
}
