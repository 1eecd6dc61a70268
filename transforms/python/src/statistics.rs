//! Means, variances and quotients that are exact until they are rounded once, as Python's are.

use num_bigint::{BigInt, Sign};

use crate::exception::{OverflowError, Result, Unsupported, overflow, raise};
use crate::export::{apply, export};
use crate::value::{List, Number, Value};

/// `above / below * 2 ** exponent`, where `below` is positive.
struct Ratio {
    above: BigInt,
    below: BigInt,
    exponent: i64,
}

impl Ratio {
    /// The float nearest to it, or to its square root.
    fn rounded(&self, is_root: bool) -> f64 {
        let (above, below) = (self.above.magnitude(), self.below.magnitude());
        // Some spare bits, of which the last says whether anything was lost.
        let mut shift = if is_root { 116 } else { 58 } + below.bits() as i64 - above.bits() as i64;
        shift += (shift + self.exponent) & i64::from(is_root);
        let (above, below) = (above << shift.max(0), below << (-shift).max(0));
        let (quotient, exponent) = (&above / &below, self.exponent - shift);
        let (bits, exponent) =
            if is_root { (quotient.sqrt(), exponent / 2) } else { (quotient, exponent) };
        let is_inexact = bits.pow(1 + u32::from(is_root)) * below != above;
        let mut bits = bits.iter_u64_digits().next().unwrap_or(0) | u64::from(is_inexact);
        // A subnormal has fewer bits, and must not be rounded twice.
        let spare = (-1074 - exponent).min(63);
        if spare > i64::from(bits.max(1).ilog2()) - 52 {
            bits = (bits + (1 << (spare - 1)) - 1 + (bits >> spare & 1)) >> spare << spare;
        }
        let size = libm::ldexp(bits as f64, exponent as i32);
        if self.above.sign() == Sign::Minus { -size } else { size }
    }

    /// Of ints, it is an int if it is whole.
    fn value(&self, of: &List) -> Result<Value> {
        let is_int = |item: &Value| matches!(item.number(), Some(Number::Int(_)));
        if of.items().iter().all(is_int) && &self.above % &self.below == BigInt::ZERO {
            return i64::try_from(&self.above / &self.below)
                .map_or_else(|_| overflow(), |it| Ok(it.into()));
        }
        match self.rounded(false) {
            float if float.is_finite() => Ok(float.into()),
            _ => raise(OverflowError, "integer division result too large for a float"),
        }
    }
}

/// The numbers as multiples of one power of two.
fn exact(numbers: &List) -> Result<(impl Iterator<Item = BigInt> + Clone, i64)> {
    let split = |item: &Value| match item.number() {
        Some(Number::Int(int)) => (int, 0),
        _ => {
            let (fraction, exponent) = libm::frexp(item.float());
            (libm::ldexp(fraction, 53) as i64, i64::from(exponent) - 53)
        }
    };
    if numbers.items().iter().any(|item| !item.float().is_finite()) {
        return raise(Unsupported, "`statistics` can't take NaN or an infinity");
    }
    let parts = numbers.items().iter().map(split);
    let least = parts.clone().map(|part| part.1).min().unwrap_or(0);
    Ok((parts.map(move |(whole, exponent)| BigInt::from(whole) << (exponent - least)), least))
}

#[apply(export)]
fn exact_mean(numbers: &List) -> Result<Value> {
    let (wholes, exponent) = exact(numbers)?;
    Ratio { above: wholes.sum(), below: numbers.items().len().into(), exponent }.value(numbers)
}

fn variance(numbers: &List, divisor: i64) -> Result<Ratio> {
    let ((wholes, exponent), count) = (exact(numbers)?, numbers.items().len());
    let (sum, squares): (BigInt, BigInt) = (wholes.clone().sum(), wholes.map(|x| &x * &x).sum());
    Ok(Ratio {
        above: squares * count - &sum * &sum,
        below: BigInt::from(count) * divisor,
        exponent: exponent * 2,
    })
}

#[apply(export)]
fn exact_variance(numbers: &List, divisor: i64) -> Result<Value> {
    variance(numbers, divisor)?.value(numbers)
}

#[apply(export)]
fn exact_deviation(numbers: &List, divisor: i64) -> Result<f64> {
    Ok(variance(numbers, divisor)?.rounded(true))
}

/// `a / b`, for ints that no float holds.
#[apply(export)]
fn wide_quotient(a: i64, b: i64) -> f64 {
    let (above, below) = (u128::from(a.unsigned_abs()), u128::from(b.unsigned_abs()));
    let shift = above.leading_zeros().min(127);
    let bits = ((above << shift) / below) | u128::from((above << shift) % below != 0);
    libm::ldexp(bits as f64, -(shift as i32)).copysign(a as f64 * b as f64)
}

/// `micros * times / over`, rounded half to even, as a `timedelta` is scaled.
#[apply(export)]
fn scaled_micros(micros: i64, times: Value, over: Value) -> Result<i64> {
    let factors = List::from_iter([times, over]);
    let [times, over] = exact(&factors)?.0.collect::<Vec<_>>().try_into().unwrap_or_default();
    let above = times * micros;
    let (is_negative, size, over) =
        (above.sign() != over.sign(), above.magnitude(), over.magnitude());
    let (whole, twice_left) = (size / over, size % over * 2u8);
    let is_up = twice_left > *over || (twice_left == *over && whole.bit(0));
    let whole = i64::try_from(whole + u8::from(is_up)).or_else(|_| overflow())?;
    Ok(if is_negative { -whole } else { whole })
}
