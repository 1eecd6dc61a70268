//! The binary on real Redis servers: the same cases, promise and crashes as on the embedded store.

use std::time::{Duration, Instant};

use skewless_testkit::{Cluster, Redis};

use crate::support::{Sandbox, assert_mentions, csv_of, eventually, finish, instant, online};
use crate::{cases, crashes, formats, operations, promise, simulation, wide_rows};

fn run_cases(url: &str) {
    ["lookups", "derive", "events", "streams", "windows"]
        .iter()
        .for_each(|file| cases::run(file, Some(url)));
    (20..23).for_each(|seed| promise::check(seed, &online(url, &format!("promise{seed}"))));
}

fn run_crashes(url: &str) {
    crashes::kill_during_pushes(&online(url, "pushes"));
    crashes::kill_during_publishes(&online(url, "publishes"));
    crashes::race_pushes_and_publishes(&online(url, "races"));
}

#[test]
fn the_cases_and_the_promise_hold_on_redis_with_tls() {
    run_cases(&Redis::with_tls().url());
}

#[test]
fn the_cases_and_the_promise_hold_on_valkey() {
    run_cases(&Redis::valkey().url());
}

#[test]
fn the_cases_and_the_promise_hold_on_a_cluster() {
    run_cases(&Cluster::start().url());
}

#[test]
fn crashes_lose_and_mix_nothing_on_redis() {
    run_crashes(&Redis::start().url());
}

#[test]
fn crashes_lose_and_mix_nothing_on_a_cluster() {
    run_crashes(&Cluster::start().url());
}

#[test]
fn audits_rollouts_and_pruning_work_on_redis() {
    let redis = Redis::start();
    operations::audit_each_cause(&online(&redis.url(), "audit"));
    operations::swap_and_publish_under_load(&online(&redis.url(), "swaps"));
    operations::prune(&online(&redis.url(), "prune"));
}

#[test]
fn wide_rows_are_right_and_bounded_on_redis() {
    let redis = Redis::start();
    wide_rows::averages_are_right_however_rows_are_cut(&online(&redis.url(), "averages"));
    wide_rows::cut_rows_keep_their_order_and_their_numbers(&online(&redis.url(), "cut"));
    wide_rows::one_row_may_be_heavy_up_to_a_limit(&online(&redis.url(), "heavy"));
    #[cfg(target_os = "linux")]
    wide_rows::memory_stays_bounded(&online(&redis.url(), "memory"));
}

#[test]
fn pruning_works_on_a_cluster() {
    operations::prune(&online(&Cluster::start().url(), "prune"));
}

#[test]
fn a_simulation_with_restarts_loses_nothing_and_answers_rightly() {
    simulation::run(Some(&mut Redis::start()), simulation::Clocks::Skewed);
}

#[test]
fn a_simulation_with_skewed_clocks_answers_rightly_from_the_embedded_store() {
    simulation::run(None, simulation::Clocks::Skewed);
}

#[test]
fn what_earlier_releases_stored_in_redis_still_opens() {
    let checks: [(_, fn(&Sandbox)); 3] = [
        ("first", formats::assert_first_goes_on),
        ("first", formats::assert_first_takes_revisions),
        ("fourth", formats::assert_fourth_goes_on),
    ];
    for (fixture, check) in checks {
        let (mut redis, sandbox) = (Redis::start(), formats::unpack(fixture));
        redis.stop();
        std::fs::copy(sandbox.path("dump.rdb"), redis.file("dump.rdb")).unwrap();
        redis.restart();
        sandbox
            .write("skewless.toml", sandbox.read("skewless.toml") + &online(&redis.url(), fixture));
        check(&sandbox);
    }
}

const PROJECT: &str = r#"
[tables.t]
keys = { k = "int" }
time = "at"
columns = { v = "int" }

[models.m]
request = { k = "int", t = "timestamp" }
time = "t"
lookups.x = { table = "t" }
features = ["x.v"]
"#;
const ROW: &str = "k\n1\n";

fn pushed(url: &str) -> Sandbox {
    let sandbox = Sandbox::new(&(PROJECT.to_owned() + &online(url, "test")))
        .with("push.csv", format!("k,at,v\n1,{},7\n", instant(5)));
    sandbox.ok("publish");
    sandbox.ok("push t push.csv");
    sandbox
}

