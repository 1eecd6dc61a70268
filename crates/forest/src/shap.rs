//! Each feature's contribution to a raw score: TreeSHAP, in time linear in the number of splits.
//!
//! On the path to a leaf, let `z` be the share of training rows that a feature's splits let
//! through, and `o` be 1 if they let this row through, or else 0. The feature's part of the leaf's
//! value is `o - z` times the integral, over `t` from 0 to 1, of the product of every other
//! feature's factor `z(1 - t) + ot`. That is a polynomial, so a few fixed points integrate it
//! exactly, and leaves share the products and sums that their paths have in common.

use std::array::from_fn;

use fearless_simd::{Level, dispatch};
use skewless_core::{Error, Result};

use crate::quadrature::{LANES, Lanes, Points};
use crate::tree::{Child, Counts, Rule, Tree};

/// Stands in for a share of zero, since factors are divided by.
const LEAST_SHARE: f64 = 1e-100;

pub struct Explainer {
    /// For each tree, with parents before their children.
    trees: Vec<Vec<Step>>,
    /// For each output, the mean raw score of the training rows.
    bases: Vec<f64>,
    features: usize,
    points: Vec<Points>,
}

/// A split. Edge 0 leads into the root, and edges `2n + 1` and `2n + 2` out of step `n`.
struct Step {
    feature: usize,
    rule: Rule,
    edge: usize,
    /// The nearest edge above that tests the same feature, or else edge 0.
    earlier: usize,
    /// The feature's `z` on each edge out.
    shares: [f64; 2],
    /// The value of the leaf at the end of each edge out, or 1 if there is a split.
    values: [f64; 2],
}

#[derive(Clone, Copy)]
struct Edge {
    /// On the way down, the product of the path's factors. On the way up, a split's becomes the
    /// sum of each leaf's product times its value.
    product: Lanes,
    /// One over the factor of the edge's feature.
    inverse: Lanes,
    is_taken: bool,
    /// `o - z`.
    gain: f64,
}

const ROOT: Edge =
    Edge { product: Lanes([1.0; LANES]), inverse: Lanes([1.0; LANES]), is_taken: true, gain: 0.0 };

impl Explainer {
    pub fn new(trees: &[Tree], outputs: usize, features: usize) -> Result<Explainer> {
        if trees.iter().any(|tree| !tree.linear_leaves.is_empty()) {
            return Err(Error::compute("it has linear trees, which TreeSHAP doesn't cover")
                .hint("fit it without `linear_tree`"));
        }
        let (mut all, mut bases, mut longest) = (Vec::new(), vec![0.0; outputs], 0);
        for (index, tree) in trees.iter().enumerate() {
            let counts = Counts::new(tree).ok_or_else(|| {
                Error::compute(format!("tree {index} doesn't say how many rows reach each leaf"))
            })?;
            bases[index % outputs] += counts.mean_value(tree);
            all.push(steps(tree, &counts, &mut longest));
        }
        Ok(Explainer { trees: all, bases, features, points: Points::exact_below(longest) })
    }

    /// Nothing is fused or reordered, so every instruction set gives the same bits.
    pub fn explain(&self, level: Level, features: &[f64], rows: usize, out: &mut [f64]) {
        let (outputs, width) = (self.bases.len(), self.features + 1);
        let most_steps = self.trees.iter().map(Vec::len).max().unwrap_or(0);
        let mut edges = vec![ROOT; 2 * most_steps + 1];
        let mut sums = vec![Lanes([0.0; LANES]); self.features];
        let mut row = Vec::with_capacity(self.features);
        for (index, out) in out.chunks_exact_mut(width).enumerate() {
            let output = index % outputs;
            row.clear();
            row.extend(features[index / outputs..].iter().step_by(rows));
            out.fill(0.0);
            out[self.features] = self.bases[output];
            for points in &self.points {
                sums.fill(Lanes([0.0; LANES]));
                for steps in self.trees[output..].iter().step_by(outputs) {
                    dispatch!(level, _simd => add_tree(steps, &row, points, &mut edges, &mut sums));
                }
                out.iter_mut().zip(&sums).for_each(|(out, sum)| *out += points.integrate(sum));
            }
        }
    }
}

