//! Edits of a definition leave alone what its pushed rows meant.

use serde_json::json;

use super::{DAY, HOUR, TOML, ago, assert_everywhere, in_history, now, push, served};
use crate::support::{Sandbox, csv_of, eventually};

const PROJECT: &str = r#"
[tables.pay]
keys = { user = "int" }
time = "at"
columns = { ref = "int", shop = "int", amount = "int" }
windows.n = { count = "*", over = "1d" }

[models.m]
request = { user = "int", t = "timestamp" }
time = "t"
now = true
label = "y"
lookups.p = { table = "pay" }
features = ["p.n", "p.amount"]
"#;
const HEADER: &str = "user,ref,shop,amount,at";
const ONE: (&str, &[&str]) = ("user", &["1"]);

fn payment(reference: i64, shop: i64, amount: impl std::fmt::Display) -> String {
    format!("{HEADER}\n1,{reference},{shop},{amount},{}\n", ago(HOUR + reference))
}

fn with(line: &str) -> String {
    PROJECT.replace("windows.n", &format!("{line}\nwindows.n"))
}

fn published(definitions: &str) -> Sandbox {
    let labels = csv_of("user,t,y", 40, |row| format!("1,{},{}", ago(row as i64), row % 2));
    let sandbox = Sandbox::new(definitions).with("labels.csv", labels);
    sandbox.ok("publish");
    sandbox
}

#[test]
fn a_deletion_by_id_never_takes_a_whole_key() {
    let sandbox = published(PROJECT);
    (1..=3).for_each(|reference| drop(push(&sandbox, "pay --backfill", &payment(reference, 1, 1))));
    sandbox.ok("fit m labels.csv");
    sandbox.write(TOML, with("id = 'ref'"));
    sandbox.ok("publish");
    push(&sandbox, "pay", "user,ref,_deleted\n1,2,true\n");
    assert_eq!(in_history(&sandbox, "p.n", ONE, &now()), ["2"]);
    // The bundle was fitted on a table with no `id`.
    assert_eq!(served(&sandbox.serve(""), "p.n", ONE), ["3"]);
}

#[test]
fn a_deletion_of_a_key_stays_one_when_the_table_gains_an_id() {
    let sandbox = published(PROJECT);
    (1..=3).for_each(|reference| drop(push(&sandbox, "pay", &payment(reference, 1, 1))));
    push(&sandbox, "pay", "user,ref,_deleted\n1,2,true\n");
    sandbox.write(TOML, with("id = 'ref'"));
    assert_eq!(in_history(&sandbox, "p.n", ONE, &now()), ["0"]);
}

#[test]
fn a_revision_stays_one_when_the_column_that_told_it_is_dropped() {
    let sandbox = published(&with("id = 'ref'"));
    for (shop, amount) in [(1, 10), (2, 20), (3, 10)] {
        push(&sandbox, "pay", &payment(1, shop, amount));
    }
    sandbox.edit(TOML, "shop = \"int\", ", "");
    sandbox.ok("publish");
    assert_everywhere(&sandbox, &sandbox.serve(""), "p.amount", ONE, json!([10]));
}

#[test]
fn a_model_that_reads_a_table_must_be_fitted_again_before_that_becomes_a_view() {
    let own =
        "[tables.by_shop]\nkeys = { shop = 'int' }\ntime = 'at'\ncolumns = { amount = 'int' }\n";
    let windows = "windows.n = { count = '*', over = '1d' }\n";
    let model = PROJECT.replace("\"pay\" }", "'by_shop', on = { shop = 'user' } }");
    let sandbox = published(&format!("{model}{own}{windows}"));
    push(&sandbox, "pay --backfill", &payment(1, 1, 1));
    sandbox.ok("fit m labels.csv");
    let view = "[tables.by_shop]\nfrom = 'pay'\nkeys = { shop = 'int' }\n";
    sandbox.write(TOML, format!("{model}{view}{windows}"));
    sandbox.fails("publish", &["`by_shop` is now a view", "model `m`", "fit the model again"]);
    sandbox.ok("fit m labels.csv");
    sandbox.ok("publish --prune");
    assert_everywhere(&sandbox, &sandbox.serve(""), "p.n", ONE, json!([1]));
}

#[test]
fn an_export_leaves_a_push_that_came_after_keep_known_from_its_arrival() {
    let sandbox = Sandbox::new(&with("source = 'days'\nkeep = '1h'"));
    sandbox
        .write("days/1.csv", format!("{HEADER}\n1,1,1,5,{}\n2,2,1,6,{}\n", ago(9 * DAY), ago(0)));
    sandbox.ok("publish");
    let late = format!("{HEADER}\n1,3,1,999,{}\n", ago(5 * DAY));
    push(&sandbox, "pay", &late);
    sandbox.write("days/2.csv", late);
    assert_eq!(in_history(&sandbox, "p.amount", ONE, &ago(HOUR)), ["5"]);
    assert_eq!(in_history(&sandbox, "p.amount", ONE, &now()), ["999"]);
}

