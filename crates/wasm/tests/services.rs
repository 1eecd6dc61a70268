//! The ABI needs nothing from Rust: examples/c-transform, built by clang.

#[allow(dead_code)]
#[path = "host/support.rs"]
mod support;

use std::process::Command;

use skewless_wasm::Module;

use crate::support::{Caller, column, one, repository};

#[test]
fn a_module_written_in_c_runs() {
    let folder = tempfile::tempdir().unwrap();
    let built = folder.path().join("example.wasm");
    let script = repository().join("examples/c-transform/build.sh");
    assert!(Command::new(script).arg(&built).status().unwrap().success());

    let module = Module::parse("example", std::fs::read(built).unwrap()).unwrap();
    let [distance, total] = module.functions() else { panic!("expected two functions") };
    assert_eq!(distance.to_string(), "edit_distance(a: string, b: string) -> int");
    assert_eq!(total.doc, "Each item plus all those before it. Null items count as zero.");

    let mut c = Caller::new(&module);
    let words = [column(["kitten", "", "sitting", "s"]), one("sitting")];
    c.expect("edit_distance", &words, column([Some(3), None, Some(0), Some(6)]));
    c.check_pure("edit_distance", &words).unwrap();
    assert_eq!(
        c.error("edit_distance", &[column(["a", &"a".repeat(100_000)]), one("b")]),
        "row 2: transform `edit_distance` failed: a string has over 255 bytes"
    );

    let lists = column([Some(vec![Some(1.0), None, Some(2.5)]), None, Some(vec![])]);
    c.expect("running_total", &[lists], column([Some(vec![1.0, 1.0, 3.5]), None, Some(vec![])]));
    // More results than the module's buffer holds, so it stops early.
    let counting = Vec::from_iter((1..=50).map(f64::from));
    let totals = c.call_rows("running_total", &[one(vec![1.0; 50])], 2000).unwrap();
    assert_eq!(totals, column(vec![counting; 2000]));
}