#[inline(always)]
fn add_tree(steps: &[Step], row: &[f64], points: &Points, edges: &mut [Edge], sums: &mut [Lanes]) {
    let t = points.nodes.0;
    edges[0] = ROOT;
    for (index, step) in steps.iter().enumerate() {
        let (above, earlier) = (&edges[step.edge], &edges[step.earlier]);
        let others: [f64; LANES] = from_fn(|q| above.product.0[q] * earlier.inverse.0[q]);
        let (was_taken, passes) = (earlier.is_taken, step.rule.passes(row[step.feature]));
        for side in 0..2 {
            let is_taken = was_taken & (passes == (side == 1));
            let share = step.shares[side];
            let taken = f64::from(u8::from(is_taken));
            let factor: [f64; LANES] = from_fn(|q| share * (1.0 - t[q]) + taken * t[q]);
            edges[2 * index + 1 + side] = Edge {
                product: Lanes(from_fn(|q| others[q] * factor[q])),
                inverse: Lanes(from_fn(|q| 1.0 / factor[q])),
                is_taken,
                gain: taken - share,
            };
        }
    }
    for (index, step) in steps.iter().enumerate().rev() {
        let (earlier, mut sum, mut below) =
            (&edges[step.earlier], sums[step.feature].0, [0.0; LANES]);
        for side in 0..2 {
            let edge = &edges[2 * index + 1 + side];
            // The earlier edge credits these leaves too, but the last edge on a path is what counts.
            for q in 0..LANES {
                let leaves = edge.product.0[q] * step.values[side];
                let credit = edge.gain * edge.inverse.0[q] - earlier.gain * earlier.inverse.0[q];
                sum[q] += leaves * credit;
                below[q] += leaves;
            }
        }
        sums[step.feature].0 = sum;
        edges[step.edge].product.0 = below;
    }
}

/// Raises `longest` to the most distinct features on any of the tree's paths.
fn steps(tree: &Tree, counts: &Counts, longest: &mut usize) -> Vec<Step> {
    let mut steps: Vec<Step> = Vec::with_capacity(tree.splits.len());
    let mut pending = vec![(tree.root(), 0, 0)];
    let step_of = |edge: usize| (edge - 1) / 2;
    while let Some((child, edge, distinct)) = pending.pop() {
        let Child::Split(index) = child else {
            *longest = distinct.max(*longest);
            continue;
        };
        let split = &tree.splits[index as usize];
        let mut earlier = edge;
        while earlier != 0 && steps[step_of(earlier)].feature != split.feature {
            earlier = steps[step_of(earlier)].edge;
        }
        let (share, distinct) = match earlier {
            0 => (1.0, distinct + 1),
            _ => (steps[step_of(earlier)].shares[(earlier - 1) % 2], distinct),
        };
        let share = |side| (share * counts.of(side) / counts.of(child).max(1.0)).max(LEAST_SHARE);
        let value = |side| match side {
            Child::Leaf(leaf) => tree.leaf_values[leaf as usize],
            Child::Split(_) => 1.0,
        };
        pending.extend([0, 1].map(|n| (split.children[n], 2 * steps.len() + 1 + n, distinct)));
        steps.push(Step {
            feature: split.feature,
            rule: split.rule.clone(),
            edge,
            earlier,
            shares: split.children.map(share),
            values: split.children.map(value),
        });
    }
    steps
}

impl Counts {
    fn mean_value(&self, tree: &Tree) -> f64 {
        let Some(&all) = self.splits.first() else { return tree.leaf_values[0] };
        let leaves = self.leaves.iter().zip(&tree.leaf_values);
        leaves.map(|(&count, value)| f64::from(count) / f64::from(all) * value).sum()
    }
}
