//! The digits of a float that is finite and not negative.

use crate::math::scaled;

/// The digits, and the power of ten of the first. With no `count`, the fewest that name it.
fn digits(x: f64, count: Option<usize>) -> (String, i32) {
    if x == 0.0 {
        return ("0".repeat(count.unwrap_or(1)), 0);
    }
    let text = match count {
        Some(count) => format!("{x:.*e}", count - 1),
        None => zmij::Buffer::new().format_finite(x).to_owned(),
    };
    let (mantissa, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let all = [whole, fraction].concat();
    let digits = all.trim_start_matches('0');
    let exponent = exponent.parse().unwrap_or(0) + digits.len() as i32 - fraction.len() as i32 - 1;
    (if count.is_some() { digits } else { digits.trim_end_matches('0') }.to_owned(), exponent)
}

fn with_exponent(digits: &str, exponent: i32, keeps_point: bool) -> String {
    let point = if digits.len() > 1 || keeps_point { "." } else { "" };
    format!("{}{point}{}e{exponent:+03}", &digits[..1], &digits[1..])
}

pub fn fixed(x: f64, places: usize, keeps_point: bool) -> String {
    let Some((whole, _)) = scaled(x, places) else {
        return format!("{x:.places$}{}", if places == 0 && keeps_point { "." } else { "" });
    };
    let mut itoa = itoa::Buffer::new();
    let digits = itoa.format(whole as u64);
    let mut text = "0".repeat((places + 1).saturating_sub(digits.len())) + digits;
    if places > 0 || keeps_point {
        text.insert(text.len() - places, '.');
    }
    text
}

pub fn scientific(x: f64, places: usize, keeps_point: bool) -> String {
    let (digits, exponent) = digits(x, Some(places + 1));
    with_exponent(&digits, exponent, keeps_point)
}

/// As `g` has it. With `looks_float`, as no type has it: a whole number ends in `.0`.
pub fn general(x: f64, count: Option<usize>, looks_float: bool, keeps_zeros: bool) -> String {
    let (mut digits, exponent) = digits(x, count.map(|count| count.max(1)));
    let limit = count.map_or(16, |count| count.max(1) as i32 - i32::from(looks_float));
    if !keeps_zeros {
        digits.truncate(digits.trim_end_matches('0').len().max(1));
    }
    if !(-4..limit).contains(&exponent) {
        return with_exponent(&digits, exponent, keeps_zeros);
    }
    let Ok(whole) = usize::try_from(exponent).map(|exponent| exponent + 1) else {
        return format!("0.{}{digits}", "0".repeat((-exponent - 1) as usize));
    };
    if whole < digits.len() {
        digits.insert(whole, '.');
        return digits;
    }
    let end = if looks_float {
        ".0"
    } else if keeps_zeros {
        "."
    } else {
        ""
    };
    format!("{digits:0<whole$}{end}")
}

/// As `repr` has any float.
pub fn shortest(x: f64) -> String {
    match x.abs() {
        0.0001..1e15 => zmij::Buffer::new().format_finite(x).to_owned(),
        _ if x.is_nan() => "nan".into(),
        size => {
            let size = if x.is_finite() { general(size, None, true, false) } else { "inf".into() };
            if x.is_sign_negative() { format!("-{size}") } else { size }
        }
    }
}
