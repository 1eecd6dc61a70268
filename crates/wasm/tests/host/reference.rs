//! Keeps the tables of docs/functions.md equal to the standard modules' signatures and docs.

use std::fs;

use skewless_core::Signature;
use skewless_wasm::standard_modules;

use crate::support::repository;

const MARKER: &str = "<!-- The rest is written from the doc comments in transforms/ by\n     \
                      UPDATE_DOCS=1 cargo test -p skewless-wasm reference -->\n";

fn tables() -> String {
    let mut page = String::new();
    for module in standard_modules() {
        page += &format!("\n## {}\n\n| function | gives |\n| --- | --- |\n", module.name());
        for overloads in module.functions().chunk_by(|a, b| a.name == b.name && a.doc == b.doc) {
            let Signature { name, doc, .. } = &overloads[0];
            assert!(!doc.is_empty(), "`{name}` has no doc comment");
            let signatures: Vec<_> = overloads.iter().map(|f| format!("`{f}`")).collect();
            page += &format!("| {} | {} |\n", signatures.join("<br>"), doc.replace('\n', " "));
        }
    }
    page
}

#[test]
fn the_reference_is_up_to_date() {
    let path = repository().join("docs/functions.md");
    let page = fs::read_to_string(&path).unwrap();
    let (introduction, written) = page.split_once(MARKER).expect("the page has its marker");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        fs::write(path, [introduction, MARKER, &tables()].concat()).unwrap();
    } else {
        assert!(written == tables(), "docs/functions.md is out of date; rerun with UPDATE_DOCS=1");
    }
}
