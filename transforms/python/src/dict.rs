//! Dicts and sets. An entry is known by its place, and -1 is no place.

use skewless_compiler_abi::Kind;

use crate::arena::is_in_row;
use crate::compare::{find, hash, is_or_equals};
use crate::exception::{KeyError, Result, raise};
use crate::export::{apply, export};
use crate::table::Table;
use crate::text::shown;
use crate::value::{List, Value};

#[apply(export)]
fn new_dict() -> Value {
    Value::new(Kind::Dict, Table::new(None))
}

#[apply(export)]
fn new_defaultdict(default: Value) -> Value {
    Value::new(Kind::Dict, Table::new(Some(default)))
}

/// An empty one with the same default.
#[apply(export)]
fn new_like(table: Value) -> Value {
    Value::new(table.kind(), Table::new(table.object::<Table>().default))
}

#[apply(export)]
fn entry_count(table: &Table) -> i64 {
    table.len() as i64
}

#[apply(export)]
fn find_entry(table: &Table, key: Value) -> Result<i64> {
    Ok(find(table, key)?.map_or(-1, |at| at as i64))
}

#[apply(export)]
fn next_entry(table: &Table, from: i64) -> i64 {
    table.places(from as usize).next().map_or(-1, |at| at as i64)
}

#[apply(export)]
fn key_at(table: &Table, at: i64) -> Value {
    table.key(at as usize)
}

#[apply(export)]
fn value_at(table: &Table, at: i64) -> Value {
    table.value(at as usize)
}

#[apply(export)]
fn remove_entry(table: &Table, at: i64) {
    table.remove(at as usize);
}

#[apply(export)]
fn put_entry(table: &Table, key: Value, value: Value) -> Result<()> {
    let hash = hash(key)?;
    match table.find(hash, |held| is_or_equals(held, key))? {
        Some(at) => table.set_value(at, value),
        None => table.add(hash, key, value),
    }
    Ok(())
}

#[apply(export)]
pub fn dict_getitem(table: &Table, key: Value) -> Result<Value> {
    if let Some(at) = find(table, key)? {
        return Ok(table.value(at));
    }
    let Some(default) = table.default else { return raise(KeyError, shown(key)) };
    let value = deep_copy(default)?;
    if !(table.is_constant && is_in_row()) {
        put_entry(table, key, value)?;
    }
    Ok(value)
}

fn deep_copy(value: Value) -> Result<Value> {
    match value.kind() {
        Kind::List | Kind::Tuple | Kind::Array => {
            let items = value.items().iter().map(|item| deep_copy(*item));
            Ok(Value::new(value.kind(), items.collect::<Result<List>>()?))
        }
        Kind::Dict | Kind::Counter | Kind::Set => {
            let copy = new_like(value);
            for (key, value) in value.object::<Table>().entries() {
                put_entry(copy.object(), key, deep_copy(value)?)?;
            }
            Ok(copy)
        }
        _ => Ok(value),
    }
}
