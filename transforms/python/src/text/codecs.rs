//! Strings to bytes, and back.

use crate::arena::arena;
use crate::exception::{Result, UnicodeDecodeError, UnicodeEncodeError, Unsupported, raise};
use crate::export::{Bytes, Text, apply, export};
use crate::value::{List, Value};

/// The greatest code point that takes one byte, or `None` for UTF-8.
fn greatest(encoding: &str) -> Result<Option<u32>> {
    let is = |names: &[&str]| names.iter().any(|name| name.eq_ignore_ascii_case(encoding));
    match () {
        _ if is(&["utf-8", "utf8", "utf_8"]) => Ok(None),
        _ if is(&["ascii", "us-ascii"]) => Ok(Some(0x7f)),
        _ if is(&["latin-1", "latin1", "latin_1", "iso-8859-1"]) => Ok(Some(0xff)),
        _ => raise(
            Unsupported,
            format_args!("the encoding is `{encoding}`, not utf-8, ascii or latin-1"),
        ),
    }
}

/// Whether what can't be converted is replaced, and not left out. `None` if it is an error.
fn replaces(errors: &str) -> Result<Option<bool>> {
    match errors {
        "strict" => Ok(None),
        "ignore" | "replace" => Ok(Some(errors == "replace")),
        _ => raise(
            Unsupported,
            format_args!("`errors` is `{errors}`, not strict, ignore or replace"),
        ),
    }
}

#[apply(export)]
fn str_encode(text: Text, encoding: Text, errors: Text) -> Result<Bytes> {
    let Some(greatest) = greatest(encoding)? else { return Ok(text.as_bytes()) };
    let mut bytes = bumpalo::collections::Vec::with_capacity_in(text.len(), arena());
    for code in text.chars().map(u32::from) {
        if code <= greatest {
            bytes.push(code as u8);
        } else if let Some(replaces) = replaces(errors)? {
            bytes.extend(replaces.then_some(b'?'));
        } else {
            return raise(
                UnicodeEncodeError,
                format_args!("'{encoding}' codec can't encode U+{code:04X}"),
            );
        }
    }
    Ok(bytes.into_bump_slice())
}

#[apply(export)]
fn bytes_decode(bytes: Bytes, encoding: Text, errors: Text) -> Result<String> {
    let mut text = String::with_capacity(bytes.len());
    let spoilt = |text: &mut String| match replaces(errors)? {
        Some(replaces) => Ok(replaces.then(|| text.push(char::REPLACEMENT_CHARACTER))),
        None => {
            raise(UnicodeDecodeError, format_args!("'{encoding}' codec can't decode the bytes"))
        }
    };
    if let Some(greatest) = greatest(encoding)? {
        for &byte in bytes {
            if u32::from(byte) <= greatest {
                text.push(byte.into())
            } else {
                _ = spoilt(&mut text)?
            }
        }
    } else {
        for chunk in bytes.utf8_chunks() {
            text += chunk.valid();
            if !chunk.invalid().is_empty() {
                spoilt(&mut text)?;
            }
        }
    }
    Ok(text)
}

#[apply(export)]
fn bytes_of(numbers: &List) -> Bytes {
    arena().alloc_slice_fill_iter(numbers.items().iter().map(|number: &Value| number.int() as u8))
}
