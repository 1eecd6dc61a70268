//! A single server that is down, hung, flushed or full, and what it is left holding.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use skewless_core::Kind;
use skewless_store::online::{TIMEOUT, unpublished};
use skewless_testkit::{Redis, wait_until};

use crate::suite::Store;
use crate::suite::conformance::{KEYS, every_key, ints};
use crate::suite::table::{NAME, at, row};
use crate::{Remote, connect, counted};

pub fn assert_unavailable(store: &mut Remote) {
    let started = Instant::now();
    assert_eq!(store.counts().unwrap_err().kind(), Kind::Unavailable);
    assert!(started.elapsed() < TIMEOUT, "{:?}", started.elapsed());
}

pub fn assert_unpublished(store: &mut Remote) {
    assert_eq!(store.counts().unwrap_err().to_string(), unpublished(NAME).to_string());
}

/// A store in which each key has one row, and a reader that has seen it.
pub fn published(url: &str) -> Remote {
    let mut store = connect(url);
    counted().publish(store.backend(), &every_key(0, 0));
    assert_counts(&mut store, 1);
    store
}

#[track_caller]
pub fn assert_counts(store: &mut Remote, rows: i64) {
    assert_eq!(store.counts().unwrap(), ints(KEYS.map(|_| rows)));
}

#[test]
fn reads_fail_while_the_server_is_down_and_recover_when_it_is_back() {
    let mut server = Redis::start();
    let mut store = published(&server.url());
    server.stop();
    let mut started_meanwhile = store.reopen();
    for store in [&mut store, &mut started_meanwhile] {
        assert_unavailable(store);
        assert!(store.ping().unwrap_err().message().contains(&server.address()));
    }
    server.restart();
    assert_counts(&mut store, 1);
    assert_counts(&mut started_meanwhile, 1);

    server.restart();
    assert_counts(&mut store, 1);
}

#[test]
fn reads_of_a_hung_server_fail_within_the_timeout() {
    let server = Redis::start();
    let mut store = published(&server.url());
    server.hang(2 * TIMEOUT + Duration::from_millis(200));
    assert_unavailable(&mut store);
    assert_unavailable(&mut store);
    wait_until("the server wakes", || store.ping().is_ok());
    assert_counts(&mut store, 1);
}

#[test]
fn a_flush_or_an_eviction_is_an_error_until_a_publish() {
    let (server, table) = (Redis::start(), counted());
    let mut store = connect(&server.url());
    let evict =
        |pattern| server.call::<()>(&["DEL", &server.call::<Vec<String>>(&["KEYS", pattern])[0]]);
    let losses: [&dyn Fn(); 3] =
        [&|| server.flush(), &|| evict("*:head"), &|| evict("*:7}:[0-9]*")];
    for lose in losses {
        let head = table.publish(store.backend(), &every_key(0, 0));
        assert_counts(&mut store, 1);
        lose();
        assert_unpublished(&mut store);
        assert_unpublished(&mut store.reopen());
        let error = table.push_after(store.backend(), &head, &every_key(1, 0)).unwrap_err();
        assert_eq!(error.to_string(), unpublished(NAME).to_string());
    }
}

#[test]
fn a_generation_that_lost_a_shard_while_staged_is_never_switched_to() {
    let server = Redis::start();
    let (table, mut store) = (counted(), published(&server.url()));
    let staged = table.stage(store.backend(), &[], &[]).unwrap();
    server.call::<()>(&["DEL", &format!("travel:{{events:7}}:{}", staged.head.state.generation)]);
    assert_eq!(table.switch(store.backend(), staged, &[]).unwrap_err().kind(), Kind::Unavailable);
    assert_counts(&mut store, 1);
}

#[test]
fn a_full_server_refuses_a_push_whole() {
    let server = Redis::start();
    let (table, mut store) = (counted(), published(&server.url()));
    server.call::<()>(&["CONFIG", "SET", "maxmemory", "1"]);
    let error = table.push(store.backend(), &every_key(1, 0)).unwrap_err();
    assert!(error.message().contains("maxmemory"), "{error}");
    assert_counts(&mut store, 1);
    server.call::<()>(&["CONFIG", "SET", "maxmemory", "0"]);
    table.push(store.backend(), &every_key(1, 0)).unwrap();
    assert_counts(&mut store, 2);
}

