//! Times that are written as a count since 1970.

use std::ops::Range;

use super::decimal::Decimal;
use super::local::compact_time;
use super::refusal::{OUT_OF_RANGE, refuse};
use crate::time::{self, DAY, Epoch, SECOND};
use crate::{Error, Result, Type};

/// The years 1990 to 2099. A number falls within them in at most one unit.
const RECENT: Range<i64> = 631_152_000 * SECOND..4_102_444_800 * SECOND;
/// Where a recent time lands when it is read in too small a unit: the first weeks of 1970.
const TOO_EARLY: Range<i64> = 0..48 * DAY;
/// Midnight in any zone is a multiple of this.
const QUARTER_HOUR: i64 = 900 * SECOND;

/// The time that `text` counts, cut to the microsecond as a written time is. `None` if it is no number.
#[inline]
pub(super) fn parse(text: &str, unit: Epoch) -> Option<Result<i64>> {
    let number = Decimal::parse(text)?;
    let Some(at) = micros(number, unit) else {
        return Some(Err(misread(text, unit, OUT_OF_RANGE)));
    };
    // A date, such as a birthday, is believed whatever else it might be.
    let is_misread = !RECENT.contains(&at)
        && at % QUARTER_HOUR != 0
        && (is_compact_date(text) || (TOO_EARLY.contains(&at) && likely_epoch(text).is_some()));
    Some(if is_misread {
        Err(misread(text, unit, &format!("it is {}", time::display(at))))
    } else {
        Ok(at)
    })
}

/// Whether digits such as `20240301` spell a recent time.
fn is_compact_date(text: &str) -> bool {
    compact_time(text)
        .is_some_and(|(_, iso)| time::parse(&iso).is_ok_and(|at| RECENT.contains(&at)))
}

/// The error for a number in a field that has no `epoch`.
#[cold]
pub(super) fn unstated(text: &str) -> Error {
    refusal(text, "a bare number's unit is unknown", "")
}

#[cold]
fn misread(text: &str, unit: Epoch, outcome: &str) -> Error {
    let unit = word(unit);
    let first = format!("give it in {unit}; or if all the others are like it, ");
    refusal(text, &format!("in {unit} since 1970, {outcome}"), &first)
}

/// Names a unit only if that gives a recent time, so that `20240301` isn't made a day in 1970. The
/// advice is in the message, since a dead letter keeps no hint.
fn refusal(text: &str, why: &str, first_advice: &str) -> Error {
    let advice = match likely_epoch(text) {
        Some((unit, at)) => format!(
            "if it means {}, {first_advice}set epoch = \"{}\" on the table or model",
            time::display(at),
            unit.name()
        ),
        None => "write it like 2024-03-01T09:30:00Z".into(),
    };
    refuse(text, Type::Timestamp, &format!("{why}; {advice}"))
}

/// The unit in which a number is a recent time, and that time.
pub fn likely_epoch(text: &str) -> Option<(Epoch, i64)> {
    let number = Decimal::parse(text)?;
    let mut readings =
        Epoch::ALL.into_iter().filter_map(|unit| Some((unit, micros(number, unit)?)));
    readings.find(|(_, at)| RECENT.contains(at))
}

fn micros(number: Decimal<'_>, unit: Epoch) -> Option<i64> {
    number.floor(6 - i64::from(unit.per_second().ilog10())).filter(|at| time::RANGE.contains(at))
}

fn word(unit: Epoch) -> &'static str {
    match unit {
        Epoch::Seconds => "seconds",
        Epoch::Milliseconds => "milliseconds",
        Epoch::Microseconds => "microseconds",
        Epoch::Nanoseconds => "nanoseconds",
    }
}
