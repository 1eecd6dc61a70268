//! `erase`.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::json;
use skewless_io::{Columns, Rows};

use super::{HOUR, TOML, ago, assert_everywhere, in_history, now, push};
use crate::support::{Sandbox, csv_of, eventually};

const PROJECT: &str = r#"
[tables.payments]
source = "payments.csv"
keys = { card = "int" }
time = "at"
id = "id"
columns = { id = "int", shop = "int", email = "string", amount = "int" }
windows.total = { sum = "amount", over = "1d" }

[tables.by_shop]
from = "payments"
keys = { shop = "int" }
windows.total = { sum = "amount", over = "1d" }

[models.m]
request = { k = "int", who = "string?", t = "timestamp" }
time = "t"
now = true
label = "y"
lookups.card = { table = "payments", on = { card = "k" } }
lookups.shop = { table = "by_shop", on = { shop = "k" } }
features = ["card.total", "shop.total"]
"#;
const GONE: &str = "leaver@example.com";
const KEYS: (&str, &[&str]) = ("k", &["1", "2"]);

/// Each is an id, a card, a shop, whether it is the leaver's, and an amount.
fn payments(rows: &[(i64, u8, u8, bool, i64)]) -> String {
    csv_of("id,card,shop,email,amount,at", rows.len(), |row| {
        let (id, card, shop, leaves, amount) = rows[row];
        let email = if leaves { GONE } else { "stayer@example.com" };
        format!("{id},{card},{shop},{email},{amount},{}", ago(HOUR + id))
    })
}

fn project(sections: &str) -> Sandbox {
    let source = payments(&[(1, 1, 1, true, 1), (2, 1, 2, false, 2), (3, 2, 1, false, 4)]);
    let sandbox = Sandbox::new(&(PROJECT.to_owned() + sections)).with("payments.csv", source);
    sandbox.ok("publish");
    sandbox
}

/// Files of rows are decoded, since they may be compressed.
fn files_holding(folder: &Path, text: &str) -> Vec<PathBuf> {
    let holds = |path: &PathBuf| match path.extension().and_then(|it| it.to_str()) {
        Some("parquet" | "arrow") => {
            let mut chunks = Rows::from(path).open(&[], Columns::All).unwrap();
            chunks.any(|chunk| format!("{:?}", chunk.unwrap().given).contains(text))
        }
        _ => fs::read(path).unwrap().windows(text.len()).any(|it| it == text.as_bytes()),
    };
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let (folders, files): (Vec<_>, Vec<_>) = paths.partition(|path| path.is_dir());
    let below = folders.iter().flat_map(|folder| files_holding(folder, text));
    files.into_iter().filter(holds).chain(below).collect()
}

on_each_store!(erased_rows_leave_every_place_and_stay_out, |sections| {
    let sandbox = project(sections);
    let server = sandbox.serve("");
    push(&sandbox, "payments", &payments(&[(4, 2, 2, true, 8), (5, 2, 2, false, 16)]));
    // It revises a row that doesn't hold the value, which then holds again.
    push(&sandbox, "payments", &payments(&[(3, 2, 2, true, 32)]));
    assert_everywhere(&sandbox, &server, "card.total", KEYS, json!([3, 56]));
    assert_everywhere(&sandbox, &server, "shop.total", KEYS, json!([1, 58]));
    assert!(!files_holding(&sandbox.path(".skewless"), GONE).is_empty());

    let erased = sandbox.json(&format!("erase email={GONE}"));
    assert_eq!(erased["tables"], json!([{ "table": "payments", "pushed": 2, "snapshots": 0 }]));
    assert_eq!(erased["published"], json!(["payments"]));
    assert_eq!(files_holding(&sandbox.path(".skewless"), GONE), Vec::<PathBuf>::new());
    let again = payments(&[(6, 1, 1, true, 64), (7, 1, 1, false, 128)]);
    assert_eq!(server.post("/tables/payments/rows", &again)["erased"], 1);
    for _ in 0..2 {
        assert_everywhere(&sandbox, &server, "card.total", KEYS, json!([130, 20]));
        assert_everywhere(&sandbox, &server, "shop.total", KEYS, json!([132, 18]));
        sandbox.ok("publish");
    }
    assert_eq!(files_holding(&sandbox.path(".skewless"), GONE), Vec::<PathBuf>::new());
});

