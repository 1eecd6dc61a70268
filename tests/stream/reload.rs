//! Definitions that are edited while `stream` runs.

use serde_json::json;

use crate::cluster::Cluster;
use crate::project::*;
use crate::support::{Sandbox, eventually};

const IN_FORCE: &str = "the edited definitions are in force";

fn edit(sandbox: &Sandbox, running: &Running, old: &str, new: &str) {
    let before = running.said().matches(IN_FORCE).count();
    sandbox.edit("skewless.toml", old, new);
    eventually("the edit is taken up", || running.said().matches(IN_FORCE).count() > before);
}

#[test]
fn a_new_column_is_read_with_no_message_lost_and_no_rebalance() {
    let cluster = Cluster::with_topic("clicks", 2);
    let sandbox = published(&cluster, CLICKS);
    let (running, server) = (Running::start(&sandbox, ""), sandbox.serve(""));
    cluster.send("clicks", clicks(0..10, 2));
    eventually("they are online", || online(&server) == once_each(0..10));

    edit(&sandbox, &running, r#"amount = "int""#, r#"amount = "int", tip = "int?""#);
    cluster.send("clicks", clicks(10..20, 2));
    sandbox.ok("publish");
    let tipped = json!({ "user": 1, "at": "2020-01-02T00:00:00Z", "amount": 20, "tip": 7 });
    cluster.send("clicks", [(0, tipped.to_string())]);
    eventually("they are online", || online(&server) == once_each(0..21));
    assert_eq!(running.said().matches("was assigned").count(), 1);
    assert_eq!(running.stop()["events"], 21);
    assert!(sandbox.ok("sql 'select sum(tip) * 11 as tips from clicks'").contains("77"));
}

#[test]
fn a_new_check_and_a_new_where_apply_to_the_next_messages() {
    let cluster = Cluster::with_topic("clicks", 1);
    let sandbox = published(&cluster, CLICKS);
    let running = Running::start(&sandbox, "");
    running.wait_for("was assigned");
    let rules = "where = 'amount >= 5'\nchecks.small = { range = 'amount', max = 7 }\nwindows.seen";
    edit(&sandbox, &running, "windows.seen", rules);
    sandbox.ok("publish");
    let server = sandbox.serve("");
    cluster.send("clicks", clicks(0..10, 1).chain(clicks(5..6, 1)));
    eventually("they are online", || online(&server) == (4, 23));
    let counts = running.stop();
    assert_eq!(pick(&counts, ["events", "filtered", "dead_letters"]), json!([9, 5, 2]));
}

#[test]
fn a_renamed_table_goes_on_from_its_offsets() {
    let cluster = Cluster::with_topic("clicks", 1);
    let sandbox = published(&cluster, CLICKS);
    let (running, server) = (Running::start(&sandbox, "clicks"), sandbox.serve(""));
    cluster.send("clicks", clicks(0..5, 1));
    eventually("they are online", || online(&server) == once_each(0..5));

    let renamed = CLICKS
        .replace("[tables.clicks]", "[tables.taps]\nrenamed_from = 'clicks'")
        .replace("table = \"clicks\"", "table = \"taps\"");
    edit(&sandbox, &running, CLICKS, &renamed);
    cluster.send("clicks", clicks(5..10, 1));
    eventually("they are online", || online(&server) == once_each(0..10));
    running.stop();
    assert_holds(&sandbox, once_each(0..10));
}

#[test]
fn a_topic_is_started_and_stopped_as_its_table_names_it() {
    let cluster = Cluster::with_topic("clicks", 1);
    cluster.mock().create_topic("views", 1, 1).unwrap();
    let views = "[tables.views]\ntopic = 'views'\nkeys = { user = 'int' }\ntime = 'at'\n";
    let sandbox = published(&cluster, views);
    let (running, server) = (Running::start(&sandbox, ""), sandbox.serve(""));
    running.wait_for("was assigned");
    cluster.send("clicks", clicks(0..5, 1));

    edit(&sandbox, &running, views, &format!("{views}{CLICKS}"));
    running.wait_for("`clicks` is waiting");
    sandbox.ok("publish");
    eventually("the model is served", || server.get("/models/activity/health").0 == 200);
    eventually("they are online", || online(&server) == once_each(0..5));

    edit(&sandbox, &running, "topic = 'views'", "");
    running.wait_for("no longer streaming topic `views`");
    cluster.send("views", clicks(0..3, 1));
    cluster.send("clicks", clicks(5..8, 1));
    eventually("they are online", || online(&server) == once_each(0..8));
    let first = running.stop();
    assert_eq!(json!([first["topic"], first["events"]]), json!(["views", 0]));
}

#[test]
fn a_broken_edit_or_a_moved_section_is_named_once_and_stops_nothing() {
    let cluster = Cluster::with_topic("clicks", 1);
    let sandbox = published(&cluster, CLICKS);
    let (running, server) = (Running::start(&sandbox, ""), sandbox.serve(""));
    running.wait_for("was assigned");
    let (topic, undecodable) = (
        r#"topic = "clicks""#,
        "topic = { name = 'clicks', format = 'protobuf', descriptor = 'none.pb', message = 'M' }",
    );
    sandbox.edit("skewless.toml", topic, undecodable);
    running.wait_for("the earlier definitions stay in force");
    cluster.send("clicks", clicks(0..5, 1));
    eventually("they are online", || online(&server) == once_each(0..5));

    edit(&sandbox, &running, undecodable, topic);
    edit(&sandbox, &running, "[kafka]", "[kafka]\ngroup = 'other'");
    running.wait_for("[kafka] has changed, and takes effect only after a restart");
    cluster.send("clicks", clicks(5..8, 1));
    eventually("they are online", || online(&server) == once_each(0..8));
    assert_eq!(running.said().matches("stay in force").count(), 1);
}
