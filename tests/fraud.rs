//! The project that `init --template fraud` makes.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::support::{Sandbox, assert_mentions, cell};

const DAY: i64 = 86_400_000;

#[test]
fn it_opens_fresh_and_trains_on_what_it_serves() {
    let sandbox = Sandbox::empty();
    assert_mentions(&sandbox.ok("init . --template fraud"), &["fit fraud data/payments.jsonl"]);
    let now = || jiff::Timestamp::now().as_millisecond();
    let text = sandbox.read("data/payments.jsonl");
    let payments: Vec<Value> =
        text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let created = |payment: &Value| payment["created"].as_i64().unwrap();
    assert!((0..DAY / 12).contains(&(now() - created(payments.last().unwrap()))));

    let fitted = sandbox.json("fit fraud data/payments.jsonl");
    let chargebacks = sandbox.csv("data/chargebacks.csv");
    let newest: jiff::Timestamp = chargebacks.last().unwrap()["reported_at"].parse().unwrap();
    let is_mature = |payment: &&Value| created(payment) + 30 * DAY <= newest.as_millisecond();
    let mature = payments.iter().filter(is_mature).count();
    assert_eq!(
        (&fitted["rows"], &fitted["immature"]),
        (&json!(mature), &json!(payments.len() - mature))
    );
    // Guessing would give about 0.02.
    assert!(fitted["metrics"]["average_precision"].as_f64().unwrap() > 0.4, "{fitted}");

    sandbox.ok("publish");
    let (server, mut served, mut live) = (sandbox.serve(""), Vec::new(), String::new());
    for (id, status, lon) in [("a", "approved", 0), ("b", "declined", 90), ("c", "approved", 90)] {
        let merchant = json!({ "id": 900 + lon, "country": "XX", "lat": 0, "lon": lon });
        let payment = json!({ "id": id, "created": now(), "amount": 100, "status": status, "card": { "id": 999 }, "merchant": merchant });
        served.extend(server.features("fraud", &payment.to_string()));
        server.post("/tables/payments/rows", &payment.to_string());
        live += &format!("{payment}\n");
        std::thread::sleep(std::time::Duration::from_millis(2));
    }
    let of = |name: &str| Vec::from_iter(served.iter().map(|features| &*features[name]));
    assert_eq!(of("first_visit"), ["true", "true", "false"]);
    assert_eq!(
        [of("past.n_1h"), of("past.declines_1h"), of("size")],
        [["0", "1", "2"], ["0", "0", "1"], ["3"; 3]]
    );
    assert!(of("km_since")[1].starts_with("10007.5"), "a quarter of the equator");

    sandbox.write("live.jsonl", live);
    sandbox.ok("dataset fraud live.jsonl -o trained.jsonl");
    for (line, served) in sandbox.read("trained.jsonl").lines().zip(&served) {
        let trained: BTreeMap<String, Value> = serde_json::from_str(line).unwrap();
        served.iter().for_each(|(name, value)| assert_eq!(cell(&trained[name]), *value, "{name}"));
        assert_eq!(trained["is_fraud"], Value::Null);
    }
}
