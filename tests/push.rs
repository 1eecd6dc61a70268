//! Pushes, and the history that they become.

use serde_json::json;

use crate::support::{Sandbox, Server, csv_of, eventually, instant};

const PROJECT: &str = r#"
[tables.clicks]
keys = { user = "int" }
time = "at"
columns = { price = "float", count = "int" }
where = "price > 0"
derive.cents = "count * 100"
windows.n = { count = "*", over = "1h" }

[models.m]
request = { user = "int", t = "timestamp" }
time = "t"
label = "y"
lookups.c = { table = "clicks" }
features = ["c.n", "c.cents"]
"#;
const HEADER: &str = "user,at,price,count";

fn published() -> Sandbox {
    let sandbox = Sandbox::new(PROJECT);
    sandbox.ok("publish");
    sandbox
}

fn from_history(sandbox: &Sandbox, rows: &str, feature: &str) -> Vec<String> {
    sandbox.write("rows.csv", rows);
    sandbox.ok("dataset m rows.csv -o out.csv");
    sandbox.column("out.csv", feature)
}

#[test]
fn a_live_push_counts_from_its_arrival_online_and_in_history() {
    let sandbox = published();
    let (server, before) = (sandbox.serve(""), jiff::Timestamp::now());
    let at = before - jiff::SignedDuration::from_mins(5);
    let rows = json!([
        { "user": 1, "at": at.to_string(), "price": 2.5, "count": 3 },
        { "user": 1, "at": at.to_string(), "price": 0, "count": i64::MAX },
        { "user": null, "at": at.to_string(), "price": 1, "count": 1 },
    ]);
    let reply =
        server.post("/tables/clicks/rows", &json!({ "dataframe_records": rows }).to_string());
    assert_eq!(
        reply,
        json!({ "rows": 3, "filtered": 1, "skipped": 1, "duplicates": 0, "revised": 0, "deleted": 0 })
    );
    assert_eq!(server.features("m", "user\n1\n")[0]["c.cents"], "300");
    let around = format!("user,t\n1,{before}\n1,{}\n", jiff::Timestamp::now());
    assert_eq!(from_history(&sandbox, &around, "c.n"), ["0", "1"]);
    assert_eq!(
        Vec::from_iter(server.features("m", &around).iter().map(|row| &row["c.n"])),
        ["0", "1"]
    );
}

#[test]
fn one_bad_row_refuses_the_whole_push() {
    let sandbox = published();
    let server = sandbox.serve("");
    let with = |bad: &str| format!("{HEADER}\n1,{},1,1\n1,{bad}\n", instant(5));
    server.refuses(
        "/tables/clicks/rows?backfill=true",
        &with("2024-01-01T00:00:09Z,cheap,1"),
        400,
        &["row 2", "`cheap`"],
    );
    server.refuses(
        "/tables/clicks/rows?backfill=true",
        &with("2024-01-01T00:00:09Z,1,9223372036854775807"),
        422,
        &["row 2", "`cents`"],
    );
    server.refuses(
        "/tables/clicks/rows?backfill=true",
        &with("2024-01-01,1,1"),
        400,
        &["bare dates"],
    );
    server.refuses(
        "/tables/clicks/rows?backfil=true",
        &with("2024-01-01T00:00:09Z,1,1"),
        400,
        &["backfil=true"],
    );
    server.refuses("/tables/click/rows", HEADER, 404, &["`clicks`"]);
    sandbox.write("bad.csv", with("2024-01-01T00:00:09Z,1,1.5"));
    sandbox.fails("push clicks bad.csv --backfill", &["bad.csv, row 2", "`1.5`"]);
    let rows = format!("user,t\n1,{}\n", instant(60));
    assert_eq!(server.features("m", &rows)[0]["c.n"], "0");
    assert_eq!(from_history(&sandbox, &rows, "c.n"), ["0"]);
}

#[test]
fn pushes_that_are_written_together_each_keep_their_own_outcome() {
    let sandbox = published();
    let server = &sandbox.serve("");
    std::thread::scope(|scope| {
        for client in 0..12 {
            scope.spawn(move || {
                for push in 0..10 {
                    let count = if (client + push) % 4 == 0 { i64::MAX } else { 1 };
                    let rows = csv_of(HEADER, client + 1, |row| {
                        format!("{client},{},{row},{count}", instant(push))
                    });
                    let (status, reply) =
                        server.send(&format!("/tables/clicks/rows?backfill={}", push % 2), &rows);
                    match count {
                        i64::MAX if client > 0 => assert_eq!(status, 422),
                        _ => assert_eq!(
                            reply,
                            json!({ "rows": client + 1, "filtered": 1, "skipped": 0, "duplicates": 0, "revised": 0, "deleted": 0 })
                        ),
                    }
                }
            });
        }
    });
    // The odd pushes were backfills, so they alone were known at the time.
    let kept = |client: usize| {
        (1..10).step_by(2).filter(|push| !(client + push).is_multiple_of(4)).count()
    };
    let expected: Vec<_> = (0..12).map(|client| (client * kept(client)).to_string()).collect();
    let rows = csv_of("user,t", 12, |client| format!("{client},{}", instant(60)));
    assert_eq!(from_history(&sandbox, &rows, "c.n"), expected);
    assert_eq!(
        Vec::from_iter(server.features("m", &rows).into_iter().map(|row| row["c.n"].clone())),
        expected
    );
}

