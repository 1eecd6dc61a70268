//! The Rust library, as a training script calls it.

use std::error::Error as _;
use std::sync::Arc;

use skewless::arrow_array::{ArrayRef, Float64Array, Int64Array};
use skewless::ndarray::{Array2, array};
use skewless::{
    Arrival, Column, Field, FitOptions, Kind, Matrix, Project, RecordBatch, Rows, Scale, Summary,
    Type, Value,
};

use crate::support::{Sandbox, assert_mentions, csv_of};

const SHOP: &str = r#"
[tables.prices]
source = "prices.csv"
keys = { item = "int" }
columns = { price = "float", colour = "string" }

[models.numbers]
request = { item = "int", count = "float" }
lookups.it = { table = "prices" }
derive.total = "count * it.price"
features = ["total", "item"]

[models.size]
use = ["numbers"]
features = ["total", "it.colour"]
label = "size"
lightgbm = { num_iterations = 20, learning_rate = 0.5 }
"#;

/// An order is small, medium or large by its total alone.
fn shop() -> (Sandbox, Project) {
    let order = |row: usize| {
        let (item, count) = (1 + row % 2, [1, 10, 100][row / 2 % 3]);
        format!("{item},{count},{}", ["small", "medium", "large"][row / 2 % 3])
    };
    let sandbox = Sandbox::new(SHOP)
        .with("prices.csv", "item,price,colour\n1,2.5,red\n2,4,blue\n3,1,green\n")
        .with("orders.csv", csv_of("item,count,size", 600, order));
    let project = Project::open(sandbox.path("")).unwrap();
    (sandbox, project)
}

/// The columns are in another order than the request's.
fn orders(rows: Array2<f64>) -> Matrix {
    Matrix::new(["count", "item"], rows).unwrap()
}

#[test]
fn a_matrix_goes_in_by_name_and_features_come_out_as_one() {
    let (_sandbox, project) = shop();
    let rows = orders(array![[2.0, 1.0], [3.0, 2.0], [f64::NAN, 1.0], [1.0, 9.0]]);
    let features = project.feature_matrix("numbers", &rows).unwrap();
    assert_eq!(features.names(), ["total", "item"]);
    let numbers = features.values().mapv(|x| (!x.is_nan()).then_some(x));
    let expected =
        [[Some(5.0), Some(1.0)], [Some(12.0), Some(2.0)], [None, Some(1.0)], [None, Some(9.0)]];
    assert_eq!(numbers, Array2::from(expected.to_vec()));
    assert!(features.values().is_standard_layout());

    let text = project.feature_matrix("size", &rows).unwrap_err().to_string();
    assert_mentions(&text, &["`it.colour`", "dataset_frames"]);
    let fraction = project.feature_matrix("numbers", orders(array![[1.0, 1.5]])).unwrap_err();
    assert_mentions(&fraction.to_string(), &["row 1", "`item`"]);
}

#[test]
fn a_matrix_has_one_name_for_each_column() {
    let refusal =
        |names: &[&str]| Matrix::new(names.to_vec(), array![[1.0, 2.0]]).unwrap_err().to_string();
    assert_mentions(&refusal(&["a"]), &["2 columns", "1 name"]);
    assert_mentions(&refusal(&["a", "a"]), &["two columns", "`a`"]);
}

#[test]
fn scores_have_a_column_for_each_class_on_every_path() {
    let (sandbox, project) = shop();
    let model = project.fit("size", sandbox.path("orders.csv"), &FitOptions::default()).unwrap();
    assert_eq!(model.classes(), ["large", "medium", "small"]);
    let rows = orders(array![[1.0, 1.0], [100.0, 2.0], [10.0, 1.0], [100.0, 3.0]]);
    let scores = model.score(&rows).unwrap();
    let likeliest = scores.mapv(|chance| u8::from(chance > 0.5));
    assert_eq!(
        likeliest.slice(skewless::ndarray::s![..3, ..]),
        array![[0, 0, 1], [1, 0, 0], [0, 1, 0]]
    );

    let raw = model.score_as(&rows, Scale::Raw).unwrap().mapv(f64::exp);
    assert!((raw[[0, 2]] / raw.row(0).sum() - scores[[0, 2]]).abs() < 1e-12);
    project.publish(&[], false).unwrap();
    assert_eq!(model.predict(&rows).unwrap(), scores);

    // The vocabulary is sorted, and training saw no green.
    let features = model.features(&rows).unwrap();
    let colours = features.column("it.colour").unwrap();
    assert_eq!(colours.to_vec()[..3], [1.0, 0.0, 1.0]);
    assert!(colours[3].is_nan());
    let mut reversed = features.values().clone();
    reversed.invert_axis(skewless::ndarray::Axis(1));
    let reversed = Matrix::new(["it.colour", "total"], reversed).unwrap();
    assert_eq!(model.predict_features(&reversed).unwrap(), scores);
    assert_eq!(model.predict_features(&rows).unwrap_err().kind(), Kind::Input);

    let none = orders(Array2::zeros((0, 2)));
    let no_features = model.features(&none).unwrap();
    for scores in [model.score(&none), model.predict(&none), model.predict_features(&no_features)] {
        assert_eq!(scores.unwrap().dim(), (0, 3));
    }
}

