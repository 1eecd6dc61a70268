//! The start of a time's day, or of another part of the calendar.

use skewless_udf::{Timestamp, transform};

use crate::SECOND;
use crate::zone::{DAY, Local, Zone};

/// The start of a time's `second`, `minute`, `hour`, `day`, `week` (Monday), `month`, `quarter` or `year`.
#[transform]
fn date_trunc(part: &str, t: Timestamp) -> Result<Timestamp, String> {
    start_of(part, t, &Zone::UTC)
}

/// The start of a time's `second`, `minute`, `hour`, `day`, `week` (Monday), `month`, `quarter` or `year`.
#[transform(name = "date_trunc")]
fn date_trunc_in(part: &str, t: Timestamp, zone: &str) -> Result<Timestamp, String> {
    start_of(part, t, &Zone::named(zone)?)
}

fn start_of(part: &str, t: Timestamp, zone: &Zone) -> Result<Timestamp, String> {
    let second = t.micros.div_euclid(SECOND);
    let Local { shown, offset, year } = zone.local(second)?;
    let (date, on_clocks) = (shown.date(), second + offset);
    let is_leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    let days_from = |month: i8| {
        let lengths = [31, 28 + i64::from(is_leap), 31, 30, 31, 30, 31, 31, 30, 31, 30];
        lengths[month as usize - 1..date.month() as usize - 1].iter().sum::<i64>()
            + i64::from(date.day())
            - 1
    };
    let is = |name: &str| part.strip_suffix(['s', 'S']).unwrap_or(part).eq_ignore_ascii_case(name);
    let fixed =
        [("second", 1), ("minute", 60), ("hour", 3600)].into_iter().find(|(name, _)| is(name));
    let days = match fixed {
        Some((_, length)) => {
            return Ok(Timestamp { micros: (second - on_clocks.rem_euclid(length)) * SECOND });
        }
        _ if is("day") => 0,
        _ if is("week") => i64::from(date.weekday().to_monday_one_offset()) - 1,
        _ if is("month") => days_from(date.month()),
        _ if is("quarter") => days_from(date.month() - (date.month() - 1) % 3),
        _ if is("year") => days_from(1),
        _ => {
            return Err(format!(
                "`{part}` is not second, minute, hour, day, week, month, quarter or year"
            ));
        }
    };
    first_showing(on_clocks - on_clocks.rem_euclid(DAY) - days * DAY, zone)
}

/// The first instant at which the clocks show this or later. They may skip it, or show it twice.
fn first_showing(midnight: i64, zone: &Zone) -> Result<Timestamp, String> {
    let offset = |second| zone.local(second).map(|local| local.offset);
    let [before, after] = [midnight - offset(midnight - DAY)?, midnight - offset(midnight + DAY)?];
    let first = before.min(after);
    let second = if first + offset(first)? >= midnight { first } else { before.max(after) };
    Ok(Timestamp { micros: second * SECOND })
}
