//! Days as ordinals, from 1 for the first of January of the year 1.

use jiff_core::civil::{Date, ISOWeekDate, UnixEpochDay, Weekday};

use crate::exception::{Result, ValueError, raise};
use crate::export::{apply, export};

pub const SECOND: i64 = 1_000_000;
pub const DAY: i64 = 86_400 * SECOND;
pub const EPOCH: i64 = 719_163;
pub const LAST_DAY: i64 = 3_652_059;

pub fn date_of(ordinal: i64) -> Date {
    UnixEpochDay::new((ordinal - EPOCH) as i32).expect("a date is in range").to_date()
}

#[apply(export)]
pub fn ordinal_of(year: i64, month: i64, day: i64) -> Result<i64> {
    if !(1..=9999).contains(&year) {
        return raise(ValueError, format_args!("year {year} is out of range"));
    }
    if !(1..=12).contains(&month) {
        return raise(ValueError, "month must be in 1..12");
    }
    match Date::new(year as i16, month as i8, day.clamp(0, 32) as i8) {
        Ok(date) => Ok(i64::from(date.to_unix_epoch_day().day()) + EPOCH),
        Err(_) => raise(ValueError, "day is out of range for month"),
    }
}

#[apply(export)]
pub fn ordinal_of_week(year: i64, week: i64, weekday: i64) -> Result<i64> {
    let first =
        ISOWeekDate::new(year.clamp(0, 10_000) as i16, week.clamp(0, 54) as i8, Weekday::Monday);
    match first
        .map(|first| i64::from(first.to_unix_epoch_day().day()) + EPOCH + weekday.clamp(0, 8) - 1)
    {
        Ok(ordinal @ 1..=LAST_DAY) if (1..=7).contains(&weekday) && year > 0 => Ok(ordinal),
        _ => raise(ValueError, "Invalid week or weekday"),
    }
}

/// As the number YYYYMMDD.
#[apply(export)]
fn civil_date(ordinal: i64) -> i64 {
    let date = date_of(ordinal);
    i64::from(date.year()) * 10_000 + i64::from(date.month()) * 100 + i64::from(date.day())
}

/// As the number YYYYWW.
#[apply(export)]
pub fn iso_week(ordinal: i64) -> i64 {
    let date = date_of(ordinal).to_iso_week_date();
    i64::from(date.year()) * 100 + i64::from(date.week())
}

#[apply(export)]
pub fn time_of_day(hour: i64, minute: i64, second: i64, microsecond: i64) -> Result<i64> {
    let parts = [
        ("hour", hour, 24),
        ("minute", minute, 60),
        ("second", second, 60),
        ("microsecond", microsecond, SECOND),
    ];
    parts.into_iter().try_fold(0, |all, (name, part, limit)| match (0..limit).contains(&part) {
        true => Ok(all * limit + part),
        false => raise(ValueError, format_args!("{name} must be in 0..{}", limit - 1)),
    })
}
