//! Compiles an expression's tree. The steps of a branch are guarded, so that they can fail only the
//! rows that take it.

use super::draft::{Draft, Guard, NullIs};
use super::expression::{DEEPEST, Expression, Form};
use super::intervals::Term;
use super::operators::{Argument, is_users};
use crate::plan::{Comparison, Op, Slot, Test};
use crate::{Column, Error, Result, Type, Value};

/// What gives an expression's names their slots.
pub(super) trait Scope<'a> {
    fn draft(&mut self) -> &mut Draft<'a>;

    fn slot_of(&mut self, name: &str, path: &[&str]) -> Result<Slot>;

    /// Makes an error one about the definition at `path`.
    fn blame(&self, path: &[&str], error: Error) -> Error;

    /// False for the definitions in a bundle, which must go on compiling as they did.
    fn is_written(&self) -> bool;
}

/// The definition at `path`, while it is compiled.
pub(super) struct Forms<'s, S> {
    pub scope: &'s mut S,
    pub path: &'s [&'s str],
}

const EQUAL: Op = Op::Compare(Comparison::Equal);

impl<'a, S: Scope<'a>> Forms<'_, S> {
    pub fn value(&mut self, expression: &Expression) -> Result<Argument> {
        let term = self.term(expression)?;
        self.with_draft(|_| term.value())
    }

    fn term(&mut self, expression: &Expression) -> Result<Term> {
        let slot = match expression {
            Expression::Null => return Ok(Term::Value(None)),
            Expression::Literal(value) => {
                let draft = self.scope.draft();
                let slot = draft.literal(value.clone());
                draft
                    .empty_texts
                    .extend(expression.is_empty_text().then_some((slot, NullIs::EmptyText)));
                slot
            }
            Expression::Name(name) => {
                // A named value is the same wherever it is read, so it belongs to no branch.
                let guards = std::mem::take(&mut self.scope.draft().guards);
                let slot = self.scope.slot_of(name, self.path)?;
                self.scope.draft().guards = guards;
                slot
            }
            Expression::Apply { form, args, .. } => {
                let outer = self.scope.draft().guards.len();
                self.scope.draft().depth += 1;
                if self.scope.draft().depth > DEEPEST {
                    return Err(
                        self.refuse(format!("definitions are nested more than {DEEPEST} deep"))
                    );
                }
                let term = self.apply(form, args)?;
                self.scope.draft().depth -= 1;
                self.scope.draft().guards.truncate(outer);
                return Ok(term);
            }
        };
        Ok(Term::Value(Some(slot)))
    }

    fn apply(&mut self, form: &Form, args: &[Expression]) -> Result<Term> {
        let slot = match form {
            Form::Operator(op @ (Op::And | Op::Or | Op::Coalesce)) => {
                self.until_settled(*op, args)?
            }
            Form::Operator(op) => {
                let terms = args.iter().map(|arg| self.term(arg)).collect::<Result<Vec<_>>>()?;
                return self.operator(*op, &terms);
            }
            Form::Call(name) => self.call(name, args)?,
            Form::Standard(name) => self.function(name, false, args)?,
            Form::Case => self.case(None, args)?,
            Form::CaseOf => {
                let subject = self.term(&args[0])?;
                self.case(Some(subject), &args[1..])?
            }
            Form::Between => self.between(args)?,
            Form::Concat => {
                let values = self.values(args)?;
                self.with_draft(|draft| draft.concat(&values))?
            }
            Form::Cast { to, is_tried } => {
                let value = self.value(&args[0])?;
                self.with_draft(|draft| draft.cast(value, *to, *is_tried))?
            }
            Form::Interval(interval) => {
                let count = self.value(&args[0])?;
                return self.with_draft(|draft| draft.interval(*interval, count));
            }
        };
        Ok(Term::Value(Some(slot)))
    }

    /// Each argument is needed only if those before it haven't settled the result.
    fn until_settled(&mut self, op: Op, args: &[Expression]) -> Result<Slot> {
        let test = match op {
            Op::And => Test::NotFalse,
            Op::Or => Test::NotTrue,
            _ => Test::Null,
        };
        let mut values = Vec::new();
        for arg in args {
            let value = self.value(arg)?;
            self.scope.draft().guards.extend(value.map(|slot| Guard::new(slot, test)));
            values.push(value);
        }
        self.with_draft(|draft| draft.operator(op, &values))
    }

    fn case(&mut self, subject: Option<Term>, args: &[Expression]) -> Result<Slot> {
        let (branches, otherwise) = args.as_chunks();
        let (mut conditions, mut results) = (Vec::new(), Vec::new());
        for [condition, result] in branches {
            let mut term = self.term(condition)?;
            if let Some(subject) = subject {
                term = self.operator(EQUAL, &[subject, term])?;
            }
            let slot = self.with_draft(|draft| draft.condition(term.value()?))?;
            self.scope.draft().guards.push(Guard::new(slot, Test::True));
            results.push(self.value(result)?);
            self.scope.draft().guards.pop();
            self.scope.draft().guards.push(Guard::new(slot, Test::NotTrue));
            conditions.push(slot);
        }
        results.push(self.value(&otherwise[0])?);
        self.with_draft(|draft| draft.case(&conditions, &results))
    }

    fn between(&mut self, args: &[Expression]) -> Result<Slot> {
        let (value, mut tests) = (self.term(&args[0])?, Vec::new());
        for (comparison, bound) in
            [Comparison::GreaterOrEqual, Comparison::LessOrEqual].iter().zip(&args[1..])
        {
            let bound = self.term(bound)?;
            let test = self.operator(Op::Compare(*comparison), &[value, bound])?.value()?;
            self.scope.draft().guards.extend(test.map(|slot| Guard::new(slot, Test::NotFalse)));
            tests.push(test);
        }
        self.with_draft(|draft| draft.operator(Op::And, &tests))
    }

    /// Some functions take values of any type, or leave an argument alone, which no module's can.
    fn call(&mut self, name: &str, args: &[Expression]) -> Result<Slot> {
        if is_users(self.scope.draft().exports, name) {
            return self.function(name, true, args);
        }
        match (&*name.to_lowercase(), args.len()) {
            ("if", 3) => self.case(None, args),
            ("ifnull", 2) => self.until_settled(Op::Coalesce, args),
            ("nullif", 2) => {
                let values = self.values(args)?;
                self.with_draft(|draft| {
                    let is_equal = draft.operator(EQUAL, &values)?;
                    draft.case(&[is_equal], &[None, values[0]])
                })
            }
            (name @ ("greatest" | "least"), 1..) => {
                let values = self.values(args)?;
                let op = if name == "least" { Op::Least } else { Op::Greatest };
                self.with_draft(|draft| draft.operator(op, &values))
            }
            ("pi", 0) => {
                let pi = Column::of(Type::Float, [Value::Float(std::f64::consts::PI)]);
                Ok(self.scope.draft().literal(pi))
            }
            ("if", _) => Err(self.refuse("`if` takes a condition and two results".into())),
            ("ifnull" | "nullif", _) => Err(self.refuse(format!("`{name}` takes two values"))),
            ("replace", 3) if args[2].is_empty_text() => self.function(name, false, &args[..2]),
            ("power", _) => self.function("pow", false, args),
            ("ceiling", _) => self.function("ceil", false, args),
            ("substring", _) => self.function("substr", false, args),
            _ => self.function(name, false, args),
        }
    }

    fn function(&mut self, name: &str, is_users: bool, args: &[Expression]) -> Result<Slot> {
        let terms = args.iter().map(|arg| self.term(arg)).collect::<Result<Vec<_>>>()?;
        if !is_users {
            self.refuse_empty_text(name, &terms)?;
        }
        self.with_draft(|draft| match terms[..] {
            [Term::Interval(parts)] if name.eq_ignore_ascii_case("epoch") => {
                draft.seconds_of(parts)
            }
            _ => {
                let values = terms.iter().map(|term| term.value()).collect::<Result<Vec<_>>>()?;
                draft.call(name, is_users, &values)
            }
        })
    }

    fn values(&mut self, args: &[Expression]) -> Result<Vec<Argument>> {
        args.iter().map(|arg| self.value(arg)).collect()
    }

    fn operator(&mut self, op: Op, terms: &[Term]) -> Result<Term> {
        if matches!(op, Op::Compare(_) | Op::In) {
            self.refuse_empty_text(op.symbol(), terms)?;
        }
        self.with_draft(|draft| draft.apply(op, terms))
    }

    /// In SQL, `coalesce(name, '') <> 'x'` keeps the rows with no name. Here it would drop them.
    fn refuse_empty_text(&mut self, operation: &str, terms: &[Term]) -> Result<()> {
        let empty = &self.scope.draft().empty_texts;
        let may_be_empty =
            |term: &Term| matches!(term, Term::Value(Some(slot)) if empty.contains_key(slot));
        if terms.iter().any(may_be_empty) && self.scope.is_written() {
            let error = self
                .refuse(format!("empty text is null, so `{operation}` would give null for `''`"));
            return Err(error.hint("leave out the `''`, and use `is null`, `is distinct from`, or `coalesce` around the result"));
        }
        Ok(())
    }

    fn with_draft<T>(&mut self, add: impl FnOnce(&mut Draft<'a>) -> Result<T>) -> Result<T> {
        add(self.scope.draft()).map_err(|error| self.scope.blame(self.path, error))
    }

    fn refuse(&self, message: String) -> Error {
        self.scope.blame(self.path, Error::definition(message))
    }
}

impl Draft<'_> {
    fn apply(&mut self, op: Op, terms: &[Term]) -> Result<Term> {
        if let Some(term) = self.interval_operator(op, terms)? {
            return Ok(term);
        }
        let values = terms.iter().map(|term| term.value()).collect::<Result<Vec<_>>>()?;
        Ok(Term::Value(Some(self.operator(op, &values)?)))
    }
}
