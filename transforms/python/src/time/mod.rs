//! `datetime` and `zoneinfo`.
//!
//! A date is its ordinal, and a time or a `timedelta` is its microseconds. What a clock shows is
//! counted in microseconds from the start of 1970.

mod calendar;
mod iso;
mod strftime;
mod strptime;
mod types;
mod zones;

pub use strftime::{strftime, text_of};
pub use types::{DateTime, Zone};
