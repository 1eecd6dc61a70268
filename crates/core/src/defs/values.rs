//! TOML values that definitions pass on: as a column, or as another library's setting.

use crate::{Column, Error, Kind, Result, Type, Value, convert};

/// A TOML value as a column of one row, of the type given or else of its own.
pub fn literal(value: &toml::Value, ty: Option<Type>) -> Result<Column> {
    let unusable = || {
        Error::definition(format!("`{value}` can't be a value here"))
            .hint("write a number, a string, a bool, a time, or a list that is all numbers or all strings")
    };
    let mut column = Column::new(ty.or_else(|| type_of(value)).ok_or_else(unusable)?);
    push(&mut column, value).map_err(|error| error.bare().with_kind(Kind::Definition))?;
    Ok(column)
}

fn type_of(value: &toml::Value) -> Option<Type> {
    match value {
        toml::Value::Boolean(_) => Some(Type::Bool),
        toml::Value::Integer(_) => Some(Type::Int),
        toml::Value::Float(_) => Some(Type::Float),
        toml::Value::String(_) => Some(Type::String),
        toml::Value::Datetime(_) => Some(Type::Timestamp),
        toml::Value::Array(items) => {
            let common = Type::common(items.iter().map(type_of))?;
            // A number among strings is more likely a mistake than a string.
            (common != Type::String || items.iter().all(toml::Value::is_str))
                .then(|| common.list())?
        }
        toml::Value::Table(_) => None,
    }
}

fn push(column: &mut Column, value: &toml::Value) -> Result<()> {
    match value {
        toml::Value::Boolean(x) => convert::push_value(column, Value::Bool(*x)),
        toml::Value::Integer(x) => convert::push_value(column, Value::Int(*x)),
        toml::Value::Float(x) => convert::push_value(column, Value::Float(*x)),
        toml::Value::String(text) => convert::push_text(column, text),
        toml::Value::Datetime(time) => convert::push_text(column, &time.to_string()),
        toml::Value::Array(items) if column.ty().item().is_some() => {
            column.push_list(|to| items.iter().try_for_each(|item| push(to, item)))
        }
        _ => Err(Error::definition(format!("`{value}` is not {}", column.ty().a()))),
    }
}

/// As LightGBM and librdkafka read a setting: with no quotes, and commas between a list's items.
pub(super) fn setting_text(value: &toml::Value) -> String {
    let item = |item: &toml::Value| {
        if item.is_array() { format!("[{}]", setting_text(item)) } else { setting_text(item) }
    };
    match value {
        toml::Value::String(text) => text.clone(),
        toml::Value::Array(items) => items.iter().map(item).collect::<Vec<_>>().join(","),
        other => other.to_string(),
    }
}
