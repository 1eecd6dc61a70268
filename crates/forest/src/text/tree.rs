//! Reads and checks one tree.

use skewless_core::{Error, Result};

use super::fields::Fields;
use crate::tree::{Child, LinearLeaf, Missing, Rule, Split, Tree};

const TREE_KEYS: &[&str] = &[
    "num_leaves",
    "num_cat",
    "split_feature",
    "split_gain",
    "threshold",
    "decision_type",
    "left_child",
    "right_child",
    "leaf_value",
    "leaf_weight",
    "leaf_count",
    "internal_value",
    "internal_weight",
    "internal_count",
    "cat_boundaries",
    "cat_threshold",
    "is_linear",
    "leaf_const",
    "num_features",
    "leaf_features",
    "leaf_coeff",
    "shrinkage",
];

pub fn parse(lines: &[&str], features: usize) -> Result<Tree> {
    let fields = Fields::new(lines, TREE_KEYS)?;
    let leaves = fields.one::<std::num::NonZeroU32>("num_leaves")?.get() as usize;
    let is_linear = fields.has("is_linear") && fields.one::<u8>("is_linear")? != 0;
    if !is_linear && fields.has("leaf_const") {
        return Err(Error::bundle("it has `leaf_const` but is not linear"));
    }
    let tree = Tree {
        leaf_values: fields.finite_list("leaf_value", leaves)?,
        splits: splits(&fields, leaves - 1, features)?,
        linear_leaves: if is_linear { linear_leaves(&fields, leaves, features)? } else { vec![] },
        split_counts: fields.text("internal_count").unwrap_or_default().into(),
        leaf_counts: fields.text("leaf_count").unwrap_or_default().into(),
    };
    check_shape(&tree)?;
    Ok(tree)
}

fn splits(fields: &Fields, count: usize, features: usize) -> Result<Vec<Split>> {
    let split_features = fields.feature_list("split_feature", count, features)?;
    let gains: Vec<f32> = fields.list("split_gain", count)?;
    let thresholds: Vec<f64> = fields.list("threshold", count)?;
    let decisions: Vec<u8> = fields.list("decision_type", count)?;
    let lefts: Vec<i32> = fields.list("left_child", count)?;
    let rights: Vec<i32> = fields.list("right_child", count)?;
    let mut category_sets = category_sets(fields)?;

    let child = |code: i32| u32::try_from(code).map_or(Child::Leaf(!code as u32), Child::Split);
    let split = |index: usize| {
        let rule = rule(decisions[index], thresholds[index], &mut category_sets)?;
        let (left, right) = (child(lefts[index]), child(rights[index]));
        let children = if let Rule::Among(_) = rule { [right, left] } else { [left, right] };
        Ok(Split { feature: split_features[index], rule, children, gain: gains[index] })
    };
    (0..count).map(split).collect()
}

/// Bit 0 of `decision` is set for a categorical split, and bit 1 if missing values go left. The
/// next two say which values are missing.
fn rule(decision: u8, threshold: f64, category_sets: &mut [Option<Vec<u32>>]) -> Result<Rule> {
    let passes = decision & 2 == 0;
    let missing = match decision >> 2 {
        0 => Missing::Nothing,
        1 => Missing::NanAndZero { passes },
        2 => Missing::Nan { passes },
        _ => return Err(Error::bundle(format!("`decision_type` can't be `{decision}`"))),
    };
    let rule = if decision & 1 == 0 {
        (!threshold.is_nan()).then_some(Rule::Above { threshold, missing })
    } else {
        // Here the threshold is the position of a set, and each set belongs to one split.
        let position = threshold as usize;
        let set = category_sets.get_mut(position).filter(|_| position as f64 == threshold);
        set.and_then(Option::take).map(Rule::Among)
    };
    rule.ok_or_else(|| Error::bundle(format!("`threshold` can't be `{threshold:?}`")))
}

fn category_sets(fields: &Fields) -> Result<Vec<Option<Vec<u32>>>> {
    /// Enough for every category, since those are the non-negative 32-bit ints.
    const MOST_WORDS: u32 = 1 << 26;
    let count = fields.one::<u32>("num_cat")? as usize;
    if count == 0 {
        return Ok(Vec::new());
    }
    let boundaries: Vec<u32> = fields.list("cat_boundaries", count + 1)?;
    if !boundaries.is_sorted() || boundaries.windows(2).any(|ends| ends[1] - ends[0] > MOST_WORDS) {
        return Err(Error::bundle("`cat_boundaries` are out of order or too far apart"));
    }
    let words: Vec<u32> = fields.list("cat_threshold", boundaries[count] as usize)?;
    let set = |ends: &[u32]| Some(set_bits(&words[ends[0] as usize..ends[1] as usize]));
    Ok(boundaries.windows(2).map(set).collect())
}

fn set_bits(words: &[u32]) -> Vec<u32> {
    let mut positions = Vec::new();
    for (index, mut word) in words.iter().copied().enumerate() {
        while word != 0 {
            positions.push(index as u32 * u32::BITS + word.trailing_zeros());
            word &= word - 1;
        }
    }
    positions
}

fn linear_leaves(fields: &Fields, leaves: usize, features: usize) -> Result<Vec<LinearLeaf>> {
    let constants = fields.finite_list("leaf_const", leaves)?;
    let sizes: Vec<u32> = fields.list("num_features", leaves)?;
    let total = sizes.iter().map(|&size| size as usize).sum();
    let term_features = fields.feature_list("leaf_features", total, features)?;
    let mut terms = term_features.into_iter().zip(fields.finite_list("leaf_coeff", total)?);
    let leaf = |(constant, size)| LinearLeaf {
        constant,
        terms: terms.by_ref().take(size as usize).collect(),
    };
    Ok(constants.into_iter().zip(sizes).map(leaf).collect())
}

/// Every split and leaf must be reached from the root exactly once, which rules out cycles.
fn check_shape(tree: &Tree) -> Result<()> {
    let mut seen_splits = vec![false; tree.splits.len()];
    let mut seen_leaves = vec![false; tree.leaf_values.len()];
    let mut pending = vec![tree.root()];
    while let Some(child) = pending.pop() {
        let (what, index, seen) = match child {
            Child::Split(index) => ("split", index as usize, &mut seen_splits),
            Child::Leaf(index) => ("leaf", index as usize, &mut seen_leaves),
        };
        match seen.get_mut(index) {
            None => return Err(Error::bundle(format!("{what} {index} doesn't exist"))),
            Some(true) => return Err(Error::bundle(format!("{what} {index} is reached twice"))),
            Some(seen) => *seen = true,
        }
        if let Child::Split(_) = child {
            pending.extend(tree.splits[index].children);
        }
    }
    match seen_leaves.iter().position(|seen| !seen) {
        Some(leaf) => Err(Error::bundle(format!("leaf {leaf} is never reached"))),
        None => Ok(()),
    }
}