#[test]
fn a_push_whose_reply_is_lost_counts_once() {
    let server = Redis::start();
    let mut store = published(&server.url());
    let (listener, address) = (TcpListener::bind("127.0.0.1:0").unwrap(), server.address());
    let through_proxy = connect(&format!("redis://{}", listener.local_addr().unwrap()));
    thread::spawn(move || {
        for (number, client) in listener.incoming().take(2).enumerate() {
            relay(client.unwrap(), TcpStream::connect(&address).unwrap(), number == 0);
        }
    });
    server.call::<()>(&["CONFIG", "RESETSTAT"]);
    counted().push(through_proxy.backend(), &every_key(1, 0)).unwrap();
    assert!(server.call::<String>(&["INFO", "commandstats"]).contains("cmdstat_eval:calls=2,"));
    assert_counts(&mut store, 2);
}

/// Passes bytes both ways, and may hang up in place of a script's reply.
fn relay(mut client: TcpStream, mut server: TcpStream, hangs_up: bool) {
    let has_script = Arc::new(AtomicBool::new(false));
    let (mut from, mut to, seen) =
        (client.try_clone().unwrap(), server.try_clone().unwrap(), has_script.clone());
    thread::spawn(move || {
        let mut buffer = [0; 4096];
        while let Ok(length @ 1..) = from.read(&mut buffer) {
            seen.fetch_or(
                buffer[..length].windows(6).any(|word| word == b"EVAL\r\n"),
                Ordering::SeqCst,
            );
            to.write_all(&buffer[..length]).unwrap();
        }
    });
    let mut buffer = [0; 4096];
    while let Ok(length @ 1..) = server.read(&mut buffer) {
        if hangs_up && has_script.load(Ordering::SeqCst) {
            return client.shutdown(Shutdown::Both).unwrap();
        }
        client.write_all(&buffer[..length]).unwrap();
    }
}

#[test]
fn replaced_abandoned_and_orphaned_generations_are_freed() {
    // The set of tables, a head, and for each of 64 shards a hash and a set.
    const ONE_GENERATION: usize = 130;
    let server = Redis::start();
    let (table, store) = (counted(), published(&server.url()));
    let keys = || server.call::<usize>(&["DBSIZE"]);
    for _ in 0..2 {
        table.stage(store.backend(), &every_key(0, 0), &[]).unwrap();
        assert_eq!(keys(), ONE_GENERATION + 64);
    }
    table.publish(store.backend(), &every_key(0, 0));
    assert_eq!(keys(), ONE_GENERATION);
    server.call::<()>(&["DEL", "travel:{events}:head"]);
    table.publish(store.backend(), &every_key(0, 0));
    assert_eq!(keys(), ONE_GENERATION);
}

#[test]
fn retired_nodes_are_kept_for_a_while_and_then_freed() {
    let server = Redis::start();
    let (table, mut store) = (counted(), connect(&server.url()));
    let rows = |count| (0..count).map(|second| row(1, second, 0)).collect::<Vec<_>>();
    table.publish(store.backend(), &rows(30));
    let shards: Vec<String> = server.call(&["KEYS", "*}:[0-9]*"]);
    let shard = shards.iter().find(|shard| server.call::<usize>(&["HLEN", shard]) > 1).unwrap();
    let leaves = || {
        let fields: Vec<Vec<u8>> = server.call(&["HKEYS", shard]);
        fields.iter().filter(|field| field[0] == b'n').count()
    };
    // Each late row replaces the one leaf.
    for retired in 1..=3 {
        table.push(store.backend(), &rows(1)).unwrap();
        assert_eq!(leaves(), 1 + retired);
    }
    let age = "local entry = cmsgpack.unpack(redis.call('HGET', KEYS[1], ARGV[1])) \
               entry[1] = entry[1] - 10 \
               redis.call('HSET', KEYS[1], ARGV[1], cmsgpack.pack(entry))";
    for entry in ["q1", "q2"] {
        server.call::<()>(&["EVAL", age, "1", shard, entry]);
    }
    table.push(store.backend(), &[row(1, 99, 0)]).unwrap();
    assert_eq!(leaves(), 2);
    assert_eq!(table.output(&mut store, 2, [1], at(10)).unwrap(), ints([13]));
}
