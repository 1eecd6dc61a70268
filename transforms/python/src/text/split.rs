//! Splitting strings, and joining them.

use super::classes::is_space;
use super::indexing::part_of;
use super::search::offset_in;
use crate::arena::{Buffer, buffer};
use crate::exception::{Result, ValueError, raise};
use crate::export::{Text, apply, export};
use crate::value::{List, Str};

#[apply(export)]
fn str_split(text: &Str, separator: Option<Text>, most: i64) -> Result<List> {
    split(
        text,
        separator,
        most,
        |rest| match separator {
            Some(it) => offset_in(rest.as_bytes(), it.as_bytes())
                .map(|at| (&rest[..at], &rest[at + it.len()..])),
            None => rest.split_once(is_space),
        },
        |rest| rest.trim_start_matches(is_space),
    )
}

#[apply(export)]
fn str_rsplit(text: &Str, separator: Option<Text>, most: i64) -> Result<List> {
    let cut = |rest: Text| match separator {
        Some(separator) => rest.rsplit_once(separator),
        None => rest.rsplit_once(is_space),
    };
    let parts = split(
        text,
        separator,
        most,
        |rest| cut(rest).map(|(a, b)| (b, a)),
        |rest| rest.trim_end_matches(is_space),
    )?;
    parts.items_mut().reverse();
    Ok(parts)
}

/// `cut` gives a part and the rest. With no separator, `trim` takes spaces off the rest.
#[inline(always)]
fn split(
    text: &Str,
    separator: Option<Text>,
    most: i64,
    cut: impl Fn(Text) -> Option<(Text, Text)>,
    trim: impl Fn(Text) -> Text,
) -> Result<List> {
    if separator == Some("") {
        return raise(ValueError, "empty separator");
    }
    let trim = |rest| if separator.is_none() { trim(rest) } else { rest };
    let (parts, mut rest) = (List::with_capacity(8), trim(text.text()));
    while parts.items().len() as i64 != most
        && let Some((part, after)) = cut(rest)
    {
        parts.push(part_of(text, part));
        rest = trim(after);
    }
    if separator.is_some() || !rest.is_empty() {
        parts.push(part_of(text, rest));
    }
    Ok(parts)
}

#[apply(export)]
fn str_splitlines(text: Text, keeps_ends: bool) -> List {
    const BREAKS: [char; 10] =
        ['\n', '\r', '\x0b', '\x0c', '\x1c', '\x1d', '\x1e', '\u{85}', '\u{2028}', '\u{2029}'];
    let (lines, mut rest) = (List::with_capacity(4), text);
    while !rest.is_empty() {
        let end = rest.find(BREAKS).unwrap_or(rest.len());
        let next = if rest[end..].starts_with("\r\n") {
            end + 2
        } else {
            rest.ceil_char_boundary(end + 1)
        };
        lines.push(rest[..if keeps_ends { next } else { end }].into());
        rest = &rest[next..];
    }
    lines
}

#[apply(export)]
fn joined(separator: Text, parts: &List) -> Buffer {
    let parts = parts.items().iter().map(|part| part.text());
    let mut all = buffer(parts.clone().map(|part| part.len() + separator.len()).sum());
    for (index, part) in parts.enumerate() {
        for piece in [if index > 0 { separator } else { "" }, part] {
            // Copying calls out of the sandbox, which is slow for a character.
            match piece.as_bytes() {
                [] => {}
                [only] => all.push((*only).into()),
                _ => all.push_str(piece),
            }
        }
    }
    all
}