#[test]
fn a_column_that_the_model_never_reads_still_keeps_source_rows_out() {
    let sandbox = project("");
    sandbox.ok(&format!("erase EMAIL={GONE}"));
    assert_eq!(in_history(&sandbox, "card.total", KEYS, &now()), ["2", "4"]);
}

#[test]
fn a_value_is_read_as_its_columns_type_and_mistakes_erase_nothing() {
    let sandbox = project("");
    sandbox.fails("erase emial=x", &["`emial`", "`email`"]);
    sandbox.fails("erase card=one", &["`card`", "one"]);
    sandbox.fails("erase email=", &["empty"]);
    assert_eq!(in_history(&sandbox, "card.total", KEYS, &now()), ["3", "4"]);
    sandbox.ok("erase card=01");
    assert_eq!(in_history(&sandbox, "card.total", KEYS, &now()), ["", "4"]);
}

#[test]
fn the_prediction_log_loses_the_rows_and_audit_names_the_erasure() {
    let sandbox = project("[log]\nevery = '1s'\n");
    sandbox.edit(TOML, "\"shop.total\"]", "\"shop.total\", \"who\"]");
    sandbox.edit(TOML, "who = \"string?\"", "email = \"string?\"");
    sandbox.edit(TOML, "\"who\"]", "\"email\"]");
    let label = |row: usize| format!("1,{},{},{}", [GONE, "x"][row % 2], ago(row as i64), row % 2);
    sandbox.write("labels.csv", csv_of("k,email,t,y", 200, label));
    sandbox.ok("fit m labels.csv");
    let server = sandbox.serve("");
    let request = format!("k,email\n1,{GONE}\n1,x\n");
    server.post("/invocations", &request);
    eventually("the log is written", || server.metric(r#"log_rows_total{model="m"}"#) == Some(2.0));

    let erased = sandbox.json(&format!("erase email={GONE}"));
    assert_eq!(erased["predictions"], 1);
    assert_eq!(erased["bundles"][0]["features"], json!(["email"]));
    server.post("/invocations", &request);
    server.stop();
    let audited = sandbox.json("audit m");
    assert_eq!(audited["rows"], 2);
    assert_eq!(audited["values"][0]["causes"], json!({ "erasure": 1 }));
}

#[test]
fn queries_and_snapshots_lose_the_rows() {
    let sandbox = Sandbox::new(
        r#"
        [files.orders]
        source = "orders.csv"
        time = "at"
        columns = { email = "string", amount = "int" }

        [tables.spend]
        sql = "SELECT email, sum(amount) AS total FROM orders WHERE at <= $as_of GROUP BY email"
        every = "1h"
        delay = "0s"
        keys = { email = "string" }
        columns = { total = "int" }
        "#,
    );
    let at = ago(9 * HOUR);
    sandbox.write("orders.csv", format!("email,amount,at\n{GONE},1,{at}\nb,2,{at}\n"));
    sandbox.ok("publish");
    assert_eq!(sandbox.json(&format!("erase email={GONE}"))["tables"][0]["snapshots"], 1);
    sandbox.ok(&format!("backfill spend --from {}", ago(3 * HOUR)));
    assert_eq!(files_holding(&sandbox.path(".skewless"), GONE), Vec::<PathBuf>::new());
    sandbox.ok("sql 'SELECT sum(amount) AS total FROM orders' -o total.csv");
    assert_eq!(sandbox.column("total.csv", "total"), ["2"]);
}

#[test]
fn a_table_that_is_online_but_no_longer_defined_is_not_passed_over() {
    let sandbox = project("");
    let other = "[tables.users]\nkeys = { email = 'string' }\ntime = 'at'\n";
    sandbox.write(TOML, other);
    sandbox.fails(&format!("erase email={GONE}"), &["`payments`", "--prune", "`erase` again"]);
    sandbox.ok("publish --prune");
    sandbox.ok(&format!("erase email={GONE}"));
    assert_eq!(files_holding(&sandbox.path(".skewless"), GONE), Vec::<PathBuf>::new());
}
