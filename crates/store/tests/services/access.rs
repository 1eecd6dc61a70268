//! URLs, passwords, TLS, databases and namespaces.

use std::error::Error as _;
use std::io::{Read, Write};
use std::net::TcpListener;

use skewless_core::Kind;
use skewless_store::online::{Condition, Maintenance, RedisStore};
use skewless_testkit::{Cluster, Options, Program, Redis};

use crate::faults::assert_counts;
use crate::suite::Store;
use crate::suite::conformance::{KEYS, every_key};
use crate::suite::table::{NAME, row};
use crate::{Remote, connect, counted};

/// Runs every command that the store uses.
pub fn assert_works(url: &str) {
    let (table, mut store) = (counted(), connect(url));
    store.ping().unwrap();
    let busy: Vec<_> = (0..30).map(|second| row(-1, second, 0)).collect();
    table.publish(store.backend(), &[]);
    table.publish(store.backend(), &[every_key(0, 0), busy.clone()].concat());
    let head = table.push(store.backend(), &[every_key(1, 0), busy].concat()).unwrap();
    assert_counts(&mut store, 2);
    let keys = store.backend().keys(NAME, head.state.generation, &|_, _| true);
    assert_eq!(keys.unwrap().len(), KEYS.count() + 1);
}

/// Makes the user `app`, with the rules of these rows of the manual's table.
fn add_user(server: &Redis, rows: &[&str]) {
    let manual = include_str!("../../../../docs/online-store.md");
    let rules = rows.iter().map(|row| {
        let line = manual.lines().find(|line| line.starts_with(&format!("| ACL, {row} |")));
        line.unwrap().split('`').nth(1).unwrap().replace("\\|", "|").replace("NAMESPACE", "travel")
    });
    let command =
        format!("ACL SETUSER app reset on >p@ss/word {}", rules.collect::<Vec<_>>().join(" "));
    server.call::<()>(&command.split_whitespace().collect::<Vec<_>>());
}

fn url_of_user(server: &Redis) -> String {
    format!("redis://app:p%40ss%2Fword@{}", server.address())
}

/// The error's text, and then all that its sources could show.
fn refusal(url: &str) -> String {
    let error = connect(url).ping().unwrap_err();
    assert_eq!(error.kind(), Kind::Unavailable);
    let sources = std::iter::successors(error.source(), |&source| source.source());
    sources.fold(error.to_string(), |text, source| format!("{text}\n{source} {source:?}"))
}

#[test]
fn a_server_that_is_down_has_the_clients_error_as_its_source() {
    let closed = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let error = connect(&format!("redis://:hunter2@{closed}")).ping().unwrap_err();
    assert!(error.find_source::<redis::RedisError>().unwrap().is_connection_refusal(), "{error}");
}

#[test]
fn a_password_is_needed_and_never_shown() {
    let server = Redis::with_password("hunter2");
    assert_works(&server.url());
    assert!(refusal(&format!("redis://{}", server.address())).contains("NOAUTH"));
    let message = refusal(&format!("redis://:hunter3@{}", server.address()));
    assert!(message.contains("WRONGPASS") && !message.contains("hunter"), "{message}");
}

#[test]
fn a_server_that_quotes_the_password_is_not_quoted() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("redis://:hunter2@{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let (mut request, reply) = ([0; 1_024], "-ERR unknown command 'AUTH': 'hunter2'\r\n");
            while let Ok(length @ 1..) = client.read(&mut request) {
                let commands = request[..length].iter().filter(|byte| **byte == b'*').count();
                client.write_all(reply.repeat(commands).as_bytes()).unwrap();
            }
        }
    });
    let message = refusal(&url);
    assert!(message.contains("unknown command") && !message.contains("hunter"), "{message}");
}

#[test]
fn credentials_reach_every_node_of_a_cluster() {
    let cluster =
        Cluster::with(Options { program: Program::Valkey, password: Some("hunter2"), tls: false });
    assert_works(&cluster.url());
    for node in &cluster.nodes {
        add_user(node, &["to read", "to write", "on a cluster"]);
    }
    assert_works(&url_of_user(&cluster.nodes[0]));
}

#[test]
fn a_user_needs_only_the_documented_commands_on_its_namespace() {
    for program in [Program::Redis, Program::Redis6] {
        let server = Redis::with(Options { program, password: Some("hunter2"), tls: false });
        let url = url_of_user(&server) + "/2";
        add_user(&server, &["to read", "to write"]);
        assert_works(&url);
        assert!(server.call::<String>(&["INFO", "keyspace"]).contains("db2:keys=130,"));
        add_user(&server, &["to read"]);
        let mut reader = connect(&url);
        assert_counts(&mut reader, 2);
        assert!(reader.shared.states(&[NAME]).unwrap()[0].is_some());
        assert!(matches!(reader.shared.condition(NAME).unwrap(), Condition::Whole));
    }
}

#[test]
fn a_bad_url_or_namespace_is_refused_without_the_password() {
    let urls = [
        "http://:secret@127.0.0.1",
        "redis://:sec/ret@127.0.0.1",
        "redis://user:1/secret@127.0.0.1",
        "redis://user:1?secret@127.0.0.1",
        "redis://user:1#secret@127.0.0.1",
        "rediss://:secret@127.0.0.1?ca=relative.pem",
        "secret",
        "redis+sentinel://:secret@127.0.0.1",
        "redis+sentinel://:sec/ret@127.0.0.1/main",
        "redis://127.0.0.1?sentinel_password=secret",
    ];
    for url in urls {
        let error = RedisStore::new(url, "travel").err().unwrap();
        assert_eq!(error.kind(), Kind::Definition);
        assert!(!error.to_string().contains("secret"), "{error}");
    }
    for namespace in ["", "a:b", "{a}"] {
        let error = RedisStore::new("redis://127.0.0.1:1", namespace).err().unwrap();
        assert_eq!(error.message(), format!("`{namespace}` can't be a namespace"));
    }
}

#[test]
fn tls_trusts_only_the_named_ca_and_can_show_a_certificate() {
    let server = Redis::with_tls();
    assert_works(&server.url());
    assert!(refusal(&format!("rediss://{}", server.address())).contains("UnknownIssuer"));

    server.call::<()>(&["CONFIG", "SET", "tls-auth-clients", "yes"]);
    assert!(refusal(&server.url()).contains(&server.address()));
    let [cert, key] = ["cert.pem", "key.pem"].map(|name| server.file(name).display().to_string());
    assert_works(&format!("{}&cert={cert}&key={key}", server.url()));
}

#[test]
fn namespaces_and_databases_keep_projects_apart() {
    let server = Redis::start();
    let places = [("", "travel"), ("", "flights"), ("/3", "travel")];
    let mut stores = places.map(|(database, name)| Remote::new(&(server.url() + database), name));
    for (rows, store) in (1..).zip(&stores) {
        counted().publish(
            store.backend(),
            &(0..rows).flat_map(|at| every_key(at, 0)).collect::<Vec<_>>(),
        );
    }
    for (rows, store) in (1..).zip(&mut stores) {
        assert_counts(store, rows);
    }
}
