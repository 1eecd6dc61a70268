//! `raise` and `try`. The runtime holds the exception in flight, and code looks for one after each
//! call that may raise.

use ruff_python_ast::{ExceptHandler, Expr, Stmt, StmtClassDef, StmtRaise, StmtTry};
use skewless_compiler_abi::ExceptionClass;
use wasm_encoder::Instruction::{I32Const, I32Load, I64Const};

use super::convert::offset;
use super::lowering::{Context, Dead, Flow, Lowering};
use super::state::EXIT;
use super::value::{Class, Static, Value};
use crate::code::{Label, Repr};
use crate::runtime::runtime;
use crate::types::Kind;

impl<'a> Lowering<'a, '_> {
    pub(super) fn check_raised(&mut self) {
        self.emit([I32Const(0), I32Load(offset(runtime().raised))]);
        self.unwind(true);
    }

    fn unwind(&mut self, is_conditional: bool) {
        self.builder.may_raise |= self.context.handler.is_none();
        let moves =
            self.add_edge(self.context.handler.unwrap_or(EXIT), Value::none(), is_conditional);
        let (file, line) = self.context.place.source.line(self.context.place.at);
        let file = self.constants.text(Kind::Str, file.as_bytes());
        self.on_the_way(moves, |this| {
            this.emit([I64Const(file as i64), I64Const(line as i64)]);
            this.call_runtime("locate");
        });
    }

    fn throw<T>(&mut self, exception: &Value<'a>) -> Flow<T> {
        let exception = self.call_builtin("_raised", [exception.clone()])?;
        let exception = self.data(&exception)?;
        self.push(exception, Repr::Boxed);
        self.call_runtime("throw");
        self.unwind(false);
        Err(Dead)
    }

    pub(super) fn raise_new<T>(&mut self, class: ExceptionClass, message: &str) -> Flow<T> {
        let arguments =
            [self.text(class.name()), (class.lineage() as i64).into(), self.text(message)];
        let exception = self.call_builtin("_exception", arguments)?;
        self.throw(&exception)
    }

    pub(super) fn raise(&mut self, statement: &'a StmtRaise) -> Flow<()> {
        let mut exception = match (&statement.exc, self.context.handling.clone()) {
            (Some(written), _) => self.expression(written)?,
            (None, Some(caught)) => caught,
            (None, None) => return self.refuse("a bare `raise` must be inside an `except`"),
        };
        if let Some(Static::ExceptionClass(_)) = exception.as_static() {
            exception = self.call(&exception, [].into())?;
        }
        self.throw(&exception)
    }

    pub(super) fn try_statement(&mut self, statement: &'a StmtTry) -> Flow<()> {
        if statement.is_star {
            return self.refuse("`except*` isn't supported");
        }
        self.finally(&statement.finalbody, &|this| {
            this.block(|this, end| {
                let caught = this.catching(|this, handler| {
                    let is_in_users_try = this.context.is_in_users_try
                        || !(this.is_in_library() || statement.handlers.is_empty());
                    let context =
                        Context { handler: Some(handler), is_in_users_try, ..this.context.clone() };
                    this.within(context, |this| this.statements(&statement.body))?;
                    this.statements(&statement.orelse)?;
                    this.jump(end)
                })?;
                for ExceptHandler::ExceptHandler(handler) in &statement.handlers {
                    this.block(|this, next| {
                        this.skip_unless_caught(&caught, handler.type_.as_deref(), next)?;
                        handler
                            .name
                            .iter()
                            .try_for_each(|name| this.write(name, Some(caught.clone())))?;
                        let context =
                            Context { handling: Some(caught.clone()), ..this.context.clone() };
                        this.within(context, |this| this.statements(&handler.body))?;
                        this.jump(end)
                    })?;
                }
                this.throw(&caught)
            })
        })
    }

    /// Goes on only after `lower` has jumped to its label with an exception, which it gives.
    fn catching(&mut self, lower: impl FnOnce(&mut Self, Label) -> Flow<()>) -> Flow<Value<'a>> {
        self.block(lower)?;
        self.call_builtin("_catch", [])
    }

    fn skip_unless_caught(
        &mut self,
        exception: &Value<'a>,
        classes: Option<&'a Expr>,
        next: Label,
    ) -> Flow<()> {
        let bits = match classes {
            Some(written) => {
                let classes = self.expression(written)?;
                self.at(written, |this| this.class_bits(&classes))?
            }
            None => ExceptionClass::BaseException.bit(),
        };
        let is_caught =
            self.call_builtin("_is_of_class", [exception.clone(), (bits as i64).into()])?;
        let is_caught = self.data(&is_caught)?;
        self.branch(is_caught, false, next)
    }

    fn class_bits(&mut self, classes: &Value<'a>) -> Flow<u64> {
        match (classes, classes.as_static()) {
            (Value::Tuple(tuple), _) => {
                tuple.items.iter().try_fold(0, |all, it| Ok(all | self.class_bits(it)?))
            }
            (_, Some(Static::ExceptionClass(class))) => Ok(class.bit),
            (_, Some(other)) => self.refuse_static(other, "is no class of exceptions"),
            _ => self.refuse("this is no class of exceptions"),
        }
    }

    /// Runs `cleanup` after `body`, with a copy of it on each way out.
    fn finally(&mut self, cleanup: &'a [Stmt], body: &dyn Fn(&mut Self) -> Flow<()>) -> Flow<()> {
        if cleanup.is_empty() {
            return body(self);
        }
        let outer = self.context.clone();
        self.block(|this, end| {
            let caught = this.catching(|this, handler| {
                this.detour(cleanup, outer.returns_to, |this, returns_to| {
                    this.detour(cleanup, outer.in_loop.map(|it| it[0]), |this, breaks_to| {
                        this.detour(cleanup, outer.in_loop.map(|it| it[1]), |this, continues_to| {
                            let in_loop = breaks_to.zip(continues_to).map(Into::into);
                            this.within(
                                Context {
                                    handler: Some(handler),
                                    returns_to,
                                    in_loop,
                                    yields_to: None,
                                    ..outer.clone()
                                },
                                body,
                            )?;
                            this.statements(cleanup)?;
                            this.jump(end)
                        })
                    })
                })
            })?;
            // What can't be caught can't be swallowed by a `return` either.
            this.block(|this, skip| {
                this.skip_unless_caught(&caught, None, skip)?;
                this.statements(cleanup)
            })?;
            this.throw(&caught)
        })
    }

    /// Gives `lower` a label that leads to `to`, by way of `cleanup`.
    fn detour(
        &mut self,
        cleanup: &'a [Stmt],
        to: Option<Label>,
        lower: impl FnOnce(&mut Self, Option<Label>) -> Flow<()>,
    ) -> Flow<()> {
        let Some(to) = to else { return lower(self, None) };
        let value =
            self.labelled(|this, instead| lower(this, Some(instead)).map(|()| Value::none()))?;
        self.statements(cleanup)?;
        self.jump_with(to, value)
    }

    /// Only a class of exceptions with no members can be used.
    pub(super) fn class(&mut self, class: &'a StmtClassDef) -> Flow<Value<'a>> {
        let is_empty = class.body.iter().all(|it| {
            it.is_pass_stmt() || it.as_expr_stmt().is_some_and(|it| it.value.is_literal_expr())
        });
        let bit = 1u64.checked_shl(ExceptionClass::ALL.len() as u32 + self.exception_classes);
        if let ([base], true, Some(bit)) = (class.bases(), is_empty, bit)
            && let Some(Static::ExceptionClass(base)) = self.expression(base)?.as_static()
        {
            self.exception_classes += 1;
            return Ok(Static::ExceptionClass(Class {
                name: &class.name,
                bit,
                lineage: base.lineage | bit,
            })
            .into());
        }
        Ok(Static::Refused(
            format!("a transform can't use the class `{}`", class.name),
            "use functions, tuples and dicts",
        )
        .into())
    }
}
