//! A store that has lost something is mended from history, or refused. It is never served as it is.

use skewless_testkit::{Cluster, Redis};

use crate::support::{Sandbox, Server, assert_mentions, csv_of, eventually, instant, online};

const PROJECT: &str = r#"
[tables.limits]
source = "limits.csv"
keys = { k = "int" }
columns = { most = "int" }

[tables.visits]
keys = { k = "int" }
time = "at"
columns = { v = "int" }
windows.n = { count = "*", over = "1h" }

[models.limit]
request = { k = "int" }
lookups.x = { table = "limits" }
features = ["x.most"]

[models.count]
request = { k = "int", t = "timestamp" }
time = "t"
label = "y"
lookups.x = { table = "visits" }
features = ["x.n"]
"#;
const KEYS: usize = 200;

fn published(store: &str) -> Sandbox {
    let sandbox = Sandbox::new(&(PROJECT.to_owned() + store)).with("limits.csv", "k,most\n1,100\n");
    sandbox.ok("publish");
    sandbox
}

fn publish_limit(sandbox: &Sandbox, most: u32) {
    sandbox.write("limits.csv", format!("k,most\n1,{most}\n"));
    sandbox.ok("publish limits");
}

fn limit(server: &Server) -> String {
    server.features("limit", "k\n1\n")[0]["x.most"].clone()
}

/// Pushes a visit for each key that `every` divides.
fn visit(sandbox: &Sandbox, every: usize) {
    let visits = csv_of("k,at,v", KEYS / every, |k| format!("{},{},1", k * every, instant(5)));
    sandbox.write("visits.csv", visits);
    sandbox.ok("push visits visits.csv --backfill");
}

fn requests() -> String {
    csv_of("k,t,y", KEYS, |k| format!("{k},{},{}", instant(10), k % 7))
}

/// `None` if the server refuses.
fn counts(server: &Server) -> Option<Vec<usize>> {
    let (status, reply) = server.send("/features/count", &requests());
    assert!([200, 503].contains(&status), "{reply}");
    let count = |row: &serde_json::Value| row["x.n"].as_u64().unwrap() as usize;
    Some(reply["features"].as_array()?.iter().map(count).collect())
}

/// The first answer must be that for these pushes, each given by its `every`.
#[track_caller]
fn assert_next_answer(server: &Server, pushes: &[usize]) {
    let mut answer = None;
    eventually("the table is served", || {
        answer = counts(server);
        answer.is_some()
    });
    let expected = (0..KEYS).map(|k| pushes.iter().filter(|every| k % **every == 0).count());
    assert_eq!(answer.unwrap(), expected.collect::<Vec<_>>());
}

#[test]
fn a_publish_that_redis_has_lost_is_refused_until_it_is_made_again() {
    let mut redis = Redis::start();
    let sandbox = published(&online(&redis.url(), "test"));
    redis.call::<()>(&["SAVE"]);
    let running = sandbox.serve("");
    assert_eq!(limit(&running), "100");
    publish_limit(&sandbox, 5);
    redis.crash();
    for server in [&running, &sandbox.serve("")] {
        server.refuses(
            "/features/limit",
            "k\n1\n",
            503,
            &["`limits` has gone back", "skewless publish limits"],
        );
        let health =
            ["limit", "count"].map(|model| server.get(&format!("/models/{model}/health")).0);
        assert_eq!(health, [503, 200]);
    }
    assert_mentions(&sandbox.run("check").stderr, &["`limits` has gone back"]);
    sandbox.ok("publish");
    eventually("the table is served", || running.get("/models/limit/health").0 == 200);
    assert_eq!(limit(&running), "5");
}

#[test]
fn stores_that_share_a_history_and_histories_that_share_a_store_doubt_nothing() {
    let redis = Redis::start();
    let first = published(&online(&redis.url(), "first"));
    let history =
        format!("[history]\nurl = 'file://{}'", first.path(".skewless/history").display());
    for (store, most) in [(online(&redis.url(), "second"), 2), (String::new(), 3)] {
        let other = published(&(store + &history));
        publish_limit(&other, most);
        assert_eq!(limit(&other.serve("")), most.to_string());
    }
    assert_eq!(limit(&first.serve("")), "100");
    publish_limit(&published(&online(&redis.url(), "first")), 4);
    assert_eq!(limit(&first.serve("")), "4");
}

