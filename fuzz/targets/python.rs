#![no_main]

use skewless_compiler::{SourceFile, compile};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let file = SourceFile { path: "transforms/file.py".into(), text: text.into() };
    if let Ok(Some(bytes)) = compile(&file, std::slice::from_ref(&file)) {
        wasmparser::validate(&bytes).unwrap();
        skewless_wasm::Module::parse("file", bytes).unwrap();
    }
});
