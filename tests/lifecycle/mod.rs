//! A table over the years: checks on push, renames, `retain`, `erase`, and publishing what is new.

/// A test that takes its project's `[online]` section from the test target.
macro_rules! on_each_store {
    ($name:ident, $test:expr) => {
        #[test]
        fn $name() {
            crate::with_store($test);
        }
    };
}

mod edits;
mod erase;
mod events;
mod new_days;
mod push_checks;
mod renames;
mod retain;

use serde_json::{Value, json};

use crate::support::{Sandbox, Server, cell};

const TOML: &str = "skewless.toml";
const HOUR: i64 = 3600;
const DAY: i64 = 24 * HOUR;

/// A request field, and some values of it.
type Asked<'a> = (&'a str, &'a [&'a str]);

/// The start of the minute in which the tests began, less some seconds.
fn ago(seconds: i64) -> String {
    static NOW: std::sync::LazyLock<i64> =
        std::sync::LazyLock::new(|| jiff::Timestamp::now().as_second() / 60 * 60);
    jiff::Timestamp::from_second(*NOW - seconds).unwrap().to_string()
}

fn now() -> String {
    jiff::Timestamp::now().to_string()
}

/// Pushes the text of a CSV file with the command.
#[track_caller]
fn push(sandbox: &Sandbox, arguments: &str, rows: &str) -> Value {
    sandbox.write("pushed.csv", rows);
    sandbox.json(&format!("push {arguments} pushed.csv"))
}

/// A feature of model `m` at time `t`, from history.
#[track_caller]
fn in_history(
    sandbox: &Sandbox,
    feature: &str,
    (field, values): Asked<'_>,
    t: &str,
) -> Vec<String> {
    let rows: String = values.iter().map(|value| format!("{value},{t}\n")).collect();
    sandbox.write("asked.csv", format!("{field},t\n{rows}"));
    sandbox.ok("dataset m asked.csv -o answered.csv");
    sandbox.column("answered.csv", feature)
}

/// The same from a server, as of now.
#[track_caller]
fn served(server: &Server, feature: &str, (field, values): Asked<'_>) -> Vec<String> {
    let rows: Vec<_> = values.iter().map(|value| json!({ field: value })).collect();
    let features = server.features("m", &json!({ "instances": rows }).to_string());
    features.iter().map(|row| row[feature].clone()).collect()
}

#[track_caller]
fn assert_everywhere(
    sandbox: &Sandbox,
    server: &Server,
    feature: &str,
    asked: Asked<'_>,
    expected: Value,
) {
    let expected: Vec<_> = expected.as_array().unwrap().iter().map(cell).collect();
    assert_eq!(served(server, feature, asked), expected, "{feature} online");
    assert_eq!(in_history(sandbox, feature, asked, &now()), expected, "{feature} in history");
}
