//! A SQL scalar expression, as a tree of the few forms that `derive` and `where` take.

use std::collections::BTreeSet;

use super::intervals::Interval;
use crate::plan::Op;
use crate::{Column, Type, Value};

pub(super) const DEEPEST: usize = 200;

#[derive(Debug)]
pub(super) enum Expression {
    /// The literal `null`, which takes the type that its place needs.
    Null,
    Literal(Column),
    Name(String),
    Apply {
        form: Form,
        args: Vec<Expression>,
        depth: usize,
    },
}

#[derive(Debug)]
pub(super) enum Form {
    Operator(Op),
    /// A function by its name, which a user's own hides.
    Call(String),
    /// The standard function that a piece of syntax stands for.
    Standard(&'static str),
    /// Conditions and their results in turn, and last the result if none holds.
    Case,
    /// The same after a first argument, with values that it may equal for conditions.
    CaseOf,
    Between,
    Concat,
    Cast {
        to: Type,
        is_tried: bool,
    },
    /// So many times its argument.
    Interval(Interval),
}

impl Expression {
    pub fn apply(form: Form, args: Vec<Expression>) -> Expression {
        let depth = 1 + args.iter().map(Expression::depth).max().unwrap_or(0);
        Expression::Apply { form, args, depth }
    }

    pub fn int(x: i64) -> Expression {
        Expression::Literal(Column::of(Type::Int, [Value::Int(x)]))
    }

    pub fn text(text: &str) -> Expression {
        Expression::Literal(Column::of(Type::String, [Value::String(text)]))
    }

    pub fn depth(&self) -> usize {
        if let Expression::Apply { depth, .. } = self { *depth } else { 0 }
    }

    /// The names that it mentions.
    pub fn names(&self) -> BTreeSet<String> {
        match self {
            Expression::Null | Expression::Literal(_) => BTreeSet::new(),
            Expression::Name(name) => BTreeSet::from([name.clone()]),
            Expression::Apply { args, .. } => args.iter().flat_map(Expression::names).collect(),
        }
    }

    /// Whether it is `''`, which is stored as null.
    pub fn is_empty_text(&self) -> bool {
        matches!(self, Expression::Literal(value) if value.ty() == Type::String && !value.valid()[0])
    }
}
