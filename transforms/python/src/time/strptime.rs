//! `strptime`. Like Python's, it tries two digits and then one, until the whole format fits.

use super::calendar::{DAY, EPOCH, SECOND, ordinal_of, time_of_day};
use super::strftime::{MONTHS, WEEKDAYS};
use super::types::{fixed_zone, showing};
use crate::exception::{Result, Unsupported, ValueError, raise};
use crate::export::{Text, apply, export};
use crate::text::{is_decimal, is_space, quoted};
use crate::value::Value;

const DIRECTIVES: &str = "YymdHIMSfjbBaApz";

/// By directive.
type Fields = [Option<i64>; 128];

/// What a directive may read at the start of the text, best first: a value, and its length.
fn readings(directive: u8, text: &str) -> Vec<(i64, usize)> {
    let number = |count: usize| {
        let digits = text.get(..count).filter(|it| it.bytes().all(|byte| byte.is_ascii_digit()))?;
        Some((digits.parse::<i64>().ok()?, count))
    };
    let numbers = |fewest: usize, most: usize, low: i64, high: i64| {
        (fewest..=most)
            .rev()
            .filter_map(number)
            .filter(|it| (low..=high).contains(&it.0))
            .collect::<Vec<_>>()
    };
    let names = |names: &[&str], most: usize| {
        let names = names.iter().map(|name| &name[..name.len().min(most)]).zip(1..);
        let is_here =
            |name: &str| text.get(..name.len()).is_some_and(|it| it.eq_ignore_ascii_case(name));
        names.filter(|(name, _)| is_here(name)).map(|(name, nth)| (nth, name.len())).collect()
    };
    match directive {
        b'Y' => numbers(4, 4, 0, 9999),
        b'y' => numbers(2, 2, 0, 99),
        b'm' | b'I' => numbers(1, 2, 1, 12),
        b'd' => match text.as_bytes() {
            [b' ', digit @ b'1'..=b'9', ..] => vec![((digit - b'0').into(), 2)],
            _ => numbers(1, 2, 1, 31),
        },
        b'H' => numbers(1, 2, 0, 23),
        b'M' => numbers(1, 2, 0, 59),
        b'S' => numbers(1, 2, 0, 61),
        b'j' => numbers(1, 3, 1, 366),
        b'f' => numbers(1, 6, 0, SECOND)
            .into_iter()
            .map(|(it, len)| (it * 10i64.pow(6 - len as u32), len))
            .collect(),
        b'B' | b'b' => names(&MONTHS, if directive == b'B' { 9 } else { 3 }),
        b'A' | b'a' => names(&WEEKDAYS, if directive == b'A' { 9 } else { 3 }),
        b'p' => names(&["am", "pm"], 2),
        _ if text.starts_with('Z') => vec![(0, 1)],
        _ => offsets(text),
    }
}

fn offsets(text: &str) -> Vec<(i64, usize)> {
    let sign = match text.bytes().next() {
        Some(b'+') => 1,
        Some(b'-') => -1,
        _ => return Vec::new(),
    };
    let colon = if text.get(3..4) == Some(":") { ":" } else { "" };
    let (mut found, mut size, mut at) = (Vec::new(), 0, 1);
    for (unit, before, limit) in [(3600, "", 100), (60, colon, 60), (1, colon, 60)] {
        let digits = text[at..].strip_prefix(before).and_then(|rest| rest.get(..2));
        let part =
            digits.filter(|it| !it.starts_with(['+', '-'])).and_then(|it| it.parse::<i64>().ok());
        let Some(part) = part.filter(|part| *part < limit) else { break };
        (size, at) = (size + part * unit * SECOND, at + before.len() + 2);
        if unit < 3600 {
            found.insert(0, (sign * size, at));
        }
    }
    found
}

/// What is left of the text, if its start fits the format.
fn fit<'a>(mut text: &'a str, mut format: &str, fields: &mut Fields) -> Option<&'a str> {
    while let Some(wanted) = format.chars().next() {
        if let Some(rest) = format.strip_prefix('%').filter(|rest| !rest.starts_with('%')) {
            let directive = rest.as_bytes()[0];
            return readings(directive, text).into_iter().find_map(|(value, len)| {
                fields[usize::from(directive)] = Some(value);
                fit(&text[len..], &rest[1..], fields)
            });
        }
        (text, format) = if is_space(wanted) {
            (
                text.strip_prefix(is_space)?.trim_start_matches(is_space),
                format.trim_start_matches(is_space),
            )
        } else {
            let is_wanted = |it: char| it.to_lowercase().eq(wanted.to_lowercase());
            (
                text.strip_prefix(is_wanted)?,
                &format[if wanted == '%' { 2 } else { wanted.len_utf8() }..],
            )
        };
    }
    Some(text)
}

#[apply(export)]
fn strptime(text: Text, format: Text) -> Result<Value> {
    let (mut chars, mut seen) = (format.chars(), String::new());
    while chars.any(|it| it == '%') {
        match chars.next() {
            Some('%') => {}
            Some(directive) if DIRECTIVES.contains(directive) && !seen.contains(directive) => {
                seen.push(directive)
            }
            _ => {
                return raise(
                    Unsupported,
                    format_args!(
                        "`strptime` takes `%` before each of {DIRECTIVES} once, and no other"
                    ),
                );
            }
        }
    }
    if ["Yy", "mbB", "HI"].iter().any(|alike| seen.matches(|it| alike.contains(it)).count() > 1) {
        return raise(Unsupported, "the format gives a year, a month or an hour twice");
    }
    if text.chars().any(|it| !it.is_ascii() && is_decimal(it)) {
        return raise(Unsupported, "`strptime` reads only ASCII digits");
    }
    let mut fields = [None; 128];
    match fit(text, format, &mut fields) {
        Some("") => {}
        Some(rest) => return raise(ValueError, format_args!("unconverted data remains: {rest}")),
        None => {
            return raise(
                ValueError,
                format_args!("time data {} does not match format {}", quoted(text), quoted(format)),
            );
        }
    }
    let field = |directive: char| fields[directive as usize];
    let or_zero = |directive| field(directive).unwrap_or(0);
    let year =
        field('Y').or(field('y').map(|it| it + if it < 69 { 2000 } else { 1900 })).unwrap_or(1900);
    let month = field('m').or(field('b')).or(field('B')).unwrap_or(1);
    let ordinal = match field('j') {
        Some(day) => ordinal_of(year, 1, 1)? + day - 1,
        None => ordinal_of(year, month, field('d').unwrap_or(1))?,
    };
    let hour = field('I')
        .map_or(or_zero('H'), |hour| hour % 12 + if field('p') == Some(2) { 12 } else { 0 });
    let micros = time_of_day(hour, or_zero('M'), or_zero('S'), or_zero('f'))?;
    let zone = field('z').map_or(Ok(Value::NONE), |offset| fixed_zone(offset, None))?;
    showing((ordinal - EPOCH) * DAY + micros, zone, 0)
}
