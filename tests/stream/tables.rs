//! Messages become rows, or dead letters.

use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer};
use rdkafka::producer::{BaseRecord, Producer};
use rdkafka::{Offset, TopicPartitionList};
use serde_json::json;

use crate::cluster::{Cluster, flush, send_with};
use crate::project::*;
use crate::support::{assert_mentions, eventually};

#[test]
fn a_second_run_goes_on_where_the_first_ended() {
    let cluster = Cluster::with_topic("clicks", 3);
    let sandbox = published(&cluster, CLICKS);
    cluster.send("clicks", clicks(0..100, 2));
    assert_eq!(catch_up(&sandbox, "")["events"], 100);
    cluster.send("clicks", clicks(100..130, 3));
    let report = sandbox.ok("stream clicks --until-caught-up");
    assert_eq!(report, "Pushed 30 events from topic `clicks` to `clicks`\n");
    assert_holds(&sandbox, once_each(0..130));
    // The table has no files, so nothing is known before it arrived.
    assert_eq!(in_history_at(&sandbox, "2020-06-01T00:00:00Z"), (0, 0));
}

#[test]
fn a_lone_event_is_served_and_a_signal_stops_it_with_its_counts() {
    let cluster = Cluster::with_topic("clicks", 2);
    let sandbox = published(&cluster, CLICKS);
    let (server, stream) = (sandbox.serve(""), Running::start(&sandbox, ""));
    // More pushes than a log takes before it is compacted, with its offsets.
    let producer = cluster.producer(&[]);
    for amount in 0..36 {
        send_with(&producer, "clicks", clicks(amount..amount + 1, 2));
        eventually("the event is served", || online(&server) == once_each(0..amount + 1));
    }
    stream.signal("INT");
    assert_eq!(stream.finish()["events"], 36);
    let mut files = sandbox.path(".skewless/history/clicks").read_dir().unwrap();
    assert!(files.any(|file| file.unwrap().path().extension().is_some_and(|it| it == "parquet")));
    assert_eq!(catch_up(&sandbox, "")["events"], 0);
}

