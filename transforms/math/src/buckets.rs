//! Sorting values into a few buckets.

use skewless_udf::transform;
use twox_hash::XxHash64;

/// How many of the `edges` are at most `x`, so 0 below the first. They must rise.
#[transform]
fn bucket(x: f64, edges: &[f64]) -> Result<i64, String> {
    place_among(x, edges)
}

/// How many of the `edges` are at most `x`, so 0 below the first. They must rise.
#[transform(name = "bucket")]
fn bucket_int(x: i64, edges: &[i64]) -> Result<i64, String> {
    place_among(x, edges)
}

fn place_among<T: PartialOrd + std::fmt::Debug>(x: T, edges: &[T]) -> Result<i64, String> {
    match edges.windows(2).find(|pair| pair[0] >= pair[1]) {
        Some([a, b]) => Err(format!("the edges must rise, but {b:?} follows {a:?}")),
        _ => Ok(edges.partition_point(|edge| *edge <= x) as i64),
    }
}

/// A bucket from 0 to `n - 1`: the XXH64, with seed 0, of the text or of the int's digits, modulo `n`.
#[transform]
fn hash_bucket(x: &str, n: i64) -> Result<i64, String> {
    match n {
        1.. => Ok((XxHash64::oneshot(0, x.as_bytes()) % n as u64) as i64),
        _ => Err(format!("there must be at least 1 bucket, not {n}")),
    }
}

/// A bucket from 0 to `n - 1`: the XXH64, with seed 0, of the text or of the int's digits, modulo `n`.
#[transform(name = "hash_bucket")]
fn hash_bucket_int(x: i64, n: i64) -> Result<i64, String> {
    hash_bucket(itoa::Buffer::new().format(x), n)
}