#[test]
fn pushes_that_redis_has_lost_are_replayed_before_any_answer() {
    let mut redis = Redis::start();
    let sandbox = published(&online(&redis.url(), "test"));
    let server = sandbox.serve("");
    for pushes in [&[1][..], &[1, 2, 5]] {
        assert!(counts(&server).is_some());
        redis.call::<()>(&["SAVE"]);
        pushes[pushes.len() / 2..].iter().for_each(|every| visit(&sandbox, *every));
        redis.crash();
        assert_next_answer(&server, pushes);
    }
}

#[test]
fn a_first_request_after_redis_went_back_waits_for_the_replay_too() {
    let mut redis = Redis::start();
    let sandbox = published(&online(&redis.url(), "test"));
    let server = sandbox.serve("");
    redis.call::<()>(&["SAVE"]);
    visit(&sandbox, 2);
    redis.crash();
    assert_next_answer(&server, &[2]);
}

#[test]
fn a_push_is_replayed_whole_between_a_rename_and_its_publish() {
    let mut redis = Redis::start();
    let sandbox = published(&online(&redis.url(), "test"));
    sandbox.edit("skewless.toml", "count = \"*\"", "count = \"v\"");
    sandbox.ok("publish");
    let with_old_definitions = Sandbox::new(&sandbox.read("skewless.toml"));
    std::os::unix::fs::symlink(sandbox.path(".skewless"), with_old_definitions.path(".skewless"))
        .unwrap();
    let server = with_old_definitions.serve("");
    redis.call::<()>(&["SAVE"]);
    sandbox.edit("skewless.toml", "v = \"int\"", "w = { type = 'int', renamed_from = 'v' }");
    sandbox.edit("skewless.toml", "count = \"v\"", "count = \"w\"");
    visit(&sandbox, 2);
    redis.crash();
    assert_next_answer(&server, &[2]);
    sandbox.ok("publish");
    assert_next_answer(&sandbox.serve(""), &[2]);
}

#[test]
fn a_replica_with_only_a_bundle_refuses_a_store_that_it_has_seen_go_back() {
    let mut redis = Redis::start();
    let sandbox = published(&online(&redis.url(), "test")).with("rows.csv", requests());
    visit(&sandbox, 2);
    sandbox.ok("fit count rows.csv -o count.skw");
    redis.call::<()>(&["SAVE"]);
    visit(&sandbox, 5);
    let elsewhere = Sandbox::empty();
    let bundle = sandbox.path("count.skw");
    let replica =
        elsewhere.serve(&format!("{} --store {} --namespace test", bundle.display(), redis.url()));
    assert_next_answer(&replica, &[2, 5]);
    redis.crash();
    replica.refuses(
        "/features/count",
        &requests(),
        503,
        &["`visits` has lost push 2", "skewless publish visits"],
    );
    assert_eq!(replica.get("/health").0, 503);
    let _with_the_project = sandbox.serve("");
    assert_next_answer(&replica, &[2, 5]);
}

#[test]
fn any_node_of_a_cluster_that_loses_pushes_gets_each_of_them_once() {
    let mut cluster = Cluster::start();
    let sandbox = published(&online(&cluster.url(), "test"));
    let (server, mut pushes) = (sandbox.serve(""), Vec::new());
    for node in 0..cluster.nodes.len() {
        assert_next_answer(&server, &pushes);
        cluster.nodes[node].call::<()>(&["SAVE"]);
        // Each reaches other shards, so that they end at different pushes.
        for every in [1, 5, 20, 100] {
            visit(&sandbox, every);
            pushes.push(every);
        }
        cluster.crash(node);
    }
    assert_next_answer(&server, &pushes);
    visit(&sandbox, 1);
    pushes.push(1);
    assert_next_answer(&server, &pushes);
}

#[test]
fn a_publish_that_fills_redis_leaves_room_for_pushes() {
    let redis = Redis::start();
    let sandbox = published(&online(&redis.url(), "test"));
    let keys = redis.call::<usize>(&["DBSIZE"]);
    redis.call::<()>(&["CONFIG", "SET", "maxmemory", "4mb"]);
    sandbox.write("limits.csv", csv_of("k,most", 100_000, |k| format!("{k},1")));
    sandbox.fails("publish limits", &["raise its `maxmemory`"]);
    assert_eq!(redis.call::<usize>(&["DBSIZE"]), keys);
    visit(&sandbox, 1);
    assert_eq!(limit(&sandbox.serve("")), "100");
}

