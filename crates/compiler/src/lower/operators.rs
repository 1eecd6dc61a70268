//! Arithmetic. Each operator is a method in the library.

use ruff_python_ast::{Expr, ExprBinOp, Operator, UnaryOp};

use super::lowering::{Flow, Lowering};
use super::value::{Arguments, Static, Value};
use crate::library::library;
use crate::types::{Kind, Kinds};

/// What is wrong when none of a function's overloads takes these types.
pub fn cannot_take(name: &str, types: &[String]) -> String {
    const OPERATORS: [Operator; 13] = {
        use Operator::*;
        [Add, Sub, Mult, MatMult, Div, Mod, Pow, LShift, RShift, BitOr, BitXor, BitAnd, FloorDiv]
    };
    let symbol = OPERATORS.iter().find(|it| it.dunder() == name).map(Operator::as_str);
    match (name, types) {
        (_, [result]) if name.starts_with("__returns_") => {
            format!(
                "it is declared to give `{}`, but it gives {result}",
                name["__returns_".len()..].trim_end_matches('_')
            )
        }
        ("__len__", [only]) => format!("{only} has no length"),
        ("__iter__", [only]) => format!("{only} can't be iterated over"),
        ("__lt__" | "__le__" | "__gt__" | "__ge__", [a, b]) => {
            format!("{a} and {b} can't be put in order")
        }
        ("__contains__", [container, item]) => format!("`in` can't look for {item} in {container}"),
        ("__getitem__", [container, key]) => format!("{container} can't be indexed by {key}"),
        ("__getslice__", [container, ..]) => format!("{container} can't be sliced like this"),
        ("__setitem__" | "__setslice__" | "__delitem__" | "__delslice__", [container, ..]) => {
            format!("{container} can't be changed like this")
        }
        ("__abs__" | "__round__", [first, ..]) => format!("{first} is no number"),
        _ if symbol.is_none() && name.starts_with('_') => {
            format!("this can't take {}", types.join(" and "))
        }
        _ => format!(
            "`{}` can't take {}",
            symbol.map_or(name.replace("__", "."), Into::into),
            types.join(" and ")
        ),
    }
}

fn folded(operator: Operator, a: i128, b: i128) -> Option<i128> {
    match operator {
        Operator::Add => a.checked_add(b),
        Operator::Sub => a.checked_sub(b),
        Operator::Mult => a.checked_mul(b),
        Operator::Pow => a.checked_pow(b.try_into().ok()?),
        Operator::LShift => a.checked_mul(2i128.checked_pow(b.try_into().ok()?)?),
        _ => None,
    }
}