#[test]
fn a_push_needs_a_published_table_with_a_time() {
    let sandbox = Sandbox::new(&format!(
        "{PROJECT}[tables.fixed]\nsource = 'a.csv'\nkeys = {{ user = 'int' }}"
    ))
    .with("a.csv", HEADER);
    sandbox.fails("push clicks a.csv", &["`clicks`", "skewless publish"]);
    sandbox.fails("push fixed a.csv", &["`fixed` has no `time`"]);
    sandbox.ok("publish");
    sandbox.ok("push clicks a.csv");
}

fn without_checksum(name: &str) -> String {
    name.split('.').filter(|part| !part.starts_with('c')).collect::<Vec<_>>().join(".")
}

/// The file of the push log of `clicks` whose name starts so.
pub fn log_file(sandbox: &Sandbox, start: &str) -> std::path::PathBuf {
    let mut files = sandbox.path(".skewless/history/clicks").read_dir().unwrap().flatten();
    files.find(|file| file.file_name().to_str().unwrap().starts_with(start)).unwrap().path()
}

#[test]
fn a_changed_definition_applies_to_old_pushes_through_compaction() {
    let sandbox = published();
    let push = |header: &str, row: &str| {
        sandbox.write("push.csv", format!("{header}\n1,{},{row}\n", instant(5)));
        sandbox.ok("push clicks push.csv --backfill");
    };
    (0..20).for_each(|_| push(HEADER, "0,1"));
    sandbox.edit(
        "skewless.toml",
        "count = \"int\" }\nwhere = \"price > 0\"",
        "count = \"int\", page = \"string\" }",
    );
    sandbox.edit(
        "skewless.toml",
        "[models.m]",
        "windows.pages = { count = \"page\", over = \"1h\" }\n[models.m]",
    );
    sandbox.edit("skewless.toml", "\"c.n\",", "\"c.n\", \"c.pages\",");
    sandbox.ok("publish");
    (0..15).for_each(|_| push(&format!("{HEADER},page"), "1,1,home"));
    let files = sandbox
        .path(".skewless/history/clicks")
        .read_dir()
        .unwrap()
        .map(|file| file.unwrap().file_name().into_string().unwrap());
    let mut files: Vec<_> = files
        .filter(|name| !name.starts_with('.'))
        .map(|name| without_checksum(&name).replace("0000000000", ""))
        .collect();
    files.sort();
    assert_eq!(files, ["01-20.parquet", "21-32.parquet", "33.arrow", "34.arrow", "35.arrow"]);
    let rows = format!("user,t\n1,{}\n", instant(60));
    assert_eq!(
        [from_history(&sandbox, &rows, "c.n"), from_history(&sandbox, &rows, "c.pages")],
        [["35"], ["15"]]
    );
    assert_eq!(sandbox.serve("").features("m", &rows)[0]["c.pages"], "15");

    std::fs::remove_file(log_file(&sandbox, "000000000033")).unwrap();
    sandbox.fails("dataset m rows.csv -o out.csv", &["lost the file that holds push 33"]);
}

#[test]
fn the_online_table_is_trimmed_but_keeps_what_a_fitted_bundle_needs() {
    let sandbox = Sandbox::new(
        &PROJECT
            .replace("\"1h\"", "\"10h\"")
            .replace("time = \"at\"", "time = \"at\"\nkeep = \"1h\""),
    );
    sandbox.write("train.csv", csv_of("user,t,y", 10, |row| format!("1,{},{row}", instant(row))));
    sandbox.ok("fit m train.csv");
    sandbox.edit("skewless.toml", "\"10h\"", "\"1m\"");
    sandbox.ok("publish");
    let server = sandbox.serve("");
    let quiet = format!("2,{},1,7\n", instant(1));
    server.post(
        "/tables/clicks/rows?backfill=true",
        &(csv_of(HEADER, 6000, |minute| format!("1,{},1,1", instant(60 * minute))) + &quiet),
    );
    let at = |user: usize, hour: usize| format!("user,t\n{user},{}\n", instant(3600 * hour));
    eventually("old rows are dropped", || server.send("/features/m", &at(1, 50)).0 == 422);
    assert_eq!(server.features("m", &at(1, 99))[0]["c.n"], "600");
    assert_eq!(server.features("m", &at(2, 99))[0]["c.cents"], "700");
    assert_eq!(from_history(&sandbox, &at(1, 50), "c.n"), ["1"]);
}

