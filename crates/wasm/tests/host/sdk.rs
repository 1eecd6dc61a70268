//! What a transform's author sees when compiling natively.

use std::path::Path;
use std::process::{Command, Output};

use crate::support::{assert_says, repository};

fn rustc(folder: &Path, source: &Path, options: &str) -> Output {
    let mut rustc = Command::new(std::env::var_os("RUSTC").unwrap_or("rustc".into()));
    rustc.arg(source).args(["--edition=2024", "-Dwarnings", "-L"]).arg(folder);
    rustc.arg("--out-dir").arg(folder).args(options.split(' ')).output().unwrap()
}

#[track_caller]
fn assert_succeeds(output: Output) {
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

/// A declaration, what the compiler says of it, and the text that it points at.
const MISTAKES: [(&str, &str, &str); 14] = [
    ("fn f(x: i32) -> i64 { x.into() }", "a transform can't take `i32`", "i32"),
    ("fn f(x: f64) -> f32 { x as f32 }", "a transform can't return `f32`", "f32"),
    ("fn f(x: &[bool]) -> bool { x[0] }", "a transform can't take a list of `bool`", "&[bool]"),
    ("fn f() -> Vec<u8> { vec![] }", "a transform can't return a list of `u8`", "Vec<u8>"),
    ("fn f(_x: &mut [f64]) -> i64 { 0 }", "a transform can't take `&mut [f64]`", "&mut"),
    ("fn f(_x: i64) {}", "a transform must return a value", "f("),
    ("fn f<T>(x: T) -> T { x }", "a transform can't be generic", "T>"),
    ("fn f(x: impl Into<f64>) -> f64 { x.into() }", "a transform can't be generic", "impl"),
    ("async fn f() -> i64 { 0 }", "a transform can't be `async` or `unsafe`", "async"),
    ("unsafe fn f() -> i64 { 0 }", "a transform can't be `async` or `unsafe`", "unsafe"),
    ("fn f((a, _): (i64, i64)) -> i64 { a }", "each parameter of a transform must be", "(a"),
    ("#[transform] struct S;", "`#[transform]` goes on a function", "#["),
    ("#[transform(nam = \"g\")] fn f() -> i64 { 0 }", "the only option is `name", "nam"),
    ("#[transform(name = \"a b\")] fn f() -> i64 { 0 }", "the name must be a word", "\"a b"),
];

const PLAIN_RUST: &str = "
#![forbid(unsafe_code)]

#[skewless_udf::transform]
fn half(x: Option<i64>) -> Result<f64, String> {
    x.map(|x| x as f64 / 2.0).ok_or(\"nothing to halve\".to_owned())
}

#[skewless_udf::transform]
fn only_called_by_the_host() -> bool {
    true
}

#[test]
fn halves() {
    assert_eq!(half(Some(3)), Ok(1.5));
}
";

#[test]
fn a_transform_is_plain_rust_and_a_wrong_signature_is_a_readable_error() {
    let folder = tempfile::tempdir().unwrap();
    let (folder, crates) = (folder.path(), repository().join("crates"));
    let macros = "--crate-name=skewless_udf_macros --crate-type=proc-macro --extern=proc_macro";
    assert_succeeds(rustc(folder, &crates.join("udf-macros/src/lib.rs"), macros));
    let sdk = "--crate-name=skewless_udf --crate-type=lib --extern=skewless_udf_macros";
    assert_succeeds(rustc(folder, &crates.join("udf/src/lib.rs"), sdk));

    let source = folder.join("user.rs");
    std::fs::write(&source, PLAIN_RUST).unwrap();
    assert_succeeds(rustc(folder, &source, "--test --extern=skewless_udf"));
    let tests = Command::new(folder.join("user")).output().unwrap();
    assert_says(&String::from_utf8_lossy(&tests.stdout), "test halves ... ok");

    for (declaration, says, points_at) in MISTAKES {
        let attribute = if declaration.starts_with('#') { "" } else { "#[transform]" };
        let program = format!("use skewless_udf::transform; {attribute}\n{declaration}");
        std::fs::write(&source, program).unwrap();
        let options = "--crate-type=lib --emit=metadata --error-format=short --extern=skewless_udf";
        let errors = String::from_utf8(rustc(folder, &source, options).stderr).unwrap();
        let [error, _summary] = Vec::from_iter(errors.lines())[..] else {
            panic!("expected one error for `{declaration}`, and got:\n{errors}")
        };
        assert_says(error, says);
        assert_says(error, &format!("user.rs:2:{}:", declaration.find(points_at).unwrap() + 1));
    }
}
