//! `params.explain` against LightGBM's `pred_contrib`, and the OpenAPI document against real replies.

use serde_json::{Value, json};
use skewless_train::Booster;

use crate::support::{Sandbox, Server, bundle_file, csv_of};

const PROJECT: &str = r#"
[tables.clicks]
keys = { user = "int" }
time = "at"
columns = { items = "int[]" }

[models.binary]
request = { x = "float?", "the city" = "string" }
label = "bought"
features = ["the city", "x"]
lightgbm = { num_iterations = 8 }

[models.classes]
use = ["binary"]
label = "size"
features = ["the city", "x"]
lightgbm = { num_iterations = 8 }

[models.linear]
use = ["binary"]
label = "bought"
features = ["x"]
lightgbm = { num_iterations = 2, linear_tree = true }

[models.unfitted]
use = ["binary"]
features = ["x"]
"#;

fn serve(fitted: &[&str]) -> (Sandbox, Server) {
    let rows = csv_of("x,the city,bought,size", 900, |row| {
        let (x, city) = (row % 10, row % 3);
        let size = ["large", "medium", "small"][(x + city) / 4];
        format!("{x},{},{},{size}", ["bern", "oslo", "rome"][city], x + 2 * city > 6)
    });
    let sandbox = Sandbox::new(PROJECT).with("rows.csv", rows);
    for model in fitted {
        sandbox.ok(&format!("fit {model} rows.csv"));
    }
    let server = sandbox.serve("");
    (sandbox, server)
}

fn request(copies: usize) -> String {
    let rows = [json!([7, "oslo"]), json!([null, "rome"]), json!([1, "unseen"])];
    let data: Vec<_> = rows.iter().cycle().take(3 * copies).collect();
    let split = json!({ "columns": ["x", "the city"], "data": data });
    json!({ "dataframe_split": split, "params": { "explain": true } }).to_string()
}

#[test]
fn contributions_are_lightgbms_under_the_models_names() {
    let (sandbox, server) = serve(&["binary", "classes"]);
    for (model, classes) in [("binary", &[][..]), ("classes", &["large", "medium", "small"])] {
        let text =
            bundle_file(&sandbox.path(&format!(".skewless/models/{model}.skw")), "model.txt");
        let encoded = [1.0, 2.0, f64::NAN, 7.0, f64::NAN, 1.0];
        let expected = Booster::from_text(&text).unwrap().contributions(&encoded, 3, 1).unwrap();
        assert!(expected.chunks(3).any(|parts| parts[0] != 0.0 && parts[1] != 0.0));
        // The second is more than one run of the executor.
        for copies in [1, 700] {
            let reply = server.post(&format!("/models/{model}/invocations"), &request(copies));
            assert_eq!(reply["predictions"].as_array().unwrap().len(), 3 * copies);
            let rows = reply["contributions"].as_array().unwrap().iter();
            let explained: Vec<&Value> = match classes {
                [] => rows.collect(),
                _ => rows.flat_map(|row| row.as_array().unwrap()).collect(),
            };
            assert_eq!(3 * explained.len(), copies * expected.len());
            for (index, (ours, theirs)) in
                explained.iter().zip(expected.chunks(3).cycle()).enumerate()
            {
                assert_eq!(ours["class"].as_str(), classes.get(index % 3).copied());
                let parts = [&ours["features"]["the city"], &ours["features"]["x"], &ours["base"]];
                for (part, theirs) in parts.iter().zip(theirs) {
                    assert!((part.as_f64().unwrap() - theirs).abs() < 1e-12, "{ours}: {theirs}");
                }
            }
        }
    }
    let reply = server.post("/features/binary", &request(1));
    assert_eq!(keys(&reply), ["features", "lookups", "contributions"]);
}

#[test]
fn what_cannot_be_explained_says_why() {
    let (_sandbox, server) = serve(&["linear"]);
    server.refuses("/invocations", &request(1), 422, &["can't explain", "linear trees"]);
    server.refuses("/features/unfitted", &request(1), 404, &["not been fitted"]);
    let body = r#"{"inputs": [], "params": {"explain": 1}}"#;
    server.refuses("/invocations", body, 400, &["`params.explain` must be true or false"]);
}

fn keys(object: &Value) -> Vec<&str> {
    object.as_object().unwrap().keys().map(String::as_str).collect()
}

#[test]
fn the_openapi_document_has_each_model_and_table_as_defined() {
    let (_sandbox, server) = serve(&["classes"]);
    let text = server.get("/openapi.json").1;
    let document: Value = serde_json::from_str(&text).unwrap();
    for target in text.split(r##""$ref":"#"##).skip(1).map(|rest| rest.split('"').next().unwrap()) {
        assert!(document.pointer(target).is_some(), "{target}");
    }
    let paths = &document["paths"];
    let mut posts = keys(paths);
    posts.retain(|path| paths[path]["post"].is_object());
    assert_eq!(
        posts.join(" "),
        "/features/binary /invocations /models/classes/invocations /features/classes \
         /features/linear /features/unfitted /tables/clicks/rows"
    );
    assert_eq!(keys(&paths["/invocations"]["post"]["requestBody"]["content"]).len(), 4);

    let schemas = &document["components"]["schemas"];
    let items = &schemas["table.clicks.row"]["properties"]["items"];
    assert_eq!(items["items"]["type"], json!(["integer", "null"]));
    let without_context = &schemas["model.classes.request"]["else"]["properties"];
    assert_eq!(without_context["instances"]["items"]["required"], json!(["the city"]));
    let described = &schemas["model.classes.predict"]["properties"];
    assert_eq!(described["predictions"]["items"]["minItems"], 3);
    let (explained, reply) =
        (&described["contributions"]["items"]["items"], server.post("/invocations", &request(1)));
    assert_eq!(explained["required"], json!(keys(&reply["contributions"][0][0])));
    assert_eq!(explained["properties"]["features"]["required"], json!(["the city", "x"]));
}
