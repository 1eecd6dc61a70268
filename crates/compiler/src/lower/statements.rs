//! Statements.

use ruff_python_ast::{
    Expr, Operator, Stmt, StmtAssert, StmtFor, StmtFunctionDef, StmtIf, StmtWhile,
};
use ruff_text_size::Ranged;
use skewless_compiler_abi::ExceptionClass;

use super::lowering::{Context, Flow, Lowering};
use super::value::{Static, Value};
use crate::code::Label;
use crate::scopes::Body;

impl<'a> Lowering<'a, '_> {
    pub(super) fn statements(&mut self, statements: &'a [Stmt]) -> Flow<()> {
        statements
            .iter()
            .try_for_each(|statement| self.at(statement, |this| this.statement(statement)))
    }

    fn statement(&mut self, statement: &'a Stmt) -> Flow<()> {
        match statement {
            Stmt::Expr(it) if it.value.is_literal_expr() => Ok(()),
            Stmt::Expr(it) => match &*it.value {
                // It is there for what it does, so its order matters.
                Expr::ListComp(all) => {
                    self.collect("_ordered_list", &all.generators, None, &all.elt).map(drop)
                }
                other => self.expression(other).map(drop),
            },
            Stmt::Assign(it) => {
                let scope = self.context.scope.clone();
                let value = match (&it.targets[..], &scope.names) {
                    ([Expr::Name(name)], Some(names)) if names.is_only_reduced(&name.id) => {
                        let dividend = self.dividend(&it.value)?;
                        if dividend.is_or_holds_static() {
                            // Bad text must raise here.
                            self.binary(Operator::Mod, false, dividend.clone(), 1.into())?;
                        }
                        dividend
                    }
                    _ => self.expression(&it.value)?,
                };
                it.targets.iter().try_for_each(|target| self.assign(target, value.clone()))
            }
            Stmt::AnnAssign(it) => it.value.iter().try_for_each(|value| {
                let value = self.expression(value)?;
                self.assign(&it.target, value)
            }),
            Stmt::AugAssign(it) => self.update(it),
            Stmt::TypeAlias(it) => self.assign(&it.name, Static::Annotation.into()),
            Stmt::Delete(it) => it.targets.iter().try_for_each(|target| self.delete(target)),
            Stmt::If(it) => self.if_statement(it),
            Stmt::While(it) => self.while_statement(it),
            Stmt::For(it) if !it.is_async => self.for_statement(it),
            Stmt::Match(it) => self.match_statement(it),
            Stmt::Break(_) | Stmt::Continue(_) => match self.context.in_loop {
                Some(labels) => self.jump(labels[usize::from(statement.is_continue_stmt())]),
                None => self.refuse("this is outside a loop"),
            },
            Stmt::Return(it) => {
                match (self.optional(it.value.as_deref())?, self.context.returns_to) {
                    (value, Some(end)) => self.jump_with(end, value),
                    (_, None) => self.refuse("`return` is outside a function"),
                }
            }
            Stmt::Raise(it) => self.raise(it),
            Stmt::Try(it) => self.try_statement(it),
            Stmt::Assert(it) => self.assert(it),
            Stmt::Import(it) => self.import_statement(it),
            Stmt::ImportFrom(it) => self.import_from(it),
            Stmt::FunctionDef(it) if !it.is_async => self.define(it),
            Stmt::ClassDef(it) => {
                let class = self.class(it)?;
                self.write(&it.name, Some(class))
            }
            Stmt::Pass(_) | Stmt::Global(_) | Stmt::Nonlocal(_) => Ok(()),
            Stmt::With(_) => self.refuse_with(
                "`with` isn't supported",
                "a transform has no files, locks or warnings, so leave it out, or use `try`",
            ),
            Stmt::For(_) | Stmt::FunctionDef(_) | Stmt::IpyEscapeCommand(_) => self.refuse_with(
                "`async` isn't supported",
                "a transform has nothing to wait for, so leave it out",
            ),
        }
    }

    fn if_statement(&mut self, statement: &'a StmtIf) -> Flow<()> {
        let others = statement.elif_else_clauses.iter().map(|it| (it.test.as_ref(), &it.body));
        self.block(|this, end| {
            [(Some(&*statement.test), &statement.body)].into_iter().chain(others).try_for_each(
                |(test, body)| {
                    this.block(|this, next| {
                        test.iter().try_for_each(|test| this.test(test, false, next))?;
                        this.statements(body)?;
                        this.jump(end)
                    })
                },
            )
        })
    }

    /// One round of a loop.
    fn round(&mut self, body: &'a [Stmt], end: Label) -> Flow<()> {
        self.block(|this, next| {
            let context = Context { in_loop: Some([end, next]), ..this.context.clone() };
            this.within(context, |this| this.statements(body))
        })
    }

    fn while_statement(&mut self, statement: &'a StmtWhile) -> Flow<()> {
        self.block(|this, end| {
            this.block(|this, otherwise| {
                this.repeat(|this| {
                    this.test(&statement.test, false, otherwise)?;
                    this.round(&statement.body, end)
                })
            })?;
            this.statements(&statement.orelse)
        })
    }

    fn for_statement(&mut self, statement: &'a StmtFor) -> Flow<()> {
        let iterable = self.expression(&statement.iter)?;
        self.block(|this, end| {
            this.at(&*statement.iter, |this| {
                this.for_each(&iterable, move |this, item| {
                    this.assign(&statement.target, item)?;
                    this.round(&statement.body, end)
                })
            })?;
            this.statements(&statement.orelse)
        })
    }

    fn assert(&mut self, statement: &'a StmtAssert) -> Flow<()> {
        self.block(|this, end| {
            this.test(&statement.test, true, end)?;
            let Some(message) = &statement.msg else {
                return this.raise_new(ExceptionClass::AssertionError, "");
            };
            let message = this.expression(message)?;
            this.call_builtin("_fail_assertion", [message]).map(drop)
        })
    }

    fn define(&mut self, definition: &'a StmtFunctionDef) -> Flow<()> {
        let decorators = definition.decorator_list.iter().map(|it| self.expression(&it.expression));
        let decorators = decorators.collect::<Flow<Vec<_>>>()?;
        let mut function = self.closure(
            &definition.name,
            Some(&definition.parameters),
            Body::Statements(&definition.body),
        )?;
        for decorator in decorators.iter().rev() {
            function = match decorator.as_static() {
                // The function may never be used.
                Some(Static::Refused(..) | Static::Annotation) => decorator.clone(),
                _ => self.call(decorator, [function].into())?,
            };
        }
        if self.context.scope.is_module() && self.context.place.source.index == 0 {
            self.definitions.insert(definition.start(), function.clone());
        }
        self.write(&definition.name, Some(function))
    }

    /// `None` if it is left out.
    pub(super) fn optional(&mut self, expression: Option<&'a Expr>) -> Flow<Value<'a>> {
        expression.map_or_else(|| Ok(Value::none()), |it| self.expression(it))
    }
}
