//! The one conversion, against values worked out by hand or with Python's `datetime`.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use skewless_core::convert::{
    Dialect, push_csv, push_digits, push_duration, push_instant, push_text, push_value,
};
use skewless_core::names::Names;
use skewless_core::time::{self, Duration, Epoch};
use skewless_core::{Column, Field, List, Result, Type, Value, format};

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
    assert_eq!(["t", "f"].map(|given| text(Type::Bool, given).unwrap()), ["true", "false"]);
    assert_eq!(["yes", "2", "F"].map(|given| text(Type::Bool, given)), [None, None, None]);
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

fn counting(unit: Epoch, value: Value<'_>) -> Result<String> {
    let field = Field { takes_bare_dates: false, ..Field::new("at", Type::Timestamp) };
    let dialect = Dialect::of(&field.with_epoch(Some(unit)));
    read(Type::Timestamp, |column| dialect.push_value(column, value))
}

#[test]
fn a_count_since_1970_is_exact_to_the_microsecond() {
    use Epoch::*;
    let examples = [
        (Seconds, Value::String(" 1709285400 "), "2024-03-01T09:30:00Z"),
        (Seconds, Value::Float(1709285400.123), "2024-03-01T09:30:00.123Z"),
        (Seconds, Value::String("1709285400.1234569"), "2024-03-01T09:30:00.123456Z"),
        (Seconds, Value::String("1.7092854e9"), "2024-03-01T09:30:00Z"),
        (Seconds, Value::String("-0.0000001"), "1969-12-31T23:59:59.999999Z"),
        (Milliseconds, Value::Float(1709285400123.5), "2024-03-01T09:30:00.1235Z"),
        (Microseconds, Value::Int(1_709_285_400_000_001), "2024-03-01T09:30:00.000001Z"),
        (Nanoseconds, Value::Int(1_709_285_400_000_001_999), "2024-03-01T09:30:00.000001Z"),
        (Nanoseconds, Value::String("253402300799000000000"), "9999-12-31T23:59:59Z"),
        (Milliseconds, Value::Int(0), "1970-01-01T00:00:00Z"),
        (Milliseconds, Value::Int(1500), "1970-01-01T00:00:01.5Z"),
        // A birthday in India, although in seconds it would be in 2021.
        (Milliseconds, Value::Int(1_621_800_000), "1970-01-19T18:30:00Z"),
        (Milliseconds, Value::String("2024-03-01 09:30"), "2024-03-01T09:30:00Z"),
        (Seconds, Value::Float(f64::NAN), ""),
    ];
    for (unit, given, expected) in examples {
        assert_eq!(counting(unit, given).unwrap(), expected, "{given:?}");
    }
    for given in [Value::Float(1.7e18), Value::Float(f64::INFINITY), Value::String("2024-03-01")] {
        assert!(counting(Nanoseconds, given).is_err(), "{given:?}");
    }
}

#[test]
fn a_wrong_or_missing_unit_is_refused_with_the_right_one() {
    for meant in Epoch::ALL {
        let count = Value::Int(1_709_285_401 * meant.per_second());
        let hint = format!("set epoch = \"{}\"", meant.name());
        let unstated = read(Type::Timestamp, |column| push_value(column, count));
        assert!(unstated.unwrap_err().message().contains(&format!("09:30:01Z, {hint}")));
        for stated in Epoch::ALL.into_iter().filter(|unit| *unit != meant) {
            // Changing `epoch` would break the other rows, so that comes second.
            let message = counting(stated, count).unwrap_err().to_string();
            assert!(
                message.contains("09:30:01Z, give it in") && message.contains(&hint),
                "{message}"
            );
        }
    }
    // A date's digits and a spreadsheet's serial number count nothing since 1970.
    for given in ["20240301", "202403010930", "45352.5"] {
        let refused = read(Type::Timestamp, |column| push_text(column, given));
        assert!(!refused.unwrap_err().to_string().contains("epoch ="), "{given}");
    }
}

#[test]
fn a_dates_digits_are_no_count() {
    for unit in Epoch::ALL {
        for digits in [20240301, 202403010930, 20240301093000] {
            assert!(counting(unit, Value::Int(digits)).is_err(), "{digits} {unit:?}");
        }
    }
    // No month is the 13th, and the second is midnight, although it spells 2020-03-20 00:00 too.
    assert_eq!(counting(Epoch::Seconds, Value::Int(20241301)).unwrap(), "1970-08-23T06:35:01Z");
    let birthday = counting(Epoch::Milliseconds, Value::Int(202_003_200_000));
    assert_eq!(birthday.unwrap(), "1976-05-27T00:00:00Z");
}

