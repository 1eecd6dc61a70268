//! The type rules of operators and calls.

use super::draft::Draft;
use crate::plan::step::symbol;
use crate::plan::{Exports, Op, Slot};
use crate::{Column, Error, Kind, Result, Type, Value, convert, format};

/// An argument's slot, or `None` for the literal `null`.
type Argument = Option<Slot>;

impl Draft<'_> {
    pub(super) fn operator(&mut self, op: Op, args: &[Argument]) -> Result<Slot> {
        let types = || args.iter().flatten().map(|&slot| self.ty(slot));
        let fits_all = |ty: &Type| args.iter().all(|&arg| self.cost(arg, *ty).is_some());
        let common = types().chain([Type::Int]).find(fits_all);
        let (operand, takes) = match op {
            Op::Add | Op::Subtract | Op::Multiply | Op::Negate => {
                (common.filter(|ty| ty.is_number()), "numbers")
            }
            Op::Divide => (Some(Type::Float).filter(fits_all), "numbers"),
            Op::And | Op::Or | Op::Not => (Some(Type::Bool).filter(fits_all), "bools"),
            Op::Compare(_) => {
                (common.filter(|ty| ty.item().is_none()), "single values of one type")
            }
            _ => (
                common.filter(|_| types().next().is_some() || op == Op::IsNull),
                "values of one type",
            ),
        };
        let Some(operand) = operand else {
            let error = Error::definition(format!(
                "`{}` takes {takes}, not ({})",
                symbol(op),
                self.describe(args)
            ));
            let subtracts_times = op == Op::Subtract && common == Some(Type::Timestamp);
            return Err(if subtracts_times {
                error.hint("use `seconds_between(from, to)`")
            } else {
                error
            });
        };
        let args = args.iter().map(|&arg| self.coerce(arg, operand)).collect::<Result<_>>()?;
        Ok(self.step(
            op,
            args,
            if matches!(op, Op::Compare(_) | Op::IsNull) { Type::Bool } else { operand },
        ))
    }

    pub(super) fn call(&mut self, name: &str, args: &[Argument]) -> Result<Slot> {
        let (module, exports) = module_of(self.exports, name)?;
        let overloads = || {
            exports
                .functions
                .iter()
                .enumerate()
                .filter(|(_, signature)| signature.name.eq_ignore_ascii_case(name))
        };
        let fitting = overloads()
            .filter(|(_, signature)| signature.parameters.len() == args.len())
            .filter_map(|(index, signature)| {
                let costs = args
                    .iter()
                    .zip(&signature.parameters)
                    .map(|(&arg, parameter)| self.cost(arg, parameter.ty));
                Some(((signature.name != name, costs.sum::<Option<usize>>()?), index))
            });
        let Some((_, function)) = fitting.min() else {
            let forms: Vec<_> =
                overloads().map(|(_, signature)| format!("`{signature}`")).collect();
            let error = Error::definition(format!("`{name}` can't take ({})", self.describe(args)));
            return Err(error.hint(format!("it is {}", forms.join(" or "))));
        };
        let signature = &exports.functions[function];
        let args = args
            .iter()
            .zip(&signature.parameters)
            .map(|(&arg, parameter)| self.coerce(arg, parameter.ty));
        let args = args.collect::<Result<_>>()?;
        Ok(self.step(Op::Call { module, function }, args, signature.returns))
    }

    /// What it takes to pass `arg` as a `ty`: nothing, a conversion, or (`None`) too much.
    fn cost(&self, arg: Argument, ty: Type) -> Option<usize> {
        let Some(slot) = arg else { return Some(0) };
        match (self.ty(slot), ty) {
            (given, _) if given == ty => Some(0),
            (Type::Int, Type::Float) | (Type::IntList, Type::FloatList) => Some(1),
            (Type::String, Type::Timestamp) => self.literal_at(slot).map(|_| 1),
            _ => None,
        }
    }

    fn coerce(&mut self, arg: Argument, ty: Type) -> Result<Slot> {
        let literal = match arg {
            Some(slot) if self.ty(slot) == ty => return Ok(slot),
            Some(slot) => match self.literal_at(slot) {
                Some(value) => value,
                None => return Ok(self.step(Op::Widen, vec![slot], ty)),
            },
            None => Value::Null,
        };
        let mut converted = Column::new(ty);
        convert::push_value(&mut converted, literal)
            .map_err(|error| error.bare().with_kind(Kind::Definition))?;
        Ok(self.literal(converted))
    }

    fn literal_at(&self, slot: Slot) -> Option<Value<'_>> {
        let index = self.plan.literals.binary_search_by_key(&slot, |(slot, _)| *slot).ok()?;
        Some(self.plan.literals[index].1.get(0))
    }

    fn describe(&self, args: &[Argument]) -> String {
        let names: Vec<_> =
            args.iter().map(|arg| arg.map_or("null", |slot| self.ty(slot).name())).collect();
        names.join(", ")
    }
}

/// A user's function hides a standard one, so that a wider standard library breaks no project.
pub(super) fn module_of<'a>(all: &'a [Exports], name: &str) -> Result<(usize, &'a Exports)> {
    let has = |exports: &Exports| {
        exports.functions.iter().any(|function| function.name.eq_ignore_ascii_case(name))
    };
    let (own, standard): (Vec<_>, Vec<_>) = all
        .iter()
        .enumerate()
        .filter(|(_, exports)| has(exports))
        .partition(|(_, exports)| exports.hash.is_some());
    match if own.is_empty() { &standard[..] } else { &own[..] } {
        [only] => Ok(*only),
        [] => {
            let known = all
                .iter()
                .flat_map(|exports| &exports.functions)
                .map(|function| function.name.as_str());
            Err(Error::definition(format!("there is no function `{name}`"))
                    .hint("`skewless list` shows the functions, and `skewless transform build` builds the project's own")
                    .suggest(name, known.chain(["coalesce"])))
        }
        several => {
            let modules = format::names(several.iter().map(|(_, exports)| &exports.module));
            Err(Error::definition(format!(
                "the function `{name}` is in several modules: {modules}"
            ))
            .hint("rename one of them"))
        }
    }
}
