//! An endpoint's calls reuse memory, and must share nothing else.

use std::panic::{AssertUnwindSafe, catch_unwind};

use skewless::internal::serving::{Call, Wants};
use skewless::{Batch, Project, Value};

use crate::support::Sandbox;

const DOUBLING: &str =
    "[models.m]\nrequest = { x = 'float' }\nderive.twice = 'x * 2'\nfeatures = ['twice']";

fn features(mut call: Call<'_>) -> Vec<f64> {
    let column = &call.answer(Wants::FEATURES).unwrap().features.columns[0];
    column.iter().map(|value| if let Value::Float(x) = value { x } else { f64::NAN }).collect()
}

#[test]
fn a_call_never_has_an_earlier_callers_rows() {
    let sandbox = Sandbox::new(DOUBLING);
    let service = Project::open(sandbox.path("")).unwrap().service(Vec::new()).unwrap();
    let endpoint = service.endpoint("m").unwrap();
    let of_json = |body: &str| endpoint.call_json(body.as_bytes(), 10).map(|(call, _)| call);
    let filled_with = |values: &[f64]| {
        let call = endpoint.call_filling(|rows| {
            values.iter().for_each(|x| rows.columns[0].push(Value::Float(*x)));
            rows.rows += values.len();
            Ok::<_, ()>(())
        });
        features(call.unwrap())
    };

    assert_eq!(features(of_json(r#"{"instances": [{"x": 1}, {"x": 2}]}"#).unwrap()), [2.0, 4.0]);
    assert_eq!(filled_with(&[]), [0.0; 0]);

    // Each of these fails after it has read a row.
    assert!(of_json(r#"{"instances": [{"x": 3}, {"x": "three"}]}"#).is_err());
    assert_eq!(filled_with(&[4.0]), [8.0]);
    let failed = endpoint.call_filling(|rows| {
        rows.columns[0].push(Value::Float(5.0));
        rows.columns.push(rows.columns[0].clone());
        Err(())
    });
    assert!(failed.is_err());
    assert_eq!(filled_with(&[6.0]), [12.0]);

    // A call that is dropped unanswered, and then rows that lack the field's column.
    drop(of_json(r#"{"instances": [{"x": 7}]}"#));
    let no_columns = || drop(endpoint.call(Batch { rows: 1, columns: Vec::new() }));
    assert!(catch_unwind(AssertUnwindSafe(no_columns)).is_err());
    assert_eq!(filled_with(&[8.0, 9.0]), [16.0, 18.0]);
}
