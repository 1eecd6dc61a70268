//! Crashes, rebalances, zombies, and brokers and stores that fail.

use std::net::TcpListener;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use rdkafka::types::RDKafkaApiKey as Api;
use rdkafka::types::RDKafkaRespErr::*;
use serde_json::json;

use crate::cluster::{Cluster, send_with};
use crate::project::*;
use crate::support::{assert_mentions, eventually};

/// Runs `work` while clicks keep coming, each tenth with a bad message, and returns how many came.
fn while_clicking(cluster: &Cluster, work: impl FnOnce()) -> i64 {
    // The mock cluster drops a partition's oldest messages past 5 MB.
    const MOST: i64 = 120_000;
    let (producer, is_done) = (cluster.producer(&[]), AtomicBool::new(false));
    thread::scope(|scope| {
        let sender = scope.spawn(|| {
            let mut sent = 0;
            while !is_done.load(Ordering::Relaxed) && sent < MOST {
                let bad = (0, format!("bad {sent}"));
                send_with(&producer, "clicks", clicks(sent..sent + 10, 4).chain([bad]));
                sent += 10;
            }
            sent
        });
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
        is_done.store(true, Ordering::Relaxed);
        outcome.map(|()| sender.join().unwrap()).unwrap()
    })
}

#[test]
fn killing_replicas_in_a_loop_loses_and_repeats_nothing() {
    let cluster = Cluster::with_topic("clicks", 4);
    let sandbox = published(&cluster, CLICKS);
    let mut random = fastrand::Rng::with_seed(4);
    let sent = while_clicking(&cluster, || {
        for round in 0..8 {
            // Each starts behind, so it is at work as soon as it has its partitions.
            let replicas = [(); 2].map(|()| Running::start(&sandbox, ""));
            replicas[round % 2].wait_for("was assigned");
            thread::sleep(Duration::from_millis(random.u64(0..400)));
        }
    });
    catch_up(&sandbox, "");
    assert_holds(&sandbox, once_each(0..sent));
    let letters = dead_letters(&sandbox, "clicks");
    let expected: Vec<_> = (0..sent).step_by(10).map(|sent| format!("bad {sent}")).collect();
    assert_eq!(json!(letters.iter().map(|it| &it["value"]).collect::<Vec<_>>()), json!(expected));
}

#[test]
fn replicas_share_the_partitions_under_each_kind_of_rebalance() {
    for strategy in ["range", "cooperative-sticky"] {
        let cluster = Cluster::with_topic("clicks", 4);
        let sandbox = published(&cluster, CLICKS);
        let setting = format!("[kafka.settings]\npartition.assignment.strategy = \"{strategy}\"");
        sandbox.edit("skewless.toml", "[kafka.settings]", &setting);
        let (server, mut counts) = (sandbox.serve(""), Vec::new());
        let sent = while_clicking(&cluster, || {
            let first = Running::start(&sandbox, "");
            first.wait_for("assigned 4 partitions");
            let second = Running::start(&sandbox, "");
            second.wait_for("assigned 2 partitions");
            let seen = online(&server).0;
            eventually("more is served", || online(&server).0 > seen);
            counts.extend([first.stop(), second.stop()]);
        });
        counts.push(catch_up(&sandbox, ""));
        assert_eq!(counts.iter().map(|it| it["events"].as_i64().unwrap()).sum::<i64>(), sent);
        assert_holds(&sandbox, once_each(0..sent));
    }
}

/// Under another `group`, a replica reads every partition and is never told to stop: a lasting zombie.
#[test]
fn readers_of_the_same_partitions_push_each_event_once() {
    let cluster = Cluster::with_topic("clicks", 4);
    let sandbox = published(&cluster, CLICKS);
    let first = Running::start(&sandbox, "");
    first.wait_for("assigned 4 partitions");
    sandbox.edit("skewless.toml", "[kafka]", "[kafka]\ngroup = \"zombie\"");
    let second = Running::start(&sandbox, "");
    second.wait_for("assigned 4 partitions");
    let server = sandbox.serve("");
    let sent = while_clicking(&cluster, || eventually("some are in", || online(&server).0 >= 200));
    eventually("all are in", || online(&server).0 >= sent);
    let counts = [first.stop(), second.stop()].map(|it| it["events"].as_i64().unwrap());
    assert_eq!(counts[0] + counts[1], sent);
    assert_holds(&sandbox, once_each(0..sent));
}

#[test]
fn it_rides_out_failing_requests_and_a_broker_that_goes_down() {
    let cluster = Cluster::with_topic("clicks", 2);
    let sandbox = published(&cluster, CLICKS);
    cluster.send("clicks", clicks(0..50, 2));
    let mock = cluster.mock();
    mock.request_errors(Api::JoinGroup, &[RD_KAFKA_RESP_ERR_NOT_COORDINATOR]);
    mock.request_errors(Api::OffsetCommit, &[RD_KAFKA_RESP_ERR_UNKNOWN_MEMBER_ID]);
    let (cut, moved) = (RD_KAFKA_RESP_ERR__TRANSPORT, RD_KAFKA_RESP_ERR_NOT_LEADER_FOR_PARTITION);
    mock.request_errors(Api::Fetch, &[cut, moved, RD_KAFKA_RESP_ERR_OFFSET_OUT_OF_RANGE]);
    let (server, stream) = (sandbox.serve(""), Running::start(&sandbox, ""));
    eventually("the first are in", || online(&server) == once_each(0..50));
    mock.broker_down(1).unwrap();
    thread::sleep(Duration::from_millis(500));
    mock.broker_up(1).unwrap();
    cluster.send("clicks", clicks(50..90, 2));
    eventually("the rest are in", || online(&server) == once_each(0..90));
    mock.broker_down(1).unwrap();
    assert_eq!(stream.stop()["events"], 90);
}

