//! Running in production, on whichever store the `online` section names.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use serde_json::{Value, json};

use crate::support::{Sandbox, Server, csv_of, eventually, instant};

const SHOP: &str = r#"
[log]
every = "1s"

[tables.users]
source = "users.csv"
keys = { user = "int" }
columns = { city = "string" }

[tables.prices]
source = "prices/"
keys = { item = "int" }
time = "at"
keep = "all"
columns = { price = "float" }

[tables.clicks]
keys = { user = "int" }
time = "at"
keep = "all"
windows.seen = { count = "*", over = "1w" }

[models.m]
request = { user = "int", item = "int", at = "timestamp" }
time = "at"
label = "y"
features = ["users.city", "half", "clicks.seen", "item"]
lookups = { users.table = "users", prices.table = "prices", clicks.table = "clicks" }
derive.half = "prices.price / 2"
lightgbm = { num_iterations = 5, min_data_in_leaf = 5 }
"#;

/// Item N costs 100.5 + N from the first second of 2024, and the dearer half are bought.
pub fn shop(online: &str) -> Sandbox {
    let sandbox = Sandbox::new(&format!("{SHOP}{online}"))
        .with("users.csv", csv_of("user,city", 20, |user| format!("{user},c{}", user % 4)))
        .with(
            "prices/1.csv",
            csv_of("item,at,price", 20, |item| format!("{item},{},{}.5", instant(1), 100 + item)),
        )
        .with(
            "rows.csv",
            csv_of("user,item,at,y", 400, |row| {
                format!(
                    "{},{},{},{}",
                    row / 20,
                    row % 20,
                    instant(10 + row),
                    u8::from(row % 20 >= 10)
                )
            }),
        );
    sandbox.ok("fit m rows.csv");
    sandbox.ok("publish");
    sandbox
}

/// A request for each of these numbers, as the user and the item, on the second day.
pub fn request(numbers: std::ops::Range<usize>) -> String {
    let rows: Vec<_> =
        numbers.map(|n| json!({ "user": n, "item": n, "at": instant(100_000) })).collect();
    json!({ "instances": rows }).to_string()
}

/// The exit status, and for each value that differs, its rows by cause.
pub fn audit(sandbox: &Sandbox) -> (i32, Value) {
    let finished = sandbox.run("audit m --json");
    let audited: Value =
        serde_json::from_str(&finished.stdout).unwrap_or_else(|_| panic!("{}", finished.stderr));
    let differing =
        audited["values"].as_array().unwrap().iter().filter(|value| value["differing"] != 0);
    let causes: BTreeMap<_, _> =
        differing.map(|value| (value["name"].as_str().unwrap(), &value["causes"])).collect();
    (finished.code.unwrap(), json!(causes))
}

pub fn audit_each_cause(online: &str) {
    let sandbox = shop(online);
    sandbox.write("early.csv", format!("user,at\n9,{}\n", instant(5)));
    sandbox.ok("push clicks early.csv --backfill");
    let server = sandbox.serve("");
    server.post("/invocations", &request(0..20));
    server.stop();
    assert_eq!(audit(&sandbox), (0, json!({})));

    // Rows from after the requests' time change nothing, and neither does a new generation.
    sandbox.write("prices/2.csv", format!("item,at,price\n1,{},7\n", instant(200_000)));
    sandbox.write("live.csv", format!("user,at\n4,{}\n", instant(5)));
    sandbox.ok("push clicks live.csv");
    sandbox.ok("publish");
    assert_eq!(audit(&sandbox), (0, json!({})));

    sandbox.write(
        "prices/3.csv",
        format!("item,at,price\n2,{},102.25\n15,{},1\n", instant(50_000), instant(50_000)),
    );
    sandbox.edit("prices/1.csv", "103.5", "103.75");
    sandbox.edit("users.csv", "\n5,c1", "\n5,c2");
    sandbox.write("late.csv", format!("user,at\n6,{0}\n7,{0}\n", instant(5)));
    sandbox.ok("push clicks late.csv --backfill");
    let expected = json!({
        "half": { "late_batch": 2, "corrected_source": 1 },
        "users.city": { "corrected_source": 1 },
        "clicks.seen": { "late_push": 2 },
        "prediction": { "late_batch": 1 },
    });
    assert_eq!(audit(&sandbox), (0, expected));
}

