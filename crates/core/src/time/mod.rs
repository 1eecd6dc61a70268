//! Timestamps and durations, both in microseconds.

mod date_order;
mod duration;
mod period;

use std::fmt;
use std::time::{SystemTime, UNIX_EPOCH};

use jiff::SignedDuration;
use jiff::civil::Time;
use jiff::fmt::temporal::Pieces;
use serde::{Deserialize, Serialize};

pub(crate) use date_order::by_order;
use duration::EPOCH;
pub use duration::{ALL_TIME, DAY, Duration, RANGE, SECOND};
pub use period::{Period, add_months};

pub fn now() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_micros() as i64)
}

/// Reads RFC 3339 or a form close to it, or says why the text is none.
pub fn parse(text: &str) -> Result<i64, &'static str> {
    const EXPECTED: &str = "write it like 2024-03-01T09:30:00Z";
    match text.as_bytes() {
        [_, _, _, _, b'-', ..] => parse_iso(text).or_else(|| parse_loose(text)).ok_or(EXPECTED),
        [_, _, _, _, b'/', ..] => parse_loose(text).ok_or(EXPECTED),
        _ if text.parse::<f64>().is_ok() => Err("a bare number's unit is unknown"),
        [b'0'..=b'9', b'/' | b'.' | b'-', ..] | [b'0'..=b'9', _, b'/' | b'.' | b'-', ..] => {
            Err("day and month are never guessed, so write the year first, like 2024-03-01")
        }
        _ => Err(EXPECTED),
    }
}

/// Whether text that [`parse`] takes has no time of day.
pub fn is_bare_date(text: &str) -> bool {
    text.len() <= "2024-03-01".len()
}

fn parse_iso(text: &str) -> Option<i64> {
    let pieces = Pieces::parse(text).ok()?;
    let offset = match pieces.to_numeric_offset() {
        Some(offset) => i64::from(offset.seconds()) * SECOND,
        None if pieces.time_zone_annotation().is_some() => return None,
        None => 0,
    };
    let local = pieces.date().to_datetime(pieces.time().unwrap_or(Time::midnight()));
    let since = local.duration_since(EPOCH);
    let micros =
        since.as_secs() * SECOND + i64::from(since.subsec_nanos().div_euclid(1000)) - offset;
    RANGE.contains(&micros).then_some(micros)
}

/// Spreadsheets also drop leading zeros, and count hours to twelve.
fn parse_loose(text: &str) -> Option<i64> {
    // Callers tell a bare date by its length.
    let padded = || by_order(text, [0, 1, 2]).filter(|iso| is_bare_date(iso) == is_bare_date(text));
    parse_iso(&as_iso(text)).or_else(|| parse_iso(&as_iso(&padded()?)))
}

/// Respells what databases export: slashes, `UTC` as a suffix, a space before the offset.
fn as_iso(text: &str) -> String {
    let text = text.replace('/', "-").replace(" +", "+").replace(" -", "-").replace(" Z", "Z");
    match text.strip_suffix("UTC").or_else(|| text.strip_suffix("GMT")) {
        Some(rest) => rest.trim_end().to_owned() + "Z",
        None => text,
    }
}

/// A timestamp as RFC 3339, in UTC.
pub fn display(micros: i64) -> impl fmt::Display {
    fmt::from_fn(move |f| {
        write!(f, "{}Z", EPOCH.saturating_add(SignedDuration::from_micros(micros)))
    })
}

/// The unit of a time that is written as a number since 1970.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Epoch {
    #[serde(rename = "s")]
    Seconds,
    #[serde(rename = "ms")]
    Milliseconds,
    #[serde(rename = "us")]
    Microseconds,
    #[serde(rename = "ns")]
    Nanoseconds,
}

impl Epoch {
    pub const ALL: [Epoch; 4] =
        [Epoch::Seconds, Epoch::Milliseconds, Epoch::Microseconds, Epoch::Nanoseconds];

    /// As definitions write it.
    pub fn name(self) -> &'static str {
        ["s", "ms", "us", "ns"][self as usize]
    }

    /// How many of these make a second.
    pub fn per_second(self) -> i64 {
        1000i64.pow(self as u32)
    }
}
