//! Damaged text gives an error that names the cause, and never a panic or a hang.

use fastrand::Rng;
use skewless_core::Kind;
use skewless_forest::{Forest, Scratch};

use crate::metadata::SMALL;
use crate::support::{awkward_rows, train};

#[test]
fn each_kind_of_damage_is_named() {
    for (sound, damaged, cause) in [
        ("tree\nversion", "{}\nversion", "doesn't start with the line `tree`"),
        ("version=v4", "version=v5", "its version is `v5`"),
        ("label_index=0", "base_score=3", "the field `base_score` is not known"),
        ("binary sigmoid:1", "focal", "objective `focal` is not known"),
        ("sigmoid:1", "sigmoid:0", "can't have the options `sigmoid:0`"),
        ("sigmoid:1", "sigmoid:1 margin:2", "can't have the options"),
        ("binary sigmoid:1", "multiclass num_class:3", "has 3 outputs, not 1"),
        ("num_class=1", "num_class=0", "differs from `num_class`"),
        ("max_feature_idx=2", "max_feature_idx=4000000000", "`feature_names` has 3 values"),
        ("tree_sizes=1 1", "tree_sizes=1 1 1", "`tree_sizes` has 3 values, not 2"),
        ("Tree=1", "Tree=2", "tree 1 is missing"),
        ("Tree=1\n", "", "tree 0: `num_leaves` is given twice"),
        ("num_leaves=3", "num_leaves=0", "tree 0: `num_leaves` can't be `0`"),
        ("num_leaves=3", "num_leaves=4000000000", "`leaf_value` has 3 values"),
        ("leaf_value=10 20", "leaf_value=10 nan", "tree 1: `leaf_value` can't be `NaN`"),
        ("threshold=-1.5\n", "", "tree 1: `threshold` is missing"),
        ("threshold=-1.5", "threshold=nan", "`threshold` can't be `NaN`"),
        ("threshold=5.5 0", "threshold=5.5 1", "`threshold` can't be `1.0`"),
        ("split_feature=0 1", "split_feature=0 3", "names feature 3 of 3"),
        ("split_feature=0 1", "split_feature=0 0", "`size` is split both as a number and"),
        ("decision_type=8", "decision_type=12", "`decision_type` can't be `12`"),
        ("right_child=1 -3", "right_child=1 0", "split 0 is reached twice"),
        ("right_child=1 -3", "right_child=2 -3", "split 2 doesn't exist"),
        ("right_child=1 -3", "right_child=1 -4", "leaf 3 doesn't exist"),
        ("right_child=1 -3", "right_child=-3 1", "leaf 1 is never reached"),
        ("cat_boundaries=0 1", "cat_boundaries=1 0", "`cat_boundaries` are out of order"),
        ("cat_boundaries=0 1", "cat_boundaries=0 9000000", "`cat_threshold` has 1 values"),
        ("is_linear=0", "is_linear=1", "`leaf_const` is missing"),
        ("end of trees", "", "the line `end of trees` is missing"),
        ("end of parameters", "", "the line `end of parameters` is missing"),
    ] {
        assert!(SMALL.contains(sound), "{sound}");
        let error = Forest::parse(&SMALL.replacen(sound, damaged, 1)).err().expect(cause);
        assert_eq!(error.kind(), Kind::Bundle);
        assert!(error.message().contains(cause), "{error} doesn't say: {cause}");
    }
}

#[test]
fn text_cut_before_the_end_of_the_trees_is_refused() {
    for length in 0..SMALL.find("end of trees").unwrap() + "end of trees".len() {
        assert!(Forest::parse(&SMALL[..length]).is_err(), "{length}");
    }
}

#[test]
fn a_model_without_trees_is_refused() {
    let header = &SMALL[..SMALL.find("tree_sizes").unwrap()];
    let error = Forest::parse(&format!("{header}end of trees\n")).err().unwrap();
    assert!(error.message().contains("it has 0 trees"), "{error}");
}

#[test]
fn random_damage_is_refused_or_leaves_a_forest_that_scores() {
    const WORDS: &str = "0 1 2 7 -1 -2 -9 255 1e308 -inf nan 2147483647 -2147483648 4294967295 \
                         18446744073709551615 é =";
    let words: Vec<&str> = WORDS.split(' ').chain(["", "\n"]).collect();
    let mut random = Rng::with_seed(1);
    let (mut refused, mut scored) = (0, 0);
    for settings in ["objective=multiclass num_class=3", "linear_tree=true"] {
        let model = train(300, &format!("num_iterations=2 num_leaves=6 {settings}"));
        let trees = &model[..model.find("feature_importances").unwrap()];
        let pieces: Vec<&str> = trees.split_inclusive([' ', '=', '\n']).collect();
        for _ in 0..2000 {
            let mut pieces = pieces.clone();
            let place = random.usize(..pieces.len());
            let separator = &pieces[place][pieces[place].len() - 1..];
            let damaged = format!("{}{separator}", random.choice(&words).unwrap());
            pieces[place] = &damaged;
            match Forest::parse(&pieces.concat()) {
                Err(error) => {
                    assert_eq!(error.kind(), Kind::Bundle);
                    refused += 1;
                }
                Ok(forest) => {
                    for rows in [1, 130] {
                        let features = awkward_rows(&forest, rows, &mut random);
                        let mut scores = vec![0.0; rows * forest.outputs()];
                        forest.predict_raw(&features, rows, &mut scores, &mut Scratch::default());
                        forest.link(&mut scores);
                    }
                    scored += 1;
                }
            }
        }
    }
    assert!(refused > 500 && scored > 500, "{refused} were refused and {scored} scored");
}
