//! A guest that misbehaves gets an error with its name and row, and harms no later call.

use std::thread;
use std::time::{Duration, Instant};

use skewless_core::Kind;
use skewless_wasm::TIME_LIMIT;

use crate::support::{Caller, Time, assert_says, column, one};

/// The bad row lies beyond the first slice.
#[track_caller]
fn assert_contained(function: &str, bad: i64, kind: Kind, says: &str) {
    let mut caller = Caller::guest("misbehaving");
    let good = [column([5, 6, 7])];
    let before = caller.call(function, &good).unwrap();

    let rows = column((0..3000).map(|row| if row == 2500 { bad } else { row }));
    for (rows, bad_row) in [(rows, 2500), (one(bad), 0)] {
        let error = caller.call(function, &[rows]).unwrap_err();
        assert_eq!((error.kind(), error.row()), (kind, Some(bad_row)), "{error}");
        assert_says(error.message(), &format!("transform `{function}`"));
        assert_says(error.message(), says);
        caller.expect(function, &good, before.clone());
    }
}

#[test]
fn an_err_reaches_the_user() {
    assert_contained("fails", -7, Kind::Transform, "failed: -7 is negative");
}

#[test]
fn a_panic_reaches_the_user_with_its_text_and_place() {
    assert_contained("panics", -7, Kind::Transform, ": -7 is negative");
    assert_contained("panics", -7, Kind::Transform, "panicked at guests/examples/misbehaving.rs:");
}

#[test]
fn an_endless_loop_runs_out_of_time() {
    assert_contained("endless_loop", -1, Kind::Timeout, "ran past its time limit of 1s");
}

#[test]
fn a_memory_hog_runs_out_of_memory() {
    assert_contained("memory_hog", -1, Kind::Transform, "out of memory (the limit is 256 MiB)");
}

#[test]
fn deep_recursion_stops_well_within_a_worker_threads_stack() {
    let overflow = || {
        assert_contained("deep_recursion", -1, Kind::Transform, "overflowed its stack");
        assert_contained("large_frames", -1, Kind::Transform, "stack overflow");
    };
    thread::Builder::new().stack_size(1 << 20).spawn(overflow).unwrap().join().unwrap();
}

#[test]
fn a_trap_is_the_source_of_its_error() {
    let error = Caller::guest("misbehaving").call("wild_pointer", &[one(-1)]).unwrap_err();
    assert_eq!(error.find_source(), Some(&wasmtime::Trap::MemoryOutOfBounds));
}

#[test]
fn a_wild_pointer_traps() {
    assert_contained("wild_pointer", -1, Kind::Transform, "wild pointer");
}

#[test]
fn every_pointer_offset_and_count_in_a_result_is_checked() {
    Caller::guest("misbehaving").expect("wild_result", &[one(0)], one(vec!["ok"]));
    for bad in -6..=-1 {
        assert_contained("wild_result", bad, Kind::Transform, "returned a wild pointer");
    }
    assert_contained("wild_result", -7, Kind::Transform, "offsets that fall");
    assert_contained("wild_result", -8, Kind::Transform, "a null with contents");
    assert_contained("wild_result", -9, Kind::Transform, "more than it was given");
}

#[test]
fn invalid_utf8_is_refused_even_if_the_next_row_would_complete_it() {
    assert_contained("invalid_utf8", -1, Kind::Transform, "invalid UTF-8");
    assert_eq!(
        Caller::guest("misbehaving").error("invalid_utf8", &[column([0, -1, -2])]),
        "row 2: transform `invalid_utf8` returned a string that is invalid UTF-8"
    );
}

#[test]
fn a_short_limit_comes_back_promptly() {
    let mut caller = Caller::guest("misbehaving");
    caller.time_limit = Duration::from_millis(3);
    // The pauses let the ticker fall asleep.
    for _ in 0..5 {
        let start = Instant::now();
        let error = caller.call("endless_loop", &[one(-1)]).unwrap_err();
        assert_eq!(error.kind(), Kind::Timeout);
        assert!((caller.time_limit..TIME_LIMIT / 2).contains(&start.elapsed()));
        thread::sleep(Duration::from_millis(10));
    }
}

#[test]
fn a_short_limit_covers_a_whole_batch_of_a_standard_function() {
    let mut text = Caller::standard("text");
    text.time_limit = Duration::from_millis(1);
    let error = text.call_rows("sha256", &[one("abc")], 1_000_000).unwrap_err();
    assert_eq!(error.kind(), Kind::Timeout);

    // Few rows, but each reads the whole of a large constant.
    let error = text.call_rows("sha256", &[one("x".repeat(1 << 20))], 1000).unwrap_err();
    assert_eq!(error.kind(), Kind::Timeout);
    assert!(error.row().unwrap() < 10, "{error}");
}

#[test]
fn the_full_limit_is_for_each_row() {
    let mut caller = Caller::guest("misbehaving");
    let mut rows = 16;
    loop {
        let start = Instant::now();
        assert_eq!(caller.call_rows("spins", &[one(10)], rows).unwrap(), column(vec![10; rows]));
        if start.elapsed() > TIME_LIMIT + TIME_LIMIT / 10 {
            break;
        }
        rows *= 2;
    }
}

#[test]
fn a_stuck_guest_does_not_stall_another() {
    let mut other = Caller::guest("misbehaving");
    let stuck = thread::spawn(|| Caller::guest("misbehaving").error("endless_loop", &[one(-1)]));
    let mut calls = 0;
    while !stuck.is_finished() {
        other.expect("endless_loop", &[one(calls)], one(calls));
        calls += 1;
        thread::sleep(Duration::from_millis(1));
    }
    assert_says(&stuck.join().unwrap(), "time limit");
    assert!(calls > 20, "only {calls} calls got through");
}

#[test]
fn a_row_is_not_blamed_for_memory_that_its_neighbours_took() {
    let mut caller = Caller::guest("misbehaving");
    let mebibytes = column([100, 0, 100, 100, 200, 1, 200, 50, 50]);
    caller.expect("leaks", std::slice::from_ref(&mebibytes), mebibytes.clone());
    caller.expect("leaks", &[one(200)], one(200));
    let error = caller.error("leaks", &[column([100, 100, 100, 300, 1])]);
    assert_says(&error, "row 4: transform `leaks` ran out of memory");
}

#[test]
fn state_that_shows_in_results_is_not_pure() {
    let caller = Caller::guest("misbehaving");
    for (function, sample) in [
        ("call_counter", column(0..20)),
        ("call_counter", one(1)),
        ("works_once", column(0..20)),
        ("needs_warming", column([1, -1])),
    ] {
        let error = caller.check_pure(function, &[sample]).unwrap_err();
        assert_eq!(error.kind(), Kind::Definition);
        assert_says(error.message(), &format!("transform `{function}` is not pure"));
    }
}

#[test]
fn caches_constants_and_steady_failures_are_pure() {
    let times = column((0..20).map(|day| Time(day * 90_000_000_000)));
    Caller::standard("time").check_pure("hour", &[times, one("Asia/Tokyo")]).unwrap();
    let caller = Caller::guest("misbehaving");
    caller.check_pure("panics", &[column([Some(1), Some(-1), None, Some(2)])]).unwrap();
    caller.check_pure("fails", &[column::<i64>([])]).unwrap();
}
