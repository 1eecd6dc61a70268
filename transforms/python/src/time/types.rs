//! Times with their zones.

use skewless_compiler_abi::Kind;

use super::calendar::{DAY, EPOCH, LAST_DAY, SECOND};
use crate::exception::{OverflowError, Result, TypeError, ValueError, raise};
use crate::export::{Text, apply, export};
use crate::value::Value;

/// Behind a trait, so that only a module that names a zone carries the database.
pub trait Rules {
    /// In microseconds.
    fn offset_at(&self, instant: i64) -> i64;
    /// The abbreviation, and whether it is summer time.
    fn name_at(&self, instant: i64) -> (String, bool);
}

pub struct Zone {
    pub name: Option<Text>,
    pub offset: i64,
    pub rules: Option<&'static dyn Rules>,
}

pub const UTC: &Zone = &Zone { name: None, offset: 0, rules: None };

impl Zone {
    pub fn equals(&self, other: &Zone) -> bool {
        match (self.rules, other.rules) {
            (None, None) => self.offset == other.offset,
            _ => std::ptr::eq(self, other),
        }
    }

    /// The offsets with which the clocks show this first and last. They may skip it, or repeat it.
    fn offsets_showing(&self, shown: i64) -> [i64; 2] {
        let Some(rules) = self.rules else { return [self.offset; 2] };
        let around = [shown - DAY, shown + DAY].map(|instant| rules.offset_at(instant));
        match around
            .map(|offset| around[0] == around[1] || rules.offset_at(shown - offset) == offset)
        {
            [true, false] => [around[0]; 2],
            [false, true] => [around[1]; 2],
            _ => around,
        }
    }
}

/// Compiled code reads the first four fields.
#[repr(C)]
pub struct DateTime {
    pub shown: i64,
    pub offset: i64,
    pub fold: i64,
    pub zone: Value,
    /// The offsets that it would have with each fold.
    offsets: [i64; 2],
}

impl DateTime {
    pub fn zone(&self) -> Option<&'static Zone> {
        (self.zone != Value::NONE).then(|| self.zone.object())
    }

    /// Within one zone, it is what the clocks show that counts.
    pub fn since(&self, other: &DateTime, verb: &str) -> Result<i64> {
        match (self.zone(), other.zone()) {
            _ if self.zone == other.zone => Ok(self.shown - other.shown),
            (Some(_), Some(_)) => Ok(self.shown - self.offset - other.shown + other.offset),
            _ => raise(
                TypeError,
                format_args!("can't {verb} offset-naive and offset-aware datetimes"),
            ),
        }
    }

    /// A time that the clocks skip or repeat equals none in another zone.
    pub fn equals(&self, other: &DateTime) -> bool {
        let is_plain = |it: &DateTime| it.zone().is_some() && it.offsets[0] == it.offsets[1];
        match self.zone == other.zone {
            true => self.shown == other.shown,
            false => is_plain(self) && is_plain(other) && self.hash_key() == other.hash_key(),
        }
    }

    pub fn hash_key(&self) -> i64 {
        self.shown - self.offsets[0]
    }
}

fn checked(shown: i64, fold: i64, zone: Value, offsets: [i64; 2]) -> Result<Value> {
    if !((1 - EPOCH) * DAY..(LAST_DAY + 1 - EPOCH) * DAY).contains(&shown) {
        return raise(OverflowError, "date value out of range");
    }
    Ok(Value::new(
        Kind::DateTime,
        DateTime { shown, offset: offsets[fold as usize], fold, zone, offsets },
    ))
}

#[apply(export)]
pub fn showing(shown: i64, zone: Value, fold: i64) -> Result<Value> {
    if !(0..=1).contains(&fold) {
        return raise(ValueError, "fold must be either 0 or 1");
    }
    let offsets =
        if zone == Value::NONE { [0; 2] } else { zone.object::<Zone>().offsets_showing(shown) };
    checked(shown, fold, zone, offsets)
}

#[apply(export)]
fn at_instant(instant: i64, zone: Value) -> Result<Value> {
    let Zone { offset, rules, .. } = zone.object();
    let offset = rules.map_or(*offset, |rules| rules.offset_at(instant));
    let offsets = zone.object::<Zone>().offsets_showing(instant.saturating_add(offset));
    checked(instant.saturating_add(offset), (offsets[0] != offset).into(), zone, offsets)
}

#[apply(export)]
fn micros_between(later: &DateTime, earlier: &DateTime) -> Result<i64> {
    later.since(earlier, "subtract")
}

#[apply(export)]
fn utc() -> Value {
    Value::of(Kind::Zone, UTC)
}

#[apply(export)]
pub fn fixed_zone(offset: i64, name: Option<Text>) -> Result<Value> {
    match offset {
        0 if name.is_none() => Ok(utc()),
        _ if offset.unsigned_abs() >= 86_400 * SECOND as u64 => {
            raise(ValueError, "offset must be under a day")
        }
        _ => Ok(Value::new(Kind::Zone, Zone { name, offset, rules: None })),
    }
}

#[apply(export)]
fn new_timedelta(micros: i64) -> Value {
    Value::new(Kind::TimeDelta, micros)
}
