//! Tables' data checks.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;

use serde_json::{Value, json};

use crate::support::{Sandbox, assert_mentions, csv_of, finish, instant};

const PRICES: &str = "\
item,at,price,kind,code
1,2024-01-01T01:00:00Z,10,room,A1
1,2024-01-02T01:00:00Z,-5,room,A2
2,2024-01-01T01:00:00Z,,suite,A2
3,2024-01-01T01:00:00Z,99,<!channel>,B1
,2024-01-01T01:00:00Z,1,room,A9
";

fn project(checks: &str) -> Sandbox {
    Sandbox::new(&format!(
        r#"
[tables.a_names]
source = "names.csv"
keys = {{ item = "int" }}
columns = {{ name = "string" }}

[models.m]
request = {{ item = "int", at = "timestamp" }}
time = "at"
label = "y"
features = ["names.name", "prices.price"]
lookups = {{ names.table = "a_names", prices.table = "prices" }}

[tables.prices]
source = "prices.csv"
keys = {{ item = "int" }}
time = "at"
columns = {{ price = "float", kind = "string", code = "string" }}
derive.half = "price / 2"
{checks}
"#
    ))
    .with("prices.csv", PRICES)
    .with("names.csv", "item,name\n1,old\n")
    .with(
        "rows.csv",
        csv_of("item,at,y", 50, |row| format!("{},{},{}", row % 3, instant(row * 9000), row % 2)),
    )
}

#[test]
fn each_kind_passes_and_fails_at_its_edge() {
    let cases = [
        (
            "nulls = 'price', max = 0.25",
            "nulls = 'price', max = 0.24",
            "1 of 4 rows have no `price`",
            json!([{ "item": 2, "at": "2024-01-01T01:00:00Z", "price": null }]),
        ),
        (
            "nulls = 'item', max = 0.2",
            "nulls = 'item'",
            "1 of 5 rows have a null key or time",
            json!([]),
        ),
        (
            "range = 'price', min = -5, max = 99",
            "range = 'half', min = 0",
            "1 of 4 rows have `half` below 0",
            json!([{ "item": 1, "at": "2024-01-02T01:00:00Z", "half": -2.5 }]),
        ),
        (
            "range = 'at', min = 2024-01-01",
            "range = 'at', max = '2024-01-02'",
            "above 2024-01-02",
            json!([{ "item": 1, "at": "2024-01-02T01:00:00Z" }]),
        ),
        (
            "allowed = 'price', values = [99, 10, -5.0]",
            "allowed = 'kind', values = ['suite', 'room']",
            "1 of 4 rows",
            json!([{ "item": 3, "at": "2024-01-01T01:00:00Z", "kind": "<!channel>" }]),
        ),
        (
            "unique = ['item', 'code']",
            "unique = ['code']",
            "1 of 4 rows repeat",
            json!([{ "code": "A2", "(rows)": 2 }]),
        ),
        (
            "min_rows = 4, max_rows = 4",
            "min_rows = 5",
            "4 rows, and must have at least 5",
            json!([]),
        ),
        ("max_rows = 4", "max_rows = 3", "at most 3", json!([])),
        ("fresh = '9999w'", "fresh = '2d'", "2024-01-02T01:00:00Z, is older than 2d", json!([])),
        (
            "sql = 'abs(price) BETWEEN 5 AND 99 AND at < now()'",
            "sql = \"code LIKE 'A%'\"",
            "1 of 4 rows make it false",
            json!([{ "item": 3, "at": "2024-01-01T01:00:00Z", "code": "B1" }]),
        ),
    ];
    for (passing, failing, found, examples) in cases {
        let finished = project(&format!("checks.a = {{ {passing} }}\nchecks.b = {{ {failing} }}"))
            .run("check --json");
        assert_eq!(finished.code, Some(1), "{failing}");
        assert_mentions(&finished.stderr, &["table `prices` fails its check `b`", found]);
        let checks = serde_json::from_str::<Value>(&finished.stdout).unwrap()["checks"].take();
        assert_eq!(
            (&checks[0]["passed"], &checks[1]["passed"], &checks[1]["examples"]),
            (&json!(true), &json!(false), &examples),
            "{passing}"
        );
    }
}

