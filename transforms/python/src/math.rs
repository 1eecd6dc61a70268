//! Functions of floats as C has them, and of ints that need more room on the way.

use crate::exception::{OverflowError, Result, ValueError, overflow, raise};
use crate::export::{apply, export};
use crate::value::List;

macro_rules! of_floats {
    ($($name:ident($($x:ident),*) = $function:path;)*) => {$(
        #[apply(export)]
        fn $name($($x: f64),*) -> f64 {
            $function($($x),*)
        }
    )*};
}

// Powers and logarithms are rounded correctly, as glibc's nearly always are, since people floor them.
of_floats! {
    acos(x) = f64::acos; acosh(x) = libm::acosh; asin(x) = f64::asin; asinh(x) = libm::asinh;
    atan(x) = f64::atan; atan2(y, x) = f64::atan2; atanh(x) = libm::atanh; cbrt(x) = pxfm::f_cbrt;
    cos(x) = f64::cos; cosh(x) = libm::cosh; erf(x) = libm::erf; erfc(x) = libm::erfc;
    exp(x) = pxfm::f_exp; exp2(x) = libm::exp2; expm1(x) = libm::expm1; fmod(x, y) = libm::fmod;
    gamma(x) = libm::tgamma; hypot(x, y) = libm::hypot; lgamma(x) = libm::lgamma; log(x) = pxfm::f_log;
    log10(x) = pxfm::f_log10; log1p(x) = f64::ln_1p; log2(x) = pxfm::f_log2; pow(x, y) = pxfm::f_pow;
    remainder(x, y) = libm::remainder; sin(x) = f64::sin; sinh(x) = libm::sinh; tan(x) = f64::tan;
    tanh(x) = libm::tanh;
}

#[apply(export)]
fn ldexp(x: f64, exponent: i64) -> f64 {
    libm::ldexp(x, exponent.clamp(-5000, 5000) as i32)
}

#[apply(export)]
fn exponent_of(x: f64) -> i64 {
    libm::frexp(x).1.into()
}

#[apply(export)]
fn wide_product(a: i64, b: i64) -> Result<i64> {
    a.checked_mul(b).map_or_else(overflow, Ok)
}

/// `(a * b + c) % modulus`, where that isn't zero.
#[apply(export)]
pub fn product_modulo(a: i64, b: i64, c: i64, modulus: i64) -> i64 {
    let (all, modulus) = (i128::from(a) * i128::from(b) + i128::from(c), i128::from(modulus));
    ((all % modulus + modulus) % modulus) as i64
}

#[apply(export)]
fn isqrt(n: i64) -> i64 {
    n.isqrt()
}

/// `x` times ten to the `places`, rounded, unless the product's own rounding could decide that.
pub fn scaled(x: f64, places: usize) -> Option<(f64, f64)> {
    const POWERS: [f64; 13] = [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12];
    let power = *POWERS.get(places)?;
    let whole = (x * power).round_ties_even();
    (whole.abs() < 1e13 && (x * power - whole).abs() < 0.495).then_some((whole, power))
}

/// The float nearest to the exact value rounded in decimal.
#[apply(export)]
fn round_to(x: f64, places: i64) -> Result<f64> {
    if let Some((whole, power)) = usize::try_from(places).ok().and_then(|it| scaled(x, it)) {
        return Ok(whole / power);
    }
    if !x.is_finite() || places > 323 {
        return Ok(x);
    }
    let text = if places >= 0 {
        format!("{x:.*}", places as usize)
    } else {
        let whole = format!("{:.0}", x.abs().trunc());
        match (whole.len() as i64).saturating_add(places) {
            kept @ 1.. => format!("{x:.*e}", kept as usize - 1),
            0 if x.abs() > format!("5e{}", -places - 1).parse().unwrap_or(f64::MAX) => {
                format!("1e{}", -places)
            }
            _ => "0".into(),
        }
    };
    match text.parse::<f64>() {
        Ok(rounded) if rounded.is_finite() => Ok(rounded.copysign(x)),
        _ => raise(OverflowError, "rounded value too large to represent"),
    }
}

/// The exact sum, rounded once, by Shewchuk's partial sums.
#[apply(export)]
fn fsum(numbers: &List) -> Result<f64> {
    let (mut partials, mut special, mut infinite) = (Vec::<f64>::new(), 0.0, 0.0f64);
    for mut x in numbers.items().iter().map(|number| number.float()) {
        if !x.is_finite() {
            (special, infinite) = (special + x, infinite + if x.is_nan() { 0.0 } else { x });
            partials.clear();
            continue;
        }
        partials.retain_mut(|partial| {
            let (large, small) =
                if x.abs() < partial.abs() { (*partial, x) } else { (x, *partial) };
            x = large + small;
            *partial = small - (x - large);
            *partial != 0.0
        });
        if !x.is_finite() {
            return raise(OverflowError, "intermediate overflow in fsum");
        }
        partials.extend((x != 0.0).then_some(x));
    }
    if special != 0.0 {
        return if infinite.is_nan() {
            raise(ValueError, "-inf + inf in fsum")
        } else {
            Ok(special)
        };
    }
    let mut sum = partials.pop().unwrap_or(0.0);
    while let Some(partial) = partials.pop() {
        let before = sum;
        sum += partial;
        let lost = partial - (sum - before);
        if lost != 0.0 {
            // What looks like a tie is none, if more of the same sign is to come.
            let leans = partials.last().is_some_and(|next| (*next < 0.0) == (lost < 0.0));
            let further = sum + 2.0 * lost;
            return Ok(if leans && further - sum == 2.0 * lost { further } else { sum });
        }
    }
    Ok(sum)
}

/// In the order in which NumPy adds.
#[apply(export)]
fn pairwise_sum(numbers: &List) -> f64 {
    fn sum(items: &[crate::value::Value]) -> f64 {
        if items.len() > 128 {
            let (left, right) = items.split_at(items.len() / 16 * 8);
            return sum(left) + sum(right);
        }
        let (blocks, rest) = items.as_chunks::<8>();
        let mut lanes = [-0.0; 8];
        for block in blocks {
            lanes.iter_mut().zip(block).for_each(|(lane, item)| *lane += item.float());
        }
        let [a, b, c, d, e, f, g, h] = lanes;
        rest.iter().fold(((a + b) + (c + d)) + ((e + f) + (g + h)), |all, item| all + item.float())
    }
    0.0 + sum(numbers.items())
}
