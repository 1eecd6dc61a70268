use std::f64::consts::{E, LN_10, SQRT_2};

use crate::support::{Caller, assert_near, assert_says, column, one};

const INFINITY: f64 = f64::INFINITY;

#[test]
fn values_match_known_constants() {
    let mut math = Caller::standard("math");
    math.expect("ln", &[column([1.0, E, 10.0])], column([0.0, 1.0, LN_10]));
    math.expect("sqrt", &[column([2.0, 144.0])], column([SQRT_2, 12.0]));
    math.expect(
        "pow",
        &[column([2.0, -2.0, 0.0]), column([10.0, 3.0, 0.0])],
        column([1024.0, -8.0, 1.0]),
    );
    // From Python's math module.
    assert_near(math.call("log1p", &[one(1e-12)]), 9.999999999995e-13, 1e-27);
    assert_near(math.call("pow", &[one(2.5), one(-1.5)]), 0.25298221281347033, 1e-16);
}

#[test]
fn no_real_result_is_null_and_infinity_is_a_value() {
    let mut math = Caller::standard("math");
    math.expect("ln", &[column([-1.0, 0.0])], column([None, Some(-INFINITY)]));
    math.expect("log1p", &[column([-2.0, -1.0])], column([None, Some(-INFINITY)]));
    math.expect("sqrt", &[column([-1.0, INFINITY])], column([None, Some(INFINITY)]));
    math.expect("pow", &[column([-8.0, 10.0]), one(400.5)], column([None, Some(INFINITY)]));
}

#[test]
fn abs_keeps_an_int_exact() {
    let mut math = Caller::standard("math");
    math.expect("abs", &[column([-1.5, -0.0, 2.0])], column([1.5, 0.0, 2.0]));
    math.expect("abs", &[column([-i64::MAX, 7])], column([i64::MAX, 7]));
    assert_says(&math.error("abs", &[one(i64::MIN)]), "overflows an int");
}

#[test]
fn clip_needs_its_bounds_in_order() {
    let mut math = Caller::standard("math");
    let args = [column([-INFINITY, 0.5, 9.0]), one(0.0), one(1.0)];
    math.expect("clip", &args, column([0.0, 0.5, 1.0]));
    let args = [column([-3, 5, i64::MAX]), one(0), one(i64::MAX - 1)];
    math.expect("clip", &args, column([0, 5, i64::MAX - 1]));
    assert_says(&math.error("clip", &[1, 3, 2].map(one)), "low bound 3 is above the high bound 2");
}