pub fn swap_and_publish_under_load(online: &str) {
    let sandbox = shop(online);
    let hash_of = |fitted: Value| fitted["hash"].as_str().unwrap().to_owned();
    let first = hash_of(sandbox.json("inspect m"));
    sandbox.edit("skewless.toml", "num_iterations = 5", "num_iterations = 9");
    let hashes = [first, hash_of(sandbox.json("fit m rows.csv"))];
    sandbox.write("one.csv", format!("user,item,at\n12,12,{}\n", instant(100_000)));
    let score = |hash: &String| {
        sandbox.ok(&format!("rollback m --to {hash}"));
        sandbox.ok("score m one.csv -o scored.csv");
        (
            hash.clone(),
            format!(r#"{{"predictions":[{}]}}"#, sandbox.column("scored.csv", "prediction")[0]),
        )
    };
    let expected: BTreeSet<_> = hashes.iter().map(score).collect();

    let (server, is_done, seen) =
        (sandbox.serve(""), AtomicBool::new(false), Mutex::new(BTreeSet::new()));
    let call = |server: &Server| {
        let reply = server.ask("/invocations", &[], Some(&request(12..13)));
        assert_eq!(reply.status(), 200, "{}", reply.body());
        let hash = reply.headers()["skewless-bundle"].to_str().unwrap().to_owned();
        seen.lock().unwrap().insert((hash.clone(), reply.into_body()));
        hash
    };
    let answered: usize = std::thread::scope(|scope| {
        let load =
            || std::iter::from_fn(|| (!is_done.load(Relaxed)).then(|| call(&server))).count();
        let clients = [scope.spawn(load), scope.spawn(load)];
        let publisher = scope.spawn(|| (0..100).for_each(|_| drop(sandbox.ok("publish"))));
        let swapper = scope.spawn(|| {
            for hash in hashes.iter().cycle().take(100) {
                sandbox.ok(&format!("rollback m --to {hash}"));
                eventually("the bundle is served", || server.get("/models").1.contains(hash));
            }
        });
        let ends = [publisher.join(), swapper.join()];
        is_done.store(true, Relaxed);
        assert!(ends.iter().all(Result::is_ok));
        clients.map(|client| client.join().unwrap()).iter().sum()
    });
    assert_eq!(seen.into_inner().unwrap(), expected);
    assert_eq!(server.metric(r#"bundle_swaps_total{model="m"}"#), Some(100.0));
    server.stop();
    // Each request is in the log, although its bundle was replaced.
    let audited = sandbox.json("audit m");
    assert_eq!((&audited["rows"], &audited["differing_rows"]), (&json!(answered), &json!(0)));
}

pub fn prune(online: &str) {
    let sandbox = shop(online);
    sandbox.write("click.csv", format!("user,at\n1,{}\n", instant(5)));
    sandbox.ok("push clicks click.csv --backfill");
    std::fs::copy(sandbox.path(".skewless/models/m.skw"), sandbox.path("old.skw")).unwrap();
    let whole = sandbox.read("skewless.toml");
    let clicks = &whole[whole.find("[tables.clicks]").unwrap()..whole.find("[models.m]").unwrap()];
    sandbox.write(
        "skewless.toml",
        whole
            .replace(clicks, "")
            .replace(r#", clicks.table = "clicks""#, "")
            .replace(r#" "clicks.seen","#, ""),
    );
    sandbox.fails("publish --prune", &["table `clicks`", "fitted model `m` reads it"]);
    sandbox.ok("fit m rows.csv");
    sandbox.fails("publish", &["pushed to `clicks`", "--prune"]);
    sandbox.serve("old.skw").post("/invocations", &request(0..1));

    assert_eq!(sandbox.json("publish --prune")["pruned"], json!(["clicks"]));
    assert_eq!(sandbox.json("publish --prune")["pruned"], json!([]));
    sandbox.serve("old.skw").refuses(
        "/invocations",
        &request(0..1),
        503,
        &["`clicks` is not in the online store"],
    );
    sandbox.serve("").post("/invocations", &request(0..1));
    sandbox.fails("rollback m", &["can't be served", "clicks"]);

    // Its pushed rows are still in history.
    sandbox.write("skewless.toml", whole);
    sandbox.ok("publish");
    assert_eq!(sandbox.serve("old.skw").features("m", &request(1..2))[0]["clicks.seen"], "1");
}
