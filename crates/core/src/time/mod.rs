//! Timestamps and durations, both in microseconds.

mod date_order;

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;
use std::time::{SystemTime, UNIX_EPOCH};

use jiff::SignedDuration;
use jiff::civil::{DateTime, Time};
use jiff::fmt::temporal::Pieces;
use serde::{Deserialize, Serialize};

use crate::Error;
pub(crate) use date_order::by_order;

pub const SECOND: i64 = 1_000_000;
pub const DAY: i64 = 86_400 * SECOND;

/// The years 1 to 9999. Adding a [`Duration`] or two to any of these can't overflow.
pub const RANGE: RangeInclusive<i64> = -62_135_596_800 * SECOND..=253_402_300_800 * SECOND - 1;

// Civil arithmetic, since jiff's own timestamps end before the common placeholder 9999-12-31.
const EPOCH: DateTime = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);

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

/// The multiples of a duration, counted from a Monday's midnight, UTC.
#[derive(Clone, Copy, Debug)]
pub struct Schedule(pub Duration);

impl Schedule {
    pub fn at_or_before(self, t: i64) -> i64 {
        const FIRST_MONDAY: i64 = 4 * DAY;
        t - (t - FIRST_MONDAY).rem_euclid(self.0.0)
    }

    pub fn at_or_after(self, t: i64) -> i64 {
        self.at_or_before(t - 1) + self.0.0
    }

    pub fn between(self, from: i64, to: i64) -> impl Iterator<Item = i64> {
        let first = self.at_or_after(from);
        (0..).map(move |step| first + step * self.0.0).take_while(move |at| *at <= to)
    }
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

/// A length of time as definitions write it: `90s`, `3d`, `1h30m`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Duration(pub i64);

const UNITS: [(char, i64); 5] =
    [('w', 7 * DAY), ('d', DAY), ('h', 3600 * SECOND), ('m', 60 * SECOND), ('s', SECOND)];

impl FromStr for Duration {
    type Err = Error;

    fn from_str(text: &str) -> Result<Duration, Error> {
        const LONGEST: i64 = 10_000 * 366 * DAY;
        let part = |part: &str| {
            let (_, unit) = UNITS.iter().find(|(name, _)| part.ends_with(*name))?;
            i64::from(part[..part.len() - 1].trim().parse::<u32>().ok()?).checked_mul(*unit)
        };
        let mut parts = text.trim().split_inclusive(char::is_alphabetic);
        let total = parts.try_fold(0i64, |total, text| total.checked_add(part(text)?));
        total.filter(|total| *total <= LONGEST && !text.trim().is_empty()).map(Duration).ok_or_else(
            || {
                Error::definition(format!("`{text}` is not a duration"))
                    .hint("write a whole number and one of the units s, m, h, d, w, like \"90m\"")
            },
        )
    }
}

impl fmt::Display for Duration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let whole = UNITS.into_iter().find(|(_, unit)| self.0 >= *unit && self.0 % unit == 0);
        let (name, unit) = whole.unwrap_or(('s', SECOND));
        write!(f, "{}{name}", self.0 / unit)
    }
}

impl From<Duration> for String {
    fn from(duration: Duration) -> String {
        duration.to_string()
    }
}

impl TryFrom<String> for Duration {
    type Error = Error;

    fn try_from(text: String) -> Result<Duration, Error> {
        text.parse()
    }
}