#[test]
fn giving_a_clone_another_store_leaves_the_first_project_its_own() {
    let (sandbox, project) = shop();
    let model = project.fit("size", sandbox.path("orders.csv"), &FitOptions::default()).unwrap();
    let elsewhere = tempfile::tempdir().unwrap();
    let other = project.clone().with_embedded_store(elsewhere.path()).unwrap();
    project.publish(&[], false).unwrap();

    let rows = orders(array![[1.0, 1.0]]);
    assert!(Project::open(sandbox.path("")).unwrap().model("size").unwrap().predict(&rows).is_ok());
    assert_eq!(other.model_of(model).predict(&rows).unwrap_err().kind(), Kind::Unavailable);
}

#[test]
fn an_error_keeps_its_cause() {
    let (sandbox, project) = shop();
    let (bundle, rows) = (sandbox.path("absent.skw"), sandbox.path("absent.csv"));
    let errors =
        [project.load(&bundle).unwrap_err(), project.feature_matrix("numbers", &rows).unwrap_err()];
    for (error, path) in errors.iter().zip([&bundle, &rows]) {
        let cause = error.source().and_then(|cause| cause.downcast_ref::<std::io::Error>());
        assert_eq!(cause.map(std::io::Error::kind), Some(std::io::ErrorKind::NotFound));
        assert_eq!(error.path(), Some(path.as_path()));
    }
}

/// These are the calls that the training script of release 0.1.0 made.
#[test]
fn scores_can_be_read_from_frames_and_from_an_endpoint() -> skewless::Result<()> {
    let sandbox = Sandbox::travel();
    let project = Project::open(sandbox.path(""))?;
    let bookings = project.root().join("data/bookings.csv");
    let bundle = project.fit("travel", bookings.as_path(), &FitOptions::default())?;
    let mut from_history = Vec::new();
    for frame in project.score_frames(&bundle, bookings.as_path(), Scale::Prediction)? {
        let scored =
            Rows::from(frame).read(&[Field::new("prediction", Type::Float)], usize::MAX)?;
        from_history
            .extend(scored.columns.iter().flat_map(Column::iter).filter_map(|x| Value::number(&x)));
    }
    assert_eq!(Summary::from(&bundle).training.rows, from_history.len());
    project.publish(&[], false)?;
    assert_eq!(project.online(bundle)?.predict(bookings.as_path())?, from_history);
    Ok(())
}

const VISITS: &str = r#"
[tables.visits]
keys = { shop = "int" }
time = "at"
epoch = "s"
columns = { spent = "int" }

[models.spent]
request = { shop = "int", at = "timestamp" }
time = "at"
epoch = "s"
lookups.last = { table = "visits" }
features = ["last.spent"]

[models.takings]
request = { shop = "int", at = "timestamp" }
time = "at"
now = true
epoch = "s"
features = ["shop"]
categorical = ["shop"]
label = "takings"
lightgbm = { num_iterations = 40, learning_rate = 0.5, min_data_per_group = 1 }
"#;

/// Shops 2, 1 and 500 take 10, 20 and 30. Their codes are 1, 0 and 2.
fn visits() -> (Sandbox, Project) {
    let day = |row: usize| {
        format!("{},{},{}", [2, 1, 500][row % 3], NOON as usize + row, 10 + row % 3 * 10)
    };
    let sandbox = Sandbox::new(VISITS).with("days.csv", csv_of("shop,at,takings", 600, day));
    let project = Project::open(sandbox.path("")).unwrap();
    (sandbox, project)
}

const NOON: i64 = 1_704_110_400;

fn batch(columns: &[(&str, i64)]) -> RecordBatch {
    let column = |&(name, x): &(&str, i64)| {
        (name.to_owned(), Arc::new(Int64Array::from(vec![x])) as ArrayRef)
    };
    RecordBatch::try_from_iter(columns.iter().map(column)).unwrap()
}

fn frame(batches: [RecordBatch; 2]) -> Rows {
    Rows::Frame(batches[0].schema(), batches.into())
}

#[test]
fn each_batch_of_a_frame_binds_by_name() {
    let (_sandbox, project) = visits();
    let visits = frame([
        batch(&[("shop", 1), ("at", NOON), ("spent", 7)]),
        batch(&[("spent", 9), ("shop", 2), ("at", NOON)]),
    ]);
    let later = NOON + 60;
    let rows = frame([batch(&[("shop", 1), ("at", later)]), batch(&[("at", later), ("shop", 2)])]);
    let spent =
        |project: &Project| project.feature_matrix("spent", rows.clone()).unwrap().into_values();
    assert_eq!(
        spent(&project.clone().with_table("visits", visits.clone()).unwrap()),
        array![[7.0], [9.0]]
    );
    project.publish(&["visits"], false).unwrap();
    project.push("visits", visits, Arrival::Backfill).unwrap();
    assert_eq!(spent(&project), array![[7.0], [9.0]]);
}

