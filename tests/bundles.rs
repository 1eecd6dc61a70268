//! What a bundle holds, and what happens to one that is damaged, altered or newer.

use std::collections::BTreeMap;
use std::io::{Cursor, Read, Write};

use serde_json::Value;
use sha2::{Digest, Sha256};
use zip::write::SimpleFileOptions;

use crate::support::{Sandbox, csv_of, finish, instant};

const PROJECT: &str = r#"
[tables.homes]
source = "private-folder/homes.csv"
keys = { user = "string" }
time = "at"
ttl = "1w"
columns = { lat = "float", lon = "float", unused = "int" }

[models.m]
request = { user = "string", t = "timestamp" }
time = "t"
label = "y"
lookups.home = { table = "homes" }
derive.km = "haversine_km(home.lat, home.lon, 0, 0)"
derive.spare = "hour(t, 'UTC')"
features = ["km"]
"#;

type Files = BTreeMap<String, Vec<u8>>;

fn fitted() -> Sandbox {
    let homes = csv_of("user,at,lat,lon,unused", 200, |user| {
        format!("person-{user},{},{}.123456,7.654321,0", instant(1), user % 80)
    });
    let rows = csv_of("user,t,y", 200, |user| {
        format!("person-{user},{},{}", instant(90_000 + user), user % 80)
    });
    let sandbox =
        Sandbox::new(PROJECT).with("private-folder/homes.csv", homes).with("rows.csv", rows);
    sandbox.ok("fit m rows.csv -o m.skw");
    sandbox
}

fn unpack(sandbox: &Sandbox) -> Files {
    let mut zip =
        zip::ZipArchive::new(std::fs::File::open(sandbox.path("m.skw")).unwrap()).unwrap();
    let count = zip.len();
    let file = |index| {
        let (mut entry, mut bytes) = (zip.by_index(index).unwrap(), Vec::new());
        entry.read_to_end(&mut bytes).unwrap();
        (entry.name().unwrap().to_string(), bytes)
    };
    (0..count).map(file).collect()
}

/// Writes `altered.skw` with one file changed, and with its hash in the manifest put right or not.
fn alter(sandbox: &Sandbox, name: &str, change: impl Fn(String) -> String, rehash: bool) {
    let mut files = unpack(sandbox);
    let changed = change(String::from_utf8(files[name].clone()).unwrap()).into_bytes();
    assert_ne!(files.insert(name.into(), changed.clone()).unwrap(), changed);
    if rehash {
        let mut manifest: Value = serde_json::from_slice(&files["manifest.json"]).unwrap();
        manifest["files"][name] = Sha256::digest(&changed)
            .iter()
            .map(|byte| format!("{byte:02x}"))
            .collect::<String>()
            .into();
        files.insert("manifest.json".into(), manifest.to_string().into());
    }
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in files {
        zip.start_file(name, SimpleFileOptions::default()).unwrap();
        zip.write_all(&bytes).unwrap();
    }
    sandbox.write("altered.skw", zip.finish().unwrap().into_inner());
}

#[test]
fn it_holds_what_the_model_needs_and_nothing_of_the_data() {
    let files = unpack(&fitted());
    let json = ["canaries.json", "definitions.json", "manifest.json", "metrics.json"];
    assert_eq!(
        Vec::from_iter(files.keys()),
        [
            &json[..],
            &["model.txt", "profile.json", "scores.json", "standard/geo.wasm", "vocabularies.json"]
        ]
        .concat()
    );
    for (name, bytes) in files.iter().filter(|(name, _)| !name.ends_with(".wasm")) {
        let text = String::from_utf8_lossy(bytes);
        let leaked = ["person-", ".123456", "7.654321", "private-folder", "unused", "spare"]
            .map(|word| text.contains(word));
        assert_eq!(leaked, [false; 6], "{name}");
    }
    assert_eq!(serde_json::from_slice::<Vec<Value>>(&files["canaries.json"]).unwrap().len(), 16);
}

