//! `fromisoformat`, as from Python 3.11.

use super::calendar::{DAY, EPOCH, ordinal_of, ordinal_of_week, time_of_day};
use super::types::{fixed_zone, showing};
use crate::exception::{Result, ValueError, raise};
use crate::export::{Text, apply, export};
use crate::text::quoted;
use crate::value::Value;

fn invalid<T>(text: &str) -> Result<T> {
    raise(ValueError, format_args!("Invalid isoformat string: {}", quoted(text)))
}

fn digits(rest: &mut &str, count: usize) -> Option<i64> {
    let taken = rest.get(..count).filter(|it| it.bytes().all(|byte| byte.is_ascii_digit()))?;
    *rest = &rest[count..];
    taken.parse().ok()
}

fn skip(rest: &mut &str, sign: char) -> bool {
    rest.strip_prefix(sign).inspect(|after| *rest = after).is_some()
}

fn date(rest: &mut &str) -> Option<Result<i64>> {
    let (year, has_dashes) = (digits(rest, 4)?, skip(rest, '-'));
    let (is_week, middle) = (skip(rest, 'W'), digits(rest, 2)?);
    let before = *rest;
    let last = (skip(rest, '-') == has_dashes)
        .then(|| digits(rest, if is_week { 1 } else { 2 }))
        .flatten();
    if !is_week {
        return Some(ordinal_of(year, middle, last?));
    }
    if last.is_none() {
        *rest = before;
    }
    Some(ordinal_of_week(year, middle, last.unwrap_or(1)))
}

/// The hour, minute, second and microsecond.
fn clock(mut text: &str) -> Option<[i64; 4]> {
    let (rest, mut parts) = (&mut text, [0; 4]);
    parts[0] = digits(rest, 2)?;
    let has_colons = rest.starts_with(':');
    for part in &mut parts[1..3] {
        if !rest.is_empty() && !rest.starts_with(['.', ',']) {
            *part = (skip(rest, ':') == has_colons).then(|| digits(rest, 2))??;
        }
    }
    if let Some(fraction) = rest.strip_prefix(['.', ',']) {
        (!fraction.is_empty() && fraction.bytes().all(|it| it.is_ascii_digit())).then_some(())?;
        (parts[3], *rest) = (digits(&mut &*format!("{fraction:0<6}"), 6)?, "");
    }
    rest.is_empty().then_some(parts)
}

/// The microseconds of the day, and the zone.
fn time(text: &str) -> Option<Result<(i64, Value)>> {
    let (own, zone) = text.split_at(text.find(['Z', '+', '-']).unwrap_or(text.len()));
    // Python lets one stray character stand before a zone, as in `10:20:30 +0100`.
    let is_whole =
        |own: &&str| own.split_once(['.', ',']).is_none_or(|(_, fraction)| fraction.len() >= 6);
    let bare = own.strip_suffix(|it: char| it.is_ascii() && !it.is_ascii_digit());
    let [hour, minute, second, microsecond] =
        clock(bare.filter(is_whole).filter(|_| !zone.is_empty()).unwrap_or(own))?;
    let zone = match zone {
        "" => Ok(Value::NONE),
        "Z" => fixed_zone(0, None),
        _ => {
            let [hours, minutes, seconds, micros] = clock(zone.strip_prefix(['+', '-'])?)?;
            let size = ((hours * 60 + minutes) * 60 + seconds) * 1_000_000 + micros;
            fixed_zone(if zone.starts_with('-') { -size } else { size }, None)
        }
    };
    Some(zone.and_then(|zone| Ok((time_of_day(hour, minute, second, microsecond)?, zone))))
}

#[apply(export)]
fn parse_date(text: Text) -> Result<i64> {
    let mut rest = text;
    date(&mut rest).filter(|_| rest.is_empty()).unwrap_or_else(|| invalid(text))
}

#[apply(export)]
fn parse_datetime(text: Text) -> Result<Value> {
    let mut rest = text;
    let ordinal = date(&mut rest).unwrap_or_else(|| invalid(text))?;
    let (micros, zone) = match rest.chars().next() {
        Some(separator) => time(&rest[separator.len_utf8()..]).unwrap_or_else(|| invalid(text))?,
        None => (0, Value::NONE),
    };
    showing((ordinal - EPOCH) * DAY + micros, zone, 0)
}
