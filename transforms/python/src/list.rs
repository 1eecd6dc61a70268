//! Lists and tuples.

use std::iter;

use crate::compare::is_or_equals;
use crate::exception::{Result, Unsupported, ValueError, raise};
use crate::export::{apply, export};
use crate::value::{List, Value};

#[apply(export)]
fn new_list(capacity: i64) -> List {
    List::with_capacity(capacity as usize)
}

#[apply(export)]
fn list_append(list: &List, item: Value) {
    list.push(item);
}

/// Puts the items in place of those from `start` up to `stop`, which lie within it.
#[apply(export)]
fn splice(list: &List, start: i64, stop: i64, items: &List) {
    let (start, stop, len) = (start as usize, stop as usize, list.items().len());
    let items = List::from_iter(items.items().iter().copied());
    let end = start + items.items().len();
    (stop..end).for_each(|_| list.push(Value::NONE));
    list.items_mut().copy_within(stop..len, end);
    list.items_mut()[start..end].copy_from_slice(items.items());
    list.truncate(end + len - stop);
}

#[apply(export)]
fn repeated(list: &List, times: i64) -> Result<List> {
    let repeated = List::with_capacity(repeated_size(list.items().len(), times)?);
    let times = if list.items().is_empty() { 0 } else { times.max(0) as usize };
    iter::repeat_n(list.items(), times).flatten().for_each(|item| repeated.push(*item));
    Ok(repeated)
}

pub fn repeated_size(size: usize, times: i64) -> Result<usize> {
    match (size as i64).checked_mul(times.max(0)) {
        Some(size @ ..0x1000_0000) => Ok(size as usize),
        _ => raise(Unsupported, "the result is too large for a transform's memory"),
    }
}

/// The place of the first equal item, or -1.
#[apply(export)]
fn place_of(list: &List, item: Value, start: i64, stop: i64) -> Result<i64> {
    for at in start..stop {
        if is_or_equals(list.items()[at as usize], item)? {
            return Ok(at);
        }
    }
    Ok(-1)
}

/// The places that a slice picks.
pub fn places(
    len: usize,
    start: Option<i64>,
    stop: Option<i64>,
    step: Option<i64>,
) -> Result<impl ExactSizeIterator<Item = usize> + Clone> {
    let (len, step) = (len as i64, step.unwrap_or(1));
    if step == 0 {
        return raise(ValueError, "slice step cannot be zero");
    }
    let (low, high) = if step > 0 { (0, len) } else { (-1, len - 1) };
    let within = |at: i64| (if at < 0 { at + len } else { at }).clamp(low, high);
    let (first, last) = if step > 0 { (low, high) } else { (high, low) };
    let start = start.map_or(first, within);
    let span = (stop.map_or(last, within) - start) * step.signum();
    let count = if step == 1 {
        span.max(0) as u64
    } else {
        (span.max(0) as u64).div_ceil(step.unsigned_abs())
    };
    Ok((0..count as usize).map(move |nth| (start + nth as i64 * step) as usize))
}

#[apply(export)]
fn sliced(list: &List, start: Option<i64>, stop: Option<i64>, step: Option<i64>) -> Result<List> {
    let items = list.items();
    Ok(places(items.len(), start, stop, step)?.map(|at| items[at]).collect())
}

#[apply(export)]
fn mark_shared(array: &List) {
    array.is_shared.set(true);
}

#[apply(export)]
fn check_unshared(array: &List) -> Result<()> {
    match array.is_shared.get() {
        true => {
            raise(Unsupported, "can't change an array that has been sliced; slice its `.copy()`")
        }
        false => Ok(()),
    }
}
