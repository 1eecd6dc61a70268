//! Whether each model can be answered, as probes and metrics tell it.

use serde_json::Value;

use crate::operations::{request, shop};
use crate::support::{Sandbox, Server, assert_mentions, eventually};

const CLICKS: &str = "[tables.clicks]\nkeys = { user = 'int' }\ntime = 'at'\n";

/// A model that reads a table which is not yet published.
const STARS: &str = r#"
[tables.stars]
keys = { item = "int" }
time = "at"
columns = { stars = "int" }

[models.rated]
request = { item = "int", at = "timestamp" }
time = "at"
features = ["stars.stars"]
lookups.stars.table = "stars"
"#;

fn ready(server: &Server, model: &str) -> (u16, Option<f64>) {
    let metric = server.metric(&format!(r#"model_ready{{model="{model}"}}"#));
    (server.get(&format!("/models/{model}/health")).0, metric)
}

#[test]
fn each_model_has_a_readiness_of_its_own() {
    let sandbox = shop("");
    let draft = "[models.draft]\nrequest = { x = 'int' }\nfeatures = ['z']";
    sandbox.write("skewless.toml", sandbox.read("skewless.toml") + STARS + draft);
    let server = sandbox.serve("");
    assert_eq!(ready(&server, "m"), (200, Some(1.0)));
    assert_eq!(ready(&server, "rated"), (503, Some(0.0)));
    assert_eq!(ready(&server, "draft"), (503, Some(0.0)));
    assert_eq!((ready(&server, "other"), server.get("/health").0), ((404, None), 200));
    assert_mentions(&server.get("/models/rated/health").1, &["`stars`", "publish"]);
    let status: Value = serde_json::from_str(&server.get("/status").1).unwrap();
    assert_mentions(status["unready"]["draft"].as_str().unwrap(), &["`z`"]);
    server.post("/invocations", &request(0..1));

    sandbox.ok("publish stars");
    eventually("it is ready", || ready(&server, "rated") == (200, Some(1.0)));
}

#[test]
fn a_server_is_unhealthy_while_no_model_can_be_answered() {
    let (sandbox, secret) = (Sandbox::new(STARS), "0123456789abcdef");
    let mut command = sandbox.command("serve --listen 127.0.0.1:0");
    command.env("SKEWLESS_TOKENS", format!("me:read:{secret}"));
    let server = Server::start(command);
    for path in ["/health", "/models/rated/health"] {
        let told = server.ask(path, &[("authorization", &format!("Bearer {secret}"))], None);
        let (status, untold) = server.get(path);
        assert_eq!((told.status().as_u16(), status), (503, 503));
        assert!(told.body().contains("`stars`") && !untold.contains("stars"), "{untold}");
    }
    assert_eq!(server.get("/models/other/health"), server.get("/models/rated/health"));
    assert_eq!(server.get("/ping").0, 200);

    sandbox.ok("publish");
    eventually("it is healthy", || server.get("/health").0 == 200);
    assert_eq!(server.get("/models/rated/health").0, 200);
}

#[test]
fn a_server_that_takes_pushes_stays_healthy_as_a_model_is_added() {
    let sandbox = Sandbox::new(CLICKS);
    sandbox.ok("publish");
    let server = sandbox.serve("");
    assert_eq!(server.get("/health").0, 200);
    sandbox.write("skewless.toml", format!("{CLICKS}{STARS}"));
    eventually("the model is known", || ready(&server, "rated").0 == 503);
    assert_eq!(server.get("/health").0, 200);
}

#[test]
fn a_first_bundle_waits_for_its_tables_and_says_so() {
    let sandbox = shop("");
    std::fs::remove_dir_all(sandbox.path(".skewless/models")).unwrap();
    let server = sandbox.serve("");
    sandbox.edit(
        "skewless.toml",
        "columns = { price",
        "derive.twice = '2 * price'\ncolumns = { price",
    );
    sandbox.edit("skewless.toml", "\"half\",", "\"half\", \"prices.twice\",");
    sandbox.ok("fit m rows.csv");
    eventually("it waits", || server.send("/invocations", &request(0..1)).0 == 503);
    server.refuses("/models/m/invocations", &request(0..1), 503, &["twice", "publish"]);
    assert_eq!(server.features("m", &request(0..1))[0]["half"], "50.25");

    sandbox.ok("publish");
    eventually("it is served", || server.send("/invocations", &request(0..1)).0 == 200);
    assert_eq!(server.features("m", &request(0..1))[0]["prices.twice"], "201.0");
}
