//! One operation of a plan.

use crate::{Signature, Type, Value};

/// A column's place in the executor. A step's slot comes after those that it reads.
pub type Slot = usize;

#[derive(Clone, Debug)]
pub struct Step {
    pub op: Op,
    pub args: Vec<Slot>,
    /// It can fail only the rows in which this is true. Nothing reads its result for the others.
    pub guard: Option<Slot>,
    pub out: Slot,
    /// The derived value that this is part of, for errors.
    pub owner: String,
    /// The function's name, or the operator's symbol.
    pub label: String,
}

/// What a branch asks of a value before it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Test {
    True,
    NotTrue,
    NotFalse,
    Null,
}

impl Test {
    #[inline]
    pub fn passes(self, value: Value<'_>) -> bool {
        match self {
            Test::True => matches!(value, Value::Bool(true)),
            Test::NotTrue => !matches!(value, Value::Bool(true)),
            Test::NotFalse => !matches!(value, Value::Bool(false)),
            Test::Null => value.is_null(),
        }
    }
}

/// The arguments of an operator are of one type, unless it says otherwise.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Op {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Negate,
    Compare(Comparison),
    IsDistinct,
    /// Whether the first argument equals any of the others.
    In,
    Greatest,
    Least,
    And,
    Or,
    Not,
    IsNull,
    Coalesce,
    /// An int to a float, or a list of them.
    Widen,
    /// To the type of its slot.
    Cast {
        is_tried: bool,
    },
    /// Bools and their results in turn, and last the result if none is true.
    Case,
    /// A side that is written to give `''` takes null for that.
    Concat {
        takes_null: [bool; 2],
    },
    List,
    /// Of a timestamp and an int.
    AddMonths,
    AddMicros,
    /// From one timestamp to another.
    MicrosBetween,
    /// Whether its first argument passes, and any second is true: a step's `guard`.
    Guard(Test),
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

impl Op {
    /// Stored tables record expressions in these spellings, so they must not change.
    pub(super) fn symbol(self) -> &'static str {
        match self {
            Op::Add => "+",
            Op::Subtract | Op::Negate => "-",
            Op::Multiply => "*",
            Op::Divide => "/",
            Op::Remainder => "%",
            Op::Compare(Comparison::Equal) => "=",
            Op::Compare(Comparison::NotEqual) => "<>",
            Op::Compare(Comparison::Less) => "<",
            Op::Compare(Comparison::LessOrEqual) => "<=",
            Op::Compare(Comparison::Greater) => ">",
            Op::Compare(Comparison::GreaterOrEqual) => ">=",
            Op::IsDistinct => "is distinct from",
            Op::In => "in",
            Op::Greatest => "greatest",
            Op::Least => "least",
            Op::And => "and",
            Op::Or => "or",
            Op::Not => "not",
            Op::IsNull => "is null",
            Op::Coalesce => "coalesce",
            Op::Widen => "float",
            Op::Cast { is_tried: false } => "cast",
            Op::Cast { is_tried: true } => "try_cast",
            Op::Case => "case",
            Op::Concat { takes_null: [false, false] } => "||",
            Op::Concat { takes_null: [true, false] } => "?||",
            Op::Concat { takes_null: [false, true] } => "||?",
            Op::Concat { takes_null: [true, true] } => "?||?",
            Op::List => "[]",
            Op::AddMonths => "+ months",
            Op::AddMicros => "+ microseconds",
            Op::MicrosBetween => "microseconds_between",
            Op::Guard(_) => "guard",
            Op::Call { .. } => "call",
        }
    }

    /// Whether some arguments make it an error, where it gives a `ty`.
    pub(super) fn may_fail(self, ty: Type) -> bool {
        match self {
            Op::Add | Op::Subtract | Op::Multiply | Op::Negate => ty == Type::Int,
            Op::Cast { is_tried } => !is_tried,
            _ => matches!(self, Op::AddMonths | Op::AddMicros | Op::Call { .. }),
        }
    }
}

/// How tightly an operator binds.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Precedence {
    None,
    Or,
    And,
    Not,
    Is,
    Comparison,
    /// `in`, `between` and `like`.
    Membership,
    Concat,
    Sum,
    Product,
    Power,
    Sign,
    Atom,
}

impl Precedence {
    /// Of the operator with this [symbol](Op::symbol), if it stands between two values.
    pub fn of_infix(symbol: &str) -> Option<Precedence> {
        Some(match symbol.trim_matches('?') {
            "or" => Precedence::Or,
            "and" => Precedence::And,
            "is distinct from" => Precedence::Is,
            "=" | "<>" | "<" | "<=" | ">" | ">=" => Precedence::Comparison,
            "like" | "ilike" => Precedence::Membership,
            "||" => Precedence::Concat,
            "+" | "-" => Precedence::Sum,
            "*" | "/" | "%" => Precedence::Product,
            _ => return None,
        })
    }
}
