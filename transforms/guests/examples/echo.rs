//! An honest user's module, with every form of parameter and result that the SDK takes.

use std::borrow::Cow;

use skewless_udf::{Timestamp, transform};

macro_rules! echoes {
    ($name:literal: $($function:ident($ty:ty),)*) => {$(
        /// Returns its argument.
        #[transform(name = $name)]
        fn $function(x: $ty) -> $ty {
            x
        }
    )*};
}

echoes! { "echo":
    echo_bool(bool),
    echo_int(i64),
    echo_float(f64),
    echo_string(&str),
    echo_timestamp(Timestamp),
    echo_floats(&[Option<f64>]),
    echo_ints(Vec<Option<i64>>),
    echo_strings(Option<Vec<Option<String>>>),
}

// These can't hold a null item, so such a list gives null.
echoes! { "echo_whole":
    whole_floats(&[f64]),
    whole_ints(Vec<i64>),
    whole_strings(Vec<&str>),
}

/// Shows what each parameter saw.
///
/// Nulls included:
///   - every one is an `Option`.
#[transform]
fn describe(
    flag: Option<bool>,
    count: Option<i64>,
    text: Option<String>,
    ints: Option<&[i64]>,
    words: Option<&[Option<&str>]>,
) -> String {
    format!("{flag:?} {count:?} {text:?} {ints:?} {words:?}")
}

type Text<'a> = Cow<'a, str>;

/// The longer of two strings, or the first.
#[transform]
pub(crate) fn longer<'a>(mut r#first: &'a str, second: &'a str) -> Text<'a> {
    if second.len() > first.len() {
        first = second;
    }
    first.into()
}

/// Takes nothing.
#[transform]
const fn answer() -> i64 {
    42
}

/// The text, so many times over.
#[transform]
fn repeat(text: &str, times: i64) -> Result<String, std::num::TryFromIntError> {
    Ok(text.repeat(times.try_into()?))
}

/// The time so many microseconds after 1970.
#[transform]
fn from_micros(micros: i64) -> Timestamp {
    Timestamp { micros }
}

/// The bits of a quotient. Those of a NaN vary by processor, unless the host canonicalises them.
#[transform]
fn quotient_bits(a: f64, b: f64) -> i64 {
    (a / b).to_bits() as i64
}
