//! Replicas, sentinels and proxies.

use skewless_core::Kind;
use skewless_store::online::Maintenance;
use skewless_testkit::{Cluster, Redis, Watched};

use crate::access::assert_works;
use crate::faults::{assert_counts, published};
use crate::suite::Store;
use crate::suite::conformance::every_key;
use crate::suite::table::NAME;
use crate::{connect, counted};

#[test]
fn a_write_shows_that_the_primary_has_become_a_replica() {
    for server in [Redis::start(), Redis::version_6()] {
        let (mut store, successor) = (published(&server.url()), Redis::start());
        let (host, port) =
            successor.address().split_once(':').map(|(a, b)| (a.to_owned(), b.to_owned())).unwrap();
        // It can't reach its new primary, and so keeps its old data.
        successor.call::<()>(&["CONFIG", "SET", "requirepass", "hunter2"]);
        server.call::<()>(&["REPLICAOF", &host, &port]);
        let error = counted().push(store.backend(), &every_key(1, 0)).unwrap_err();
        assert!(error.message().contains("it is a replica"), "{error}");
        assert_eq!(store.counts().unwrap_err().kind(), Kind::Unavailable);

        server.call::<()>(&["REPLICAOF", "NO", "ONE"]);
        counted().push(store.backend(), &every_key(1, 0)).unwrap();
        assert_counts(&mut store, 2);
    }
}

#[test]
fn a_reader_that_was_left_on_a_replica_refuses_after_its_next_look() {
    let (server, successor) = (Redis::start(), Redis::start());
    let mut store = published(&server.url());
    successor.follow(&server);
    successor.call::<()>(&["REPLICAOF", "NO", "ONE"]);
    server.follow(&successor);
    let error = store.shared.states(&[NAME]).unwrap_err();
    assert!(error.message().contains("it is a replica"), "{error}");
    assert_eq!(store.counts().unwrap_err().message(), error.message());
}

#[test]
fn sentinels_lead_to_the_primary_and_then_to_its_successor() {
    let watched = Watched::start();
    assert_works(&watched.url());
    let mut store = connect(&watched.url());
    assert_counts(&mut store, 2);
    let unknown = connect(&watched.url().replace("/main/", "/mian/")).ping().unwrap_err();
    assert_eq!(unknown.kind(), Kind::Unavailable);
    let refused = connect(&watched.url().replace("=lookout", "=outlook")).ping().unwrap_err();
    assert!(!refused.to_string().contains("outlook"), "{refused}");

    watched.fail_over();
    let successor = connect(&(watched.servers[1].url() + "/2"));
    counted().push(successor.backend(), &every_key(2, 0)).unwrap();
    assert_eq!(store.shared.states(&[NAME]).unwrap()[0].unwrap().pushes, 2);
    assert_eq!(store.shared.doubts().reconnections(), 1);
    assert_counts(&mut store, 3);
}

#[test]
fn a_proxy_that_hides_a_cluster_takes_pushes() {
    let cluster = Cluster::start();
    assert_works(&cluster.behind_a_proxy());
    let errors = cluster.nodes[0].call::<String>(&["INFO", "errorstats"]);
    assert!(errors.contains("errorstat_CROSSSLOT:count=1"), "{errors}");
    assert_counts(&mut connect(&cluster.url()), 2);
}
