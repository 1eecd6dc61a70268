//! `list`, `lineage`, deprecation, and what `check` says of a project's upkeep.

use serde_json::{Value, json};

use crate::support::{Sandbox, assert_mentions};

const PROJECT: &str = r#"
[files.orders]
source = "orders.csv"
owner = "shop@example.com"
columns = { buyer = "int", amount = "float", weight = "float", note = "string" }

[files.forgotten]
source = "orders.csv"
owner = "shop@example.com"

[tables.spend]
sql = "SELECT buyer, sum(ln(amount)) AS total, max(weight) AS heaviest FROM orders GROUP BY buyer"
owner = "growth@example.com"
tags = ["Money"]
keys = { buyer = "int" }
columns = { total = "float", heaviest = { type = "float", description = "The heaviest parcel, in kg" } }

[tables.people]
source = "people.csv"
keys = { person = "int" }
columns = { account = "int", age = { type = "int", deprecated = "use `born`" }, born = "int" }
derive.decades = "age / 10"

[models.m]
owner = "growth@example.com"
request = { person = "int" }
label = "y"
features = ["root", "who.decades"]
lookups.who = { table = "people" }
lookups.bought = { table = "spend", on = { buyer = "who.account" } }
derive.root = "sqrt(bought.total)"
"#;

fn project() -> Sandbox {
    Sandbox::new(PROJECT)
        .with("orders.csv", "buyer,amount,weight,note\n7,10,1,a\n")
        .with("people.csv", "person,account,age,born\n1,7,30,1994\n")
        .with("rows.csv", "person,y\n1,0\n1,1\n1,0\n1,1\n1,1\n")
}

fn names(list: &Value) -> Vec<&str> {
    list.as_array().unwrap().iter().map(|entry| entry["name"].as_str().unwrap()).collect()
}

/// The names on one side of something's lineage.
fn reached(sandbox: &Sandbox, name: &str, side: &str) -> String {
    let lineage = sandbox.json(&format!("lineage {name}"));
    let name_of = |id: &Value| lineage["nodes"][id.as_str().unwrap()]["name"].as_str().unwrap();
    let mut names: Vec<_> = lineage[side].as_array().unwrap().iter().map(name_of).collect();
    names.sort();
    names.join(" ")
}

#[test]
fn a_search_covers_names_descriptions_tags_and_owners() {
    let sandbox = project();
    let found = |words: &str| {
        let found = sandbox.json(&format!("list {words}"));
        ["tables", "files", "models", "functions"].map(|kind| names(&found[kind]).join(" "))
    };
    assert_eq!(found("money"), ["spend", "", "", ""]);
    assert_eq!(found("GROWTH@"), ["spend", "", "m", ""]);
    assert_eq!(found("shop forgot"), ["", "forgotten", "", ""]);
    assert_eq!(found("parcel money"), ["spend", "", "", ""]);
    assert_eq!(found("deprecated"), ["people", "", "", ""]);
    assert_eq!(found("haversine_km"), ["", "", "", "haversine_km"]);
    let shown = sandbox.ok("list parcel");
    assert!(shown.contains("spend.heaviest") && !shown.contains("spend.total"), "{shown}");
    assert_eq!(sandbox.ok("list parcel shop"), "Nothing matches.\n");
}

#[test]
fn lineage_goes_by_column_both_ways() {
    let sandbox = project();
    let side = |name, side| reached(&sandbox, name, side);
    assert_eq!(side("orders.amount", "downstream"), "m m.bought.total m.root spend.total");
    assert_eq!(side("orders.weight", "downstream"), "spend.heaviest");
    assert_eq!(side("ln", "downstream"), "m m.bought.total m.root spend.total");
    assert_eq!(side("people.age", "downstream"), "m m.who.decades people.decades");
    assert_eq!(side("people.born", "downstream"), "");
    assert_eq!(side("spend.heaviest", "upstream"), "orders orders.buyer orders.csv orders.weight");
    let behind = "ln m.bought.total m.person m.who.account orders orders.amount orders.buyer orders.csv people people.account people.csv people.person spend spend.buyer spend.total sqrt";
    assert_eq!(side("root", "upstream"), behind);
    sandbox.fails("lineage spend.totl", &["`spend.total`"]);

    // The fitted bundle still reads what its definition no longer does.
    sandbox.ok("fit m rows.csv");
    sandbox.edit("skewless.toml", ", \"who.decades\"", "");
    assert_eq!(side("people.age", "downstream"), "m m.who.decades people.decades");
}

