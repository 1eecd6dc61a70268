//! Reading a module, and refusing a wrong one.

use std::process::Command;

use skewless_core::{Kind, Type};
use skewless_wasm::{Module, standard_modules};

use crate::support::{Caller, assert_says, guest, guest_bytes, one, repository, with_section};

const EMPTY: &[u8] = b"\0asm\x01\0\0\0";

/// Byte by byte: two pages of memory, `skewless_reserve` returning `room`, and `f(x: int)` with
/// the given instructions.
fn tiny_module(room: u8, instructions: &[u8]) -> Vec<u8> {
    let section = |id: u8, contents: &[u8]| [&[id, contents.len() as u8], contents].concat();
    let body = |code: &[u8]| [&[code.len() as u8 + 2, 0], code, &[0x0b]].concat();
    let sections = [
        section(1, b"\x01\x60\x01\x7f\x01\x7f"),
        section(3, b"\x02\0\0"),
        section(5, b"\x01\0\x02"),
        section(7, b"\x03\x06memory\x02\0\x10skewless_reserve\0\0\x01f\0\x01"),
        section(10, &[vec![2], body(&[0x41, room]), body(instructions)].concat()),
    ];
    with_section(&[EMPTY, &sections.concat()].concat(), "skewless", b"1\nf\nf(x: int) -> int\n\0")
}

const RETURN_ZERO: &[u8] = b"\x41\0";

#[track_caller]
fn assert_refused(bytes: Vec<u8>, says: &str) {
    let error = Module::parse("vendor", bytes).and_then(|m| m.compile(None).map(drop)).unwrap_err();
    assert_eq!(error.kind(), Kind::Definition);
    assert_says(error.message(), "can't use module `vendor`");
    assert_says(error.message(), says);
}

#[test]
fn the_compiled_modules_match_their_sources() {
    let script = repository().join("scripts/build-transforms.sh");
    let output = Command::new(script).arg("--check").output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

#[test]
fn signatures_and_docs_come_from_the_rust_source() {
    let module = guest("echo");
    let find = |name| module.functions().iter().find(|f| f.name == name).unwrap();
    assert_eq!(find("answer").to_string(), "answer() -> int");
    assert_eq!(find("longer").to_string(), "longer(first: string, second: string) -> string");
    assert_eq!(
        find("describe").to_string(),
        "describe(flag: bool, count: int, text: string, ints: int[], words: string[]) -> string"
    );
    assert_eq!(
        find("describe").doc,
        "Shows what each parameter saw.\n\nNulls included:\n  - every one is an `Option`."
    );
    let overloads = module.functions().iter().filter(|f| f.name == "echo").map(|f| f.returns);
    assert_eq!(Vec::from_iter(overloads), Type::ALL);
}

#[test]
fn a_module_is_standard_by_its_bytes_and_not_its_name() {
    let geo = &standard_modules()[0];
    let copy = Module::parse("copy", geo.bytes().to_vec()).unwrap();
    assert!(geo.is_trusted() && copy.is_trusted());
    assert_eq!((copy.name(), copy.hash()), ("copy", geo.hash()));
    assert!(!Module::parse("geo", with_section(geo.bytes(), "x", b"")).unwrap().is_trusted());

    let recorded = include_str!("../../modules/built-from.sha256");
    assert_says(recorded, &format!("{}  crates/wasm/modules/geo.wasm", geo.hash()));
}

#[test]
fn an_import_is_refused() {
    assert_refused(guest_bytes("importing"), "it imports `env.now`");
}

#[test]
fn another_abi_version_is_refused() {
    assert_refused(guest_bytes("future_abi"), "ABI version 2, and this release runs 1");
}

#[test]
fn what_is_not_a_module_of_transforms_is_refused() {
    assert_refused(Vec::new(), "isn't a core WebAssembly module");
    assert_refused(b"#!/bin/sh\necho hello".to_vec(), "isn't a core WebAssembly module");
    assert_refused(b"\0asm\x0d\0\x01\0".to_vec(), "isn't a core WebAssembly module");
    assert_refused(EMPTY.to_vec(), "declares no functions");
    assert_refused(guest_bytes("echo")[..5000].to_vec(), "damaged");
}

#[test]
fn a_wrong_record_is_refused() {
    for (record, says) in [
        ("1\nf\nf(y: int) -> float\0", "declares `f(x: int) -> int` twice"),
        ("1\ng\ng() -> int\0", "doesn't export `g`"),
        ("1\nmemory\ng() -> int\0", "`memory` isn't a function from i32 to i32"),
        ("1\nf\ng(x: double) -> int\0", "unknown type `double`"),
        ("1\nf\ng(int) -> int\0", "in the signature `g(int) -> int`: expected the form"),
        ("1\nf\ng()\0", "expected the form"),
        ("1\0", "expected the form"),
    ] {
        let module = tiny_module(8, RETURN_ZERO);
        assert_refused(with_section(&module, "skewless", record.as_bytes()), says);
    }
}

#[test]
fn code_that_is_invalid_or_varies_by_processor_is_refused() {
    assert_refused(tiny_module(8, b""), "doesn't compile");
    // i32.const 0, i32x4.splat, i32x4.relaxed_trunc_f32x4_s, v128.any_true
    assert_refused(tiny_module(8, b"\x41\0\xfd\x11\xfd\x81\x02\xfd\x53"), "relaxed SIMD");
    // atomic.fence, i32.const 0
    assert_refused(tiny_module(8, b"\xfe\x03\0\x41\0"), "threads");
}

#[test]
fn the_reserved_room_is_checked_and_a_failure_needs_no_message() {
    let error = |room, instructions| {
        let module = tiny_module(room, instructions);
        Caller::new(&Module::parse("tiny", module).unwrap()).error("f", &[one(1)])
    };
    assert_eq!(error(8, RETURN_ZERO), "row 1: transform `f` failed");
    assert_says(&error(8, b"\0"), "`unreachable`");
    assert_says(&error(0, RETURN_ZERO), "ran out of memory");
    assert_says(&error(4, RETURN_ZERO), "returned a wild pointer");
    // In LEB128 this is -8, the last word of the address space.
    assert_says(&error(0x78, RETURN_ZERO), "returned a wild pointer");
}
