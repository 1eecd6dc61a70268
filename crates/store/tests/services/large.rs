//! Steps that are too large for one script, or for the server's memory.

use std::sync::Mutex;

use skewless_store::online::{
    Address, Changes, Commit, Condition, Fetched, Head, Maintenance, TableState, View,
};
use skewless_testkit::{Redis, wait_until};

use crate::counted;
use crate::faults::{assert_counts, published};
use crate::suite::Store;
use crate::suite::conformance::every_key;
use crate::suite::table::{NAME, row};

fn used_memory(server: &Redis) -> usize {
    let info = server.call::<String>(&["INFO", "memory"]);
    info.lines().find_map(|line| line.strip_prefix("used_memory:")).unwrap().parse().unwrap()
}

fn limit(server: &Redis, bytes: usize) {
    server.call::<()>(&["CONFIG", "SET", "maxmemory", &bytes.to_string()]);
}

/// Each key's root counts the edits that it has had, in its first byte.
#[test]
fn a_large_push_that_stops_anywhere_is_finished_with_its_leading_keys_first_and_none_twice() {
    const KEYS: usize = 600;
    const LEADING: usize = 200;
    let server = Redis::start();
    let store = published(&server.url());
    let before = store.backend().head(NAME).unwrap().unwrap();
    let head = Head { state: TableState { pushes: 1, ..before.state }, ..before.clone() };
    let generation = head.state.generation;
    // Keys of two shards, so that each needs several scripts. The leading ones sort last.
    let shard = |key: &[u8; 4]| crc16::State::<crc16::XMODEM>::calculate(key) % 64;
    let mut keys: Vec<_> =
        (0u32..).map(u32::to_be_bytes).filter(|key| shard(key) < 2).take(KEYS).collect();
    keys.rotate_right(LEADING);
    let keys: Vec<_> = keys.iter().map(|key| &key[..]).collect();
    let edits = |index: usize, view: &dyn View| {
        Ok(match view.node(Address { generation, key: keys[index], node: 0 })? {
            Fetched::Node(root) => root[0],
            _ => 0,
        })
    };
    let counts = || {
        let counts = Mutex::new(vec![0; KEYS]);
        let count =
            |index, view: &dyn View| edits(index, view).map(|n| counts.lock().unwrap()[index] = n);
        store.backend().read(NAME, generation, &keys, &count).unwrap();
        counts.into_inner().unwrap()
    };
    let mut written = Vec::new();
    for room in 1.. {
        let has_led = counts()[LEADING..].contains(&1);
        let edit = &|index, view: &dyn View| {
            assert!(index >= LEADING || !has_led);
            let root = vec![edits(index, view)? + 1; 30_000];
            Ok(Changes { written: vec![(0, root)], retired: Vec::new() })
        };
        limit(&server, (3 + 2 * room) << 20);
        let (expected, leading) = (Some(before.state), LEADING);
        let commit = Commit { table: NAME, expected, head: &head, keys: &keys, leading, edit };
        let outcome = store.backend().commit(commit);
        let counts = counts();
        assert!(!counts[LEADING..].contains(&1) || !counts[..LEADING].contains(&0));
        if outcome.is_ok() {
            assert_eq!(counts, [1; KEYS]);
            break;
        }
        written.push(counts.iter().filter(|count| **count == 1).count());
    }
    assert!(written.iter().any(|keys| (1..LEADING).contains(keys)), "{written:?}");
    assert!(written.iter().any(|keys| (LEADING + 1..KEYS).contains(keys)), "{written:?}");
    assert!(matches!(store.shared.condition(NAME).unwrap(), Condition::Whole));
}

#[test]
fn what_filled_the_server_is_freed_when_abandoned_or_by_the_next_publish() {
    for (server, is_abandoned) in [(Redis::start(), true), (Redis::version_6(), false)] {
        let (table, mut store) = (counted(), published(&server.url()));
        limit(&server, used_memory(&server) + (2 << 20));
        let many: Vec<_> = (0..40_000).map(|key| row(key, 0, 0)).collect();
        let error = table.stage(store.backend(), &many, &[]).err().unwrap();
        assert!(error.to_string().contains("raise its `maxmemory`"), "{error}");
        limit(&server, used_memory(&server) - (300 << 10));
        let error = table.push(store.backend(), &every_key(1, 0)).unwrap_err();
        assert!(error.to_string().contains("raise its `maxmemory`"), "{error}");
        if is_abandoned {
            store.shared.abandon(NAME).unwrap();
            wait_until("there is room", || table.push(store.backend(), &every_key(1, 0)).is_ok());
        } else {
            table.publish(store.backend(), &[every_key(0, 0), every_key(1, 0)].concat());
        }
        assert_counts(&mut store, 2);
        assert_eq!(server.call::<usize>(&["DBSIZE"]), 130);
    }
}

#[test]
fn a_scrub_leaves_no_retired_node() {
    let server = Redis::start();
    let (table, store) = (counted(), crate::connect(&server.url()));
    table.publish(store.backend(), &(0..30).map(|second| row(1, second, 0)).collect::<Vec<_>>());
    table.push(store.backend(), &[row(1, 0, 0)]).unwrap();
    let leaves = || {
        let shards: Vec<String> = server.call(&["KEYS", "*}:[0-9]*"]);
        let fields = shards.iter().flat_map(|shard| server.call::<Vec<Vec<u8>>>(&["HKEYS", shard]));
        fields.filter(|field| field[0] == b'n').count()
    };
    assert_eq!(leaves(), 2);
    store.shared.scrub(NAME).unwrap();
    assert_eq!(leaves(), 1);
}
