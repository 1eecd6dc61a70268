//! JSON values, converted as they are parsed.

use jiter::{Jiter, JiterError, Peek};

use super::{push_digits, push_text, push_value, refuse};
use crate::{Column, Error, Kind, Result, Value};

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
        _ => push_digits(column, digits(json, peek)?),
    }
}

#[inline]
pub(super) fn digits<'j>(json: &'j mut Jiter<'_>, peek: Peek) -> Result<&'j str> {
    let digits = json.known_number_bytes(peek).map_err(json_error)?;
    str::from_utf8(digits).map_err(|error| Error::wrap(Kind::Input, error))
}

pub(super) fn push_list_text(column: &mut Column, text: &str) -> Result<()> {
    let parser = || Jiter::new(text.as_bytes()).with_allow_inf_nan();
    let mut check = parser();
    if !text.starts_with('[') || check.next_skip().and_then(|()| check.finish()).is_err() {
        let items = super::lists::items(text)
            .ok_or_else(|| refuse(text, column.ty(), "write a list as a JSON array"))?;
        return column.push_list(|list| {
            items.iter().try_for_each(|item| push_text(list, item.as_deref().unwrap_or_default()))
        });
    }
    push_json(column, &mut parser(), Peek::Array)
}

#[cold]
pub fn json_error(error: JiterError) -> Error {
    Error::input(format!("invalid JSON: {} at byte {}", error.error_type, error.index))
        .caused_by(error)
}
