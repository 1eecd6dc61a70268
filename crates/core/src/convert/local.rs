//! Numbers and times as a locale writes them, respelt as the one conversion reads them.

use std::borrow::Cow;

use jiff::fmt::strtime::BrokenDownTime;

use crate::defs::{Dates, Decimal, Mark};
use crate::time::by_order;

/// A number with a decimal point and no groups. `None` if its marks contradict the given ones.
///
/// Beside a decimal comma, points group thousands unless something else does.
pub fn plain_number(
    number: &str,
    decimal: Decimal,
    thousands: Option<Mark>,
) -> Option<Cow<'_, str>> {
    let (point, group) = match (decimal, thousands) {
        (Decimal::Point, None) => return Some(number.into()),
        (Decimal::Point, Some(Mark(group))) => ('.', char::from(group)),
        (Decimal::Comma, group) => (',', group.map_or('.', |Mark(group)| char::from(group))),
    };
    let number = match group {
        ' ' => number.replace(['\u{a0}', '\u{202f}'], " "),
        '\'' => number.replace('’', "'"),
        _ => number.to_owned(),
    };
    let (whole, rest) = number.split_at(number.find(point).unwrap_or(number.len()));
    let mut plain = whole.replace(group, "") + rest;
    if (whole.contains(group) && !is_grouped(whole, group)) || (point == ',' && plain.contains('.'))
    {
        return None;
    }
    if point == ',' {
        plain = plain.replacen(',', ".", 1);
    }
    Some(plain.into())
}

/// Whether it reads as a whole number whose thousands `mark` groups.
pub fn is_grouped(number: &str, mark: char) -> bool {
    number.trim_start_matches(['-', '+']).split_once(mark).is_some_and(|(first, rest)| {
        (1..=3).contains(&first.len())
            && is_digits(first)
            && !first.starts_with('0')
            && rest.split(mark).all(|group| group.len() == 3 && is_digits(group))
    })
}

/// The mark that a number must be using for decimals, if it shows that.
pub fn shown_decimal(number: &str) -> Option<Decimal> {
    let mark = number.chars().rfind(|c| ".,".contains(*c))?;
    let is_number = number.replace(['.', ','], "").parse::<f64>().is_ok();
    let decimal = if mark == ',' { Decimal::Comma } else { Decimal::Point };
    (is_number && !is_grouped(number, mark)).then_some(decimal)
}

/// A time with its year first, and still bare if it was a bare date. `None` if it isn't in that form.
pub fn plain_time<'a>(text: &'a str, dates: &Dates) -> Option<Cow<'a, str>> {
    let is_year_first = matches!(text.as_bytes(), [b'0'..=b'9', b'0'..=b'9', b'0'..=b'9', _, ..]);
    match dates {
        Dates::Format(format) => by_format(text, format).map(Cow::from),
        _ if is_year_first => Some(text.into()),
        Dates::DayFirst => by_order(text, [2, 1, 0]).map(Cow::from),
        Dates::MonthFirst => by_order(text, [2, 0, 1]).map(Cow::from),
    }
}

/// The form of digits such as `20240301`, and the time that they then spell.
pub fn compact_time(digits: &str) -> Option<(&'static str, String)> {
    let form = match (digits.get(..2)?, digits.len()) {
        ("19" | "20", 8) => "%Y%m%d",
        // With `19`, it is more likely seconds since 1970.
        ("20", 10) => "%Y%m%d%H",
        ("19" | "20", 12) => "%Y%m%d%H%M",
        ("19" | "20", 14) => "%Y%m%d%H%M%S",
        _ => return None,
    };
    Some((form, by_format(digits, form)?))
}

fn by_format(text: &str, format: &str) -> Option<String> {
    let parts = BrokenDownTime::parse(format, text).ok()?;
    if let Some(instant) = parts.timestamp() {
        return Some(instant.to_string());
    }
    let date = parts.to_date().ok()?;
    // `%Y` would take `24` for the year 24.
    if date.year() < 1000 && !text.contains(&format!("{:04}", date.year())) {
        return None;
    }
    match (parts.hour(), parts.offset()) {
        (_, Some(_)) => Some(parts.to_timestamp().ok()?.to_string()),
        _ if parts.iana_time_zone().is_some() => None,
        (None, None) => parts.minute().is_none().then(|| date.to_string()),
        (Some(_), None) => Some(parts.to_datetime().ok()?.to_string()),
    }
}

fn is_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}
