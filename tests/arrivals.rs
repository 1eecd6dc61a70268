//! A push is known when it can be read: what was served for a time is what `dataset` says of it.

use std::sync::atomic::{AtomicBool, Ordering};

use jiff::Timestamp;

use crate::support::{Sandbox, Server};

const PROJECT: &str = r#"
[tables.taps]
keys = { card = "int" }
time = "at"
columns = { fare = "float" }
windows.n = { count = "*", over = "1h" }

[tables.gates]
keys = { gate = "int" }
time = "at"
columns = { open = "bool" }

[models.m]
request = { card = "int", t = "timestamp" }
time = "t"
lookups.taps = { table = "taps" }
features = ["taps.n"]
"#;
pub const TAPS: &str = "/tables/taps/rows";

/// It has a tap in `tap.csv`.
pub fn published(sections: &str) -> Sandbox {
    let sandbox = Sandbox::new(&(PROJECT.to_owned() + sections)).with("tap.csv", tap(2.5));
    sandbox.ok("publish");
    sandbox
}

/// One that was made a minute ago.
pub fn tap(fare: f64) -> String {
    format!("card,at,fare\n1,{},{fare}\n", Timestamp::now() - jiff::SignedDuration::from_mins(1))
}

/// The taps that a server counts as of its own "now".
pub fn counted(server: &Server) -> usize {
    server.features("m", "card\n1\n")[0]["taps.n"].parse().unwrap()
}

/// The times that a server was asked about, and what it said.
#[derive(Default)]
pub struct Answers(pub Vec<(Timestamp, String)>);

impl Answers {
    /// Asks about this very moment. `None` if the server refuses.
    pub fn ask(&mut self, server: &Server) -> Option<u64> {
        let now = Timestamp::from_microsecond(Timestamp::now().as_microsecond()).unwrap();
        let (status, reply) = server.send("/features/m", &format!("card,t\n1,{now}\n"));
        assert!([200, 503].contains(&status), "{reply}");
        let count = reply["features"][0]["taps.n"].as_u64();
        self.0.extend(count.map(|count| (now, count.to_string())));
        count
    }

    #[track_caller]
    pub fn assert_trained(&self, sandbox: &Sandbox) {
        let rows: String = self.0.iter().map(|(time, _)| format!("1,{time}\n")).collect();
        sandbox.write("asked.csv", format!("card,t\n{rows}"));
        sandbox.ok("dataset m asked.csv -o trained.csv");
        let trained = sandbox.column("trained.csv", "taps.n");
        let differing: Vec<_> = self.0.iter().zip(&trained).filter(|(a, b)| a.1 != **b).collect();
        assert!(differing.is_empty(), "of {} answers: {differing:?}", trained.len());
    }
}

/// Two replicas push at once, and each sees the other's pushes as soon as they are acknowledged.
pub fn served_is_trained_beside_pushes(sections: &str, pushes: usize) {
    let sandbox = published(sections);
    let (servers, is_done) = ([sandbox.serve(""), sandbox.serve("")], AtomicBool::new(false));
    let mut answers = Answers::default();
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(Ordering::Relaxed) {
                answers.ask(&servers[0]).expect("it is never refused");
            }
        });
        let pushers = [0, 1].map(|own| {
            let (own, other) = (&servers[own], &servers[1 - own]);
            scope.spawn(move || {
                for _ in 0..pushes {
                    let before = counted(other);
                    own.post(TAPS, &tap(1.0));
                    assert!(counted(other) > before);
                }
            })
        });
        let outcomes = pushers.map(|pusher| pusher.join());
        is_done.store(true, Ordering::Relaxed);
        assert!(outcomes.iter().all(Result::is_ok));
    });
    assert_eq!(answers.ask(&servers[1]), Some(2 * pushes as u64));
    answers.assert_trained(&sandbox);
}
