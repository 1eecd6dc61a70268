//! SQL's `CAST`, as DuckDB does it. Unlike reading a file, it rounds. Bundles rest on these results,
//! so they must not change.

use std::fmt::Write;

use super::decimal::Decimal;
use super::push::push_text;
use super::refusal::refuse;
use crate::{Column, Result, Type, Value, format, time};

/// Adds a value as the column's type. If it `is_tried`, one that doesn't convert gives null.
#[inline]
pub fn push_cast(column: &mut Column, value: Value<'_>, is_tried: bool) -> Result<()> {
    let ty = column.ty();
    let cast = match (value, ty) {
        (Value::Null, _) | (Value::String(_), Type::String) => Some(value),
        (Value::List(list), _) => {
            return column
                .push_list(|items| list.iter().try_for_each(|it| push_cast(items, it, is_tried)));
        }
        (Value::Int(x), Type::String) => return push_text(column, itoa::Buffer::new().format(x)),
        (_, Type::String) => return push_text(column, &spelling(value)),
        (Value::String(text), _) if ty.item().is_some() => {
            let mut list = Column::new(ty);
            match push_text(&mut list, text) {
                Ok(()) => column.push(list.get(0)),
                Err(_) if is_tried => column.push_null(),
                Err(error) => return Err(error.bare()),
            }
            return Ok(());
        }
        (Value::String(text), _) => read(text, ty),
        (Value::Float(x), Type::Int) => {
            let whole = x.round_ties_even();
            (i64::MIN as f64..-(i64::MIN as f64))
                .contains(&whole)
                .then_some(Value::Int(whole as i64))
        }
        (Value::Bool(x), Type::Int) => Some(Value::Int(x.into())),
        (_, Type::Bool) => value.number().map(|x| Value::Bool(x != 0.0)),
        _ => value.number().map(Value::Float),
    };
    let cast = cast.or(is_tried.then_some(Value::Null)).ok_or_else(|| {
        refuse(&format::text(value), ty, "").bare().hint("`try_cast` gives null for such a value")
    })?;
    column.push(cast);
    Ok(())
}

fn read(text: &str, ty: Type) -> Option<Value<'static>> {
    let is_one_of = |words: [&str; 5]| words.iter().any(|word| text.eq_ignore_ascii_case(word));
    let trimmed = text.trim_ascii();
    match ty {
        Type::Bool if is_one_of(["true", "t", "yes", "y", "1"]) => Some(Value::Bool(true)),
        Type::Bool => is_one_of(["false", "f", "no", "n", "0"]).then_some(Value::Bool(false)),
        Type::Int => Decimal::parse(trimmed)?.rounded().map(Value::Int),
        Type::Float => trimmed.parse().ok().map(Value::Float),
        _ => time::parse(trimmed).ok().map(Value::Timestamp),
    }
}

fn spelling(value: Value<'_>) -> String {
    match value {
        // Rust takes to an exponent where DuckDB does, but writes it without a sign or a leading zero.
        Value::Float(x) => {
            let mut text = format!("{x:?}");
            if let Some(at) = text.find('e') {
                let exponent: i32 = text.split_off(at + 1).parse().expect("an exponent is an int");
                write!(text, "{exponent:+03}").expect("a String takes any write");
            }
            text
        }
        Value::Timestamp(_) => format::text(value).replace('T', " ").replace('Z', ""),
        _ => format::text(value),
    }
}
