//! Holding out by time in several folds, and training again on every row.

use serde_json::Value;

use crate::support::{Sandbox, assert_mentions, csv_of, instant};

fn project(settings: &str, mut label: impl FnMut(usize, f64) -> f64) -> Sandbox {
    let mut rng = fastrand::Rng::with_seed(3);
    let row = |index: usize| {
        let x = rng.f64();
        format!("{},{x},{},{}", instant(index), ["old", "new"][index / 900], label(index, x))
    };
    Sandbox::new(&format!(
        "[models.m]\nrequest = {{ t = 'timestamp', x = 'float', kind = 'string' }}\ntime = 't'\nlabel = 'y'\n\
         features = ['x', 'kind']\nlightgbm = {{ num_iterations = 60, min_data_per_group = 10 }}\n{settings}"
    ))
    .with("rows.csv", csv_of("t,x,kind,y", 1_000, row))
}

#[test]
fn each_fold_is_a_fit_on_the_rows_before_it() {
    let sandbox = project("folds = 3", |index, x| x + (index % 7) as f64 / 9.0);
    assert_mentions(&sandbox.ok("fit m rows.csv"), &["fold", "200 rows from 2024-01-01"]);
    let fitted = sandbox.json("inspect m");
    let folds = fitted["folds"].as_array().unwrap();
    let of = |name: &str| Vec::from_iter(folds.iter().map(|fold| fold[name].clone()));
    assert_eq!(
        (of("trained_on"), of("held_out")),
        ([400, 600, 800].map(Value::from).into(), vec![200.into(); 3])
    );
    assert_eq!(folds[2]["metrics"], fitted["metrics"]);

    let first: Vec<_> = sandbox.read("rows.csv").lines().take(801).map(String::from).collect();
    sandbox.write("first.csv", first.join("\n"));
    sandbox.edit("skewless.toml", "folds = 3", "holdout = 0.25");
    assert_eq!(sandbox.json("fit m first.csv")["metrics"], folds[1]["metrics"]);
    sandbox.edit("skewless.toml", "holdout = 0.25", "holdout = 0.25\nfolds = 4");
    sandbox.fails("check", &["`folds`", "`holdout`"]);
}

#[test]
fn a_refit_learns_the_newest_rows_and_is_gated_by_its_first_booster() {
    let sandbox = project("", |index, x| x + if index < 900 { 0.0 } else { 5.0 });
    let score_of_new = || sandbox.serve("").predictions("m", "t,x,kind\n2024-02-01,0.5,new\n")[0];
    let plain = sandbox.json("fit m rows.csv");
    assert!(score_of_new() < 1.0);
    sandbox.edit("skewless.toml", "label =", "refit = true\nlabel =");
    let refitted = sandbox.json("fit m rows.csv");
    assert_eq!((&refitted["metrics"], &refitted["trees"]), (&plain["metrics"], &plain["trees"]));
    assert!(score_of_new() > 4.0);
    // The refitted booster has seen the held-out rows, so no honest fit could match it there.
    sandbox.ok("fit m rows.csv --gate 'rmse <= current'");
    sandbox.fails("fit m rows.csv --gate 'rmse < current'", &["rmse"]);
}

#[test]
fn a_rare_label_also_has_its_average_precision() {
    let metrics = |share: f64| {
        project("", |_, x| f64::from(u8::from(x < share))).json("fit m rows.csv")["metrics"].take()
    };
    assert!(metrics(0.05)["average_precision"].as_f64().unwrap() > 0.5, "guessing gives 0.05");
    assert_eq!(metrics(0.5).get("average_precision"), None);
    project("gates = ['average_precision > 0.6']", |_, x| x.round()).ok("fit m rows.csv");
}
