//! Random models in LightGBM's format, for what training seldom makes: thresholds in the zero band
//! or at infinity, several missing types on one feature, empty category sets and very deep trees.

use fastrand::Rng;

use crate::support::{ZERO_BAND, assert_agrees};

const NUMERIC_FEATURES: usize = 3;
const FEATURES: usize = 5;

fn join(values: impl IntoIterator<Item = impl ToString>) -> String {
    values.into_iter().map(|value| value.to_string()).collect::<Vec<_>>().join(" ")
}

fn threshold(random: &mut Rng) -> f64 {
    let edges = [0.0, 1e-36, ZERO_BAND, 1.0, 1e300, f64::MAX, f64::INFINITY];
    let edge = random.choice(edges).unwrap() * if random.bool() { 1.0 } else { -1.0 };
    let ordinary = random.f64() * 10.0 - 5.0;
    random.choice([edge, edge, edge.next_up(), edge.next_down(), ordinary, ordinary]).unwrap()
}

fn tree(leaves: usize, is_chain: bool, random: &mut Rng) -> String {
    // Each split takes the place of a leaf, which becomes one of its children.
    let mut children: Vec<i32> = Vec::new();
    for split in 0..leaves as i32 - 1 {
        let leaf = !if is_chain { split } else { random.i32(0..=split) };
        if let Some(place) = children.iter_mut().find(|child| **child == leaf) {
            *place = split;
        }
        children.extend(if random.bool() { [leaf, !(split + 1)] } else { [!(split + 1), leaf] });
    }
    let features: Vec<usize> = (1..leaves).map(|_| random.usize(..FEATURES)).collect();
    let (mut thresholds, mut decisions) = (Vec::new(), Vec::new());
    let (mut boundaries, mut words) = (vec![0], Vec::new());
    for &feature in &features {
        let is_categorical = feature >= NUMERIC_FEATURES;
        decisions.push(u8::from(is_categorical) | random.u8(..2) << 1 | random.u8(..3) << 2);
        if is_categorical {
            thresholds.push((boundaries.len() - 1).to_string());
            let count = random.choice([1, 1, 2, 40]).unwrap();
            words.extend((0..count).map(|_| if random.u8(..4) == 0 { 0 } else { random.u32(..) }));
            boundaries.push(words.len());
        } else {
            thresholds.push(format!("{:e}", threshold(random)));
        }
    }
    let fields = [
        ("num_leaves", leaves.to_string()),
        ("num_cat", (boundaries.len() - 1).to_string()),
        ("split_gain", join(features.iter().map(|_| 1))),
        ("split_feature", join(features)),
        ("threshold", join(thresholds)),
        ("decision_type", join(decisions)),
        ("left_child", join(children.iter().step_by(2))),
        ("right_child", join(children.iter().skip(1).step_by(2))),
        (
            "leaf_value",
            join((0..leaves).map(|_| (random.f64() - 0.5) * 1e3_f64.powf(random.f64()))),
        ),
        ("cat_boundaries", join(boundaries)),
        ("cat_threshold", join(words)),
    ];
    fields.map(|(key, values)| format!("{key}={values}\n")).concat()
}

fn model(random: &mut Rng) -> String {
    let outputs = random.usize(1..=2);
    let names = join((0..FEATURES).map(|feature| format!("f{feature}")));
    let mut text = format!(
        "tree\nversion=v4\nnum_class={outputs}\nnum_tree_per_iteration={outputs}\nlabel_index=0\n\
         max_feature_idx={}\nfeature_names={names}\nfeature_infos={}\n\n",
        FEATURES - 1,
        join(["none"; FEATURES]),
    );
    let most_leaves = random.choice([3, 8, 32, 64, 128, 300]).unwrap();
    for index in 0..outputs * random.usize(1..=(1000 / most_leaves).min(40)) {
        let tree = tree(random.usize(1..=most_leaves), random.u8(..5) == 0, random);
        text += &format!("Tree={index}\n{tree}\n\n");
    }
    text + "end of trees\n"
}

#[test]
fn random_models_agree() {
    for seed in 0..40 {
        let forest = assert_agrees(&format!("seed {seed}"), &model(&mut Rng::with_seed(seed)));
        assert_eq!(forest.objective(), "custom");
    }
}
