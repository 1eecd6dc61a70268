//! The behaviour that every back end shares.

use std::sync::atomic::{AtomicI64, Ordering};

use skewless_core::time::{self, DAY, SECOND};
use skewless_core::{Kind, Type};
use skewless_store::online::{Address, Changes, Commit, Fetched, View};

use super::Store;
use super::cell::Cell;
use super::table::{NAME, Row, Spec, Table, Timing, at, row, window};
use super::workload::{Workload, every_type, every_window};

fn workload(spec: Spec) -> Workload {
    Workload {
        spec,
        seeds: 0..4,
        keys: 8,
        source_rows: 150,
        rows_a_push: 40,
        steps: 10,
        padding: 0,
    }
}

fn events() -> Spec {
    let (keys, columns) = (vec![("k", Type::Int)], every_type());
    Spec { keys, columns, windows: every_window(400), ..Spec::default() }
}

/// Enough rows on one key for two levels of branches between its root and its leaves.
fn busy(spec: Spec) -> Workload {
    Workload { keys: 3, source_rows: 1_800, rows_a_push: 120, steps: 6, ..workload(spec) }
}

pub fn static_tables_agree_with_the_reference(mut store: impl Store) {
    let keys = vec![("k", Type::Float), ("l", Type::Timestamp)];
    let spec = Spec { keys, timing: Timing::Static, windows: Vec::new(), ..events() };
    Workload { keys: 200, steps: 3, ..workload(spec) }.run(&mut store);
}

pub fn composite_and_long_keys_agree_with_the_reference(mut store: impl Store) {
    let keys = vec![("j", Type::String), ("k", Type::Int), ("l", Type::Bool), ("m", Type::Bool)];
    let spec = Spec { keys, timing: Timing::Delay(10), ttl: Some(15), keep: Some(200), ..events() };
    workload(spec).run(&mut store);
}

pub fn late_and_repeated_rows_agree_with_the_reference(mut store: impl Store) {
    let spec = Spec { timing: Timing::KnownColumn, id: Some("id"), ttl: Some(40), ..events() };
    Workload { seeds: 0..8, ..workload(spec) }.run(&mut store);
}

pub fn busy_keys_agree_with_the_reference(mut store: impl Store) {
    busy(Spec { id: Some("id"), ..events() }).run(&mut store);
}

pub fn wide_rows_agree_with_the_reference(mut store: impl Store) {
    let spec = Spec { id: Some("id"), ..events() };
    Workload { padding: 5_000, rows_a_push: 10, ..workload(spec) }.run(&mut store);
}

pub fn trimmed_tables_answer_from_their_horizon_on(mut store: impl Store) {
    let (timing, windows) = (Timing::KnownColumn, every_window(40));
    let spec = Spec { timing, windows, id: Some("id"), keep: Some(50), ..events() };
    let refused = Workload { seeds: 0..8, keys: 30, steps: 16, ..workload(spec) }.run(&mut store);
    assert!(refused > 0);
}

pub fn trimmed_busy_keys_answer_from_their_horizon_on(mut store: impl Store) {
    let spec = Spec { keep: Some(300), windows: every_window(200), ..events() };
    assert!(Workload { steps: 10, ..busy(spec) }.run(&mut store) > 0);
}

pub fn views_agree_with_the_reference(mut store: impl Store) {
    let spec = Spec { view: Some("g"), id: Some("id"), windows: every_window(40), ..events() };
    Workload { seeds: 0..2, ..workload(spec.clone()) }.run(&mut store);
    let spec = Spec { timing: Timing::KnownColumn, keep: Some(50), ..spec };
    assert!(Workload { seeds: 0..6, steps: 16, ..workload(spec.clone()) }.run(&mut store) > 0);
    Workload { seeds: 0..2, steps: 16, ..workload(Spec { ttl: Some(60), id: None, ..spec }) }
        .run(&mut store);
}

pub fn a_key_goes_whole_once_it_has_expired(mut store: impl Store) {
    let spec = Table::simple(Type::Int, Some(100), &[window("count", "*", 10)]).spec;
    let table = Table::new(Spec { ttl: Some(20), ..spec });
    let generation = table.publish(store.backend(), &[]).state.generation;
    let session = |key| (0..60).map(move |_| row(key, 10 * key, key));
    table.push(store.backend(), &(0..=100).flat_map(session).collect::<Vec<_>>()).unwrap();
    table.trim(store.backend()).unwrap();
    // Requests from second 900 on need the rows from second 880 on.
    assert_eq!(store.backend().keys(NAME, generation, &|_, _| true).unwrap().len(), 13);
    assert_eq!(
        table.output(&mut store, 0, [87, 88], at(900)).unwrap(),
        [Cell::Null, Cell::Int(88)]
    );
    assert_eq!(table.output(&mut store, 0, [87], at(880)).unwrap_err().kind(), Kind::Compute);

    table.push(store.backend(), &vec![row(5, 999, 7); 60]).unwrap();
    assert_eq!(table.output(&mut store, 2, [5], at(1_000)).unwrap(), ints([60]));
    assert_eq!(table.output(&mut store, 0, [5], at(55)).unwrap_err().kind(), Kind::Compute);
}

