//! A year of real flights gets the same features from history and from the server, on both stores.

use std::process::Command;

use skewless_testkit::Redis;

use crate::support::{Sandbox, cell, finish, online, repository};

const FLIGHTS: usize = 336_776;

#[test]
fn every_flight_gets_the_same_features_from_history_and_from_the_server() {
    let project = repository().join("models/flights");
    let definitions = std::fs::read_to_string(project.join("skewless.toml")).unwrap();
    let sandbox = Sandbox::new(&definitions);
    let fetched =
        finish(Command::new("python3").arg(project.join("fetch.py")).arg(sandbox.path("data")));
    assert_eq!(fetched.code, Some(0), "{}", fetched.stderr);
    sandbox.ok("dataset flights data/flights.csv -o features.csv");
    let mut history = csv::Reader::from_path(sandbox.path("features.csv")).unwrap();
    let names = history.headers().unwrap().clone();
    let history: Vec<_> = history.records().map(Result::unwrap).collect();
    assert_eq!(history.len(), FLIGHTS);
    let text = sandbox.read("data/flights.csv");
    let lines: Vec<_> = text.lines().collect();
    assert_window_is_the_plain_mean(&names, &history);

    let redis = Redis::start();
    for store in [String::new(), online(&redis.url(), "flights")] {
        sandbox.write("skewless.toml", definitions.clone() + &store);
        sandbox.ok("publish");
        let server = sandbox.serve("");
        for (lines_asked, expected) in lines[1..].chunks(20_000).zip(history.chunks(20_000)) {
            let reply =
                server.post("/features/flights", &[&lines[..1], lines_asked].concat().join("\n"));
            let served = reply["features"].as_array().unwrap();
            let places: Vec<_> = served[0]
                .as_object()
                .unwrap()
                .keys()
                .map(|name| names.iter().position(|known| known == name).unwrap())
                .collect();
            assert_eq!((served.len(), places.len()), (expected.len(), 21));
            for (served, expected) in served.iter().zip(expected) {
                let is_same = served
                    .as_object()
                    .unwrap()
                    .values()
                    .zip(&places)
                    .all(|(value, &place)| cell(value) == expected[place]);
                assert!(is_same, "{served} is not {expected:?}");
            }
        }
    }
}

/// For a sample of flights, by a scan of all the others. These times sort as text.
fn assert_window_is_the_plain_mean(names: &csv::StringRecord, flights: &[csv::StringRecord]) {
    let [origin, asked, departed, delay, mean] =
        ["origin", "predicted_at", "departed_at", "dep_delay", "recent.delay_2h"]
            .map(|name| names.iter().position(|known| known == name).unwrap());
    for flight in flights.iter().step_by(FLIGHTS / 12) {
        let start = (flight[asked].parse::<jiff::Timestamp>().unwrap()
            - jiff::SignedDuration::from_hours(2))
        .to_string();
        let recent = flights.iter().filter(|other| {
            other[origin] == flight[origin] && (&*start..&flight[asked]).contains(&&other[departed])
        });
        let delays: Vec<f64> = recent.map(|other| other[delay].parse().unwrap()).collect();
        let expected =
            (!delays.is_empty()).then(|| delays.iter().sum::<f64>() / delays.len() as f64);
        assert_eq!(flight[mean].parse().ok(), expected);
    }
}