#[test]
fn it_waits_while_the_online_table_refuses_pushes() {
    let cluster = Cluster::with_topic("clicks", 1);
    let sandbox = published(&cluster, CLICKS);
    let stream = Running::start(&sandbox, "clicks");
    stream.wait_for("was assigned");
    // The stream was asked for this table's topic, so it takes this for a broken edit.
    let usual = sandbox.read("skewless.toml");
    sandbox.write("users.csv", "user\n1\n");
    sandbox.write("skewless.toml", "[tables.clicks]\nsource = 'users.csv'\nkeys.user = 'int'\n");
    sandbox.ok("publish");
    cluster.send("clicks", clicks(0..20, 1));
    stream.wait_for("`clicks` is waiting");
    sandbox.write("skewless.toml", usual);
    sandbox.ok("publish --force");
    let server = sandbox.serve("");
    eventually("they are in", || online(&server) == once_each(0..20));
    assert_eq!(stream.stop()["events"], 20);
}

#[test]
fn a_stop_while_the_store_is_down_loses_nothing() {
    let cluster = Cluster::with_topic("clicks", 1);
    cluster.send("clicks", clicks(0..20, 1));
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = silent.local_addr().unwrap();
    let shared = format!("[online]\nurl = \"redis://{address}\"\nnamespace = \"test\"\n");
    let sandbox = project(&cluster, &format!("{CLICKS}{shared}"));
    thread::spawn(move || silent.incoming().for_each(drop));
    let stream = Running::start(&sandbox, "");
    stream.wait_for("`clicks` is waiting");
    assert_eq!(stream.stop()["events"], 0);
    sandbox.edit("skewless.toml", &shared, "");
    sandbox.ok("publish");
    assert_eq!(catch_up(&sandbox, "")["events"], 20);
}

#[test]
fn offsets_that_were_dropped_unread_are_an_error_until_the_loss_is_accepted() {
    let cluster = Cluster::with_topic("clicks", 1);
    let sandbox = published(&cluster, CLICKS);
    cluster.send("clicks", clicks(0..10, 1));
    catch_up(&sandbox, "");
    // Dropping what was read loses nothing.
    cluster.drop_before("clicks", 0, 10);
    assert_eq!(catch_up(&sandbox, "")["lost"], 0);

    cluster.send("clicks", clicks(10..15, 1));
    cluster.send("clicks", clicks(15..20, 1));
    cluster.drop_before("clicks", 0, 15);
    let words = ["partition 0 of topic `clicks`", "offsets 10 to 14", "--accept-loss"];
    sandbox.fails("stream --until-caught-up", &words);
    let counts = catch_up(&sandbox, "--accept-loss");
    assert_eq!(json!([counts["lost"], counts["events"]]), json!([5, 5]));
    assert_holds(&sandbox, (15, (0..10).chain(15..20).sum()));
}

#[test]
fn a_recreated_topic_is_noticed_whatever_its_length() {
    for length in [3, 10, 25] {
        let old = Cluster::with_topic("clicks", 1);
        let sandbox = published(&old, CLICKS);
        old.send("clicks", clicks(0..10, 1));
        catch_up(&sandbox, "");
        let new = Cluster::with_topic("clicks", 1);
        new.send("clicks", clicks(10..10 + length, 1));
        let [from, to] = [&old, &new].map(|cluster| cluster.mock().bootstrap_servers());
        sandbox.edit("skewless.toml", &from, &to);
        sandbox.fails("stream --until-caught-up", &["recreated", "--accept-loss"]);
        let counts = catch_up(&sandbox, "--accept-loss");
        assert_eq!(json!([counts["restarted"], counts["events"]]), json!([1, length]));
        assert_holds(&sandbox, once_each(0..10 + length));
    }
}

#[test]
fn what_waiting_cannot_mend_is_an_error() {
    let cluster = Cluster::with_topic("clicks", 1);
    let (sandbox, mock) = (project(&cluster, CLICKS), cluster.mock());
    sandbox.fails("stream", &["`clicks` is not in the online store"]);
    sandbox.ok("publish");

    cluster.send("clicks", clicks(0..1, 1));
    mock.request_errors(Api::Fetch, &[RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED]);
    let mut stream = Running::start(&sandbox, "");
    assert_eq!(stream.exit_code(), Some(1));
    assert_mentions(&stream.said(), &["error: Kafka at", "Topic authorization failed"]);

    mock.topic_error("clicks", RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART).unwrap();
    sandbox.fails("stream", &["has no topic `clicks`"]);

    mock.broker_down(1).unwrap();
    sandbox.edit("skewless.toml", "[kafka.settings]", "[kafka.settings]\nsocket.timeout.ms = 1200");
    sandbox.fails("stream", &["error: Kafka at", &mock.bootstrap_servers(), "refused"]);
}
