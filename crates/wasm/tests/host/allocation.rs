//! A warm call allocates nothing on the host.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use skewless_core::{Column, Signature};
use skewless_wasm::{Instance, TIME_LIMIT};

use crate::support::{Time, column, guest};

thread_local! {
    static ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
}

#[global_allocator]
static COUNTING: Counting = Counting;

struct Counting;

// SAFETY: the system's allocator does the work.
#[allow(unsafe_code)]
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promises are passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller's promises are passed on.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[test]
fn a_warm_call_allocates_nothing() {
    let module = guest("echo");
    let mut instance = Instance::new(&module.compile(None).unwrap());
    for cells in [
        column([Some(true), None]),
        column([Some(1.5), None]),
        column([Some(Time(1)), None]),
        column(["text", ""]),
        column([Some(vec!["a", ""]), None]),
    ] {
        let is_echo = |f: &Signature| f.name == "echo" && f.returns == cells.ty();
        let function = module.functions().iter().position(is_echo).unwrap();
        let batch = cells.take(&[0, 1].repeat(1500));
        let mut out = Column::new(cells.ty());
        let mut allocations = || {
            let before = ALLOCATIONS.get();
            let args = [&batch].into_iter();
            instance.call(function, args, batch.len(), &mut out, TIME_LIMIT).unwrap();
            ALLOCATIONS.get() - before
        };
        assert!(allocations() > 0);
        assert_eq!(allocations(), 0, "{}", cells.ty());
    }
}
