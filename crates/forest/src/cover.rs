//! Cover: how many training rows reached each node. It shows how other rows differ from those.

use crate::tree::{Child, Counts, Missing, Rule, Split, Tree};

/// Trees, with the number of training rows that reached each split and leaf.
pub struct Cover<'a> {
    trees: Vec<(&'a Tree, Counts)>,
    features: usize,
}

impl<'a> Cover<'a> {
    /// Takes the first trees only, since later ones add little.
    pub(crate) fn new(trees: &'a [Tree], features: usize) -> Cover<'a> {
        const TREES: usize = 30;
        let counted = trees.iter().filter(|tree| !tree.splits.is_empty());
        let trees = counted.take(TREES).filter_map(|tree| Some((tree, Counts::new(tree)?)));
        Cover { trees: trees.collect(), features }
    }

    /// At least this share of the training rows had a value below `low` or above `high`.
    pub fn share_outside(&self, feature: usize, low: f64, high: f64) -> f64 {
        let share = |(tree, counts): &(&Tree, Counts)| {
            let (mut outside, mut pending) = (0.0, vec![tree.root()]);
            while let Some(child) = pending.pop() {
                let Child::Split(index) = child else { continue };
                let split = &tree.splits[index as usize];
                for (side, passes) in split.children.into_iter().zip([false, true]) {
                    match split.feature == feature && is_outside(split, passes, low, high) {
                        true => outside += counts.of(side),
                        false => pending.push(side),
                    }
                }
            }
            outside / counts.of(tree.root())
        };
        self.trees.iter().map(share).fold(0.0, f64::max)
    }

    /// For each feature, how differently its splits divide these rows and the training rows: the
    /// greatest chi-squared of any. Rows like those of training seldom give more than 15.
    pub fn chi_squared(&self, columns: &[&[f64]]) -> Vec<f64> {
        self.chi_squared_among(columns, |_| true)
    }

    /// The same, for only some of the rows.
    pub fn chi_squared_among(
        &self,
        columns: &[&[f64]],
        counts_row: impl Fn(usize) -> bool,
    ) -> Vec<f64> {
        let rows = columns.first().map_or(0, |column| column.len());
        let value = |feature: usize, row: usize| columns[feature][row];
        let mut greatest = vec![0.0_f64; self.features];
        for (tree, counts) in &self.trees {
            let mut went = vec![[0.0; 2]; tree.splits.len()];
            for row in (0..rows).filter(|&row| counts_row(row)) {
                let mut at = tree.root();
                while let Child::Split(index) = at {
                    let split = &tree.splits[index as usize];
                    let side = usize::from(split.rule.passes(value(split.feature, row)));
                    went[index as usize][side] += 1.0;
                    at = split.children[side];
                }
            }
            for (split, went) in tree.splits.iter().zip(went) {
                let trained = split.children.map(|child| counts.of(child));
                greatest[split.feature] = greatest[split.feature].max(pearson(went, trained));
            }
        }
        greatest
    }
}

/// Whether all that go one way at a split are numbers below `low` or above `high`.
fn is_outside(split: &Split, side_passes: bool, low: f64, high: f64) -> bool {
    let Rule::Above { threshold, missing } = split.rule else { return false };
    let holds_nulls = match missing {
        Missing::Nothing => false,
        Missing::Nan { passes } | Missing::NanAndZero { passes } => passes == side_passes,
    };
    !holds_nulls && if side_passes { threshold >= high } else { threshold < low }
}

/// Pearson's statistic for a table of two by two.
fn pearson([a, b]: [f64; 2], [c, d]: [f64; 2]) -> f64 {
    let margins = (a + b) * (c + d) * (a + c) * (b + d);
    if margins == 0.0 { 0.0 } else { (a + b + c + d) * (a * d - b * c).powi(2) / margins }
}
