//! `match`.

use ruff_python_ast::{CmpOp, Pattern, Singleton, StmtMatch};

use super::lowering::{Flow, Lowering};
use super::value::Value;
use crate::code::Label;

impl<'a> Lowering<'a, '_> {
    pub(super) fn match_statement(&mut self, statement: &'a StmtMatch) -> Flow<()> {
        let subject = self.expression(&statement.subject)?;
        self.block(|this, end| {
            statement.cases.iter().try_for_each(|case| {
                this.block(|this, next| {
                    this.pattern(&case.pattern, &subject, next)?;
                    case.guard.iter().try_for_each(|guard| this.test(guard, false, next))?;
                    this.statements(&case.body)?;
                    this.jump(end)
                })
            })
        })
    }

    /// Jumps to `next` unless it matches.
    fn pattern(&mut self, pattern: &'a Pattern, subject: &Value<'a>, next: Label) -> Flow<()> {
        self.at(pattern, |this| match pattern {
            Pattern::MatchValue(it) => {
                let value = this.expression(&it.value)?;
                this.test_comparison(CmpOp::Eq, subject.clone(), value, false, next)
            }
            Pattern::MatchSingleton(it) => {
                let value = if it.value == Singleton::None {
                    Value::none()
                } else {
                    (it.value == Singleton::True).into()
                };
                this.test_comparison(CmpOp::Is, subject.clone(), value, false, next)
            }
            Pattern::MatchAs(it) => {
                it.pattern.iter().try_for_each(|inner| this.pattern(inner, subject, next))?;
                it.name.iter().try_for_each(|name| this.write(name, Some(subject.clone())))
            }
            Pattern::MatchStar(it) => {
                it.name.iter().try_for_each(|name| this.write(name, Some(subject.clone())))
            }
            Pattern::MatchOr(it) => this.block(|this, matched| {
                for choice in &it.patterns {
                    this.block(|this, other| {
                        this.pattern(choice, subject, other).and_then(|()| this.jump(matched))
                    })?;
                }
                this.jump(next)
            }),
            Pattern::MatchSequence(it) => {
                let (count, star) =
                    (it.patterns.len(), it.patterns.iter().position(Pattern::is_match_star));
                let plain = count as i64 - i64::from(star.is_some());
                let is_sequence = this.call_builtin("_is_sequence", [subject.clone()])?;
                this.test_value(&is_sequence, false, next)?;
                let length = this.call_builtin("len", [subject.clone()])?;
                this.test_comparison(
                    if star.is_some() { CmpOp::GtE } else { CmpOp::Eq },
                    length,
                    plain.into(),
                    false,
                    next,
                )?;
                let items = this.unpack(subject.clone(), count, star)?;
                it.patterns
                    .iter()
                    .zip(&items)
                    .try_for_each(|(inner, item)| this.pattern(inner, item, next))
            }
            Pattern::MatchClass(it) => {
                let class = this.expression(&it.cls)?;
                let is_instance = this.call_builtin("isinstance", [subject.clone(), class])?;
                this.test_value(&is_instance, false, next)?;
                it.arguments
                    .patterns
                    .iter()
                    .try_for_each(|inner| this.pattern(inner, subject, next))?;
                it.arguments.keywords.iter().try_for_each(|keyword| {
                    let attribute = this.attribute(subject, &keyword.attr)?;
                    this.pattern(&keyword.pattern, &attribute, next)
                })
            }
            Pattern::MatchMapping(_) => {
                this.refuse_with("a dict can't be a pattern", "use `if` and `.get`")
            }
        })
    }
}
