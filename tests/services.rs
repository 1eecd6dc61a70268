//! End-to-end tests that need Redis, the wasm32 target or PyPI. `make test-all` runs them.

mod arrivals;
mod authoring;
mod cases;
mod crashes;
mod docs;
mod faults;
mod flights;
mod formats;
mod late_batches;
mod lifecycle;
mod object_stores;
mod operations;
mod promise;
mod retries;
mod shared_arrivals;
mod shared_store;
mod simulation;
mod support;
mod vouching;
mod warehouse;
mod wide_rows;

fn with_store(test: impl FnOnce(&str)) {
    let redis = skewless_testkit::Redis::start();
    test(&support::online(&redis.url(), "test"));
}
