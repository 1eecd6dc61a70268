//! Calendar fields, in a time zone or else in UTC.

mod truncate;
mod zone;

use skewless_udf::{Timestamp, transform};

use zone::Local;
pub use zone::Zone;

const SECOND: i64 = 1_000_000;

macro_rules! fields {
    ($(#[doc = $doc:tt] $name:tt: $in_utc:ident, $in_zone:ident -> $ty:ty = $field:expr;)*) => {$(
        #[doc = $doc]
        #[transform(name = $name)]
        pub fn $in_utc(t: Timestamp) -> Result<$ty, String> {
            Zone::UTC.local(t.micros.div_euclid(SECOND)).map($field)
        }

        #[doc = $doc]
        #[transform(name = $name)]
        pub fn $in_zone(t: Timestamp, zone: &str) -> Result<$ty, String> {
            Zone::named(zone)?.local(t.micros.div_euclid(SECOND)).map($field)
        }
    )*};
}

fields! {
    /// The year.
    "year": utc_year, year -> i64 = |local| local.year;
    /// The month, from 1 to 12.
    "month": utc_month, month -> i64 = |local| local.shown.date().month().into();
    /// The day of the month, from 1 to 31.
    "day": utc_day, day -> i64 = |local| local.shown.date().day().into();
    /// The hour, from 0 to 23.
    "hour": utc_hour, hour -> i64 = |local| local.shown.time().hour().into();
    /// The minute, from 0 to 59.
    "minute": utc_minute, minute -> i64 = |local| local.shown.time().minute().into();
    /// The day of the week, from 1 for Monday to 7 for Sunday.
    "day_of_week": utc_day_of_week, day_of_week -> i64 = weekday;
    /// Whether it is Saturday or Sunday.
    "is_weekend": utc_is_weekend, is_weekend -> bool = |local| weekday(local) >= 6;
}

fn weekday(local: Local) -> i64 {
    local.shown.date().weekday().to_monday_one_offset().into()
}

/// The seconds since 1970, with their fraction.
#[transform]
pub fn epoch(t: Timestamp) -> f64 {
    t.micros as f64 / SECOND as f64
}

/// The seconds from one time to another, with their fraction. Negative if `to` is the earlier.
#[transform]
pub fn seconds_between(from: Timestamp, to: Timestamp) -> f64 {
    (to.micros - from.micros) as f64 / SECOND as f64
}
