//! `renamed_from`, and the pushed rows that no definition reads.

use serde_json::json;

use super::{HOUR, TOML, ago, assert_everywhere, in_history, now, push};
use crate::support::{Sandbox, assert_mentions, csv_of};

const PROJECT: &str = r#"
[tables.clicks]
keys = { user = "string" }
time = "at"
columns = { amount = "int" }
windows.total = { sum = "amount", over = "1d" }

[models.m]
request = { who = "string", t = "timestamp" }
time = "t"
now = true
label = "y"
lookups.x = { table = "clicks", on = { user = "who" } }
features = ["x.total"]
"#;
const A: (&str, &[&str]) = ("who", &["a"]);

fn pushed_to(sections: &str) -> Sandbox {
    let sandbox = Sandbox::new(&(PROJECT.to_owned() + sections));
    sandbox.ok("publish");
    push(&sandbox, "clicks --backfill", &format!("user,at,amount\na,{},1\n", ago(2 * HOUR)));
    let label = |row: usize| format!("a,{},{}", ago(HOUR + row as i64), row % 2);
    sandbox.with("labels.csv", csv_of("who,t,y", 40, label))
}

fn rename_table(sandbox: &Sandbox, from: &str, to: &str) {
    sandbox.edit(TOML, &format!("[tables.{from}]"), &format!("[tables.{to}]"));
    sandbox.edit(TOML, &format!("table = \"{from}\""), &format!("table = \"{to}\""));
}

/// A project that keeps today's definitions, on the same history and store.
fn with_old_definitions(sandbox: &Sandbox) -> Sandbox {
    let old = Sandbox::new(&sandbox.read(TOML));
    std::os::unix::fs::symlink(sandbox.path(".skewless"), old.path(".skewless")).unwrap();
    old
}

fn total(sandbox: &Sandbox) -> String {
    in_history(sandbox, "x.total", A, &now()).remove(0)
}

fn old_row(amount: i64) -> String {
    format!("user,at,amount\na,{},{amount}\n", ago(amount))
}

on_each_store!(a_table_keeps_its_rows_through_a_chain_of_names, |sections| {
    let sandbox = pushed_to(sections);
    sandbox.ok("fit m labels.csv");
    let old = with_old_definitions(&sandbox);

    rename_table(&sandbox, "clicks", "taps");
    sandbox.fails("publish --force", &["to `clicks`", "renamed_from = \"clicks\"", "--prune"]);
    assert_mentions(&sandbox.run("check").stderr, &["pushed to `clicks`"]);
    sandbox.edit(TOML, "[tables.taps]", "[tables.taps]\nrenamed_from = \"clicks\"");
    assert_eq!(sandbox.json("publish --prune")["pruned"], json!([]));

    // It serves the bundle that was fitted before the rename.
    let server = sandbox.serve("");
    push(&old, "clicks", &old_row(2));
    server.post("/tables/clicks/rows", &old_row(4));
    server.post("/tables/taps/rows", &old_row(8));
    assert_everywhere(&sandbox, &server, "x.total", A, json!([15]));
    sandbox.ok("score m labels.csv -o scored.csv");

    rename_table(&sandbox, "taps", "hits");
    sandbox.edit(TOML, "renamed_from = \"clicks\"", "renamed_from = \"taps\"");
    sandbox.fails("publish", &["pushed to `clicks`", "with that one first"]);
    sandbox.edit(TOML, "renamed_from = \"taps\"", "renamed_from = [\"clicks\", \"taps\"]");
    sandbox.ok("publish");
    sandbox.ok("fit m labels.csv");
    push(&old, "clicks", &old_row(16));
    assert_everywhere(&sandbox, &sandbox.serve(""), "x.total", A, json!([31]));
});

on_each_store!(fields_keep_their_rows_under_new_names, |sections| {
    let sandbox = pushed_to(sections);
    sandbox.ok("fit m labels.csv");
    let old = with_old_definitions(&sandbox);

    sandbox.edit(TOML, "amount", "cents");
    let line = "columns.cents = { type = \"int\", renamed_from = \"amount\" }";
    sandbox.fails("publish", &["table `clicks`", line, "--prune"]);
    sandbox.edit(TOML, "columns = { cents = \"int\" }", line);

    sandbox.edit(TOML, "{ user =", "{ person =");
    let line = "keys.person = { type = \"string\", renamed_from = \"user\" }";
    sandbox.fails("publish", &["no `person`", line]);
    sandbox.edit(TOML, "keys = { person = \"string\" }", line);

    sandbox.edit(TOML, "time = \"at\"", "time = \"happened\"");
    let line = "time = { name = \"happened\", renamed_from = \"at\" }";
    sandbox.fails("publish", &["no `happened`", line]);
    sandbox.edit(TOML, "time = \"happened\"", line);
    sandbox.ok("publish");

    let server = sandbox.serve("");
    push(&sandbox, "clicks", &format!("person,happened,cents\na,{},2\n", ago(60)));
    let of_old_producer = json!({ "instances": [{ "user": "a", "at": ago(30), "amount": 4 }] });
    server.post("/tables/clicks/rows", &of_old_producer.to_string());
    push(&old, "clicks", &old_row(8));
    assert_everywhere(&sandbox, &server, "x.total", A, json!([15]));
    sandbox.ok("fit m labels.csv");
    sandbox.ok("publish");
    assert_everywhere(&sandbox, &sandbox.serve(""), "x.total", A, json!([15]));
});