pub fn a_trim_drops_old_rows_but_not_a_quiet_keys_last(mut store: impl Store) {
    let table = Table::simple(Type::Int, Some(100), &[window("count", "*", 10)]);
    table.publish(store.backend(), &[]);
    let mut rows: Vec<_> = (0..=3_000).map(|second| row(1, second, second)).collect();
    rows.extend([row(2, 5, 50), row(2, 6, 60)]);
    table.push(store.backend(), &rows).unwrap();
    assert_eq!(table.output(&mut store, 0, [1, 2], at(5)).unwrap(), ints([5, 50]));

    table.trim(store.backend()).unwrap();
    assert_eq!(table.output(&mut store, 0, [1, 2], at(2_900)).unwrap(), ints([2_900, 60]));
    assert_eq!(table.output(&mut store, 2, [1, 2], at(2_900)).unwrap(), ints([10, 0]));
    for (key, second) in [(1, 2_899), (1, 5), (2, 5)] {
        let error = table.output(&mut store, 0, [3, key], at(second)).unwrap_err();
        assert_eq!((error.kind(), error.row()), (Kind::Compute, Some(1)), "{error}");
    }
}

pub fn an_unpublished_or_mismatched_table_is_an_error_until_it_is_published(mut store: impl Store) {
    let table = Table::simple(Type::Int, None, &[]);
    let error = table.output(&mut store, 0, [1], at(0)).unwrap_err();
    assert_eq!(error.kind(), Kind::Unavailable);
    assert_eq!(error.message(), "table `events` is not in the online store");
    for _ in 0..2 {
        Table::simple(Type::Float, None, &[]).publish(store.backend(), &[]);
        let error = table.output(&mut store, 0, [1], at(0)).unwrap_err();
        assert!(error.message().ends_with("its column `v` is a float, not an int"), "{error}");
        table.publish(store.backend(), &[row(1, 0, 7)]);
        assert_eq!(table.output(&mut store, 0, [1], at(0)).unwrap(), ints([7]));
    }
}

pub fn a_staged_generation_is_unseen_until_its_switch(mut store: impl Store) {
    let table = Table::simple(Type::Int, None, &[]);
    table.publish(store.backend(), &[row(1, 0, 1), row(2, 0, 1)]);
    let staged = table.stage(store.backend(), &[row(1, 0, 2)], &[]).unwrap();
    assert_eq!(table.output(&mut store, 0, [1, 2], at(0)).unwrap(), ints([1, 1]));
    let head = table.switch(store.backend(), staged, &[]).unwrap();
    assert_eq!(table.output(&mut store, 0, [1, 2], at(0)).unwrap(), [Cell::Int(2), Cell::Null]);
    assert_eq!(store.backend().head(NAME).unwrap(), Some(head));
}

pub fn of_two_racing_publishes_one_wins_whole(mut store: impl Store) {
    let table = Table::simple(Type::Int, None, &[]);
    let first = table.stage(store.backend(), &every_key(0, 1), &[]).unwrap();
    let second = table.stage(store.backend(), &every_key(0, 2), &[]).unwrap();
    let error = table.switch(store.backend(), first, &[]).unwrap_err();
    assert!(error.message().contains("changed by another writer"), "{error}");
    table.switch(store.backend(), second, &[]).unwrap();
    assert_eq!(table.output(&mut store, 0, KEYS, at(0)).unwrap(), ints(KEYS.map(|_| 2)));

    for round in 1..6 {
        let publish = |value| {
            let other = store.reopen();
            let staged = table.stage(other.backend(), &every_key(0, value), &[]);
            staged.and_then(|staged| table.switch(other.backend(), staged, &[])).map(|_| value)
        };
        let winners: Vec<_> = std::thread::scope(|scope| {
            let racers = [round, -round].map(|value| scope.spawn(move || publish(value)));
            racers.into_iter().filter_map(|racer| racer.join().unwrap().ok()).collect()
        });
        let found = table.output(&mut store, 0, KEYS, at(0)).unwrap();
        assert!(winners.iter().any(|&value| found == ints(KEYS.map(|_| value))), "{found:?}");
    }
}

pub fn a_commit_from_a_stale_head_changes_nothing(mut store: impl Store) {
    let table = Table::simple(Type::Int, None, &[]);
    let stale = table.publish(store.backend(), &[]);
    table.push(store.backend(), &[row(0, 1, 1)]).unwrap();
    let error = table.push_after(store.backend(), &stale, &every_key(2, 2)).unwrap_err();
    assert_eq!(error.kind(), Kind::Conflict);
    assert!(error.message().contains("changed by another writer"), "{error}");
    let found = table.output(&mut store, 0, KEYS, at(9)).unwrap();
    assert_eq!(found.into_iter().filter(|cell| *cell != Cell::Null).collect::<Vec<_>>(), ints([1]));
}

