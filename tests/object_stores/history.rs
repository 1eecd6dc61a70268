//! The push log in a bucket: races, crashes, stalls and a store that misbehaves.

use std::process::{Child, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, mpsc};

use serde_json::Value;
use skewless_io::storage;
use skewless_testkit::objects::{self, on_s3};
use skewless_testkit::relay::{Request, relay, response};
use skewless_testkit::{Cluster, Redis};

use super::{history, url};
use crate::support::{Sandbox, Server, assert_mentions, finish, instant, online};
use crate::{crashes, promise};

const PROJECT: &str = r#"
[tables.t]
keys = { k = "int" }
time = "at"
keep = "all"
columns = { push = "int" }
windows.pushes = { list = "push", over = "1w" }

[models.m]
request = { k = "int", t = "timestamp" }
time = "t"
lookups.x = { table = "t" }
features = ["x.pushes"]
"#;

fn published() -> Sandbox {
    let sandbox = Sandbox::new(&(PROJECT.to_owned() + &history("h")));
    sandbox.ok("publish");
    sandbox.with("rows.csv", format!("k,t\n1,{}\n", instant(9_000)))
}

fn row(push: usize) -> String {
    format!("k,at,push\n1,{},{push}\n", instant(push))
}

fn push_all(server: &Server, pushes: impl IntoIterator<Item = usize>) {
    pushes
        .into_iter()
        .for_each(|push| drop(server.post("/tables/t/rows?backfill=true", &row(push))));
}

/// The command that makes a push.
fn push(sandbox: &Sandbox, push: usize) -> String {
    sandbox.write(&format!("{push}.csv"), row(push));
    format!("push t {push}.csv --backfill")
}

fn newest_first(pushes: usize) -> String {
    serde_json::to_string(&Vec::from_iter((1..=pushes).rev())).unwrap()
}

#[track_caller]
fn assert_holds(sandbox: &Sandbox, pushes: usize) {
    sandbox.ok("dataset m rows.csv -o out.csv");
    assert_eq!(sandbox.column("out.csv", "x.pushes"), [newest_first(pushes)]);
    let served = sandbox.serve("").features("m", &sandbox.read("rows.csv"));
    assert_eq!(served[0]["x.pushes"], newest_first(pushes));
}

fn is(request: &Request, method: &str, name: &str) -> bool {
    request.line.starts_with(method) && request.line.contains(name)
}

/// A command that stands still just before one of its requests reaches the store.
struct Stalled {
    child: Child,
    resume: mpsc::Sender<()>,
}

impl Stalled {
    fn at(method: &'static str, name: &'static str, sandbox: &Sandbox, line: &str) -> Stalled {
        let ((arrive, arrived), (resume, resumed)) = (mpsc::channel(), mpsc::channel());
        let gate = Mutex::new(Some(resumed));
        let endpoint = relay(move |request| {
            let gate = is(request, method, name).then(|| gate.lock().unwrap().take());
            if let Some(resumed) = gate.flatten() {
                arrive.send(()).unwrap();
                resumed.recv().unwrap();
            }
            request.forward(&objects::endpoint())
        });
        let mut command = sandbox.command(line);
        command.env("AWS_ENDPOINT_URL", endpoint).env("AWS_READ_TIMEOUT", "5m");
        let child = command.stdout(Stdio::null()).spawn().unwrap();
        arrived.recv_timeout(std::time::Duration::from_secs(60)).unwrap();
        Stalled { child, resume }
    }

    #[track_caller]
    fn succeeds(mut self) {
        self.resume.send(()).unwrap();
        assert!(self.child.wait().unwrap().success());
    }
}

/// Makes it seem that the last sweep was long ago.
fn age_the_sweep() {
    let mut swept: Value =
        serde_json::from_slice(&objects::get("h/t/.swept.json").unwrap()).unwrap();
    swept["at"] = 0.into();
    objects::put("h/t/.swept.json", swept.to_string());
}

fn push_until_compacted(sandbox: &Sandbox, pushes: std::ops::RangeInclusive<usize>) {
    let (before, server) = (objects::get("h/t/.swept.json"), sandbox.serve(""));
    push_all(&server, pushes);
    crate::support::eventually("a sweep", || objects::get("h/t/.swept.json") != before);
}

#[test]
fn the_promise_holds() {
    on_s3(|| promise::check(30, &history("promise")));
}

#[test]
fn kills_lose_and_mix_nothing() {
    on_s3(|| {
        let redis = Redis::start();
        crashes::kill_during_pushes(&(history("pushes") + &online(&redis.url(), "pushes")));
        crashes::kill_during_publishes(&history("publishes"));
    });
}

#[test]
fn races_lose_nothing_on_any_online_store() {
    on_s3(|| {
        let (redis, cluster) = (Redis::start(), Cluster::start());
        crashes::race_pushes_and_publishes(&history("embedded"));
        crashes::race_pushes_and_publishes(&(history("redis") + &online(&redis.url(), "n")));
        crashes::race_pushes_and_publishes(&(history("cluster") + &online(&cluster.url(), "n")));
    });
}

#[test]
fn a_writer_and_a_reader_outlive_the_files_that_they_knew() {
    on_s3(|| {
        let sandbox = published();
        sandbox.ok(&push(&sandbox, 1));
        let reader = Stalled::at("GET", ".arrow", &sandbox, "dataset m rows.csv -o early.csv");
        let writer = Stalled::at("PUT", "manifest.json", &sandbox, &push(&sandbox, 65));
        push_until_compacted(&sandbox, 2..=32);
        age_the_sweep();
        push_until_compacted(&sandbox, 33..=64);
        let stored = storage::list(&url("h/t")).unwrap();
        let segments =
            stored.iter().filter(|entry| entry.path.extension().is_some_and(|it| it == "arrow"));
        // The first 32 are gone, and so is the one that the writer meant as push 2.
        assert_eq!(segments.count(), 32);

        reader.succeeds();
        assert_eq!(sandbox.column("early.csv", "x.pushes"), [newest_first(1)]);
        writer.succeeds();
        assert_holds(&sandbox, 65);
    });
}

