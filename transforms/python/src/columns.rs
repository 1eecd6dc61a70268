//! Values from and to the columns of the ABI: a transform's own, and a standard function's.
//!
//! A type is given as a letter: `b`, `i`, `f`, `s` or `t`, and in upper case for a list.

#![allow(unsafe_code)]

use std::cell::RefCell;

use skewless_udf::Timestamp;
use skewless_udf::abi::{Call, Column};
use skewless_udf::internal::{Builder, Output, RESULT_BYTES, read};

use crate::arena::arena;
use crate::exception::{Result, ValueError, raise};
use crate::export::{Text, apply, export};
use crate::value::{List, Value};

thread_local! {
    static RESULT: RefCell<Builder> = const { RefCell::new(Builder::new()) };
    static ARGUMENTS: RefCell<Vec<Builder>> = const { RefCell::new(Vec::new()) };
}

/// A time is its microseconds, and a null is `None`.
fn cell(column: &'static Column, index: usize, ty: u8, is_argument: bool) -> Value {
    // SAFETY: the column is of this type, and has this index.
    unsafe {
        match ty {
            b'b' => read::<bool>(column, index, &mut ()).into(),
            b'i' | b't' => read::<i64>(column, index, &mut ()).into(),
            b'f' => read::<f64>(column, index, &mut ()).filter(|it| !it.is_nan()).into(),
            b's' => read::<&str>(column, index, Box::leak(Box::new(()))).into(),
            _ => {
                let at = index * column.step;
                if !column.valid.is_null() && *column.valid.add(at) == 0 {
                    return Value::NONE;
                }
                let (items, range) =
                    (&*column.items, *column.offsets.add(at)..*column.offsets.add(at + 1));
                // An argument has no NaN, so its floats are values as they stand. Only this row
                // reads them, so it may change them too.
                if ty == b'F' && items.valid.is_null() && column.step == 1 && is_argument {
                    let start = items.values.cast::<Value>().add(range.start).cast_mut();
                    return List::over(start, range.len()).into();
                }
                List::from_iter(
                    range.map(|at| cell(items, at, ty.to_ascii_lowercase(), is_argument)),
                )
                .into()
            }
        }
    }
}

#[apply(export)]
fn read_cell(column: i64, row: i64, ty: i64) -> Value {
    // SAFETY: it is one of the call's columns, which outlive the row.
    cell(unsafe { &*(column as *const Column) }, row as usize, ty as u8, true)
}

#[apply(export)]
fn has_null_item(column: i64, items: Value) -> bool {
    // SAFETY: it is one of the call's columns, and of lists.
    let valid = unsafe { (*(*(column as *const Column)).items).valid };
    !valid.is_null() && items.items().contains(&Value::NONE)
}

fn write(value: Value, ty: u8, to: &mut Builder) {
    fn present<T>(value: Value, convert: impl Fn(Value) -> T) -> Option<T> {
        (value != Value::NONE).then(|| convert(value))
    }
    fn list<T>(value: Value, convert: fn(Value) -> T) -> Option<Vec<Option<T>>> {
        present(value, |list| list.items().iter().map(|item| present(*item, convert)).collect())
    }
    let written = match ty {
        b'b' => present(value, |it| it.int() != 0).write(to),
        b'i' => present(value, Value::int).write(to),
        b't' => present(value, |it| Timestamp { micros: it.int() }).write(to),
        b'f' => present(value, Value::float).write(to),
        b's' => present(value, Value::text).write(to),
        b'I' => list(value, Value::int).write(to),
        b'F' => list(value, Value::float).write(to),
        _ => list(value, Value::text).write(to),
    };
    written.expect("only a `Result` fails to be written");
}

#[apply(export)]
fn begin_results() {
    RESULT.with_borrow_mut(Builder::clear);
}

/// Whether there is room for more.
#[apply(export)]
fn write_cell(value: Value, ty: i64) -> bool {
    RESULT.with_borrow_mut(|result| {
        write(value, ty as u8, result);
        result.size() < RESULT_BYTES
    })
}

#[apply(export)]
fn end_results(call: i64) {
    // SAFETY: it is the host's call, to which no reference is held.
    unsafe { (*(call as *mut Call)).result = RESULT.with_borrow_mut(Builder::column) };
}

/// The address of a call of one row.
#[apply(export)]
fn standard_call(arguments: Value, types: Text) -> i64 {
    const WORDS: usize = size_of::<Column>() / 4;
    let words = arena().alloc_slice_fill_copy(size_of::<Call>() / 4 + WORDS * types.len(), 0u32);
    let call = words.as_mut_ptr().cast::<Call>();
    ARGUMENTS.with_borrow_mut(|builders| {
        builders.resize_with(builders.len().max(types.len()), Builder::new);
        for (index, (value, ty)) in arguments.items().iter().zip(types.bytes()).enumerate() {
            builders[index].clear();
            write(*value, ty, &mut builders[index]);
            // SAFETY: there is room for a column for each type.
            unsafe { call.add(1).cast::<Column>().add(index).write(builders[index].column()) };
        }
    });
    // SAFETY: it is allocated above, and zeros are a valid call.
    unsafe { (*call).rows = 1 };
    call as i64
}

#[apply(export)]
fn standard_result(call: i64, has_succeeded: bool, ty: i64) -> Result<Value> {
    /// Its text is overwritten by the next call.
    fn owned(value: Value) -> Value {
        match value.kind() {
            skewless_compiler_abi::Kind::Str => value.text().to_owned().into(),
            skewless_compiler_abi::Kind::List => {
                List::from_iter(value.items().iter().map(|it| owned(*it))).into()
            }
            _ => value,
        }
    }
    // SAFETY: `standard_call` made it, and the function has left a result or a message.
    let call = unsafe { &*(call as *const Call) };
    if has_succeeded {
        return Ok(owned(cell(&call.result, 0, ty as u8, false)));
    }
    // SAFETY: as above.
    let message = unsafe { std::slice::from_raw_parts(call.message, call.message_len) };
    raise(ValueError, String::from_utf8_lossy(message))
}
