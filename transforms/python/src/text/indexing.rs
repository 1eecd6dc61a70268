//! Strings by code point, and bytes by byte: one of those counts as a code point.

use skewless_compiler_abi::Kind;

use crate::arena::{arena, buffer};
use crate::exception::{Result, Unsupported, ValueError, raise};
use crate::export::{Text, apply, export};
use crate::list::{places, repeated_size};
use crate::value::{Str, Value};

/// Of the code point with this index, which may be one past the last.
#[inline]
pub fn offset_of(text: &Str, index: usize) -> usize {
    if text.is_ascii() { index } else { seek(text, |[at, _]| index.cmp(&at))[1] }
}

#[inline]
pub fn char_index(text: &Str, offset: usize) -> usize {
    if text.is_ascii() { offset } else { seek(text, |[_, at]| offset.cmp(&at))[0] }
}

fn seek(text: &Str, wanted: impl Fn([usize; 2]) -> std::cmp::Ordering) -> [usize; 2] {
    let ends = [[0, 0], [text.chars, text.bytes().len()]];
    if let Some(end) = ends.into_iter().find(|end| wanted(*end).is_eq()) {
        return end;
    }
    let [mut index, mut offset] = text.cursor.get();
    loop {
        (index, offset) = match wanted([index, offset]) {
            std::cmp::Ordering::Less => (index - 1, text.text().floor_char_boundary(offset - 1)),
            std::cmp::Ordering::Greater => (index + 1, text.text().ceil_char_boundary(offset + 1)),
            std::cmp::Ordering::Equal => break,
        };
    }
    text.cursor.set([index, offset]);
    [index, offset]
}

/// A string for a slice of `whole`, whose code points needn't be counted if that is ASCII.
#[inline]
pub fn part_of(whole: &Str, part: Text) -> Value {
    if whole.is_ascii() {
        Value::new(Kind::Str, Str::new(part.as_bytes(), part.len()))
    } else {
        part.into()
    }
}

#[apply(export)]
fn char_at(text: &Str, index: i64) -> Value {
    char_from(text, offset_of(text, index as usize) as i64)
}

#[apply(export)]
fn char_from(text: &Str, offset: i64) -> Value {
    let rest = &text.bytes()[offset as usize..];
    Value::new(Kind::Str, Str::new(&rest[..rest[0].leading_ones().max(1) as usize], 1))
}

#[apply(export)]
fn sliced_text(
    value: Value,
    start: Option<i64>,
    stop: Option<i64>,
    step: Option<i64>,
) -> Result<Value> {
    let text = value.object::<Str>();
    let picked = places(text.chars, start, stop, step)?;
    let count = picked.len();
    let bytes = match picked.clone().next() {
        Some(first) if step.unwrap_or(1) == 1 => {
            &text.bytes()[offset_of(text, first)..offset_of(text, first + count)]
        }
        _ if text.is_ascii() => arena().alloc_slice_fill_iter(picked.map(|at| text.bytes()[at])),
        _ => {
            let mut all = buffer(count);
            picked.for_each(|at| all.push_str(char_at(text, at as i64).text()));
            all.into_bump_str().as_bytes()
        }
    };
    Ok(Value::new(value.kind(), Str::new(bytes, count)))
}

#[apply(export)]
fn concat(a: Value, b: &Str) -> Value {
    Value::new(a.kind(), a.object::<Str>().concat(b))
}

#[apply(export)]
fn repeated_text(value: Value, times: i64) -> Result<Value> {
    let text = value.object::<Str>();
    let (bytes, size) = (text.bytes(), repeated_size(text.bytes().len(), times)?);
    let all = arena().alloc_slice_fill_with(size, |at| bytes[at % bytes.len()]);
    Ok(Value::new(value.kind(), Str::new(all, repeated_size(text.chars, times)?)))
}

#[apply(export)]
fn same_text(a: &Str, b: &Str) -> bool {
    a.bytes() == b.bytes()
}

#[apply(export)]
fn first_code_point(text: Text) -> i64 {
    text.chars().next().map_or(0, |first| u32::from(first).into())
}

#[apply(export)]
pub fn chr(code: i64) -> Result<Value> {
    match u32::try_from(code).ok().and_then(char::from_u32) {
        Some(char) => Ok(Value::from(&*arena().alloc_str(char.encode_utf8(&mut [0; 4])))),
        None if (0xd800..0xe000).contains(&code) => {
            raise(Unsupported, "a string can't hold a surrogate")
        }
        None => raise(ValueError, "chr() arg not in range(0x110000)"),
    }
}
