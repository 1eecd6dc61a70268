//! The operators of expressions. Each is exact, or rounded as IEEE 754 says, on every machine.

use std::cmp::Ordering;

use skewless_core::plan::{Comparison, Op};
use skewless_core::{Column, Data, Error, Result, Value, convert};

pub(super) fn apply<'a>(
    op: Op,
    args: impl Iterator<Item = &'a Column> + Clone,
    rows: usize,
    out: &mut Column,
) -> Result<()> {
    let mut first_two = args.clone();
    let a = first_two.next().expect("every operator has an argument");
    let b = first_two.next().unwrap_or(a);
    out.clear();
    match (op, a.data(), b.data()) {
        (Op::Add, Data::Float(x), Data::Float(y)) => floats((x, a), (y, b), out, |x, y| x + y),
        (Op::Subtract, Data::Float(x), Data::Float(y)) => floats((x, a), (y, b), out, |x, y| x - y),
        (Op::Multiply, Data::Float(x), Data::Float(y)) => floats((x, a), (y, b), out, |x, y| x * y),
        (Op::Negate, Data::Float(x), Data::Float(y)) => floats((x, a), (y, b), out, |x, _| -x),
        (Op::Divide, Data::Float(x), Data::Float(y)) => {
            floats((x, a), (y, b), out, |x, y| if y == 0.0 { f64::NAN } else { x / y })
        }
        (Op::Widen, Data::Int(x), _) => {
            out.extend_floats(x.iter().zip(a.valid()).map(|(&x, &valid)| (x as f64, valid)))
        }
        (Op::Widen, ..) => a.iter().try_for_each(|list| convert::push_value(out, list))?,
        (Op::Coalesce, ..) => {
            let first = |row| args.clone().map(|arg| arg.at(row)).find(|value| !value.is_null());
            (0..rows).for_each(|row| out.push(first(row).unwrap_or(Value::Null)));
        }
        _ => {
            for row in 0..rows {
                out.push(
                    scalar(op, a.at(row), b.at(row))
                        .ok_or_else(|| Error::compute("an int overflows").in_row(row))?,
                );
            }
        }
    }
    Ok(())
}

/// Each case has a loop of its own, so that all three vectorise.
#[inline]
fn floats(
    (x, a): (&[f64], &Column),
    (y, b): (&[f64], &Column),
    out: &mut Column,
    op: impl Fn(f64, f64) -> f64 + Copy,
) {
    let (left, right) = (x.iter().zip(a.valid()), y.iter().zip(b.valid()));
    let both = move |(x, a): (&f64, &bool), (y, b): (&f64, &bool)| (op(*x, *y), a & b);
    match (x, y) {
        ([x], _) => out.extend_floats(right.map(move |right| both((x, &a.valid()[0]), right))),
        (_, [y]) => out.extend_floats(left.map(move |left| both(left, (y, &b.valid()[0])))),
        _ => out.extend_floats(left.zip(right).map(move |(left, right)| both(left, right))),
    }
}

/// `None` is an overflow.
#[inline]
fn scalar(op: Op, a: Value<'_>, b: Value<'_>) -> Option<Value<'static>> {
    use Value::{Bool, Int, Null};
    Some(match (op, a, b) {
        (Op::IsNull, ..) => Bool(a.is_null()),
        // SQL's logic: one side can settle these although the other is null.
        (Op::And, Bool(false), _) | (Op::And, _, Bool(false)) => Bool(false),
        (Op::Or, Bool(true), _) | (Op::Or, _, Bool(true)) => Bool(true),
        (_, Null, _) | (_, _, Null) => Null,
        (Op::And | Op::Or, Bool(x), _) => Bool(x),
        (Op::Not, Bool(x), _) => Bool(!x),
        (Op::Add, Int(x), Int(y)) => Int(x.checked_add(y)?),
        (Op::Subtract, Int(x), Int(y)) => Int(x.checked_sub(y)?),
        (Op::Multiply, Int(x), Int(y)) => Int(x.checked_mul(y)?),
        (Op::Negate, Int(x), _) => Int(x.checked_neg()?),
        (Op::Compare(comparison), ..) => {
            a.compare(&b).map_or(Null, |order| Bool(holds(comparison, order)))
        }
        _ => unreachable!("the plan checked the types of {op:?}"),
    })
}

fn holds(comparison: Comparison, order: Ordering) -> bool {
    match comparison {
        Comparison::Equal => order.is_eq(),
        Comparison::NotEqual => order.is_ne(),
        Comparison::Less => order.is_lt(),
        Comparison::LessOrEqual => order.is_le(),
        Comparison::Greater => order.is_gt(),
        Comparison::GreaterOrEqual => order.is_ge(),
    }
}
