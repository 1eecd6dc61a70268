//! The push log in a folder: damage, pushes that are cut short, frozen writers and retries.

use std::process::Command;

use jiff::Timestamp;
use serde_json::json;

use crate::arrivals::{Answers, TAPS, counted, published, tap};
use crate::retries::{push, taps};
use crate::support::{Finished, Sandbox, assert_mentions, eventually, finish};

/// Pushes with a limit on the size of files, which lets the push into the push log but not into LMDB.
fn push_short_of_the_store(sandbox: &Sandbox, prelude: &str) -> Finished {
    let binary = env!("CARGO_BIN_EXE_skewless");
    let script = format!("{prelude} ulimit -c 0; ulimit -f 12; exec '{binary}' push taps tap.csv");
    finish(Command::new("sh").args(["-c", &script]).current_dir(sandbox.path("")))
}

#[test]
fn a_push_that_is_cut_short_counts_from_its_recovery() {
    let sandbox = published("");
    let (server, mut answers) = (sandbox.serve(""), Answers::default());
    sandbox.ok("push taps tap.csv");
    // The first is killed by SIGXFSZ, and the second gets an error in its place.
    for (prelude, code, taps) in [("", None, 2), ("trap '' XFSZ;", Some(3), 3)] {
        let cut_short = push_short_of_the_store(&sandbox, prelude);
        assert_eq!(cut_short.code, code, "{}", cut_short.stderr);
        eventually("it is recovered", || answers.ask(&server) == Some(taps));
    }
    answers.assert_trained(&sandbox);
}

#[test]
fn a_push_that_is_not_online_is_not_trained_on() {
    let (sandbox, mut answers) = (published(""), Answers::default());
    sandbox.ok("push taps tap.csv");
    let cut_short = push_short_of_the_store(&sandbox, "trap '' XFSZ;");
    assert_mentions(&cut_short.stderr, &["don't send them again"]);
    // This is well after the arrival that it was logged with.
    sandbox.ok("check");
    answers.0.push((Timestamp::now(), "1".into()));
    answers.assert_trained(&sandbox);

    sandbox.ok("publish");
    let server = sandbox.serve("");
    eventually("it has arrived", || answers.ask(&server) == Some(2));
    answers.assert_trained(&sandbox);
}

/// The test holds each lock, as a writer that was suspended would.
#[test]
fn a_frozen_writer_holds_up_only_what_it_must() {
    let sandbox = published("");
    let (server, gate) =
        (sandbox.serve("--max-time 1s"), "gate,at,open\n1,2024-01-01T09:00:00Z,true\n");
    server.post(TAPS, &tap(1.0));
    let lock = |name| {
        let file = std::fs::File::open(sandbox.path(name)).unwrap();
        file.lock().map(|()| file).unwrap()
    };

    let frozen = lock(".skewless/history/taps/.writer");
    std::thread::scope(|scope| {
        for _ in 0..20 {
            scope
                .spawn(|| server.refuses(TAPS, &tap(1.0), 503, &["`taps` is locked", "suspended"]));
        }
        assert_eq!(server.post("/tables/gates/rows", gate)["rows"], json!(1));
        assert_eq!(counted(&server), 1);
    });
    drop(frozen);

    let frozen = lock(".skewless/online/writer.lock");
    server.refuses(TAPS, &tap(1.0), 503, &["online store is locked"]);
    assert_eq!(counted(&server), 1);
    assert_eq!(counted(&sandbox.serve("")), 1);
    drop(frozen);
    server.post(TAPS, &tap(1.0));
    assert_eq!(counted(&server), 2);
}

#[test]
fn a_key_outlasts_compaction_and_refuses_other_rows() {
    let sandbox = published("");
    let first = sandbox.ok("push taps tap.csv --idempotency-key first");
    let (server, body) = (sandbox.serve(""), taps(1));
    (0..33).for_each(|key| assert_eq!(push(&server, TAPS, &key.to_string(), &body).0, 200));
    let files = || sandbox.path(".skewless/history/taps").read_dir().unwrap().flatten();
    eventually("the push log is compacted", || files().count() < 20);

    assert_eq!(sandbox.ok("push taps tap.csv --idempotency-key first"), first);
    assert_eq!(push(&server, TAPS, "7", &body).0, 200);
    sandbox.fails("push taps tap.csv --idempotency-key 7", &["already used"]);
    for (path, body) in [(TAPS, &taps(2)), ("/tables/taps/rows?backfill=true", &body)] {
        let (status, reply) = push(&server, path, "7", body);
        assert_eq!(status, 422);
        assert_mentions(reply["message"].as_str().unwrap(), &["already used"]);
    }
    let statuses = [0, 256, 255].map(|length| push(&server, TAPS, &"k".repeat(length), &body).0);
    assert_eq!((statuses, counted(&server)), ([400, 400, 200], 35));
}

/// Flips a bit of a fare in the push log's file of this extension. Doing it again mends the file.
fn flip(sandbox: &Sandbox, extension: &str, fare: f64) {
    let files = sandbox.path(".skewless/history/taps").read_dir().unwrap().flatten();
    let flipped = files.map(|file| file.path()).filter(|path| {
        let mut bytes = std::fs::read(path).unwrap();
        let found = bytes.windows(6).position(|bytes| bytes == &fare.to_le_bytes()[1..7]);
        let found = found.filter(|_| path.extension().is_some_and(|own| own == extension));
        found.inspect(|at| bytes[at - 1] ^= 1).is_some() && std::fs::write(path, bytes).is_ok()
    });
    assert_eq!(flipped.count(), 1);
}

#[test]
fn a_damaged_file_is_named_and_is_neither_read_nor_merged() {
    const FARE: f64 = 17.123_456_789;
    let sandbox = published("").with("rows.csv", format!("card,t\n1,{}\n", Timestamp::now()));
    let server = sandbox.serve("");
    server.post(TAPS, &tap(FARE));
    (0..30).for_each(|_| drop(server.post(TAPS, &tap(1.0))));
    drop(server);
    let is_refused = |file: &str| {
        for line in ["dataset m rows.csv -o out.csv", "publish"] {
            sandbox.fails(line, &[file, "checksum", "backup"]);
        }
    };

    flip(&sandbox, "arrow", FARE);
    assert_mentions(&sandbox.run("push taps tap.csv").stderr, &["checksum"]);
    is_refused("000000000001.c");
    flip(&sandbox, "arrow", FARE);
    sandbox.ok("push taps tap.csv");
    flip(&sandbox, "parquet", FARE);
    is_refused("000000000001-000000000033.c");
}

#[test]
fn the_first_push_says_that_it_is_the_only_copy_and_raises_the_format() {
    let sandbox = published("").with(".skewless/history/.identity.json", r#"{"format":1,"id":7}"#);
    assert_mentions(&sandbox.run("push taps tap.csv").stderr, &["only copy", "[history] url"]);
    assert_eq!(sandbox.read(".skewless/history/.identity.json"), r#"{"format":2,"id":7}"#);
    assert_eq!(sandbox.run("push taps tap.csv").stderr, "");
    assert_eq!(published("[history]\nurl = \"kept\"\n").run("push taps tap.csv").stderr, "");
}