impl<'a> Lowering<'a, '_> {
    pub(super) fn arithmetic(&mut self, written: &'a ExprBinOp) -> Flow<Value<'a>> {
        if let Some(result) = self.reduced(written).filter(|_| !self.is_in_library()) {
            return self.reduce(result, &written.right);
        }
        if let Some(int) = wide_constant(written).and_then(|it| i64::try_from(it).ok()) {
            return Ok(int.into());
        }
        let left = if written.op == Operator::Mod {
            self.dividend(&written.left)
        } else {
            self.expression(&written.left)
        };
        let (left, right) = (left?, self.expression(&written.right)?);
        self.binary(written.op, false, left, right)
    }

    pub(super) fn binary(
        &mut self,
        operator: Operator,
        is_in_place: bool,
        left: Value<'a>,
        right: Value<'a>,
    ) -> Flow<Value<'a>> {
        let constant = left
            .as_int()
            .zip(right.as_int())
            .and_then(|(a, b)| folded(operator, a.into(), b.into()));
        if let Some(int) = constant.and_then(|it| i64::try_from(it).ok()) {
            return Ok(int.into());
        }
        if let (Operator::Mod, Value::Tuple(parts), true) =
            (operator, &left, left.is_or_holds_static())
        {
            let positional = parts.items.iter().cloned().chain([right]).collect();
            return self
                .call_builtin("_int_modulo", Arguments { positional, ..Arguments::default() });
        }
        // `int | float`, for `isinstance`.
        let is_type = |value: &Value<'a>| {
            value.is_or_holds_static()
                && !matches!(value.as_static(), Some(Static::Iterator(_) | Static::Refused(..)))
        };
        if operator == Operator::BitOr && (is_type(&left) || is_type(&right)) {
            return Ok(Value::tuple(self.site(), vec![left, right]));
        }
        let in_place = Some(operator.in_place_dunder())
            .filter(|name| is_in_place && library().method(name).is_some());
        self.call_method(in_place.unwrap_or(operator.dunder()), [left, right])
    }

    /// Hashes take the remainder, or the low bits, of a number that needs more than 64 bits. For
    /// those, this gives the library's function that needs no such number, and its first operands.
    fn reduced(&self, written: &'a ExprBinOp) -> Option<(&'static str, Vec<&'a Expr>)> {
        let factors = |it: &'a Expr| {
            it.as_bin_op_expr()
                .filter(|it| it.op == Operator::Mult)
                .map(|it| [&*it.left, &it.right])
        };
        let operands = match &*written.left {
            Expr::BinOp(sum) if sum.op == Operator::Add => {
                factors(&sum.left)?.into_iter().chain([&*sum.right]).collect()
            }
            product => factors(product)?.to_vec(),
        };
        match written.op {
            Operator::Mod => Some(("_modulo_of_product", operands)),
            Operator::BitAnd => Some(("_mask_of_product", operands)),
            _ => None,
        }
    }

    /// A value of which only remainders are taken. An int that is read from text or bytes may then
    /// have any size, since it stays a tuple of the function that reads it and that one's arguments.
    pub(super) fn dividend(&mut self, written: &'a Expr) -> Flow<Value<'a>> {
        let Expr::Call(call) = written else { return self.expression(written) };
        if self.is_in_library() {
            return self.expression(written);
        }
        self.at(written, |this| {
            let callee = this.expression(&call.func)?;
            let arguments = this.arguments(&call.arguments)?;
            let reads_int = matches!(callee.as_static(), Some(Static::Builtin(it)) if ["int", "int__from_bytes"].contains(&it.name));
            let is_text = |it: &Value<'a>| this.kinds(it).meets(Kinds::of([Kind::Str, Kind::Bytes]));
            let is_plain = arguments.named.iter().all(|(name, _)| ["base", "byteorder"].contains(name));
            if !(reads_int && is_plain && arguments.more.is_none() && arguments.positional.first().is_some_and(is_text)) {
                return this.call(&callee, arguments);
            }
            let parts = [callee].into_iter().chain(arguments.all().cloned()).collect();
            Ok(Value::tuple(this.site(), parts))
        })
    }

    fn reduce(
        &mut self,
        (function, operands): (&str, Vec<&'a Expr>),
        by: &'a Expr,
    ) -> Flow<Value<'a>> {
        let positional =
            operands.into_iter().chain([by]).map(|it| self.expression(it)).collect::<Flow<_>>()?;
        self.call_builtin(function, Arguments { positional, ..Arguments::default() })
    }

    pub(super) fn unary(&mut self, operator: UnaryOp, operand: &'a Expr) -> Flow<Value<'a>> {
        let operand = self.expression(operand)?;
        let name = match operator {
            UnaryOp::Not => return self.truth(&operand).map(|truth| self.negated(truth).into()),
            UnaryOp::USub => "__neg__",
            UnaryOp::UAdd => "__pos__",
            UnaryOp::Invert => "__invert__",
        };
        self.call_method(name, [operand])
    }
}

/// The value of `2**63 - 1` or the like, whose parts needn't fit in 64 bits.
fn wide_constant(written: &ExprBinOp) -> Option<i128> {
    let value = |it: &Expr| match it {
        Expr::BinOp(inner) if inner.left.is_number_literal_expr() => wide_constant(inner),
        _ => Some(it.as_number_literal_expr()?.value.as_int()?.as_u64()?.into()),
    };
    folded(written.op, value(&written.left)?, value(&written.right)?)
}
