//! Repeats, revisions, deletions, checks and views, as messages bring them.

use serde_json::{Value, json};

use crate::cluster::Cluster;
use crate::project::*;
use crate::support::{Sandbox, assert_mentions};

const PAYMENTS: &str = r#"
[tables.payments]
topic = "payments"
keys = { user = "int" }
time = "at"
id = "payment"
columns = { payment = "string", shop = "int", amount = "int" }
windows.total = { sum = "amount", over = "36500d" }

[tables.by_shop]
from = "payments"
keys = { shop = "int" }
where = "amount >= 10"
windows.total = { sum = "amount", over = "36500d" }

[models.spend]
request = { user = "int", shop = "int", t = "timestamp" }
time = "t"
features = ["own.total", "here.total"]
lookups.own = { table = "payments" }
lookups.here = { table = "by_shop" }
"#;

fn payment(user: i64, id: &str, shop: i64, amount: i64) -> Value {
    json!({ "user": user, "payment": id, "shop": shop, "amount": amount, "at": "2020-01-01T00:00:00Z" })
}

fn send(cluster: &Cluster, values: impl IntoIterator<Item = Value>) {
    cluster.send("payments", values.into_iter().map(|value| (0, value.to_string())));
}

fn with_topic(cluster: &Cluster, settings: &str) -> Sandbox {
    let topic = format!("topic = {{ name = 'payments', {settings} }}");
    published(cluster, &PAYMENTS.replace("topic = \"payments\"", &topic))
}

/// The totals of users 1 and 2 and of shops 1 and 2, which history and the server must agree on.
#[track_caller]
fn totals(sandbox: &Sandbox) -> [i64; 4] {
    sandbox.write("asked.csv", "user,shop,t\n1,1,2100-01-01T00:00:00Z\n2,2,2100-01-01T00:00:00Z\n");
    sandbox.ok("dataset spend asked.csv -o answered.csv");
    let asked = r#"{"inputs": {"user": [1, 2], "shop": [1, 2]}}"#;
    let [history, online] =
        [sandbox.csv("answered.csv"), sandbox.serve("").features("spend", asked)].map(|rows| {
            [(0, "own.total"), (1, "own.total"), (0, "here.total"), (1, "here.total")]
                .map(|(row, name)| rows[row][name].parse().unwrap_or(0))
        });
    assert_eq!(history, online);
    history
}

