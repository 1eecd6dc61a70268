//! Round trips, restarts and runtimes.

use skewless_core::{Read, Type, Value};
use skewless_store::online::{Answered, Session, block_on};
use skewless_testkit::Redis;

use crate::faults::published;
use crate::suite::Store;
use crate::suite::conformance::{KEYS, every_key, ints};
use crate::suite::table::{Table, WindowSpec, at, row, window};
use crate::{Remote, connect, counted, request};

/// Each round trip asks for the one table's notice once.
fn round_trips(server: &Redis, read: impl FnOnce()) -> usize {
    server.call::<()>(&["CONFIG", "SET", "slowlog-log-slower-than", "0"]);
    server.call::<()>(&["CONFIG", "SET", "slowlog-max-len", "10000"]);
    server.call::<()>(&["SLOWLOG", "RESET"]);
    read();
    let commands: redis::Value = server.call(&["SLOWLOG", "GET", "10000"]);
    format!("{commands:?}").matches("notice").count()
}

#[test]
fn a_wave_takes_one_round_trip_and_one_more_for_each_level_of_its_busy_keys() {
    let server = Redis::start();
    let (table, mut store) = (Table::simple(Type::Int, Some(2_000), &[]), connect(&server.url()));
    let rows = (0..8).flat_map(|key| (0..3_000).map(move |second| row(key, second, second)));
    table.publish(store.backend(), &rows.collect::<Vec<_>>());
    let mut trips = |second| {
        let read = || {
            assert_eq!(table.output(&mut store, 0, 0..8, at(second)).unwrap(), ints([second; 8]))
        };
        round_trips(&server, read)
    };
    assert_eq!(trips(2_999), 1);
    // Until its leaf is fetched, each row seems too old for a table that has dropped some.
    assert_eq!(trips(1_500), 4);
}

#[test]
fn a_long_list_doubles_what_it_fetches() {
    let server = Redis::start();
    let list = WindowSpec { limit: Some(9_000), ..window("list", "v", 10_000) };
    let (table, mut store) = (Table::simple(Type::Int, None, &[list]), connect(&server.url()));
    table.publish(
        store.backend(),
        &(0..10_000).map(|second| row(1, second, second)).collect::<Vec<_>>(),
    );
    let expected = [crate::suite::cell::Cell::List(ints((1_000..10_000).rev()))];
    let read = || assert!(table.output(&mut store, 2, [1], at(10_000)).unwrap() == expected);
    let trips = round_trips(&server, read);
    assert!(trips < 25, "{trips} round trips for some 190 leaves");
}

#[test]
fn a_batch_too_large_for_one_round_trip_is_answered_whole() {
    let server = Redis::start();
    let (table, mut store) = (counted(), connect(&server.url()));
    table.publish(store.backend(), &[]);
    table
        .push(store.backend(), &(0..20_000).map(|key| row(key, 0, -key)).collect::<Vec<_>>())
        .unwrap();
    assert!(
        table.output(&mut store, 0, 0..20_000, at(0)).unwrap() == ints((0..20_000).map(|key| -key))
    );
}

/// Begins with the clock at zero, lets `meanwhile` happen, and answers. Returns "now" too.
fn attempt(store: &mut Remote, meanwhile: impl FnOnce()) -> (i64, Answered) {
    let (table, Remote { shared, session, .. }) = (counted(), store);
    let now = block_on(session.begin(&**shared, &table.plan, at(0))).unwrap();
    meanwhile();
    let mut reads = [table.read(&[(ints([1]), now)])];
    (now, block_on(session.answer(&**shared, &table.plan, &mut reads)).unwrap())
}

#[test]
fn a_publish_restarts_a_request_even_if_its_wave_has_no_keys() {
    let server = Redis::start();
    let (table, mut store) = (counted(), published(&server.url()));
    let writer = store.reopen();
    let publish = || drop(table.publish(writer.backend(), &[]));
    assert_eq!(attempt(&mut store, publish).1, Answered::Restart);
    assert_eq!(attempt(&mut store, || {}).1, Answered::Done);

    publish();
    let (Remote { shared, session, .. }, mut reads) = (&mut store, [table.read(&[])]);
    assert_eq!(
        block_on(session.answer(&**shared, &table.plan, &mut reads)).unwrap(),
        Answered::Restart
    );
}

#[test]
fn tasks_of_one_thread_read_several_tables_while_its_blocking_threads_write() {
    let server = Redis::start();
    let (table, store) = (counted(), published(&server.url()));
    let mut plan = table.plan.clone();
    plan.lookups
        .push(skewless_core::plan::Lookup { stored_in: "other".into(), ..plan.lookups[0].clone() });
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let shared = store.shared.clone();
    let publish = runtime.spawn_blocking(move || {
        let writer = skewless_store::online::Writer { backend: &*shared, table: "other" };
        let (table, rows) = (counted(), every_key(0, 9));
        let mut staging = writer.stage(table.metadata(&rows), None).unwrap();
        staging.add(&table.history(&rows, &[]).unwrap().into(), |_| Ok(())).unwrap();
        writer.switch(None, &staging.finish(), Default::default(), &Default::default()).unwrap();
    });
    runtime.block_on(publish).unwrap();
    let spawn = |key| {
        let (shared, plan) = (store.shared.clone(), plan.clone());
        let mut reads = [0, 1].map(|lookup| Read { lookup, ..table.read(&[(ints([key]), at(0))]) });
        runtime.spawn(async move {
            request(&shared, &mut Session::default(), &plan, &mut reads).await.unwrap();
            assert_eq!(reads.each_ref().map(|read| read.outputs[0].get(0)), [0, 9].map(Value::Int));
        })
    };
    KEYS.map(spawn)
        .collect::<Vec<_>>()
        .into_iter()
        .for_each(|task| runtime.block_on(task).unwrap());
}
