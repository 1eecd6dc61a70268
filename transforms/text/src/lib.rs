//! Functions of strings. An empty result is null, as the empty string is everywhere.

mod json;
mod like;
mod parts;
mod similarity;

use sha2::{Digest, Sha256};
use skewless_udf::transform;

/// The text in lower case, by Unicode's rules and in no particular language.
#[transform]
pub fn lower(text: &str) -> String {
    text.to_lowercase()
}

/// The text in upper case, by Unicode's rules and in no particular language.
#[transform]
pub fn upper(text: &str) -> String {
    text.to_uppercase()
}

/// The text without Unicode white space at either end.
#[transform]
pub fn trim(text: &str) -> &str {
    text.trim()
}

/// The number of Unicode code points.
#[transform]
pub fn length(text: &str) -> i64 {
    text.chars().count() as i64
}

macro_rules! concats {
    ($($function:ident($($part:ident),*);)*) => {$(
        /// The strings end to end. Null if any is null.
        #[transform(name = "concat")]
        pub fn $function($($part: &str),*) -> String {
            [$($part),*].concat()
        }
    )*};
}

concats! {
    concat(a, b);
    concat3(a, b, c);
    concat4(a, b, c, d);
    concat5(a, b, c, d, e);
}

/// The value at a JSON Pointer (RFC 6901) such as `/items/0/name`: a string without its quotes,
/// and anything else as written. Null if there is no such value, or it is JSON's `null`, or the
/// text isn't JSON. A pointer that is malformed or has over 128 steps is an error.
#[transform]
pub fn json_get(text: &str, pointer: &str) -> Result<Option<String>, String> {
    Ok(json::get(text, &json::steps(pointer)?))
}

/// The SHA-256 of the text's UTF-8 bytes, as 64 lower-case hex digits.
#[transform]
pub fn sha256(text: &str) -> String {
    let digest = Sha256::digest(text);
    let digits = digest.iter().flat_map(|byte| [byte >> 4, byte & 15]);
    let mut hex = String::with_capacity(2 * digest.len());
    hex.extend(digits.map(|digit| char::from(b"0123456789abcdef"[usize::from(digit)])));
    hex
}
