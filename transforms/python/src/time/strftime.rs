//! Dates and times as text.

use skewless_compiler_abi::Kind;

use super::calendar::{DAY, EPOCH, SECOND, date_of, iso_week};
use super::types::{DateTime, Zone};
use crate::exception::{Result, Unsupported, raise};
use crate::export::{Text, apply, export};
use crate::value::Value;

pub const WEEKDAYS: [&str; 7] =
    ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];
pub const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];

/// The ordinal, and the microseconds of the day.
fn parts(value: Value) -> (i64, i64) {
    match value.kind() {
        Kind::Date => (value.payload().into(), 0),
        Kind::Time => (693_596, *value.object()),
        _ => {
            let shown = value.object::<DateTime>().shown;
            (shown.div_euclid(DAY) + EPOCH, shown.rem_euclid(DAY))
        }
    }
}

fn aware(value: Value) -> Option<&'static DateTime> {
    Some(value)
        .filter(|it| it.kind() == Kind::DateTime)
        .map(Value::object::<DateTime>)
        .filter(|it| it.zone().is_some())
}

fn clock(micros: i64, colon: &str) -> String {
    let seconds = micros / SECOND;
    let text =
        format!("{:02}{colon}{:02}{colon}{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
    if micros % SECOND == 0 { text } else { format!("{text}.{:06}", micros % SECOND) }
}

fn offset_text(offset: i64, colon: &str) -> String {
    let size = clock(offset.abs(), colon);
    let shown = if offset % (60 * SECOND) == 0 { &size[..4 + colon.len()] } else { &size };
    format!("{}{shown}", if offset < 0 { '-' } else { '+' })
}

fn zone_text(zone: &Zone) -> String {
    match zone.name {
        Some(name) => name.into(),
        None if zone.offset == 0 => "UTC".into(),
        None => format!("UTC{}", offset_text(zone.offset, ":")),
    }
}

/// Of the rules whose offset it has, even where the clocks skip it.
fn name_and_season(time: &DateTime) -> (String, bool) {
    let zone = time.zone.object::<Zone>();
    let Some(rules) = zone.rules else { return (zone_text(zone), false) };
    let mut instants = [0, -DAY, DAY].into_iter().map(|shift| time.shown - time.offset + shift);
    rules.name_at(instants.find(|it| rules.offset_at(*it) == time.offset).unwrap_or(time.shown))
}

#[apply(export)]
fn zone_name(time: &DateTime) -> String {
    name_and_season(time).0
}

/// What summer time adds: how far it is from the nearest standard time.
#[apply(export)]
fn summer_micros(time: &DateTime) -> Value {
    let Some(rules) = time.zone.object::<Zone>().rules else { return Value::NONE };
    if !name_and_season(time).1 {
        return 0.into();
    }
    let nearby = (1..=24).flat_map(|step| [-step, step]).map(|step| time.shown + step * 15 * DAY);
    let mut added =
        nearby.filter(|it| !rules.name_at(*it).1).map(|it| time.offset - rules.offset_at(it));
    added.find(|added| *added != 0).unwrap_or(3600 * SECOND).into()
}

/// `kept` is how much of `HH:MM:SS.ffffff` is shown, or 0 for all but a fraction of zero.
#[apply(export)]
fn iso_text(value: Value, separator: Text, kept: i64) -> String {
    let (ordinal, micros) = parts(value);
    let (date, mut time) = (date_of(ordinal), clock(micros, ":"));
    let date = format!("{:04}-{:02}-{:02}", date.year(), date.month(), date.day());
    if kept > 0 {
        time += ".000000";
        time.truncate(kept as usize);
    }
    match value.kind() {
        Kind::Date => date,
        Kind::Time => time,
        _ => {
            date + separator
                + &time
                + &aware(value).map_or(String::new(), |it| offset_text(it.offset, ":"))
        }
    }
}

pub fn text_of(value: Value) -> String {
    match value.kind() {
        Kind::Zone => zone_text(value.object()),
        Kind::TimeDelta => {
            let micros = *value.object::<i64>();
            let time = clock(micros.rem_euclid(DAY), ":");
            let time = time.strip_prefix('0').unwrap_or(&time);
            match micros.div_euclid(DAY) {
                0 => time.into(),
                days => format!("{days} day{}, {time}", if days.abs() == 1 { "" } else { "s" }),
            }
        }
        _ => iso_text(value, " ", 0),
    }
}

/// As glibc has it, in the C locale.
#[apply(export)]
pub fn strftime(value: Value, format: Text) -> Result<String> {
    let (ordinal, micros) = parts(value);
    let (date, weekday, hour) = (date_of(ordinal), (ordinal - 1) % 7, micros / (3600 * SECOND));
    let (year, month, day) =
        (i64::from(date.year()), i64::from(date.month()), i64::from(date.day()));
    let day_of_year = i64::from(date.day_of_year());
    let (mut text, mut chars) = (String::with_capacity(format.len() + 16), format.chars());
    while let Some(char) = chars.next() {
        if char != '%' {
            text.push(char);
            continue;
        }
        let is_bare = chars.as_str().starts_with('-');
        let directive = chars.nth(is_bare.into()).unwrap_or('%');
        let mut number = |number: i64, width: usize| {
            let mut itoa = itoa::Buffer::new();
            let (digits, fill) =
                (itoa.format(number), if "ekl".contains(directive) { ' ' } else { '0' });
            text.extend(
                (digits.len()..if is_bare { 0 } else { width }).map(|_| fill).chain(digits.chars()),
            );
        };
        match directive {
            'Y' => number(year, 1),
            'y' => number(year % 100, 2),
            'm' => number(month, 2),
            'd' | 'e' => number(day, 2),
            'H' | 'k' => number(hour, 2),
            'I' | 'l' => number((hour + 11) % 12 + 1, 2),
            'M' => number(micros / (60 * SECOND) % 60, 2),
            'S' => number(micros / SECOND % 60, 2),
            'f' => number(micros % SECOND, 6),
            'j' => number(day_of_year, 3),
            'w' => number((weekday + 1) % 7, 1),
            'u' => number(weekday + 1, 1),
            'U' => number((day_of_year + 6 - (weekday + 1) % 7) / 7, 2),
            'W' => number((day_of_year + 6 - weekday) / 7, 2),
            'G' => number(iso_week(ordinal) / 100, 1),
            'g' => number(iso_week(ordinal) / 100 % 100, 2),
            'V' => number(iso_week(ordinal) % 100, 2),
            'A' => text += WEEKDAYS[weekday as usize],
            'a' => text += &WEEKDAYS[weekday as usize][..3],
            'B' => text += MONTHS[month as usize - 1],
            'b' | 'h' => text += &MONTHS[month as usize - 1][..3],
            'p' => text += if hour < 12 { "AM" } else { "PM" },
            'z' => text.extend(aware(value).map(|it| offset_text(it.offset, ""))),
            'Z' => text.extend(aware(value).map(zone_name)),
            'F' => text += &strftime(value, "%Y-%m-%d")?,
            'T' | 'X' => text += &strftime(value, "%H:%M:%S")?,
            'R' => text += &strftime(value, "%H:%M")?,
            'D' | 'x' => text += &strftime(value, "%m/%d/%y")?,
            'c' => text += &strftime(value, "%a %b %e %T %Y")?,
            '%' => text.push('%'),
            other => {
                return raise(
                    Unsupported,
                    format_args!("`%{other}` differs from one machine to another"),
                );
            }
        }
    }
    Ok(text)
}