on_each_store!(prune_sets_unread_rows_aside_and_loses_none, |sections| {
    let sandbox = pushed_to(sections);
    rename_table(&sandbox, "clicks", "taps");
    assert_eq!(sandbox.json("publish --prune")["pruned"], json!(["clicks"]));
    sandbox.ok("publish");
    assert_eq!(total(&sandbox), "");
    rename_table(&sandbox, "taps", "clicks");
    assert_eq!(total(&sandbox), "1");

    sandbox.edit(TOML, "amount", "cents");
    sandbox.ok("publish --prune");
    sandbox.ok("publish");
    assert_eq!(total(&sandbox), "");
    sandbox.edit(TOML, "cents", "amount");
    assert_eq!(total(&sandbox), "1");

    sandbox.edit(TOML, "{ user =", "{ person =");
    let said = sandbox.run("publish --prune").stderr;
    assert_mentions(&said, &["moved 1 pushed row", ".pruned/clicks"]);
    sandbox.ok("publish");
    push(&sandbox, "clicks", &format!("person,at,amount\na,{},2\n", ago(60)));
    assert_everywhere(&sandbox, &sandbox.serve(""), "x.total", A, json!([2]));

    let folder = said.lines().find_map(|line| line.split_once("read, to ")).unwrap().1;
    let renamed = "person = { type = \"string\", renamed_from = \"user\" }";
    sandbox.edit(TOML, "person = \"string\"", renamed);
    sandbox.ok(&format!("push clicks {folder} --backfill"));
    assert_eq!(total(&sandbox), "3");
});

#[test]
fn a_column_that_is_dropped_a_publish_before_another_is_added_is_no_rename() {
    let sandbox = pushed_to("");
    sandbox.edit(TOML, "{ amount = \"int\" }", "{ amount = \"int\", note = \"string\" }");
    sandbox.ok("publish");
    push(&sandbox, "clicks", &format!("user,at,amount,note\na,{},2,hi\n", ago(60)));
    sandbox.edit(TOML, ", note = \"string\"", "");
    sandbox.ok("publish");
    sandbox.edit(TOML, "{ amount = \"int\" }", "{ amount = \"int\", tag = \"string\" }");
    sandbox.ok("publish");
    assert_eq!(total(&sandbox), "3");
}

#[test]
fn an_earlier_name_has_one_meaning() {
    let sandbox = Sandbox::new(PROJECT);
    let other = "[tables.b]\nkeys = { k = \"int\" }\ntime = \"at\"\n";
    let column =
        |name, was| format!("columns.{name} = {{ type = 'int', renamed_from = '{was}' }}\n");
    for (more, words) in [
        ("renamed_from = 'clicks'", "there is still a table of that name"),
        ("renamed_from = '../x'", "can't be a name"),
        ("renamed_from = 1", "a name, or a list of names"),
        (&column("v", "k"), "still a column of that name"),
        (&(column("v", "u") + &column("w", "u")), "renamed from `u`, and so is `v`"),
    ] {
        sandbox.write(TOML, format!("{PROJECT}{other}{more}\n"));
        sandbox.fails("check", &[words, "skewless.toml:"]);
    }
}

#[test]
fn snapshots_are_kept_through_renames() {
    let sandbox = Sandbox::new(
        r#"
[tables.clicks]
sql = "SELECT 'a' AS who, extract(day FROM $as_of) AS amount, 0 AS other"
every = "1d"
delay = "0s"
keys = { who = "string" }
columns = { amount = "int", other = "int" }

[models.m]
request = { who = "string", t = "timestamp" }
time = "t"
lookups.x = { table = "clicks" }
features = ["x.amount"]
"#,
    );
    sandbox.ok("backfill clicks --from 2024-01-01 --to 2024-01-03");
    rename_table(&sandbox, "clicks", "daily");
    sandbox.edit(TOML, "every =", "renamed_from = \"clicks\"\nevery =");
    sandbox.edit(TOML, "amount = \"int\"", "total = { type = \"int\", renamed_from = \"amount\" }");
    sandbox.edit(TOML, "x.amount", "x.total");
    assert_eq!(in_history(&sandbox, "x.total", A, "2024-01-02T12:00:00Z"), ["2"]);
}
