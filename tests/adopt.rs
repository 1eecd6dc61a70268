//! `fit --booster`: a model trained elsewhere scores as it did there, or is refused.

use std::ops::ControlFlow;

use skewless_train::{Booster, Examples, Job, Params};

use crate::support::{Sandbox, csv_of};

const ROWS: usize = 600;
const PROJECT: &str =
    "[models.m]\nrequest = { x = 'float', city = 'string', shop = 'int', 'a b' = 'int' }\n";
const ADOPT: &str = "fit m rows.csv --booster model.txt";

/// Trains on three columns, whose values in row `n` are `n % 7`, `n % 3` and `n % 4`.
fn train(names: [&str; 3], categorical: &[usize], pandas_categorical: &str) -> (String, Vec<f64>) {
    let features: Vec<_> = [7, 3, 4]
        .iter()
        .flat_map(|period| (0..ROWS).map(move |row| (row % period) as f64))
        .collect();
    let label: Vec<_> =
        (0..ROWS).map(|row| (row % 7 + row % 3 * 10 + row % 4 * 100) as f32).collect();
    let params = Params::new(&[
        ("objective".into(), "poisson".into()),
        ("num_iterations".into(), "10".into()),
    ])
    .unwrap();
    let train = Examples {
        features: &features,
        rows: ROWS,
        label: &label,
        weight: None,
        group_sizes: None,
    };
    let job =
        Job { names: &names.map(String::from), categorical, params: &params, train, holdout: None };
    let model = skewless_train::fit(&job, &mut |_| ControlFlow::Continue(())).unwrap().model;
    let scores = Booster::from_text(&model).unwrap().predict(&features, ROWS, true, 1).unwrap();
    (format!("{model}\npandas_categorical:{pandas_categorical}\n"), scores)
}

fn project(features: &str, model: &str) -> Sandbox {
    let rows = csv_of("x,city,shop,a b", ROWS, |row| {
        format!(
            "{},{},{},{}",
            row % 7,
            ["rome", "oslo", "bern"][row % 3],
            90 - row % 4 * 10,
            row % 4
        )
    });
    Sandbox::new(&format!("{PROJECT}features = {features}"))
        .with("rows.csv", rows)
        .with("model.txt", model)
}

fn raw_scores(sandbox: &Sandbox) -> Vec<f64> {
    assert_eq!(sandbox.json(ADOPT)["objective"], "poisson");
    sandbox.ok("score m rows.csv -o out.csv --raw");
    sandbox.column("out.csv", "prediction").iter().map(|score| score.parse().unwrap()).collect()
}

#[test]
fn features_bind_by_name_and_categories_by_the_pandas_lists() {
    let (model, expected) =
        train(["x", "city", "shop"], &[1, 2], r#"[["rome", "oslo", "bern"], [90, 80, 70, 60]]"#);
    assert_eq!(raw_scores(&project("['shop', 'x', 'city']", &model)), expected);
}

#[test]
fn an_int_category_without_a_list_is_its_own_code() {
    let (model, expected) = train(["x", "city", "a_b"], &[1, 2], r#"[["rome", "oslo", "bern"]]"#);
    assert_eq!(raw_scores(&project("['a b', 'city', 'x']", &model)), expected);
}

#[test]
fn a_booster_without_names_binds_by_position() {
    let (model, expected) =
        train(["Column_0", "Column_1", "Column_2"], &[1], r#"[["rome", "oslo", "bern"]]"#);
    assert_eq!(raw_scores(&project("['x', 'city', 'a b']", &model)), expected);
    project("['x', 'city']", &model).fails(ADOPT, &["3 features with no names", "has 2"]);
}

#[test]
fn what_is_uncertain_is_refused() {
    let refused = |names, categorical: &[usize], lists, words: &[&str]| {
        let sandbox = project("['x', 'city', 'shop', 'a b']", &train(names, categorical, lists).0);
        sandbox.fails(ADOPT, words);
        assert!(!sandbox.path(".skewless/models/m.skw").exists());
    };
    refused(["x", "citty", "shop"], &[], "null", &["`citty`", "did you mean `city`"]);
    refused(["x", "city", "shop"], &[1], "null", &["don't fit", "`city`"]);
    refused(["x", "city", "shop"], &[1], "[[1, 2, 3]]", &["don't fit", "`city`"]);
    refused(["x", "a_b", "shop"], &[1, 2], "[[1, 2, 3]]", &["ambiguous", "`a b`, `shop`"]);
    project("['x']", "tree\nversion=v4\n").fails(ADOPT, &["model.txt"]);
}
