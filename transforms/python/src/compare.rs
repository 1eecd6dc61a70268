//! Equality, order and hashing of values of any type.

use std::cmp::Ordering;
use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use skewless_compiler_abi::Kind;

use crate::exception::{Result, TypeError, Unsupported, raise};
use crate::export::{apply, export};
use crate::table::Table;
use crate::time::{DateTime, Zone};
use crate::value::{Number, Str, Value};

/// Exact, though neither type holds all of the other's values.
fn order_numbers(a: Number, b: Number) -> Option<Ordering> {
    match (a, b) {
        (Number::Int(a), Number::Int(b)) => Some(a.cmp(&b)),
        (Number::Float(a), Number::Float(b)) => a.partial_cmp(&b),
        (Number::Int(a), Number::Float(b)) => {
            Some((a as f64).partial_cmp(&b)?.then_with(|| i128::from(a).cmp(&(b as i128))))
        }
        (Number::Float(_), Number::Int(_)) => order_numbers(b, a).map(Ordering::reverse),
    }
}

/// As containers compare their items. A NaN equals only the very same object, which we can't tell.
#[inline]
pub fn is_or_equals(a: Value, b: Value) -> Result<bool> {
    let is_nan = |it: Value| matches!(it.number(), Some(Number::Float(float)) if float.is_nan());
    if is_nan(a) && is_nan(b) {
        return raise(
            Unsupported,
            "whether two NaNs match depends on how each was made; use `math.isnan`",
        );
    }
    if a == b { Ok(true) } else { equals(a, b) }
}

#[apply(export)]
pub fn equals(a: Value, b: Value) -> Result<bool> {
    use Kind::*;
    if let (Some(a), Some(b)) = (a.number(), b.number()) {
        return Ok(order_numbers(a, b) == Some(Ordering::Equal));
    }
    match (a.kind(), b.kind()) {
        (Str, Str) | (Bytes, Bytes) => {
            Ok(a.object::<self::Str>().bytes() == b.object::<self::Str>().bytes())
        }
        (List, List) | (Tuple, Tuple) => {
            Ok(a.items().len() == b.items().len() && difference(a, b)?.is_none())
        }
        (Dict | Counter, Dict) | (Dict, Counter) | (Items, Items) => {
            Ok(a.object::<Table>().len() == b.object::<Table>().len() && is_within(a, b, true)?)
        }
        (Counter, Counter) => Ok(counts_are_within(a, b)? && counts_are_within(b, a)?),
        (Set | Keys, Set | Keys) => Ok(order(a, b)? == Some(Ordering::Equal)),
        (DateTime, DateTime) => Ok(a.object::<self::DateTime>().equals(b.object())),
        (Time, Time) | (TimeDelta, TimeDelta) => Ok(a.object::<i64>() == b.object::<i64>()),
        (Zone, Zone) => Ok(a.object::<self::Zone>().equals(b.object())),
        (Bag, List | Bag) | (List, Bag) => raise(Unsupported, "this depends on the order of a set"),
        (Array, _) | (_, Array) | (Range, Range) | (Items, Set | Keys) | (Set | Keys, Items) => {
            raise(
                Unsupported,
                format_args!("can't compare a {} with a {}", a.kind().name(), b.kind().name()),
            )
        }
        _ => Ok(a == b),
    }
}

/// The first items of two sequences that differ.
fn difference(a: Value, b: Value) -> Result<Option<(Value, Value)>> {
    for (&a, &b) in a.items().iter().zip(b.items()) {
        if !is_or_equals(a, b)? {
            return Ok(Some((a, b)));
        }
    }
    Ok(None)
}

#[inline]
pub fn find(table: &Table, key: Value) -> Result<Option<usize>> {
    table.find(hash(key)?, |held| is_or_equals(held, key))
}

