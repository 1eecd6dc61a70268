//! `retain`.

use serde_json::json;

use super::{DAY, HOUR, TOML, ago, assert_everywhere, in_history, now, push};
use crate::support::{Sandbox, csv_of, eventually};

const PROJECT: &str = r#"
[tables.clicks]
keys = { user = "string" }
time = "at"
columns = { amount = "int" }
windows.total = { sum = "amount", over = "1d" }

[models.m]
request = { user = "string", t = "timestamp" }
time = "t"
now = true
lookups.x = { table = "clicks" }
features = ["x.total"]
"#;
const A: (&str, &[&str]) = ("user", &["a"]);

fn retaining(sandbox: &Sandbox, retain: &str) {
    sandbox.edit(TOML, "time = \"at\"", &format!("time = \"at\"\nretain = \"{retain}\""));
}

fn amounts(sandbox: &Sandbox) -> Vec<String> {
    sandbox.ok("sql 'SELECT amount FROM clicks ORDER BY amount' -o amounts.csv");
    sandbox.column("amounts.csv", "amount")
}

on_each_store!(old_rows_go_once_it_is_published_and_what_needs_them_is_refused, |sections| {
    let sandbox = Sandbox::new(&(PROJECT.to_owned() + sections));
    sandbox.ok("publish");
    let days = [0, 3, 20, 40];
    let click = |row: usize| format!("a,{},{}", ago(days[row] * DAY + HOUR), 1 << row);
    push(&sandbox, "clicks --backfill", &csv_of("user,at,amount", 4, click));
    let server = sandbox.serve("");
    retaining(&sandbox, "10d");
    push(&sandbox, "clicks", &format!("user,at,amount\nb,{},16\n", ago(1)));
    assert_eq!(amounts(&sandbox), ["1", "2", "4", "8", "16"]);

    sandbox.ok("publish");
    assert_eq!(amounts(&sandbox), ["1", "2", "16"]);
    assert_everywhere(&sandbox, &server, "x.total", A, json!([1]));
    assert_eq!(in_history(&sandbox, "x.total", A, &ago(3 * DAY)), ["2"]);
    let old = format!("user,t\na,{}\na,{}\n", now(), ago(20 * DAY));
    sandbox.write("old.csv", &old);
    server.refuses("/features/m", &old, 422, &["no longer holds"]);
    sandbox.write("late.csv", format!("user,at,amount\na,{},1\n", ago(11 * DAY)));
    sandbox.fails("push clicks late.csv", &["retain = \"10d\""]);
    // Raising it brings no row back.
    for retain in ["10d", "100d"] {
        sandbox.edit(TOML, "10d", retain);
        sandbox.fails("dataset m old.csv -o out.csv", &["row 2", "`clicks`", "past its `retain`"]);
    }
});

#[test]
fn a_server_removes_rows_as_they_age() {
    let sandbox = Sandbox::new(&PROJECT.replace("1d", "1s"));
    retaining(&sandbox, "4s");
    sandbox.ok("publish");
    let server = sandbox.serve("");
    server.post("/tables/clicks/rows", &format!("user,at,amount\na,{},1\n", now()));
    eventually("the row has gone", || amounts(&sandbox).is_empty());
    server.post("/tables/clicks/rows", &format!("user,at,amount\na,{},2\n", now()));
    sandbox.ok("publish");
}

#[test]
fn it_must_cover_what_is_read() {
    let sandbox = Sandbox::new(PROJECT);
    retaining(&sandbox, "1d");
    sandbox.fails("check", &["retain = \"1d\" must be longer than the 1d"]);
    sandbox.edit(TOML, "retain = \"1d\"", "retain = \"3d\"\nkeep = \"3d\"");
    sandbox.fails("check", &["must cover keep = \"3d\""]);
    sandbox.edit(TOML, "keep = \"3d\"", "keep = \"all\"");
    sandbox.fails("check", &["keep = \"all\""]);
    sandbox.edit(TOML, "keep = \"all\"", "keep = \"2d\"");
    sandbox.ok("check");
    sandbox.edit(TOML, "x.total", "x.amount");
    sandbox.fails("check", &["last row", "`ttl`"]);
    sandbox.edit(TOML, "keep =", "ttl = \"1d\"\nkeep =");
    sandbox.ok("check");
}

#[test]
fn old_snapshots_go() {
    let sandbox = Sandbox::new(
        "[tables.s]\nsql = 'SELECT 1 AS k, $as_of AS seen'\nevery = '1d'\ndelay = '0s'\nttl = '1d'\n\
         keys = { k = 'int' }\ncolumns = { seen = 'timestamp' }\n",
    );
    let count = || {
        sandbox.ok("sql 'SELECT count(*) AS n FROM s' -o n.csv");
        sandbox.column("n.csv", "n")[0].parse::<usize>().unwrap()
    };
    sandbox.ok(&format!("backfill s --from {}", ago(12 * DAY)));
    sandbox.ok("publish");
    assert!(count() >= 12);
    sandbox.edit(TOML, "ttl =", "retain = '4d'\nttl =");
    (0..2).for_each(|_| drop(sandbox.ok("publish")));
    // They go a sixteenth of `retain` at a time.
    assert!((4..=5).contains(&count()));
}
