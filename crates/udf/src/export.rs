//! The exported side of a transform: its record, its loop over rows, and how it reports a failure.

use std::cell::{Cell, RefCell};
use std::ptr;

use crate::abi::{Call, Column};
use crate::output::{Builder, Output};

/// A call stops early past this many bytes of results, so that many large ones can't fill memory.
pub const RESULT_BYTES: usize = 1 << 20;

thread_local! {
    static CURRENT: Cell<*mut Call> = const { Cell::new(ptr::null_mut()) };
    static RESULT: RefCell<Builder> = const { RefCell::new(Builder::new()) };
    static MESSAGE: Cell<String> = const { Cell::new(String::new()) };
}

/// What `#[transform]` expands to. Other targets only check the types.
#[doc(hidden)]
#[macro_export]
macro_rules! export {
    ($function:ident $name:literal [$($parameter:literal ($ty:ty))*] ($returns:ty) [$(($doc:expr))*]) => {
        #[allow(dead_code)]
        const _: () = {
            use $crate::internal as __sdk;

            const __RECORD: &[&str] = &[
                $crate::abi::VERSION, "\n",
                concat!(module_path!(), "::", stringify!($function)), "\n",
                $name, "(", $($parameter, ": ", <$ty as __sdk::Argument>::TYPE, ", ",)* ") -> ",
                <$returns as __sdk::Output>::TYPE, "\n",
                $($doc, "\n",)* "\0",
            ];
            let _ = $function;

            #[cfg(target_arch = "wasm32")]
            #[unsafe(link_section = "skewless")]
            static __SECTION: [u8; __sdk::joined_len(__RECORD)] = __sdk::join(__RECORD);

            #[cfg(target_arch = "wasm32")]
            #[unsafe(export_name = concat!(module_path!(), "::", stringify!($function)))]
            #[allow(unused_mut, unused_variables)]
            unsafe extern "C" fn __export(call: *mut $crate::abi::Call) -> usize {
                const __ARITY: usize = <[&str]>::len(&[$($parameter),*]);
                // SAFETY: the host lays out a call with the record's types, and `row` is within it.
                unsafe {
                    __sdk::run::<$returns, __ARITY>(call, |columns, row, result| {
                        let mut columns = columns.iter();
                        Some(__sdk::Output::write(
                            $function($(
                                __sdk::read::<$ty>(columns.next()?, row, &mut Default::default())?
                            ),*),
                            result,
                        ))
                    })
                }
            }
        };
    };
}

pub const fn joined_len(mut parts: &[&str]) -> usize {
    let mut len = 0;
    while let [part, rest @ ..] = parts {
        len += part.len();
        parts = rest;
    }
    len
}

pub const fn join<const LEN: usize>(mut parts: &[&str]) -> [u8; LEN] {
    let mut joined = [0; LEN];
    let mut end = 0;
    while let [part, rest @ ..] = parts {
        let mut index = 0;
        while index < part.len() {
            joined[end + index] = part.as_bytes()[index];
            index += 1;
        }
        end += index;
        parts = rest;
    }
    joined
}

/// Computes rows and returns how many, or zero after an `Err`. `compute` writes one result, or
/// gives `None` for an argument that is null.
///
/// # Safety
/// `call` is the host's, and has `ARITY` arguments.
#[inline(always)]
pub unsafe fn run<R: Output, const ARITY: usize>(
    call: *mut Call,
    compute: impl Fn(&[Column; ARITY], usize, &mut Builder) -> Option<Result<(), String>>,
) -> usize {
    CURRENT.set(call);
    // SAFETY: the arguments follow the call.
    let (rows, columns) = unsafe { ((*call).rows, call.add(1).cast::<[Column; ARITY]>().read()) };
    RESULT.with_borrow_mut(|result| {
        result.clear();
        let mut row = 0;
        while row < rows && result.size() < RESULT_BYTES {
            // SAFETY: the call is writable. Volatile, since the host reads it after a trap.
            unsafe { (&raw mut (*call).row).write_volatile(row) };
            match compute(&columns, row, result) {
                Some(Ok(())) => {}
                None => R::write_null(result),
                Some(Err(message)) => {
                    report(message);
                    return 0;
                }
            }
            row += 1;
        }
        // SAFETY: the call is writable.
        unsafe { (*call).result = result.column() };
        row
    })
}

/// Leaves a message where the host looks after a failure.
#[cold]
fn report(message: String) {
    // SAFETY: the pointer is null or the call in progress, to which no reference is held.
    if let Some(call) = unsafe { CURRENT.get().as_mut() } {
        (call.message, call.message_len) = (message.as_ptr(), message.len());
    }
    MESSAGE.set(message);
}

/// The host calls this before anything else, so it also routes panics to `report`.
#[cfg(target_arch = "wasm32")]
#[unsafe(no_mangle)]
extern "C" fn skewless_reserve(bytes: usize) -> *mut u64 {
    thread_local! {
        static ROOM: RefCell<Vec<u64>> = const { RefCell::new(Vec::new()) };
    }
    CURRENT.set(ptr::null_mut());
    std::panic::set_hook(Box::new(|panic| report(panic.to_string().replacen('\n', " ", 1))));
    ROOM.with_borrow_mut(|room| {
        // Freed first, so that the old room and the new never count together.
        *room = Vec::new();
        room.reserve_exact(bytes.div_ceil(8));
        room.as_mut_ptr()
    })
}