/// It needs user namespaces.
#[test]
#[cfg(target_os = "linux")]
fn two_containers_with_one_process_id_are_told_why_they_cannot_share_an_embedded_store() {
    let sandbox = published("");
    let as_process_1 = |line| {
        let (own, mut command) = (sandbox.command(line), std::process::Command::new("unshare"));
        command.args(["--user", "--map-root-user", "--pid", "--fork", "--kill-child"]);
        command.arg(own.get_program()).args(own.get_args()).current_dir(sandbox.path(""));
        command
    };
    let server = Server::start(as_process_1("serve --listen 127.0.0.1:0"));
    let second = crate::support::finish(&mut as_process_1("publish"));
    assert_eq!(second.code, Some(1));
    assert_mentions(&second.stderr, &["same process id (1)", "shareProcessNamespace"]);
    publish_limit(&sandbox, 5);
    assert_eq!(limit(&server), "5");
}

#[test]
fn a_push_that_was_served_keeps_its_arrival_when_redis_loses_only_its_commit() {
    let mut redis = Redis::start();
    let sandbox = published(&online(&redis.url(), "test"));
    let at = jiff::Timestamp::now();
    // Its notice, which came just before, as notice.lua writes it.
    let announce =
        "redis.call('HSET', KEYS[1], 'notice', struct.pack('<ddd', ARGV[1], ARGV[1], 0))";
    let head = redis.call::<Vec<String>>(&["KEYS", "*visits*head*"]).remove(0);
    sandbox.write("visit.csv", format!("k,at,v\n1,{at},1\n"));
    sandbox.ok("push visits visit.csv");
    redis.call::<()>(&["SAVE"]);
    sandbox.ok("push visits visit.csv");
    sandbox.write("rows.csv", format!("k,t\n1,{}\n", jiff::Timestamp::now()));
    redis.crash();
    redis.call::<()>(&["EVAL", announce, "1", &head, &at.as_microsecond().to_string()]);
    sandbox.ok("push visits visit.csv");
    sandbox.ok("dataset count rows.csv -o out.csv");
    assert_eq!(sandbox.column("out.csv", "x.n"), ["2"]);
}

#[test]
fn a_model_in_a_users_own_process_refuses_a_store_that_has_gone_back() {
    let mut redis = Redis::start();
    let sandbox = published(&online(&redis.url(), "test"));
    sandbox.edit("skewless.toml", "features = [\"x.most\"]", "label = 'y'\nfeatures = ['x.most']");
    sandbox.write("rows.csv", csv_of("k,y", 40, |row| format!("{},{row}", row % 2)));
    sandbox.ok("fit limit rows.csv");
    redis.call::<()>(&["SAVE"]);
    publish_limit(&sandbox, 5);
    let project = skewless::Project::open(sandbox.path("")).unwrap();
    let bundle = skewless::serving::load_bundle(&sandbox.path(".skewless/models/limit.skw"));
    let endpoint = project.online(bundle.unwrap()).unwrap();
    let predict = || endpoint.predict(sandbox.path("rows.csv"));
    predict().unwrap();
    redis.crash();
    eventually("it refuses", || predict().is_err_and(|it| it.message().contains("has gone back")));
    sandbox.ok("publish");
    eventually("it answers", || predict().is_ok());
}

#[test]
fn a_clock_that_is_ahead_removes_nothing_by_retain() {
    let redis = Redis::start();
    let sandbox = published(&online(&redis.url(), "test"));
    sandbox.edit("skewless.toml", "windows.n", "retain = '6h'\nwindows.n");
    sandbox.ok("publish");
    let now = jiff::Timestamp::now;
    sandbox.write("visit.csv", format!("k,at,v\n1,{},1\n", now()));
    sandbox.ok("push visits visit.csv");
    let ahead = crate::support::finish(&mut sandbox.command_at("+8h", "publish visits"));
    assert_mentions(&ahead.stderr, &["this machine's clock"]);
    let server = Server::start(sandbox.command_at("+8h", "serve --listen 127.0.0.1:0"));
    std::thread::sleep(std::time::Duration::from_millis(2500));
    drop(server);
    sandbox.write("rows.csv", format!("k,t\n1,{}\n", now()));
    sandbox.ok("dataset count rows.csv -o out.csv");
    assert_eq!(sandbox.column("out.csv", "x.n"), ["1"]);
}
