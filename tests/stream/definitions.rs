//! What is refused with no broker, and where secrets must not go.

use std::io::Read;

use crate::cluster::Cluster;
use crate::project::*;
use crate::scoring::fitted;
use crate::support::{Sandbox, assert_mentions, finish};

const SECRET: &str = "hunter2-swordfish";

fn unconnected() -> Sandbox {
    Sandbox::new(&(KAFKA.replace("BROKERS", "127.0.0.1:9092") + CLICKS))
}

#[test]
fn a_querys_rows_must_end_before_its_topic_starts() {
    let table = r#"
[files.orders]
source = "orders.csv"
time = "at"
columns = { user = "int" }

[tables.spend]
sql = "SELECT orders.user, at FROM orders"
topic = { name = "spend", start = "2025-01-01T00:00:00Z" }
keys = { user = "int" }
time = "at"
windows.n = { count = "*", over = "1h" }
"#;
    let sandbox = Sandbox::new(&(KAFKA.replace("BROKERS", "127.0.0.1:9092") + table));
    sandbox.write("orders.csv", "user,at\n1,2024-12-31T23:00:00Z\n");
    sandbox.ok("check");
    sandbox.write("orders.csv", "user,at\n1,2025-01-01T01:00:00Z\n");
    sandbox.fails("check", &["would count twice"]);
}

#[test]
fn check_refuses_what_is_wrong() {
    unconnected().ok("check");
    let (topic, settings) = ("topic = \"clicks\"", "heartbeat.interval.ms = 100");
    let cases = [
        ("brokers =", "broker =", &["unknown key `broker`", "`brokers`"][..]),
        (topic, "topic = { name = \"c\", fromat = \"json\" }", &["`fromat`", "`format`"]),
        (topic, "topic = { name = \"c\", format = \"avro\" }", &["`avro`", "`protobuf`"]),
        (topic, "topic = { name = \"c\", format = \"protobuf\" }", &["needs a `descriptor`"]),
        (topic, "topic = { name = \"c\", message = \"a.B\" }", &["format = \"protobuf\""]),
        (topic, "topic = { name = \"c\", start = \"soon\" }", &["`soon`", "earliest"]),
        (topic, "topic = { name = \"c\", key = \"avro\" }", &["`avro`", "`text`"]),
        (topic, "topic = \"^cl.*\"", &["can't be a topic's name", "skewless.toml:"]),
        (settings, "heartbeat.ms = 1", &["setting `heartbeat.ms`", "no such setting"]),
        (settings, "fetch.min.bytes = -1", &["setting `fetch.min.bytes`", "range"]),
        (settings, "auto.offset.reset = \"latest\"", &["sets this itself", "`start`"]),
        (settings, "\"enable.auto.commit\" = true", &["sets this itself"]),
        (settings, "client.id = \"${SKEWLESS_UNSET}\"", &["`SKEWLESS_UNSET` is not set"]),
    ];
    for (old, new, words) in cases {
        let sandbox = unconnected();
        sandbox.edit("skewless.toml", old, new);
        sandbox.fails("check", words);
    }
    let two_keys = "[tables.t]\ntopic = { name = 't', key = 'text' }\ntime = 'at'\nkeys = { a = 'int', b = 'int' }";
    Sandbox::new(&(KAFKA.to_owned() + two_keys)).fails("check", &["one key", "key = \"json\""]);
    Sandbox::new(CLICKS).fails("check", &["table `clicks`", "no [kafka] section"]);
    let timeless = "[tables.users]\nsource = \"u.csv\"\ntopic = \"u\"\nkeys = { user = \"int\" }";
    Sandbox::new(timeless).fails("check", &["`topic` needs a `time`", "skewless.toml:3"]);
}

#[test]
fn stream_refuses_a_wrong_command_line() {
    let sandbox = unconnected();
    sandbox.fails("stream click", &["no table `click`", "`clicks`"]);
    for line in ["stream --score m --from a", "stream --from a --to b", "stream --latest"] {
        assert_eq!(sandbox.run(line).code, Some(2), "{line}");
    }
    sandbox.edit("skewless.toml", "topic = \"clicks\"", "");
    sandbox.fails("stream", &["no table has a `topic`"]);
    sandbox.fails("stream clicks", &["table `clicks` has no `topic`"]);
}

#[test]
fn tls_settings_are_taken_or_refused_as_the_build_allows() {
    let sandbox = unconnected();
    let setting = "[kafka.settings]\nsecurity.protocol = \"sasl_ssl\"";
    sandbox.edit("skewless.toml", "[kafka.settings]", setting);
    if cfg!(feature = "kafka-tls") {
        sandbox.ok("check");
    } else {
        sandbox.fails("check", &["`security.protocol`", "--features kafka-tls"]);
    }
}

#[test]
fn no_message_shows_a_secret() {
    let cluster = Cluster::with_topic("clicks", 1);
    let sandbox = published(&cluster, CLICKS);
    let definitions = sandbox.read("skewless.toml");
    // The mock cluster has no SASL, so this fails after it has logged its attempts.
    let login = "security.protocol = \"sasl_plaintext\"\nsasl.mechanism = \"PLAIN\"\nsasl.username = \"me\"\nsasl.password = \"${PASSWORD}\"\ndebug = \"all\"\nsocket.timeout.ms = 1200";
    let cases = [
        (login.to_owned(), "SASL"),
        (format!("sasl.pasword = \"{SECRET}\""), "no such setting"),
        (format!("sasl.password = {SECRET}"), "skewless.toml:"),
        ("security.protocol = \"${PASSWORD}\"".to_owned(), "Invalid value"),
        ("debug = \"broker,${PASSWORD}\"".to_owned(), "Invalid value"),
    ];
    for (setting, words) in cases {
        let settings = format!("[kafka.settings]\n{setting}");
        sandbox.write("skewless.toml", definitions.replace("[kafka.settings]", &settings));
        let finished = finish(sandbox.command("stream").env("PASSWORD", SECRET));
        assert_eq!(finished.code, Some(1));
        assert_mentions(&finished.stderr, &[words]);
        assert!(!finished.stderr.contains(SECRET), "{}", finished.stderr);
    }
}

#[test]
fn a_bundle_holds_nothing_of_kafka() {
    let cluster = Cluster::with_topic("orders", 1);
    let sandbox = fitted(&cluster, "big");
    let setting = format!("[kafka.settings]\nsasl.password = \"{SECRET}\"");
    sandbox.edit("skewless.toml", "[kafka.settings]", &setting);
    sandbox.ok("fit risk rows.csv");
    let file = std::fs::File::open(sandbox.path(".skewless/models/risk.skw")).unwrap();
    let (mut bundle, mut bytes) = (zip::ZipArchive::new(file).unwrap(), Vec::new());
    for index in 0..bundle.len() {
        bundle.by_index(index).unwrap().read_to_end(&mut bytes).unwrap();
    }
    let text = String::from_utf8_lossy(&bytes);
    assert_mentions(&text, &["limits"]);
    for word in [SECRET, "127.0.0.1", "limit-changes", "kafka"] {
        assert!(!text.contains(word), "the bundle holds {word:?}");
    }
}