fn is_within(a: Value, b: Value, with_values: bool) -> Result<bool> {
    let b = b.object::<Table>();
    for (key, value) in a.object::<Table>().entries() {
        match find(b, key)? {
            Some(at) if !with_values || is_or_equals(value, b.value(at))? => {}
            _ => return Ok(false),
        }
    }
    Ok(true)
}

/// A count that is missing is zero.
fn counts_are_within(a: Value, b: Value) -> Result<bool> {
    let b = b.object::<Table>();
    for (key, count) in a.object::<Table>().entries() {
        if !equals(count, find(b, key)?.map_or(0.into(), |at| b.value(at)))? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// `None` if neither is less and yet they differ, as with NaN and some sets.
pub fn order(a: Value, b: Value) -> Result<Option<Ordering>> {
    use Kind::*;
    if let (Some(a), Some(b)) = (a.number(), b.number()) {
        return Ok(order_numbers(a, b));
    }
    Ok(Some(match (a.kind(), b.kind()) {
        (Str, Str) | (Bytes, Bytes) => {
            a.object::<self::Str>().bytes().cmp(b.object::<self::Str>().bytes())
        }
        (List, List) | (Tuple, Tuple) => match difference(a, b)? {
            Some((a, b)) => return order(a, b),
            _ => a.items().len().cmp(&b.items().len()),
        },
        (Set | Keys, Set | Keys) => {
            let sizes = a.object::<Table>().len().cmp(&b.object::<Table>().len());
            let (small, large) = if sizes.is_le() { (a, b) } else { (b, a) };
            return Ok(is_within(small, large, false)?.then_some(sizes));
        }
        (Date, Date) => a.payload().cmp(&b.payload()),
        (DateTime, DateTime) => a.object::<self::DateTime>().since(b.object(), "compare")?.cmp(&0),
        (Time, Time) | (TimeDelta, TimeDelta) => a.object::<i64>().cmp(b.object()),
        (Bag | Array | Counter | Items, _) | (_, Bag | Array | Counter | Items) => {
            return raise(
                Unsupported,
                format_args!("can't order a {} and a {}", a.kind().name(), b.kind().name()),
            );
        }
        (a, b) => {
            let (a, b) = (a.name(), b.name());
            return raise(
                TypeError,
                format_args!("'<' not supported between instances of '{a}' and '{b}'"),
            );
        }
    }))
}

/// -1, 0, 1, or NaN if they have no order.
#[apply(export)]
fn compare(a: Value, b: Value) -> Result<f64> {
    Ok(order(a, b)?.map_or(f64::NAN, |order| (order as i8).into()))
}

pub fn hash(value: Value) -> Result<u32> {
    use Kind::*;
    const STATE: FixedState = FixedState::with_seed(0);
    let number = match (value.number(), value.kind()) {
        (_, Str | Bytes) => return Ok(STATE.hash_one(value.object::<self::Str>().bytes()) as u32),
        (Some(Number::Int(int)), _) => int as u64,
        (Some(Number::Float(float)), _) if float as i64 as f64 == float => float as i64 as u64,
        (Some(Number::Float(float)), _) if float.is_nan() => {
            return raise(Unsupported, "whether two NaNs are one key depends on how each was made");
        }
        (Some(Number::Float(float)), _) => float.to_bits(),
        (_, Tuple) => {
            let mix = |all: u64, item: &Value| Ok(STATE.hash_one((all, hash(*item)?)));
            value.items().iter().try_fold(0, mix)?
        }
        (_, DateTime) => value.object::<self::DateTime>().hash_key() as u64,
        (_, Time | TimeDelta) => *value.object(),
        (_, None | Date | Pattern) => value.payload().into(),
        (_, Zone) => 0,
        (_, List | Bag | Dict | Counter | Array) => {
            return raise(TypeError, format_args!("unhashable type: '{}'", value.kind().name()));
        }
        (_, kind) => {
            return raise(
                Unsupported,
                format_args!("a {} can't be a key; use a tuple", kind.name()),
            );
        }
    };
    Ok(STATE.hash_one(number) as u32)
}
