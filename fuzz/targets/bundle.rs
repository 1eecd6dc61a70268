#![no_main]

use std::collections::BTreeMap;
use std::io::{Cursor, Read, Write};
use std::sync::LazyLock;

use sha2::{Digest, Sha256};
use skewless_core::{Column, Value};
use skewless_model::Bundle;
use skewless_model::drift::Bins;
use zip::write::SimpleFileOptions;

const MANIFEST: &str = "manifest.json";

static FILES: LazyLock<BTreeMap<String, Vec<u8>>> = LazyLock::new(|| {
    let mut zip = zip::ZipArchive::new(Cursor::new(include_bytes!(
        "../../tests/formats/second/state/models/m.skw"
    )))
    .unwrap();
    let count = zip.len();
    let unpack = |index| {
        let (mut file, mut bytes) = (zip.by_index(index).unwrap(), Vec::new());
        file.read_to_end(&mut bytes).unwrap();
        (file.name().unwrap().to_string(), bytes)
    };
    (0..count).map(unpack).collect()
});

/// The bundle with one file replaced, and the manifest's hashes made right.
fn with(name: &str, contents: &[u8]) -> Vec<u8> {
    let mut files = FILES.clone();
    files.insert(name.to_owned(), contents.to_vec());
    if name != MANIFEST {
        let mut manifest: serde_json::Value = serde_json::from_slice(&files[MANIFEST]).unwrap();
        // Or any change to what is computed would stop at the canaries.
        if name != "canaries.json" {
            files.insert("canaries.json".into(), b"[]".to_vec());
        }
        for name in [name, "canaries.json"] {
            let hash: String =
                Sha256::digest(&files[name]).iter().map(|byte| format!("{byte:02x}")).collect();
            manifest["files"][name] = hash.into();
        }
        files.insert(MANIFEST.into(), manifest.to_string().into_bytes());
    }
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in files {
        zip.start_file(
            name,
            SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored),
        )
        .unwrap();
        zip.write_all(&bytes).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

// An input is a file's name, a newline and its contents, or else a whole zip.
libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let replaced = FILES.keys().find_map(|name| {
        Some(with(name, input.strip_prefix(name.as_bytes())?.strip_prefix(b"\n")?))
    });
    let Ok(bundle) = Bundle::from_bytes(replaced.unwrap_or_else(|| input.to_vec())) else { return };
    let nulls = bundle.plan().features.iter().map(|feature| Column::of(feature.ty, [Value::Null]));
    let (bins, predictions) = (Bins::new(&bundle), vec![0.5; bundle.scorer().forest().outputs()]);
    let mut counts = bins.no_counts();
    bins.count_features(&mut counts, bundle.scorer(), &nulls.collect::<Vec<_>>(), &predictions);
    bins.compare(&counts);
});
