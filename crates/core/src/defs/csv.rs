//! How a CSV was saved, where its own text leaves that in doubt.

use std::num::NonZeroUsize;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{Error, Result, format};

/// A table's `csv`, or the same settings for input rows. Files of other formats ignore them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Csv {
    pub separator: Option<Mark>,
    /// What comes before a quote inside a quoted cell, if not another quote.
    pub escape: Option<Mark>,
    pub decimal: Option<Decimal>,
    /// What groups thousands. A space stands for the non-breaking ones too.
    pub thousands: Option<Mark>,
    pub dates: Option<Dates>,
    /// A WHATWG label, such as `windows-1252`.
    pub encoding: Option<String>,
    /// The header's line, counted from 1.
    pub header: Option<NonZeroUsize>,
    /// Further cells that are null, in columns of any type.
    pub nulls: Vec<String>,
    /// Whether a line of separators alone is passed over, instead of being a row of nulls.
    pub skip_blank_rows: bool,
}

/// One ASCII character that is no letter or digit.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Mark(pub u8);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub enum Decimal {
    Point,
    Comma,
}

/// How times are written that don't start with the year.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub enum Dates {
    DayFirst,
    MonthFirst,
    /// As `strptime` takes it.
    Format(String),
}

impl Csv {
    /// The decimal mark, if it is stated, or follows from what groups thousands.
    pub fn decimal_mark(&self) -> Result<Option<Decimal>> {
        let implied = match self.thousands {
            Some(Mark(b'.')) => Some(Decimal::Comma),
            Some(Mark(b',')) => Some(Decimal::Point),
            _ => None,
        };
        match (self.decimal, implied) {
            (Some(stated), Some(implied)) if stated != implied => {
                Err(Error::input("`decimal` and `thousands` can't be the same mark"))
            }
            (stated, implied) => Ok(stated.or(implied)),
        }
    }
}

impl FromStr for Mark {
    type Err = Error;

    fn from_str(text: &str) -> Result<Mark> {
        match text.as_bytes() {
            b"tab" | b"\\t" => Ok(Mark(b'\t')),
            &[mark] if !mark.is_ascii_alphanumeric() && !b"\r\n\0".contains(&mark) => {
                Ok(Mark(mark))
            }
            _ => Err(refuse(text, "a mark", "write one ASCII sign, such as \";\", or \"tab\"")),
        }
    }
}

impl From<Mark> for String {
    fn from(Mark(mark): Mark) -> String {
        if mark == b'\t' { "tab".into() } else { char::from(mark).into() }
    }
}

impl FromStr for Decimal {
    type Err = Error;

    fn from_str(text: &str) -> Result<Decimal> {
        match text {
            "." => Ok(Decimal::Point),
            "," => Ok(Decimal::Comma),
            _ => Err(refuse(text, "a decimal mark", "write \".\" or \",\"")),
        }
    }
}

impl From<Decimal> for String {
    fn from(decimal: Decimal) -> String {
        if decimal == Decimal::Comma { "," } else { "." }.into()
    }
}

impl FromStr for Dates {
    type Err = Error;

    fn from_str(text: &str) -> Result<Dates> {
        const FORMS: &str = "write \"dmy\", \"mdy\", or a format such as \"%d.%m.%y %H:%M\"";
        match text {
            "dmy" => Ok(Dates::DayFirst),
            "mdy" => Ok(Dates::MonthFirst),
            _ if text.contains('%') => Ok(Dates::Format(text.into())),
            _ => Err(refuse(text, "a form of dates", FORMS)),
        }
    }
}

impl From<Dates> for String {
    fn from(dates: Dates) -> String {
        match dates {
            Dates::DayFirst => "dmy".into(),
            Dates::MonthFirst => "mdy".into(),
            Dates::Format(format) => format,
        }
    }
}

macro_rules! parsed_from_strings {
    ($($setting:ty),*) => {$(
        impl TryFrom<String> for $setting {
            type Error = Error;

            fn try_from(text: String) -> Result<Self> {
                text.parse()
            }
        }
    )*};
}
parsed_from_strings!(Mark, Decimal, Dates);

fn refuse(text: &str, what: &str, hint: &str) -> Error {
    Error::definition(format!("`{}` is not {what}", format::excerpt(text))).hint(hint)
}
