//! Ints and bools from text. An int never passes through a float.

use super::decimal::Decimal;

/// From here on, a float skips whole numbers.
pub const LARGEST_EXACT: f64 = (1u64 << 53) as f64;

pub(super) const FRACTION: &str = "it has a fraction";

const ROUNDED: &str = "it was written as a float, which may have lost digits; write all of them";

pub fn parse_bool(text: &str) -> Option<bool> {
    match parse_int(text) {
        Ok(x @ (0 | 1)) => Some(x == 1),
        _ if text == "t" || text.eq_ignore_ascii_case("true") => Some(true),
        _ if text == "f" || text.eq_ignore_ascii_case("false") => Some(false),
        _ => None,
    }
}

#[inline]
pub(super) fn parse_int(text: &str) -> Result<i64, &'static str> {
    text.parse().or_else(|_| parse_whole_decimal(text))
}

/// Reads `3.0` or `1.5e3`.
fn parse_whole_decimal(text: &str) -> Result<i64, &'static str> {
    const TOO_LARGE: &str = "it doesn't fit in 64 bits";
    match Decimal::parse(text) {
        Some(number) if number.has_fraction() => Err(FRACTION),
        Some(number) => match number.floor(0).ok_or(TOO_LARGE)? {
            int if is_rounded(text, int) => Err(ROUNDED),
            int => Ok(int),
        },
        None if text.parse::<f64>().is_ok() => Err(TOO_LARGE),
        None => Err(why_no_number(text)),
    }
}

/// Whether a long int is written as only a float is, so that its last digits may be another's.
fn is_rounded(text: &str, int: i64) -> bool {
    let size = int.unsigned_abs();
    let is_past_floats = size >= LARGEST_EXACT as u64;
    match text.split_once(['e', 'E']) {
        // From twelve digits on, a spreadsheet writes six of them, as `1.23457E+11`.
        Some((digits, _)) if text.contains("E+") && digits.len() <= 7 => size >= 10u64.pow(11),
        Some((digits, _)) => is_past_floats && digits.contains('.'),
        // Python takes to an exponent at 10^16. Before that, the floats are the even numbers.
        None => is_past_floats && size < 10u64.pow(16) && int % 2 == 0 && text.ends_with(".0"),
    }
}

pub(super) fn why_no_number(text: &str) -> &'static str {
    let grouped =
        text.replace([',', '.', ' ', '\'', '\u{a0}', '\u{202f}'], "").parse::<f64>().is_ok();
    if grouped { "write a point for decimals, and no thousands separators" } else { "" }
}
