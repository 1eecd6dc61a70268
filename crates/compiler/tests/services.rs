//! The tests that need NumPy.

#[allow(dead_code)]
#[path = "suite/support.rs"]
mod support;

#[test]
fn numpy() {
    support::check_corpus("arrays");
}
