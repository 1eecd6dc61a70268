//! `fit --booster`: a model trained elsewhere scores as it did there, or is refused.

use std::ops::ControlFlow;

use serde_json::json;
use skewless_train::{Booster, Examples, Params, TrainingTask};

use crate::support::{Sandbox, assert_mentions, csv_of};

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
    let job = TrainingTask {
        names: &names.map(String::from),
        categorical,
        params: &params,
        train,
        holdout: None,
    };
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
    refused(
        ["x", "city", "a_b"],
        &[1],
        r#"[["rome", "", "bern"]]"#,
        &["\"\" as a category of `city`"],
    );
    refused(
        ["x", "city", "a_b"],
        &[1],
        r#"[["Rome", "Oslo", "Bern"]]"#,
        &["`city`", "such as `rome`"],
    );
    refused(
        ["x", "city", "shop"],
        &[1, 2],
        r#"[["rome", "oslo", "bern"]]"#,
        &["`shop`", "from 60 to 90", "from 0 to 3"],
    );
    project("['x']", "tree\nversion=v4\n").fails(ADOPT, &["model.txt"]);
}

#[test]
fn a_list_that_the_rows_cannot_place_is_refused() {
    let (model, _) = train(["x", "a_b", "shop"], &[1, 2], "[[1, 2, 3, 4]]");
    let sandbox = project("['x', 'a b', 'shop']", &model)
        .with("rows.csv", "x,city,shop,a b\n0,,1,2\n0,,2,1\n");
    sandbox.fails(ADOPT, &["ambiguous", "`a b`, `shop`"]);
}

/// One split, as LightGBM 2.1 wrote it. The raw score is `low` where `x` is 0, and `high` where it is 1.
fn stump(objective: &str, low: f64, high: f64) -> String {
    format!(
        "tree\nversion=v2\nnum_class=1\nnum_tree_per_iteration=1\nlabel_index=0\nmax_feature_idx=0\n\
         objective={objective}\nfeature_names=x\nfeature_infos=[0:1]\n\nTree=0\nnum_leaves=2\nnum_cat=0\n\
         split_feature=0\nsplit_gain=1\nthreshold=0.5\ndecision_type=2\nleft_child=-1\nright_child=-2\n\
         leaf_value={low} {high}\n\nfeature importances:\nx=1\n"
    )
}

/// `x` alternates between 0 and 1, and `w` between 3 and 1.
fn labelled(settings: &str, model: &str, label: impl Fn(usize) -> &'static str) -> Sandbox {
    let rows =
        csv_of("x,w,y", 200, |row| format!("{},{},{}", row % 2, 3 - row % 2 * 2, label(row)));
    let definitions = "[models.m]\nrequest = { x = 'int' }\nlabel = 'y'\nfeatures = ['x']";
    Sandbox::new(&format!("{definitions}\n{settings}"))
        .with("rows.csv", rows)
        .with("model.txt", model)
}

#[test]
fn labels_give_it_metrics_and_a_word_that_it_may_have_seen_them() {
    // It is off by 1 at a weight of 3, and by 5 at a weight of 1.
    let label = |row: usize| if row < 40 { "" } else { ["11", "25"][row % 2] };
    let sandbox = labelled("weight = 'w'", &stump("regression", 10.0, 20.0), label);
    let adopted = sandbox.json(ADOPT);
    assert_eq!((&adopted["rows"], &adopted["measured_on"]), (&json!(200), &json!(160)));
    assert_eq!(adopted["metrics"]["l1"], 2.0);
    assert!((adopted["metrics"]["rmse"].as_f64().unwrap() - 7f64.sqrt()).abs() < 1e-8);
    assert_mentions(&sandbox.ok(ADOPT), &["on 160 labelled rows", "may have been trained on"]);

    sandbox.write("rows.csv", "x\n0\n1\n");
    assert_eq!(sandbox.json(ADOPT)["metrics"], json!({}));
    sandbox.fails(&format!("{ADOPT} --gate 'l1 < 3'"), &["`l1 < 3` needs metrics", "no labels"]);
    sandbox.write("rows.csv", "x\n");
    sandbox.fails(ADOPT, &["no rows"]);
}

#[test]
fn gates_judge_it_wherever_its_bundle_goes() {
    let sandbox = labelled("", &stump("regression", 10.0, 20.0), |row| ["11", "21"][row % 2]);
    sandbox.fails(&format!("{ADOPT} --gate 'l1 < 1'"), &["its l1 is 1.000000"]);
    assert!(!sandbox.path(".skewless/models/m.skw").exists());
    sandbox.ok(&format!("{ADOPT} --gate 'l1 <= 1'"));

    sandbox.write("model.txt", stump("regression", 8.0, 18.0));
    for out in ["", "-o new.skw"] {
        let words = ["its l1 is 3.000000", "the current model's is 1.000000"];
        sandbox.fails(&format!("{ADOPT} {out} --gate 'l1 <= current'"), &words);
    }
    // One round at a rate of 0.1 leaves a trained model 4.5 off.
    sandbox.edit("skewless.toml", "label", "lightgbm = { num_iterations = 1 }\nlabel");
    sandbox.fails(
        "fit m rows.csv -o new.skw --gate 'l1 <= current'",
        &["current model's is 1.000000"],
    );
    assert!(!sandbox.path("new.skw").exists());

    // It must also match the bundle that it would replace.
    sandbox.write("model.txt", stump("regression", 11.0, 21.0));
    sandbox.ok(&format!("{ADOPT} -o new.skw --gate 'l1 <= current'"));
    sandbox.write("model.txt", stump("regression", 10.5, 20.5));
    sandbox
        .fails(&format!("{ADOPT} -o new.skw --gate 'l1 <= current'"), &["new.skw's is 0.000000"]);
}

