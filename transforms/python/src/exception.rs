//! Raising and catching. Compiled code looks at `RAISED` after each call that can fail.

use std::cell::Cell;
use std::fmt::Display;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

pub use skewless_compiler_abi::ExceptionClass::{self, *};
use skewless_compiler_abi::Kind;

use crate::arena::arena;
use crate::value::Value;

/// The address of the exception that is being raised, or zero.
#[allow(unsafe_code)]
#[unsafe(export_name = "py_raised")]
static RAISED: AtomicU32 = AtomicU32::new(0);

/// The exception itself is in `RAISED`.
pub struct Raised;

pub type Result<T> = std::result::Result<T, Raised>;

pub struct Thrown {
    pub class: &'static str,
    pub lineage: u64,
    pub message: &'static str,
    /// The file and the line.
    pub place: Cell<Option<(&'static str, i64)>>,
}

impl Thrown {
    pub fn raise(&'static self) -> Raised {
        RAISED.store(Value::of(Kind::Exception, self).payload(), Relaxed);
        Raised
    }

    pub fn current() -> Value {
        Value::small(Kind::Exception, RAISED.load(Relaxed))
    }

    pub fn clear() {
        RAISED.store(0, Relaxed);
    }
}

#[inline(always)]
pub fn raise<T>(class: ExceptionClass, message: impl Display) -> Result<T> {
    Err(raised(class, &message))
}

#[cold]
pub fn raised(class: ExceptionClass, message: &dyn Display) -> Raised {
    let (lineage, message) = (class.lineage(), arena().alloc_str(&message.to_string()));
    arena().alloc(Thrown { class: class.name(), lineage, message, place: None.into() }).raise()
}

pub fn overflow<T>() -> Result<T> {
    raise(Unsupported, "an int needs more than 64 bits")
}
