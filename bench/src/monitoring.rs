//! What metrics and drift add to a request. A server always has them, so this times calls instead.

use std::hint::black_box;
use std::time::{Duration, Instant};

use skewless::Project;
use skewless::serving::load_bundle;
use skewless_serving::{Endpoint, Wants};

const ROUNDS: usize = 41;

/// Prints the nanoseconds that one request takes without them, and with them.
pub fn time_calls(folder: &str, bundle: &str, requests: &str) -> crate::Result {
    let (project, requests) = (Project::open(folder)?, std::fs::read_to_string(requests)?);
    let bundle = || load_bundle(bundle.as_ref());
    let (plain, service) = (project.online(bundle()?)?, project.service(vec![bundle()?])?);
    let mut best = [Duration::MAX; 2];
    for _ in 0..ROUNDS {
        for (best, endpoint) in best.iter_mut().zip([&plain, service.only_model()?]) {
            let started = Instant::now();
            requests.lines().try_for_each(|body| answer(endpoint, body))?;
            *best = started.elapsed().min(*best);
        }
    }
    let [without, with] = best.map(|time| time.as_nanos() as f64 / requests.lines().count() as f64);
    println!("{without} {with}");
    Ok(())
}

fn answer(endpoint: &Endpoint, body: &str) -> crate::Result {
    let counting = endpoint.counters().map(|counters| (counters, Instant::now()));
    let (mut call, _) = endpoint.call_json(body.as_bytes(), 1)?;
    black_box(call.answer(Wants::PREDICTIONS)?);
    if let Some((counters, started)) = counting {
        counters.count("anonymous", started.elapsed(), None);
    }
    Ok(())
}
