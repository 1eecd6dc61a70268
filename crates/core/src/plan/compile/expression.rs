//! SQL scalar expressions, parsed into the few forms that `derive` and `where` take.

use std::collections::BTreeSet;

use sqlparser::ast::{
    self, BinaryOperator, FunctionArg, FunctionArgExpr, FunctionArguments, UnaryOperator,
};
use sqlparser::dialect::GenericDialect;
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Token, Tokenizer};

use crate::plan::{Comparison, Op};
use crate::{Column, Error, Kind, Result, Type, Value, convert, format};

const MOST_TOKENS: usize = 2_000;
pub(super) const DEEPEST: usize = 200;

#[derive(Debug)]
pub(super) enum Expression {
    /// The literal `null`, which takes the type that its place needs.
    Null,
    Literal(Column),
    Name(String),
    Operator(Op, Vec<Expression>),
    Call(String, Vec<Expression>),
}

impl Expression {
    /// The names that it mentions.
    pub fn names(&self) -> BTreeSet<String> {
        match self {
            Expression::Null | Expression::Literal(_) => BTreeSet::new(),
            Expression::Name(name) => BTreeSet::from([name.clone()]),
            Expression::Operator(_, args) | Expression::Call(_, args) => {
                args.iter().flat_map(Expression::names).collect()
            }
        }
    }
}

pub(super) fn parse(text: &str) -> Result<Expression> {
    let invalid = |why: &str| {
        // Positions within the expression would read as positions in the file.
        let why = why.split(" at Line:").next().unwrap_or(why);
        Error::definition(format!("can't read `{}`: {why}", format::excerpt(text))).hint(SYNTAX)
    };
    let explain = |error| match error {
        ParserError::ParserError(why) | ParserError::TokenizerError(why) => invalid(&why),
        ParserError::RecursionLimitExceeded => invalid("it is nested too deeply"),
    };
    let mut tokens = Tokenizer::new(&GenericDialect, text)
        .tokenize()
        .map_err(|error| invalid(&error.message))?;
    tokens.retain(|token| !matches!(token, Token::Whitespace(_)));
    if tokens.len() > MOST_TOKENS {
        return Err(invalid(&format!("it has more than {MOST_TOKENS} parts")));
    }
    unreserve(&mut tokens);
    let mut parser = Parser::new(&GenericDialect).with_tokens(tokens);
    let tree = parser.parse_expr().map_err(explain)?;
    match parser.peek_token().token {
        Token::EOF => lower(&tree, 0),
        Token::Word(word) => Err(invalid(&format!("didn't expect `{}`", word.value))),
        token => Err(invalid(&format!("didn't expect `{token}`"))),
    }
}

const SYNTAX: &str = "an expression has names, literals, calls, + - * /, comparisons, and, or, not, is [not] null and coalesce";

/// Makes plain names of SQL's other keywords: `user`, `date` and `order` are everyday columns.
fn unreserve(tokens: &mut [Token]) {
    use Keyword::{AND, FALSE, IS, NOT, NULL, OR, TRUE};
    let mut after_dot = false;
    for token in tokens {
        if let Token::Word(word) = token
            && (after_dot || !matches!(word.keyword, AND | OR | NOT | IS | NULL | TRUE | FALSE))
        {
            word.keyword = Keyword::NoKeyword;
            word.quote_style = Some('"');
        }
        after_dot = *token == Token::Period;
    }
}

