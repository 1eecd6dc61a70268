//! The Rust library, as a training script calls it.

use std::error::Error as _;

use skewless::ndarray::{Array2, array};
use skewless::{
    Column, Field, FitOptions, Kind, Matrix, Project, Rows, Scale, Summary, Type, Value,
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
    assert_eq!(model.predict_features(&rows).unwrap_err().kind(), Kind::NotFound);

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
    let error = project.load(sandbox.path("absent.skw")).unwrap_err();
    let cause = error.source().and_then(|cause| cause.downcast_ref::<std::io::Error>());
    assert_eq!(cause.map(std::io::Error::kind), Some(std::io::ErrorKind::NotFound));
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
