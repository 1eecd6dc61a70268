//! `/metrics`, `/status` and `/trace`.

use serde_json::{Value, json};

use crate::operations::{request, shop};
use crate::support::{Sandbox, assert_mentions, csv_of, instant};

#[test]
fn drift_is_measured_against_the_training_rows() {
    // In training, `flag` is 1 in a fifth of the rows, `kind` is even between two, and nothing is null.
    let definitions = "[log]\n[models.m]\nrequest = { flag = 'int', kind = 'string', steady = 'int' }\nlabel = 'y'\nholdout = 0\nlightgbm = { num_leaves = 2 }\nfeatures = ['flag', 'kind', 'steady']";
    let line = |row: usize| {
        format!("{0},{1},{2},{0}", u8::from(row.is_multiple_of(5)), ["a", "b"][row % 2], row % 8)
    };
    let sandbox =
        Sandbox::new(definitions).with("rows.csv", csv_of("flag,kind,steady,y", 1000, line));
    sandbox.ok("fit m rows.csv");
    let server = sandbox.serve("");
    let live = |rows| {
        csv_of("flag,kind,steady", rows, |row| {
            format!("{},{},{}", u8::from(row % 4 > 0), ["a", "a", "new", ""][row % 4], row % 8)
        })
    };
    let sample = |metric: &str, kind: &str, name: &str| {
        server.metric(&format!(r#"{metric}{{model="m",kind="{kind}",name="{name}"}}"#))
    };
    server.post("/invocations", &live(96));
    assert_eq!(sample("drift_psi", "feature", "flag"), None);
    server.post("/invocations", &live(4000));

    let psi = |pairs: &[(f64, f64)]| {
        pairs.iter().map(|(live, training)| (live - training) * (live / training).ln()).sum::<f64>()
    };
    let of_flag = psi(&[(0.25, 0.8), (0.75, 0.2)]);
    let of_kind = psi(&[(0.5, 0.5), (1e-4, 0.5), (0.25, 1e-4), (0.25, 1e-4)]);
    // The score follows the flag alone.
    for (kind, name, expected) in [
        ("feature", "flag", of_flag),
        ("feature", "kind", of_kind),
        ("feature", "steady", 0.0),
        ("score", "prediction", of_flag),
    ] {
        let found = sample("drift_psi", kind, name).unwrap();
        assert!((found - expected).abs() < 1e-9, "{name}: {found}, not {expected}");
    }
    assert_eq!(sample("drift_null_ratio", "feature", "kind"), Some(0.25));
    assert_eq!(sample("drift_unseen_ratio", "feature", "kind"), Some(0.25));
    assert_eq!(sample("training_null_ratio", "feature", "kind"), Some(0.0));

    server.stop();
    let audited = sandbox.json("audit m");
    assert!((audited["drift"][1]["psi"].as_f64().unwrap() - of_kind).abs() < 1e-9);
    let told = sandbox.ok("audit m");
    assert!(told.contains("\nkind ") && !told.contains("steady"), "{told}");
}

#[test]
fn requests_lookups_stages_and_tables_are_counted() {
    let sandbox = shop("");
    sandbox.edit("skewless.toml", "source = \"prices/\"", "source = \"prices/\"\nttl = \"2d\"\nchecks.cheap = { range = \"price\", max = 110, warn = true }");
    sandbox.ok("fit m rows.csv");
    let started = jiff::Timestamp::now().as_second() as f64;
    sandbox.ok("publish");
    let server = sandbox.serve("");
    (0..300).for_each(|_| drop(server.post("/invocations", &request(19..21))));
    server.post("/invocations", &json!({ "context": { "item": 1, "at": instant(900_000) }, "inputs": { "user": [1, 2, 3] } }).to_string());
    server.refuses("/invocations", r#"{"instances": [{"user": "x", "item": 1}]}"#, 400, &[]);
    server.post("/tables/clicks/rows", &format!("user,at\n1,{0}\n2,{0}\n", instant(77)));

    let expected = [
        (r#"requests_total{model="m",caller="anonymous"}"#, 301.0),
        (r#"request_errors_total{model="m"}"#, 1.0),
        (r#"request_seconds_bucket{model="m",le="+Inf"}"#, 302.0),
        (r#"request_seconds_bucket{model="m",le="30"}"#, 302.0),
        (r#"http_responses_total{status="400"}"#, 1.0),
        (r#"lookups_total{model="m",lookup="prices",outcome="found"}"#, 300.0),
        (r#"lookups_total{model="m",lookup="prices",outcome="missing"}"#, 300.0),
        (r#"lookups_total{model="m",lookup="prices",outcome="expired"}"#, 3.0),
        (r#"table_newest_timestamp_seconds{table="clicks"}"#, 1_704_067_277.0),
        (r#"table_ttl_seconds{table="prices"}"#, 172_800.0),
        (r#"check_failed{table="prices",check="cheap",severity="warn"}"#, 1.0),
        (r#"pushed_rows_total{table="clicks",caller="anonymous"}"#, 2.0),
        ("store_up{}", 1.0),
    ];
    expected
        .iter()
        .for_each(|(sample, value)| assert_eq!(server.metric(sample), Some(*value), "{sample}"));
    let ttl = r#"skewless_table_ttl_seconds{table="prices"} 172800"#;
    assert!(server.get("/metrics").1.lines().any(|line| line == ttl));
    assert!(
        server.metric(r#"table_published_timestamp_seconds{table="users"}"#).unwrap() >= started
    );
    for stage in ["parse", "transforms", "lookups", "score"] {
        assert!(
            server.metric(&format!(r#"stage_seconds_sum{{model="m",stage="{stage}"}}"#)).unwrap()
                > 0.0
        );
    }
    // Offending rows may be personal, so a server doesn't have them.
    let status: Value = serde_json::from_str(&server.get("/status").1).unwrap();
    assert_eq!(status["tables"][1]["checks"]["findings"][0]["examples"], json!([]));
}

#[test]
fn a_request_that_fails_late_is_neither_counted_nor_logged() {
    let sandbox = shop("");
    let server = sandbox.serve("");
    let rows = |last: &str| {
        let at = |row| if row == 4999 { last.to_owned() } else { instant(100_000) };
        csv_of("user,item,at", 5000, |row| format!("1,1,{}", at(row)))
    };
    let counted = || {
        [r#"drift_rows{model="m"}"#, r#"lookups_total{model="m",lookup="prices",outcome="found"}"#]
            .map(|sample| server.metric(sample).unwrap())
    };
    for path in ["/invocations", "/features/m"] {
        server.refuses(path, &rows("2099-01-01T00:00:00Z"), 422, &["row 5000"]);
    }
    assert_eq!(counted(), [0.0; 2]);
    server.post("/invocations", &request(0..3));
    server.post("/invocations", &rows(&instant(100_001)));
    assert_eq!(counted(), [5003.0; 2]);
    server.stop();
    let audited = sandbox.json("audit m");
    assert_eq!([&audited["rows"], &audited["differing_rows"]], [5003, 0]);
}

#[test]
fn a_row_from_the_future_makes_no_table_fresh() {
    let (sandbox, future) = (shop(""), "2099-01-01T00:00:00Z");
    sandbox.edit(
        "skewless.toml",
        "source = \"prices/\"",
        "source = \"prices/\"\nchecks.recent = { fresh = \"1d\", warn = true }",
    );
    sandbox.write("prices/2.csv", format!("item,at,price\n1,{future},1\n"));
    sandbox.ok("publish");
    let server = sandbox.serve("");
    let newest =
        |table| server.metric(&format!(r#"table_newest_timestamp_seconds{{table="{table}"}}"#));
    assert_eq!(newest("prices"), Some(1_704_067_201.0));
    assert_eq!(
        server.metric(r#"check_failed{table="prices",check="recent",severity="warn"}"#),
        Some(1.0)
    );

    let push = |at: &str| server.post("/tables/clicks/rows", &format!("user,at\n1,{at}\n"));
    push(future);
    assert_eq!(newest("clicks"), None);
    push(&instant(7));
    assert_eq!(newest("clicks"), Some(1_704_067_207.0));
    // A forecast shows that its feed is alive now.
    let before = jiff::Timestamp::now().as_second();
    push(&jiff::Timestamp::from_second(before + 7 * 86_400).unwrap().to_string());
    let after = jiff::Timestamp::now().as_second();
    assert!((before..=after).contains(&(newest("clicks").unwrap() as i64)));
    // A sender's clock may run a little fast.
    let soon = after + 60;
    push(&jiff::Timestamp::from_second(soon).unwrap().to_string());
    assert_eq!(newest("clicks"), Some(soon as f64));
}

#[test]
fn a_trace_shows_each_step() {
    let sandbox = shop("");
    let server = sandbox.serve("");
    let trace = server.post("/trace/m", &request(4..5));
    let steps = trace["steps"].as_array().unwrap();
    assert!(steps.contains(&json!({ "lookup": "prices", "table": "prices", "keys": { "item": 4 }, "outcome": "found", "values": { "price": 104.5 } })));
    assert_eq!(
        steps.last(),
        Some(
            &json!({ "derive": "half", "operation": "/", "arguments": [104.5, 2.0], "value": 52.25 })
        )
    );
    assert_eq!(server.metric(r#"drift_rows{model="m"}"#), Some(0.0));
    assert_eq!(
        trace["predictions"]["prediction"],
        server.post("/invocations", &request(4..5))["predictions"][0]
    );
    let of_three = server.post("/trace/m", &request(4..7));
    assert_eq!((&of_three["rows"], &of_three["steps"]), (&json!(3), &trace["steps"]));
    server.refuses("/trace/m", &request(0..0), 400, &["needs a row"]);
    assert_mentions(&server.get("/").1, &["<title>"]);
}
