//! Functions of lists. Sums run from the first item to the last.

mod items;

use skewless_udf::transform;

/// The cosine of the angle between two vectors, from -1 to 1. Null if either is empty or all
/// zeros, or holds a null or an infinity. Different lengths are otherwise an error.
#[transform]
pub fn cosine(a: &[f64], b: &[f64]) -> Result<Option<f64>, String> {
    if !comparable(a, b)? {
        return Ok(None);
    }
    Ok(cosine_of(a.iter().copied().zip(b.iter().copied())).or_else(|| rescaled_cosine(a, b)))
}

/// `None` if a norm is zero, or its square is beyond a float's range.
#[inline(always)]
fn cosine_of(pairs: impl Iterator<Item = (f64, f64)>) -> Option<f64> {
    let (mut ab, mut aa, mut bb) = (0.0, 0.0, 0.0);
    for (a, b) in pairs {
        ab += a * b;
        aa += a * a;
        bb += b * b;
    }
    (aa.is_normal() && bb.is_normal()).then(|| (ab / (aa.sqrt() * bb.sqrt())).clamp(-1.0, 1.0))
}

#[cold]
fn rescaled_cosine(a: &[f64], b: &[f64]) -> Option<f64> {
    fn rescaled(vector: &[f64]) -> impl Iterator<Item = f64> {
        let largest = vector.iter().fold(0.0, |largest, x| x.abs().max(largest));
        vector.iter().map(move |x| x / largest)
    }
    cosine_of(rescaled(a).zip(rescaled(b)))
}

/// The sum of the products of two vectors' items. Null if either is empty or holds a null.
/// Different lengths are otherwise an error.
#[transform]
pub fn dot(a: &[f64], b: &[f64]) -> Result<Option<f64>, String> {
    Ok(comparable(a, b)?.then(|| a.iter().zip(b).fold(0.0, |sum, (a, b)| sum + a * b)))
}

/// An empty vector is a missing one, as from a window with no rows. Other mismatches are mistakes.
#[inline]
fn comparable(a: &[f64], b: &[f64]) -> Result<bool, String> {
    match (a.len(), b.len()) {
        (0, _) | (_, 0) => Ok(false),
        (a, b) if a == b => Ok(true),
        (a, b) => Err(format!("the lists have different lengths, {a} and {b}")),
    }
}

/// The mean of the items that aren't null. Null if there are none.
#[transform]
pub fn mean(list: &[Option<f64>]) -> Option<f64> {
    let items = list.iter().flatten();
    per_item(items.clone().fold(0.0, |sum, x| sum + x), items.count())
}

/// The mean of the items that aren't null, from their exact sum. Null if there are none.
#[transform(name = "mean")]
pub fn mean_int(list: &[Option<i64>]) -> Option<f64> {
    let items = list.iter().flatten();
    per_item(items.clone().map(|&x| i128::from(x)).sum::<i128>() as f64, items.count())
}

fn per_item(sum: f64, count: usize) -> Option<f64> {
    (count > 0).then(|| sum / count as f64)
}

/// The sum of the items that aren't null. Null if there are none.
#[transform]
pub fn list_sum(list: &[Option<f64>]) -> Option<f64> {
    list.iter().flatten().copied().reduce(|sum, x| sum + x)
}

/// The sum of the items that aren't null. Null if there are none. An overflow is an error.
#[transform(name = "list_sum")]
pub fn list_sum_int(list: &[Option<i64>]) -> Result<Option<i64>, String> {
    let sum = list.iter().flatten().map(|&x| i128::from(x)).reduce(|sum, x| sum + x);
    sum.map(i64::try_from).transpose().map_err(|_| "the sum overflows an int".into())
}