#[test]
fn bad_messages_become_dead_letters_and_their_neighbours_rows() {
    let cluster = Cluster::with_topic("clicks", 1);
    let computing =
        "where = \"amount * 2 <> 14\"\nderive.square = \"amount * amount\"\nwindows.seen";
    let sandbox = published(&cluster, &CLICKS.replace("windows.seen", computing));
    let (fails_where, fails_derive) = (click(i64::MAX), click(1 << 40));
    let trailing = click(5) + "{}";
    let bad = [
        (&br#"{"user": 1, "at""#[..], "invalid JSON"),
        (br#"{"user": 1, "at": "2020-01-01T00:00:00Z", "amount": 3.9}"#, "`3.9` is not an int"),
        (br#"{"user": 1, "at": 1577836800, "amount": 3}"#, "column `at`"),
        (br#"{"user": 1, "at": "2020-01-01T00:00:00Z"}"#, "`amount` is missing"),
        (b"[1]", "JSON object"),
        (trailing.as_bytes(), "invalid JSON"),
        (fails_where.as_bytes(), "overflows"),
        (fails_derive.as_bytes(), "overflows"),
    ];
    let good = click(10);
    cluster.send("clicks", bad.iter().flat_map(|(value, _)| [(0, *value), (0, good.as_bytes())]));
    let producer = cluster.producer(&[]);
    producer.send(BaseRecord::to("clicks").key("k").payload(&[0xff, 0xfe][..])).unwrap();
    producer.send(BaseRecord::<_, ()>::to("clicks").key("gone")).unwrap();
    flush(&producer);
    let keyless = r#"{"user": null, "at": "2020-01-01 00:00:00", "amount": "1", "extra": {}}"#;
    cluster.send("clicks", [(0, &*click(7)), (0, keyless)]);

    let counts = catch_up(&sandbox, "");
    let counted = ["events", "filtered", "skipped", "dead_letters"].map(|name| &counts[name]);
    assert_eq!(json!(counted), json!([10, 1, 1, 10]));
    assert_holds(&sandbox, (8, 80));
    let mut letters = dead_letters(&sandbox, "clicks");
    letters.sort_by_key(|letter| letter["offset"].as_i64());
    assert_eq!(letters.len(), 10);
    for (index, ((value, reason), letter)) in bad.iter().zip(&letters).enumerate() {
        assert_mentions(letter["reason"].as_str().unwrap(), &[reason]);
        let found = ["topic", "partition", "offset", "value"].map(|name| &letter[name]);
        assert_eq!(json!(found), json!(["clicks", 0, 2 * index, str::from_utf8(value).unwrap()]));
    }
    assert_eq!((&letters[8]["key"], &letters[8]["value_base64"]), (&json!("k"), &json!("//4=")));
    assert_eq!(letters[9]["reason"], "it has no value");
}

#[test]
fn an_offset_is_not_passed_until_its_dead_letter_is_written() {
    let cluster = Cluster::with_topic("clicks", 1);
    let sandbox = published(&cluster, CLICKS).with("letters", "a file where the folder should be");
    sandbox.edit("skewless.toml", "[kafka]", "[kafka]\ndead_letters = \"letters\"");
    cluster.send("clicks", [(0, "bad"), (0, &click(4))]);
    sandbox.fails("stream --until-caught-up", &["can't write letters/clicks.jsonl"]);

    std::fs::remove_file(sandbox.path("letters")).unwrap();
    sandbox.write("letters/clicks.jsonl", "{}\n{\"reason\":\"cut short by a cra");
    assert_eq!(catch_up(&sandbox, "")["dead_letters"], 1);
    assert_holds(&sandbox, (1, 4));
    let letters = sandbox.read("letters/clicks.jsonl");
    let values =
        letters.lines().map(|line| line.parse::<serde_json::Value>().unwrap()["value"].take());
    assert_eq!(json!(values.collect::<Vec<_>>()), json!([null, "bad"]));
}

#[test]
fn two_tables_each_get_all_of_a_topic_however_it_is_compressed() {
    let cluster = Cluster::with_topic("clicks", 2);
    let other = "[tables.copy]\ntopic = \"clicks\"\nkeys = { amount = \"int\" }\ntime = \"at\"\n";
    let sandbox = published(&cluster, &format!("{CLICKS}{other}"));
    for (start, codec) in (0..).step_by(50).zip(["gzip", "snappy", "lz4", "zstd"]) {
        let producer = cluster.producer(&[("compression.type", codec), ("linger.ms", "50")]);
        send_with(&producer, "clicks", clicks(start..start + 50, 2));
    }
    let streams = sandbox.json("stream --until-caught-up")["streams"].take();
    assert_eq!(json!([streams[1]["to"], streams[1]["events"]]), json!(["copy", 200]));
    assert_holds(&sandbox, once_each(0..200));
}

#[test]
fn the_groups_offsets_show_progress_but_decide_nothing() {
    let cluster = Cluster::with_topic("clicks", 1);
    let sandbox = published(&cluster, CLICKS);
    cluster.send("clicks", clicks(0..10, 1));
    let stream = Running::start(&sandbox, "");
    stream.wait_for("was assigned");
    let said = stream.said();
    let group = said.split("group `").nth(1).unwrap().split('`').next().unwrap();
    let watcher: BaseConsumer = cluster.config().set("group.id", group).create().unwrap();
    let at = |offset| {
        let mut list = TopicPartitionList::new();
        list.add_partition_offset("clicks", 0, Offset::Offset(offset)).unwrap();
        list
    };
    eventually("the group has the offset", || {
        let committed = watcher.committed_offsets(at(0), None).unwrap();
        committed.elements()[0].offset() == Offset::Offset(10)
    });
    stream.stop();

    cluster.send("clicks", clicks(10..20, 1));
    sandbox.edit("skewless.toml", "[kafka]", "[kafka]\ngroup = \"ahead\"");
    let ahead = group.replace("skewless", "ahead");
    let meddler: BaseConsumer = cluster.config().set("group.id", ahead).create().unwrap();
    meddler.commit(&at(17), CommitMode::Sync).unwrap();
    assert_eq!(catch_up(&sandbox, "")["events"], 10);
    assert_holds(&sandbox, once_each(0..20));
}

#[test]
fn it_catches_up_with_a_topic_that_is_written_in_transactions() {
    let cluster = Cluster::with_topic("clicks", 1);
    let sandbox = published(&cluster, CLICKS);
    // The mock cluster leaves the checksum out of a transaction's marker.
    sandbox.edit("skewless.toml", "[kafka.settings]", "[kafka.settings]\ncheck.crcs = false");
    let producer = cluster.producer(&[("transactional.id", "test")]);
    producer.init_transactions(None).unwrap();
    for amounts in [0..5, 5..10] {
        producer.begin_transaction().unwrap();
        send_with(&producer, "clicks", clicks(amounts, 1));
        producer.commit_transaction(std::time::Duration::from_secs(60)).unwrap();
        assert_eq!(catch_up(&sandbox, "")["events"], 5);
    }
    assert_holds(&sandbox, once_each(0..10));
}