#[test]
fn check_reports_what_is_unowned_unused_or_changed() {
    let sandbox = project();
    let checked = sandbox.json("check");
    assert_eq!(checked["unowned"], json!(["table `people`"]));
    assert_eq!(
        checked["unused"],
        json!(["file `forgotten`", "column `people.born`", "column `spend.heaviest`"])
    );
    let changed = || {
        sandbox.json("check")["tables"]
            .as_array()
            .unwrap()
            .iter()
            .map(|table| table["has_changed"].clone())
            .collect::<Value>()
    };
    assert_eq!(changed(), json!([null, null]));
    sandbox.ok("publish");
    // Another spelling, and a column that nothing reads, are no change.
    sandbox.write("orders.csv", "note,buyer,amount,weight\nb,7,10.0,1\n");
    assert_eq!(changed(), json!([false, false]));
    sandbox.edit("orders.csv", "10.0", "10.5");
    assert_eq!(changed(), json!([false, true]));
    assert_mentions(
        &sandbox.run("check").stderr,
        &["table `spend` has changed since its last `publish`"],
    );
}

#[test]
fn a_deprecated_column_warns_all_who_rest_on_it() {
    let sandbox = project();
    for command in
        ["dataset m rows.csv -o out.csv", "fit m rows.csv", "score m rows.csv -o out.csv"]
    {
        assert_mentions(
            &sandbox.run(command).stderr,
            &["model `m` reads `people.age`, which is deprecated: use `born`"],
        );
    }
    sandbox.ok("publish");
    let server = sandbox.serve("");
    let reply = server.ask("/invocations", &[], Some(r#"{"instances": [{"person": 1}]}"#));
    assert_eq!(reply.headers()["skewless-deprecated"], "people.age");
    server.stop();
    let warning = "`people.age` is deprecated (use `born`), and is still read by model `m`, caller `anonymous`";
    assert_eq!(sandbox.json("check")["warnings"], json!([warning]));

    sandbox.edit("skewless.toml", "who.decades", "who.born");
    assert!(!sandbox.run("fit m rows.csv").stderr.contains("deprecated"));
    assert_eq!(sandbox.json("check")["warnings"], json!([]));
}

const WITH_A_VIEW: &str = r#"
[tables.payments]
keys = { card = "int" }
time = "at"
where = "is_real"
columns.shop = "int"
columns.is_real = "bool"
columns.note = "string"
columns.cents = { type = "int", description = "Before tax", deprecated = "use `gross`" }
derive.euros = "cents / 100"

[tables.by_shop]
from = "payments"
keys = { shop = "int" }
derive.root = "sqrt(euros)"
windows.total = { sum = "root", over = "1h" }

[models.m]
request = { shop = "int", t = "timestamp" }
time = "t"
lookups.x = { table = "by_shop" }
features = ["x.total"]
"#;

#[test]
fn a_view_is_listed_with_its_parent_and_what_it_inherits() {
    let sandbox = Sandbox::new(WITH_A_VIEW);
    let view = sandbox.json("list")["tables"][0].take();
    assert_eq!([&view["name"], &view["from"], &view["time"]], ["by_shop", "payments", "at"]);
    let details = view["details"].as_object().unwrap();
    let own = details.iter().filter(|(_, column)| column["inherited"] == false);
    assert_eq!(own.map(|(name, _)| name).collect::<Vec<_>>(), ["root", "total"]);
    assert_eq!(details["card"]["type"], "int");
    assert_eq!(details["euros"]["formula"], "cents / 100");

    let shown = sandbox.ok("list");
    let line = shown.lines().find(|line| line.starts_with("by_shop")).unwrap();
    assert_eq!(Vec::from_iter(line.split_whitespace()), ["by_shop", "shop", "at", "payments"]);
    assert_eq!(names(&sandbox.json("list payments")["tables"]), ["by_shop", "payments"]);
    assert_mentions(&sandbox.ok("list tax"), &["by_shop.cents", "payments.cents"]);
}

#[test]
fn lineage_runs_from_a_parents_columns_through_its_view() {
    let sandbox = Sandbox::new(WITH_A_VIEW).with("rows.csv", "shop,t\n1,2024-01-01T00:00:00Z\n");
    let readers = |name| reached(&sandbox, name, "downstream");
    assert_eq!(
        readers("payments.cents"),
        "by_shop.cents by_shop.euros by_shop.root by_shop.total m m.x.total payments.euros"
    );
    assert_eq!(readers("payments.is_real"), "by_shop by_shop.is_real m m.x.total payments");
    assert_eq!(readers("payments.shop"), "by_shop by_shop.shop m m.x.total");
    assert_eq!(readers("payments.note"), "by_shop.note");

    let checked = sandbox.json("check");
    assert_eq!(checked["unused"], json!(["column `payments.note`"]));
    assert_mentions(checked["warnings"][0].as_str().unwrap(), &["`payments.cents`", "model `m`"]);
    assert_mentions(
        &sandbox.run("dataset m rows.csv -o out.csv").stderr,
        &["model `m` reads `payments.cents`, which is deprecated"],
    );
}
