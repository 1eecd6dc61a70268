//! `publish`, and what the online store will and won't answer.

use crate::support::{Sandbox, csv_of, instant};

const PROJECT: &str = r#"
[tables.prices]
source = "prices.csv"
keys = { item = "string" }
time = "at"
columns = { price = "float" }

[models.m]
request = { item = "string", t = "timestamp" }
time = "t"
label = "y"
lookups.x = { table = "prices" }
features = ["x.price"]
"#;

/// The price of `a` is the number of the hour. Rows ask for it a minute later.
fn project() -> Sandbox {
    let prices = csv_of("item,at,price", 48, |hour| format!("a,{},{hour}", instant(3600 * hour)));
    Sandbox::new(PROJECT).with("prices.csv", prices).with(
        "rows.csv",
        csv_of("item,t,y", 48, |hour| format!("a,{},{hour}", instant(3600 * hour + 60))),
    )
}

fn at(hour: usize) -> String {
    format!("item,t\na,{}\n", instant(3600 * hour + 60))
}

#[test]
fn an_unpublished_table_is_an_error_until_a_running_server_sees_it_published() {
    let sandbox = project();
    let server = sandbox.serve("");
    server.refuses("/features/m", &at(5), 503, &["`prices`", "skewless publish"]);
    sandbox.ok("publish");
    assert_eq!(server.features("m", &at(5))[0]["x.price"], "5.0");
    sandbox.edit("prices.csv", ",5\n", ",5.5\n");
    assert_eq!(sandbox.json("publish prices")["tables"][0]["rows"], 48);
    assert_eq!(server.features("m", &at(5))[0]["x.price"], "5.5");
    assert_eq!(sandbox.read(".skewless/.gitignore"), "*\n");
}

#[test]
fn a_failed_publish_leaves_the_table_as_it_was() {
    let sandbox = project();
    sandbox.ok("publish");
    let server = sandbox.serve("");
    sandbox.edit("prices.csv", ",40\n", ",forty\n");
    sandbox.fails("publish", &["prices.csv, row 41"]);
    sandbox.write("prices.csv", "item,at,price\n");
    sandbox.fails("publish", &["empty", "--force"]);
    sandbox.fails("publish price", &["no table `price`", "`prices`"]);
    assert_eq!(server.features("m", &at(5))[0]["x.price"], "5.0");
    sandbox.ok("publish --force");
    assert_eq!(server.post("/features/m", &at(5))["lookups"][0]["x"], "missing");
}

#[test]
fn losing_over_half_of_the_keys_needs_force() {
    let items = |items| csv_of("item,at,price", items, |item| format!("{item},{},7", instant(0)));
    let sandbox = project().with("prices.csv", items(1000));
    sandbox.ok("publish");
    let server = sandbox.serve("");
    sandbox.write("prices.csv", items(499));
    sandbox.fails("publish", &["table `prices`", "from 1,000 keys to 499 keys", "--force"]);
    assert_eq!(server.features("m", "item\n999\n")[0]["x.price"], "7.0");
    sandbox.write("prices.csv", items(500));
    sandbox.ok("publish");
    sandbox.write("prices.csv", items(3));
    assert_eq!(sandbox.json("publish --force")["tables"][0]["keys"], 3);
}

#[test]
fn a_source_that_lost_its_newest_half_needs_force_and_one_that_rolls_on_does_not() {
    let hours = |from: usize, rows| {
        csv_of("item,at,price", rows, |row| format!("a,{},1", instant(3600 * (from + row))))
    };
    let sandbox = project();
    sandbox.ok("publish");
    sandbox.write("prices.csv", hours(0, 23));
    sandbox.fails("publish", &["from 48 rows to 23 rows", "written whole", "--force"]);
    sandbox.write("prices.csv", hours(48, 3));
    assert_eq!(sandbox.json("publish")["tables"][0]["rows"], 3);
}

#[test]
fn a_changed_table_is_also_published_as_its_fitted_model_needs_it() {
    let changes = [
        ("price = \"float\"", "price = \"int\""),
        ("time = \"at\"", "time = \"at\"\ndelay = \"2h\""),
        ("time = \"at\"", "time = \"at\"\nevery = \"1d\""),
        ("time = \"at\"", "time = \"at\"\nwhere = \"price > 7\""),
        ("columns = { price = \"float\" }", "derive.price = \"1.5\""),
    ];
    for (old, new) in changes {
        let sandbox = project();
        sandbox.ok("fit m rows.csv");
        sandbox.ok("publish");
        let server = sandbox.serve("");
        sandbox.edit("skewless.toml", old, new);
        sandbox.ok("publish");
        assert_eq!(server.features("m", &at(5))[0]["x.price"], "5.0");
    }
}

#[test]
fn a_table_that_can_no_longer_match_a_bundle_is_an_error_never_nulls() {
    let sandbox = project();
    sandbox.ok("fit m rows.csv");
    sandbox.ok("publish");
    let server = sandbox.serve("");
    sandbox.edit("skewless.toml", "price = \"float\"", "price = \"string\"");
    sandbox.write("prices.csv", sandbox.read("prices.csv") + &format!("a,{},dear\n", instant(1)));
    sandbox.fails("publish", &["would break the fitted model `m`", "dear", "--force"]);
    server.post("/invocations", &at(5));
    sandbox.ok("publish --force");
    server.refuses("/invocations", &at(5), 503, &["`prices`", "`price` is a string"]);
}

#[test]
fn adding_a_column_breaks_nothing() {
    let sandbox = project();
    sandbox.ok("fit m rows.csv");
    let server = sandbox.serve("");
    sandbox.edit(
        "skewless.toml",
        "columns = {",
        "derive.a = \"price * 2\"\ncolumns = { also = \"int?\",",
    );
    sandbox.ok("publish");
    assert_eq!(server.features("m", &at(5))[0]["x.price"], "5.0");
}

#[test]
fn times_outside_what_is_kept_get_a_422() {
    let sandbox = project();
    sandbox.edit("skewless.toml", "time = \"at\"", "time = \"at\"\nkeep = \"10h\"");
    assert_eq!(sandbox.json("publish")["tables"][0]["rows"], 12);
    let server = sandbox.serve("");
    assert_eq!(server.features("m", &at(37))[0]["x.price"], "37.0");
    server.refuses("/features/m", &at(35), 422, &["row 1", "`prices`", "`keep`"]);
    let in_hours = |hours| {
        format!("item,t\na,{}\n", jiff::Timestamp::now() + jiff::SignedDuration::from_hours(hours))
    };
    assert_eq!(server.features("m", &in_hours(23))[0]["x.price"], "47.0");
    server.refuses("/features/m", &in_hours(25), 422, &["more than a day ahead"]);
    assert_eq!(server.features("m", "item\na\n")[0]["x.price"], "47.0");
}

#[test]
fn keys_may_be_long() {
    let url = |end: usize| format!("https://example.com/{}{end}", "x".repeat(5000));
    let sandbox = project().with(
        "prices.csv",
        csv_of("item,at,price", 3, |end| format!("{},{},{end}", url(end), instant(1))),
    );
    sandbox.ok("publish");
    let served = sandbox.serve("").features("m", &csv_of("item", 4, url));
    assert_eq!(Vec::from_iter(served.iter().map(|row| &row["x.price"])), ["0.0", "1.0", "2.0", ""]);
}
