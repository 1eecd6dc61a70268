//! The type rules of operators and calls.

use super::draft::{Draft, NullIs};
use crate::plan::{Exports, Op, Slot};
use crate::{Column, Error, Kind, List, Result, Signature, Type, Value, convert, format};

/// An argument's slot, or `None` for the literal `null`.
pub(super) type Argument = Option<Slot>;

/// The functions that the compiler has itself.
const BUILT_IN: [&str; 7] = ["coalesce", "if", "ifnull", "nullif", "greatest", "least", "pi"];

impl Draft<'_> {
    pub(super) fn operator(&mut self, op: Op, args: &[Argument]) -> Result<Slot> {
        let fits_all = |ty: &Type| args.iter().all(|&arg| self.cost(arg, *ty).is_some());
        let (common, has_type) = (self.common(args), args.iter().any(Option::is_some));
        let single = common.filter(|ty| ty.item().is_none());
        let (operand, takes) = match op {
            Op::Add | Op::Subtract | Op::Multiply | Op::Remainder | Op::Negate => {
                (common.filter(|ty| ty.is_number()), "numbers")
            }
            Op::Divide => (Some(Type::Float).filter(fits_all), "numbers"),
            Op::And | Op::Or | Op::Not => (Some(Type::Bool).filter(fits_all), "bools"),
            Op::MicrosBetween => (Some(Type::Timestamp).filter(fits_all), "two timestamps"),
            Op::Compare(_) | Op::IsDistinct | Op::In => (single, "single values of one type"),
            Op::Greatest | Op::Least => (single.filter(|_| has_type), "single values of one type"),
            Op::List => (
                common.filter(|ty| (has_type || args.is_empty()) && ty.list().is_some()),
                "numbers or strings",
            ),
            _ => (common.filter(|_| has_type || op == Op::IsNull), "values of one type"),
        };
        let Some(operand) = operand else {
            let name = match op {
                Op::List => "a list".into(),
                Op::MicrosBetween => "`-`".into(),
                _ => format!("`{}`", op.symbol()),
            };
            return Err(Error::definition(format!(
                "{name} takes {takes}, not ({})",
                self.describe(args)
            )));
        };
        let args: Vec<_> =
            args.iter().map(|&arg| self.coerce(arg, operand)).collect::<Result<_>>()?;
        Ok(match op {
            Op::Compare(_) | Op::IsNull | Op::IsDistinct | Op::In => {
                self.step(op, args, Type::Bool)
            }
            Op::MicrosBetween => self.step(op, args, Type::Int),
            Op::List => self.list(args, operand),
            _ => self.step(op, args, operand),
        })
    }

    fn list(&mut self, items: Vec<Slot>, item: Type) -> Slot {
        let ty = item.list().expect("a list holds its items");
        match items.iter().map(|&slot| self.literal_at(slot)).collect::<Option<Vec<_>>>() {
            Some(values) => {
                let items = Column::of(item, values);
                self.literal(Column::of(ty, [Value::List(List::of(&items))]))
            }
            None => self.step(Op::List, items, ty),
        }
    }

    pub(super) fn condition(&mut self, arg: Argument) -> Result<Slot> {
        match arg.map(|slot| self.ty(slot)) {
            None | Some(Type::Bool) => self.coerce(arg, Type::Bool),
            Some(ty) => {
                Err(Error::definition(format!("a condition must be a bool, not {}", ty.a())))
            }
        }
    }

    /// There is one more result than conditions.
    pub(super) fn case(&mut self, conditions: &[Slot], results: &[Argument]) -> Result<Slot> {
        let Some(ty) = self.common(results).filter(|_| results.iter().any(Option::is_some)) else {
            let given = self.describe(results);
            return Err(Error::definition(format!(
                "the results of a `case` or `if` must be of one type, not ({given})"
            )));
        };
        let mut args = Vec::new();
        for (index, &result) in results.iter().enumerate() {
            args.extend(conditions.get(index));
            args.push(self.coerce(result, ty)?);
        }
        Ok(self.step(Op::Case, args, ty))
    }

    pub(super) fn concat(&mut self, args: &[Argument]) -> Result<Slot> {
        let null_is = [0, 1].map(|side| self.empty_texts.get(&args[side]?).copied());
        if null_is.contains(&Some(NullIs::Either)) {
            let error = Error::definition(
                "empty text is null, so `||` can't tell this `''` from a real null",
            );
            return Err(error.hint("if both are to add nothing, write coalesce(…, '')"));
        }
        let op = Op::Concat { takes_null: null_is.map(|it| it.is_some()) };
        if args.iter().flatten().any(|&slot| self.ty(slot).item().is_some()) {
            return Err(Error::definition(format!(
                "`||` takes single values, not ({})",
                self.describe(args)
            )));
        }
        let args =
            args.iter().map(|&arg| self.cast(arg, Type::String, false)).collect::<Result<_>>()?;
        Ok(self.step(op, args, Type::String))
    }

    pub(super) fn cast(&mut self, arg: Argument, to: Type, is_tried: bool) -> Result<Slot> {
        let Some(slot) = arg else { return self.coerce(arg, to) };
        let from = self.ty(slot);
        if self.cost(arg, to).is_some() && (from == to || from != Type::String || !is_tried) {
            return self.coerce(arg, to);
        }
        let is_number = |ty: Type| ty.is_number() || ty == Type::Bool;
        let converts = match (from.item(), to.item()) {
            (Some(_), to) => to.is_some(),
            (None, None) => {
                [from, to].contains(&Type::String) || (is_number(from) && is_number(to))
            }
            (None, Some(_)) => from == Type::String,
        };
        let error = Error::definition(format!("{} can't be cast to {}", from.a(), to.a()));
        match from {
            _ if converts => Ok(self.step(Op::Cast { is_tried }, vec![slot], to)),
            Type::Timestamp => Err(error.hint("`epoch` gives its seconds since 1970")),
            _ => Err(error),
        }
    }

    pub(super) fn call(&mut self, name: &str, is_users: bool, args: &[Argument]) -> Result<Slot> {
        let overloads = overloads(self.exports, name, is_users)?;
        let fitting = overloads
            .iter()
            .filter(|(_, it)| it.parameters.len() == args.len())
            .filter_map(|(op, signature)| {
                let costs =
                    args.iter().zip(&signature.parameters).map(|(&arg, it)| self.cost(arg, it.ty));
                Some(((signature.name != name, costs.sum::<Option<usize>>()?), (op, signature)))
            });
        let Some((_, (op, signature))) = fitting.min_by_key(|(cost, _)| *cost) else {
            let forms: Vec<_> = overloads.iter().map(|(_, it)| format!("`{it}`")).collect();
            let error = Error::definition(format!("`{name}` can't take ({})", self.describe(args)));
            return Err(error.hint(format!("it is {}", forms.join(" or "))));
        };
        let args = args.iter().zip(&signature.parameters).map(|(&arg, it)| self.coerce(arg, it.ty));
        let args = args.collect::<Result<_>>()?;
        Ok(self.step(*op, args, signature.returns))
    }

    /// The type that all of these can be passed as.
    fn common(&self, args: &[Argument]) -> Option<Type> {
        let types = args.iter().flatten().map(|&slot| self.ty(slot));
        types.chain([Type::Int]).find(|ty| args.iter().all(|&arg| self.cost(arg, *ty).is_some()))
    }

    /// What it takes to pass `arg` as a `ty`: nothing, a conversion, or (`None`) too much.
    pub(super) fn cost(&self, arg: Argument, ty: Type) -> Option<usize> {
        let Some(slot) = arg else { return Some(0) };
        match (self.ty(slot), ty) {
            (given, _) if given == ty => Some(0),
            (Type::Int, Type::Float) | (Type::IntList, Type::FloatList) => Some(1),
            (Type::String, Type::Timestamp) => self.literal_at(slot).map(|_| 1),
            // `[]` can be a list of anything.
            _ => match self.literal_at(slot)? {
                Value::List(list) if list.is_empty() => ty.item().map(|_| 1),
                _ => None,
            },
        }
    }

    pub(super) fn coerce(&mut self, arg: Argument, ty: Type) -> Result<Slot> {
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

    pub(super) fn describe(&self, args: &[Argument]) -> String {
        let names: Vec<_> =
            args.iter().map(|arg| arg.map_or("null", |slot| self.ty(slot).name())).collect();
        names.join(", ")
    }
}

