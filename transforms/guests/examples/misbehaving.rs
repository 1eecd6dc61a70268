//! Transforms that go wrong. Unless it says otherwise, each takes an int, returns it if it is at
//! least zero, and misbehaves if it is negative.

use std::hint::black_box;
use std::sync::atomic::{AtomicI64, Ordering};

use skewless_udf::transform;

#[transform]
fn endless_loop(x: i64) -> i64 {
    while black_box(x) < 0 {}
    x
}

/// Goes round a loop `x` million times, and returns `x`.
#[transform]
fn spins(x: i64) -> i64 {
    for turn in 0..x * 1_000_000 {
        black_box(turn);
    }
    x
}

#[transform]
fn memory_hog(x: i64) -> i64 {
    while black_box(x) < 0 {
        leak(16 << 20);
    }
    x
}

/// Leaks `x` MiB, and returns `x`.
#[transform]
fn leaks(x: i64) -> i64 {
    leak((x as usize) << 20);
    x
}

fn leak(bytes: usize) {
    std::mem::forget(black_box(Vec::<u8>::with_capacity(bytes)));
}

/// Overflows the host's stack, where WASM keeps its frames.
#[transform]
fn deep_recursion(x: i64) -> i64 {
    static CALLS: AtomicI64 = AtomicI64::new(0);
    if x >= 0 {
        return x;
    }
    // Reading memory after the call keeps it from becoming a loop.
    let result = deep_recursion(x.saturating_sub(1));
    CALLS.fetch_add(1, Ordering::SeqCst).rotate_left(result as u32)
}

/// Overflows the stack in the module's own memory, where Rust keeps large locals.
#[transform]
fn large_frames(x: i64) -> i64 {
    let frame = black_box([x; 1024]);
    if x >= 0 { x } else { large_frames(x) + black_box(&frame)[0] }
}

#[transform]
fn panics(x: i64) -> i64 {
    assert!(x >= 0, "{x} is negative");
    x
}

#[transform]
fn fails(x: i64) -> Result<i64, String> {
    if x >= 0 { Ok(x) } else { Err(format!("{x} is negative")) }
}

/// Reads from beyond its memory.
#[transform]
#[allow(unsafe_code)]
fn wild_pointer(x: i64) -> i64 {
    // SAFETY: none; the sandbox is under test.
    if x >= 0 { x } else { unsafe { (0xf000_0000 as *const i64).read_volatile() } }
}

/// Returns the string `ok`, unless `x` is negative.
#[transform]
#[allow(unsafe_code)]
fn invalid_utf8(x: i64) -> &'static str {
    // The two halves of `é`, which are valid if joined.
    let bytes: &[u8] = match x {
        0.. => b"ok",
        -2 => b"\xa9",
        _ => b"\xc3",
    };
    // SAFETY: none; the host's check is under test.
    unsafe { std::str::from_utf8_unchecked(black_box(bytes)) }
}

/// Adds the number of earlier calls to `x`, whatever its sign.
#[transform]
fn call_counter(x: i64) -> i64 {
    static CALLS: AtomicI64 = AtomicI64::new(0);
    x + CALLS.fetch_add(1, Ordering::Relaxed)
}

/// Returns `x` on the first call, and fails on later ones.
#[transform]
fn works_once(x: i64) -> Result<i64, &'static str> {
    if call_counter(0) == 0 { Ok(x) } else { Err("worn out") }
}

/// Fails on a negative `x`, but only on the first call.
#[transform]
fn needs_warming(x: i64) -> Result<i64, &'static str> {
    if call_counter(0) == 0 && x < 0 { Err("cold") } else { Ok(x) }
}

/// Written against the ABI, since the SDK can't return a malformed result.
#[cfg(target_arch = "wasm32")]
#[allow(unsafe_code)]
mod raw {
    use std::ptr::null;

    use skewless_udf::abi::{Call, Column};

    #[unsafe(link_section = "skewless")]
    static _RECORD: [u8; 47] = *b"1\nwild_result\nwild_result(x: int) -> string[]\n\0";

    /// Computes one row a call: the list `["ok"]`, spoilt in a different way for -1 to -9.
    #[unsafe(no_mangle)]
    unsafe extern "C" fn wild_result(call: *mut Call) -> usize {
        static mut ITEMS: Column =
            Column { step: 1, valid: null(), values: null(), offsets: null(), items: null() };
        let wild = 0xffff_fffc_usize as *const u8;
        // SAFETY: the call is the host's, with one int argument, and there is only one thread.
        unsafe {
            let x = *(*call.add(1).cast::<Column>()).values.cast::<i64>();
            let mut items = Column { values: b"ok".as_ptr(), offsets: [0, 2].as_ptr(), ..ITEMS };
            let mut list = Column { offsets: [0, 1].as_ptr(), items: &raw const ITEMS, ..items };
            match x {
                -1 => items.values = wild,
                -2 => items.offsets = wild.cast(),
                -3 => items.offsets = [0, usize::MAX].as_ptr(),
                -4 => list.items = wild.cast(),
                -5 => list.valid = wild,
                -6 => list.offsets = [0, usize::MAX].as_ptr(),
                -7 => list.offsets = [1, 0].as_ptr(),
                -8 => list.valid = [0].as_ptr(),
                -9 => return usize::MAX,
                _ => {}
            }
            (ITEMS, (*call).result) = (items, list);
        }
        1
    }
}
