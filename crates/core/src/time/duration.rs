//! Fixed lengths of time, and the range that times lie in.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

use jiff::civil::DateTime;
use serde::{Deserialize, Serialize};

use crate::Error;

pub const SECOND: i64 = 1_000_000;
pub const DAY: i64 = 86_400 * SECOND;

/// The years 1 to 9999. Adding a [`Duration`] or two to any of these can't overflow.
pub const RANGE: RangeInclusive<i64> = -62_135_596_800 * SECOND..=253_402_300_800 * SECOND - 1;

// Civil arithmetic, since jiff's own timestamps end before the common placeholder 9999-12-31.
pub(super) const EPOCH: DateTime = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);

/// Longer than any two times are apart, and small enough to add to or take from a few of them.
pub const ALL_TIME: i64 = 1 << 59;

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
        if self.0 >= ALL_TIME {
            return f.write_str("all");
        }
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
