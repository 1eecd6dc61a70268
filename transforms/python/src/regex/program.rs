//! A pattern as steps.

use std::rc::Rc;

use skewless_compiler_abi::pattern::{Anchor, CharSet, Node, Pattern};

use super::sets::Set;

/// Each step that makes a choice has a number, by which its failures are remembered.
pub enum Step {
    Char(Rc<Set>),
    /// As many as there are, and then fewer.
    Run(Rc<Set>, usize),
    Fork {
        first: usize,
        second: usize,
        choice: usize,
    },
    Jump(usize),
    Mark(usize),
    Anchor(Anchor),
    Look {
        runs: Vec<Vec<Set>>,
        is_behind: bool,
        is_negated: bool,
    },
    Accept,
}

pub struct Program {
    pub source: &'static str,
    pub steps: Vec<Step>,
    pub choices: usize,
    pub names: Vec<Option<String>>,
    /// Whether a match can start with each byte, or at the end.
    pub starts: [bool; 257],
}

impl Program {
    pub fn new(source: &'static str, Pattern { root, names }: Pattern) -> Program {
        let mut program =
            Program { source, steps: Vec::new(), choices: 0, names, starts: [false; 257] };
        program.add(&root);
        program.steps.push(Step::Accept);
        program.find_starts();
        program
    }

    fn choice(&mut self) -> usize {
        self.choices += 1;
        self.choices - 1
    }

    /// Holds a place for a step that refers to a later one.
    fn hold(&mut self) -> usize {
        self.steps.push(Step::Accept);
        self.steps.len() - 1
    }

    /// Between the step after `at`, and the one that is added next.
    fn fork(&mut self, at: usize, prefers_near: bool) {
        let (near, far) = (at + 1, self.steps.len());
        let (first, second) = if prefers_near { (near, far) } else { (far, near) };
        self.steps[at] = Step::Fork { first, second, choice: self.choice() };
    }

    fn add(&mut self, node: &Node) {
        match node {
            Node::Char(set) => self.steps.push(Step::Char(Set::new(set).into())),
            Node::Sequence(nodes) => nodes.iter().for_each(|node| self.add(node)),
            Node::Either(nodes) => {
                let mut jumps = Vec::new();
                for node in &nodes[..nodes.len() - 1] {
                    let fork = self.hold();
                    self.add(node);
                    jumps.push(self.hold());
                    self.fork(fork, true);
                }
                self.add(&nodes[nodes.len() - 1]);
                let end = self.steps.len();
                jumps.into_iter().for_each(|at| self.steps[at] = Step::Jump(end));
            }
            Node::Group(number, node) => {
                self.steps.push(Step::Mark(number * 2));
                self.add(node);
                self.steps.push(Step::Mark(number * 2 + 1));
            }
            Node::Repeat { node, least, most, is_greedy } => {
                self.repeat(node, *least, *most, *is_greedy)
            }
            Node::Anchor(anchor) => self.steps.push(Step::Anchor(*anchor)),
            Node::Look { runs, is_behind, is_negated } => {
                let runs = runs
                    .iter()
                    .map(|run: &Vec<CharSet>| run.iter().map(Set::new).collect())
                    .collect();
                self.steps.push(Step::Look {
                    runs,
                    is_behind: *is_behind,
                    is_negated: *is_negated,
                });
            }
        }
    }

    fn repeat(&mut self, node: &Node, least: usize, most: Option<usize>, is_greedy: bool) {
        let set = if let Node::Char(set) = node { Some(Rc::new(Set::new(set))) } else { None };
        let once = |program: &mut Program| match &set {
            Some(set) => program.steps.push(Step::Char(set.clone())),
            None => program.add(node),
        };
        (0..least).for_each(|_| once(self));
        if let (Some(set), None, true) = (&set, most, is_greedy) {
            let run = Step::Run(set.clone(), self.choice());
            return self.steps.push(run);
        }
        let mut forks = Vec::new();
        for _ in least..most.unwrap_or(least + 1) {
            forks.push(self.hold());
            once(self);
        }
        if most.is_none() {
            self.steps.push(Step::Jump(forks[0]));
        }
        forks.into_iter().for_each(|at| self.fork(at, is_greedy));
    }

    fn find_starts(&mut self) {
        let (mut seen, mut open) = (vec![false; self.steps.len()], vec![0]);
        while let Some(at) = open.pop() {
            match &self.steps[at] {
                _ if std::mem::replace(&mut seen[at], true) => {}
                step @ (Step::Char(set) | Step::Run(set, _)) => {
                    self.starts.iter_mut().zip(set.ascii).for_each(|(start, has)| *start |= has);
                    self.starts[0xc0..256].fill(true);
                    open.extend(matches!(step, Step::Run(..)).then_some(at + 1));
                }
                Step::Fork { first, second, .. } => open.extend([first, second]),
                Step::Jump(to) => open.push(*to),
                Step::Accept => {
                    self.starts[..128].fill(true);
                    self.starts[0xc0..].fill(true);
                }
                _ => open.push(at + 1),
            }
        }
    }
}
