//! Definitions that are edited while a server runs.

use std::fs;
use std::sync::Arc;

use serde_json::{Value, json};
use skewless::internal::registry::{DefinitionsWatch, Registry};

use crate::operations::{request, shop};
use crate::support::{Sandbox, Server, assert_mentions, eventually, guest, instant};

const PLAIN: &str =
    "[models.plain]\nrequest = { x = 'int' }\nfeatures = ['y']\nderive.y = 'x + 1'\n";
const VIEWS: &str = "[tables.views]\nkeys = { user = 'int' }\ntime = 'at'\n";

fn definitions(server: &Server) -> Value {
    serde_json::from_str::<Value>(&server.get("/status").1).unwrap()["definitions"].take()
}

/// Makes an edit, and waits until it is in force.
#[track_caller]
fn reload(server: &Server, edit: impl FnOnce()) {
    let before = definitions(server)["reloads"].clone();
    edit();
    eventually("the edit is taken up", || definitions(server)["reloads"] != before);
}

fn y(server: &Server) -> String {
    server.features("plain", "x\n1\n")[0]["y"].clone()
}

#[test]
fn tables_and_models_come_change_and_go_with_no_request_refused() {
    let sandbox = shop("");
    sandbox.write(
        "skewless.toml",
        format!("include = ['more/*.toml']\n{}", sandbox.read("skewless.toml")),
    );
    let server = sandbox.serve("");
    let row = format!("user,at\n1,{}\n", instant(5));
    let rounds = std::thread::scope(|scope| {
        let edits = scope.spawn(|| {
            reload(&server, || sandbox.write("more/new.toml", format!("{PLAIN}{VIEWS}")));
            assert_eq!(y(&server), "2");
            sandbox.ok("publish views");
            server.post("/tables/views/rows", &row);

            reload(&server, || sandbox.edit("more/new.toml", "x + 1", "x + 2"));
            assert_eq!(y(&server), "3");
            let source = "source = \"users.csv\"";
            reload(&server, || {
                sandbox.edit("skewless.toml", source, &format!("{source}\ndeprecated = 'no'"))
            });
            let reply = server.ask("/invocations", &[], Some(&request(0..1)));
            assert_eq!(reply.headers()["skewless-deprecated"], "users");

            reload(&server, || fs::remove_file(sandbox.path("more/new.toml")).unwrap());
            server.refuses("/features/plain", "x\n1\n", 404, &["no model `plain`"]);
            server.refuses("/tables/views/rows", &row, 404, &["no table `views`"]);
        });
        let mut rounds = 0.0;
        while !edits.is_finished() {
            server.post("/invocations", &request(0..1));
            server.post("/tables/clicks/rows", &row);
            rounds += 1.0;
        }
        rounds
    });
    let total = |name: &str| {
        let text = server.get("/metrics").1;
        let line = text.lines().find(|line| line.starts_with(&format!("skewless_{name}")));
        line.unwrap().rsplit(' ').next().unwrap().parse::<f64>().unwrap()
    };
    assert_eq!(total(r#"pushed_rows_total{table="clicks""#), rounds);
    for name in [r#"requests_total{model="m""#, r#"drift_rows{model="m""#] {
        assert_eq!(total(name), rounds + 1.0, "{name}");
    }
    server.stop();
    assert_eq!(sandbox.json("audit m")["rows"].as_f64(), Some(rounds + 1.0));
}

#[test]
fn a_fitted_model_goes_with_its_definition_and_comes_back_with_it() {
    let sandbox = shop("");
    let (server, whole) = (sandbox.serve(""), sandbox.read("skewless.toml"));
    let before = server.predictions("m", &request(0..3));
    reload(&server, || sandbox.write("skewless.toml", &whole[..whole.find("[models.m]").unwrap()]));
    server.refuses("/models/m/invocations", &request(0..1), 404, &["no model `m`"]);
    reload(&server, || sandbox.write("skewless.toml", &whole));
    assert_eq!(server.predictions("m", &request(0..3)), before);
}

#[test]
fn a_broken_edit_leaves_the_old_definitions_in_force_and_shows() {
    let sandbox = Sandbox::new(&format!("{PLAIN}{VIEWS}"));
    let server = sandbox.serve("");
    for (text, words) in [
        (format!("{PLAIN}[tables.views"), "skewless.toml:5"),
        (PLAIN.replace("x + 1", "z + 2") + VIEWS, "`z`"),
        (format!("{PLAIN}{VIEWS}where = 'nothing > 1'"), "`nothing`"),
        (String::new(), "no table and no model"),
    ] {
        sandbox.write("skewless.toml", text);
        let refusal = || definitions(&server)["refusal"].as_str().unwrap_or_default().to_owned();
        eventually("it is refused", || refusal().contains(words));
        assert_eq!((y(&server), server.metric("definitions_refused")), ("2".into(), Some(1.0)));
    }
    reload(&server, || sandbox.write("skewless.toml", PLAIN.replace("x + 1", "x + 2") + VIEWS));
    assert_eq!((y(&server), server.metric("definitions_refused")), ("3".into(), Some(0.0)));
}

#[test]
fn a_moved_section_waits_for_a_restart_and_the_rest_of_the_edit_does_not() {
    let sandbox = Sandbox::new(&format!("{PLAIN}{VIEWS}"));
    sandbox.ok("publish");
    let server = sandbox.serve("--log logged");
    let edited = PLAIN.replace("x + 1", "x + 2") + VIEWS;
    reload(&server, || sandbox.write("skewless.toml", format!("{edited}[history]\nurl = 'moved'")));
    assert_eq!(definitions(&server)["needs_restart"], json!(["history"]));
    assert_eq!((y(&server), server.metric("restart_needed")), ("3".into(), Some(1.0)));
    server.post("/tables/views/rows", &format!("user,at\n1,{}\n", instant(5)));
    assert!(!sandbox.path("moved").exists());

    reload(&server, || sandbox.write("skewless.toml", edited));
    assert_eq!(server.metric("restart_needed"), Some(0.0));
}

#[test]
fn an_unfitted_models_new_features_wait_for_their_table() {
    let sandbox = Sandbox::new(&format!("{VIEWS}{PLAIN}"));
    let server = sandbox.serve("");
    let edited = "[models.plain]\nrequest = { user = 'int', at = 'timestamp' }\ntime = 'at'\nfeatures = ['v.at']\nlookups.v.table = 'views'";
    reload(&server, || sandbox.write("skewless.toml", format!("{VIEWS}{edited}")));
    assert_eq!(y(&server), "2");
    assert_mentions(&server.get("/status").1, &["`views` is not in the online store"]);
    sandbox.ok("publish");
    eventually("it is served", || server.send("/features/plain", "user\n1\n").0 == 200);
}

fn watch(sandbox: &Sandbox) -> DefinitionsWatch {
    DefinitionsWatch::new(
        Arc::new(Registry::open(&sandbox.path(""), &[], |_| Ok(())).unwrap()),
        &[],
    )
}

/// Looks until an edit is taken up.
fn next(watch: &mut DefinitionsWatch) -> Arc<Registry> {
    let mut adopted = None;
    eventually("an edit is taken up", || {
        watch.look(|registry| {
            adopted = Some(registry);
            Ok(())
        });
        adopted.is_some()
    });
    adopted.unwrap()
}

#[test]
fn half_a_file_is_not_taken_up() {
    let sandbox = Sandbox::new(&format!("{PLAIN}{VIEWS}"));
    let mut watch = watch(&sandbox);
    for half in ["", &PLAIN[..20], PLAIN] {
        sandbox.write("skewless.toml", half);
        assert!(!watch.look(|_| Ok(())) && watch.is_settling());
    }
    sandbox.write("skewless.toml", format!("{PLAIN}{VIEWS}"));
    assert!(next(&mut watch).definitions.tables.contains_key("views"));
    assert_eq!(watch.state().reloads, 1);
}

#[test]
fn every_file_that_definitions_depend_on_is_watched() {
    let definitions = "[kafka]\nbrokers = 'none'\n[tables.t]\nsql_file = 'q.sql'\nkeys = { k = 'int' }\ntime = 'at'\n\
        topic = { name = 't', format = 'protobuf', descriptor = 'd.pb', message = 'M' }";
    let sandbox = Sandbox::new(definitions).with("q.sql", "select 1").with("d.pb", "1");
    let mut watch = watch(&sandbox);
    for (file, contents) in [("q.sql", "select 2"), ("d.pb", "2")] {
        sandbox.write(file, contents);
        next(&mut watch);
    }
    for module in ["echo", "misbehaving"] {
        sandbox.write(".skewless/transforms/own.wasm", guest(module));
        let registry = next(&mut watch);
        assert!(registry.transforms().unwrap().modules().last().unwrap().bytes() == guest(module));
    }
}
