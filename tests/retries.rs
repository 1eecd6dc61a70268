//! Idempotency keys make any retry of a push safe.

use serde_json::{Value, json};

use crate::arrivals::{TAPS, counted, published};
use crate::support::Server;

/// So many taps of a minute ago, as JSON.
pub fn taps(count: usize) -> String {
    let at = jiff::Timestamp::now() - jiff::SignedDuration::from_mins(1);
    json!({ "instances": vec![json!({ "card": 1, "at": at.to_string(), "fare": 1 }); count] })
        .to_string()
}

pub fn push(server: &Server, path: &str, key: &str, body: &str) -> (u16, Value) {
    let reply = server.ask(path, &[("Idempotency-Key", key)], Some(body));
    (reply.status().as_u16(), serde_json::from_str(reply.body()).unwrap())
}

pub fn a_key_holds_across_replicas_groups_and_restarts(sections: &str) {
    let sandbox = published(sections);
    let servers = [sandbox.serve(""), sandbox.serve("")];
    let bodies: Vec<_> = (1..=6).map(taps).collect();
    let send_all = |server: &Server| {
        for (index, body) in bodies.iter().enumerate() {
            let (status, reply) = push(server, TAPS, &format!("key {index}"), body);
            assert_eq!((status, &reply["rows"]), (200, &json!(index + 1)), "{reply}");
        }
    };
    std::thread::scope(|scope| {
        servers.iter().cycle().take(8).for_each(|server| _ = scope.spawn(|| send_all(server)));
    });
    assert_eq!(counted(&servers[0]), 21);

    drop(servers);
    let restarted = sandbox.serve("");
    send_all(&restarted);
    assert_eq!(counted(&restarted), 21);
}
