//! Exact sums and deviations, in history and online, against values worked out another way.

use skewless_core::{Kind, Result, Type};

use crate::embedded;
use crate::suite::Store;
use crate::suite::cell::Cell;
use crate::suite::conformance::ints;
use crate::suite::exact::Rationals;
use crate::suite::table::{Row, Table, at, row, window};

/// Each list's `sum`, `avg` and `stddev`.
fn totals(ty: Type, lists: &[Vec<Cell>]) -> Result<Vec<Vec<Cell>>> {
    let windows = ["sum", "avg", "stddev"].map(|function| window(function, "v", 10_000));
    let table = Table::simple(ty, None, &windows);
    let mut rows = Vec::new();
    for (key, list) in (0..).zip(lists) {
        let row = |(second, value): (_, &Cell)| Row {
            values: vec![value.clone()],
            ..row(key, second, 0)
        };
        rows.extend((0..).zip(list).map(row));
    }
    let queries: Vec<_> = (0..lists.len() as i64).map(|key| (ints([key]), at(10_000))).collect();
    let (_folder, mut store) = embedded::open();
    table.publish(store.backend(), &rows);
    let from_history = table.ask_history(&table.history(&rows, &[])?, &queries);
    assert_eq!(format!("{from_history:?}"), format!("{:?}", table.ask(&mut store, &queries)));
    Ok(from_history?.into_iter().map(|answer| answer.cells[2..].to_vec()).collect())
}

fn floats(values: &[f64]) -> Vec<Cell> {
    values.iter().copied().map(Cell::float).collect()
}

#[test]
fn they_equal_pythons_fsum_and_stdev() {
    let cases: [(&[f64], f64, f64); 8] = [
        (&[0.1; 10], 1.0, 0.0),
        (&[1e17, 2.0, 2.0, -1e17], 4.0, 8.16496580927726e16),
        (&[1e9 + 4.0, 1e9 + 7.0, 1e9 + 13.0, 1e9 + 16.0], 4000000040.0, 5.477225575051661),
        (&[9007199254740992.0, 1.0, 5e-324], 9007199254740994.0, 5200308914369308.0),
        (&[9007199254740992.0, 1.0], 9007199254740992.0, 6369051672525772.0),
        (&[5e-324, 1e-323, 2.5e-323], 4e-323, 1e-323),
        (&[1e308, -1e308, 1e-308], 1e-308, 1e308),
        (&[1e-200, 3e-200], 4e-200, 1.414213562373095e-200),
    ];
    let found = totals(Type::Float, &cases.map(|(values, ..)| floats(values))).unwrap();
    for ((values, sum, deviation), found) in cases.into_iter().zip(found) {
        assert_eq!(found, floats(&[sum, sum / values.len() as f64, deviation]), "{values:?}");
    }
}

#[test]
fn they_equal_big_rationals_over_the_whole_range_of_floats() {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut list = |index: usize| {
        let exponents =
            [0..1, 0..2, 0..60, 1_000..1_050, 2_040..2_047, 0..2_047][index % 6].clone();
        let length = if index.is_multiple_of(25) { 130 } else { rng.usize(2..6) };
        let mut float = || {
            let bits = rng.u64(..2) << 63 | rng.u64(exponents.clone()) << 52 | rng.u64(..1 << 52);
            f64::from_bits(bits)
        };
        let mut values: Vec<_> = (0..length).map(|_| float()).collect();
        if index.is_multiple_of(5) {
            // All but the first cancel.
            values.extend(values.clone().iter().skip(1).map(|x| -x));
        }
        floats(&values)
    };
    let lists: Vec<_> = (0..300).map(&mut list).collect();
    for (list, found) in lists.iter().zip(totals(Type::Float, &lists).unwrap()) {
        let exact = Rationals::new(&list.iter().collect::<Vec<_>>());
        let expected = [exact.sum(), exact.sum() / list.len() as f64, exact.deviation()];
        assert_eq!(found, floats(&expected), "{list:?}");
    }
}

#[test]
fn an_infinity_wins_unless_it_meets_its_opposite() {
    const INF: f64 = f64::INFINITY;
    let padded = |values: &[f64]| floats(&[values, &[1.0; 100]].concat());
    let lists =
        [padded(&[INF]), padded(&[-INF, -INF]), padded(&[INF, -INF]), floats(&[f64::MAX; 2])];
    let expected = [[INF, INF, f64::NAN], [-INF, -INF, f64::NAN], [f64::NAN; 3], [INF, INF, 0.0]];
    assert_eq!(totals(Type::Float, &lists).unwrap(), expected.map(|totals| floats(&totals)));
}

#[test]
fn an_int_sum_fails_only_if_its_total_overflows() {
    let lists = [
        ints([i64::MAX; 100].into_iter().chain([-i64::MAX; 99])),
        ints([i64::MIN + 1, -1]),
        ints([(1 << 53) + 1, 0]),
        ints([5, -5]),
    ];
    let sums = totals(Type::Int, &lists).unwrap().into_iter().map(|totals| totals[0].clone());
    assert_eq!(sums.collect::<Vec<_>>(), ints([i64::MAX, i64::MIN, (1 << 53) + 1, 0]));
    for list in [ints([i64::MAX, 1]), ints([i64::MIN, -1]), ints([i64::MIN; 300])] {
        let error = totals(Type::Int, &[list]).unwrap_err();
        assert_eq!(
            (error.kind(), error.message()),
            (Kind::Compute, "the sum `e.w0` overflows an int")
        );
    }
}
