//! A tree as LightGBM defines it, in `tree.h`.

/// LightGBM reads any value within this of zero as zero. Its constant is a widened `float`.
pub const ZERO_BAND: f64 = 1e-35_f32 as f64;

/// The value that LightGBM's trees see for an input.
pub fn flush_to_zero(value: f64) -> f64 {
    if value.abs() <= ZERO_BAND { 0.0 } else { value }
}

/// A checked tree: split 0 is the root, and every other split and leaf has exactly one parent.
pub struct Tree {
    pub splits: Vec<Split>,
    pub leaf_values: Vec<f64>,
    /// One for each leaf of a linear tree, and otherwise empty.
    pub linear_leaves: Vec<LinearLeaf>,
    /// How many training rows reached each split and leaf. Scoring never parses these.
    pub split_counts: Box<str>,
    pub leaf_counts: Box<str>,
}

impl Tree {
    pub fn root(&self) -> Child {
        if self.splits.is_empty() { Child::Leaf(0) } else { Child::Split(0) }
    }

    /// The most splits between the root and a leaf.
    pub fn depth(&self) -> usize {
        let (mut deepest, mut pending) = (0, vec![(self.root(), 0)]);
        while let Some((child, depth)) = pending.pop() {
            deepest = deepest.max(depth);
            if let Child::Split(index) = child {
                pending.extend(self.splits[index as usize].children.map(|next| (next, depth + 1)));
            }
        }
        deepest
    }
}

/// How many training rows reached each split and each leaf.
#[derive(Default)]
pub struct Counts {
    pub splits: Vec<u32>,
    pub leaves: Vec<u32>,
}

impl Counts {
    pub fn new(tree: &Tree) -> Option<Counts> {
        if tree.splits.is_empty() {
            return Some(Counts::default());
        }
        let parse = |text: &str, count| {
            let counts = text.split_ascii_whitespace().map(|word| word.parse().ok());
            counts.collect::<Option<Vec<u32>>>().filter(|counts| counts.len() == count)
        };
        Some(Counts {
            splits: parse(&tree.split_counts, tree.splits.len()).filter(|counts| counts[0] > 0)?,
            leaves: parse(&tree.leaf_counts, tree.leaf_values.len())?,
        })
    }

    pub fn of(&self, child: Child) -> f64 {
        f64::from(match child {
            Child::Split(index) => self.splits[index as usize],
            Child::Leaf(index) => self.leaves[index as usize],
        })
    }
}

pub struct Split {
    pub feature: usize,
    pub rule: Rule,
    /// Where a row goes if it fails the rule, and if it passes.
    pub children: [Child; 2],
    pub gain: f32,
}

#[derive(Clone, Copy)]
pub enum Child {
    Split(u32),
    Leaf(u32),
}

#[derive(Clone)]
pub enum Rule {
    /// Passed by greater values, which LightGBM sends right.
    Above { threshold: f64, missing: Missing },
    /// Passed by values whose whole part is listed, which LightGBM sends left. Sorted.
    Among(Vec<u32>),
}

impl Rule {
    #[inline(always)]
    pub fn passes(&self, value: f64) -> bool {
        match *self {
            Rule::Above { threshold, missing } => match (missing, flush_to_zero(value)) {
                (Missing::Nothing, value) if value.is_nan() => 0.0 > threshold,
                (Missing::Nan { passes }, value) if value.is_nan() => passes,
                (Missing::NanAndZero { passes }, value) if value.is_nan() || value == 0.0 => passes,
                (_, value) => value > threshold,
            },
            Rule::Among(ref listed) => {
                value > -1.0 && listed.binary_search(&(value as u32)).is_ok()
            }
        }
    }
}

/// Which values a threshold doesn't apply to, and whether those pass.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Missing {
    /// None: NaN is compared as zero.
    Nothing,
    Nan {
        passes: bool,
    },
    NanAndZero {
        passes: bool,
    },
}

#[derive(Clone)]
pub struct LinearLeaf {
    pub constant: f64,
    /// Features and their coefficients.
    pub terms: Vec<(usize, f64)>,
}

impl LinearLeaf {
    /// `None` if one of its features is missing: the leaf's plain value then stands.
    pub fn value(&self, feature_value: impl Fn(usize) -> f64) -> Option<f64> {
        self.terms.iter().try_fold(self.constant, |sum, &(feature, coefficient)| {
            let value = flush_to_zero(feature_value(feature));
            (!value.is_nan()).then_some(sum + coefficient * value)
        })
    }
}
