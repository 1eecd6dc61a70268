//! Models that LightGBM trains.

use skewless_forest::{Forest, Tuning};

use crate::support::{assert_agrees, assert_explains, field, train};

fn check(rows: usize, settings: &str) -> (String, Forest) {
    let model = train(rows, settings);
    let forest = assert_agrees(settings, &model);
    assert_explains(settings, &model);
    (model, forest)
}

fn leaf_counts(model: &str) -> Vec<usize> {
    field(model, "num_leaves").iter().map(|count| count[0].parse().unwrap()).collect()
}

#[test]
fn every_objective_agrees() {
    for settings in [
        "regression",
        "regression reg_sqrt=true",
        "regression_l1",
        "regression_l1 reg_sqrt=true",
        "huber",
        "huber reg_sqrt=true",
        "fair reg_sqrt=true",
        "poisson",
        "quantile alpha=0.8 reg_sqrt=true",
        "mape reg_sqrt=true",
        "gamma",
        "tweedie",
        "binary",
        "binary sigmoid=0.37",
        "multiclass num_class=3",
        "multiclassova num_class=3 sigmoid=1.7",
        "cross_entropy",
        "cross_entropy_lambda",
        "lambdarank",
        "rank_xendcg",
    ] {
        let (model, forest) = check(500, &format!("num_iterations=5 objective={settings}"));
        assert_eq!(Some(forest.objective()), settings.split(' ').next());
        assert!(leaf_counts(&model).iter().all(|&leaves| leaves > 1), "{settings}");
    }
}

#[test]
fn every_boosting_type_agrees() {
    for boosting in ["gbdt", "dart", "goss learning_rate=0.5", "rf bagging_freq=1 subsample=0.6"] {
        for objective in ["binary", "multiclass num_class=3"] {
            let (model, _) = check(500, &format!("objective={objective} boosting={boosting}"));
            assert_eq!(model.contains("\naverage_output\n"), boosting.starts_with("rf"));
        }
    }
}

#[test]
fn every_missing_type_agrees() {
    for (settings, decisions) in [
        ("use_missing=false", &["2"][..]),
        ("zero_as_missing=true", &["4", "6"]),
        ("use_missing=true", &["2", "8", "10"]),
    ] {
        let (model, _) = check(1000, settings);
        let found = field(&model, "decision_type").concat();
        assert!(decisions.iter().all(|decision| found.contains(decision)), "{settings}");
    }
}

#[test]
fn linear_trees_agree() {
    for objective in ["regression", "multiclass num_class=3"] {
        let (model, _) = check(1000, &format!("linear_tree=true objective={objective}"));
        assert!(!field(&model, "leaf_coeff").concat().is_empty());
    }
}

#[test]
fn one_leaf_trees_agree() {
    for linear in [false, true] {
        let (model, _) = check(100, &format!("min_data_in_leaf=90 linear_tree={linear}"));
        assert_eq!(leaf_counts(&model), [1]);
    }
    // No row has the fourth class, so its trees have nothing to split.
    let (model, _) = check(500, "objective=multiclass num_class=4");
    assert_eq!(leaf_counts(&model)[3], 1);
}

#[test]
fn trees_at_each_limit_of_the_kernels_agree() {
    for leaves in [2, 32, 33, 64, 65, 128, 129, 256, 257, 700] {
        let settings = format!("num_leaves={leaves} num_iterations=9 min_data_in_leaf=1");
        let (model, forest) = check(3000, &settings);
        assert_eq!(leaf_counts(&model)[0], leaves);
        assert_eq!(forest.kernel().starts_with("SIMD blocks and masks ("), leaves <= 256);
    }
}

#[test]
fn a_model_of_large_and_small_trees_uses_every_kernel() {
    let (_, forest) = check(4000, "num_leaves=600 min_gain_to_split=1 learning_rate=0.2");
    assert!(forest.kernel().starts_with("SIMD blocks, masks and a branch-free walk ("));
}

#[test]
fn more_ranks_than_a_byte_holds_agree() {
    let settings = "max_bin=4000 min_data_in_bin=1 num_iterations=60 num_leaves=100";
    let (_, forest) = check(6000, settings);
    assert!(forest.thresholds(0).len() > 2 * 255, "{}", forest.thresholds(0).len());
}

#[test]
fn trees_past_the_mask_budget_are_walked() {
    let (model, _) = check(1000, "num_iterations=150");
    let kernel = |mask_budget| {
        let kernel = Forest::parse_with(&model, Tuning { mask_budget, ..Tuning::default() });
        kernel.unwrap().kernel().split(" (").next().unwrap().to_owned()
    };
    assert_eq!(kernel(0), "SIMD blocks and a branch-free walk");
    assert_eq!(kernel(150_000), "SIMD blocks, masks and a branch-free walk");
    assert_eq!(kernel(10_000_000), "SIMD blocks and masks");
}
