//! The walk from root to leaf, which takes any tree. Several trees descend together, without
//! branches, so that their loads overlap and nothing is mispredicted.

use std::hint::select_unpredictable;

use crate::ranks::{NAN_RANK, Rows, Scales, Test};
use crate::tree::{Child, LinearLeaf, Split, Tree};

const TREES_AT_ONCE: usize = 8;

/// No value has this rank.
const NEVER: u32 = u32::MAX;

/// A position in `nodes`, or the complement of one in `leaf_values`.
type NodeRef = i32;

/// One shape for every kind of split: the parts that don't apply are set so as never to fire.
struct Node {
    scale: u32,
    /// Greater ranks pass.
    cut: u32,
    /// Ranks for which the comparison is reversed.
    exceptions: [u32; 2],
    /// The first and last of this node's words in `sets`. The last is always zero.
    set: [u32; 2],
    children: [NodeRef; 2],
}

/// Consecutive trees of one output.
pub struct Walk {
    roots: Vec<NodeRef>,
    nodes: Vec<Node>,
    /// Bitsets of the ranks that pass categorical splits.
    sets: Vec<u64>,
    leaf_values: Vec<f64>,
    /// Beside `leaf_values`, up to the last linear leaf.
    linear_leaves: Vec<Option<LinearLeaf>>,
}

impl Walk {
    pub fn new(trees: &[&Tree], scales: &Scales) -> Walk {
        let mut walk = Walk {
            roots: Vec::new(),
            nodes: Vec::new(),
            sets: vec![0],
            leaf_values: Vec::new(),
            linear_leaves: Vec::new(),
        };
        for tree in trees {
            let (first_node, first_leaf) = (walk.nodes.len(), walk.leaf_values.len());
            let node_ref = |child| match child {
                Child::Split(index) => first_node as NodeRef + index as NodeRef,
                Child::Leaf(index) => !(first_leaf as NodeRef + index as NodeRef),
            };
            walk.roots.push(node_ref(tree.root()));
            for split in &tree.splits {
                walk.push_node(split, split.children.map(node_ref), scales);
            }
            walk.leaf_values.extend(&tree.leaf_values);
            if !tree.linear_leaves.is_empty() {
                walk.linear_leaves.resize(first_leaf, None);
                walk.linear_leaves.extend(tree.linear_leaves.iter().cloned().map(Some));
            }
        }
        walk
    }

    pub fn tree_count(&self) -> usize {
        self.roots.len()
    }

    fn push_node(&mut self, split: &Split, children: [NodeRef; 2], scales: &Scales) {
        let (position, test) = scales.test(split);
        let scale = &scales.all[position];
        let mut node = Node {
            scale: position as u32,
            cut: NEVER,
            exceptions: [NEVER; 2],
            set: [0; 2],
            children,
        };
        match test {
            Test::Above(cut) => {
                let is_exception = |rank| cut.passes(rank, scale) != (rank > cut.rank);
                node.cut = cut.rank;
                node.exceptions = [NAN_RANK, scale.zero]
                    .map(|rank| if is_exception(rank) { rank } else { NEVER });
            }
            Test::Among(ranks) => {
                let first = self.sets.len();
                let last = first + ranks.last().map_or(0, |&rank| rank as usize / 64 + 1);
                self.sets.resize(last + 1, 0);
                for rank in ranks {
                    self.sets[first + rank as usize / 64] |= 1 << (rank % 64);
                }
                node.set = [first as u32, last as u32];
            }
        }
        self.nodes.push(node);
    }

    /// Adds each tree's value to each row's sum.
    pub fn add(&self, rows: &Rows, sums: &mut [f64]) {
        for roots in self.roots.chunks(TREES_AT_ONCE) {
            let start: [NodeRef; TREES_AT_ONCE] =
                std::array::from_fn(|tree| roots.get(tree).copied().unwrap_or(!0));
            for (row, sum) in sums[..rows.count].iter_mut().enumerate() {
                let mut cursors = start;
                while cursors.iter().fold(!0, |all, cursor| all & cursor) >= 0 {
                    for cursor in &mut cursors {
                        *cursor = self.descend(*cursor, rows, row);
                    }
                }
                for cursor in &cursors[..roots.len()] {
                    *sum += self.leaf_value(!cursor as usize, rows, row);
                }
            }
        }
    }

    /// One step down. A tree that has reached its leaf tests node 0 in vain, and stays.
    #[inline(always)]
    fn descend(&self, cursor: NodeRef, rows: &Rows, row: usize) -> NodeRef {
        let node = &self.nodes[cursor.max(0) as usize];
        let rank = rows.ranks[node.scale as usize * rows.count + row];
        let is_exception = (rank == node.exceptions[0]) | (rank == node.exceptions[1]);
        let word = self.sets[(node.set[0] + rank / 64).min(node.set[1]) as usize];
        let passes = ((rank > node.cut) ^ is_exception) | (word >> (rank % 64) & 1 == 1);
        select_unpredictable(cursor < 0, cursor, node.children[usize::from(passes)])
    }

    fn leaf_value(&self, leaf: usize, rows: &Rows, row: usize) -> f64 {
        let linear = self.linear_leaves.get(leaf).and_then(Option::as_ref);
        let value =
            linear.and_then(|linear| linear.value(|feature| rows.matrix.column(feature)[row]));
        value.unwrap_or(self.leaf_values[leaf])
    }
}