pub fn a_key_is_read_without_a_write_and_removed_with_its_root(store: impl Store) {
    let (table, backend) = (Table::simple(Type::Int, None, &[]), store.backend());
    let head = table.publish(backend, &[row(1, 0, 7), row(2, 0, 8)]);
    let (generation, keys) = (head.state.generation, [1i64, 2, 3].map(i64::to_be_bytes));
    let stored = backend.keys(NAME, generation, &|_, _| true).unwrap();
    let prefix = &stored[0][..stored[0].len() - 8];
    let keys = keys.map(|key| [prefix, &key].concat());
    let keys = keys.each_ref().map(Vec::as_slice);
    let found = || {
        let found = std::sync::Mutex::new([false; 3]);
        backend.read(NAME, generation, &keys, &|index, view| {
            let root = view.node(Address { generation, key: keys[index], node: 0 })?;
            found.lock().unwrap()[index] = matches!(root, Fetched::Node(_));
            Ok(())
        })?;
        Ok::<_, skewless_core::Error>(found.into_inner().unwrap())
    };
    assert_eq!(found().unwrap(), [true, true, false]);
    let edit = &|_, _: &dyn View| Ok(Changes { written: Vec::new(), retired: vec![0] });
    let (expected, keys) = (Some(head.state), &keys[..1]);
    backend.commit(Commit { table: NAME, expected, head: &head, keys, leading: 0, edit }).unwrap();
    assert_eq!(found().unwrap(), [false, true, false]);
    table.publish(backend, &[]);
    assert_eq!(found().unwrap_err().kind(), Kind::Conflict);
}

pub fn a_time_more_than_a_day_ahead_is_refused(mut store: impl Store) {
    let table = Table::simple(Type::Int, None, &[]);
    table.publish(store.backend(), &[row(1, 0, 7)]);
    let tomorrow = time::now() + DAY;
    assert_eq!(table.output(&mut store, 0, [1], tomorrow - 60 * SECOND).unwrap(), ints([7]));
    let error = table.output(&mut store, 0, [1], tomorrow + 60 * SECOND).unwrap_err();
    assert_eq!(error.kind(), Kind::Compute);
    assert!(error.message().contains("more than a day ahead"), "{error}");
}

pub fn reads_that_race_pushes_see_each_acknowledged_one_whole(store: impl Store) {
    const ROWS: i64 = 50;
    // `distinct` opens every node, so that reads go down trees that pushes are rewriting.
    let table = Table::simple(Type::Int, None, &[window("distinct", "v", 9_000)]);
    table.publish(store.backend(), &[]);
    let push = |number: i64| {
        let rows: Vec<_> =
            (0..ROWS).map(|index| row(1, index * 37, number * ROWS + index)).collect();
        table.push(store.backend(), &rows).unwrap();
    };
    let mut reader = store.reopen();
    race(30, push, |acknowledged| {
        let found = table.output(&mut reader, 2, [1], at(8_000)).unwrap();
        let [Cell::Int(rows)] = found[..] else { panic!("{found:?}") };
        assert!(rows % ROWS == 0 && rows / ROWS >= acknowledged, "{rows} after {acknowledged}");
    });
}

pub fn reads_that_race_publishes_see_one_generation(store: impl Store) {
    let table = Table::simple(Type::Int, None, &[]);
    let publish = |number| {
        // Key 0 is busy, so that its first row takes a further read.
        let busy = (1..100).map(|second| row(0, second, -1));
        table.publish(store.backend(), &[every_key(0, number), busy.collect()].concat());
    };
    publish(0);
    let mut reader = store.reopen();
    race(15, publish, |acknowledged| {
        let found = table.output(&mut reader, 0, KEYS, at(0)).unwrap();
        assert!(found[0] >= Cell::Int(acknowledged), "{:?} after {acknowledged}", found[0]);
        assert!(found.iter().all(|value| *value == found[0]), "{found:?}");
    });
}

/// Calls `read` with the number of writes done, over and over, and once more after the last.
fn race(writes: i64, write: impl Fn(i64) + Sync, mut read: impl FnMut(i64)) {
    let done = AtomicI64::new(0);
    std::thread::scope(|scope| {
        let writer = scope.spawn(|| {
            for number in 1..=writes {
                write(number);
                done.store(number, Ordering::SeqCst);
            }
        });
        while !writer.is_finished() {
            read(done.load(Ordering::SeqCst));
        }
    });
    read(writes);
}

/// Enough to reach every shard of a shared store.
pub const KEYS: std::ops::Range<i64> = 0..256;

pub fn every_key(second: i64, value: i64) -> Vec<Row> {
    KEYS.map(|key| row(key, second, value)).collect()
}

pub fn ints(values: impl IntoIterator<Item = i64>) -> Vec<Cell> {
    values.into_iter().map(Cell::Int).collect()
}
