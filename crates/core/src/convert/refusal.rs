//! The error for a value that is not of its column's type.

use crate::{Error, Type, format, time};

pub(super) const OUT_OF_RANGE: &str = "it is outside the years 1 to 9999";

#[cold]
pub(super) fn refuse(value: &str, ty: Type, why: &str) -> Error {
    let colon = if why.is_empty() { "" } else { ": " };
    Error::input(format!("`{}` is not {}{colon}{why}", format::excerpt(value), ty.a()))
}

#[cold]
pub(super) fn out_of_range(micros: i128) -> Error {
    // The calendar repeats every 400 years, which brings any time within what can be displayed.
    const CYCLE: i128 = 146_097 * time::DAY as i128;
    let like = time::display(micros.rem_euclid(CYCLE) as i64).to_string();
    let (year, rest) = like.split_at(4);
    let year = year.parse::<i128>().unwrap_or_default() + 400 * micros.div_euclid(CYCLE);
    refuse(&format!("{year:04}{rest}"), Type::Timestamp, OUT_OF_RANGE)
}
