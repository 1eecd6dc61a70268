//! `kill -9` and races, on whichever stores the `[online]` and `[history]` sections name.

use std::collections::BTreeSet;
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use crate::support::{Sandbox, Server, csv_of, eventually, instant};

const KEYS: usize = 40;

/// Each push has a row for every key, so a key that lacks one of them shows a mixed table.
const EVENTS: &str = r#"
[tables.events]
keys = { k = "int" }
time = "at"
keep = "all"
columns = { push = "int" }
windows.pushes = { list = "push", over = "1w" }
windows.sum = { sum = "push", over = "1w" }

[models.m]
request = { k = "int", t = "timestamp" }
time = "t"
lookups.e = { table = "events" }
features = ["e.pushes", "e.sum"]
"#;

fn try_push(server: &Server, number: usize) -> bool {
    let rows = csv_of("k,at,push", KEYS, |key| {
        format!("{key},{},{number}", instant(number * 7919 % 50_000))
    });
    let reply = server.try_send("/tables/events/rows?backfill=true", "text/csv", rows.as_bytes());
    reply.inspect(|(status, reply)| assert_eq!(*status, 200, "{reply}")).is_some()
}

/// Every key holds the same pushes, each once, online and in history, and among them all those acknowledged.
fn assert_whole(sandbox: &Sandbox, server: &Server, acknowledged: &[usize]) {
    let rows = csv_of("k,t", KEYS, |key| format!("{key},{}", instant(60_000)));
    let served = server.features("m", &rows);
    assert!(served.iter().all(|key| *key == served[0]), "the keys hold different pushes");
    let pushes: Vec<usize> = serde_json::from_str(&served[0]["e.pushes"]).unwrap();
    let distinct: BTreeSet<_> = pushes.iter().collect();
    assert_eq!(distinct.len(), pushes.len(), "a push is there twice");
    assert!(
        acknowledged.iter().all(|push| distinct.contains(push)),
        "an acknowledged push was lost"
    );
    assert_eq!(served[0]["e.sum"].parse().unwrap_or(0), pushes.iter().sum::<usize>());
    sandbox.write("rows.csv", rows);
    sandbox.ok("dataset m rows.csv -o history.csv");
    assert_eq!(
        sandbox.column("history.csv", "e.pushes"),
        vec![served[0]["e.pushes"].clone(); KEYS]
    );
}

fn log_files(sandbox: &Sandbox, extension: &str) -> usize {
    let definitions: toml::Table = sandbox.read("skewless.toml").parse().unwrap();
    if let Some(history) = definitions.get("history") {
        let manifest = format!("{}/events/manifest.json", history["url"].as_str().unwrap());
        let manifest = skewless_io::storage::read(manifest.as_ref()).unwrap();
        return String::from_utf8(manifest).unwrap().matches(&format!(".{extension}\"")).count();
    }
    let files = sandbox.path(".skewless/history/events").read_dir().unwrap().flatten();
    files.filter(|file| file.path().extension().is_some_and(|found| found == extension)).count()
}

pub fn kill_during_pushes(online: &str) {
    let (sandbox, mut rng) =
        (Sandbox::new(&(EVENTS.to_owned() + online)), fastrand::Rng::with_seed(1));
    sandbox.ok("publish");
    let (mut acknowledged, mut next) = (Vec::new(), 1);
    for _ in 0..10 {
        let server = sandbox.serve("");
        assert_whole(&sandbox, &server, &acknowledged);
        let (process, delay) =
            (server.child.id().to_string(), Duration::from_millis(rng.u64(20..250)));
        thread::scope(|scope| {
            scope.spawn(|| {
                thread::sleep(delay);
                assert!(
                    std::process::Command::new("sh")
                        .args(["-c", "kill -9 $0", &process])
                        .status()
                        .unwrap()
                        .success()
                );
            });
            while try_push(&server, next) {
                acknowledged.push(next);
                next += 1;
            }
            next += 1;
        });
    }
    // The command compacts after its push, so these kills land in either.
    let server = sandbox.serve("");
    for push in next..next + 40 {
        assert!(try_push(&server, push));
        acknowledged.push(push);
    }
    drop(server);
    let mut lifetime = Duration::ZERO;
    for push in next + 40.. {
        sandbox.write(
            "push.csv",
            csv_of("k,at,push", KEYS, |key| format!("{key},{},{push}", instant(push))),
        );
        let mut child = sandbox
            .command("push events push.csv --backfill")
            .stdout(Stdio::null())
            .spawn()
            .unwrap();
        lifetime = lifetime.mul_f64(1.15) + Duration::from_millis(1);
        thread::sleep(lifetime);
        child.kill().unwrap();
        if child.wait().unwrap().success() {
            acknowledged.push(push);
            break;
        }
    }
    let server = sandbox.serve("");
    eventually("the log is compacted", || log_files(&sandbox, "parquet") > 0);
    assert_whole(&sandbox, &server, &acknowledged);
}

pub fn kill_during_publishes(online: &str) {
    const ROWS: usize = 4_000;
    let project = "[tables.t]\nsource = 't.csv'\nkeys = { k = 'int' }\ncolumns = { version = 'int' }\n\
        [models.m]\nrequest = { k = 'int' }\nlookups.x = { table = 't' }\nfeatures = ['x.version']\n";
    let sandbox = Sandbox::new(&(project.to_owned() + online));
    let write = |version: usize| {
        sandbox.write("t.csv", csv_of("k,version", ROWS, |key| format!("{key},{version}")))
    };
    write(0);
    let started = Instant::now();
    sandbox.ok("publish");
    let (whole, server, mut current) = (started.elapsed(), sandbox.serve(""), 0);
    let keys = csv_of("k", ROWS / 7, |key| (key * 7).to_string());
    let version = || {
        let versions: BTreeSet<_> =
            server.features("m", &keys).into_iter().map(|row| row["x.version"].clone()).collect();
        assert_eq!(versions.len(), 1, "the table is mixed: {versions:?}");
        versions.first().unwrap().parse::<usize>().unwrap()
    };
    for attempt in 1..=24 {
        write(attempt);
        let mut child = sandbox.command("publish").stdout(Stdio::null()).spawn().unwrap();
        thread::sleep(whole * attempt as u32 / 18);
        child.kill().unwrap();
        let (finished, found) = (child.wait().unwrap().success(), version());
        assert!(found == attempt || (found == current && !finished));
        current = found;
    }
    write(99);
    sandbox.ok("publish");
    assert_eq!(version(), 99);
}

pub fn race_pushes_and_publishes(online: &str) {
    let sandbox = Sandbox::new(&(EVENTS.to_owned() + online));
    sandbox.ok("publish");
    let (replicas, is_pushing) = ([sandbox.serve(""), sandbox.serve("")], AtomicBool::new(true));
    thread::scope(|scope| {
        scope.spawn(|| {
            while is_pushing.load(Ordering::Relaxed) {
                sandbox.ok("publish");
            }
        });
        let replicas = &replicas;
        let pushers = [0, 1].map(|replica| {
            scope.spawn(move || {
                (1..=25).all(|push| try_push(&replicas[replica], 2 * push - replica))
            })
        });
        let pushed = pushers.map(|pusher| pusher.join().unwrap_or(false));
        is_pushing.store(false, Ordering::Relaxed);
        assert_eq!(pushed, [true; 2]);
    });
    eventually("a server compacts the log", || {
        log_files(&sandbox, "parquet") > 0 && log_files(&sandbox, "arrow") < 32
    });
    replicas.iter().for_each(|replica| assert_whole(&sandbox, replica, &Vec::from_iter(1..=50)));
}
