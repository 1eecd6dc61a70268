//! The travel server beside an empty axum handler, each on one core, with wrk on another.

use std::process::Command;
use std::time::Instant;

use axum::body::Bytes;
use axum::serve::ListenerExt;

use crate::Result;
use crate::scratch::{Scratch, Server, megabytes, output, verdict};

const PINNED: [&str; 3] = ["taskset", "-c", "0"];
const ROUNDS: usize = 3;

/// Sends the lines of a file in turn, so that no two requests in a row are alike.
const SCRIPT: &str = r#"
local requests, sent = {}, 0
function init(args)
  for body in io.lines(args[1]) do
    requests[#requests + 1] = wrk.format("POST", nil, {["Content-Type"] = "application/json"}, body)
  end
end
function request()
  sent = sent % #requests + 1
  return requests[sent]
end
function done(summary, latency)
  local errors = summary.errors
  print(summary.requests, summary.duration, latency:percentile(99), errors.status + errors.read + errors.write + errors.timeout)
end
"#;

#[derive(Clone, Copy)]
struct Load {
    requests_a_second: f64,
    p99_ms: f64,
    /// The share of its core that the server used. Below 1, wrk was the limit.
    busy: f64,
}

pub fn run() -> Result {
    let travel = Scratch::new("")?;
    ["init .", "fit travel data/bookings.csv", "publish"]
        .iter()
        .try_for_each(|line| travel.run(line).map(drop))?;
    std::fs::write(travel.path("requests.lua"), SCRIPT)?;
    start(&travel)?;

    let mut empty = Command::new(PINNED[0]);
    empty.args(&PINNED[1..]).arg(std::env::current_exe()?).arg("empty-server");
    let servers =
        [("empty axum handler", Server::start(empty)?), ("Skewless", travel.serve(&PINNED)?)];
    println!(
        "HTTP, the travel model (7 lookups in 2 waves, 2 windows, 5 transform calls): one core, 32 connections"
    );
    for rows in [1, 100] {
        write_bodies(&travel, rows)?;
        let mut loads = [Vec::new(), Vec::new()];
        for _ in 0..ROUNDS {
            for ((_, server), loads) in servers.iter().zip(&mut loads) {
                loads.push(load(&travel, server)?);
            }
        }
        let medians = loads.map(|mut loads| {
            loads.sort_by(|a, b| a.requests_a_second.total_cmp(&b.requests_a_second));
            loads[ROUNDS / 2]
        });
        for ((name, _), Load { requests_a_second, p99_ms, busy }) in servers.iter().zip(medians) {
            println!(
                "  {rows:>3} a request  {name:20}{requests_a_second:>8.0} req/s  p99 {p99_ms:5.2} ms  core {:3.0}% busy",
                100.0 * busy
            );
        }
        if rows == 1 {
            let share = medians[1].requests_a_second / medians[0].requests_a_second;
            println!(
                "  one row: {:.0}% of the empty handler (target 50%: {})",
                100.0 * share,
                verdict(share >= 0.5)
            );
        }
    }
    println!(
        "  the server's peak memory: {:.0} MB",
        megabytes(&servers[1].1.process, "VmHWM").unwrap_or(f64::NAN)
    );
    Ok(())
}

fn start(travel: &Scratch) -> Result {
    let body = std::fs::read_to_string(travel.path("request.json"))?;
    let first_prediction = || -> Result<f64> {
        let started = Instant::now();
        travel
            .serve(&[])?
            .post("/invocations", "application/json", &body)
            .map(|_| started.elapsed().as_secs_f64() * 1e3)
    };
    std::fs::remove_dir_all(travel.path("compiled"))?;
    let (first, second) = (first_prediction()?, first_prediction()?);
    println!("From starting the travel server to its first prediction");
    println!(
        "  first start {first:.0} ms; second start {second:.0} ms (target 200 ms: {})\n",
        verdict(second < 200.0)
    );
    Ok(())
}

/// The training rows, as requests of `rows` rows.
fn write_bodies(travel: &Scratch, rows: usize) -> Result {
    let text = std::fs::read_to_string(travel.path("data/bookings.csv"))?;
    let record = |line: &str| {
        let cells: Vec<_> = line.split(',').collect();
        let place = format!(r#""user_latitude": {}, "user_longitude": {}"#, cells[3], cells[4]);
        format!(
            r#"{{"user_id": {}, "booking_date": "{}", "destination_id": {}, {place}}}"#,
            cells[1], cells[5], cells[2]
        )
    };
    let mut records: Vec<_> = text.lines().skip(1).map(record).collect();
    fastrand::Rng::with_seed(1).shuffle(&mut records);
    let bodies: String = records
        .chunks(rows)
        .map(|records| format!("{{\"dataframe_records\": [{}]}}\n", records.join(", ")))
        .collect();
    Ok(std::fs::write(travel.path("bodies.jsonl"), bodies)?)
}

fn load(travel: &Scratch, server: &Server) -> Result<Load> {
    let busy_ns = || -> Result<f64> {
        let text = std::fs::read_to_string(format!("/proc/{}/schedstat", server.process.id()))?;
        Ok(text.split(' ').next().unwrap_or_default().parse()?)
    };
    let mut wrk = Command::new("taskset");
    wrk.args("-c 1 wrk -t1 -c32 -d3s -s requests.lua".split(' ')).current_dir(travel.path(""));
    let before = busy_ns()?;
    let report =
        output(wrk.arg(format!("{}/invocations", server.url)).args(["--", "bodies.jsonl"]))?;
    let figures: Vec<f64> =
        report.lines().last().unwrap_or_default().split_whitespace().flat_map(str::parse).collect();
    let [requests, micros, p99, 0.0] = figures[..] else {
        return Err(format!("requests failed:\n{report}").into());
    };
    Ok(Load {
        requests_a_second: requests / micros * 1e6,
        p99_ms: p99 / 1e3,
        busy: (busy_ns()? - before) / micros / 1e3,
    })
}

/// Reads the body and replies, on the runtime and allocator that Skewless uses on one core.
pub fn empty_server() -> Result {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
        eprintln!("listening on http://{}", listener.local_addr()?);
        let routes =
            axum::Router::new().route("/invocations", axum::routing::post(async |_: Bytes| "{}"));
        Ok(axum::serve(listener.tap_io(|stream| drop(stream.set_nodelay(true))), routes).await?)
    })
}
