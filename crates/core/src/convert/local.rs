//! Numbers and times as a locale writes them, respelt as the one conversion reads them.

use std::borrow::Cow;
use std::fmt::Write;

use jiff::fmt::strtime::BrokenDownTime;

use crate::defs::{Dates, Decimal, Mark};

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

/// `order` holds the places of the year, the month and the day among the first three words.
pub(crate) fn by_order(text: &str, order: [usize; 3]) -> Option<String> {
    let (mut words, mut rest) = ([""; 3], text);
    for (index, word) in words.iter_mut().enumerate() {
        let ends = |c: char| if index == 2 { !c.is_ascii_digit() } else { !c.is_alphanumeric() };
        (*word, rest) = rest.split_at(rest.find(ends).unwrap_or(rest.len()));
        let gaps: &[char] = if index == 2 { &[' ', ',', 'T'] } else { &[' ', ',', '.', '/', '-'] };
        rest = rest.trim_start_matches(gaps);
    }
    let [year, month, day] = order.map(|place| words[place]);
    let (month, day) = (small(month).or_else(|| month_named(month))?, small(day)?);
    // A year of two digits would leave the century to be guessed.
    let mut iso = (year.len() == 4).then(|| format!("{year}-{month:02}-{day:02}"))?;
    if !rest.is_empty() {
        let (hour, rest) = rest.split_once(':')?;
        let clock_ends = rest.find(|c: char| !c.is_ascii_digit() && !":.".contains(c));
        let (minutes, rest) = rest.split_at(clock_ends.unwrap_or(rest.len()));
        let rest = rest.trim_start().to_ascii_uppercase();
        let (hour, zone) = match (small(hour)?, rest.split_at_checked(2)) {
            (hour @ 1..=12, Some(("AM", zone))) => (hour % 12, zone),
            (hour @ 1..=12, Some(("PM", zone))) => (hour % 12 + 12, zone),
            (hour, _) => (hour, &*rest),
        };
        write!(iso, "T{hour:02}:{minutes}{}", zone.trim_start()).ok()?;
    }
    Some(iso)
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

fn month_named(word: &str) -> Option<u8> {
    let months =
        "january february march april may june july august september october november december";
    let word = word.to_lowercase();
    let mut numbered = months.split(' ').zip(1..);
    numbered.find(|(month, _)| word.len() >= 3 && month.starts_with(&word)).map(|(_, month)| month)
}

fn small(digits: &str) -> Option<u8> {
    digits.parse().ok().filter(|_| digits.len() <= 2 && is_digits(digits))
}

fn is_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}
