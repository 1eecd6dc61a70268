//! What only a cluster can do: lose one node, stop halfway through a push, fail over and reshard.

use skewless_store::online::{LogPosition, TIMEOUT};
use skewless_testkit::{Cluster, Redis, wait_until};

use crate::faults::{assert_counts, assert_unavailable, assert_unpublished, published};
use crate::suite::Store;
use crate::suite::cell::Cell;
use crate::suite::conformance::every_key;
use crate::suite::table::{NAME, writer};
use crate::{connect, counted};

fn keys(node: &Redis, pattern: &str) -> Vec<String> {
    node.call(&["KEYS", pattern])
}

fn allow_scripts(node: &Redis, is_allowed: bool) {
    node.call::<()>(&["ACL", "SETUSER", "default", if is_allowed { "+eval" } else { "-eval" }]);
}

#[test]
fn one_flushed_or_stopped_node_is_an_error_until_it_is_mended() {
    let mut cluster = Cluster::start();
    let mut store = published(&cluster.url());
    for node in &cluster.nodes {
        node.flush();
        assert_unpublished(&mut store);
        counted().publish(store.backend(), &every_key(0, 0));
        assert_counts(&mut store, 1);
    }
    assert_eq!(cluster.nodes.iter().map(|node| keys(node, "*").len()).sum::<usize>(), 130);

    cluster.nodes[2].stop();
    assert_unavailable(&mut store);
    assert!(store.ping().unwrap_err().message().contains(&cluster.nodes[2].address()));
    cluster.restart();
    assert_counts(&mut store, 1);
}

#[test]
fn a_push_that_stopped_halfway_is_redone_without_repeats_and_by_its_own_project() {
    let cluster = Cluster::start();
    let (table, mut store) = (counted(), published(&cluster.url()));
    let head = store.backend().head(NAME).unwrap().unwrap();
    let failing = cluster.nodes.iter().find(|node| keys(node, "*:head").is_empty()).unwrap();
    allow_scripts(failing, false);
    table.push(store.backend(), &every_key(1, 0)).unwrap_err();
    allow_scripts(failing, true);
    let halfway = store.counts().unwrap();
    assert!(halfway.contains(&Cell::Int(1)) && halfway.contains(&Cell::Int(2)));
    assert_eq!(store.backend().head(NAME).unwrap().as_ref(), Some(&head));

    let commit = |history, pushes| {
        let next = LogPosition { history, pushes, ..head.position() };
        let other = connect(&cluster.url());
        let edits = table.edits(other.backend(), &head, &every_key(2, 0))?;
        writer(other.backend()).advance(head.clone(), next, &edits)
    };
    let of_another_project = commit(5, 1).unwrap_err();
    assert!(of_another_project.message().contains("another writer"), "{of_another_project}");
    let with_a_later_push = commit(77, 2).unwrap_err();
    assert!(with_a_later_push.message().contains("redone alone"), "{with_a_later_push}");
    assert_eq!(store.counts().unwrap(), halfway);

    table.push(store.reopen().backend(), &every_key(1, 0)).unwrap();
    assert_counts(&mut store, 2);
    table.push(store.backend(), &every_key(2, 0)).unwrap();
    assert_counts(&mut store, 3);
}

#[test]
fn reads_and_pushes_follow_a_slot_as_it_migrates() {
    let cluster = Cluster::start();
    let (table, mut store) = (counted(), published(&cluster.url()));
    let (from, to) = (&cluster.nodes[0], &cluster.nodes[1]);
    let slot = from.call::<u16>(&["CLUSTER", "KEYSLOT", &keys(from, "*}:[0-9]*")[0]]).to_string();
    to.call::<()>(&["CLUSTER", "SETSLOT", &slot, "IMPORTING", &cluster.id(0)]);
    from.call::<()>(&["CLUSTER", "SETSLOT", &slot, "MIGRATING", &cluster.id(1)]);
    let address = to.address();
    let (host, port) = address.split_once(':').unwrap();
    for key in from.call::<Vec<String>>(&["CLUSTER", "GETKEYSINSLOT", &slot, "9"]) {
        from.call::<()>(&["MIGRATE", host, port, &key, "0", "5000"]);
    }
    table.push(store.backend(), &every_key(1, 0)).unwrap();
    assert_counts(&mut store, 2);

    for node in [to, from] {
        node.call::<()>(&["CLUSTER", "SETSLOT", &slot, "NODE", &cluster.id(1)]);
    }
    table.push(store.backend(), &every_key(2, 0)).unwrap();
    assert_counts(&mut store, 3);
    let errors = from.call::<String>(&["INFO", "errorstats"]);
    assert!(errors.contains("errorstat_ASK") && errors.contains("errorstat_MOVED"), "{errors}");
}

#[test]
fn reads_recover_when_a_replica_takes_over_from_the_hung_node_that_the_url_names() {
    let mut cluster = Cluster::start();
    let mut store = published(&cluster.url());
    let replica = cluster.add_replica(0);
    cluster.nodes[0].hang(30 * TIMEOUT);
    assert_unavailable(&mut store);
    cluster.nodes[replica].call::<()>(&["CLUSTER", "FAILOVER", "TAKEOVER"]);
    wait_until("reads recover", || store.counts().is_ok());
    counted().push(store.backend(), &every_key(1, 0)).unwrap();
    assert_counts(&mut store, 2);
}
