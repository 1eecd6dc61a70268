//! Contributions against LightGBM's `pred_contrib`, where the usual models don't reach.

use std::ops::ControlFlow;

use fastrand::Rng;
use skewless_forest::Forest;
use skewless_train::{Examples, Params, TrainingTask, fit};

use crate::support::{assert_explains, field, train};

#[test]
fn a_path_through_more_features_than_one_set_of_points_covers_agrees() {
    // Each feature marks a few rows of its own, so a tree is one chain through them all.
    let (features, rows) = (24, 500);
    let matrix: Vec<f64> =
        (0..features * rows).map(|cell| f64::from(cell % rows / 20 == cell / rows)).collect();
    let label: Vec<f32> = (0..rows).map(|row| (row / 20 % features) as f32 + 1.0).collect();
    let names: Vec<_> = (0..features).map(|feature| format!("f{feature}")).collect();
    let mut params = Params::default();
    params.set_default("num_iterations", 3);
    params.set_default("min_data_in_leaf", 5);
    let train =
        Examples { features: &matrix, rows, label: &label, weight: None, group_sizes: None };
    let job =
        TrainingTask { names: &names, categorical: &[], params: &params, train, holdout: None };
    let model = fit(&job, &mut |_| ControlFlow::Continue(())).unwrap().model;
    assert!(field(&model, "split_feature")[0].len() > 20);
    assert_explains("chain", &model);
}

#[test]
fn random_settings_agree() {
    let mut random = Rng::with_seed(1);
    for _ in 0..30 {
        let choices: [&[&str]; 5] = [
            &["objective=binary", "objective=multiclass num_class=3", "objective=tweedie"],
            &["", "boosting=dart", "boosting=rf bagging_freq=1 subsample=0.5"],
            &["", "zero_as_missing=true", "use_missing=false"],
            &["", "extra_trees=true", "max_depth=3", "feature_fraction=0.3"],
            &["num_leaves=3", "num_leaves=20", "num_leaves=90"],
        ];
        let settings = choices.map(|choice| *random.choice(choice).unwrap()).join(" ");
        assert_explains(&settings, &train(10 * random.usize(20..80), &settings));
    }
}

#[test]
fn a_model_without_its_row_counts_predicts_but_is_not_explained() {
    let model = train(200, "");
    let lines: Vec<_> = model.lines().filter(|line| !line.starts_with("leaf_count=")).collect();
    let forest = Forest::parse(&lines.join("\n")).unwrap();
    let error = forest.contributions(&[], 0, &mut []).unwrap_err();
    assert!(error.message().contains("tree 0 doesn't say how many rows"), "{error}");
}