#[test]
fn a_gate_takes_any_name_of_a_metric_and_no_rival_with_another_label() {
    let sandbox = labelled("", &stump("regression", 10.0, 20.0), |row| ["11", "21"][row % 2]);
    sandbox.fails(&format!("{ADOPT} --gate 'mae < 1'"), &["its l1 is 1.000000"]);
    sandbox.ok(&format!("{ADOPT} --gate 'mae <= 1'"));
    sandbox.edit("skewless.toml", "label = 'y'", "label = 'w'");
    sandbox.fails("fit m rows.csv --gate 'l1 <= current'", &["predicts `y`, not `w`"]);
}

#[test]
fn auc_is_undefined_on_one_class_and_passes_no_gate() {
    let binary = stump("binary sigmoid:1", -2.0, 2.0);
    let sandbox = labelled("", &binary, |_| "0");
    assert_eq!(sandbox.json(ADOPT)["metrics"].get("auc"), Some(&json!(null)));
    sandbox.fails(&format!("{ADOPT} --gate 'auc >= 0.5'"), &["its auc is undefined"]);
    let weightless = labelled("weight = 'x'", &binary, |row| ["0", "1"][row % 2]);
    weightless.fails(&format!("{ADOPT} --gate 'auc >= 0.5'"), &["its auc is undefined"]);
}

#[test]
fn predictions_on_another_scale_than_the_labels_are_called_out() {
    let label = |row: usize| ["1000", "3000"][row % 2];
    let logged = labelled("", &stump("regression", 1000f64.ln(), 3000f64.ln()), label);
    assert_mentions(&logged.ok(ADOPT), &["average 7.457 and the labels 2000."]);
    assert!(
        !labelled("", &stump("regression", 900.0, 1900.0), label).ok(ADOPT).contains("average")
    );
}

#[test]
fn the_positive_class_is_evident_or_stated() {
    let binary = stump("binary sigmoid:1", -2.0, 2.0);
    let adopt = |settings, labels: [&'static str; 2]| {
        labelled(settings, &binary, move |row| labels[row % 2])
    };
    for (settings, labels, positive) in [
        ("", ["0", "1"], None),
        ("", ["False", "True"], None),
        ("", ["No", "Yes"], Some("Yes")),
        ("classes = ['ok', 'fraud']", ["ok", "fraud"], Some("fraud")),
        ("classes = [2, 1]", ["2", "1"], Some("1")),
    ] {
        let adopted = adopt(settings, labels).json(ADOPT);
        assert_eq!(
            (&adopted["positive_class"], &adopted["metrics"]["auc"]),
            (&json!(positive), &json!(1.0))
        );
    }
    assert_mentions(&adopt("", ["no", "yes"]).ok(ADOPT), &["the probability of `yes`"]);
    adopt("", ["ok", "fraud"]).fails(ADOPT, &["label `ok`", "classes = [...]"]);
    adopt("", ["1", "2"]).fails(ADOPT, &["label `2`", "classes = [...]"]);
    let other = labelled("", &binary, |row| ["0", "1", "7"][row % 3]);
    assert_mentions(&other.ok(ADOPT), &["no metrics", "not the booster's classes"]);
    adopt("", ["1", "0"]).fails(ADOPT, &["class `1`", "another order"]);
    adopt("classes = ['fraud', 'ok']", ["ok", "fraud"]).fails(ADOPT, &["another order", "sort"]);
    adopt("classes = ['a', 'b', 'c']", ["a", "b"]).fails(ADOPT, &["lists 3", "has 2"]);
    adopt("classes = ['a', 'b']", ["a", "c"]).fails(ADOPT, &["row 2", "is `c`", "`a`, `b`"]);
    adopt("classes = ['a', 'a']", ["a", "b"]).fails(ADOPT, &["once each"]);
}

#[test]
fn a_feature_that_is_said_to_drift_may_leave_its_range() {
    let sandbox =
        labelled("", &stump("regression", 10.0, 20.0), |_| "").with("rows.csv", "x\n7\n8\n9\n");
    sandbox.fails(ADOPT, &["`x`", "from 7 to 9", "from 0 to 1", "`drifting`"]);
    sandbox.edit("skewless.toml", "label", "drifting = ['y']\nlabel");
    sandbox.fails(ADOPT, &["`y` is drifting, but isn't one of `features`"]);
    sandbox.edit("skewless.toml", "['y']", "['x']");
    sandbox.ok(ADOPT);
    sandbox.ok("score m rows.csv -o out.csv");
    assert_eq!(sandbox.column("out.csv", "prediction"), ["20.0"; 3]);
}
