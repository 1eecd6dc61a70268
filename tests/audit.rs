//! The prediction log, and `audit`.

use serde_json::json;

use crate::operations::{audit, request, shop};
use crate::support::{Sandbox, assert_mentions, csv_of, eventually, instant};

/// Changes a float wherever the embedded store holds it, as a fault below Skewless would.
fn corrupt_store(sandbox: &Sandbox, from: f64, to: f64) {
    let path = sandbox.path(".skewless/online/data.mdb");
    let mut bytes = std::fs::read(&path).unwrap();
    let places: Vec<_> =
        (0..bytes.len() - 8).filter(|&at| bytes[at..at + 8] == from.to_le_bytes()).collect();
    assert!(!places.is_empty());
    places.into_iter().for_each(|at| bytes[at..at + 8].copy_from_slice(&to.to_le_bytes()));
    std::fs::write(path, bytes).unwrap();
}

#[test]
fn skew_shows_although_the_source_has_moved_on() {
    let sandbox = shop("");
    corrupt_store(&sandbox, 117.5, 1.5);
    let server = sandbox.serve("");
    server.post("/invocations", &request(0..20));
    server.stop();
    let skew = json!({ "half": { "skew": 1 }, "prediction": { "skew": 1 } });
    assert_eq!(audit(&sandbox), (1, skew.clone()));

    // The next day's batch has a row for every key, and the store is whole again.
    let batch = csv_of("item,at,price", 20, |item| format!("{item},{},3", instant(150_000)));
    sandbox.write("prices/2.csv", batch);
    sandbox.ok("publish");
    assert_eq!(audit(&sandbox), (1, skew));
    let told = sandbox.run("audit m --memory 100KB");
    assert_mentions(
        &told.stdout,
        &["Replayed 20 rows", "half was 0.75", "history gives 58.75 (SKEW)", "item = 17"],
    );
    assert_mentions(&told.stderr, &["has skew", "1 row"]);

    std::fs::remove_dir_all(sandbox.path(".skewless/history/.publishes")).unwrap();
    assert_eq!(
        audit(&sandbox),
        (1, json!({ "half": { "unknown": 1 }, "prediction": { "unknown": 1 } }))
    );
}

#[test]
fn the_log_holds_what_was_served_and_sql_reads_it() {
    let sandbox = shop("\n[files.served]\nsource = '.skewless/log/m'\n");
    sandbox.write("click.csv", format!("user,at\n3,{}\n", instant(5)));
    sandbox.ok("push clicks click.csv");
    let server = sandbox.serve("");
    let before = jiff::Timestamp::now();
    let reply =
        server.post("/invocations", r#"{"context": {"user": 3}, "inputs": {"item": [4, 99]}}"#);
    server.post("/features/m", &request(0..1));
    server.post("/trace/m", &request(0..1));
    eventually("the log is written", || server.metric(r#"log_rows_total{model="m"}"#) == Some(2.0));

    let columns = r#""request.user", "feature.users.city", "feature.half", prediction, "push.clicks", caller, bundle, "request.at" = served_at"#;
    let logged = crate::sql::rows(
        &sandbox,
        &format!("SELECT {columns} FROM served WHERE served_at > '{before}'"),
        "",
    );
    let hash = &sandbox.json("inspect m")["hash"];
    let row = |half: Option<f64>, at: usize| {
        json!([3, "c3", half, reply["predictions"][at], 1, "anonymous", hash, true])
    };
    assert_eq!(logged, json!([row(Some(52.25), 0), row(None, 1)]));

    assert_eq!(sandbox.json("audit m --since 1h")["rows"], 2);
    sandbox.fails("audit m --until 1h", &["no prediction of model `m`"]);
}

#[test]
fn the_log_is_off_until_configured_and_may_sample() {
    let sandbox = shop("");
    sandbox.edit("skewless.toml", "[log]\nevery = \"1s\"\n", "");
    let serve = |flags: &str| {
        let server = sandbox.serve(flags);
        (0..400).for_each(|_| drop(server.post("/invocations", &request(0..1))));
        server.stop();
    };
    serve("");
    assert!(!sandbox.path(".skewless/log").exists());
    sandbox.fails("audit m", &["add [log]"]);
    serve("--log elsewhere --log-sample 0.25");
    // Seven standard deviations each way.
    let rows = sandbox.json("audit m --log elsewhere")["rows"].as_u64().unwrap();
    assert!((40..=160).contains(&rows), "{rows}");
    sandbox.fails("serve --log elsewhere --log-sample 25", &["from 0 to 1"]);
}

#[test]
fn a_log_that_cannot_be_written_fails_no_request_and_counts_its_losses() {
    let sandbox = shop("").with("file", "");
    let server = sandbox.serve("--log file/below");
    server.post("/invocations", &request(0..7));
    eventually("the rows are dropped", || {
        server.metric(r#"log_dropped_rows_total{model="m"}"#) == Some(7.0)
    });
    std::fs::remove_file(sandbox.path("file")).unwrap();
    server.post("/invocations", &request(0..3));
    server.stop();
    assert_eq!(sandbox.json("audit m --log file/below")["rows"], 3);
}
