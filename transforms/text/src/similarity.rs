//! How alike two strings are.

use std::collections::BTreeSet;

use skewless_udf::transform;

/// Standard functions have no time limit, so those that compare every pair of places are bounded.
pub(crate) fn check_pairs(a: &str, b: &str) -> Result<(), String> {
    const MOST_PAIRS: u64 = 100_000_000;
    match (a.len() as u64, b.len() as u64) {
        (a, b) if a * b > MOST_PAIRS => {
            Err(format!("texts of {a} and {b} bytes are too long to compare"))
        }
        _ => Ok(()),
    }
}

/// The fewest code points to insert, delete or replace, to make one text the other.
#[transform]
fn levenshtein(a: &str, b: &str) -> Result<i64, String> {
    check_pairs(a, b).map(|()| strsim::levenshtein(a, b) as i64)
}

/// From 0 to 1, which is for equal texts. A common start counts for more.
#[transform]
fn jaro_winkler_similarity(a: &str, b: &str) -> Result<f64, String> {
    check_pairs(a, b).map(|()| strsim::jaro_winkler(a, b))
}

/// The share of the code points in either text that are in both.
#[transform]
fn jaccard(a: &str, b: &str) -> f64 {
    let [a, b] = [a, b].map(|text| BTreeSet::from_iter(text.chars()));
    a.intersection(&b).count() as f64 / a.union(&b).count() as f64
}
