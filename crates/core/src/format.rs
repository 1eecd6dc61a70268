//! Values as text and as JSON, in forms that `convert` reads back to the same bits.

use std::borrow::Cow;
use std::io::Write;

use serde::ser::{Serialize, Serializer};

use crate::{Value, time};

/// Writes a value as a CSV cell holds it, before quoting. A null is empty.
pub fn write_text(out: &mut Vec<u8>, value: Value<'_>) {
    match value {
        Value::Null => {}
        Value::Bool(x) => out.extend_from_slice(if x { b"true" } else { b"false" }),
        Value::Int(x) => out.extend_from_slice(itoa::Buffer::new().format(x).as_bytes()),
        Value::Float(f64::INFINITY) => out.extend_from_slice(b"Infinity"),
        Value::Float(f64::NEG_INFINITY) => out.extend_from_slice(b"-Infinity"),
        Value::Float(x) => out.extend_from_slice(zmij::Buffer::new().format(x).as_bytes()),
        Value::String(x) => out.extend_from_slice(x.as_bytes()),
        Value::Timestamp(x) => write!(out, "{}", time::display(x)).expect("a Vec takes any write"),
        Value::List(_) => write_json(out, value),
    }
}

pub fn write_json(out: &mut Vec<u8>, value: Value<'_>) {
    match value {
        Value::Null => out.extend_from_slice(b"null"),
        Value::Float(x) if x.is_nan() => out.extend_from_slice(b"null"),
        Value::String(x) => serde_json::to_writer(out, x).expect("a Vec takes any write"),
        Value::Timestamp(_) | Value::Float(f64::INFINITY | f64::NEG_INFINITY) => {
            out.push(b'"');
            write_text(out, value);
            out.push(b'"');
        }
        Value::List(list) => write_joined(out, b"[]", list.iter(), write_json),
        _ => write_text(out, value),
    }
}

/// Writes items with commas between them, inside a pair of brackets.
pub fn write_joined<T>(
    out: &mut Vec<u8>,
    brackets: &[u8; 2],
    items: impl IntoIterator<Item = T>,
    mut write: impl FnMut(&mut Vec<u8>, T),
) {
    out.push(brackets[0]);
    for (index, item) in items.into_iter().enumerate() {
        if index > 0 {
            out.push(b',');
        }
        write(out, item);
    }
    out.push(brackets[1]);
}

/// In the spelling of `write_json`.
impl Serialize for Value<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match *self {
            Value::Null => serializer.serialize_none(),
            Value::Bool(x) => serializer.serialize_bool(x),
            Value::Int(x) => serializer.serialize_i64(x),
            Value::Float(x) if !x.is_infinite() => serializer.serialize_f64(x),
            Value::List(list) => serializer.collect_seq(list.iter()),
            value => serializer.serialize_str(&text(value)),
        }
    }
}

pub fn text(value: Value<'_>) -> String {
    let mut out = Vec::new();
    write_text(&mut out, value);
    String::from_utf8(out).expect("values are written as UTF-8")
}

/// Outside text made fit for a message: short, on one line, and with no terminal controls.
pub fn excerpt(text: &str) -> Cow<'_, str> {
    const LONGEST: usize = 80;
    if text.len() <= LONGEST && !text.contains(char::is_control) {
        return text.into();
    }
    let shown =
        |c: char| if c.is_control() { c.escape_default().to_string() } else { c.to_string() };
    let ellipsis = text.chars().nth(LONGEST).map(|_| "…".to_owned());
    text.chars().take(LONGEST).map(shown).chain(ellipsis).collect()
}

/// "`a`, `b`, `c`", cut short if there are many.
pub fn names<T: AsRef<str>>(names: impl IntoIterator<Item = T>) -> String {
    const MOST: usize = 20;
    let mut names = names.into_iter().map(|name| format!("`{}`", excerpt(name.as_ref())));
    let mut shown: Vec<_> = names.by_ref().take(MOST).collect();
    shown.extend(names.next().map(|_| "…".to_owned()));
    if shown.is_empty() { "none".into() } else { shown.join(", ") }
}

/// "1 row", "12,000 rows".
pub fn count(number: usize, noun: &str) -> String {
    let digits = number.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    format!("{} {noun}{}", groups.join(","), if number == 1 { "" } else { "s" })
}
