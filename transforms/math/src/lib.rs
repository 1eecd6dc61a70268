//! Functions of numbers. Where there is no real result they give NaN, which is null.

mod buckets;
mod rounding;

use skewless_udf::transform;

/// The absolute value.
#[transform]
pub fn abs(x: f64) -> f64 {
    x.abs()
}

/// The absolute value. That of the least int overflows, which is an error.
#[transform(name = "abs")]
pub fn abs_int(x: i64) -> Result<i64, String> {
    x.checked_abs().ok_or_else(|| format!("the absolute value of {x} overflows an int"))
}

/// The natural logarithm. Minus infinity at 0, and null below.
#[transform]
pub fn ln(x: f64) -> f64 {
    x.ln()
}

/// `ln(1 + x)`, accurate near 0. Minus infinity at -1, and null below.
#[transform]
pub fn log1p(x: f64) -> f64 {
    x.ln_1p()
}

macro_rules! of_one_float {
    ($(#[doc = $doc:tt] $name:ident: $method:ident;)*) => {$(
        #[doc = $doc]
        #[transform]
        pub fn $name(x: f64) -> f64 {
            x.$method()
        }
    )*};
}

of_one_float! {
    /// `e` to the power `x`.
    exp: exp;
    /// The logarithm to base 2. Minus infinity at 0, and null below.
    log2: log2;
    /// The logarithm to base 10. Minus infinity at 0, and null below.
    log10: log10;
    /// The sine of an angle in radians.
    sin: sin;
    /// The cosine of an angle in radians.
    cos: cos;
    /// The tangent of an angle in radians.
    tan: tan;
    /// The arcsine, in radians. Null outside -1 to 1.
    asin: asin;
    /// The arccosine, in radians. Null outside -1 to 1.
    acos: acos;
    /// The arctangent, in radians.
    atan: atan;
    /// An angle in degrees, as radians.
    radians: to_radians;
    /// An angle in radians, as degrees.
    degrees: to_degrees;
}

/// The angle of the point (`x`, `y`), in radians from -π to π.
#[transform]
pub fn atan2(y: f64, x: f64) -> f64 {
    y.atan2(x)
}

/// The square root. Null below 0.
#[transform]
pub fn sqrt(x: f64) -> f64 {
    x.sqrt()
}

/// `x` to a power. Null for a negative `x` and a fractional `exponent`.
#[transform]
pub fn pow(x: f64, exponent: f64) -> f64 {
    x.powf(exponent)
}

/// `x`, raised to `low` or lowered to `high`. A `low` above `high` is an error.
#[transform]
pub fn clip(x: f64, low: f64, high: f64) -> Result<f64, String> {
    clamp(x, low, high)
}

/// `x`, raised to `low` or lowered to `high`. A `low` above `high` is an error.
#[transform(name = "clip")]
pub fn clip_int(x: i64, low: i64, high: i64) -> Result<i64, String> {
    clamp(x, low, high)
}

fn clamp<T: PartialOrd + std::fmt::Debug>(x: T, low: T, high: T) -> Result<T, String> {
    match x {
        _ if low > high => Err(format!("the low bound {low:?} is above the high bound {high:?}")),
        _ if x < low => Ok(low),
        _ if x > high => Ok(high),
        _ => Ok(x),
    }
}
