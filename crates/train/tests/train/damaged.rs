//! A damaged model is refused, or LightGBM reads from it the trees that `Forest` does.

use skewless_core::Kind;
use skewless_forest::{Forest, Scratch};
use skewless_train::Booster;

const HEADER: &str = "tree\nversion=v4\nnum_class=1\nnum_tree_per_iteration=1\nlabel_index=0\n\
    max_feature_idx=1\nobjective=binary sigmoid:1\nfeature_names=size kind\n\
    feature_infos=[0:9] 0:1:2\n";

/// A size up to 5.5 scores 1. A greater one scores 2 if it is of kind 1, or else 4.
const SPLITS: &str = "num_leaves=3\nnum_cat=1\nsplit_feature=0 1\nsplit_gain=3 2\n\
    threshold=5.5 0\ndecision_type=2 1\nleft_child=-1 -2\nright_child=1 -3\nleaf_value=1 2 4\n\
    leaf_weight=5 3 2\nleaf_count=5 3 2\ninternal_value=0 3\ninternal_count=10 5\n\
    cat_boundaries=0 1\ncat_threshold=2\nshrinkage=1\n\n\n";

/// Ten times the size.
const LINEAR: &str = "num_leaves=1\nnum_cat=0\nsplit_feature=\nthreshold=\nleft_child=\n\
    right_child=\nleaf_value=0\nis_linear=1\nleaf_const=0\nnum_features=1\nleaf_features=0\n\
    leaf_coeff=10\n\n\n";

const ROWS: [f64; 6] = [1.0, 7.0, 8.0, 0.0, 1.0, 2.0];

/// With the `tree_sizes` of these trees.
fn model(header: &str, trees: &[&str]) -> String {
    let trees = trees.iter().enumerate().map(|(index, tree)| format!("Tree={index}\n{tree}"));
    let trees: Vec<_> = trees.collect();
    let sizes: Vec<_> = trees.iter().map(|tree| tree.len().to_string()).collect();
    format!("{header}tree_sizes={}\n\n{}end of trees\n", sizes.join(" "), trees.concat())
}

fn assert_refused(text: &str, cause: &str) {
    let error = Booster::from_text(text).err().expect(cause);
    assert_eq!(error.kind(), Kind::Bundle);
    assert!(error.message().contains(cause), "{error} doesn't say: {cause}");
}

#[test]
fn the_sound_model_scores() {
    let booster = Booster::from_text(&model(HEADER, &[SPLITS, LINEAR])).unwrap();
    assert_eq!(booster.predict(&ROWS, 3, true, 1).unwrap(), [11.0, 72.0, 84.0]);
}

#[test]
fn what_lightgbm_would_trust_is_refused() {
    for (sound, damaged, cause) in [
        ("right_child=1 -3", "right_child=900000 -3", "split 900000 doesn't exist"),
        ("right_child=1 -3", "right_child=1 -900000", "leaf 899999 doesn't exist"),
        ("right_child=1 -3", "right_child=1 0", "split 0 is reached twice"),
        ("right_child=1 -3", "right_child=1", "`right_child` has 1 values, not 2"),
        ("split_feature=0 1", "split_feature=0 900000", "names feature 900000 of 2"),
        ("leaf_features=0", "leaf_features=900000", "names feature 900000 of 2"),
        ("num_features=1", "num_features=-5", "`num_features` can't be `-5`"),
        ("threshold=5.5 0", "threshold=5.5 900000", "`threshold` can't be `900000.0`"),
        ("threshold=5.5 0", "threshold=5.5 0.0", "`threshold` can't be `0.0`"),
        ("cat_boundaries=0 1", "cat_boundaries=900000 1", "`cat_boundaries` are out of order"),
        ("num_tree_per_iteration=1", "num_tree_per_iteration=0", "differs from `num_class`"),
        ("binary sigmoid:1", "multiclass num_class:900000", "has 900000 outputs, not 1"),
        ("binary sigmoid:1", "multiclass num_class:9 sqrt\tnum_class:1", "a control character"),
        ("shrinkage=1", "shrinkage=1\rleft_child=9 9", "a control character"),
        ("shrinkage=1", "shrinkage", "tree 0: it must be lines of `key=value`"),
        ("cat_threshold=2\n", "\ncat_threshold=2\n", "tree 0: it must be lines of `key=value`"),
        ("leaf_coeff=10\n\n", "leaf_coeff=10", "tree 1: it must be lines of `key=value`"),
        ("leaf_weight=5 3 2", "leaf_weight=5", "LightGBM: it needs"),
        ("internal_value=0 3", "internal_value=0 %n", "`internal_value` can't be `%n`"),
        ("leaf_count=5 3 2", "leaf_count=5 3 4000000000", "`leaf_count` can't be `4000000000`"),
    ] {
        let [header, splits, linear] = [HEADER, SPLITS, LINEAR].map(|s| s.replace(sound, damaged));
        assert_refused(&model(&header, &[&splits, &linear]), cause);
    }
    let text = model(HEADER, &[SPLITS, LINEAR]);
    assert_refused(&text.replace("tree_sizes=", "tree_sizes=900000"), "not the sizes of the trees");
}

