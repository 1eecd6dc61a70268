//! Values cross into a guest and back unchanged, however a batch is cut.

use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use skewless_core::{Column, Kind, Value};
use skewless_wasm::{Instance, TIME_LIMIT};

use crate::support::{Caller, Cell, Time, assert_says, column, guest, one};

// From Python's datetime: 0001-01-01T00:00:00 and 9999-12-31T23:59:59.999999.
const EARLIEST: i64 = -62_135_596_800_000_000;
const LATEST: i64 = 253_402_300_799_999_999;

fn columns<T: Cell + std::fmt::Debug>(
    cell: impl Strategy<Value = T> + Clone,
) -> impl Strategy<Value = Column> {
    // A column without nulls crosses without its validity.
    let without_nulls = vec(cell.clone(), 1..20).prop_map(column);
    prop_oneof![without_nulls, vec(option::of(cell), 1..20).prop_map(column)]
}

fn list_columns<T: Cell + Clone + std::fmt::Debug>(
    item: impl Strategy<Value = T> + Clone,
) -> impl Strategy<Value = Column> {
    prop_oneof![columns(vec(item.clone(), 0..40)), columns(vec(option::weighted(0.8, item), 0..6))]
}

fn any_column() -> impl Strategy<Value = Column> {
    let float = prop_oneof![any::<u64>().prop_map(f64::from_bits), Just(-0.0), Just(f64::INFINITY)];
    let string = vec(any::<char>(), 0..30).prop_map(String::from_iter);
    prop_oneof![
        columns(any::<bool>()),
        columns(any::<i64>()),
        columns(float.clone()),
        columns(string.clone()),
        columns((EARLIEST..=LATEST).prop_map(Time)),
        list_columns(float),
        list_columns(any::<i64>()),
        list_columns(string),
    ]
}

/// Sizes about the edges of a slice are the likeliest to go wrong.
fn batch_sizes() -> impl Strategy<Value = usize> {
    prop_oneof![0..4_usize, 1022..1027_usize, 0..3000_usize]
}

proptest! {
    #![proptest_config(Config {
        cases: 120,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn any_batches_are_echoed(batches in vec((any_column(), batch_sizes(), any::<u64>()), 1..4)) {
        let mut caller = Caller::guest("echo");
        for (cells, rows, seed) in batches {
            let mut random = fastrand::Rng::with_seed(seed);
            let picks: Vec<_> = (0..rows).map(|_| random.u32(..cells.len() as u32)).collect();
            let batch = [cells.take(&picks)];
            prop_assert_eq!(&caller.call_rows("echo", &batch, rows)?, &batch[0]);

            let constant = [cells.take(&[0])];
            prop_assert_eq!(caller.call_rows("echo", &constant, rows)?, cells.take(&vec![0; rows]));

            if cells.ty().item().is_some() {
                let whole = batch[0].iter().map(|cell| match cell {
                    Value::List(list) if list.iter().any(|item| item.is_null()) => Value::Null,
                    cell => cell,
                });
                let whole = Column::of(cells.ty(), whole);
                prop_assert_eq!(caller.call_rows("echo_whole", &batch, rows)?, whole);
            }
        }
    }
}

#[test]
fn an_option_sees_the_null() {
    let args = [
        column([Some(true), None, Some(false)]),
        one(7),
        column(["é", "", "x"]),
        column([Some(vec![Some(1), Some(2)]), None, Some(vec![None])]),
        column([Some(vec![Some("a"), None]), None, Some(vec![])]),
    ];
    let seen = [
        r#"Some(true) Some(7) Some("é") Some([1, 2]) Some([Some("a"), None])"#,
        "None Some(7) None None None",
        r#"Some(false) Some(7) Some("x") None Some([])"#,
    ];
    Caller::guest("echo").expect("describe", &args, column(seen));
}

#[test]
fn a_result_may_borrow_from_an_argument() {
    let args = [column(["a", "abc", ""]), one("xy")];
    Caller::guest("echo").expect("longer", &args, column(["xy", "abc", ""]));
}

#[test]
fn a_function_may_take_nothing() {
    assert_eq!(Caller::guest("echo").call_rows("answer", &[], 2000).unwrap(), column([42; 2000]));
}

#[test]
fn results_may_outgrow_the_guests_memory() {
    let (text, rows) = ("0123456789abcdef", 300);
    let args = [one(text), one(1 << 16)];
    let repeated = Caller::guest("echo").call_rows("repeat", &args, rows).unwrap();
    let expected = text.repeat(1 << 16);
    assert!(repeated.iter().all(|cell| cell == Value::String(&expected)));
}

#[test]
fn arguments_may_outgrow_the_guests_memory_but_one_row_may_not() {
    let mut caller = Caller::standard("text");
    let mebibyte = "x".repeat(1 << 20);
    caller.expect("length", &[column([&*mebibyte; 300])], column([1 << 20; 300]));
    let error = caller.error("length", &[column(["a", &mebibyte.repeat(256), "b"])]);
    assert_says(&error, "row 2: transform `length` ran out of memory");
    caller.expect("length", &[one("a")], one(1));
}

#[test]
fn a_timestamp_must_lie_in_the_years_1_to_9999() {
    let mut caller = Caller::guest("echo");
    let ends = [EARLIEST, LATEST];
    caller.expect("from_micros", &[column(ends)], column(ends.map(Time)));
    for beyond in [EARLIEST - 1, LATEST + 1] {
        assert_eq!(
            caller.error("from_micros", &[column([0, beyond])]),
            "row 2: transform `from_micros` returned a timestamp outside the years 1 to 9999"
        );
    }
}

#[test]
fn a_users_nans_are_canonical() {
    // The canonical NaN of the WebAssembly specification. An x86 processor would set its sign.
    let canonical = 0x7ff8_0000_0000_0000;
    Caller::guest("echo").expect("quotient_bits", &[one(0.0), one(0.0)], one(canonical));
}

#[test]
fn columns_that_do_not_fit_the_signature_are_refused() {
    let module = guest("misbehaving");
    let function = module.functions().iter().position(|f| f.name == "fails").unwrap();
    let mut instance = Instance::new(&module.compile(None).unwrap());
    for (args, mut out) in [
        (vec![], one(0)),
        (vec![one(1), one(1)], one(0)),
        (vec![one(1.0)], one(0)),
        (vec![column([1, 2])], one(0)),
        (vec![one(1)], one(0.0)),
    ] {
        let error = instance.call(function, args.iter(), 3, &mut out, TIME_LIMIT).unwrap_err();
        assert_eq!(error.kind(), Kind::Internal);
    }
}
