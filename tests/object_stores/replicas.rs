//! Live rows from many writers at once, into a history in a bucket.

use std::process::Stdio;
use std::thread;

use arrow_array::cast::AsArray;
use arrow_array::types::TimestampMicrosecondType;
use rdkafka::ClientConfig;
use rdkafka::mocking::MockCluster;
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use serde_json::{Value, json};
use skewless_io::{Columns, Rows};
use skewless_testkit::Cluster;
use skewless_testkit::objects::{self, on_s3};

use super::{history, url};
use crate::support::{Sandbox, Server, csv_of, instant, online};

const PROJECT: &str = r#"
[models.m]
request = { k = "int", t = "timestamp" }
time = "t"
lookups.x = { table = "t" }
features = ["x.n", "x.sum"]

[tables.t]
keys = { k = "int" }
time = "at"
keep = "all"
columns = { v = "int" }
windows.n = { count = "*", over = "36500d" }
windows.sum = { sum = "v", over = "36500d" }
"#;

/// Each key has each value below `values` once, online and in history.
#[track_caller]
fn assert_once_each(sandbox: &Sandbox, server: &Server, keys: usize, values: usize) {
    sandbox.write("rows.csv", csv_of("k,t", keys, |key| format!("{key},2100-01-01")));
    sandbox.ok("dataset m rows.csv -o out.csv");
    let served = server.features("m", &csv_of("k", keys, |key| key.to_string()));
    let expected = [values, values * (values - 1) / 2].map(|total| total.to_string());
    for row in served.iter().chain(&sandbox.csv("out.csv")) {
        assert_eq!([&row["x.n"], &row["x.sum"]], expected.each_ref());
    }
}

fn arrivals() -> Vec<i64> {
    let manifest: Value =
        serde_json::from_slice(&objects::get("h/t/manifest.json").unwrap()).unwrap();
    let mut arrivals = Vec::new();
    for file in manifest["files"].as_array().unwrap() {
        let rows = Rows::from(url("h/t").join(file["name"].as_str().unwrap()));
        for chunk in rows.open(&[], Columns::All).unwrap() {
            let column = &chunk.unwrap().given["_skewless_arrival"];
            arrivals.extend(column.as_primitive::<TimestampMicrosecondType>().values());
        }
    }
    arrivals
}

#[test]
fn racing_replicas_see_their_own_pushes_and_arrivals_rise() {
    const REPLICAS: usize = 4;
    const PUSHES: usize = 20;
    const KEYS: usize = 30;
    on_s3(|| {
        let cluster = Cluster::start();
        let sandbox =
            Sandbox::new(&(PROJECT.to_owned() + &history("h") + &online(&cluster.url(), "n")));
        sandbox.ok("publish");
        let servers = [(); REPLICAS].map(|()| sandbox.serve(""));
        let push_all = |replica: usize, server: &Server| {
            let seen = || server.features("m", "k\n0\n")[0]["x.n"].parse::<usize>().unwrap();
            for value in (replica..REPLICAS * PUSHES).step_by(REPLICAS) {
                let rows =
                    csv_of("k,at,v", KEYS, |key| format!("{key},{},{value}", instant(value)));
                let before = seen();
                server.post("/tables/t/rows", &rows);
                assert!(seen() > before);
            }
        };
        thread::scope(|scope| {
            for (replica, server) in servers.iter().enumerate() {
                scope.spawn(move || push_all(replica, server));
            }
        });
        assert_once_each(&sandbox, &servers[0], KEYS, REPLICAS * PUSHES);
        let mut arrivals = arrivals();
        arrivals.dedup();
        assert!(arrivals.is_sorted() && arrivals.len() == REPLICAS * PUSHES, "{arrivals:?}");
    });
}

#[test]
fn readers_of_one_topic_push_each_event_once() {
    on_s3(|| {
        let kafka = MockCluster::new(1).unwrap();
        kafka.create_topic("events", 2, 1).unwrap();
        let brokers = kafka.bootstrap_servers();
        let producer: BaseProducer =
            ClientConfig::new().set("bootstrap.servers", &brokers).create().unwrap();
        let topic = format!("topic = 'events'\n[kafka]\nbrokers = '{brokers}'\ngroup = 'GROUP'\n");
        let definitions = PROJECT.to_owned() + &topic + &history("h");
        let sandbox = Sandbox::new(&definitions);
        sandbox.ok("publish");
        for round in 0..2 {
            for value in 500 * round..500 * (round + 1) {
                let event = json!({ "k": 0, "at": instant(value), "v": value }).to_string();
                let record = BaseRecord::<(), _>::to("events").partition(value as i32 % 2);
                producer.send(record.payload(&event)).unwrap();
            }
            producer.flush(std::time::Duration::from_secs(30)).unwrap();
            // Each has a group and an online store of its own, so only the log's marks hold it back.
            let readers = [0, 1, 2].map(|reader| {
                let replica =
                    Sandbox::new(&definitions.replace("GROUP", &format!("g{round}{reader}")));
                replica.ok("publish");
                let mut command = replica.command("stream --until-caught-up");
                (command.stdout(Stdio::null()).spawn().unwrap(), replica)
            });
            readers
                .into_iter()
                .for_each(|(mut child, _replica)| assert!(child.wait().unwrap().success()));
        }
        assert_once_each(&sandbox, &sandbox.serve(""), 1, 1_000);
    });
}