fn reasons(sandbox: &Sandbox) -> Vec<String> {
    let letters = dead_letters(sandbox, "payments");
    letters.iter().map(|letter| letter["reason"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_message_repeats_revises_or_deletes_its_event_in_the_table_and_its_views() {
    let cluster = Cluster::with_topic("payments", 1);
    let sandbox = published(&cluster, PAYMENTS);
    let first = [payment(1, "a", 1, 10), payment(1, "b", 1, 200), payment(2, "c", 1, 3000)];
    send(&cluster, first.clone().into_iter().chain([payment(2, "d", 2, 40_000), first[0].clone()]));
    let counts = catch_up(&sandbox, "");
    assert_eq!(pick(&counts, ["events", "duplicates", "revised", "deleted"]), json!([5, 1, 0, 0]));
    assert_eq!(totals(&sandbox), [210, 43_000, 3210, 40_000]);

    // One moves to another shop, one falls out of the view, and the first comes again too late.
    send(&cluster, [payment(1, "b", 2, 200), payment(1, "a", 1, 5), first[0].clone()]);
    send(&cluster, [json!({ "user": 2, "payment": "c", "_deleted": true })]);
    let report = sandbox.ok("stream --until-caught-up");
    assert_mentions(&report, &["Pushed 4 events", "1 duplicate ", "2 revisions", "1 deletion "]);
    assert_eq!(totals(&sandbox), [205, 40_000, 0, 40_200]);

    send(&cluster, [json!({ "user": 1, "_deleted": true })]);
    assert_eq!(catch_up(&sandbox, "")["deleted"], 1);
    assert_eq!(totals(&sandbox), [0, 40_000, 0, 40_000]);
    sandbox.fails("stream by_shop", &["it is a view", "`payments`"]);
}

#[test]
fn only_a_deletion_may_lack_columns_and_it_needs_its_keys() {
    let cluster = Cluster::with_topic("payments", 1);
    let sandbox = published(&cluster, PAYMENTS);
    let unsound = [
        json!({ "user": 1, "payment": "a", "_deleted": false }),
        json!({ "payment": "a", "_deleted": true }),
        json!({ "user": 1, "paymet": "z", "_deleted": true }),
    ];
    send(&cluster, [payment(1, "a", 1, 10)].into_iter().chain(unsound));
    assert_eq!(pick(&catch_up(&sandbox, ""), ["deleted", "dead_letters"]), json!([0, 3]));
    assert_eq!(totals(&sandbox), [10, 0, 10, 0]);
}

#[test]
fn a_tombstone_deletes_its_keys_rows_where_the_key_is_the_messages() {
    let cluster = Cluster::with_topic("payments", 1);
    let sandbox = with_topic(&cluster, "key = 'text'");
    let keyless = r#"{"payment": "a", "shop": 1, "amount": 10, "at": "2020-01-01T00:00:00Z"}"#;
    // The value's own `user` isn't read.
    let other = payment(1, "b", 2, 200).to_string();
    cluster.send_keyed("payments", [("1", Some(keyless)), ("2", Some(&other))]);
    catch_up(&sandbox, "");
    assert_eq!(totals(&sandbox), [10, 200, 10, 200]);

    cluster.send_keyed("payments", [("2", None), ("two", None), ("2", Some(keyless))]);
    cluster.send("payments", [(0, keyless)]);
    let counts = catch_up(&sandbox, "");
    assert_eq!(pick(&counts, ["events", "deleted", "dead_letters"]), json!([2, 1, 2]));
    assert_eq!(totals(&sandbox), [10, 10, 20, 0]);
    let reasons = reasons(&sandbox);
    assert_mentions(&reasons[0], &["its key", "`two` is not an int"]);
    assert_eq!(reasons[1], "it has no key");
}

#[test]
fn a_tombstone_whose_key_has_the_id_deletes_that_event_alone() {
    let cluster = Cluster::with_topic("payments", 1);
    let sandbox = with_topic(&cluster, "key = 'json'");
    let [a, b] = [payment(1, "a", 1, 10), payment(1, "b", 1, 200)].map(|it| it.to_string());
    let (key_a, key_b) = (r#"{"user": 1, "payment": "a"}"#, r#"{"user": 1, "payment": "b"}"#);
    cluster.send_keyed("payments", [(key_a, Some(&*a)), (key_b, Some(&*b)), (key_a, None)]);
    catch_up(&sandbox, "");
    assert_eq!(totals(&sandbox), [200, 0, 200, 0]);
    cluster.send_keyed("payments", [(r#"{"user": 1}"#, None)]);
    catch_up(&sandbox, "");
    assert_eq!(totals(&sandbox), [0; 4]);
}

#[test]
fn a_dead_tombstone_is_a_deletion_when_replayed_with_the_key_stated() {
    let cluster = Cluster::with_topic("payments", 1);
    let sandbox = with_topic(&cluster, "start = 'earliest'");
    cluster
        .send_keyed("payments", [("1", Some(&*payment(1, "a", 1, 10).to_string())), ("1", None)]);
    assert_eq!(catch_up(&sandbox, "")["dead_letters"], 1);
    assert_eq!(totals(&sandbox), [10, 0, 10, 0]);
    sandbox.edit("skewless.toml", "start = 'earliest'", "key = 'text'");
    assert_eq!(sandbox.json("stream --replay")["streams"][0]["deleted"], 1);
    assert_eq!(totals(&sandbox), [0; 4]);
}

#[test]
fn a_deletion_is_not_left_to_the_files_whatever_time_it_gives() {
    let cluster = Cluster::with_topic("payments", 1);
    let sandbox = with_topic(&cluster, "start = '2020-01-01T00:00:00Z'");
    let deletion = json!({ "user": 1, "at": "2019-01-01T00:00:00Z", "_deleted": true });
    send(&cluster, [payment(1, "a", 1, 10), deletion]);
    assert_eq!(pick(&catch_up(&sandbox, ""), ["deleted", "before_start"]), json!([1, 0]));
    assert_eq!(totals(&sandbox), [0; 4]);
}

#[test]
fn a_backfill_counts_the_changes_that_it_cannot_date() {
    let cluster = Cluster::with_topic("payments", 1);
    let sandbox = with_topic(&cluster, "backfill = true");
    send(&cluster, [payment(1, "a", 1, 10), payment(1, "a", 1, 20)]);
    assert_eq!(pick(&catch_up(&sandbox, ""), ["revised", "disagreements"]), json!([0, 1]));
    assert_eq!(totals(&sandbox), [10, 0, 10, 0]);
}

#[test]
fn a_message_that_fails_a_blocking_check_is_a_dead_letter() {
    let cluster = Cluster::with_topic("payments", 1);
    let checks = r#"
[tables.payments.checks]
positive = { range = "amount", min = 0 }
small = { range = "amount", max = 100, warn = true }
[tables.by_shop.checks]
ours = { range = "shop", max = 2 }
"#;
    let sandbox = published(&cluster, &format!("{PAYMENTS}{checks}"));
    let amounts = [("a", 1, 10), ("b", 1, -1), ("c", 2, 200), ("d", 3, 30)];
    send(&cluster, amounts.map(|(id, shop, amount)| payment(1, id, shop, amount)));
    let counts = catch_up(&sandbox, "");
    assert_eq!(pick(&counts, ["events", "warned", "dead_letters"]), json!([2, 1, 2]));
    assert_eq!(totals(&sandbox), [210, 0, 10, 200]);
    let reasons = reasons(&sandbox);
    assert_mentions(&reasons[0], &["`payments`", "check `positive`"]);
    assert_mentions(&reasons[1], &["`by_shop`", "check `ours`"]);
    sandbox.ok("publish");
}
