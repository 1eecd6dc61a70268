//! Whether a table's cost follows what is new, and not its age. All the data is synthetic.

mod publish;
mod size;
mod views;

use std::time::Duration;

use serde_json::Value;
use skewless_testkit::Redis;

use crate::Result;
use crate::scratch::Server;

/// In milliseconds, as `instant` counts.
const DAY: usize = 86_400_000;

/// Every number of rows and keys is divided by `shrink`, so that a debug build can try it.
pub fn run(shrink: usize) -> Result {
    publish::run(shrink)?;
    println!();
    size::run(shrink)?;
    println!();
    views::run(shrink)
}

/// Runs something on the embedded store and then on Redis. It gets the store's name and its section.
fn on_each_store(mut run: impl FnMut(&str, &str, Option<&Redis>) -> Result) -> Result {
    run("embedded", "", None)?;
    let redis = Redis::start();
    let section = format!("[online]\nurl = '{}'\nnamespace = 'bench'\n", redis.url());
    run("Redis", &section, Some(&redis))
}

/// The features of model `m` for one row of CSV.
fn features(server: &Server, row: &str) -> Result<Value> {
    let mut reply: Value = serde_json::from_str(&server.post("/features/m", "text/csv", row)?)?;
    Ok(reply["features"][0].take())
}

fn median_ms(mut times: Vec<Duration>) -> f64 {
    times.sort();
    1e3 * times[times.len() / 2].as_secs_f64()
}
