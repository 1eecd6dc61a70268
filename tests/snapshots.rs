//! Snapshot tables, and `backfill`.

use std::path::PathBuf;

use serde_json::json;

use crate::sql::rows;
use crate::support::{Sandbox, assert_mentions, csv_of, instant};

const PROJECT: &str = r#"
[files.orders]
source = "orders.csv"
time = "at"
known = "loaded"
columns = { buyer = "int", amount = "int" }

[tables.spend]
sql = "SELECT buyer, sum(amount) AS total FROM orders WHERE at > $as_of - INTERVAL '2 days' GROUP BY buyer"
every = "1d"
delay = "0s"
keys = { buyer = "int" }
columns = { total = "int" }

[models.m]
request = { buyer = "int", at = "timestamp" }
time = "at"
features = ["spend.total"]
lookups.spend = { table = "spend" }
"#;

const ORDERS: &str = "\
buyer,at,loaded,amount
1,2024-01-01T10:00:00Z,2024-01-01T10:00:00Z,1
1,2024-01-02T00:00:00Z,2024-01-02T00:00:00Z,10
1,2024-01-02T00:00:00.000001Z,2024-01-02T00:00:00.000001Z,100
2,2024-01-01T23:00:00Z,2024-01-02T01:00:00Z,1000
2,2024-01-04T09:00:00Z,2024-01-04T09:00:00Z,5
";

fn project() -> Sandbox {
    Sandbox::new(PROJECT).with("orders.csv", ORDERS)
}

/// Buyer 1's totals at noon on the first five days, and then buyer 2's.
fn totals(sandbox: &Sandbox) -> Vec<String> {
    let line = |buyer| (1..=5).map(move |day| format!("{buyer},2024-01-0{day}T12:00:00Z\n"));
    sandbox.write(
        "rows.csv",
        "buyer,at\n".to_owned() + &[1, 2].into_iter().flat_map(line).collect::<String>(),
    );
    sandbox.ok("dataset m rows.csv -o out.csv");
    sandbox.column("out.csv", "spend.total")
}

fn files(sandbox: &Sandbox, table: &str) -> Vec<PathBuf> {
    let versions =
        sandbox.path(&format!(".skewless/history/.snapshots/{table}")).read_dir().unwrap();
    let mut files: Vec<_> = versions
        .flat_map(|version| version.unwrap().path().read_dir().unwrap())
        .map(|file| file.unwrap().path())
        .collect();
    files.sort();
    files
}

fn ago(hours: i64) -> jiff::Timestamp {
    jiff::Timestamp::now() - jiff::SignedDuration::from_hours(hours)
}

#[test]
fn a_snapshot_sees_no_later_row_and_a_departed_key_is_null() {
    let sandbox = project();
    sandbox.fails("backfill spend", &["--from"]);
    sandbox.write("rows.csv", "buyer,at\n1,2024-01-01\n");
    sandbox.fails("dataset m rows.csv -o out.csv", &["no snapshots yet", "backfill spend"]);
    let done = sandbox.json("backfill spend --from 2024-01-01 --to 2024-01-05");
    assert_eq!((&done["computed"], &done["rows"]), (&json!(5), &json!(5)));
    assert_eq!(totals(&sandbox), ["", "11", "111", "100", "", "", "", "1000", "", "5"]);
    assert_eq!(rows(&sandbox, "SELECT count(*) FROM spend", ""), json!([[5]]));
}

#[test]
fn a_backfill_resumes_repeats_and_notices_a_changed_query() {
    let sandbox = project();
    let counts = |flags: &str| {
        let done = sandbox.json(&format!("backfill spend --to 2024-01-05 {flags}"));
        ["computed", "kept", "outdated"].map(|name| done[name].as_u64().unwrap())
    };
    assert_eq!(counts("--from 2024-01-03T06:00:00Z"), [2, 0, 0]);
    assert_eq!(counts("--from 2024-01-01"), [3, 2, 0]);
    std::fs::remove_file(&files(&sandbox, "spend")[2]).unwrap();
    assert_mentions(&sandbox.run("check").stderr, &["lacks 1 snapshot", "2024-01-03"]);
    assert_eq!(counts(""), [1, 4, 0]);

    sandbox.edit("skewless.toml", "SELECT buyer, sum", "SELECT /* the same */ buyer ,  sum");
    assert_eq!(counts(""), [0, 5, 0]);
    sandbox.edit("orders.csv", ",5\n", ",6\n");
    assert_eq!(counts("--from 2024-01-05 --force"), [1, 0, 0]);
    assert_eq!(totals(&sandbox)[9], "6");

    sandbox.edit("skewless.toml", "sum(amount)", "max('many')");
    sandbox.fails("check", &["`total`", "many"]);
    sandbox.edit("skewless.toml", "max('many')", "count(amount)");
    for command in ["dataset m rows.csv -o out.csv", "publish", "check"] {
        sandbox.fails(command, &["query has changed", "backfill spend"]);
    }
    assert_eq!(counts(""), [5, 0, 5]);
    assert_eq!(totals(&sandbox)[1..4], ["2", "3", "1"]);
    sandbox.edit("skewless.toml", "count(amount)", "sum(amount)");
    assert_eq!(counts(""), [0, 5, 0]);
}