#[test]
fn the_same_input_gives_the_same_bytes_at_any_thread_count() {
    let sandbox = fitted();
    let again = finish(
        sandbox
            .command("fit m rows.csv -o again.skw")
            .env("OMP_NUM_THREADS", "1")
            .env("RAYON_NUM_THREADS", "3"),
    );
    assert_eq!(again.code, Some(0));
    assert!(
        std::fs::read(sandbox.path("again.skw")).unwrap()
            == std::fs::read(sandbox.path("m.skw")).unwrap()
    );
}

#[test]
fn inspect_needs_no_project() {
    let elsewhere = Sandbox::empty().with("m.skw", std::fs::read(fitted().path("m.skw")).unwrap());
    let summary = elsewhere.json("inspect m.skw");
    assert_eq!(
        (&summary["model"], &summary["format"], &summary["request"]["user"]),
        (&"m".into(), &2.into(), &"string".into())
    );
    crate::support::assert_mentions(
        &elsewhere.ok("inspect m.skw"),
        &["haversine_km", "homes", "geo", "model.txt", "rmse"],
    );
}

#[test]
fn a_damaged_altered_or_newer_bundle_is_refused() {
    let sandbox = fitted();
    let whole = std::fs::read(sandbox.path("m.skw")).unwrap();
    let mut flipped = whole.clone();
    flipped[whole.len() / 2] ^= 1;
    for bytes in [&whole[..whole.len() - 30], &flipped, b"", b"not a zip"] {
        sandbox.write("bad.skw", bytes);
        for command in [
            "inspect bad.skw",
            "score bad.skw rows.csv -o out.csv",
            "serve bad.skw --listen 127.0.0.1:0",
        ] {
            sandbox.fails(command, &["bad.skw", "damaged"]);
        }
    }
    alter(&sandbox, "manifest.json", |text| text.replace("\"format\": 2", "\"format\": 3"), false);
    sandbox.fails("inspect altered.skw", &["format 3", "newer", "upgrade"]);
    alter(&sandbox, "model.txt", |text| text + "\n", false);
    sandbox.fails("inspect altered.skw", &["model.txt", "hash"]);
    // What a release that computed differently would look like.
    alter(&sandbox, "definitions.json", |text| text.replace("0, 0)", "0, 1e-9)"), true);
    sandbox.fails("inspect altered.skw", &["`km`", "canary"]);
}

#[test]
fn a_zip_bomb_is_refused_whatever_size_it_claims() {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    zip.start_file("manifest.json", SimpleFileOptions::default()).unwrap();
    zip.write_all(&vec![b' '; 20 << 20]).unwrap();
    let mut bomb = zip.finish().unwrap().into_inner();
    // The unpacked size is at byte 24 of a file's entry in the central directory.
    let size = bomb.windows(4).rposition(|bytes| bytes == b"PK\x01\x02").unwrap() + 24;
    for (claimed, cause) in [(3u32 << 30, "more than 1024 MiB"), (100, "damaged")] {
        bomb[size..][..4].copy_from_slice(&claimed.to_le_bytes());
        Sandbox::empty().with("bomb.skw", &bomb).fails("inspect bomb.skw", &[cause]);
    }
}

#[test]
fn a_bundle_keeps_its_own_ttl_and_types_but_needs_its_columns() {
    let sandbox = fitted();
    sandbox.ok("score m.skw rows.csv -o before.csv");
    sandbox.edit("skewless.toml", "1w", "1s");
    sandbox.edit("skewless.toml", "0, 0)", "50, 50)");
    sandbox.ok("score m.skw rows.csv -o after.csv");
    assert_eq!(sandbox.read("after.csv"), sandbox.read("before.csv"));
    sandbox.edit("skewless.toml", "lon = \"float\"", "lon = \"string\"");
    sandbox.ok("score m.skw rows.csv -o after.csv");
    assert_eq!(sandbox.read("after.csv"), sandbox.read("before.csv"));
    sandbox.edit("private-folder/homes.csv", "lon", "east");
    sandbox.fails("score m.skw rows.csv -o after.csv", &["table `homes`", "`lon`"]);
}
