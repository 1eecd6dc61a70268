//! The conversion for one field, with what its definitions say of times.

use jiter::{Jiter, Peek};

use super::json::{self, json_error};
use super::number::LARGEST_EXACT;
use super::refusal::refuse;
use super::{epoch, push};
use crate::time::{self, Epoch};
use crate::{Column, Error, Field, Result, Type, Value, format};

/// How a field's values are spelt. Each method is the function of its name, under these settings.
#[derive(Clone, Copy)]
pub struct Dialect {
    /// Whether text is a CSV cell, which has more words for null.
    pub is_csv: bool,
    takes_bare_dates: bool,
    epoch: Option<Epoch>,
}

impl Dialect {
    /// For values that belong to no field.
    pub const PLAIN: Dialect = Dialect { is_csv: false, takes_bare_dates: true, epoch: None };

    #[inline]
    pub fn of(field: &Field) -> Dialect {
        Dialect { is_csv: false, takes_bare_dates: field.takes_bare_dates, epoch: field.epoch }
    }

    pub fn in_csv(self, is_csv: bool) -> Dialect {
        Dialect { is_csv, ..self }
    }

    #[inline]
    pub fn push_text(self, column: &mut Column, text: &str) -> Result<()> {
        if let Some(micros) = self.epoch.and_then(|unit| epoch::parse(text.trim_ascii(), unit)) {
            return micros.map(|micros| column.push(Value::Timestamp(micros)));
        }
        if self.is_csv { push::push_csv(column, text) } else { push::push_text(column, text) }?;
        if self.takes_bare_dates { Ok(()) } else { check_not_bare_date(column, text) }
    }

    #[inline]
    pub fn push_digits(self, column: &mut Column, digits: &str) -> Result<()> {
        match self.epoch {
            Some(_) => self.push_text(column, digits),
            None => push::push_digits(column, digits),
        }
    }

    #[inline]
    pub fn push_value(self, column: &mut Column, value: Value<'_>) -> Result<()> {
        match (value, self.epoch) {
            (Value::String(text), _) => self.push_text(column, text),
            (Value::Int(x), Some(_)) => self.push_text(column, itoa::Buffer::new().format(x)),
            (Value::Float(x), Some(_)) if x.abs() >= LARGEST_EXACT => {
                let why = "it came as a float, which can't hold a count this large exactly";
                Err(refuse(&format::text(value), Type::Timestamp, why))
            }
            // Its shortest digits, as in JSON or CSV. The bits of `….123` are a little less than that.
            (Value::Float(x), Some(_)) => self.push_text(column, zmij::Buffer::new().format(x)),
            _ => push::push_value(column, value),
        }
    }

    #[inline]
    pub fn push_json(self, column: &mut Column, json: &mut Jiter<'_>, peek: Peek) -> Result<()> {
        match peek {
            Peek::String => self.push_text(column, json.known_str().map_err(json_error)?),
            _ if self.epoch.is_some() && peek.is_num() => {
                self.push_text(column, json::digits(json, peek)?)
            }
            _ => push::push_json(column, json, peek),
        }
    }

    /// Refuses values that are typed as dates, if the field doesn't take bare ones.
    pub fn check_takes_dates(self) -> Result<()> {
        if self.takes_bare_dates { Ok(()) } else { Err(bare_date_error()) }
    }

    /// Refuses floats of under 64 bits as times: they round today's to two minutes.
    pub fn check_takes_short_floats(self) -> Result<()> {
        match self.epoch {
            Some(_) => Err(Error::input("a float of 32 bits or fewer is too coarse for a time")
                .hint("write it as an int or as a 64-bit float")),
            None => Ok(()),
        }
    }
}

/// Refuses `text`, which has just been added to `column`, if it was read as a bare date.
#[inline]
fn check_not_bare_date(column: &Column, text: &str) -> Result<()> {
    let is_bare_date = time::is_bare_date(text.trim()) && column.valid()[column.len() - 1];
    if is_bare_date { Err(bare_date_error()) } else { Ok(()) }
}

#[cold]
fn bare_date_error() -> Error {
    Error::input("a table that takes bare dates as times must state `known` or `delay`").hint(
        "give the time of day; or for a day's total, write delay = \"1d\", or \"0s\" if it is known from midnight",
    )
}
