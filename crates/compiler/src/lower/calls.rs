//! Calls of the user's functions.
//!
//! One at a module's top level is compiled once for each set of argument types. Any other is
//! inlined, since it may read the variables around it.

use std::rc::Rc;

use ruff_python_ast::Parameters;
use wasm_encoder::Instruction;

use super::arguments::Matched;
use super::lowering::{Context, Flow, Lowered, Lowering, MOST_NODES, Sink, TOO_LARGE};
use super::scope::{Scope, ScopeNames};
use super::state::{Binding, Builder};
use super::value::{Arguments, Closure, Data, Items, Local, Operand, Static, Value};
use crate::code::{Function, Repr, Step};
use crate::scopes::{Body, Names};
use crate::types::{Kinds, Site, Type};

const MOST_INLINED_CALLS: usize = 100;
/// WebAssembly allows a function 50,000.
const MOST_LOCALS: usize = 49_000;

impl<'a> Lowering<'a, '_> {
    pub(super) fn closure(
        &mut self,
        name: &'a str,
        parameters: Option<&'a Parameters>,
        body: Body<'a>,
    ) -> Flow<Value<'a>> {
        let plain = parameters.into_iter().flat_map(Parameters::iter_non_variadic_params);
        let defaults = plain
            .map(|it| it.default().map(|it| self.expression(it)).transpose())
            .collect::<Flow<_>>()?;
        let (names, outer) =
            (Rc::new(Names::of_function(parameters, body)), self.context.scope.clone());
        Ok(Static::Function(Closure {
            name,
            site: self.site(),
            parameters,
            defaults,
            body,
            names,
            outer,
            is_cached: false,
        })
        .into())
    }

    pub(super) fn call(
        &mut self,
        callee: &Value<'a>,
        mut arguments: Arguments<'a>,
    ) -> Flow<Value<'a>> {
        match callee.as_static() {
            Some(Static::Function(closure)) if closure.names.is_generator => {
                Ok(self.lazy(Items::Generator(callee.clone(), arguments)))
            }
            Some(Static::Function(closure)) => {
                let result = self.call_closure(closure, arguments, None)?;
                Ok(if closure.is_cached { self.frozen(result) } else { result })
            }
            Some(Static::Builtin(builtin)) if builtin.overloads[0].names.is_generator => {
                Ok(self.lazy(Items::Generator(callee.clone(), arguments)))
            }
            Some(Static::Builtin(builtin)) => self.dispatch(builtin, arguments, None),
            Some(Static::Method(receiver, method)) => {
                arguments.positional.insert(0, receiver.clone());
                self.call(&Static::Builtin(method).into(), arguments)
            }
            Some(Static::ExceptionClass(class)) => {
                arguments
                    .positional
                    .splice(0..0, [self.text(class.name), (class.lineage as i64).into()]);
                self.call_builtin("_exception", arguments)
            }
            Some(Static::Annotation) => Ok(callee.clone()),
            Some(other) => self.refuse_static(other, "can't be called"),
            None => {
                let ty = self.describe(callee);
                self.refuse(format!("{ty} can't be called"))
            }
        }
    }

    /// The same value, which nothing may change.
    pub(super) fn frozen(&mut self, value: Value<'a>) -> Value<'a> {
        if value.is_or_holds_static() {
            return value;
        }
        let data = self.object(&value);
        Data { ty: Type { is_constant: data.ty.shape.is_some(), ..data.ty }, ..data }.into()
    }

    pub(super) fn call_closure(
        &mut self,
        closure: &Closure<'a>,
        mut arguments: Arguments<'a>,
        sink: Option<Sink<'a>>,
    ) -> Flow<Value<'a>> {
        if let Some(parameters) =
            closure.parameters.filter(|it| it.vararg.is_none() && arguments.more.is_some())
        {
            let rest = parameters
                .posonlyargs
                .iter()
                .chain(&parameters.args)
                .skip(arguments.positional.len());
            let needed = rest
                .filter(|it| {
                    it.default.is_none()
                        && arguments.named.iter().all(|(name, _)| it.name() != *name)
                })
                .count();
            let more =
                self.spread_exactly(arguments.more.take().expect("it has been checked"), needed)?;
            arguments.positional.extend(more);
        }
        let Matched { plain, rest } = match arguments.matched(closure.parameters) {
            Ok(matched) => matched,
            Err(why) => return self.refuse(format!("`{}` {why}", closure.name)),
        };
        let plain = plain
            .into_iter()
            .zip(&closure.defaults)
            .filter_map(|(given, default)| given.or(default.clone()));
        let variables = self.parameters(closure.parameters, plain.collect(), rest)?;
        let is_inlined = !closure.outer.is_module()
            || sink.is_some()
            || self.builder.is_of_module
            || self.is_in_library()
            || variables.iter().any(|(_, value)| value.is_or_holds_static());
        if !is_inlined && let Some(result) = self.call_instance(closure, &variables)? {
            return Ok(result);
        }
        let scope =
            Scope::inside(&closure.outer, self.site(), ScopeNames::Own(closure.names.clone()));
        let context = Context { yields_to: sink, ..self.context.entering(scope) };
        self.inline(context, variables, closure.body)
    }

    pub(super) fn inline(
        &mut self,
        mut context: Context<'a>,
        variables: Vec<(&'a str, Value<'a>)>,
        body: Body<'a>,
    ) -> Flow<Value<'a>> {
        if context.inlined_calls > MOST_INLINED_CALLS {
            let hint = "a nested function or a generator can't call itself, and nor can one that computes a constant: write a loop";
            // Each other branch would go as deep again, so nothing more is lowered.
            (self.inferred.nodes, self.error) = (MOST_NODES, None);
            return self.refuse_with("this function can't be recursive", hint);
        }
        let scope = context.scope.id;
        let variables =
            variables.into_iter().map(|(name, value)| (name, Binding { value, is_bound: None }));
        self.builder.state.scopes.insert(scope, Rc::new(variables.collect()));
        let result = self.labelled(|this, end| {
            context.returns_to = Some(end);
            this.within(context, |this| match body {
                Body::Statements(body) => this.statements(body).map(|()| Value::none()),
                Body::Expression(body) => this.expression(body),
            })
        })?;
        // A function or an iterator that it returns may still read its variables.
        if !result.is_or_holds_static() {
            self.builder.state.scopes.remove(&scope);
        }
        Ok(if let Value::Data(data) = result { Data { name: None, ..data }.into() } else { result })
    }

    /// `None` if it has to be inlined.
    fn call_instance(
        &mut self,
        closure: &Closure<'a>,
        variables: &[(&'a str, Value<'a>)],
    ) -> Flow<Option<Value<'a>>> {
        let arguments =
            variables.iter().map(|(_, value)| self.data(value)).collect::<Flow<Vec<_>>>()?;
        // Each level of a recursion may make containers of a new shape, so there those are merged.
        let is_recursive =
            self.lowered.values().any(|it| it.of == closure.site && it.may_raise.is_none());
        let mut site = closure.site;
        for Type { kinds, shape, is_constant, is_lenient } in arguments.iter().map(|it| it.ty) {
            let shape =
                shape.filter(|_| !is_recursive).map(|shape| self.inferred.shapes.root(shape).0 + 1);
            site = site.with(kinds.0).with(shape.unwrap_or(0)).with(is_constant).with(is_lenient);
        }
        let mut instance = self.inferred.instances.remove(&site).unwrap_or_default();
        instance.parameters.resize(arguments.len(), Type::default());
        for (known, argument) in instance.parameters.iter_mut().zip(&arguments) {
            *known = self.inferred.shapes.widened(*known, argument.ty);
        }
        self.inferred.instances.insert(site, instance.clone());
        if instance.returns_static {
            return Ok(None);
        }
        if !self.lowered.contains_key(&site) {
            self.lower_instance(
                closure,
                site,
                variables.iter().map(|(name, _)| *name).zip(&instance.parameters).collect(),
            )?;
        }
        let (Lowered { function, may_raise, .. }, returns) =
            (self.lowered[&site], self.inferred.instances[&site].returns);
        arguments.iter().for_each(|argument| self.push(*argument, Repr::of(argument.ty.kinds)));
        self.builder.function.steps.push(Step::Call(function));
        let result = self.pop(returns, Repr::of(returns.kinds));
        if may_raise != Some(false) {
            self.check_raised();
        }
        if returns.kinds == Kinds::NEVER { self.unreachable() } else { Ok(Some(result.into())) }
    }

    fn lower_instance(
        &mut self,
        closure: &Closure<'a>,
        site: Site,
        parameters: Vec<(&'a str, &Type)>,
    ) -> Flow<()> {
        if self.lowered.values().filter(|it| it.may_raise.is_none()).count() > MOST_INLINED_CALLS {
            return self
                .refuse(format!("functions call one another more than {MOST_INLINED_CALLS} deep"));
        }
        let (function, of) = (self.functions.len(), closure.site);
        self.lowered.insert(site, Lowered { function, of, may_raise: None });
        let reprs = Vec::from_iter(parameters.iter().map(|(_, ty)| Repr::of(ty.kinds)));
        let variable = |((name, ty), index): ((&'a str, &Type), u32)| {
            let local = Local { index, repr: Repr::of(ty.kinds), is_of_module: false };
            (name, Value::from(Data::new(*ty, Operand::Local(local))))
        };
        let variables = parameters.into_iter().zip(0..).map(variable).collect();
        let scope = Scope::inside(&closure.outer, site, ScopeNames::Own(closure.names.clone()));
        let context = Context::new(scope, site, self.context.place);
        let may_raise = self.add_function(&reprs, |this| {
            let result = this.inline(context, variables, closure.body);
            let returns_static = result.as_ref().is_ok_and(Value::is_or_holds_static);
            let result = result.ok().filter(|_| !returns_static).map(|it| this.object(&it));
            let instance = this.inferred.instances.get_mut(&site).expect("the caller has added it");
            instance.returns = this
                .inferred
                .shapes
                .widened(instance.returns, result.map_or(Type::default(), |it| it.ty));
            instance.returns_static = returns_static;
            this.inferred.shapes.has_grown |= returns_static;
            let repr = Repr::of(instance.returns.kinds);
            this.end_function(result, repr, |_| {})
        });
        self.lowered.insert(site, Lowered { function, of, may_raise: Some(may_raise) });
        Ok(())
    }

    /// Lowers the program's next function, which starts with what the modules have defined.
    /// Returns whether it may raise.
    pub(super) fn add_function(
        &mut self,
        parameters: &[Repr],
        lower: impl FnOnce(&mut Self),
    ) -> bool {
        let index = self.functions.len();
        self.functions.push(Function::default());
        let outer =
            std::mem::replace(&mut self.builder, Builder::new(parameters, self.globals.clone()));
        let around = (std::mem::take(&mut self.splits), self.mismatch.take());
        lower(self);
        (self.splits, self.mismatch) = around;
        let Builder { function, may_raise, .. } = std::mem::replace(&mut self.builder, outer);
        self.functions[index] = function;
        may_raise
    }

    /// Returns the result, if the end can be reached. After an exception it runs `on_raise`, and returns zero.
    pub(super) fn end_function(
        &mut self,
        result: Option<Data<'a>>,
        repr: Repr,
        on_raise: impl FnOnce(&mut Self),
    ) {
        if let Some(result) = result {
            self.push(result, repr);
            self.emit([Instruction::Return]);
        }
        self.builder.function.steps.push(Step::End);
        on_raise(self);
        self.emit([repr.zero()]);
        self.builder.function.result = Some(repr);
        if self.builder.function.locals.len() > MOST_LOCALS {
            _ = self.refuse_with::<()>(
                TOO_LARGE,
                "split it into functions, or keep large data in a table",
            );
        }
    }
}
