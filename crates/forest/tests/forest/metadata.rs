//! What a forest tells about its model.

use skewless_forest::{FeatureInfo, Forest, Importance, Scratch};

use crate::support::{CATEGORICAL, NAMES, assert_agrees, train};

/// Two small trees, in which `size` is a number and `kind` a category.
pub const SMALL: &str = "\
tree
version=v4
num_class=1
num_tree_per_iteration=1
label_index=0
max_feature_idx=2
objective=binary sigmoid:1
feature_names=size kind unused
feature_infos=[0:9] 0:1:2 none
tree_sizes=1 1

Tree=0
num_leaves=3
num_cat=1
split_feature=0 1
split_gain=4 2.5
threshold=5.5 0
decision_type=2 1
left_child=-1 -2
right_child=1 -3
leaf_value=1 2 4
cat_boundaries=0 1
cat_threshold=6
is_linear=0

Tree=1
num_leaves=2
num_cat=0
split_feature=0
split_gain=0.25
threshold=-1.5
decision_type=8
left_child=-1
right_child=-2
leaf_value=10 20

end of trees

parameters:
[categorical_feature: 2]
end of parameters

pandas_categorical:null
";

#[test]
fn a_small_model_reads_as_written() {
    let forest = Forest::parse(SMALL).unwrap();
    assert_eq!(forest.feature_names(), ["size", "kind", "unused"]);
    assert_eq!((forest.objective(), forest.outputs(), forest.tree_count()), ("binary", 1, 2));
    assert_eq!([0, 1, 2].map(|feature| forest.is_categorical(feature)), [false, true, true]);
    assert_eq!(forest.declared_categorical(), [2]);
    assert_eq!(forest.thresholds(0), [-1.5, 5.5]);
    assert!(forest.thresholds(1).is_empty());
    assert_eq!(forest.pandas_categorical(), None);
    let importances = [(2, 4.25), (1, 2.5), (0, 0.0)];
    assert_eq!(forest.importances(), importances.map(|(splits, gain)| Importance { splits, gain }));

    let features = [[-2.0, 6.0, 6.0, f64::NAN], [0.0, 2.0, 3.0, 1.0], [0.0; 4]].concat();
    let mut scores = [0.0; 4];
    forest.predict_raw(&features, 4, &mut scores, &mut Scratch::default());
    assert_eq!(scores, [11.0, 22.0, 24.0, 21.0]);
}

/// `SMALL` as LightGBM 2.1 wrote it, with nothing to end its trees or its parameters.
fn early(objective: &str) -> String {
    let text = SMALL.replace("version=v4", "version=v2").replace("binary sigmoid:1", objective);
    text.replace("end of trees", "feature importances:\nsize=2").replace("end of parameters", "")
}

#[test]
fn early_v2_models_are_read() {
    let forest = Forest::parse(&early("xentropy")).unwrap();
    assert_eq!((forest.objective(), forest.declared_categorical()), ("cross_entropy", &[2][..]));
    let mut score = [0.0];
    forest.predict_raw(&[6.0, 1.0, 0.0], 1, &mut score, &mut Scratch::default());
    assert_eq!(score, [22.0]);

    let text = early("regression");
    for length in 0..text.find("feature importances:").unwrap() {
        assert!(Forest::parse(&text[..length]).is_err(), "{length}");
    }
    assert!(Forest::parse(&early("regression\naverage_output")).is_ok());
    let error = Forest::parse(&early("binary sigmoid:1\naverage_output")).err().unwrap();
    assert!(error.message().contains("random forest from before LightGBM 2.2"), "{error}");
}

#[test]
fn a_model_tells_what_its_training_rows_were_like() {
    let counted = "leaf_value=1 2 4\nleaf_count=60 10 30\ninternal_count=100 40";
    let forest = Forest::parse(&SMALL.replace("leaf_value=1 2 4", counted)).unwrap();
    assert_eq!(forest.feature_info(0), &FeatureInfo::Range { min: 0.0, max: 9.0 });
    assert_eq!(forest.feature_info(1), &FeatureInfo::Categories(vec![0, 1, 2]));
    assert_eq!(forest.feature_info(2), &FeatureInfo::Nothing);

    // 60 of the 100 rows had a size up to 5.5.
    let cover = forest.cover();
    let shares =
        [(0.0, 5.0), (6.0, 9.0), (5.0, 6.0)].map(|(low, high)| cover.share_outside(0, low, high));
    assert_eq!(shares, [0.4, 0.6, 0.0]);
    // 20 small rows against 60 and 40: 120 * (20 * 40)^2 / (20 * 100 * 80 * 40).
    assert_eq!(cover.chi_squared(&[&[1.0; 20], &[0.0; 20], &[0.0; 20]]), [12.0, 0.0, 0.0]);
}

#[test]
fn the_trailer_gives_pandas_categories_and_named_categoricals() {
    let text = SMALL.replace(":null", r#":[["a: b", "c"]]"#).replace(": 2]", ": name:unused,kind]");
    let forest = Forest::parse(&text).unwrap();
    assert_eq!(forest.pandas_categorical(), Some(r#"[["a: b", "c"]]"#));
    assert_eq!(forest.declared_categorical(), [1, 2]);
}

#[test]
fn a_trained_model_has_the_split_counts_that_lightgbm_lists() {
    let model = train(1000, "");
    let forest = Forest::parse(&model).unwrap();
    assert_eq!(forest.feature_names(), NAMES);
    assert_eq!(forest.declared_categorical(), CATEGORICAL);
    let (_, listed) = model.split_once("feature_importances:").unwrap();
    for (name, importance) in NAMES.iter().zip(forest.importances()) {
        let count = listed.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix('='));
        assert_eq!(importance.splits.to_string(), count.unwrap_or("0"), "{name}");
    }
}

#[test]
fn windows_line_endings_are_read() {
    // LightGBM finds trees by their sizes in bytes when it has them, so they are left out for it.
    let model = train(300, "objective=binary");
    let lines = model.lines().filter(|line| !line.starts_with("tree_sizes="));
    let forest =
        assert_agrees("CRLF", &lines.map(|line| format!("{line}\r\n")).collect::<String>());
    assert_eq!(forest.declared_categorical(), CATEGORICAL);
    assert_eq!(Forest::parse(&model.replace('\n', "\r\n")).unwrap().feature_names(), NAMES);
}

#[test]
fn threads_can_share_a_forest_and_pass_scratch_around() {
    let forest = Forest::parse(SMALL).unwrap();
    let (forest, mut scratch, mut score) = (&forest, Scratch::default(), [0.0]);
    std::thread::scope(|scope| {
        scope.spawn(|| forest.predict_raw(&[6.0, 1.0, 0.0], 1, &mut score, &mut scratch));
    });
    assert_eq!(score, [22.0]);
}
