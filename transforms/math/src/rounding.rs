//! Rounding, with the steps that DuckDB takes.

use skewless_udf::transform;

/// The greatest whole number that is at most `x`.
#[transform]
fn floor(x: f64) -> f64 {
    x.floor()
}

/// The least whole number that is at least `x`.
#[transform]
fn ceil(x: f64) -> f64 {
    x.ceil()
}

/// -1, 0 or 1.
#[transform]
fn sign(x: f64) -> i64 {
    i64::from(x > 0.0) - i64::from(x < 0.0)
}

/// The nearest whole number, or the nearest with so many decimal `places`, which may be negative.
/// A half goes away from zero.
#[transform]
fn round(x: f64) -> f64 {
    x.round()
}

/// The nearest whole number, or the nearest with so many decimal `places`, which may be negative.
/// A half goes away from zero.
#[transform(name = "round")]
fn round_to(x: f64, places: i64) -> f64 {
    let scale = 10f64.powf(places.unsigned_abs() as f64);
    let (rounded, otherwise) = match places < 0 {
        true => ((x / scale).round() * scale, if x.is_finite() { 0.0 } else { x }),
        false => ((x * scale).round() / scale, x),
    };
    if rounded.is_finite() { rounded } else { otherwise }
}

/// The nearest whole number, or the nearest with so many decimal `places`, which may be negative.
/// A half goes away from zero.
#[transform(name = "round")]
fn round_int(x: i64) -> i64 {
    x
}

/// The nearest whole number, or the nearest with so many decimal `places`, which may be negative.
/// A half goes away from zero.
#[transform(name = "round")]
fn round_int_to(x: i64, places: i64) -> Result<i64, String> {
    let (wide, scale) = (i128::from(x), 10i128.pow(places.clamp(-20, 0).unsigned_abs() as u32));
    let rounded = (wide + wide.signum() * (scale / 2)) / scale * scale;
    rounded.try_into().map_err(|_| format!("rounding {x} overflows an int"))
}
