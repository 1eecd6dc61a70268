//! The embedded store's file, when it is deleted, cut, restored or shrunk, and a history that has lost pushes.

use std::fs;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::support::{Sandbox, Server, assert_mentions, csv_of, eventually, finish, instant};

const PROJECT: &str = r#"
[tables.limits]
source = "limits.csv"
keys = { k = "int" }
columns = { most = "int" }

[tables.visits]
keys = { k = "int" }
time = "at"
windows.n = { count = "*", over = "1h" }

[models.m]
request = { k = "int", t = "timestamp" }
time = "t"
lookups.limit = { table = "limits" }
lookups.visits = { table = "visits" }
features = ["limit.most", "visits.n"]
"#;
const DATA: &str = ".skewless/online/data.mdb";

fn published(keys: usize) -> Sandbox {
    let sandbox = Sandbox::new(PROJECT).with("rows.csv", format!("k,t\n0,{}\n", instant(10)));
    sandbox.write("visit.csv", format!("k,at\n0,{}\n", instant(5)));
    publish(&sandbox, keys, 100);
    sandbox
}

fn publish(sandbox: &Sandbox, keys: usize, most: u32) {
    sandbox.write("limits.csv", csv_of("k,most", keys, |k| format!("{k},{most}")));
    sandbox.ok("publish --force");
}

fn ask(sandbox: &Sandbox, server: &Server) -> [u64; 2] {
    let reply = server.post("/features/m", &sandbox.read("rows.csv"));
    ["limit.most", "visits.n"].map(|name| reply["features"][0][name].as_u64().unwrap())
}

fn bytes(sandbox: &Sandbox) -> u64 {
    sandbox.path(DATA).metadata().unwrap().len()
}

#[test]
fn a_server_leaves_a_deleted_store_for_the_one_that_replaces_it() {
    let sandbox = published(1);
    let server = sandbox.serve("");
    assert_eq!(ask(&sandbox, &server), [100, 0]);
    fs::remove_dir_all(sandbox.path(".skewless/online")).unwrap();
    server.refuses("/tables/visits/rows", &sandbox.read("visit.csv"), 503, &["skewless publish"]);
    server.refuses(
        "/features/m",
        &sandbox.read("rows.csv"),
        503,
        &["has been deleted", "skewless publish"],
    );
    publish(&sandbox, 1, 5);
    assert_eq!(ask(&sandbox, &server), [5, 0]);

    fs::remove_dir_all(sandbox.path(".skewless/online")).unwrap();
    publish(&sandbox, 1, 6);
    eventually("the new store is served", || {
        server.send("/features/m", &sandbox.read("rows.csv")).1["features"][0]["limit.most"] == 6
    });
}

#[test]
fn a_store_that_was_restored_from_a_backup_is_refused() {
    let sandbox = published(1);
    let backup = fs::read(sandbox.path(DATA)).unwrap();
    publish(&sandbox, 1, 5);
    sandbox.write(DATA, backup);
    let server = sandbox.serve("");
    server.refuses(
        "/features/m",
        &sandbox.read("rows.csv"),
        503,
        &["has gone back", "skewless publish"],
    );
}

#[test]
fn a_file_that_was_cut_short_is_named() {
    let sandbox = published(5_000);
    let whole = fs::read(sandbox.path(DATA)).unwrap();
    for (length, cause) in
        [(whole.len() - 4096, "cut short"), (whole.len() / 2 + 1, "cut short"), (100, "damaged")]
    {
        sandbox.write(DATA, &whole[..length]);
        for command in ["publish", "serve --listen 127.0.0.1:0"] {
            sandbox.fails(command, &["data.mdb", cause, "delete that folder"]);
        }
    }
}

#[test]
fn the_map_grows_with_the_file_where_address_space_is_limited() {
    let sandbox = published(1);
    let limited = |line| {
        let (own, mut command) = (sandbox.command(line), Command::new("sh"));
        command.args(["-c", r#"ulimit -v 8000000; exec "$@""#, "sh"]);
        command.arg(own.get_program()).args(own.get_args()).current_dir(sandbox.path(""));
        command
    };
    let server = Server::start(limited("serve --listen 127.0.0.1:0"));
    assert_eq!(ask(&sandbox, &server), [100, 0]);
    let notes = "\n[tables.notes]\nsource = 'notes.csv'\nkeys = { k = 'int' }\ncolumns = { text = 'string' }\n";
    sandbox.write("skewless.toml", PROJECT.to_owned() + notes);
    sandbox.write("notes.csv", csv_of("k,text", 800, |k| format!("{k},{}", "x".repeat(100_000))));
    sandbox.write("limits.csv", "k,most\n0,5\n");
    let published = finish(&mut limited("publish"));
    assert_eq!(published.code, Some(0), "{}", published.stderr);
    assert!(bytes(&sandbox) > 64 << 20, "it must outgrow the first map");
    assert_eq!(ask(&sandbox, &server), [5, 0]);
}

#[test]
fn the_file_shrinks_beside_a_server_that_misses_no_push_and_no_publish() {
    let (sandbox, is_done) = (published(1), AtomicBool::new(false));
    let server = sandbox.serve("");
    std::thread::scope(|scope| {
        let pushing = scope.spawn(|| {
            for pushes in (1..).take_while(|_| !is_done.load(Relaxed)) {
                server.post("/tables/visits/rows?backfill=true", &sandbox.read("visit.csv"));
                assert_eq!(ask(&sandbox, &server)[1], pushes);
            }
        });
        let publishing = scope.spawn(|| {
            for most in 1..=2 {
                publish(&sandbox, 120_000, 0);
                let large = bytes(&sandbox);
                publish(&sandbox, 1, most);
                assert_eq!(ask(&sandbox, &server)[0], u64::from(most));
                assert!(bytes(&sandbox) < large / 4, "{} of {large}", bytes(&sandbox));
            }
        });
        let published = publishing.join();
        is_done.store(true, Relaxed);
        published.and(pushing.join()).unwrap();
    });
}

#[test]
fn pushes_that_history_has_lost_are_named_until_their_loss_is_accepted() {
    let sandbox = published(1);
    let (history, backup) = (sandbox.path(".skewless/history"), sandbox.path("backup"));
    sandbox.ok("push visits visit.csv --backfill");
    finish(Command::new("cp").arg("-r").arg(&history).arg(&backup));
    (0..2).for_each(|_| drop(sandbox.ok("push visits visit.csv --backfill")));
    fs::remove_dir_all(&history).and_then(|()| fs::rename(backup, history)).unwrap();

    let server = sandbox.serve("");
    assert_eq!(ask(&sandbox, &server), [100, 3]);
    let words = ["table `visits`", "pushes 2 to 3", "skewless publish visits --force"];
    for command in ["check", "dataset m rows.csv -o out.csv", "publish", "push visits visit.csv"] {
        sandbox.fails(command, &words);
    }
    let forced = sandbox.run("publish visits --force");
    assert_eq!(forced.code, Some(0), "{}", forced.stderr);
    assert_mentions(&forced.stderr, &words[..2]);
    server.post("/tables/visits/rows?backfill=true", &sandbox.read("visit.csv"));
    assert_eq!(ask(&sandbox, &server), [100, 2]);
    sandbox.ok("dataset m rows.csv -o out.csv");
    assert_eq!(sandbox.column("out.csv", "visits.n"), ["2"]);
}
