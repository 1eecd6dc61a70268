//! Finding and taking parts of a string.

use std::borrow::Cow;

use skewless_udf::transform;

/// Whether the text has this part.
#[transform]
fn contains(text: &str, part: &str) -> bool {
    text.contains(part)
}

/// Whether the text starts with this part.
#[transform]
fn starts_with(text: &str, part: &str) -> bool {
    text.starts_with(part)
}

/// Whether the text ends with this part.
#[transform]
fn ends_with(text: &str, part: &str) -> bool {
    text.ends_with(part)
}

/// The text with each `from` replaced. A `to` of `''`, or none, removes them.
#[transform]
fn replace<'a>(text: &'a str, from: &str, to: &str) -> Cow<'a, str> {
    if text.contains(from) { text.replace(from, to).into() } else { text.into() }
}

/// The text with each `from` replaced. A `to` of `''`, or none, removes them.
#[transform(name = "replace")]
fn remove<'a>(text: &'a str, from: &str) -> Cow<'a, str> {
    replace(text, from, "")
}

/// One of the parts between separators, counted from 1, or from -1 at the end. Null if there is none.
#[transform]
fn split_part<'a>(text: &'a str, separator: &str, index: i64) -> Option<&'a str> {
    let mut parts = text.split(separator);
    let place = if index < 0 { parts.clone().count() as i64 + index } else { index - 1 };
    parts.nth(place.try_into().ok()?)
}

/// The code points from `start` on, counted from 1, or from -1 at the end. A negative `length` takes
/// those before it.
#[transform]
fn substr(text: &str, start: i64) -> &str {
    substr_of_length(text, start, i64::MAX)
}

/// The code points from `start` on, counted from 1, or from -1 at the end. A negative `length` takes
/// those before it.
#[transform(name = "substr")]
fn substr_of_length(text: &str, start: i64, length: i64) -> &str {
    let from = if start < 0 { text.chars().count() as i64 + start } else { start - 1 };
    let to = from.saturating_add(length);
    let byte = |point: i64| {
        let mut starts = text.char_indices().map(|(byte, _)| byte);
        starts.nth(point.max(0).try_into().unwrap_or(usize::MAX)).unwrap_or(text.len())
    };
    &text[byte(from.min(to))..byte(from.max(to))]
}
