//! The operators of expressions. Each is exact, or rounded as IEEE 754 says, on every machine.

use std::cmp::Ordering;

use skewless_core::plan::{Comparison, Op};
use skewless_core::{Column, Data, Error, Kind, Result, Value, convert, time};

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
        (Op::Remainder, Data::Float(x), Data::Float(y)) => {
            floats((x, a), (y, b), out, |x, y| x % y)
        }
        (Op::Widen, Data::Int(x), _) => {
            out.extend_floats(x.iter().zip(a.valid()).map(|(&x, &valid)| (x as f64, valid)))
        }
        (Op::Widen, ..) => a.iter().try_for_each(|list| convert::push_value(out, list))?,
        (Op::Cast { is_tried }, ..) => {
            for (row, value) in a.iter().enumerate() {
                let cast = convert::push_cast(out, value, is_tried);
                cast.map_err(|error| error.with_kind(Kind::Compute).in_row(row))?;
            }
        }
        (Op::Guard(test), ..) => {
            let is_reached = |row| args.clone().skip(1).all(|it| it.at(row) == Value::Bool(true));
            (0..rows)
                .for_each(|row| out.push(Value::Bool(is_reached(row) && test.passes(a.at(row)))));
        }
        (Op::Concat { takes_null }, ..) => concat([a, b], takes_null, rows, out),
        (Op::List, ..) => (0..rows).try_for_each(|row| {
            out.push_list(|items| {
                args.clone().for_each(|arg| items.push(arg.at(row)));
                Result::<()>::Ok(())
            })
        })?,
        (Op::Coalesce | Op::Case | Op::In | Op::Greatest | Op::Least, ..) => {
            (0..rows).for_each(|row| out.push(choose(op, args.clone(), row)));
        }
        _ => {
            let is_time = matches!(op, Op::AddMonths | Op::AddMicros);
            let why =
                if is_time { "a time leaves the years 1 to 9999" } else { "an int overflows" };
            for row in 0..rows {
                let value = scalar(op, a.at(row), b.at(row));
                out.push(value.ok_or_else(|| Error::compute(why).in_row(row))?);
            }
        }
    }
    Ok(())
}

/// The operators that take any number of arguments.
#[inline]
fn choose<'a>(op: Op, mut args: impl Iterator<Item = &'a Column>, row: usize) -> Value<'a> {
    if op == Op::Case {
        while let Some(first) = args.next() {
            match args.next() {
                None => return first.at(row),
                Some(result) if first.at(row) == Value::Bool(true) => return result.at(row),
                Some(_) => {}
            }
        }
    }
    let mut values = args.map(|arg| arg.at(row));
    let chosen = match op {
        Op::In => values.next().map(|value| {
            let mut found = Value::Bool(false);
            for item in values {
                match value.compare(&item) {
                    Some(Ordering::Equal) => return Value::Bool(true),
                    Some(_) => {}
                    None => found = Value::Null,
                }
            }
            found
        }),
        Op::Greatest | Op::Least => {
            let better = Some(if op == Op::Least { Ordering::Less } else { Ordering::Greater });
            let values = values.filter(|value| !value.is_null());
            values.reduce(|best, next| if next.compare(&best) == better { next } else { best })
        }
        _ => values.find(|value| !value.is_null()),
    };
    chosen.unwrap_or(Value::Null)
}

fn concat(sides: [&Column; 2], takes_null: [bool; 2], rows: usize, out: &mut Column) {
    let mut joined = String::new();
    for row in 0..rows {
        joined.clear();
        let is_known = sides.iter().zip(takes_null).all(|(side, takes_null)| match side.at(row) {
            Value::String(text) => {
                joined.push_str(text);
                true
            }
            _ => takes_null,
        });
        out.push(if is_known { Value::String(&joined) } else { Value::Null });
    }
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
    use Value::{Bool, Int, Null, Timestamp};
    Some(match (op, a, b) {
        (Op::IsNull, ..) => Bool(a.is_null()),
        (Op::IsDistinct, ..) => Bool(a.compare(&b).map_or(a != b, Ordering::is_ne)),
        // SQL's logic: one side can settle these although the other is null.
        (Op::And, Bool(false), _) | (Op::And, _, Bool(false)) => Bool(false),
        (Op::Or, Bool(true), _) | (Op::Or, _, Bool(true)) => Bool(true),
        (_, Null, _) | (_, _, Null) => Null,
        (Op::And | Op::Or, Bool(x), _) => Bool(x),
        (Op::Not, Bool(x), _) => Bool(!x),
        (Op::Add, Int(x), Int(y)) => Int(x.checked_add(y)?),
        (Op::Subtract, Int(x), Int(y)) => Int(x.checked_sub(y)?),
        (Op::Multiply, Int(x), Int(y)) => Int(x.checked_mul(y)?),
        (Op::Remainder, _, Int(0)) => Null,
        (Op::Remainder, Int(x), Int(y)) => Int(x.wrapping_rem(y)),
        (Op::AddMonths, Timestamp(t), Int(months)) => Timestamp(time::add_months(t, months)?),
        (Op::AddMicros, Timestamp(t), Int(micros)) => {
            Timestamp(t.checked_add(micros).filter(|t| time::RANGE.contains(t))?)
        }
        (Op::MicrosBetween, Timestamp(from), Timestamp(to)) => Int(to - from),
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
