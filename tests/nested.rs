//! Fields that lie inside objects.

use crate::support::Sandbox;

const PROJECT: &str = r#"
[tables.cards]
source = "cards.jsonl"
keys = { card = { type = "int", path = "card.id" } }
time = "at"
columns = { "limits.daily" = "float" }

[models.m]
request = { card = { type = "int", path = "payment.card.id" }, "device.score" = "float?", t = "timestamp" }
time = "t"
lookups.c = { table = "cards" }
derive.twice = "2 * device.score"
features = ["twice", "c.limits.daily"]
"#;

fn project() -> Sandbox {
    let sandbox = Sandbox::new(PROJECT)
        .with("cards.jsonl", r#"{"card": {"id": 7, "brand": "x"}, "at": "2024-01-01T10:00:00Z", "limits": {"daily": 50}}"#);
    sandbox.ok("publish");
    sandbox
}

fn values(features: &[crate::support::Record]) -> Vec<[&str; 2]> {
    features.iter().map(|row| [&*row["twice"], &*row["c.limits.daily"]]).collect()
}

#[test]
fn every_form_of_a_body_binds_them() {
    let (sandbox, row) =
        (project(), r#"{"payment": {"card": {"id": 7}, "more": [{}]}, "device": {"score": 0.25}}"#);
    let server = sandbox.serve("");
    for body in [
        row,
        &format!("[{row}]"),
        &format!(r#"{{"instances": [{row}]}}"#),
        r#"{"payment.card.id": 7, "device.score": 0.25}"#,
        r#"{"payment": {"card.id": 7}, "Device": {"SCORE": 0.25}}"#,
        r#"{"inputs": {"payment": [{"card": {"id": 7}}], "device": {"score": [0.25]}}}"#,
        r#"{"dataframe_split": {"columns": ["payment", "device.score"], "data": [[{"card": {"id": 7}}, 0.25]]}}"#,
        r#"{"context": {"device": {"score": 0.25}}, "instances": [{"payment": {"card": {"id": 7}}}]}"#,
        "payment.card.id,device.score\n7,0.25\n",
    ] {
        assert_eq!(values(&server.features("m", body)), [["0.5", "50.0"]], "{body}");
    }
    assert_eq!(values(&server.features("m", r#"{"payment": null, "device": null}"#)), [["", ""]]);
    // A field of the row that has the same name is something else.
    for body in [
        r#"{"card": 7, "payment": null}"#,
        r#"{"context": {"payment": null}, "instances": [{"card": 7}]}"#,
    ] {
        assert_eq!(values(&server.features("m", body)), [["", ""]], "{body}");
    }
    server.refuses(
        "/features/m",
        r#"{"payment": {"card": {}}}"#,
        400,
        &["`payment.card.id` is missing"],
    );
    server.refuses(
        "/features/m",
        r#"{"payment": null, "device": {"scroe": 1}}"#,
        400,
        &["device.scroe"],
    );

    server.post(
        "/tables/cards/rows?backfill=true",
        r#"{"card": {"id": 7}, "at": "2024-02-01T10:00:00Z", "limits": {"daily": 80}}"#,
    );
    assert_eq!(values(&server.features("m", row)), [["0.5", "80.0"]]);
    let schemas = server.get("/openapi.json").1;
    assert!(schemas.contains(r#""payment":{"#) && schemas.contains(r#""score":{"#), "{schemas}");
}

#[test]
fn files_bind_them_and_keep_them_under_their_paths() {
    let sandbox = project().with(
        "rows.jsonl",
        r#"{"payment": {"card": {"id": 7}}, "device": {"score": 1}, "t": "2024-03-01"}
           {"payment": {"card": {"id": 8}}, "device": null, "t": "2024-03-01"}"#,
    );
    sandbox.ok("dataset m rows.jsonl -o out.csv");
    assert_eq!(values(&sandbox.csv("out.csv")), [["2.0", "50.0"], ["", ""]]);
}

#[test]
fn a_path_names_a_files_column_in_every_way() {
    let sandbox = Sandbox::new(
        "[models.m]\nrequest = { v = { type = 'float', path = 'Betrag' }, c = { type = 'string', path = 'cc' } }\nfeatures = ['v', 'c']",
    )
    .with("parts/cc=fr/a.csv", "Kunde;Betrag\n1;1,500\n2;2,25\n")
    .with("null.jsonl", r#"{"payment": null, "t": "2024-03-01"}"#);
    sandbox.ok("dataset m parts -o out.csv");
    assert_eq!(
        [sandbox.column("out.csv", "v"), sandbox.column("out.csv", "c")],
        [["1.5", "2.25"], ["fr"; 2]]
    );
    let nested = project().with("null.jsonl", sandbox.read("null.jsonl"));
    nested.ok("dataset m null.jsonl -o out.jsonl");
    nested.ok("dataset m out.jsonl -o out.csv");
    assert_eq!(values(&nested.csv("out.csv")), [["", ""]]);
}