/// A server that started with `keep` set to this, and whose project has changed `meanwhile`. It has
/// been pushed 100 hours of clicks, and has trimmed the first ten hours at least.
fn trimmed_by_an_old_server(keep: &str, meanwhile: impl FnOnce(&Sandbox)) -> (Sandbox, Server) {
    let sandbox = Sandbox::new(&PROJECT.replace("where =", &format!("keep = '{keep}'\nwhere =")));
    sandbox.ok("publish");
    let server = sandbox.serve("");
    meanwhile(&sandbox);
    server.post("/tables/clicks/rows?backfill=true", &a_click_a_minute());
    eventually("old rows are dropped", || server.send("/features/m", &at_hour(10)).0 == 422);
    (sandbox, server)
}

/// For 100 hours.
fn a_click_a_minute() -> String {
    csv_of(HEADER, 6000, |minute| format!("1,{},1,1", instant(60 * minute)))
}

fn at_hour(hour: usize) -> String {
    format!("user,t\n1,{}\n", instant(3600 * hour))
}

#[test]
fn an_old_server_trims_by_the_keep_that_was_last_published() {
    for old in ["1h", "all"] {
        let (_sandbox, server) = trimmed_by_an_old_server(old, |sandbox| {
            sandbox.edit("skewless.toml", &format!("keep = '{old}'"), "keep = '60h'");
            sandbox.ok("publish");
        });
        assert_eq!(server.features("m", &at_hour(40))[0]["c.n"], "60");
        server.refuses("/features/m", &at_hour(39), 422, &["`keep`"]);
    }
}

#[test]
fn an_old_server_keeps_the_rows_of_a_window_that_was_published_after_it_started() {
    let (sandbox, _server) = trimmed_by_an_old_server("1h", |sandbox| {
        sandbox.edit("skewless.toml", "over = \"1h\"", "over = \"50h\"");
        sandbox.ok("publish");
    });
    assert_eq!(sandbox.serve("").features("m", &at_hour(99))[0]["c.n"], "3000");
}

#[test]
fn a_trim_keeps_the_rows_of_a_fitted_model_that_its_own_definitions_lack() {
    let old = PROJECT.replace("where =", "keep = '1h'\nwhere =");
    let new = old.replace("\"1h\"", "\"50h\"").replace("models.m", "models.new");
    let sandbox = Sandbox::new(&new).with("clicks.csv", a_click_a_minute());
    sandbox.write("train.csv", csv_of("user,t,y", 10, |row| format!("1,{},{row}", instant(row))));
    sandbox.ok("fit new train.csv");
    sandbox.write("skewless.toml", old);
    sandbox.ok("publish");
    sandbox.ok("push clicks clicks.csv --backfill");
    sandbox.write("skewless.toml", new);
    let server = sandbox.serve("");
    assert_eq!(server.features("new", &at_hour(99))[0]["c.n"], "3000");
    server.refuses("/features/new", &at_hour(98), 422, &["`keep`"]);
}

#[test]
fn a_longer_window_is_refused_until_a_publish_brings_its_rows() {
    let sandbox = Sandbox::new(&PROJECT.replace("where =", "keep = '1h'\nwhere ="));
    sandbox.ok("publish");
    sandbox.edit("skewless.toml", "over = \"1h\"", "over = \"50h\"");
    sandbox.write("clicks.csv", a_click_a_minute());
    sandbox.ok("push clicks clicks.csv --backfill");
    let server = sandbox.serve("");
    server.refuses("/features/m", &at_hour(99), 503, &["look back 50h", "skewless publish clicks"]);
    sandbox.ok("publish");
    assert_eq!(server.features("m", &at_hour(99))[0]["c.n"], "3000");
}

#[test]
fn a_push_says_if_a_changed_keep_is_not_in_force() {
    let sandbox =
        Sandbox::new(PROJECT).with("click.csv", format!("{HEADER}\n1,{},1,1\n", instant(5)));
    sandbox.ok("publish");
    sandbox.edit("skewless.toml", "where =", "keep = '1h'\nwhere =");
    let said = || sandbox.run("push clicks click.csv").stderr;
    crate::support::assert_mentions(
        &said(),
        &["keep = \"all\"", "keep = \"1h\"", "skewless publish clicks"],
    );
    sandbox.ok("publish");
    assert_eq!(said(), "");
}

#[test]
fn another_history_may_neither_publish_over_pushed_rows_nor_add_to_them() {
    let sandbox = published().with("push.csv", format!("{HEADER}\n1,{},1,1\n", instant(5)));
    sandbox.ok("push clicks push.csv");
    sandbox.write("skewless.toml", format!("{PROJECT}[history]\nurl = 'elsewhere'"));
    for command in ["publish", "publish --force", "push clicks push.csv"] {
        sandbox.fails(command, &["`clicks`", "another history"]);
    }
}

#[test]
fn a_push_that_repeats_a_source_row_with_no_id_counts_once() {
    let sandbox = Sandbox::new(&PROJECT.replace("keys =", "source = 'a.csv'\nkeys ="))
        .with("a.csv", format!("{HEADER}\n1,{},1,1\n", instant(5)));
    sandbox.ok("publish");
    assert_eq!(sandbox.json("push clicks a.csv")["duplicates"], 1);
    assert_eq!(from_history(&sandbox, &format!("user,t\n1,{}\n", instant(6)), "c.n"), ["1"]);
}