#[test]
fn text_that_is_cut_short_is_refused() {
    let text = model(HEADER, &[SPLITS, LINEAR]);
    for length in 0..text.trim_end().len() {
        assert!(Booster::from_text(&text[..length]).is_err(), "{length}");
    }
}

#[test]
fn a_tree_too_deep_to_explain_is_refused() {
    const SPLITS: i32 = 5000;
    let list = |count: i32, value: fn(i32) -> i32| {
        (0..count).map(|at| value(at).to_string()).collect::<Vec<_>>().join(" ")
    };
    let (zeros, leaves) = (list(SPLITS, |_| 0), SPLITS + 1);
    let chain = format!(
        "num_leaves={leaves}\nnum_cat=0\nsplit_feature={zeros}\nsplit_gain={zeros}\n\
         threshold={zeros}\ndecision_type={zeros}\nleft_child={}\nright_child={}\nleaf_value={}\n\n",
        list(SPLITS, |split| !split),
        list(SPLITS, |split| if split + 1 < SPLITS { split + 1 } else { !SPLITS }),
        list(leaves, |_| 0),
    );
    assert_refused(&model(HEADER, &[&chain]), "a tree is 5000 splits deep");
}

#[test]
fn any_one_damaged_word_is_refused_or_scores_as_in_forest() {
    const WORDS: &str = "0 1 2 3 +1 -0 -1 -2 -9 255 1e308 -inf nan 2147483647 -2147483648 \
                         4294967295 18446744073709551615 é = %s";
    let (mut refused, mut scored) = (0, 0);
    for part in 0..3 {
        let sound = [HEADER, SPLITS, LINEAR];
        let pieces: Vec<_> = sound[part].split_inclusive([' ', '=', '\n']).collect();
        for (at, piece) in pieces.iter().enumerate() {
            for word in WORDS.split(' ').chain(["", "\n"]) {
                let (before, after) = (pieces[..at].concat(), pieces[at + 1..].concat());
                let damaged = format!("{before}{word}{}{after}", &piece[piece.len() - 1..]);
                let mut parts = sound;
                parts[part] = &damaged;
                let text = model(parts[0], &parts[1..]);
                let Ok(booster) = Booster::from_text(&text) else {
                    refused += 1;
                    continue;
                };
                let (forest, mut ours) = (Forest::parse(&text).unwrap(), [0.0; 3]);
                forest.predict_raw(&ROWS, 3, &mut ours, &mut Scratch::default());
                assert_eq!(booster.predict(&ROWS, 3, true, 1).unwrap(), ours, "{text}");
                assert_eq!(booster.contributions(&ROWS, 3, 1).unwrap().len(), 9, "{text}");
                scored += 1;
            }
        }
    }
    assert!(refused > 1000 && scored > 300, "{refused} were refused and {scored} scored");
}
