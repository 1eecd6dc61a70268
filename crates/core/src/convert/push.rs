//! Adds an outside value to a column, converted to the column's type.
//!
//! There is a function for each form that a value comes in. They call one another, since text may
//! hold a JSON list, and JSON may hold text.

use jiter::{Jiter, Peek};

use super::decimal::Decimal;
use super::json::{self, json_error};
use super::number::{FRACTION, LARGEST_EXACT, parse_bool, parse_int, why_no_number};
use super::refusal::{out_of_range, refuse};
use super::{duration, epoch, lists};
use crate::{Column, Result, Type, Value, format, time};

/// What PostgreSQL, MySQL and Hive write for null.
const DUMPED_NULL: &str = "\\N";

/// Adds a CSV cell. Unlike other text, `NA` and `NULL` are null outside string columns, and a number
/// may be written as a duration, since CSV has no type for one.
#[inline]
pub fn push_csv(column: &mut Column, text: &str) -> Result<()> {
    let text = if text == DUMPED_NULL { "" } else { text };
    push_text(column, text).or_else(|error| match duration::parse(text.trim_ascii()) {
        Some(nanos) if column.ty().is_number() => push_duration(column, nanos),
        _ => is_csv_null(text).then(|| column.push_null()).ok_or(error),
    })
}

/// Whether a CSV cell is null in a column of anything but strings.
pub fn is_csv_null(text: &str) -> bool {
    ["", "NA", "NULL", "NaN", DUMPED_NULL].iter().any(|null| text.trim().eq_ignore_ascii_case(null))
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
        Type::Timestamp => match time::parse(trimmed) {
            Err(_) if Decimal::parse(trimmed).is_some() => return Err(epoch::unstated(trimmed)),
            parsed => parsed.map(Value::Timestamp),
        },
        _ => return push_list_text(column, trimmed),
    };
    match value {
        Ok(value) => column.push(value),
        Err(why) => match duration::parse_iso(trimmed).filter(|_| ty.is_number()) {
            Some(nanos) => push_duration(column, nanos)?,
            None => return Err(refuse(text, ty, why)),
        },
    }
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
        (Value::Timestamp(x), Type::Timestamp) => return Err(out_of_range(x.into())),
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
            return Err(epoch::unstated(&format::text(value)));
        }
        (_, Type::Bool) => Err(BOOLS),
        _ => Err(""),
    };
    column.push(converted.map_err(|why| refuse(&format::text(value), ty, why))?);
    Ok(())
}

/// Adds a time that came as microseconds since 1970, however many.
#[inline]
pub fn push_instant(column: &mut Column, micros: i128) -> Result<()> {
    let micros = i64::try_from(micros).map_err(|_| out_of_range(micros))?;
    push_value(column, Value::Timestamp(micros))
}

const BOOLS: &str = "write true, false, 1 or 0";
const FLOAT_AS_STRING: &str = "a float has no one spelling, so send it as text";

/// Adds a length of time, as its seconds.
pub fn push_duration(column: &mut Column, nanos: i128) -> Result<()> {
    let seconds = duration::seconds(nanos);
    match column.ty() {
        ty if ty.is_number() => push_digits(column, &seconds),
        ty => Err(refuse(&format!("{seconds}s"), ty, "a duration is read as a number of seconds")),
    }
}

/// Adds the value that `json` stands at, whose first byte is `peek`.
#[inline]
pub fn push_json(column: &mut Column, json: &mut Jiter<'_>, peek: Peek) -> Result<()> {
    match peek {
        Peek::Null => json.known_null().map(|()| column.push_null()).map_err(json_error),
        Peek::True | Peek::False => {
            push_value(column, Value::Bool(json.known_bool(peek).map_err(json_error)?))
        }
        Peek::String => push_text(column, json.known_str().map_err(json_error)?),
        Peek::Array if column.ty().item().is_some() => column.push_list(|items| {
            let mut next = json.known_array().map_err(json_error)?;
            while let Some(peek) = next {
                push_json(items, json, peek)?;
                next = json.array_step().map_err(json_error)?;
            }
            Ok(())
        }),
        Peek::Array | Peek::Object => {
            let start = json.current_index();
            json.known_skip(peek).map_err(json_error)?;
            Err(refuse(&String::from_utf8_lossy(json.slice_to_current(start)), column.ty(), ""))
        }
        _ => push_digits(column, json::digits(json, peek)?),
    }
}

fn push_list_text(column: &mut Column, text: &str) -> Result<()> {
    let parser = || Jiter::new(text.as_bytes()).with_allow_inf_nan();
    let mut check = parser();
    if !text.starts_with('[') || check.next_skip().and_then(|()| check.finish()).is_err() {
        let items = lists::items(text)
            .ok_or_else(|| refuse(text, column.ty(), "write a list as a JSON array"))?;
        return column.push_list(|list| {
            items.iter().try_for_each(|item| push_text(list, item.as_deref().unwrap_or_default()))
        });
    }
    push_json(column, &mut parser(), Peek::Array)
}