#[test]
fn a_batch_that_is_unlike_its_schema_is_refused() {
    let (_sandbox, project) = visits();
    let first = batch(&[("shop", 1), ("at", NOON), ("spent", 7)]);
    let mut floats = first.columns().to_vec();
    floats[2] = Arc::new(Float64Array::from(vec![7.0]));
    let floats =
        RecordBatch::try_from_iter(["shop", "at", "spent"].into_iter().zip(floats)).unwrap();
    project.publish(&[], false).unwrap();
    for (second, why) in [
        (batch(&[("shop", 1)]), "lacks the schema's column `at`"),
        (batch(&[("shop", 1), ("at", NOON), ("spent", 7), ("tip", 1)]), "a column `tip`"),
        (floats, "`spent` is Float64, but the schema says Int64"),
    ] {
        let rows = frame([first.clone(), second]);
        for error in [
            project.feature_matrix("spent", rows.clone()).unwrap_err(),
            project.push("visits", rows.clone(), Arrival::Live).unwrap_err(),
            project.clone().with_table("visits", rows).err().unwrap(),
        ] {
            assert_eq!(error.kind(), Kind::Input);
            assert_mentions(&error.to_string(), &["frame: batch 2", why]);
        }
    }
}

#[test]
fn a_categorical_int_is_its_own_value_in_every_matrix() {
    let (sandbox, project) = visits();
    let model = project.fit("takings", sandbox.path("days.csv"), &FitOptions::default()).unwrap();
    let at = NOON as f64;
    let rows = array![[2.0, at], [1.0, at], [500.0, at], [0.0, at], [f64::NAN, at]];
    let rows = Matrix::new(["shop", "at"], rows).unwrap();
    for features in [project.feature_matrix("takings", &rows), model.features(&rows)] {
        let features = features.unwrap();
        assert_eq!(features.column("shop").unwrap().to_vec()[..4], [2.0, 1.0, 500.0, 0.0]);
        let takings = model.predict_features(&features).unwrap();
        assert_eq!(takings.mapv(f64::round).column(0).to_vec()[..3], [10.0, 20.0, 30.0]);
        assert_eq!(takings, model.score(&rows).unwrap());
    }
    let fraction = model.predict_features(&Matrix::new(["shop"], array![[1.0], [1.5]]).unwrap());
    assert_mentions(&fraction.unwrap_err().to_string(), &["matrix, row 2", "`shop`"]);

    let shop = |id| batch(&[("shop", id), ("at", NOON)]);
    let long = frame([shop((1 << 53) - 1), shop(-(1 << 53) - 1)]);
    for refused in [project.feature_matrix("takings", long.clone()), model.features(long)] {
        assert_mentions(&refused.unwrap_err().to_string(), &["row 2", "`shop`", "2^53"]);
    }
}

#[test]
fn a_number_that_is_no_code_of_a_text_feature_is_refused() {
    let (sandbox, project) = shop();
    let model = project.fit("size", sandbox.path("orders.csv"), &FitOptions::default()).unwrap();
    for code in [2.0, -1.0, 0.5, f64::INFINITY] {
        let features =
            Matrix::new(["total", "it.colour"], array![[1.0, 1.0], [1.0, code]]).unwrap();
        let error = model.predict_features(&features).unwrap_err().to_string();
        assert_mentions(&error, &["matrix, row 2", "`it.colour`", "below 2"]);
    }
    let bare = Matrix::new([""; 0], Array2::zeros((1, 0))).unwrap();
    for refused in [model.score(&bare), model.predict_features(&bare)] {
        assert_mentions(&refused.unwrap_err().to_string(), &["matrix: ", "no columns"]);
    }
}

#[test]
fn rows_without_a_time_are_scored_only_on_request() {
    let (sandbox, project) = visits();
    let model = project.fit("takings", sandbox.path("days.csv"), &FitOptions::default()).unwrap();
    let misnamed = batch(&[("shop", 500), ("time", NOON)]);
    for error in [
        model.score(misnamed.clone()).unwrap_err(),
        model.features(misnamed.clone()).unwrap_err(),
        project.score_frames(&model, misnamed.clone(), Scale::Raw).unwrap_err(),
    ] {
        assert_eq!((error.kind(), error.field()), (Kind::Input, Some("at")));
    }
    let model = project.with_missing_time_as_now().model_of(model);
    assert_eq!(model.score(misnamed).unwrap().mapv(f64::round), array![[30.0]]);
}

#[test]
fn a_failed_gate_and_a_cancellation_have_their_own_kinds() {
    let (sandbox, project) = visits();
    let days = sandbox.path("days.csv");
    let strict = FitOptions { gates: vec!["rmse < 0".into()], ..FitOptions::default() };
    let error = project.fit("takings", &days, &strict).unwrap_err();
    assert_eq!(error.kind(), Kind::Gate, "{error}");
    let cancelled = project.with_cancel(Arc::new(true.into()));
    let error = cancelled.fit("takings", &days, &FitOptions::default()).unwrap_err();
    assert_eq!(error.kind(), Kind::Cancelled);
}