#[test]
fn a_write_whose_answer_is_lost_counts_once() {
    on_s3(|| {
        let sandbox = published();
        for (number, lost) in [(1, response("500 Internal Server Error")), (2, Vec::new())] {
            let is_first = AtomicBool::new(true);
            let endpoint = relay(move |request| {
                let answer = request.forward(&objects::endpoint());
                let is_lost =
                    is(request, "PUT", "manifest.json") && is_first.swap(false, Ordering::SeqCst);
                if is_lost { lost.clone() } else { answer }
            });
            let pushed =
                finish(sandbox.command(&push(&sandbox, number)).env("AWS_ENDPOINT_URL", endpoint));
            assert_eq!(pushed.code, Some(0), "{}", pushed.stderr);
        }
        assert_holds(&sandbox, 2);
    });
}

#[test]
fn a_publish_that_stalls_past_its_lease_erases_no_push() {
    on_s3(|| {
        let sandbox = published();
        sandbox.ok(&push(&sandbox, 1));
        // From its pause on, it gets no answer and renews no lease until the push is done.
        let (frozen, (pause, paused)) = (Arc::new(Mutex::new(())), mpsc::channel());
        let (gate, freezing, has_paused) =
            (frozen.clone(), frozen.lock().unwrap(), AtomicBool::new(false));
        let endpoint = relay(move |request| {
            if has_paused.load(Ordering::SeqCst) {
                drop(gate.lock());
            }
            let answer = request.forward(&objects::endpoint());
            if is(request, "PUT", "manifest.json") && !has_paused.swap(true, Ordering::SeqCst) {
                pause.send(()).unwrap();
                drop(gate.lock());
            }
            answer
        });
        let mut publish = sandbox.command("publish");
        let mut publish =
            publish.env("AWS_ENDPOINT_URL", endpoint).stdout(Stdio::null()).spawn().unwrap();
        paused.recv_timeout(std::time::Duration::from_secs(60)).unwrap();
        sandbox.ok(&push(&sandbox, 2));
        let server = sandbox.serve("");
        drop(freezing);
        assert!(publish.wait().unwrap().success());
        assert_eq!(server.features("m", &sandbox.read("rows.csv"))[0]["x.pushes"], newest_first(2));
        assert_holds(&sandbox, 2);
    });
}

#[test]
fn a_store_that_ignores_conditions_is_refused() {
    on_s3(|| {
        let sandbox = published();
        for ignored in ["if-match", "if-none-match"] {
            let endpoint =
                relay(move |request| match request.headers.contains(&format!("\n{ignored}:")) {
                    true => response("200 OK\r\nETag: \"1\""),
                    false => request.forward(&objects::endpoint()),
                });
            let pushed =
                finish(sandbox.command(&push(&sandbox, 1)).env("AWS_ENDPOINT_URL", endpoint));
            assert_mentions(&pushed.stderr, &["s3://tests/h", "conditional writes"]);
        }
        assert_holds(&sandbox, 0);
    });
}

#[test]
fn a_push_takes_three_requests_and_its_upkeep_one() {
    on_s3(|| {
        let (sandbox, (sender, requests)) = (published(), mpsc::channel());
        let endpoint = relay(move |request| {
            let name = request.line.rsplit_once(' ').unwrap().0;
            drop(sender.send(format!("{} {}", &name[..3], name.rsplit('.').next().unwrap())));
            request.forward(&objects::endpoint())
        });
        let mut command = sandbox.command(&push(&sandbox, 2));
        sandbox.ok(&push(&sandbox, 1));
        assert_eq!(finish(command.env("AWS_ENDPOINT_URL", endpoint)).code, Some(0));
        let (manifest, identity, probe) = ("GET json", "GET json", 5);
        let mut made: Vec<_> = requests.try_iter().collect();
        assert_eq!(made.remove(0), "HEA json", "a process asks for erasures once a second");
        // The identity and the probe are once in a process.
        made.drain(2..2 + probe);
        assert_eq!(made, [manifest, identity, "PUT arrow", "PUT json", manifest]);
    });
}

#[test]
fn a_folder_of_history_can_be_moved_to_a_bucket() {
    on_s3(|| {
        let sandbox =
            Sandbox::new(PROJECT).with("rows.csv", format!("k,t\n1,{}\n", instant(9_000)));
        sandbox.ok("publish");
        push_all(&sandbox.serve(""), 1..=32);
        (33..=34).for_each(|number| drop(sandbox.ok(&push(&sandbox, number))));
        let folder = sandbox.path(".skewless/history");
        for file in storage::list(&folder).unwrap() {
            let key = format!("h/{}", file.path.strip_prefix(&folder).unwrap().display());
            objects::put(&key, std::fs::read(&file.path).unwrap());
        }
        std::fs::remove_dir_all(folder).unwrap();
        sandbox.write("skewless.toml", PROJECT.to_owned() + &history("h"));
        assert_holds(&sandbox, 34);
        (35..=36).for_each(|number| drop(sandbox.ok(&push(&sandbox, number))));
        assert_holds(&sandbox, 36);

        storage::remove(&url("h/t/manifest.json")).unwrap();
        sandbox.fails("dataset m rows.csv -o out.csv", &["has lost manifest.json"]);
    });
}
