//! What a pattern means.

pub const IGNORE_CASE: u32 = 2;
pub const MULTILINE: u32 = 8;
pub const DOT_ALL: u32 = 16;
pub const UNICODE: u32 = 32;
pub const VERBOSE: u32 = 64;
pub const ASCII: u32 = 256;

pub struct Pattern {
    pub root: Node,
    /// Of each group, from group 1.
    pub names: Vec<Option<String>>,
}

#[derive(Debug)]
pub enum Refusal {
    /// Python refuses it too.
    Malformed(String),
    Unsupported(&'static str),
}

pub enum Node {
    Char(CharSet),
    Sequence(Vec<Node>),
    Either(Vec<Node>),
    Group(usize, Box<Node>),
    Repeat {
        node: Box<Node>,
        least: usize,
        most: Option<usize>,
        is_greedy: bool,
    },
    Anchor(Anchor),
    /// Looks ahead or behind, for any of some runs of characters.
    Look {
        runs: Vec<Vec<CharSet>>,
        is_behind: bool,
        is_negated: bool,
    },
}

#[derive(Clone, Copy, PartialEq)]
pub enum Anchor {
    Start,
    End,
    /// The end, or a line break that ends the text.
    LastLineEnd,
    LineStart,
    LineEnd,
    Boundary {
        is_negated: bool,
        is_ascii: bool,
    },
}

#[derive(Clone)]
pub struct CharSet {
    pub members: Vec<Member>,
    pub is_negated: bool,
    pub flags: u32,
}

#[derive(Clone, Copy)]
pub enum Member {
    Range(u32, u32),
    /// `d`, `s` or `w`, or in upper case for what is not.
    Class(char),
}

impl Node {
    pub fn may_be_empty(&self) -> bool {
        match self {
            Node::Char(_) => false,
            Node::Sequence(nodes) => nodes.iter().all(Node::may_be_empty),
            Node::Either(nodes) => nodes.iter().any(Node::may_be_empty),
            Node::Group(_, node) => node.may_be_empty(),
            Node::Repeat { node, least, .. } => *least == 0 || node.may_be_empty(),
            Node::Anchor(_) | Node::Look { .. } => true,
        }
    }

    /// Its parts, once counted repeats are written out.
    pub(super) fn size(&self) -> usize {
        match self {
            Node::Sequence(nodes) | Node::Either(nodes) => {
                nodes.iter().map(Node::size).fold(1, usize::saturating_add)
            }
            Node::Group(_, node) => node.size(),
            Node::Repeat { node, least, most, .. } => {
                node.size().saturating_mul(most.unwrap_or(*least).saturating_add(1))
            }
            _ => 1,
        }
    }

    /// The runs of characters that it matches, if it is no more than a few of those.
    pub(super) fn runs(&self) -> Option<Vec<Vec<CharSet>>> {
        let joined = |nodes: &mut dyn Iterator<Item = &Node>| {
            let mut runs = vec![Vec::new()];
            for node in nodes {
                let ends = node.runs()?;
                let each = |run: &Vec<_>| {
                    ends.iter().map(|end| [&run[..], end].concat()).collect::<Vec<_>>()
                };
                runs = runs.iter().flat_map(each).collect();
                (runs.len() <= 256 && runs[0].len() <= 256).then_some(())?;
            }
            Some(runs)
        };
        match self {
            Node::Char(set) => Some(vec![vec![set.clone()]]),
            Node::Sequence(nodes) => joined(&mut nodes.iter()),
            Node::Either(nodes) => {
                Some(nodes.iter().map(Node::runs).collect::<Option<Vec<_>>>()?.concat())
            }
            Node::Repeat { node, least, most, .. } if Some(*least) == *most && *least <= 256 => {
                joined(&mut std::iter::repeat_n(&**node, *least))
            }
            _ => None,
        }
    }
}