#[test]
fn a_long_int_that_was_written_as_a_float_is_refused() {
    // As Python, Java and Excel write them.
    for given in
        ["9007199254740992.0", "1.2345678901234568e+18", "1.2345678901234568E18", "1.23457E+11"]
    {
        assert_eq!(text(Type::Int, given), None, "{given}");
    }
    let exact = [
        ("9007199254740990.0", "9007199254740990"),
        ("1234567890123456768.00", "1234567890123456768"),
        ("1.23456789012E11", "123456789012"),
        ("1e18", "1000000000000000000"),
    ];
    exact.iter().for_each(|(given, int)| assert_eq!(text(Type::Int, given).unwrap(), *int));
}

#[test]
fn a_duration_may_be_in_iso_8601() {
    let examples =
        [("PT90S", "90.0"), ("-PT0.25S", "-0.25"), ("P0D", "0.0"), ("P1DT2H3M4.5S", "93784.5")];
    examples
        .iter()
        .for_each(|(given, seconds)| assert_eq!(text(Type::Float, given).unwrap(), *seconds));
    for given in ["P1M", "P", "PT", "PTS", "PT1S2M", "PT-1S"] {
        assert_eq!(text(Type::Float, given), None, "{given}");
    }
}

#[test]
fn a_time_out_of_range_is_shown_as_it_is() {
    // From NumPy's `datetime64`.
    let examples = [
        (9_089_380_393_200, "`290000-12-30T23:00:00Z`"),
        (253_402_300_800, "`10000-01-01T00:00:00Z`"),
        (-62_135_596_801, "`0000-12-31T23:59:59Z`"),
        (i128::from(i64::MAX), "`292277026596-12-04T15:30:07Z`"),
    ];
    for (seconds, shown) in examples {
        let refused = read(Type::Timestamp, |column| push_instant(column, seconds * 1_000_000));
        assert!(refused.unwrap_err().message().starts_with(shown), "{shown}");
    }
}

#[test]
fn a_duration_is_its_seconds() {
    let seconds = |ty, nanos| read(ty, |column| push_duration(column, nanos)).ok();
    assert_eq!(seconds(Type::Int, 90_000_000_000).unwrap(), "90");
    assert_eq!(seconds(Type::Int, 0).unwrap(), "0");
    assert_eq!(seconds(Type::Float, -100_000_001).unwrap(), "-0.100000001");
    assert_eq!([Type::Int, Type::String].map(|ty| seconds(ty, 1_500_000_000)), [None, None]);
}

#[test]
fn a_csv_cell_may_be_a_duration_as_pandas_or_postgresql_writes_it() {
    let seconds = |cell| read(Type::Float, |column| push_csv(column, cell)).ok();
    let examples = [
        ("0 days 00:01:30", "90.0"),
        ("-1 days +23:58:30.500000", "-89.5"),
        ("2 days", "172800.0"),
        ("1 day -00:00:01", "86399.0"),
        ("-100:00:00.25", "-360000.25"),
    ];
    examples.iter().for_each(|(cell, expected)| assert_eq!(seconds(cell).unwrap(), *expected));
    for cell in ["1 mon 2 days", "01:30", "00:61:00", "00:00:-1", "1 dayz"] {
        assert_eq!(seconds(cell), None, "{cell}");
    }
}

