//! Where objects live. A row's are all dropped before the next, so a function can keep no state.

#![allow(unsafe_code)]

use std::cell::{Cell, UnsafeCell};
use std::mem::MaybeUninit;

use bumpalo::Bump;

thread_local! {
    static ARENA: UnsafeCell<MaybeUninit<Bump>> = const { UnsafeCell::new(MaybeUninit::uninit()) };
    static IS_IN_ROW: Cell<bool> = const { Cell::new(false) };
}

/// `'static` lasts until the next row, unless the module's constants are being made.
#[inline(always)]
pub fn arena() -> &'static Bump {
    // SAFETY: compiled code calls `begin_constants` first, and keeps no object past its row.
    ARENA.with(|arena| unsafe { (*arena.get()).assume_init_ref() })
}

pub type Buffer = bumpalo::collections::String<'static>;

#[inline]
pub fn buffer(capacity: usize) -> Buffer {
    Buffer::with_capacity_in(capacity, arena())
}

/// Whether the constants have been made.
pub fn is_in_row() -> bool {
    IS_IN_ROW.get()
}

/// Leaves what was allocated so far in place for good.
fn renew() {
    // SAFETY: no reference to the arena itself is held between calls.
    ARENA.with(|arena| unsafe { (*arena.get()).write(Bump::with_capacity(1 << 14)) });
}

#[unsafe(export_name = "py:begin_constants")]
extern "C" fn begin_constants() {
    renew();
}

#[unsafe(export_name = "py:end_constants")]
extern "C" fn end_constants() {
    renew();
    IS_IN_ROW.set(true);
}

#[unsafe(export_name = "py:begin_row")]
extern "C" fn begin_row() {
    // SAFETY: the constants have been made, and nothing of the last row is used again.
    ARENA.with(|arena| unsafe { (*arena.get()).assume_init_mut().reset() });
}
