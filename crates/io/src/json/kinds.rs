//! The kinds of JSON value that a key has had, and the type that holds them all.

use jiter::{Jiter, Peek};
use skewless_core::convert::{LARGEST_EXACT, json_error};
use skewless_core::{Result, Type};

use super::walk::peek;

const BOOL: u8 = 1;
const INT: u8 = 2;
/// An int that a float would round.
const LONG: u8 = 4;
const FLOAT: u8 = 8;
const STRING: u8 = 16;
const ARRAY: u8 = 32;
const OBJECT: u8 = 64;
/// An int beyond 64 bits.
const HUGE: u8 = 128;

#[derive(Clone, Copy, Default)]
pub(super) struct Kinds {
    values: u8,
    /// Those of the items of its arrays.
    items: u8,
}

impl Kinds {
    /// Passes over a value.
    pub fn note(&mut self, json: &mut Jiter<'_>) -> Result<()> {
        let first = peek(json)?;
        if first != Peek::Array {
            self.values |= kind(json, first)?;
            return Ok(());
        }
        self.values |= ARRAY;
        let mut next = json.known_array().map_err(json_error)?;
        while let Some(first) = next {
            self.items |= kind(json, first)?;
            next = json.array_step().map_err(json_error)?;
        }
        Ok(())
    }

    pub fn is_empty(self) -> bool {
        self.values == 0
    }

    pub fn has_strings(self) -> bool {
        self.values & STRING != 0
    }

    pub fn ty(self) -> Option<Type> {
        match self.values {
            ARRAY => Type::common(types(self.items).map(|item| item?.list())),
            values => Type::common(types(values)),
        }
    }

    pub fn is_nested(self) -> bool {
        self.values & !(ARRAY | OBJECT) == 0
    }
}

/// The type of each kind that is present, or `None` for one that no type holds beside the others.
fn types(kinds: u8) -> impl Iterator<Item = Option<Type>> {
    let ty = move |kind| match kind {
        BOOL => Some(Type::Bool),
        INT => Some(Type::Int),
        LONG => (kinds & FLOAT == 0).then_some(Type::Int),
        FLOAT => Some(Type::Float),
        STRING => Some(Type::String),
        _ => None,
    };
    (0..u8::BITS).map(|bit| 1 << bit).filter(move |kind| kinds & kind != 0).map(ty)
}

fn kind(json: &mut Jiter<'_>, first: Peek) -> Result<u8> {
    let kind = match first {
        Peek::Null => 0,
        Peek::True | Peek::False => BOOL,
        Peek::String => STRING,
        Peek::Array => ARRAY,
        Peek::Object => OBJECT,
        _ => return json.known_number_bytes(first).map(number_kind).map_err(json_error),
    };
    json.known_skip(first).map(|()| kind).map_err(json_error)
}

fn number_kind(number: &[u8]) -> u8 {
    let is_whole = number.iter().all(|byte| byte.is_ascii_digit() || *byte == b'-');
    match number {
        b"NaN" => 0,
        _ if !is_whole => FLOAT,
        _ => match String::from_utf8_lossy(number).parse::<i64>() {
            Ok(int) if int.unsigned_abs() <= LARGEST_EXACT as u64 => INT,
            Ok(_) => LONG,
            Err(_) => HUGE,
        },
    }
}