/// Snapshots outlive releases, so the same definition must always find them.
#[test]
fn snapshots_are_stored_under_a_documented_name() {
    use sha2::Digest;
    let sandbox = Sandbox::new(
        "[tables.t]\nsql = 'SELECT 1 k, $as_of x'\nevery = '1w'\ndelay = '1h'\nkeys = { k = 'int' }\n",
    );
    sandbox.ok("backfill t --from 2024-01-02 --to 2024-01-09");
    let described =
        r#"[[["SELECT","1","k",",","$as_of","x"],{},[["k","int"],["as_of","timestamp"]],[],[]]]"#;
    let hash: String =
        sha2::Sha256::digest(described)[..8].iter().map(|byte| format!("{byte:02x}")).collect();
    assert_eq!(
        files(&sandbox, "t"),
        [sandbox
            .path(&format!(".skewless/history/.snapshots/t/v1-{hash}/2024-01-08T000000Z.parquet"))]
    );
}

#[test]
fn nothing_upstream_leaks_the_future() {
    let sandbox = project();
    sandbox.write("skewless.toml", format!(r#"{PROJECT}
[tables.lifetime]
sql = "SELECT buyer, sum(amount) AS ever FROM orders GROUP BY buyer"
keys = {{ buyer = "int" }}
columns = {{ ever = "int" }}

[tables.both]
sql = "SELECT l.buyer, ever, max(total) AS most FROM lifetime l JOIN spend s ON l.buyer = s.buyer WHERE $as_of IS NOT NULL GROUP BY 1, 2"
every = "1d"
delay = "0s"
keys = {{ buyer = "int" }}
columns = {{ ever = "int", most = "int" }}
"#));
    sandbox.ok("backfill spend --from 2024-01-03 --to 2024-01-03");
    sandbox.ok("backfill both --from 2024-01-02 --to 2024-01-02");
    assert_eq!(rows(&sandbox, "SELECT buyer, ever, most FROM \"both\"", ""), json!([[1, 11, 11]]));

    sandbox.edit("skewless.toml", "sum(amount) AS ever", "max(amount) AS ever");
    sandbox.fails("sql 'SELECT * FROM \"both\"'", &["query has changed"]);
    sandbox.edit("skewless.toml", "time = \"at\"\nknown = \"loaded\"\n", "");
    sandbox.fails(
        "backfill both --from 2024-01-02",
        &["file `orders` has no `time`", "static = true"],
    );
}

#[test]
fn publish_adds_the_snapshot_that_is_due() {
    let order = |buyer, hours, amount| format!("{buyer},{0},{0},{amount}\n", ago(hours));
    let sandbox = project().with(
        "orders.csv",
        format!(
            "buyer,at,loaded,amount\n{}{}{}",
            order(1, 25, 7),
            order(1, -1, 100),
            order(2, 80, 3)
        ),
    );
    sandbox.ok(&format!("backfill spend --from {} --to {}", ago(96), ago(24)));
    let before = files(&sandbox, "spend").len();

    sandbox.edit(
        "skewless.toml",
        "every =",
        "checks.small = { range = 'total', max = 5 }\nevery =",
    );
    sandbox.fails("publish", &["check `small`"]);
    assert_eq!(files(&sandbox, "spend").len(), before);
    sandbox.edit("skewless.toml", "max = 5", "max = 50");
    for _ in 0..2 {
        sandbox.ok("publish");
        assert_eq!(files(&sandbox, "spend").len(), before + 1);
    }
    let served = sandbox
        .serve("")
        .post("/features/m", &json!({ "instances": [{ "buyer": 1 }, { "buyer": 2 }] }).to_string());
    assert_eq!(served["features"], json!([{ "spend.total": 7 }, { "spend.total": null }]));
    assert_eq!(sandbox.json("backfill spend --to 2999-01-01")["computed"], 0);
}

#[test]
fn an_empty_due_snapshot_needs_force() {
    let sandbox = project();
    sandbox.ok("backfill spend --from 2024-01-02 --to 2024-01-02");
    sandbox.fails("publish", &["has no rows", "--force"]);
    assert_eq!(files(&sandbox, "spend").len(), 1);
    sandbox.ok("publish --force");
    sandbox.fails("backfill spend --from 1000-01-01", &["100,000 snapshots"]);
    sandbox.fails("backfill spend --from 2024-02-01 --to 2024-01-01", &["no snapshot"]);
}

#[test]
fn a_due_snapshot_that_lost_most_keys_needs_force() {
    let order = |buyer| format!("{buyer},{0},{0},1", ago(100));
    let orders = |buyers| csv_of("buyer,at,loaded,amount", buyers, order);
    let sandbox = project().with("orders.csv", orders(10));
    sandbox.edit("skewless.toml", "'2 days'", "'9 days'");
    sandbox.ok(&format!("backfill spend --from {} --to {}", ago(48), ago(24)));
    sandbox.write("orders.csv", orders(4));
    sandbox.fails("publish", &["from 10 keys to 4 keys", "--force"]);
    assert_eq!(files(&sandbox, "spend").len(), 1);
    sandbox.ok("publish --force");
}

#[test]
fn a_snapshot_table_must_say_when_it_is_published() {
    let sandbox = project().with("rows.csv", "buyer,at\n1,2024-01-02T01:00:00Z\n");
    sandbox.ok("backfill spend --from 2024-01-02 --to 2024-01-02");
    sandbox.edit("skewless.toml", "delay = \"0s\"\n", "");
    for command in ["check", "publish", "backfill spend", "dataset m rows.csv -o out.csv"] {
        sandbox.fails(command, &["table `spend`", "must state `delay` or `known`"]);
    }
    sandbox.edit("skewless.toml", "every =", "delay = \"2h\"\nevery =");
    sandbox.write("rows.csv", "buyer,at\n1,2024-01-02T01:59:59Z\n1,2024-01-02T02:00:00Z\n");
    sandbox.ok("dataset m rows.csv -o out.csv");
    assert_eq!(sandbox.column("out.csv", "spend.total"), ["", "11"]);
}

#[test]
fn a_snapshot_does_not_see_the_day_that_starts_with_it() {
    let order = |row| format!("1,{},1", instant(row / 50 * 86_400));
    let sandbox = project().with("orders.csv", csv_of("buyer,at,amount", 150, order));
    sandbox.edit("skewless.toml", "known = \"loaded\"\n", "");
    let backfill = "backfill spend --from 2024-01-02 --to 2024-01-02";
    sandbox.fails(backfill, &["`orders` are midnights", "delay = \"1d\""]);
    sandbox.edit("skewless.toml", "columns = { buyer", "delay = \"1d\"\ncolumns = { buyer");
    sandbox.ok(backfill);
    assert_eq!(rows(&sandbox, "SELECT total FROM spend", ""), json!([[50]]));
}

fn project_with_an_order_days_ago() -> Sandbox {
    let order = format!("buyer,at,loaded,amount\n1,{0},{0},7\n", ago(150));
    let sandbox = project().with("orders.csv", order);
    sandbox.edit("skewless.toml", "'2 days'", "'9 days'");
    sandbox
}

#[test]
fn a_publish_takes_the_due_snapshot_again_until_it_is_known() {
    for (delay, total) in [("2d", 8), ("0s", 7)] {
        let sandbox = project_with_an_order_days_ago();
        sandbox.edit("skewless.toml", "0s", delay);
        sandbox.ok("publish");
        sandbox.edit("orders.csv", ",7\n", ",8\n");
        sandbox.ok("publish");
        sandbox.edit("orders.csv", ",8\n", ",9\n");
        sandbox.edit(
            "skewless.toml",
            "every =",
            "checks.small = { range = 'total', max = 5 }\nevery =",
        );
        sandbox.fails("publish", &["check `small`"]);
        let first = "SELECT total FROM spend ORDER BY as_of LIMIT 1";
        assert_eq!(rows(&sandbox, first, ""), json!([[total]]));
    }
}

#[test]
fn a_history_without_the_served_snapshots_does_not_replace_them() {
    let sandbox = project_with_an_order_days_ago();
    sandbox.ok(&format!("backfill spend --from {}", ago(120)));
    sandbox.ok("publish");
    std::fs::remove_dir_all(sandbox.path(".skewless/history")).unwrap();
    sandbox.fails("publish", &["table `spend`", "to 1 row", "[history] url"]);
}

#[test]
fn a_snapshot_that_a_killed_publish_left_unchecked_is_computed_again() {
    let definitions = "
[files.orders]
source = 'orders.csv'
time = 'at'
columns = { uid = 'int', amount = 'int' }
[tables.spend]
sql = 'SELECT uid, sum(amount) AS total FROM orders WHERE at <= $as_of GROUP BY uid'
every = '1w'
delay = '0s'
keys = { uid = 'int' }
columns = { total = 'int' }
checks.sane = { range = 'total', min = 0 }
";
    let orders = |amount| {
        csv_of("uid,at,amount", 50_000, |uid| format!("{uid},2024-01-01T10:00:00Z,{amount}"))
    };
    let sandbox = Sandbox::new(definitions).with("orders.csv", orders(-1));
    let mut publish = sandbox.command("publish").spawn().unwrap();
    let pattern = sandbox.path(".skewless/history/.snapshots/spend/*/2*.parquet");
    let is_taken = || glob::glob(pattern.to_str().unwrap()).unwrap().next().is_some();
    while !is_taken() && publish.try_wait().unwrap().is_none() {
        std::thread::yield_now();
    }
    publish.kill().and_then(|()| publish.wait()).unwrap();
    sandbox.write("orders.csv", orders(1));
    assert_eq!(sandbox.json("publish")["tables"][0]["rows"], 50_000);
}
