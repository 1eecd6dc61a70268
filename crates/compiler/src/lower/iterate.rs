//! Iteration. An iterator is no object: it is inlined where it is used, with that code in place of
//! each of its `yield`s.

use std::rc::Rc;

use ruff_python_ast::{Comprehension, Expr};

use super::lowering::{Context, Flow, Lowering, Sink};
use super::scope::{Scope, ScopeNames};
use super::value::{Clauses, Items, Lazy, Static, Value};
use crate::library::library;
use crate::scopes::Names;

/// A loop over a longer tuple isn't written out.
const MOST_UNROLLED: usize = 4;
const MOST_CLAUSES: usize = 20;

impl<'a> Lowering<'a, '_> {
    pub(super) fn lazy(&mut self, items: Items<'a>) -> Value<'a> {
        let made_in = (self.builder.is_of_module, self.builder.open_loops.clone());
        Static::Iterator(Lazy { site: self.site(), made_in, items }).into()
    }

    /// As in Python, only its first iterable is evaluated now.
    pub(super) fn comprehension(
        &mut self,
        clauses: &'a [Comprehension],
        key: Option<&'a Expr>,
        item: &'a Expr,
    ) -> Flow<Value<'a>> {
        if clauses.len() > MOST_CLAUSES {
            return self.refuse(format!("a comprehension may have at most {MOST_CLAUSES} `for`s"));
        }
        let (first, outer) = (self.expression(&clauses[0].iter)?, self.context.scope.clone());
        Ok(self.lazy(Items::Comprehension(Clauses { clauses, key, item, outer }, first)))
    }

    pub(super) fn for_each(
        &mut self,
        iterable: &Value<'a>,
        body: impl Fn(&mut Lowering<'a, '_>, Value<'a>) -> Flow<()> + 'a,
    ) -> Flow<()> {
        let (own, unordered_loops) = (self.context.clone(), self.unordered_loops);
        let sink: Sink<'a> = Rc::new(move |this, item| {
            let path = own.path.with(this.site());
            this.within(Context { path, ..own.clone() }, |this| {
                if this.unordered_loops > unordered_loops {
                    own.was_unordered.set(true);
                    if !own.takes_any_order {
                        return this.refuse_set_order();
                    }
                }
                body(this, item)
            })
        });
        match (iterable, iterable.as_static()) {
            (_, Some(Static::Iterator(lazy))) => self.run(lazy, sink),
            (Value::Tuple(tuple), _)
                if tuple.items.len() <= MOST_UNROLLED || iterable.is_or_holds_static() =>
            {
                tuple.items.iter().try_for_each(|item| sink(self, item.clone()))
            }
            _ => {
                let object = if let Value::Tuple(_) = iterable {
                    self.object(iterable).into()
                } else {
                    iterable.clone()
                };
                self.dispatch(
                    library().method("__iter__").expect("the library has it"),
                    [object].into(),
                    Some(sink),
                )
                .map(drop)
            }
        }
    }

    pub(super) fn refuse_set_order<T>(&mut self) -> Flow<T> {
        self.refuse_with(
            "this depends on the order of a set, which differs from run to run",
            "put `sorted(…)` with no key around the set itself",
        )
    }

    fn run(&mut self, lazy: &Lazy<'a>, sink: Sink<'a>) -> Flow<()> {
        let (is_of_module, open_loops) = &lazy.made_in;
        let is_first_use = Rc::make_mut(&mut self.builder.state.spent).insert(lazy.site);
        if !is_first_use
            || *is_of_module != self.builder.is_of_module
            || !open_loops.starts_with(&self.builder.open_loops)
        {
            return self.refuse_with(
                "an iterator may be used more than once here",
                "make a `list(…)` of it",
            );
        }
        match &lazy.items {
            Items::Unrolled(items) => items.iter().try_for_each(|item| sink(self, item.clone())),
            Items::Generator(function, arguments) => match function.as_static() {
                Some(Static::Function(closure)) => {
                    self.call_closure(closure, arguments.clone(), Some(sink)).map(drop)
                }
                Some(Static::Builtin(builtin)) => {
                    self.dispatch(builtin, arguments.clone(), Some(sink)).map(drop)
                }
                _ => unreachable!("only those are generators"),
            },
            Items::Comprehension(clauses, first) => {
                let names = ScopeNames::Own(Rc::new(Names::of_comprehension(clauses.clauses)));
                let scope = Scope::inside(&clauses.outer, self.site(), names);
                // Whatever gets its items sees for itself that they came from a set.
                let context = Context {
                    yields_to: Some(sink),
                    takes_any_order: true,
                    ..self.context.entering(scope.clone())
                };
                self.builder.state.scopes.insert(scope.id, Rc::default());
                self.within(context, |this| this.clause(clauses.clone(), first))?;
                self.builder.state.scopes.remove(&scope.id);
                Ok(())
            }
        }
    }

    /// Runs the first of the clauses over `iterable`, and the rest inside it.
    fn clause(&mut self, all: Clauses<'a>, iterable: &Value<'a>) -> Flow<()> {
        let (clause, inner) = all.clauses.split_first().expect("a comprehension has one");
        self.at(&clause.iter, |this| {
            this.for_each(iterable, move |this, item| {
                this.block(|this, skip| {
                    this.assign(&clause.target, item)?;
                    clause
                        .ifs
                        .iter()
                        .try_for_each(|condition| this.test(condition, false, skip))?;
                    if let Some(next) = inner.first() {
                        let iterable = this.expression(&next.iter)?;
                        return this.clause(Clauses { clauses: inner, ..all.clone() }, &iterable);
                    }
                    let key = all.key.map(|key| this.expression(key)).transpose()?;
                    let item = this.expression(all.item)?;
                    let item = if let Some(key) = key {
                        Value::tuple(this.site(), vec![key, item])
                    } else {
                        item
                    };
                    this.yield_item(item)
                })
            })
        })
    }

    pub(super) fn yield_item(&mut self, item: Value<'a>) -> Flow<()> {
        match self.context.yields_to.clone() {
            Some(sink) => sink(self, item),
            None => self
                .refuse("`yield` can't be outside a function, or in a `try` that has a `finally`"),
        }
    }
}
