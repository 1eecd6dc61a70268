//! Calls of the library: chooses an overload by the kinds of the arguments.
//!
//! If an argument may be of kinds that need different overloads, the code tests which it is. A kind
//! that fits none is an error when it comes, unless no kind fits, or it is a `None` that a type
//! checker would have the user test for.

use ruff_python_ast::Expr;
use skewless_compiler_abi::ExceptionClass;

use super::arguments::Matched;
use super::lowering::{Context, Flow, Lowering, Sink};
use super::scope::{Scope, ScopeNames};
use super::value::{Arguments, Data, Static, Value};
use crate::code::Repr;
use crate::library::{Accepts, Builtin, Member, Overload, library};
use crate::scopes::Body;
use crate::types::{Kind, Kinds, Part, Type};

impl<'a> Lowering<'a, '_> {
    pub(super) fn call_builtin(
        &mut self,
        name: &str,
        arguments: impl Into<Arguments<'a>>,
    ) -> Flow<Value<'a>> {
        let Some(Member::Function(builtin)) = library().builtin(name) else {
            panic!("the library has no `{name}`")
        };
        self.call(&Static::Builtin(builtin).into(), arguments.into())
    }

    pub(super) fn call_method(
        &mut self,
        name: &str,
        arguments: impl Into<Arguments<'a>>,
    ) -> Flow<Value<'a>> {
        let method =
            library().method(name).unwrap_or_else(|| panic!("the library has no `{name}`"));
        self.dispatch(method, arguments.into(), None)
    }

    pub(super) fn dispatch(
        &mut self,
        builtin: &'static Builtin,
        arguments: Arguments<'a>,
        sink: Option<Sink<'a>>,
    ) -> Flow<Value<'a>> {
        for argument in arguments.all() {
            match argument {
                Value::Data(_) if self.kinds(argument) == Kinds::NEVER => {
                    return self.unreachable();
                }
                Value::Static(known) if matches!(**known, Static::Refused(..)) => {
                    return self.refuse_static(known, "");
                }
                _ => {}
            }
        }
        let (mut wrong_shape, mut nones) = (Some(String::new()), Vec::new());
        for overload in &builtin.overloads {
            let matched = match arguments.matched(Some(&overload.definition.parameters)) {
                Ok(matched) => matched,
                Err(why) => {
                    wrong_shape = wrong_shape.map(|_| why);
                    continue;
                }
            };
            wrong_shape = None;
            let typed = || {
                matched
                    .plain
                    .iter()
                    .zip(&overload.accepts)
                    .filter_map(|(it, accepts)| it.as_ref().zip(*accepts))
            };
            let misfits =
                Vec::from_iter(typed().filter(|(value, accepts)| !self.may_fit(value, *accepts)));
            if !misfits.is_empty() {
                let as_none = |(value, _): &(&Value<'a>, _)| match value {
                    Value::Data(data) if self.kinds(value) == Kind::None.into() => Some(*data),
                    _ => None,
                };
                if nones.is_empty() {
                    nones = misfits.iter().map(as_none).collect::<Option<_>>().unwrap_or_default();
                }
                continue;
            }
            let Some((value, accepts)) =
                typed().find(|(value, accepts)| !self.kinds(value).is_within(accepts.kinds))
            else {
                return self.invoke(builtin, overload, matched, sink);
            };
            return self.split(value, accepts.kinds, |this| {
                this.dispatch(builtin, arguments.clone(), sink.clone())
            });
        }
        match wrong_shape {
            Some(why) => self.refuse(format!("`{}` {why}", builtin.name.replace("__", "."))),
            None => self.mismatch(builtin, &arguments, &nones),
        }
    }

    fn may_fit(&mut self, value: &Value<'a>, Accepts { kinds, items, .. }: Accepts) -> bool {
        let held = match (value, items) {
            (Value::Data(data), Some(_)) => self.inferred.shapes.part(data.ty, Part::Items).kinds,
            (Value::Tuple(tuple), Some(_)) => {
                tuple.items.iter().fold(Kinds::NEVER, |all, it| all | self.kinds(it))
            }
            _ => Kinds::NEVER,
        };
        self.kinds(value).meets(kinds) && items.is_none_or(|items| held.is_within(items))
    }

    /// Lowers something twice: for a value that is of these kinds, and for one that isn't.
    fn split(
        &mut self,
        value: &Value<'a>,
        kinds: Kinds,
        lower: impl Fn(&mut Self) -> Flow<Value<'a>>,
    ) -> Flow<Value<'a>> {
        let (fits, lower) = (self.is_of(value, kinds), &lower);
        let side = |kinds: Kinds| {
            move |this: &mut Self| {
                let path = this.context.path.with(kinds.0);
                this.within(Context { path, ..this.context.clone() }, lower)
            }
        };
        self.splits += 1;
        let result =
            self.either(|this, other| this.branch(fits, false, other), side(kinds), side(!kinds));
        self.splits -= 1;
        match self.mismatch.take_if(|_| self.splits == 0) {
            Some(error) if result.is_err() => self.fail(error),
            _ => result,
        }
    }

    /// `nones` are all that keeps some overload from fitting, if that is so.
    fn mismatch(
        &mut self,
        builtin: &Builtin,
        arguments: &Arguments<'a>,
        nones: &[Data<'a>],
    ) -> Flow<Value<'a>> {
        let receivers = builtin
            .overloads
            .iter()
            .map(|it| it.accepts.first().copied().flatten().map_or(Kinds::ALL, |it| it.kinds));
        let is_method = library().method(builtin.name).is_some_and(|it| std::ptr::eq(it, builtin))
            && !builtin.name.starts_with('_');
        let receivers = receivers.fold(Kinds::NEVER, |all, it| all | it);
        let lacks_method =
            is_method && arguments.all().next().is_some_and(|it| !self.kinds(it).meets(receivers));
        let types = Vec::from_iter(arguments.all().map(|it| self.describe(it)));
        let name = if builtin.name.starts_with("__") {
            builtin.name
        } else {
            self.context.called.unwrap_or(builtin.name)
        };
        let mut message = match lacks_method {
            true => format!("{} has no `{}`", types[0], builtin.name),
            false => super::operators::cannot_take(name, &types),
        };
        if let Some(called) =
            self.context.called.filter(|called| *called != name && !called.starts_with('_'))
        {
            message = format!("in `{called}`, {message}");
        }
        let untested = nones
            .iter()
            .filter(|it| !it.ty.is_lenient && it.ty.kinds != Kind::None.into())
            .find_map(|it| it.name);
        let mut error = self.error(&message);
        if arguments.all().any(|it| self.kinds(it).meets(Kinds::of([Kind::Bag, Kind::Set]))) {
            error = error.hint("a set has no order, and neither has a list that was made from one: use `sorted(…)`");
        } else if arguments.all().any(|it| matches!(it.as_static(), Some(Static::Iterator(_)))) {
            error = error.hint("make a `list(…)` of the iterator");
        }
        let is_caught = self.context.is_in_users_try && !nones.is_empty();
        match untested {
            Some(name) if !is_caught => {
                return self.refuse_with(
                    format!("`{name}` may be None here, and {message}"),
                    format!("test `{name} is None` first"),
                );
            }
            _ if self.splits == 0 && !is_caught => return self.fail(error),
            _ => self.mismatch = self.mismatch.take().or(Some(error).filter(|_| !is_caught)),
        }
        // For anything but `None`, CPython might have had an answer, so no handler may give another.
        let class = match (nones.is_empty(), lacks_method) {
            (true, _) => ExceptionClass::Unsupported,
            (false, true) => ExceptionClass::AttributeError,
            (false, false) => ExceptionClass::TypeError,
        };
        self.raise_new(class, &message)
    }

    fn invoke(
        &mut self,
        builtin: &Builtin,
        overload: &'static Overload,
        matched: Matched<'a>,
        sink: Option<Sink<'a>>,
    ) -> Flow<Value<'a>> {
        let (definition, module) = (overload.definition, Scope::of_library(overload.module));
        let site = self.site().with(definition.range.start().to_u32());
        let mut context = self.context.entering(Scope::inside(
            &module,
            site,
            ScopeNames::Library(&overload.names),
        ));
        context.called = context.called.or(Some(builtin.name));
        (context.yields_to, context.takes_any_order) = (sink, overload.takes_any_order);
        let mut plain = Vec::new();
        for ((given, parameter), accepts) in matched
            .plain
            .into_iter()
            .zip(definition.parameters.iter_non_variadic_params())
            .zip(&overload.accepts)
        {
            let value = match (given, parameter.default()) {
                (Some(value), _) => value,
                (None, default) => {
                    let context = Context { scope: module.clone(), ..context.clone() };
                    self.within(context, |this| {
                        this.expression(default.expect("it has been matched"))
                    })?
                }
            };
            plain.push(match (accepts.and_then(|it| it.converts_to), &value) {
                (Some(kind), Value::Data(data)) => {
                    self.converted(self.narrowed(*data), kind.into()).into()
                }
                _ => value,
            });
        }
        if let Some(name) = &overload.in_runtime {
            return self.invoke_runtime(name, overload, &plain);
        }
        let variables = self.parameters(Some(&definition.parameters), plain, matched.rest)?;
        self.unordered_loops += usize::from(overload.is_unordered);
        let result = self.inline(context, variables, Body::Statements(&definition.body));
        self.unordered_loops -= usize::from(overload.is_unordered);
        result
    }

    fn invoke_runtime(
        &mut self,
        name: &str,
        overload: &Overload,
        arguments: &[Value<'a>],
    ) -> Flow<Value<'a>> {
        let arguments = arguments.iter().map(|it| self.data(it)).collect::<Flow<Vec<_>>>()?;
        for (argument, accepts) in arguments.into_iter().zip(&overload.accepts) {
            self.push(
                argument,
                accepts
                    .and_then(|it| it.converts_to)
                    .map_or(Repr::Boxed, |kind| Repr::of(kind.into())),
            );
        }
        let may_raise = self.call_runtime(name);
        let returns = overload.definition.returns.as_deref().map(|it| self.annotated(it));
        let result = returns.map(|ty| self.pop(ty, Repr::of(ty.kinds)));
        if may_raise {
            self.check_raised();
        }
        Ok(result.map_or_else(Value::none, Data::into))
    }

    /// The type of a new value that the library describes.
    pub(super) fn annotated(&mut self, annotation: &Expr) -> Type {
        use Kind::*;
        let kinds = library().annotations.kinds(annotation);
        if kinds == Kinds::ALL
            || !kinds.meets(Kinds::of([List, Tuple, Bag, Array, Dict, Counter, Set, Hash]))
        {
            return kinds.into();
        }
        let site = self.site();
        let ty = self.inferred.shapes.container(kinds, site);
        let list = annotation.as_bin_op_expr().map_or(annotation, |union| &union.left);
        if let (Expr::Subscript(list), Some(shape)) = (list, ty.shape) {
            let items =
                Type { is_lenient: true, ..library().annotations.kinds(&list.slice).into() };
            self.inferred.shapes.add(shape, Part::Items, items);
        }
        ty
    }
}
