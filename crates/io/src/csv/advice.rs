//! Which setting would read a cell that was refused.
//!
//! People paste what a hint says. So it names one setting only if the cell allows no other, and
//! otherwise gives each with the value that it leads to.

use skewless_core::convert::{compact_time, is_grouped, likely_epoch, plain_number, plain_time};
use skewless_core::defs::{Dates, Decimal, Mark};
use skewless_core::time::Epoch;
use skewless_core::{Type, format, time};

/// How to state a setting, for a table and for input rows.
pub(crate) fn advice(setting: &str, value: &str) -> String {
    format!("set {}", stated(setting, value))
}

fn stated(setting: &str, value: &str) -> String {
    let quoted = if value == "'" { "\"'\"".into() } else { format!("'{value}'") };
    format!("csv = {{ {setting} = {value:?} }} on a table, or pass --{setting} {quoted}")
}

/// Each choice is what must be so, a setting and its value.
pub(crate) fn choices(choices: &[(String, &str, &str)]) -> String {
    let choice = |(condition, setting, value): &(String, &str, &str)| {
        format!("if {condition}, {}", advice(setting, value))
    };
    choices.iter().map(choice).collect::<Vec<_>>().join("; ")
}

/// A hint for a cell of a CSV file that is not of its type.
pub(crate) fn for_cell(cell: &str, ty: Type) -> Option<String> {
    let cell = cell.trim();
    match ty {
        Type::Bool | Type::Int | Type::Float | Type::Timestamp if is_placeholder(cell) => {
            let cell = format::excerpt(cell);
            Some(format!(
                "if it means null in every column, set csv = {{ nulls = [{cell:?}] }} on a table, or pass --null '{cell}'"
            ))
        }
        Type::Timestamp if cell.parse::<f64>().is_ok() => for_bare_number(cell),
        Type::Timestamp if time::parse(cell).is_err() => Some(for_date(cell)),
        Type::Int | Type::Float if cell.parse::<f64>().is_err() => for_number(cell, ty),
        _ => None,
    }
}

/// A usual spelling of null. Any other word, such as `off`, may be a value.
fn is_placeholder(cell: &str) -> bool {
    const WORDS: [&str; 9] =
        ["", "na", "nat", "nan", "nil", "none", "null", "missing", "undefined"];
    let word = cell.replace(|c: char| "-–—?./<>()#".contains(c), "").to_lowercase();
    WORDS.contains(&&*word) || (cell.starts_with('#') && cell.ends_with(['!', '?']))
}

pub(crate) fn for_number(cell: &str, ty: Type) -> Option<String> {
    let read = |decimal, thousands: Option<u8>| {
        let plain = plain_number(cell, decimal, thousands.map(Mark))?;
        let number = plain.parse::<f64>().ok()?;
        (ty == Type::Float || number.fract() == 0.0).then(|| format!("it is {number}"))
    };
    let mut found = Vec::new();
    found.extend(read(Decimal::Comma, None).map(|is| (is, "decimal", ",")));
    if is_grouped(cell, '.') {
        found.extend(read(Decimal::Point, None).map(|is| (is, "decimal", ".")));
    }
    for mark in [",", " ", "'"].into_iter().filter(|_| cell.parse::<f64>().is_err()) {
        let group = mark.bytes().next();
        let beside_comma = || {
            let is =
                read(Decimal::Comma, group).filter(|_| read(Decimal::Comma, None).is_none())?;
            Some(is + " and `decimal` is set to \",\"")
        };
        let is = read(Decimal::Point, group).or_else(beside_comma);
        found.extend(is.map(|is| (is, "thousands", mark)));
    }
    (!found.is_empty()).then(|| choices(&found))
}

fn for_date(cell: &str) -> String {
    let orders = [(Dates::DayFirst, "day", "dmy"), (Dates::MonthFirst, "month", "mdy")];
    let valid = orders.into_iter().filter_map(|(order, first, value)| {
        let plain = plain_time(cell, &order).filter(|plain| time::parse(plain).is_ok())?;
        Some((format!("the {first} comes first, so that it is {plain}"), "dates", value))
    });
    match &valid.collect::<Vec<_>>()[..] {
        [] => format!("give its form as strptime takes it: {}", stated("dates", "FORM")),
        valid => choices(valid),
    }
}

/// Other numbers are left to the conversion, whose own hint is about `epoch`.
fn for_bare_number(cell: &str) -> Option<String> {
    if let Some((form, plain)) = compact_time(cell) {
        return Some(choices(&[(format!("it is {plain}"), "dates", form)]));
    }
    let is_whole = cell.parse::<i64>().is_ok();
    let (_, at) = likely_epoch(cell).filter(|(unit, _)| is_whole && *unit == Epoch::Seconds)?;
    let (at, for_csv) = (time::display(at), advice("dates", "%s"));
    Some(format!(
        "if it is {at}, set epoch = \"s\" on the table or model; for CSV alone, {for_csv}"
    ))
}
