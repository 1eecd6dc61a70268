//! One operation of a plan.

use crate::Signature;

/// A column's place in the executor. A step's slot comes after those that it reads.
pub type Slot = usize;

#[derive(Clone, Debug)]
pub struct Step {
    pub op: Op,
    pub args: Vec<Slot>,
    pub out: Slot,
    /// The derived value that this is part of, for errors.
    pub owner: String,
    /// The function's name, or the operator's symbol.
    pub label: String,
}

/// The arguments of each operator are of one type.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Op {
    Add,
    Subtract,
    Multiply,
    Divide,
    Negate,
    Compare(Comparison),
    And,
    Or,
    Not,
    IsNull,
    Coalesce,
    /// An int to a float, or a list of them.
    Widen,
    Call {
        module: usize,
        function: usize,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

/// A WASM module, as much of it as planning needs. `Op::Call` indexes a list of these.
#[derive(Clone, Debug)]
pub struct Exports {
    pub module: String,
    /// A user's module has one. Its functions hide standard ones of the same name.
    pub hash: Option<String>,
    pub functions: Vec<Signature>,
}

/// Stored tables record expressions in these spellings, so they must not change.
pub(super) fn symbol(op: Op) -> &'static str {
    match op {
        Op::Add => "+",
        Op::Subtract | Op::Negate => "-",
        Op::Multiply => "*",
        Op::Divide => "/",
        Op::Compare(Comparison::Equal) => "=",
        Op::Compare(Comparison::NotEqual) => "<>",
        Op::Compare(Comparison::Less) => "<",
        Op::Compare(Comparison::LessOrEqual) => "<=",
        Op::Compare(Comparison::Greater) => ">",
        Op::Compare(Comparison::GreaterOrEqual) => ">=",
        Op::And => "and",
        Op::Or => "or",
        Op::Not => "not",
        Op::IsNull => "is null",
        Op::Coalesce => "coalesce",
        Op::Widen => "float",
        Op::Call { .. } => "call",
    }
}