#[test]
fn a_server_takes_what_a_publish_has_allowed() {
    let sandbox = published(PROJECT);
    let server = sandbox.serve("");
    sandbox.edit(TOML, "amount = \"int\"", "amount = \"float\"");
    eventually("it has reloaded", || server.get("/status").1.contains("\"reloads\":1"));
    assert_eq!(server.send("/tables/pay/rows", &payment(1, 1, 2.5)).0, 400);
    sandbox.ok("publish");
    server.post("/tables/pay/rows", &payment(1, 1, 2.5));
}

#[test]
fn a_slip_in_a_check_leaves_the_earlier_definitions_in_force() {
    let sandbox = published(PROJECT);
    let server = sandbox.serve("");
    sandbox.write(TOML, with("checks.sane = { range = 'amuont', min = 0 }"));
    eventually("it is refused", || server.get("/status").1.contains("amuont"));
    server.post("/tables/pay/rows", &payment(1, 1, 1));
}

#[test]
fn a_retry_gets_its_first_reply_after_an_erasure_or_a_new_check() {
    let sandbox = published(PROJECT);
    let rows = format!("{HEADER}\n7,1,1,5,{0}\n1,2,1,5,{0}\n", ago(HOUR));
    let first = push(&sandbox, "--idempotency-key k pay", &rows);
    sandbox.ok("erase user=7");
    assert_eq!(push(&sandbox, "--idempotency-key k pay", &rows), first);
    sandbox.write(TOML, with("checks.small = { range = 'amount', max = 1 }"));
    assert_eq!(push(&sandbox, "--idempotency-key k pay", &rows), first);
    sandbox.write(TOML, PROJECT);
    assert_eq!(in_history(&sandbox, "p.n", ONE, &now()), ["1"]);
}

const TOTALS: &str = r#"
[tables.totals]
sql = 'SELECT p.user, at, amount AS last, ref AS kept FROM pay p'
keys = { user = "int" }
time = "at"
delay = "1m"
columns = { last = "int", kept = "int" }
"#;

#[test]
fn a_query_over_revised_events_is_not_trained_on() {
    let model = with("id = 'ref'")
        .replace("\"pay\" }", "'totals' }")
        .replace("\"p.n\", \"p.amount\"", "'p.last'");
    let sandbox = published(&(model + TOTALS));
    push(&sandbox, "pay --backfill", &payment(1, 1, 10));
    assert_eq!(in_history(&sandbox, "p.last", ONE, &ago(60)), ["10"]);
    push(&sandbox, "pay", &payment(1, 1, 1000));
    sandbox.fails("dataset m asked.csv -o out.csv", &["`totals`", "`pay`", "revised", "$as_of"]);
    sandbox.ok("publish");
}

#[test]
fn a_query_can_not_rest_on_rows_that_retain_removes() {
    Sandbox::new(&(with("retain = '9d'\nttl = '1d'") + TOTALS))
        .fails("check", &["`totals`", "`retain`"]);
}

#[test]
fn an_erasure_reaches_the_queries_downstream_and_waits_for_no_check() {
    let model =
        PROJECT.replace("\"pay\" }", "'totals' }").replace("\"p.n\", \"p.amount\"", "'p.kept'");
    let sandbox = published(&(model + TOTALS));
    (1..=2).for_each(|reference| drop(push(&sandbox, "pay --backfill", &payment(reference, 1, 1))));
    sandbox.edit(TOML, "windows.n", "checks.enough = { min_rows = 2 }\nwindows.n");
    sandbox.ok("publish");
    assert_eq!(sandbox.json("erase ref=1")["published"], json!(["pay", "totals"]));
    assert_eq!(served(&sandbox.serve(""), "p.kept", ONE), ["2"]);
}

#[test]
fn a_shorter_window_is_published_beside_a_bundle_under_retain() {
    let sandbox = published(&with("retain = '30d'\nttl = '1h'"));
    push(&sandbox, "pay --backfill", &payment(1, 1, 1));
    sandbox.ok("fit m labels.csv");
    sandbox.edit(TOML, "\"1d\"", "\"1m\"");
    sandbox.ok("publish");
    assert_eq!(served(&sandbox.serve(""), "p.n", ONE), ["1"]);
}
