//! The one conversion from outside values to declared types, for files, frames and requests.

mod json;
pub(crate) mod local;

pub use json::{json_error, push_json};
pub use local::{is_grouped, plain_number, plain_time, shown_decimal};

use crate::{Column, Error, Result, Type, Value, format, time};

/// Adds a CSV cell. Unlike other text, `NA` and `NULL` are null outside string columns.
#[inline]
pub fn push_csv(column: &mut Column, text: &str) -> Result<()> {
    push_text(column, text)
        .or_else(|error| is_csv_null(text).then(|| column.push_null()).ok_or(error))
}

/// Whether a CSV cell is null in a column of anything but strings.
pub fn is_csv_null(text: &str) -> bool {
    ["", "NA", "NULL", "NaN"].iter().any(|null| text.trim().eq_ignore_ascii_case(null))
}

/// Adds a value that came as text.
#[inline]
pub fn push_text(column: &mut Column, text: &str) -> Result<()> {
    let ty = column.ty();
    let trimmed = text.trim_ascii();
    let value = match ty {
        Type::String => Ok(Value::String(text)),
        _ if is_null_text(trimmed) => Ok(Value::Null),
        Type::Float => trimmed.parse().map(Value::Float).map_err(|_| why_no_number(trimmed)),
        Type::Int => parse_int(trimmed).map(Value::Int),
        Type::Bool => parse_bool(trimmed).map(Value::Bool).ok_or(BOOLS),
        Type::Timestamp => time::parse(trimmed).map(Value::Timestamp),
        _ => return json::push_list_text(column, trimmed),
    };
    column.push(value.map_err(|why| refuse(text, ty, why))?);
    Ok(())
}

fn is_null_text(text: &str) -> bool {
    text.is_empty() || text == "NaN"
}

/// Adds a number that came as its digits, such as a JSON number or a decimal.
#[inline]
pub fn push_digits(column: &mut Column, digits: &str) -> Result<()> {
    let whole = || digits.trim_start_matches('-').bytes().all(|byte| byte.is_ascii_digit());
    match column.ty() {
        _ if digits == "NaN" => column.push_null(),
        Type::String if !whole() => return Err(refuse(digits, Type::String, FLOAT_AS_STRING)),
        _ => return push_text(column, digits),
    }
    Ok(())
}

/// Adds a value that came with a type of its own.
#[inline]
pub fn push_value(column: &mut Column, value: Value<'_>) -> Result<()> {
    const LARGEST_EXACT: f64 = (1u64 << 53) as f64;
    let ty = column.ty();
    let converted = match (value, ty) {
        (Value::String(text), _) => return push_text(column, text),
        (Value::List(list), _) if ty.item().is_some() => {
            return column
                .push_list(|items| list.iter().try_for_each(|item| push_value(items, item)));
        }
        (Value::Int(x), Type::String) => return push_text(column, itoa::Buffer::new().format(x)),
        (Value::Float(x), _) if x.is_nan() => Ok(Value::Null),
        (Value::Null, _)
        | (Value::Bool(_), Type::Bool)
        | (Value::Int(_), Type::Int)
        | (Value::Float(_), Type::Float) => Ok(value),
        (Value::Timestamp(x), Type::Timestamp) if time::RANGE.contains(&x) => Ok(value),
        (Value::Timestamp(_), Type::Timestamp) => Err("it is outside the years 1 to 9999"),
        (Value::Int(x), Type::Float) => Ok(Value::Float(x as f64)),
        (Value::Int(x @ (0 | 1)), Type::Bool) => Ok(Value::Bool(x == 1)),
        (Value::Float(x @ (0.0 | 1.0)), Type::Bool) => Ok(Value::Bool(x == 1.0)),
        (Value::Float(x), Type::Int) if x.abs() >= LARGEST_EXACT => {
            Err("it came as a float, which can't hold an int this large exactly")
        }
        (Value::Float(x), Type::Int) if x.fract() == 0.0 => Ok(Value::Int(x as i64)),
        (Value::Float(_), Type::Int) => Err(FRACTION),
        (Value::Float(_), Type::String) => Err(FLOAT_AS_STRING),
        (Value::Int(_) | Value::Float(_), Type::Timestamp) => {
            Err("a bare number's unit is unknown")
        }
        (_, Type::Bool) => Err(BOOLS),
        _ => Err(""),
    };
    column.push(converted.map_err(|why| refuse(&format::text(value), ty, why))?);
    Ok(())
}

/// Refuses `text`, which has just been added to `column`, if it was read as a bare date.
#[inline]
pub fn check_not_bare_date(column: &Column, text: &str) -> Result<()> {
    let is_bare_date = time::is_bare_date(text.trim()) && column.valid()[column.len() - 1];
    if is_bare_date { Err(bare_date_error()) } else { Ok(()) }
}

/// The error for a bare date in a field that doesn't take them.
#[cold]
pub fn bare_date_error() -> Error {
    Error::input("the table's times are bare dates, so it must state `known` or `delay`")
        .hint("a day's total is known only after that day: write delay = \"1d\", or \"0s\" if it is known from midnight")
}

const BOOLS: &str = "write true, false, 1 or 0";
const FRACTION: &str = "it has a fraction";
const FLOAT_AS_STRING: &str = "a float has no one spelling, so send it as text";

pub fn parse_bool(text: &str) -> Option<bool> {
    match parse_int(text) {
        Ok(x @ (0 | 1)) => Some(x == 1),
        _ if text.eq_ignore_ascii_case("true") => Some(true),
        _ if text.eq_ignore_ascii_case("false") => Some(false),
        _ => None,
    }
}

#[inline]
fn parse_int(text: &str) -> Result<i64, &'static str> {
    text.parse().or_else(|_| parse_whole_decimal(text))
}

/// Reads `3.0` or `1.5e3` by moving the point, never through a float.
fn parse_whole_decimal(text: &str) -> Result<i64, &'static str> {
    const TOO_LARGE: &str = "it doesn't fit in 64 bits";
    if !text.parse::<f64>().map_err(|_| why_no_number(text))?.is_finite() {
        return Err(TOO_LARGE);
    }
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = format!("{whole}{fraction}");
    let significant = digits.trim_end_matches('0');
    if significant.trim_start_matches(['+', '-']).is_empty() {
        return Ok(0);
    }
    let exponent = i64::from(exponent.parse::<i32>().map_err(|_| FRACTION)?);
    let zeros = exponent + (digits.len() - significant.len()) as i64 - fraction.len() as i64;
    let scale = 10i64.checked_pow(u32::try_from(zeros).map_err(|_| FRACTION)?);
    scale.and_then(|scale| significant.parse::<i64>().ok()?.checked_mul(scale)).ok_or(TOO_LARGE)
}

fn why_no_number(text: &str) -> &'static str {
    let grouped =
        text.replace([',', '.', ' ', '\'', '\u{a0}', '\u{202f}'], "").parse::<f64>().is_ok();
    if grouped { "write a point for decimals, and no thousands separators" } else { "" }
}

#[cold]
fn refuse(value: &str, ty: Type, why: &str) -> Error {
    let colon = if why.is_empty() { "" } else { ": " };
    Error::input(format!("`{}` is not {}{colon}{why}", format::excerpt(value), ty.a()))
}