#[test]
fn a_blocking_failure_stops_fit_and_leaves_every_table_as_it_was() {
    let sandbox = project("checks.positive = { range = 'price', min = 0, warn = true }");
    let warned = sandbox.run("publish");
    assert_eq!(warned.code, Some(0));
    assert_mentions(
        &warned.stderr,
        &["warning: table `prices` fails its check `positive`", "price = -5"],
    );
    sandbox.ok("check");

    sandbox.edit("skewless.toml", ", warn = true", "");
    sandbox.edit("names.csv", "old", "new");
    for command in ["publish", "publish --force", "fit m rows.csv"] {
        sandbox.fails(command, &["check `positive`", "item = 1", "price = -5"]);
    }
    assert!(!sandbox.path(".skewless/models/m.skw").exists());
    let served =
        sandbox.serve("").post("/features/m", &json!({ "instances": [{ "item": 1 }] }).to_string());
    assert_eq!(served["features"][0]["names.name"], "old");
    sandbox.ok("dataset m rows.csv -o out.csv");

    // A column that the model doesn't read is checked too, and `where` is a way to leave rows out.
    sandbox.edit("skewless.toml", "range = 'price', min = 0", "unique = ['code']");
    sandbox.fails("fit m rows.csv", &["A2"]);
    sandbox.edit("skewless.toml", "derive.half", "where = 'price > 0'\nderive.half");
    sandbox.ok("fit m rows.csv");
}

#[test]
fn a_query_is_stopped_by_the_checks_of_what_it_reads() {
    let sandbox = project(
        "checks.positive = { range = 'price', min = 0 }\n[tables.most]\nsql = 'SELECT item, max(price) AS price FROM prices GROUP BY 1'\nkeys = { item = 'int' }\ncolumns = { price = 'float' }",
    );
    sandbox.fails("publish most", &["table `prices` fails its check `positive`"]);
}

#[test]
fn uniqueness_holds_beyond_memory_and_a_redelivered_event_is_no_repeat() {
    let line = |row| {
        format!("{},{},1,room,C{}", row % 100, instant(row), if row == 19_000 { 17 } else { row })
    };
    let text = csv_of("item,at,price,kind,code", 20_000, line);
    let sandbox = project("id = 'code'\nchecks.once = { unique = ['code'] }")
        .with("prices.csv", format!("{text}{}\n", line(5)));
    sandbox.fails("publish --memory 1MB", &["1 of 20,000 rows repeat", "C17"]);
}

#[test]
fn a_failure_is_posted_without_rows_or_markup() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/services/T0/s3cret", listener.local_addr().unwrap());
    let receiver = std::thread::spawn(move || {
        let mut stream = BufReader::new(listener.accept().unwrap().0);
        let head: Vec<_> = stream
            .by_ref()
            .lines()
            .map(Result::unwrap)
            .take_while(|line| !line.is_empty())
            .collect();
        let length = head
            .iter()
            .find_map(|line| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok());
        let mut body = vec![0; length.unwrap()];
        stream.read_exact(&mut body).unwrap();
        stream.get_mut().write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\nok").unwrap();
        (head, serde_json::from_slice::<Value>(&body).unwrap())
    });
    let sandbox = project(
        "checks.'<!here>' = { allowed = 'kind', values = ['room'] }\n[alerts]\nwebhook = '${HOOK}'",
    );
    let publish = || finish(sandbox.command("publish").env("HOOK", &url));
    assert!(!publish().stderr.contains("not sent"));
    let (head, body) = receiver.join().unwrap();
    assert_eq!(head[0], "POST /services/T0/s3cret HTTP/1.1");
    let text = "Skewless: table `prices` fails its check `&lt;!here&gt;`: 2 of 4 rows have a value of `kind` that is not allowed";
    assert_eq!(body, json!({ "text": text }));

    let unheard = publish();
    assert_mentions(&unheard.stderr, &["the alert was not sent", "fails its check"]);
    assert!(unheard.code == Some(1) && !unheard.stderr.contains("s3cret"));
}

#[test]
fn a_wrong_check_is_refused_before_any_data_is_read() {
    let cases = [
        ("nulls = 'prise'", "`price`"),
        ("nulls = 'price', max = 5", "from 0 to 1"),
        ("range = 'price'", "needs a `min` or a `max`"),
        ("range = 'price', min = 'cheap'", "cheap"),
        ("allowed = 'kind'", "needs `values`"),
        ("fresh = '1d', min = 1", "`min` goes with `range`"),
        ("fresh = '1d', min_rows = 1", "exactly one of"),
        ("unique = []", "names no column"),
        ("sql = 'price + 1'", "true or false"),
        ("sql = 'cost > 1'", "cost"),
    ];
    for (check, cause) in cases {
        let sandbox = project(&format!("checks.c = {{ {check} }}"));
        std::fs::remove_file(sandbox.path("names.csv")).unwrap();
        sandbox.fails("check", &["check `c`", "skewless.toml:", cause]);
    }
}