#[test]
fn a_list_may_be_as_pandas_writes_it() {
    assert_eq!(text(Type::StringList, r#"['a', "it's", None]"#).unwrap(), r#"["a","it's",null]"#);
    assert_eq!(text(Type::FloatList, "[1.  2.5\n nan]").unwrap(), "[1.0,2.5,null]");
    for given in ["[1 2 ... 9]", "[1, 2 3]", "[1,]"] {
        assert_eq!(text(Type::FloatList, given), None, "{given}");
    }
}

#[test]
fn a_list_may_be_as_postgresql_writes_it() {
    assert_eq!(text(Type::IntList, "{1,NULL}").unwrap(), "[1,null]");
    assert_eq!(text(Type::FloatList, "{}").unwrap(), "[]");
    let quoted = r#"{a,"b, c","NULL","d\"\\",NULL}"#;
    assert_eq!(text(Type::StringList, quoted).unwrap(), r#"["a","b, c","NULL","d\"\\",null]"#);
    for given in ["{{a},{b}}", "{a,}", r#"{"a": 1}"#, "{'a', 'b'}", "[0:1]={a,b}"] {
        assert_eq!(text(Type::StringList, given), None, "{given}");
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

#[test]
fn a_sibling_is_no_typo() {
    let is_typo = |(name, given): (&str, &str)| {
        let field = Field::new(name, Type::Int).optional(true).declared_with(&[].into());
        Names::new(&[field]).bind([given]).get(0, "field").is_err()
    };
    let siblings = [
        ("address1", "address2"),
        ("feature_1", "feature_12"),
        ("feature_12", "feature_21"),
        ("top3items", "top5items"),
        ("count_1h", "count_1d"),
        ("coord_x", "coord_y"),
        ("x_coord", "Y Coord"),
    ];
    assert_eq!(siblings.map(is_typo), [false; 7]);
    let typos = [
        ("address1", "address"),
        ("address1", "adress1"),
        ("address1", "address_1"),
        ("count_1h", "count_1"),
        ("coord_x", "cord_x"),
        ("seen_at", "seen_an"),
        ("promo", "pr0mo"),
    ];
    assert_eq!(typos.map(is_typo), [true; 7]);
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
    fn every_spelling_of_a_count_is_the_same_time(micros in 10i64.pow(14)..4 * 10i64.pow(15)) {
        let (seconds, expected) = (micros / 1_000_000, time::display(micros).to_string());
        let digits = format!("{seconds}.{:06}", micros % 1_000_000);
        let spellings = [
            (Epoch::Seconds, Value::String(&digits)),
            (Epoch::Seconds, Value::Float(micros as f64 / 1e6)),
            (Epoch::Milliseconds, Value::Float(micros as f64 / 1e3)),
            (Epoch::Microseconds, Value::Float(micros as f64)),
            (Epoch::Nanoseconds, Value::Int(micros * 1000 + 999)),
        ];
        for (unit, value) in spellings {
            prop_assert_eq!(&counting(unit, value).unwrap(), &expected);
        }
    }

    #[test]
    fn no_slip_leaves_a_field_null(name in "[a-zé]{2}(_[a-zé]{2,4}|[a-zé]{3}){1,3}", letter in "[a-zA-Z_É]", at in 0..4usize, edit in 0..4) {
        let (mut typed, letter): (Vec<_>, _) = (name.chars().collect(), letter.chars().next().unwrap());
        match edit {
            0 => typed.insert(at, letter),
            1 => drop(typed.remove(at)),
            2 => typed[at] = letter,
            _ => typed.swap(at, at + 1),
        }
        let typed = String::from_iter(typed);
        let field = Field::new(&name, Type::Int).optional(true).declared_with(&[name.clone()].into());
        let names = Names::new(&[field]);
        let bound = names.bind([&*typed]).get(0, "field").ok();
        prop_assert_eq!(bound, (typed.to_lowercase() == name).then_some(Some(0)));
    }

    #[test]
    fn no_text_panics(given in "[-+0-9eE.:TZ /\\[\\]\",é]{0,24}") {
        for ty in Type::ALL {
            let mut column = Column::new(ty);
            prop_assert!(push_csv(&mut column, &given).is_err() || column.len() == 1);
        }
    }
}

fn inferred() -> impl Strategy<Value = Option<Type>> {
    proptest::option::weighted(0.9, proptest::sample::select(Type::ALL.to_vec()))
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 8192,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn widening_is_commutative_and_associative(a in inferred(), b in inferred(), c in inferred()) {
        let both = |a, b| Type::common([a, b]);
        prop_assert_eq!(both(a, a), a);
        prop_assert_eq!(both(a, b), both(b, a));
        prop_assert_eq!(both(both(a, b), c), both(a, both(b, c)));
    }
}

#[test]
fn a_type_widens_only_to_one_that_its_values_convert_to() {
    let mut widenings = Vec::new();
    for (a, b) in Type::ALL.into_iter().flat_map(|a| Type::ALL.map(|b| (a, b))) {
        if let Some(wider) = a.widen(b).filter(|wider| *wider != a) {
            let mut given = Column::new(a);
            push_text(&mut given, if a.item().is_some() { "[7]" } else { "7" }).unwrap();
            let converted = read(wider, |column| push_value(column, given.get(0))).unwrap();
            widenings.push(format!("{a} and {b}: {wider} {converted}"));
        }
    }
    assert_eq!(
        widenings,
        [
            "int and float: float 7.0",
            "int and string: string 7",
            "int[] and float[]: float[] [7.0]"
        ]
    );
}
