//! Finding, counting and replacing parts of a string.

use memchr::memmem;

use super::classes::is_space;
use super::indexing::{char_index, offset_of, part_of};
use crate::arena::buffer;
use crate::export::{Bytes, Text, apply, export};
use crate::value::{Str, Value};

/// The offset of the first occurrence. A searcher costs more to set up than a short text to scan.
#[inline]
pub fn offset_in(text: &[u8], part: &[u8]) -> Option<usize> {
    match part {
        [] => Some(0),
        [only] => memchr::memchr(*only, text),
        _ if text.len() > 256 => memmem::find(text, part),
        [first, ..] => memchr::memchr_iter(*first, text).find(|at| text[*at..].starts_with(part)),
    }
}

/// The slice that `find` and its like look in, and its offset. `None` if it starts after its end.
fn window(text: &Str, start: Option<i64>, end: Option<i64>) -> Option<(Bytes, usize)> {
    let len = text.chars as i64;
    let from_start = |at: i64| if at < 0 { (at + len).max(0) } else { at };
    let (start, end) = (start.map_or(0, from_start), end.map_or(len, from_start).min(len));
    let [start, end] =
        (start <= end).then_some([start, end])?.map(|at| offset_of(text, at as usize));
    Some((&text.bytes()[start..end], start))
}

#[apply(export)]
fn has_part(text: Bytes, part: Bytes) -> bool {
    offset_in(text, part).is_some()
}

#[apply(export)]
fn str_find(text: &Str, part: Bytes, start: Option<i64>, end: Option<i64>) -> i64 {
    let found =
        window(text, start, end).and_then(|(within, at)| Some(at + offset_in(within, part)?));
    found.map_or(-1, |offset| char_index(text, offset) as i64)
}

#[apply(export)]
fn str_rfind(text: &Str, part: Bytes, start: Option<i64>, end: Option<i64>) -> i64 {
    let found =
        window(text, start, end).and_then(|(within, at)| Some(at + memmem::rfind(within, part)?));
    found.map_or(-1, |offset| char_index(text, offset) as i64)
}

#[apply(export)]
fn str_count(text: &Str, part: Bytes, start: Option<i64>, end: Option<i64>) -> i64 {
    let Some((within, at)) = window(text, start, end) else { return 0 };
    (match part {
        [] => char_index(text, at + within.len()) - char_index(text, at) + 1,
        [only] => within.iter().filter(|byte| *byte == only).count(),
        _ => memmem::find_iter(within, part).count(),
    }) as i64
}

#[apply(export)]
fn has_prefix(text: &Str, part: Bytes, start: Option<i64>, end: Option<i64>) -> bool {
    window(text, start, end).is_some_and(|(within, _)| within.starts_with(part))
}

#[apply(export)]
fn has_suffix(text: &Str, part: Bytes, start: Option<i64>, end: Option<i64>) -> bool {
    window(text, start, end).is_some_and(|(within, _)| within.ends_with(part))
}

#[apply(export)]
fn str_replace(value: Value, old: Text, new: Text, count: i64) -> Value {
    let (mut rest, count) = (value.text(), usize::try_from(count).unwrap_or(usize::MAX));
    if old.is_empty() {
        return rest.replacen("", new, count).into();
    }
    let mut replaced = buffer(rest.len());
    for _ in 0..count {
        let Some(at) = offset_in(rest.as_bytes(), old.as_bytes()) else { break };
        replaced.push_str(&rest[..at]);
        replaced.push_str(new);
        rest = &rest[at + old.len()..];
    }
    replaced.push_str(rest);
    replaced.into()
}

#[apply(export)]
fn stripped(text: &Str, chars: Option<Text>, left: bool, right: bool) -> Value {
    let goes = |char: char| {
        chars.map_or_else(|| is_space(char), |chars| chars.chars().any(|it| it == char))
    };
    let rest = if left { text.text().trim_start_matches(goes) } else { text.text() };
    part_of(text, if right { rest.trim_end_matches(goes) } else { rest })
}
