//! `int` and `float` of a string.

use std::borrow::Cow;

use super::classes::{is_decimal, is_space};
use super::repr::quoted;
use crate::exception::{Result, Unsupported, ValueError, ZeroDivisionError, raise};
use crate::export::{Text, apply, export};
use crate::math::product_modulo;

/// Without the spaces around it, and with every script's digits as ASCII.
fn plain(text: &str) -> Cow<'_, str> {
    if text.is_ascii() {
        return text.trim_matches(char::is_whitespace).into();
    }
    let ascii = |char: char| match is_decimal(char) {
        // A script's digits stand in order, in runs of ten.
        true => {
            (b'0' + (('\0'..char).rev().take_while(|it| is_decimal(*it)).count() % 10) as u8).into()
        }
        false => char,
    };
    let is_trimmed = |char: char| is_space(char) && !('\x1c'..='\x1f').contains(&char);
    Cow::Owned(text.trim_matches(is_trimmed).chars().map(ascii).collect())
}

/// Gives `add` each digit with the base and the sign.
fn read_int(text: &str, base: i64, mut add: impl FnMut(i64, i64)) -> Result<()> {
    if base != 0 && !(2..=36).contains(&base) {
        return raise(ValueError, "int() base must be >= 2 and <= 36, or 0");
    }
    let invalid = || {
        raise(
            ValueError,
            format_args!("invalid literal for int() with base {base}: {}", quoted(text)),
        )
    };
    let plain = plain(text);
    let sign = if plain.starts_with('-') { -1 } else { 1 };
    let digits = plain.strip_prefix(['-', '+']).unwrap_or(&plain);
    let named = match digits.as_bytes() {
        [b'0', b'x' | b'X', ..] => 16,
        [b'0', b'o' | b'O', ..] => 8,
        [b'0', b'b' | b'B', ..] => 2,
        _ => -1,
    };
    let (radix, digits) = match base {
        _ if named > 0 && [0, named].contains(&base) => {
            (named, digits[2..].strip_prefix('_').unwrap_or(&digits[2..]))
        }
        0 if digits.starts_with('0') && digits.contains(|it| it != '0' && it != '_') => {
            return invalid();
        }
        0 => (10, digits),
        _ => (base, digits),
    };
    let mut follows_digit = false;
    for byte in digits.bytes() {
        match char::from(byte).to_digit(radix as u32) {
            Some(digit) => add(radix, sign * i64::from(digit)),
            None if byte == b'_' && follows_digit => {}
            None => return invalid(),
        }
        follows_digit = byte != b'_';
    }
    if follows_digit { Ok(()) } else { invalid() }
}

#[apply(export)]
fn parse_int(text: Text, base: i64) -> Result<i64> {
    let mut int = Some(0i64);
    read_int(text, base, |base, digit| {
        int = int.and_then(|it| it.checked_mul(base)?.checked_add(digit))
    })?;
    int.map_or_else(
        || {
            raise(
                Unsupported,
                "an int needs more than 64 bits; read fewer digits, or take only its remainder",
            )
        },
        Ok,
    )
}

/// `int(text, base) % modulus`, however many digits there are.
#[apply(export)]
fn parse_int_modulo(text: Text, base: i64, modulus: i64) -> Result<i64> {
    let mut left = 0;
    read_int(text, base, |base, digit| {
        left = match modulus {
            0 => 0,
            1..0x100_0000_0000 => (left * base + digit).rem_euclid(modulus),
            _ => product_modulo(left, base, digit, modulus),
        }
    })?;
    if modulus == 0 { raise(ZeroDivisionError, "integer modulo by zero") } else { Ok(left) }
}

#[apply(export)]
fn parse_float(text: Text) -> Result<f64> {
    let mut plain = plain(text);
    if plain.contains('_') {
        let is_digit_at = |at: usize| plain.as_bytes().get(at).is_some_and(u8::is_ascii_digit);
        if plain
            .match_indices('_')
            .all(|(at, _)| is_digit_at(at.wrapping_sub(1)) && is_digit_at(at + 1))
        {
            plain = plain.replace('_', "").into();
        }
    }
    plain.parse().or_else(|_| {
        raise(ValueError, format_args!("could not convert string to float: {}", quoted(text)))
    })
}