#[test]
fn an_outage_is_a_503_and_the_server_recovers_by_itself() {
    let mut redis = Redis::start();
    let sandbox = pushed(&redis.url());
    let server = sandbox.serve("");
    assert_eq!(server.features("m", ROW)[0]["x.v"], "7");
    redis.call::<()>(&["SAVE"]);

    redis.hang(Duration::from_secs(6));
    let asked = Instant::now();
    server.refuses("/features/m", ROW, 503, &["online store"]);
    assert!(asked.elapsed() < Duration::from_secs(5), "it waited for the hang to end");
    redis.stop();
    server.refuses("/features/m", ROW, 503, &["online store"]);
    server.refuses(
        "/tables/t/rows",
        &sandbox.read("push.csv").replace(",7", ",8"),
        503,
        &["online store"],
    );
    assert_eq!((server.get("/health").0, server.get("/ping").0), (503, 200));
    assert_eq!(sandbox.serve("").get("/health").0, 503);

    redis.restart();
    eventually("the server is healthy again", || server.get("/health").0 == 200);
    assert_eq!(server.features("m", ROW)[0]["x.v"], "7");
}

#[test]
fn a_flushed_store_is_an_error_until_publish_rebuilds_it() {
    let redis = Redis::start();
    let sandbox = pushed(&redis.url());
    let server = sandbox.serve("");
    server.features("m", ROW);
    redis.flush();
    server.refuses("/features/m", ROW, 503, &["table `t`", "skewless publish"]);
    sandbox.fails("push t push.csv", &["table `t`", "skewless publish"]);
    sandbox.ok("publish");
    assert_eq!(server.features("m", ROW)[0]["x.v"], "7");
}

#[test]
fn checkouts_share_a_store_only_if_they_share_its_history() {
    let redis = Redis::start();
    let first = pushed(&redis.url());
    let second = Sandbox::new(&first.read("skewless.toml"))
        .with("push.csv", first.read("push.csv").replace(",7", ",8"));
    for command in ["publish", "push t push.csv"] {
        second.fails(command, &["another history"]);
    }
    let history =
        format!("[history]\nurl = 'file://{}'", first.path(".skewless/history").display());
    second.write("skewless.toml", first.read("skewless.toml") + &history);
    second.ok("push t push.csv");
    second.ok("publish");
    assert_eq!(first.serve("").features("m", ROW)[0]["x.v"], "8");
}

#[test]
fn a_checkout_without_the_pushed_rows_trains_on_nothing() {
    let mut redis = Redis::start();
    let first = pushed(&redis.url());
    first.edit("skewless.toml", "features =", "label = \"y\"\nfeatures =");
    let rows = csv_of("k,t,y", 30, |row| format!("1,{},{row}", instant(10 + row)));
    let second = Sandbox::new(&first.read("skewless.toml")).with("rows.csv", rows);
    let refuses = |words: &[&str]| {
        for command in ["check", "fit m rows.csv", "dataset m rows.csv -o out.csv"] {
            second.fails(command, words);
        }
    };
    refuses(&["table `t`", "another history", "[history] url"]);

    // A copy of the history is good until the next push.
    let mut copy = std::process::Command::new("cp");
    std::fs::create_dir_all(second.path(".skewless")).unwrap();
    finish(copy.arg("-r").arg(first.path(".skewless/history")).arg(second.path(".skewless")));
    assert_eq!(second.json("check")["tables"][0]["rows"], 1);
    first.ok("push t push.csv");
    refuses(&["table `t`", "lacks push 2"]);

    redis.stop();
    let unchecked = second.run("dataset m rows.csv -o out.csv");
    assert_eq!(unchecked.code, Some(0));
    assert_mentions(&unchecked.stderr, &["can't tell if this history has all the pushed rows"]);
}

#[test]
fn a_password_comes_from_the_environment_and_reaches_no_message() {
    let redis = Redis::with_password("s3cret-word");
    let sandbox = Sandbox::new(
        &(PROJECT.to_owned() + &online(&redis.url().replace("s3cret-word", "${PASSWORD}"), "test")),
    );
    sandbox.fails("publish", &["`PASSWORD` is not set"]);
    assert_eq!(finish(sandbox.command("publish").env("PASSWORD", "s3cret-word")).code, Some(0));
    let refused = finish(sandbox.command("publish").env("PASSWORD", "wrong-word"));
    assert!(
        refused.code == Some(1) && !refused.stderr.contains("wrong-word"),
        "{}",
        refused.stderr
    );
}
