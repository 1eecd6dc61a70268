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

#[test]
fn a_quiet_key_falls_back_on_an_earlier_row_when_its_last_is_deleted() {
    let sandbox = Sandbox::new(&with("id = 'ref'\nsource = 'days'\nkeep = '1h'"));
    let old = (1..=9).map(|day| format!("1,{day},1,{day},{}\n", ago((20 - day) * DAY)));
    sandbox
        .write("days/1.csv", format!("{HEADER}\n{}2,10,1,1,{}\n", old.collect::<String>(), ago(0)));
    sandbox.ok("publish");
    let server = sandbox.serve("");
    let delete =
        |reference| push(&sandbox, "pay", &format!("user,ref,_deleted\n1,{reference},true\n"));
    for last in (6..=9).rev() {
        delete(last);
        assert_everywhere(&sandbox, &server, "p.amount", ONE, json!([last - 1]));
    }
    delete(5);
    server.refuses(
        "/features/m",
        "user\n1\n",
        422,
        &["revised away or deleted", "skewless publish pay"],
    );
    sandbox.ok("publish");
    assert_everywhere(&sandbox, &server, "p.amount", ONE, json!([4]));
}

#[test]
fn a_deletion_that_names_its_id_wrongly_is_refused() {
    let sandbox = published(&with("id = 'ref'"));
    (1..=2).for_each(|reference| drop(push(&sandbox, "pay", &payment(reference, 1, 1))));
    let server = sandbox.serve("");
    for rows in
        [r#"{"user": 1, "payment": 2, "_deleted": true}"#, "user,payment,_deleted\n1,2,true\n"]
    {
        server.refuses(
            "/tables/pay/rows",
            rows,
            400,
            &["`ref`", "`payment`", "all of its key's rows"],
        );
    }
    assert_eq!(served(&server, "p.n", ONE), ["2"]);
    server
        .post("/tables/pay/rows", r#"{"user": 1, "ref": null, "why": "closed", "_deleted": true}"#);
    assert_eq!(served(&server, "p.n", ONE), ["0"]);
}

#[test]
fn a_retry_undoes_no_revision_when_one_of_its_columns_has_been_declared_since() {
    let sandbox = published(&with("id = 'ref'"));
    let at = ago(HOUR);
    let sent = |amount, country| format!("{HEADER},country\n1,1,1,{amount},{at},{country}\n");
    for amount in [10, 20] {
        push(&sandbox, "pay", &sent(amount, "DE"));
    }
    sandbox.edit(TOML, "shop = \"int\"", "shop = 'int', country = 'string?'");
    for country in ["DE", "FR"] {
        assert_eq!(push(&sandbox, "pay", &sent(10, country))["duplicates"], 1);
    }
    sandbox.ok("publish");
    assert_eq!(push(&sandbox, "pay", &sent(10, "DE"))["duplicates"], 1);
    assert_everywhere(&sandbox, &sandbox.serve(""), "p.amount", ONE, json!([20]));
    assert_eq!(push(&sandbox, "pay", &sent(20, "DE"))["revised"], 1);
}

#[test]
fn an_update_that_a_later_one_has_overtaken_changes_nothing() {
    let sandbox = published(&with("id = 'ref'\nknown = 'updated'"));
    let at = ago(9 * HOUR);
    let update =
        |amount, hours| format!("{HEADER},updated\n1,1,1,{amount},{at},{}\n", ago(hours * HOUR));
    push(&sandbox, "pay", &update(20, 3));
    assert_eq!(push(&sandbox, "pay", &update(10, 5))["disagreements"], 1);
    assert_everywhere(&sandbox, &sandbox.serve(""), "p.amount", ONE, json!([20]));
}

#[test]
fn an_erasure_goes_by_a_column_that_is_renamed_or_no_longer_declared() {
    let sandbox = Sandbox::new(&with("source = 'days'")).with(
        "labels.csv",
        csv_of("user,t,y", 40, |row| format!("1,{},{}", ago(row as i64), row % 2)),
    );
    let rows = format!("{HEADER}\n1,1,7,1,{0}\n1,2,8,1,{0}\n1,3,9,1,{0}\n2,4,9,1,{0}\n", ago(HOUR));
    sandbox.write("days/1.csv", rows);
    for command in ["publish", "fit m labels.csv", "erase shop=7", "erase user=2"] {
        sandbox.ok(command);
    }
    push(&sandbox, "pay", &payment(5, 8, 1));
    sandbox.edit(TOML, "shop = \"int\", ", "");
    sandbox.edit(
        TOML,
        "keys = { user = \"int\" }",
        "keys.who = { type = 'int', renamed_from = 'user' }",
    );
    sandbox.edit(TOML, "table = \"pay\"", "table = 'pay', on.who = 'user'");
    sandbox.ok("publish");
    let server = sandbox.serve("");
    assert_everywhere(&sandbox, &server, "p.n", ONE, json!([3]));
    for _ in 0..2 {
        assert_eq!(sandbox.json("erase shop=8")["published"], json!(["pay"]));
        assert_everywhere(&sandbox, &server, "p.n", ONE, json!([1]));
    }
    sandbox.ok("erase who=1");
    assert_everywhere(&sandbox, &server, "p.n", ONE, json!([0]));
}
