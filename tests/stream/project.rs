//! A project that streams clicks, and a running `skewless stream`.

use std::fs::File;
use std::ops::Range;
use std::process::{Child, Command};

use serde_json::{Value, json};

use crate::cluster::Cluster;
use crate::support::{Sandbox, Server, eventually};

/// A short session, so that a group soon gives up on a dead member.
pub const KAFKA: &str = r#"
[kafka]
brokers = "BROKERS"
[kafka.settings]
session.timeout.ms = 1500
heartbeat.interval.ms = 100
reconnect.backoff.max.ms = 200
"#;

pub const CLICKS: &str = r#"
[tables.clicks]
topic = "clicks"
keys = { user = "int" }
time = "at"
columns = { amount = "int" }
windows.seen = { count = "*", over = "36500d" }
windows.total = { sum = "amount", over = "36500d" }

[models.activity]
request = { user = "int", t = "timestamp" }
time = "t"
features = ["recent.seen", "recent.total"]
lookups.recent = { table = "clicks" }
"#;

pub fn project(cluster: &Cluster, definitions: &str) -> Sandbox {
    Sandbox::new(&(KAFKA.replace("BROKERS", &cluster.mock().bootstrap_servers()) + definitions))
}

pub fn published(cluster: &Cluster, definitions: &str) -> Sandbox {
    let sandbox = project(cluster, definitions);
    sandbox.ok("publish");
    sandbox
}

pub fn click(amount: i64) -> String {
    json!({ "user": 1, "at": "2020-01-01T00:00:00Z", "amount": amount }).to_string()
}

/// A click of each amount, dealt out over some partitions.
pub fn clicks(amounts: Range<i64>, partitions: i64) -> impl Iterator<Item = (i32, String)> {
    amounts.map(move |amount| ((amount % partitions) as i32, click(amount)))
}

/// The count and the sum of those clicks.
pub fn once_each(amounts: Range<i64>) -> (i64, i64) {
    (amounts.clone().count() as i64, amounts.sum())
}

pub fn in_history_at(sandbox: &Sandbox, time: &str) -> (i64, i64) {
    sandbox.write("asked.csv", format!("user,t\n1,{time}\n"));
    sandbox.ok("dataset activity asked.csv -o answered.csv");
    totals(&sandbox.csv("answered.csv")[0])
}

pub fn online(server: &Server) -> (i64, i64) {
    totals(&server.features("activity", r#"{"instances": [{"user": 1}]}"#)[0])
}

fn totals(features: &crate::support::Record) -> (i64, i64) {
    (features["recent.seen"].parse().unwrap(), features["recent.total"].parse().unwrap_or(0))
}

/// Checks the count and the sum of the clicks, in history and online.
#[track_caller]
pub fn assert_holds(sandbox: &Sandbox, expected: (i64, i64)) {
    assert_eq!(in_history_at(sandbox, "2100-01-01T00:00:00Z"), expected, "in history");
    assert_eq!(online(&sandbox.serve("")), expected, "online");
}

/// Streams until it has caught up, and gives the counts of the first stream.
#[track_caller]
pub fn catch_up(sandbox: &Sandbox, arguments: &str) -> Value {
    Running::start(sandbox, &format!("{arguments} --until-caught-up")).finish()
}

/// Some of a stream's counts, as an array.
pub fn pick<const N: usize>(counts: &Value, names: [&str; N]) -> Value {
    names.iter().map(|name| counts[name].clone()).collect()
}

pub fn dead_letters(sandbox: &Sandbox, name: &str) -> Vec<Value> {
    let text = sandbox.read(&format!(".skewless/dead-letters/{name}.jsonl"));
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// Killed, as by `kill -9`, when it is dropped.
pub struct Running {
    child: Child,
    output: Sandbox,
}

impl Running {
    pub fn start(sandbox: &Sandbox, arguments: &str) -> Running {
        let output = Sandbox::empty();
        let file = |name| File::create(output.path(name)).unwrap();
        let mut command = sandbox.command(&format!("stream --json {arguments}"));
        let child = command.stdout(file("stdout")).stderr(file("stderr")).spawn().unwrap();
        Running { child, output }
    }

    pub fn said(&self) -> String {
        self.output.read("stderr")
    }

    #[track_caller]
    pub fn wait_for(&self, words: &str) {
        eventually(&format!("it says {words:?}"), || self.said().contains(words));
    }

    pub fn signal(&self, name: &str) {
        let kill = format!("kill -{name} {}", self.child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    #[track_caller]
    pub fn stop(self) -> Value {
        self.signal("TERM");
        self.finish()
    }

    #[track_caller]
    pub fn finish(mut self) -> Value {
        assert_eq!(self.exit_code(), Some(0));
        serde_json::from_str::<Value>(&self.output.read("stdout")).unwrap()["streams"][0].take()
    }

    #[track_caller]
    pub fn exit_code(&mut self) -> Option<i32> {
        eventually("it exits", || self.child.try_wait().unwrap().is_some());
        self.child.wait().unwrap().code()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).ok();
        eprint!("{}", self.said());
    }
}