fn lower(tree: &ast::Expr, depth: usize) -> Result<Expression> {
    if depth > DEEPEST {
        return Err(Error::definition(format!("an expression is nested more than {DEEPEST} deep")));
    }
    let unsupported = || {
        Error::definition(format!("`{}` is not supported", format::excerpt(&tree.to_string())))
            .hint(SYNTAX)
    };
    let all = |args: &[&ast::Expr]| {
        args.iter().map(|arg| lower(arg, depth + 1)).collect::<Result<Vec<_>>>()
    };
    let operator = |op, args: &[&ast::Expr]| Ok(Expression::Operator(op, all(args)?));
    match tree {
        ast::Expr::Nested(inner) => lower(inner, depth + 1),
        ast::Expr::Identifier(name) => Ok(Expression::Name(name.value.clone())),
        ast::Expr::CompoundIdentifier(parts) => Ok(Expression::Name(
            parts.iter().map(|part| part.value.as_str()).collect::<Vec<_>>().join("."),
        )),
        ast::Expr::Value(value) => match &value.value {
            ast::Value::Null => Ok(Expression::Null),
            ast::Value::Boolean(x) => {
                Ok(Expression::Literal(Column::of(Type::Bool, [Value::Bool(*x)])))
            }
            ast::Value::SingleQuotedString(x) => {
                Ok(Expression::Literal(Column::of(Type::String, [Value::String(x)])))
            }
            ast::Value::Number(digits, _) => number(digits),
            _ => Err(unsupported()),
        },
        ast::Expr::IsNull(arg) => operator(Op::IsNull, &[arg]),
        ast::Expr::IsNotNull(arg) => {
            Ok(Expression::Operator(Op::Not, vec![operator(Op::IsNull, &[arg])?]))
        }
        ast::Expr::UnaryOp { op: UnaryOperator::Not, expr } => operator(Op::Not, &[expr]),
        ast::Expr::UnaryOp { op: UnaryOperator::Plus, expr } => lower(expr, depth + 1),
        ast::Expr::UnaryOp { op: UnaryOperator::Minus, expr } => match &**expr {
            // The least int has no positive twin to negate.
            ast::Expr::Value(ast::ValueWithSpan {
                value: ast::Value::Number(digits, _), ..
            }) => number(&format!("-{digits}")),
            _ => operator(Op::Negate, &[expr]),
        },
        ast::Expr::BinaryOp { left, op, right } => {
            operator(binary(op).ok_or_else(unsupported)?, &[left, right])
        }
        ast::Expr::Function(call) => {
            let args = arguments(call).ok_or_else(unsupported)?;
            match call.name.0.as_slice() {
                [ast::ObjectNamePart::Identifier(name)]
                    if name.value.eq_ignore_ascii_case("coalesce") =>
                {
                    operator(Op::Coalesce, &args)
                }
                [ast::ObjectNamePart::Identifier(name)] => {
                    Ok(Expression::Call(name.value.clone(), all(&args)?))
                }
                _ => Err(unsupported()),
            }
        }
        _ => Err(unsupported()),
    }
}

fn number(digits: &str) -> Result<Expression> {
    let mut column =
        Column::new(if digits.contains(['.', 'e', 'E']) { Type::Float } else { Type::Int });
    convert::push_text(&mut column, digits)
        .map_err(|error| error.bare().with_kind(Kind::Definition))?;
    Ok(Expression::Literal(column))
}

fn arguments(call: &ast::Function) -> Option<Vec<&ast::Expr>> {
    let (FunctionArguments::List(list), FunctionArguments::None) = (&call.args, &call.parameters)
    else {
        return None;
    };
    let plain = list.args.iter().map(|arg| match arg {
        FunctionArg::Unnamed(FunctionArgExpr::Expr(arg)) => Some(arg),
        _ => None,
    });
    plain.collect()
}

fn binary(op: &BinaryOperator) -> Option<Op> {
    Some(match op {
        BinaryOperator::Plus => Op::Add,
        BinaryOperator::Minus => Op::Subtract,
        BinaryOperator::Multiply => Op::Multiply,
        BinaryOperator::Divide => Op::Divide,
        BinaryOperator::And => Op::And,
        BinaryOperator::Or => Op::Or,
        BinaryOperator::Eq => Op::Compare(Comparison::Equal),
        BinaryOperator::NotEq => Op::Compare(Comparison::NotEqual),
        BinaryOperator::Lt => Op::Compare(Comparison::Less),
        BinaryOperator::LtEq => Op::Compare(Comparison::LessOrEqual),
        BinaryOperator::Gt => Op::Compare(Comparison::Greater),
        BinaryOperator::GtEq => Op::Compare(Comparison::GreaterOrEqual),
        _ => return None,
    })
}
