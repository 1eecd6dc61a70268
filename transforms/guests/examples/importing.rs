//! A module that wants a clock from its host.

#[allow(unsafe_code)]
#[link(wasm_import_module = "env")]
unsafe extern "C" {
    safe fn now() -> i64;
}

#[skewless_udf::transform]
fn age(born: i64) -> i64 {
    now() - born
}