/// A user's function hides a standard one, so that a wider standard library breaks no project.
pub(super) fn is_users(all: &[Exports], name: &str) -> bool {
    let own = all.iter().filter(|exports| exports.hash.is_some());
    own.flat_map(|exports| &exports.functions).any(|it| it.name.eq_ignore_ascii_case(name))
}

/// The calls of each function of this name: a user's, or else the standard ones.
pub(super) fn overloads<'a>(
    all: &'a [Exports],
    name: &str,
    is_users: bool,
) -> Result<Vec<(Op, &'a Signature)>> {
    let (mut found, mut modules) = (Vec::new(), Vec::new());
    for (module, exports) in all.iter().enumerate().filter(|(_, it)| it.hash.is_some() == is_users)
    {
        let (functions, before) = (exports.functions.iter().enumerate(), found.len());
        let named = functions.filter(|(_, signature)| signature.name.eq_ignore_ascii_case(name));
        found.extend(named.map(|(function, signature)| (Op::Call { module, function }, signature)));
        modules.extend((found.len() > before).then_some(&exports.module));
    }
    if found.is_empty() {
        let known = all.iter().flat_map(|exports| &exports.functions).map(|it| it.name.as_str());
        let error = Error::definition(format!("there is no function `{name}`"));
        return Err(match instead_of(&name.to_lowercase()) {
            Some(instead) => error.hint(instead),
            None => error
                .hint("`skewless list` shows the functions, and `skewless transform build` builds the project's own")
                .suggest(name, known.chain(BUILT_IN)),
        });
    }
    if is_users && modules.len() > 1 {
        let message =
            format!("the function `{name}` is in several modules: {}", format::names(modules));
        return Err(Error::definition(message).hint("rename one of them"));
    }
    Ok(found)
}

/// What to write for a function that other dialects have.
fn instead_of(name: &str) -> Option<&'static str> {
    Some(match name {
        "now" | "today" | "current_timestamp" | "getdate" => {
            "use the model's `time`, so that a row gives the same value in training"
        }
        "log" => "write `ln` for the natural logarithm, or `log10`",
        "len" | "array_length" | "cardinality" => "write `length` for text, or `size` for a list",
        "date_diff" | "datediff" | "date_sub" => "write `epoch(later - earlier)` for the seconds",
        "date_part" | "datepart" => "write `extract(hour from t)`, or `hour(t)`",
        "dayofweek" | "weekday" | "isodow" => "write `day_of_week(t)`, which is 1 for Monday",
        "to_timestamp" => "write `timestamp '1970-01-01' + interval (seconds) second`",
        "left" => "write `substr(text, 1, n)`",
        "right" => "write `substr(text, -n)`",
        _ => return None,
    })
}
