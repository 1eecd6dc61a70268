//! Finds two features that are in each other's places.
//!
//! Drift moves a feature away from what the booster recorded of it. Only a swap moves two features
//! each onto what it recorded of the other.

use skewless_core::{Error, Result};
use skewless_forest::{Cover, Forest};

use super::Observed;
use crate::Encoding;

/// The most pairs that are tried out on the trees.
const MOST_TRIED: usize = 200;

/// The pairs of inputs that are encoded alike, and whose swap would change a score. Those with the
/// most gain come first.
pub fn interchangeable(
    forest: &Forest,
    encoding: &Encoding,
    drifting: &[String],
) -> Vec<[usize; 2]> {
    /// A swap of two inputs that both come after so many has little effect.
    const LEADING: usize = 100;
    let (inputs, importances) = (&encoding.inputs, forest.importances());
    let mut steady: Vec<_> =
        (0..inputs.len()).filter(|&index| !drifting.contains(&inputs[index].feature)).collect();
    let gain = |index: usize| importances[index].gain;
    steady.sort_by(|&a, &b| gain(b).total_cmp(&gain(a)));
    let leading = steady.iter().enumerate().filter(|(_, one)| forest.reads(**one)).take(LEADING);
    let mut pairs: Vec<_> = leading
        .flat_map(|(rank, &one)| steady[rank + 1..].iter().map(move |&other| [one, other]))
        .filter(|&[one, other]| inputs[one].vocabulary == inputs[other].vocabulary)
        .map(|[one, other]| [one.min(other), one.max(other)])
        .collect();
    pairs.sort_by(|a, b| (gain(b[0]) + gain(b[1])).total_cmp(&(gain(a[0]) + gain(a[1]))));
    pairs
}

/// The error for two features that are in each other's places.
pub fn swapped(names: [&str; 2], evidence: &str) -> Error {
    let [one, other] = names;
    Error::input(format!("the features `{one}` and `{other}` seem to be swapped: {evidence}")).hint(
        "list `features` in the order of the columns that it was trained on. If it was given names \
         in another order than its columns, correct them and train again",
    )
}

/// `sample` holds each input's encoded numbers.
pub(super) fn check(
    cover: &Cover<'_>,
    pairs: &[[usize; 2]],
    inputs: &[Observed<'_>],
    sample: &[&[f64]],
) -> Result<()> {
    let refuse = |pair: &[usize; 2], evidence| {
        Err(swapped(pair.map(|index| &*inputs[index].feature.name), evidence))
    };
    let has_others_range = |&&[one, other]: &&[usize; 2]| {
        let (one, other) = (&inputs[one], &inputs[other]);
        fits_range(one, other) && fits_range(other, one) && (strays(one) || strays(other))
    };
    if let Some(pair) = pairs.iter().find(has_others_range) {
        return refuse(
            pair,
            "each has the range of values that the booster recorded for the other",
        );
    }

    let has_others_shape = |&&[one, other]: &&[usize; 2]| {
        let mut columns = sample.to_vec();
        columns.swap(one, other);
        let after = cover.chi_squared(&columns);
        [one, other].iter().all(|&index| after[index] < inputs[index].chi_squared / 3.0)
    };
    let unlike = pairs
        .iter()
        .filter(|pair| pair.iter().all(|&index| inputs[index].is_distributed_otherwise()));
    match unlike.take(MOST_TRIED).find(has_others_shape) {
        Some(pair) => refuse(pair, "each is distributed as the other was in training"),
        None => Ok(()),
    }
}

/// Whether an input's numbers span the range recorded for `other` far better than its own.
fn fits_range(input: &Observed<'_>, other: &Observed<'_>) -> bool {
    let spans = (input.span(), input.recorded.span(), other.recorded.span());
    let (Some((least, greatest)), Some(own), Some(others)) = spans else { return false };
    let gap = |(min, max): (f64, f64)| (least - min).abs() + (greatest - max).abs();
    input.numbers.len() >= 20 && 3.0 * gap(others) < gap(own)
}

/// Whether over a tenth of its numbers lie outside its recorded range.
fn strays(input: &Observed<'_>) -> bool {
    input.outside_record() * 10 > input.numbers.len()
}
