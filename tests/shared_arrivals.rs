//! Arrivals and retries on Redis and in a bucket: outages, lost pushes and wrong clocks.

use serde_json::json;
use skewless_testkit::objects::on_s3;
use skewless_testkit::{Cluster, Redis};

use crate::arrivals::{self, Answers, TAPS, counted, published, tap};
use crate::object_stores::history;
use crate::retries::{self, push, taps};
use crate::support::{Server, assert_mentions, eventually, finish, online};

#[test]
fn served_is_trained_beside_pushes_to_redis() {
    let redis = Redis::start();
    arrivals::served_is_trained_beside_pushes(&online(&redis.url(), "n"), 60);
}

#[test]
fn served_is_trained_beside_pushes_to_a_cluster() {
    let cluster = Cluster::start();
    arrivals::served_is_trained_beside_pushes(&online(&cluster.url(), "n"), 60);
}

#[test]
fn served_is_trained_and_keys_hold_where_writers_race_in_a_bucket() {
    on_s3(|| {
        let redis = Redis::start();
        arrivals::served_is_trained_beside_pushes(&history("embedded"), 10);
        arrivals::served_is_trained_beside_pushes(&(history("a") + &online(&redis.url(), "a")), 10);
        retries::a_key_holds_across_replicas_groups_and_restarts(&history("keys"));
    });
}

/// While it doesn't, a push can be announced and logged, but can't go online.
fn set_takes_rows(redis: &Redis, takes_rows: bool) {
    let keys: &[_] = if takes_rows { &["~*"] } else { &["%R~*", "~*:head"] };
    redis.call::<()>(&[&["ACL", "SETUSER", "default", "resetkeys"], keys].concat());
}

/// Returns what the server says in the outage, once the push is overdue.
fn push_in_an_outage(sections: &str, nodes: &[Redis]) -> Option<u64> {
    let (sandbox, body, mut answers) = (published(sections), taps(2), Answers::default());
    let server = sandbox.serve("");
    server.post(TAPS, &tap(1.0));
    nodes.iter().for_each(|node| set_takes_rows(node, false));
    let (status, reply) = push(&server, TAPS, "key", &body);
    assert_eq!(
        (status, &reply["error_code"], &reply["rows"]),
        (202, &json!("NOT_YET_ONLINE"), &json!(2))
    );
    // No push is logged behind one that isn't online.
    assert_eq!(server.send(TAPS, &tap(1.0)).0, 503);
    sandbox.ok("check");
    let in_outage = answers.ask(&server);

    nodes.iter().for_each(|node| set_takes_rows(node, true));
    assert_eq!(push(&server, TAPS, "key", &body).0, 200);
    assert_eq!(answers.ask(&server), Some(3));
    answers.assert_trained(&sandbox);
    in_outage
}

#[test]
fn a_push_that_redis_refused_counts_from_when_it_went_online() {
    let redis = [Redis::start()];
    let url = redis[0].url();
    assert_eq!(push_in_an_outage(&online(&url, "folder"), &redis), Some(1));
}

#[test]
fn a_late_push_gets_its_new_arrival_in_a_bucket_too() {
    on_s3(|| {
        let redis = [Redis::start()];
        let sections = history("late") + &online(&redis[0].url(), "bucket");
        assert_eq!(push_in_an_outage(&sections, &redis), Some(1));
    });
}

#[test]
fn a_push_that_may_be_partly_in_a_cluster_is_not_read_around() {
    let cluster = Cluster::start();
    assert_eq!(push_in_an_outage(&online(&cluster.url(), "n"), &cluster.nodes), None);
}

#[test]
fn a_push_that_redis_had_and_lost_keeps_its_arrival() {
    let redis = Redis::start();
    let (sandbox, mut answers) = (published(&online(&redis.url(), "n")), Answers::default());
    let server = sandbox.serve("");
    server.post(TAPS, &tap(1.0));
    let keys: Vec<String> = redis.call(&["KEYS", "n:*"]);
    keys.iter().for_each(|key| redis.call(&["COPY", key, key, "DB", "1"]));
    server.post(TAPS, &tap(1.0));
    assert_eq!(answers.ask(&server), Some(2));

    drop(server);
    redis.call::<()>(&["SWAPDB", "0", "1"]);
    let server = sandbox.serve("");
    eventually("it is mended", || answers.ask(&server) == Some(2));
    answers.assert_trained(&sandbox);
}

#[test]
fn all_go_by_the_stores_clock_and_a_writer_far_from_it_is_refused() {
    let redis = Redis::start();
    for sections in [String::new(), online(&redis.url(), "n")] {
        let (sandbox, mut answers) = (published(&sections), Answers::default());
        let server = sandbox.serve("");
        let slow = Server::start(sandbox.command_at("-2h", "serve --listen 127.0.0.1:0"));
        slow.refuses(TAPS, &tap(1.0), 503, &["this machine's clock says", "online store's says"]);
        let fast = finish(&mut sandbox.command_at("+8h", "push taps tap.csv"));
        assert_eq!(fast.code, Some(1));
        assert_mentions(&fast.stderr, &["this machine's clock says"]);

        for (offset, taps) in [("+3s", 1), ("-3s", 2)] {
            assert_eq!(answers.ask(&server), Some(taps - 1));
            assert_eq!(finish(&mut sandbox.command_at(offset, "push taps tap.csv")).code, Some(0));
            assert_eq!((answers.ask(&server), counted(&slow)), (Some(taps), taps as usize));
        }
        answers.assert_trained(&sandbox);
    }
}

#[test]
fn an_arrival_far_in_the_future_moves_neither_now_nor_later_arrivals() {
    let redis = Redis::start();
    let sandbox = published(&online(&redis.url(), "n"));
    sandbox.ok("push taps tap.csv");
    // The head as an earlier release left it, after a push from a clock that was 8 hours fast.
    let ahead = (jiff::Timestamp::now().as_microsecond() + 8 * 3_600_000_000).to_string();
    let poison = "local state = redis.call('HGET', KEYS[1], 'progress')
        state = state:sub(1, 32) .. struct.pack('<i8', ARGV[1]) .. state:sub(41)
        return redis.call('HSET', KEYS[1], 'progress', state)";
    redis.call::<()>(&["EVAL", poison, "1", "n:{taps}:head", &ahead]);

    let (server, mut answers) = (sandbox.serve(""), Answers::default());
    assert_eq!(counted(&server), 1);
    server.post(TAPS, &tap(1.0));
    assert_eq!(answers.ask(&server), Some(2));
    answers.assert_trained(&sandbox);
}

#[test]
fn a_reader_that_may_not_ask_the_time_goes_by_its_own() {
    let redis = Redis::start();
    let sandbox = published(&online(&redis.url(), "n"));
    sandbox.ok("push taps tap.csv");
    redis.call::<()>(&["ACL", "SETUSER", "default", "-time"]);
    assert_eq!(counted(&sandbox.serve("")), 1);
}
