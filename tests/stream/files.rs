//! A table that is backfilled from files and continued from a topic.

use serde_json::json;

use crate::cluster::Cluster;
use crate::project::*;
use crate::support::Sandbox;

/// The click of each day of January 2020 has the day as its amount and its id.
fn daily(day: i64) -> (i32, String) {
    let at = format!("2020-01-{day:02}T12:00:00Z");
    (0, json!({ "user": 1, "at": at, "amount": day }).to_string())
}

/// The file has days 1 to 5, and the topic has days 4 to 8.
fn overlapping(topic: &str) -> (Cluster, Sandbox) {
    let cluster = Cluster::with_topic("clicks", 1);
    cluster.send("clicks", (4..9).map(daily));
    let rows: String = (1..6).map(|day| format!("1,2020-01-0{day}T12:00:00Z,{day}\n")).collect();
    let table = CLICKS.replace("topic = \"clicks\"", &format!("source = \"clicks.csv\"\n{topic}"));
    let sandbox = project(&cluster, &table).with("clicks.csv", format!("user,at,amount\n{rows}"));
    sandbox.ok("publish");
    (cluster, sandbox)
}

#[test]
fn with_an_id_the_overlap_counts_once_and_the_past_stays_as_it_was() {
    let (cluster, sandbox) = overlapping("topic = \"clicks\"\nid = \"amount\"");
    catch_up(&sandbox, "");
    cluster.send("clicks", [daily(9), daily(8)]);
    catch_up(&sandbox, "");
    assert_holds(&sandbox, once_each(1..10));
    assert_eq!(in_history_at(&sandbox, "2020-01-06T00:00:00Z"), once_each(1..6));
    // Day 9 came after the first run, so it is known only from its arrival.
    assert_eq!(in_history_at(&sandbox, "2020-02-01T00:00:00Z"), once_each(1..9));
}

#[test]
fn with_no_id_the_topic_must_say_where_it_starts() {
    let (_cluster, sandbox) = overlapping("topic = \"clicks\"");
    for command in ["check", "stream"] {
        sandbox.fails(command, &["table `clicks`", "count twice", "`id`", "`start`"]);
    }
    let too_early = "topic = { name = \"clicks\", start = \"2020-01-05T12:00:00Z\" }";
    sandbox.edit("skewless.toml", "topic = \"clicks\"", too_early);
    for command in ["check", "stream"] {
        sandbox.fails(command, &["its files run to 2020-01-05T12:00:00", "count twice"]);
    }
    sandbox.edit("skewless.toml", "01-05T12", "01-06T12");
    let counts = catch_up(&sandbox, "");
    assert_eq!(json!([counts["events"], counts["before_start"]]), json!([3, 2]));
    assert_holds(&sandbox, once_each(1..9));
    assert_eq!(sandbox.json("check")["warnings"], json!([]));
}

#[test]
fn with_no_id_a_live_message_and_an_equal_row_are_one_event() {
    let (cluster, sandbox) = overlapping("topic = { name = \"clicks\", backfill = false }");
    catch_up(&sandbox, "");
    assert_holds(&sandbox, once_each(1..9));
    assert_eq!(in_history_at(&sandbox, "2020-02-01T00:00:00Z"), once_each(1..6));

    // A later export has the streamed events too, and they stay known from their arrival.
    cluster.send("clicks", [daily(9)]);
    catch_up(&sandbox, "");
    let rows: String = (6..10).map(|day| format!("1,2020-01-0{day}T12:00:00Z,{day}\n")).collect();
    sandbox.write("clicks.csv", sandbox.read("clicks.csv") + &rows);
    sandbox.ok("publish");
    assert_holds(&sandbox, once_each(1..10));
    assert_eq!(in_history_at(&sandbox, "2020-02-01T00:00:00Z"), once_each(1..6));
}

#[test]
fn a_live_message_repeats_a_row_that_the_online_store_has_trimmed() {
    for id in ["", "id = \"amount\""] {
        let topic = format!("topic = {{ name = \"clicks\", backfill = false }}\n{id}");
        let (_cluster, sandbox) = overlapping(&topic);
        sandbox.write("skewless.toml", sandbox.read("skewless.toml").replace("36500d", "30d"));
        sandbox.write("clicks.csv", sandbox.read("clicks.csv") + "1,2021-01-01T12:00:00Z,100\n");
        sandbox.ok("publish");
        catch_up(&sandbox, "");
        assert_eq!(in_history_at(&sandbox, "2020-01-20T00:00:00Z"), once_each(1..6), "{id}");
    }
}

#[test]
fn a_views_window_would_count_the_overlap_twice_too() {
    let definitions = r#"
[tables.clicks]
source = "clicks.csv"
topic = "clicks"
keys = { user = "int" }
time = "at"
columns = { amount = "int" }

[tables.by_amount]
from = "clicks"
keys = { amount = "int" }
"#;
    let cluster = Cluster::with_topic("clicks", 1);
    let sandbox = project(&cluster, definitions).with("clicks.csv", "user,at,amount\n");
    sandbox.ok("check");
    let window = "windows.n = { count = '*', over = '1h' }";
    sandbox.write("skewless.toml", sandbox.read("skewless.toml") + window);
    sandbox.fails("check", &["count twice", "backfill = false"]);
}

#[test]
fn latest_leaves_out_only_what_was_there_at_the_first_run() {
    let (cluster, sandbox) = overlapping("topic = { name = \"clicks\", start = \"latest\" }");
    assert_eq!(catch_up(&sandbox, "")["events"], 0);
    cluster.send("clicks", [daily(20)]);
    assert_eq!(catch_up(&sandbox, "")["events"], 1);
    assert_holds(&sandbox, (6, 35));
}

#[test]
fn a_table_with_no_files_can_take_the_backlog_as_a_backfill() {
    let cluster = Cluster::with_topic("clicks", 1);
    cluster.send("clicks", (1..4).map(daily));
    let topic = "topic = { name = \"clicks\", backfill = true }";
    let sandbox = published(&cluster, &CLICKS.replace("topic = \"clicks\"", topic));
    catch_up(&sandbox, "");
    assert_eq!(in_history_at(&sandbox, "2020-01-03T00:00:00Z"), once_each(1..3));
}
