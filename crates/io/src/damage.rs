//! Damaged Parquet and Arrow as errors, even where their libraries panic.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use skewless_core::{AnyError, Error, Result};

use crate::rows::Batches;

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

/// A decoder's batches, up to its first error or panic.
pub(crate) fn until_damage<E: Into<AnyError>>(
    decoder: impl Iterator<Item = Result<crate::RecordBatch, E>> + Send + 'static,
) -> Batches {
    let mut decoder = Some(decoder);
    Box::new(std::iter::from_fn(move || {
        let mut sound = decoder.take()?;
        let batch = contained(|| sound.next().transpose().map_err(damaged)).transpose()?;
        decoder = batch.is_ok().then_some(sound);
        Some(batch)
    }))
}
