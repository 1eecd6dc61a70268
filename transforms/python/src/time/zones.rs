//! `ZoneInfo`, with the rules that the standard functions use.

use std::cell::RefCell;

use foldhash::HashMap;
use skewless_compiler_abi::Kind;

use super::calendar::{DAY, SECOND};
use super::types::{Rules, Zone};
use crate::exception::{Result, ZoneInfoNotFoundError, raise};
use crate::export::{Text, apply, export};
use crate::value::Value;

fn second_of(instant: i64) -> i64 {
    instant.clamp(-720_000 * DAY, 2_940_000 * DAY).div_euclid(SECOND)
}

impl Rules for skewless_time::Zone {
    fn offset_at(&self, instant: i64) -> i64 {
        self.offset(second_of(instant)) * SECOND
    }

    fn name_at(&self, instant: i64) -> (String, bool) {
        self.abbreviation(second_of(instant))
    }
}

#[apply(export)]
fn named_zone(key: Text) -> Result<Value> {
    thread_local! {
        static READ: RefCell<HashMap<Text, &'static Zone>> = RefCell::default();
    }
    READ.with_borrow_mut(|read| {
        if let Some(zone) = read.get(key) {
            return Ok(Value::of(Kind::Zone, *zone));
        }
        let Ok(rules) = skewless_time::Zone::named(key) else {
            return raise(
                ZoneInfoNotFoundError,
                format_args!("'No time zone found with key {key}'"),
            );
        };
        let key = &*key.to_owned().leak();
        let zone = Zone { name: Some(key), offset: 0, rules: Some(Box::leak(Box::new(rules))) };
        Ok(Value::of(Kind::Zone, *read.entry(key).or_insert(Box::leak(Box::new(zone)))))
    })
}
