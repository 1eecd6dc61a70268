#![no_main]

use skewless_core::{Column, Type, format};

// An input is the result's type, its rows, and then the guest's memory, with the result at its start.
libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [ty, rows, memory @ ..] = input else { return };
    let (mut out, rows) =
        (Column::new(Type::ALL[usize::from(*ty) % Type::ALL.len()]), usize::from(*rows) + 1);
    if skewless_wasm::read_result(memory, rows, &mut out) {
        assert_eq!(out.len(), rows);
        out.iter().for_each(|value| drop(format::text(value)));
    }
});
