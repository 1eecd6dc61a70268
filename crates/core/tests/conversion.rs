//! The one conversion, against values worked out by hand or with Python's `datetime`.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use skewless_core::convert::{push_csv, push_digits, push_text, push_value};
use skewless_core::time::{self, Duration};
use skewless_core::{Column, List, Result, Type, Value, format};

fn read(ty: Type, push: impl FnOnce(&mut Column) -> Result<()>) -> Result<String> {
    let mut column = Column::new(ty);
    push(&mut column).map(|()| format::text(column.get(0)))
}

fn text(ty: Type, text: &str) -> Option<String> {
    read(ty, |column| push_text(column, text)).ok()
}

#[test]
fn an_int_never_goes_through_a_float() {
    let exact = [
        ("+3", "3"),
        (" 3.000 ", "3"),
        ("-0.0", "0"),
        ("1.5e3", "1500"),
        ("1500e-2", "15"),
        ("9007199254740993.0", "9007199254740993"),
        ("-9223372036854775808.0", "-9223372036854775808"),
    ];
    exact.iter().for_each(|(given, int)| {
        assert_eq!(text(Type::Int, given).as_deref(), Some(*int), "{given}")
    });
    for given in [
        "3.9",
        "3.0000000000000000001",
        "1e-400",
        "9223372036854775808",
        "1e19",
        "inf",
        "1,000",
        "0x10",
        "true",
        ".",
    ] {
        assert_eq!(text(Type::Int, given), None, "{given}");
    }
    assert!(
        read(Type::Int, |column| push_value(column, Value::Float(9007199254740994.0))).is_err()
    );
}

#[test]
fn declared_types_rule() {
    assert_eq!(text(Type::String, " 0042").unwrap(), " 0042");
    assert_eq!(read(Type::String, |column| push_digits(column, "-42")).unwrap(), "-42");
    assert!(read(Type::String, |column| push_digits(column, "42.0")).is_err());
    assert!(read(Type::Int, |column| push_value(column, Value::Bool(true))).is_err());
    assert_eq!(
        ["TRUE", "False", "1", "0"].map(|given| text(Type::Bool, given).unwrap()),
        ["true", "false", "true", "false"]
    );
    assert_eq!(["yes", "2", "t"].map(|given| text(Type::Bool, given)), [None, None, None]);
}

#[test]
fn only_csv_has_words_for_null_and_never_in_strings() {
    for word in ["NA", "NULL", "NaN"] {
        for ty in Type::ALL {
            assert_eq!(
                read(ty, |column| push_csv(column, word)).unwrap(),
                if ty == Type::String { word } else { "" }
            );
        }
    }
    assert_eq!(text(Type::Float, "NA"), None);
}

#[test]
fn times_are_rfc_3339_or_its_relatives() {
    let examples = [
        ("2024-03-01T09:30:00Z", 1_709_285_400_000_000),
        ("2024-03-01 09:30", 1_709_285_400_000_000),
        ("2024-03-01t11:30:00+02", 1_709_285_400_000_000),
        ("2024-03-01 01:30:00.000 -0800", 1_709_285_400_000_000),
        ("2024-03-01 09:30:00 UTC", 1_709_285_400_000_000),
        ("2024/03/01 09:30:00", 1_709_285_400_000_000),
        ("2024-03-01", 1_709_251_200_000_000),
        ("2024-03-01T00:00:00.1234569Z", 1_709_251_200_123_456),
        ("1969-12-31T23:59:59.9999999Z", -1),
        ("0001-01-01", -62_135_596_800_000_000),
        ("9999-12-31T23:59:59.999999Z", 253_402_300_799_999_999),
    ];
    examples
        .iter()
        .for_each(|(given, micros)| assert_eq!(time::parse(given), Ok(*micros), "{given}"));
    for given in [
        "20240301",
        "1709285400",
        "03/01/2024",
        "2024-02-30",
        "2024-03",
        "2024-03-01 09:30 EST",
        "2024-03-01T09:30[Asia/Tokyo]",
        "é",
    ] {
        assert!(time::parse(given).is_err(), "{given}");
    }
}

#[test]
fn durations_have_units() {
    let seconds =
        |text: &str| text.parse::<Duration>().ok().map(|duration| duration.0 / time::SECOND);
    assert_eq!(
        ["0s", "90m", "1h30m", "2w"].map(seconds),
        [Some(0), Some(5400), Some(5400), Some(1_209_600)]
    );
    assert_eq!(["", "5", "h", "-1h", "1.5h", "1ms", "1é", "4000000000w"].map(seconds), [None; 8]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn what_is_written_reads_back_to_the_same_bits(bits: u64, int: i64, string: String, micros in time::RANGE) {
        let values = [
            (Type::Float, Value::Float(f64::from_bits(bits))),
            (Type::Float, Value::Float(f64::NEG_INFINITY)),
            (Type::Int, Value::Int(int)),
            (Type::String, Value::String(&string)),
            (Type::Timestamp, Value::Timestamp(micros)),
        ];
        for (ty, value) in values {
            let items = Column::of(ty, [value, Value::Null]);
            let list = ty.list().map(|list| Column::of(list, [Value::List(List::of(&items))]));
            for written in list.iter().chain([&items]) {
                let mut read = Column::new(written.ty());
                written.iter().for_each(|value| push_csv(&mut read, &format::text(value)).unwrap());
                prop_assert_eq!(&read, written);
            }
        }
    }

    #[test]
    fn no_text_panics(given in "[-+0-9eE.:TZ /\\[\\]\",é]{0,24}") {
        for ty in Type::ALL {
            let mut column = Column::new(ty);
            prop_assert!(push_csv(&mut column, &given).is_err() || column.len() == 1);
        }
    }
}
