//! Lengths of time that may follow the calendar: a table's `every`, and a window's `over`.

use std::fmt;
use std::ops::Range;
use std::str::FromStr;

use jiff::SignedDuration;
use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use super::duration::{DAY, Duration, EPOCH, RANGE};
use crate::Error;

/// A duration, or so many calendar months in UTC, as in `3mo`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub enum Period {
    Fixed(Duration),
    Months(u16),
}

impl Period {
    pub fn longest(self) -> i64 {
        match self {
            Period::Fixed(duration) => duration.0,
            Period::Months(months) => i64::from(months) * 31 * DAY,
        }
    }

    /// The last of its multiples up to `t`. They count from a Monday's midnight, or from January.
    pub fn at_or_before(self, t: i64) -> i64 {
        const FIRST_MONDAY: i64 = 4 * DAY;
        match self {
            Period::Fixed(duration) => t - (t - FIRST_MONDAY).rem_euclid(duration.0),
            Period::Months(months) => {
                let month = month_of(date_of(t));
                day_in(month - month.rem_euclid(months.into()), 1).unwrap_or(*RANGE.start())
            }
        }
    }

    pub fn at_or_after(self, t: i64) -> i64 {
        self.after(self.at_or_before(t - 1))
    }

    /// Its multiples from one time to another.
    pub fn between(self, from: i64, to: i64) -> impl Iterator<Item = i64> {
        std::iter::successors(Some(self.at_or_after(from)), move |at| Some(self.after(*at)))
            .take_while(move |at| *at <= to)
    }

    pub fn after(self, t: i64) -> i64 {
        self.moved(t, 1)
    }

    #[inline]
    pub fn before(self, t: i64) -> i64 {
        self.moved(t, -1)
    }

    #[inline]
    fn moved(self, t: i64, sign: i64) -> i64 {
        match self {
            Period::Fixed(duration) => t + sign * duration.0,
            Period::Months(months) => {
                add_months(t, sign * i64::from(months)).unwrap_or(t + sign * self.longest())
            }
        }
    }

    /// The times after `time` from which one period back is no later than it, in order.
    ///
    /// There may be several runs: a month back from each of March's last days is February's last.
    pub fn looking_back_to(self, time: i64) -> impl Iterator<Item = Range<i64>> {
        let last = self.after(time);
        let (end, days) = match self {
            Period::Fixed(_) => (last + 1, 0),
            Period::Months(_) => (last - last.rem_euclid(DAY), 4),
        };
        let day = move |index| {
            let start = end + index * DAY;
            start..start + (time - self.before(start) + 1).min(DAY)
        };
        std::iter::once(time + 1..end).chain((0..days).map(day))
    }
}

/// The same day and time of another month, cut to that month's last day. `None` if it is out of range.
pub fn add_months(t: i64, months: i64) -> Option<i64> {
    let date = date_of(t);
    Some(day_in(month_of(date).checked_add(months)?, date.day())? + t.rem_euclid(DAY))
}

fn date_of(t: i64) -> Date {
    EPOCH.saturating_add(SignedDuration::from_micros(t)).date()
}

/// Counted from January of the year 0.
fn month_of(date: Date) -> i64 {
    12 * i64::from(date.year()) + i64::from(date.month()) - 1
}

fn day_in(month: i64, day: i8) -> Option<i64> {
    let year = month.div_euclid(12).try_into().ok().filter(|year| *year > 0)?;
    let first = Date::new(year, month.rem_euclid(12) as i8 + 1, 1).ok()?;
    let days = i64::from(day.min(first.days_in_month()) - 1);
    Some(first.duration_since(EPOCH.date()).as_micros() as i64 + days * DAY)
}

impl FromStr for Period {
    type Err = Error;

    fn from_str(text: &str) -> Result<Period, Error> {
        match text.trim().strip_suffix("mo").and_then(|months| months.trim().parse().ok()) {
            Some(months) => Ok(Period::Months(months)),
            None => text.parse().map(Period::Fixed).map_err(|error: Error| {
                error.hint(
                    "write a whole number and one of the units s, m, h, d, w, mo, like \"90m\"",
                )
            }),
        }
    }
}

impl fmt::Display for Period {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Period::Fixed(duration) => duration.fmt(f),
            Period::Months(months) => write!(f, "{months}mo"),
        }
    }
}

impl From<Period> for String {
    fn from(period: Period) -> String {
        period.to_string()
    }
}

impl TryFrom<String> for Period {
    type Error = Error;

    fn try_from(text: String) -> Result<Period, Error> {
        text.parse()
    }
}
