//! The data checks on single rows run at each push.

use serde_json::json;

use super::{TOML, ago, assert_everywhere, push};
use crate::support::{Sandbox, eventually};

const PROJECT: &str = r#"
[models.m]
request = { user = "string", t = "timestamp" }
time = "t"
lookups.pay = { table = "pay" }
features = ["pay.n"]

[tables.pay]
keys = { user = "string" }
time = "at"
columns = { amount = "float", kind = "string?" }
where = "amount != 13"
derive.cents = "amount * 100"
windows.n = { count = "*", over = "1d" }
"#;
const A: (&str, &[&str]) = ("user", &["a"]);

fn published(checks: &str) -> Sandbox {
    let sandbox = Sandbox::new(&(PROJECT.to_owned() + checks));
    sandbox.ok("publish");
    sandbox
}

/// A good row, one that `where` leaves out, and then this one.
fn rows(last: &str) -> String {
    let at = ago(60);
    format!("at,user,amount,kind\n{at},a,1,card\n{at},a,13,\n{at},{last}\n")
}

#[test]
fn a_blocking_check_refuses_the_whole_push_and_names_the_row() {
    let sandbox = published(
        r#"checks.sane = { range = "cents", min = 0, max = 1000 }
checks.listed = { allowed = "kind", values = ["card", "cash"] }
checks.kinded = { nulls = "kind" }
checks.keyed = { nulls = "user" }
checks.small_cash = { sql = "kind != 'cash' OR amount < 5" }"#,
    );
    let server = sandbox.serve("");
    for (row, check, value) in [
        ("a,10.5,card", "`sane`", "cents = 1050.0"),
        ("a,1,gift", "`listed`", "gift"),
        ("a,1,", "`kinded`", "kind = null"),
        (",1,card", "`keyed`", "user = null"),
        ("a,5,cash", "`small_cash`", "amount = 5.0"),
    ] {
        let words = ["table `pay`", check, "row 3", value];
        server.refuses("/tables/pay/rows", &rows(row), 422, &words);
        sandbox.write("bad.csv", rows(row));
        sandbox.fails("push pay bad.csv --backfill", &[&words[..], &["bad.csv"]].concat());
    }
    assert_eq!(server.post("/tables/pay/rows", &rows("a,10,card"))["filtered"], 1);
    assert_everywhere(&sandbox, &server, "pay.n", A, json!([2]));
    sandbox.ok("publish");
}

#[test]
fn checks_of_a_whole_table_and_skipped_rows_refuse_no_push() {
    let sandbox = published(
        r#"checks.mostly = { nulls = "kind", max = 0.1 }
checks.once = { unique = ["user"] }
checks.few = { max_rows = 1 }
checks.sane = { range = "amount", min = 0 }"#,
    );
    assert_eq!(push(&sandbox, "pay", &rows("a,2,"))["rows"], 3);
    assert_eq!(push(&sandbox, "pay", &rows(",-1,card"))["skipped"], 1);
}

#[test]
fn a_views_checks_see_its_own_rows_and_no_check_sees_a_deletion() {
    let sandbox = published(
        r#"checks.kinded = { nulls = "kind" }
[tables.cash]
from = "pay"
keys = { kind = "string" }
where = "kind = 'cash'"
checks.small = { range = "amount", max = 5 }"#,
    );
    sandbox.edit(TOML, "where = \"amount != 13\"", "where = \"coalesce(amount, 0) != 13\"");
    sandbox.ok("publish");
    let server = sandbox.serve("");
    server.refuses("/tables/pay/rows", &rows("a,6,cash"), 422, &["`cash`", "`small`", "row 3"]);
    server.post("/tables/pay/rows", &rows("a,6,card"));
    let mixed = |last| format!("user,at,amount,kind,_deleted\na,,,,true\na,{},1,{last},\n", ago(9));
    server.refuses("/tables/pay/rows", &mixed(""), 422, &["`kinded`", "row 2"]);
    server.post("/tables/pay/rows", &mixed("card"));
    assert_everywhere(&sandbox, &server, "pay.n", A, json!([1]));
}

#[test]
fn a_check_that_warns_is_counted() {
    let sandbox = published(
        r#"checks.sane = { range = "amount", min = 0, warn = true }
checks.kinded = { nulls = "kind", warn = true }"#,
    );
    let server = sandbox.serve("");
    for _ in 0..5 {
        assert_eq!(server.post("/tables/pay/rows", &rows("a,-1,"))["warned"], 1);
    }
    assert_everywhere(&sandbox, &server, "pay.n", A, json!([10]));
}

#[test]
fn now_in_a_check_is_the_time_of_the_push_and_not_of_the_start() {
    let sandbox = published(r#"checks.past = { sql = "at <= now()" }"#);
    let server = sandbox.serve("");
    let soon = jiff::Timestamp::now() + jiff::SignedDuration::from_millis(300);
    let row = format!("at,user,amount\n{soon},a,1\n");
    eventually("the row's time has come", || server.send("/tables/pay/rows", &row).0 == 200);
    assert!(jiff::Timestamp::now() >= soon);
}

#[test]
fn a_snapshot_table_takes_no_pushes() {
    let sandbox = Sandbox::new(
        r#"
[tables.daily]
sql = "SELECT 1 AS k, $as_of AS seen"
every = "1d"
delay = "0s"
keys = { k = "int" }
columns = { seen = "timestamp" }
"#,
    );
    sandbox.ok("publish");
    sandbox.write("rows.csv", format!("k,as_of,seen\n1,{0},{0}\n", ago(0)));
    sandbox.fails("push daily rows.csv", &["`daily` holds snapshots"]);
}
