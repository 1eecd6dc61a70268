//! Damaged Parquet and Arrow as errors, even where their libraries panic.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use skewless_core::{AnyError, Error, Result};

thread_local!(static IS_DECODING: Cell<bool> = const { Cell::new(false) });

pub(crate) fn damaged(cause: impl Into<AnyError>) -> Error {
    let cause = cause.into();
    let said = cause.to_string();
    Error::input(format!("it is damaged, or not in the format that it claims: {said:.300}"))
        .caused_by(cause)
}

/// Runs a decoder. If it panics, nothing is printed, and what it was using must be dropped.
pub(crate) fn contained<T>(decode: impl FnOnce() -> Result<T>) -> Result<T> {
    static QUIETEN: Once = Once::new();
    QUIETEN.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !IS_DECODING.get() {
                report(panic);
            }
        }));
    });
    let was_decoding = IS_DECODING.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(decode));
    IS_DECODING.set(was_decoding);
    outcome.unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        Err(damaged(text.or(panic.downcast_ref().copied()).unwrap_or_default()))
    })
}

/// A count or a size that the input declares.
pub(crate) fn size(declared: impl Into<i64>) -> Result<u64> {
    u64::try_from(declared.into()).map_err(|_| damaged("a size is negative"))
}

/// Takes some bytes off the front.
pub(crate) fn take<'a>(bytes: &mut &'a [u8], count: u64) -> Result<&'a [u8]> {
    let taken = usize::try_from(count).ok().and_then(|count| bytes.split_off(..count));
    taken.ok_or_else(|| damaged("it is cut short"))
}

pub(crate) fn take_u32(bytes: &mut &[u8]) -> Result<u32> {
    Ok(take(bytes, 4)?.iter().rfold(0, |number, &byte| number << 8 | u32::from(byte)))
}
