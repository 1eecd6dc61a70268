//! What `raise`, `try` and a failed row call.

use skewless_compiler_abi::Kind;
use skewless_udf::abi::Call;

use crate::exception::{Thrown, Unsupported};
use crate::export::{Text, apply, export};
use crate::value::Value;

#[apply(export)]
fn new_exception(class: Text, lineage: i64, message: Text) -> Value {
    let thrown = Thrown { class, lineage: lineage as u64, message, place: None.into() };
    Value::new(Kind::Exception, thrown)
}

#[apply(export)]
fn throw(exception: Value) {
    exception.object::<Thrown>().raise();
}

/// Says where it was raised, unless that is known.
#[apply(export)]
fn locate(file: Text, line: i64) {
    let place = &Thrown::current().object::<Thrown>().place;
    place.set(place.get().or(Some((file, line))));
}

#[apply(export)]
fn catch() -> Value {
    let caught = Thrown::current();
    Thrown::clear();
    caught
}

#[apply(export)]
fn is_of_class(exception: &Thrown, classes: i64) -> bool {
    exception.lineage & classes as u64 != 0
}

/// Leaves the exception where the host looks after a failure.
#[apply(export)]
#[allow(unsafe_code)]
fn fail(call: i64) {
    let Thrown { class, lineage, message, place } = catch().object();
    let (file, line) = place.take().unwrap_or_default();
    let text = match *message {
        _ if *lineage == Unsupported.bit() => format!("{file}:{line}: {message}"),
        "" => format!("{file}:{line}: {class}"),
        _ => format!("{file}:{line}: {class}: {message}"),
    };
    let text = Value::from(text).text();
    // SAFETY: it is the host's call, to which no reference is held.
    let call = unsafe { &mut *(call as *mut Call) };
    (call.message, call.message_len) = (text.as_ptr(), text.len());
}
