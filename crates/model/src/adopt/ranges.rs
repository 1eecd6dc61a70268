//! Compares the rows' numbers with the ranges that a booster recorded in training.
//!
//! A small sample covers only part of a range, and later rows drift past its ends, so neither is a
//! mismatch. Each test here looks for what scaling or recoding a column leaves behind.

use skewless_core::{Result, Type};
use skewless_forest::{Cover, FeatureInfo};

use super::Observed;
use super::categories::fewest_to_judge;
use crate::bundle::Reason;

/// The share of values that is too many for outliers.
const MANY: f64 = 0.2;
/// The factor that is too great for drift.
const TIMES: f64 = 4.0;
const OTHER_UNITS: &str = "mostly of quite another size, as if in other units";

/// Refuses numbers that the booster can't have been trained on the like of.
pub(super) fn check(
    cover: &Cover<'_>,
    index: usize,
    input: &Observed<'_>,
) -> Result<Option<Reason>> {
    let (Some(recorded), Some(own)) = (input.recorded.span(), input.span()) else {
        return Ok(None);
    };
    let ((min, max), (least, greatest)) = (recorded, own);
    let is_whole = input.feature.ty != Type::Float;
    let is_fraction = |end: f64| end.is_finite() && end.fract() != 0.0;
    // At least this share of the training rows lay outside these bounds.
    let saw_outside =
        |share: f64, low, high| is_varied(input) && cover.share_outside(index, low, high) > share;
    let why = if is_whole && (is_fraction(min) || is_fraction(max)) {
        "which are not whole numbers"
    } else if is_far(input, recorded) {
        "so many lie far outside"
    } else if is_whole && is_renumbered(input, recorded) {
        "as if they had been numbered from 0"
    } else if is_stretched(input, recorded, own)
        || (could_be_scaled(input, recorded) && saw_outside(0.3, least, greatest))
    {
        "as if they had been scaled"
    } else if saw_larger(input, own, saw_outside) {
        OTHER_UNITS
    } else if !saw_smaller(input, saw_outside) {
        return Ok(None);
    } else if min < 0.0 || greatest > max {
        OTHER_UNITS
    } else {
        // In smaller units, the largest would lie beyond the range. These may be its top rows.
        return Ok(Some(Reason::Larger));
    };
    Err(input.mismatch(format!(
        "its values run {}, but the booster was trained on values {}, {why}",
        from_to(own),
        from_to(recorded)
    )))
}

/// Whether it is a range that min-max scaling or standardising gives.
fn could_be_scaled(input: &Observed<'_>, (min, max): (f64, f64)) -> bool {
    // With a mean of 0 and a variance of 1, the product of the two ends is -1 or less.
    let could_be_z_scores = min > -6.0 && min * max < -1.1;
    input.feature.ty == Type::Float && (is_unit((min, max)) || could_be_z_scores)
}

fn is_unit((min, max): (f64, f64)) -> bool {
    min == 0.0 && (max - 1.0).abs() < 1e-6
}

/// Whether training's values ran from exactly 0 to 1, and these shares reach neither end.
fn is_stretched(input: &Observed<'_>, recorded: (f64, f64), (least, greatest): (f64, f64)) -> bool {
    let stops_short = least > 0.02 && greatest < 0.98;
    is_unit(recorded) && stops_short && is_varied(input) && input.is_distributed_otherwise()
}

/// Whether much of what the booster saw was several times larger than these numbers.
fn saw_larger(
    input: &Observed<'_>,
    (least, greatest): (f64, f64),
    saw_outside: impl Fn(f64, f64, f64) -> bool,
) -> bool {
    let saw_beyond = |share, low: f64, high: f64| {
        let size = TIMES * low.abs().max(high.abs());
        size > 0.0 && saw_outside(share, -size, size)
    };
    // With a long tail the ends say little, and the quartiles more.
    saw_beyond(0.3, least, greatest) || saw_beyond(0.5, quartile(input, 1), quartile(input, 3))
}

/// Whether most of it was several times smaller.
fn saw_smaller(input: &Observed<'_>, saw_outside: impl Fn(f64, f64, f64) -> bool) -> bool {
    let lower = quartile(input, 1);
    lower > 0.0 && saw_outside(0.5, lower / TIMES, f64::INFINITY)
}

fn quartile(input: &Observed<'_>, quarter: usize) -> f64 {
    input.numbers[input.numbers.len() * quarter / 4]
}

fn is_far(input: &Observed<'_>, (min, max): (f64, f64)) -> bool {
    let few = input.column.len().min(3);
    let (reach, many, fewest) = match input.recorded {
        // An unseen category is ordinary, so nearly all must be.
        FeatureInfo::Categories(codes) => (0.0, 0.9, fewest_to_judge(codes.len())),
        _ if could_be_scaled(input, (min, max)) => ((max - min) / 10.0, MANY, few),
        // A count, a price or a date may move on by as much again.
        _ => ((max - min).max(min.abs() / 2.0).max(max.abs() / 2.0), MANY, few),
    };
    let is_far = |x: f64| x < min - reach || x > max + reach;
    let far = input.numbers.iter().filter(|&&x| is_far(x)).count();
    // Scaling leaves a zero where it was, so zeros are no evidence of a match.
    let telling = input.numbers.iter().filter(|&&x| x != 0.0 || is_far(x)).count();
    far >= fewest && far as f64 > many * telling as f64
}

/// Whether there are as many values as the booster had codes, all common, and 0 isn't one.
fn is_renumbered(input: &Observed<'_>, (min, max): (f64, f64)) -> bool {
    min == 0.0
        && input.distinct().count() as f64 == max + 1.0
        && input.distinct().all(|run| run.len() >= 5 && run[0] != 0.0)
}

/// Whether there are enough numbers for what they lack to count. Those that only rise, such as the
/// time in the first rows of a file, say nothing of the rest.
fn is_varied(input: &Observed<'_>) -> bool {
    input.numbers.len() >= 100
        && input.distinct().count() >= 20
        && !input.column.iter().filter_map(|value| value.number()).is_sorted()
}

fn from_to((min, max): (f64, f64)) -> String {
    // Seven digits or so are enough to read, and whole numbers keep all of theirs.
    let short = |x: f64| if x.fract() == 0.0 { x.to_string() } else { (x as f32).to_string() };
    format!("from {} to {}", short(min), short(max))
}
