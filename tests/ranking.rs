//! What real-time models need: lists, averaged lookups, a shared context, overrides and ranking.

use serde_json::json;

use crate::support::{Sandbox, csv_of, guest};

const PROJECT: &str = r#"
[tables.items]
source = "items.csv"
keys = { item = "int" }
columns = { price = "float", sale = "bool", vector = "float[]", tags = "string[]" }

[models.m]
request = { item = "int", viewed = "int[]" }
lookups.it = { table = "items" }
lookups.seen = { table = "items", on = { item = "viewed" }, reduce = "avg" }
derive.like = "dot(it.vector, seen.vector)"
derive.dearer = "it.price - seen.price"
overridable = ["it.price"]
features = ["seen.price", "seen.sale", "seen.vector", "like", "dearer", "it.price", "it.tags"]
"#;
const ITEMS: &str = "item,price,sale,vector,tags\n1,10,true,\"[1,0]\",\"[\"\"a\"\",\"\"b,c\"\"]\"\n2,20,false,\"[0,3]\",[]\n3,,false,,\n4,1,true,[1],\n";

fn project() -> Sandbox {
    let sandbox = Sandbox::new(PROJECT).with("items.csv", ITEMS);
    sandbox.ok("publish");
    sandbox
}

#[test]
fn a_list_of_keys_gives_the_mean_over_the_rows_found() {
    let rows = "item,viewed\n1,\"[1,2,3,9,null]\"\n2,\"[2,2,2,1]\"\n3,[9]\n1,[]\n1,\n";
    let sandbox = project().with("rows.csv", rows);
    sandbox.ok("dataset m rows.csv -o out.csv");
    let expected = [
        ("seen.price", ["15.0", "17.5", "", "", ""]),
        ("seen.sale", ["0.3333333333333333", "0.25", "", "", ""]),
        ("seen.vector", ["[0.5,1.5]", "[0.25,2.25]", "", "", ""]),
        ("like", ["0.5", "6.75", "", "", ""]),
        ("it.tags", [r#"["a","b,c"]"#, "[]", "", r#"["a","b,c"]"#, r#"["a","b,c"]"#]),
    ];
    let server = sandbox.serve("");
    for (feature, values) in expected {
        assert_eq!(sandbox.column("out.csv", feature), values);
        assert_eq!(
            Vec::from_iter(server.features("m", rows).iter().map(|row| &row[feature])),
            values
        );
    }
    let outcomes = server.post("/features/m", rows)["lookups"].take();
    assert_eq!(
        [&outcomes[0]["seen"], &outcomes[2]["seen"], &outcomes[4]["seen"]],
        ["found", "missing", "missing"]
    );
    server.refuses(
        "/features/m",
        "item,viewed\n1,[1]\n1,\"[1,4]\"\n",
        422,
        &["row 2", "`seen.vector`", "different lengths"],
    );
}

#[test]
fn a_value_in_the_request_overrides_the_lookup_and_what_is_derived_from_it() {
    let rows = "item,viewed,it.price\n1,[2],\n1,[2],26\n9,[2],5\n";
    let sandbox = project().with("rows.csv", rows);
    sandbox.ok("dataset m rows.csv -o out.csv");
    assert_eq!(sandbox.column("out.csv", "it.price"), ["10.0", "26.0", "5.0"]);
    assert_eq!(sandbox.column("out.csv", "dearer"), ["-10.0", "6.0", "-15.0"]);
    let body = json!({ "inputs": [{ "item": 1, "viewed": [2], "it.price": 26, "seen.price": 0 }] });
    assert_eq!(sandbox.serve("").features("m", &body.to_string())[0]["dearer"], "6.0");
}

#[test]
fn a_context_means_what_repeating_it_in_each_row_would() {
    let sandbox = project();
    let server = sandbox.serve("");
    let shared = server
        .post("/features/m", r#"{"inputs": {"item": [2, 1, 9]}, "context": {"viewed": [1, 2]}}"#);
    assert_eq!(
        shared,
        server.post("/features/m", "item,viewed\n2,\"[1,2]\"\n1,\"[1,2]\"\n9,\"[1,2]\"\n")
    );
    let clash = r#"{"context": {"item": 1, "viewed": []}, "inputs": [{"item": 2}]}"#;
    server.refuses("/features/m", clash, 400, &["`item` is in `context`"]);
}

#[test]
fn what_depends_on_the_context_alone_is_computed_once() {
    // This impure function counts the rows that it is called for.
    let project = "[transforms]\nbad = 'bad.wasm'\n[models.m]\nrequest = { user = 'int', item = 'int' }\n\
        derive.calls = 'call_counter(user)'\nfeatures = ['calls', 'item']";
    let sandbox = Sandbox::new(project).with("bad.wasm", guest("misbehaving"));
    let server = sandbox.serve("");
    let body = json!({ "context": { "user": 0 }, "inputs": { "item": Vec::from_iter(0..500) } })
        .to_string();
    let calls = |body: &str| server.features("m", body)[499]["calls"].parse::<i64>().unwrap();
    let first = calls(&body);
    assert!(first <= 1 && calls(&body) <= first + 1);
    assert!(calls(&csv_of("user,item", 500, |_| "0,0".into())) >= 499);
}

#[test]
fn lambdarank_learns_the_order_within_groups_that_are_scattered_through_the_file() {
    let project = "[models.m]\nrequest = { quality = 'float' }\nlabel = 'grade'\ngroup = 'search'\nfeatures = ['quality']\n\
        lightgbm = { objective = 'lambdarank', early_stopping_round = 0, num_iterations = 20 }";
    let rows = csv_of("search,quality,grade", 600, |row| {
        format!("s{},{},{}", row % 150, row / 150, row / 150)
    });
    let sandbox = Sandbox::new(project).with("rows.csv", rows);
    let fitted = sandbox.json("fit m rows.csv");
    assert_eq!((&fitted["held_out"], &fitted["metrics"]["ndcg@10"]), (&json!(120), &json!(1.0)));
    let reply = sandbox.serve("").post(
        "/invocations",
        r#"{"inputs": {"quality": [0, 1, 2, 3]}, "params": {"features": true}}"#,
    );
    let scores: Vec<f64> = serde_json::from_value(reply["predictions"].clone()).unwrap();
    assert!(scores.is_sorted_by(|a, b| a < b), "{scores:?}");
    assert_eq!(
        (&reply["features"][3], &reply["lookups"][3]),
        (&json!({ "quality": 3.0 }), &json!({}))
    );
}
