//! A hash table in the arena that keeps its entries in the order they came: a dict, or a set.

use std::cell::Cell;

use skewless_compiler_abi::Kind;

use crate::arena::{arena, is_in_row};
use crate::exception::Result;
use crate::value::{List, Value};

/// In place of a key that was removed.
const GONE: Value = Value::small(Kind::None, 1);

pub struct Table {
    keys: List,
    values: List,
    /// Open addressing. Each is a hash, and one more than an entry's place, or else zeros.
    slots: Cell<&'static [Cell<[u32; 2]>]>,
    len: Cell<usize>,
    /// What a `defaultdict` copies for a key that it lacks.
    pub default: Option<Value>,
    pub is_constant: bool,
}

impl Table {
    pub fn new(default: Option<Value>) -> Table {
        let [keys, values] = [0, 0].map(List::with_capacity);
        Table {
            keys,
            values,
            slots: Cell::new(&[]),
            len: 0.into(),
            default,
            is_constant: !is_in_row(),
        }
    }

    pub fn len(&self) -> usize {
        self.len.get()
    }

    pub fn key(&self, at: usize) -> Value {
        self.keys.items()[at]
    }

    pub fn value(&self, at: usize) -> Value {
        self.values.items()[at]
    }

    pub fn set_value(&self, at: usize, value: Value) {
        self.values.items_mut()[at] = value;
    }

    /// The places of the entries, from this one on.
    pub fn places(&self, from: usize) -> impl Iterator<Item = usize> {
        let keys = self.keys.items();
        (from..keys.len()).filter(|at| keys[*at] != GONE)
    }

    pub fn entries(&self) -> impl Iterator<Item = (Value, Value)> {
        self.places(0).map(|at| (self.key(at), self.value(at)))
    }

    #[inline(always)]
    pub fn find(&self, hash: u32, is_it: impl Fn(Value) -> Result<bool>) -> Result<Option<usize>> {
        for slot in probes(self.slots.get(), hash) {
            let [held, place] = slot.get();
            let Some(at) = (place as usize).checked_sub(1) else { break };
            if held == hash && self.key(at) != GONE && is_it(self.key(at))? {
                return Ok(Some(at));
            }
        }
        Ok(None)
    }

    /// Of a key that it doesn't have.
    pub fn add(&self, hash: u32, key: Value, value: Value) {
        self.keys.push(key);
        self.values.push(value);
        self.len.update(|len| len + 1);
        let places = self.keys.items().len();
        if places * 2 > self.slots.get().len() {
            let size = (places * 4).next_power_of_two().max(16);
            let old = self.slots.replace(arena().alloc_slice_fill_default(size));
            old.iter()
                .map(Cell::get)
                .filter(|slot| slot[1] != 0)
                .for_each(|slot| self.occupy(slot));
        }
        self.occupy([hash, places as u32]);
    }

    fn occupy(&self, entry: [u32; 2]) {
        let is_free = |place: u32| place == 0 || self.key(place as usize - 1) == GONE;
        let free = probes(self.slots.get(), entry[0]).find(|slot| is_free(slot.get()[1]));
        free.expect("half the slots are free").set(entry);
    }

    pub fn remove(&self, at: usize) {
        self.keys.items_mut()[at] = GONE;
        self.len.update(|len| len - 1);
    }
}

#[inline(always)]
fn probes<T>(slots: &[T], hash: u32) -> impl Iterator<Item = &T> {
    (0..slots.len()).map(move |step| &slots[(hash as usize).wrapping_add(step) & (slots.len() - 1)])
}
