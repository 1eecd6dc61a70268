use crate::support::{Caller, assert_near, column, one};

#[test]
fn cosine_and_dot_match_worked_examples() {
    let mut list = Caller::standard("list");
    let args = [one(vec![1.0, 2.0, 3.0]), one(vec![4.0, 5.0, 6.0])];
    list.expect("dot", &args, one(32.0));
    // 32 / sqrt(14 * 77)
    assert_near(list.call("cosine", &args), 0.9746318461970762, 1e-15);

    let others = column([vec![6.0, 8.0], vec![-4.0, 3.0], vec![-3.0, -4.0]]);
    list.expect("cosine", &[one(vec![3.0, 4.0]), others], column([1.0, 0.0, -1.0]));
}

#[test]
fn cosine_stays_within_one_at_any_scale() {
    let mut list = Caller::standard("list");
    // In floats, 3 / (sqrt(3) * sqrt(3)) is just over 1.
    list.expect("cosine", &[one(vec![1.0; 3]), one(vec![1.0; 3])], one(1.0));
    for scale in [1e-300, 1e300] {
        let args = [one(vec![3.0 * scale, 4.0 * scale]), one(vec![1.0, 0.0])];
        assert_near(list.call("cosine", &args), 0.6, 1e-15);
    }
}

#[test]
fn a_vector_that_is_missing_or_has_no_direction_gives_null() {
    let mut list = Caller::standard("list");
    let vectors = [vec![], vec![Some(1.0), None], vec![Some(0.0); 2], vec![Some(f64::INFINITY); 2]];
    let args = [column(vectors), one(vec![1.0, 2.0])];
    list.expect("cosine", &args, column([None::<f64>; 4]));
    list.expect("dot", &args, column([None, None, Some(0.0), Some(f64::INFINITY)]));
}

#[test]
fn different_lengths_are_an_error() {
    let args = [one(vec![1.0, 2.0]), column([vec![1.0; 2], vec![1.0; 3]])];
    for function in ["cosine", "dot"] {
        assert_eq!(
            Caller::standard("list").error(function, &args),
            format!(
                "row 2: transform `{function}` failed: the lists have different lengths, 2 and 3"
            )
        );
    }
}

#[test]
fn mean_skips_nulls_and_does_not_overflow_an_int() {
    let mut list = Caller::standard("list");
    let floats = column([vec![Some(1.0), None, Some(4.0)], vec![None], vec![]]);
    list.expect("mean", &[floats], column([Some(2.5), None, None]));
    let ints = column([vec![i64::MAX, i64::MAX, -i64::MAX, 2 - i64::MAX], vec![]]);
    list.expect("mean", &[ints], column([Some(0.5), None]));
}

#[test]
fn size_counts_null_items() {
    let mut list = Caller::standard("list");
    list.expect("size", &[column([vec![Some(1.0), None], vec![]])], column([2, 0]));
    list.expect("size", &[one(vec![None, Some(1), Some(2)])], one(3));
    list.expect("size", &[one(vec!["a", ""])], one(2));
}

#[test]
fn contains_compares_exactly() {
    let mut list = Caller::standard("list");
    let large = 1 << 60;
    let args = [one(vec![None, Some(large)]), column([large, large + 1, 0])];
    list.expect("contains", &args, column([true, false, false]));
    list.expect("contains", &[one(vec![0.0]), column([-0.0, 0.1])], column([true, false]));
    let args = [one(vec!["ab", "", "c"]), column(["c", "a", "C"])];
    list.expect("contains", &args, column([true, false, false]));
}
