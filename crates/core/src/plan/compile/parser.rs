//! Reads an expression, with DuckDB's precedence.
//!
//! A word is a keyword only where a name can't stand, since `end`, `user` and `date` are everyday
//! columns. sqlparser reserves them, and binds `||` and `is distinct from` otherwise than DuckDB.

use sqlparser::tokenizer::Token;

use super::expression::{DEEPEST, Expression, Form};
use super::intervals::Interval;
use super::tokens::Tokens;
use crate::plan::{Comparison, Op, Precedence};
use crate::{Column, Error, Kind, Result, Type, Value, convert};

/// Brackets, calls and the like, inside one another.
const MOST_LEVELS: usize = 100;

pub(super) fn parse(text: &str) -> Result<Expression> {
    let mut parser = Parser { tokens: Tokens::new(text)?, levels: 0 };
    let tree = parser.expression()?;
    match parser.tokens.peek(0) {
        Token::EOF => Ok(tree),
        _ => Err(parser.tokens.lacks("an operator")),
    }
}

struct Parser<'t> {
    tokens: Tokens<'t>,
    levels: usize,
}

fn operator<const N: usize>(op: Op, args: [Expression; N]) -> Expression {
    Expression::apply(Form::Operator(op), args.into())
}

fn standard<const N: usize>(name: &'static str, args: [Expression; N]) -> Expression {
    Expression::apply(Form::Standard(name), args.into())
}

fn midnight_of(time: Expression) -> Expression {
    standard("date_trunc", [Expression::text("day"), time])
}

fn negated_if(is_negated: bool, tree: Expression) -> Expression {
    if is_negated { operator(Op::Not, [tree]) } else { tree }
}

impl Parser<'_> {
    fn expression(&mut self) -> Result<Expression> {
        self.tighter_than(Precedence::None)
    }

    fn tighter_than(&mut self, outer: Precedence) -> Result<Expression> {
        self.levels += 1;
        if self.levels > MOST_LEVELS {
            return Err(self.tokens.invalid("it is nested too deeply"));
        }
        let mut tree = self.operand()?;
        while let Some(own) = self.next_precedence().filter(|own| *own > outer) {
            tree = self.continued(tree, own)?;
            if tree.depth() > DEEPEST {
                return Err(self.tokens.invalid(&format!("it is nested more than {DEEPEST} deep")));
            }
        }
        self.levels -= 1;
        Ok(tree)
    }

    fn next_precedence(&self) -> Option<Precedence> {
        match (self.tokens.peek(0), self.tokens.word(0).as_deref()) {
            (Token::DoubleColon | Token::LBracket, _) => Some(Precedence::Atom),
            (_, Some("is")) => Some(Precedence::Is),
            (_, Some("not" | "in" | "between" | "like" | "ilike")) => Some(Precedence::Membership),
            _ => self.next_binary().map(|(_, precedence)| precedence),
        }
    }

    fn next_binary(&self) -> Option<(Form, Precedence)> {
        let op = match (self.tokens.peek(0), self.tokens.word(0).as_deref()) {
            (Token::StringConcat, _) => return Some((Form::Concat, Precedence::Concat)),
            (Token::Caret, _) => return Some((Form::Standard("pow"), Precedence::Power)),
            (_, Some("or")) => Op::Or,
            (_, Some("and")) => Op::And,
            (Token::Eq | Token::DoubleEq, _) => Op::Compare(Comparison::Equal),
            (Token::Neq, _) => Op::Compare(Comparison::NotEqual),
            (Token::Lt, _) => Op::Compare(Comparison::Less),
            (Token::LtEq, _) => Op::Compare(Comparison::LessOrEqual),
            (Token::Gt, _) => Op::Compare(Comparison::Greater),
            (Token::GtEq, _) => Op::Compare(Comparison::GreaterOrEqual),
            (Token::Plus, _) => Op::Add,
            (Token::Minus, _) => Op::Subtract,
            (Token::Mul, _) => Op::Multiply,
            (Token::Div, _) => Op::Divide,
            (Token::Mod, _) => Op::Remainder,
            _ => return None,
        };
        Some((Form::Operator(op), Precedence::of_infix(op.symbol())?))
    }

    /// What the next operator makes of `left`.
    fn continued(&mut self, left: Expression, own: Precedence) -> Result<Expression> {
        if let Some((form, _)) = self.next_binary() {
            self.tokens.take();
            return Ok(Expression::apply(form, vec![left, self.tighter_than(own)?]));
        }
        if self.tokens.skip(&Token::DoubleColon) {
            return self.cast(left, false);
        }
        if self.tokens.skip(&Token::LBracket) {
            return self.subscript(left);
        }
        let is = self.tokens.skip_words("is");
        let is_negated = self.tokens.skip_words("not");
        let tree = if is { self.after_is(left)? } else { self.membership(left)? };
        Ok(negated_if(is_negated, tree))
    }

    fn after_is(&mut self, left: Expression) -> Result<Expression> {
        if self.tokens.skip_words("null") {
            Ok(operator(Op::IsNull, [left]))
        } else if self.tokens.skip_words("distinct from") {
            Ok(operator(Op::IsDistinct, [left, self.tighter_than(Precedence::Is)?]))
        } else if let Some("true" | "false") = self.tokens.word(0).as_deref() {
            Ok(negated_if(true, operator(Op::IsDistinct, [left, self.operand()?])))
        } else {
            Err(self.tokens.lacks("`null`, `true`, `false` or `distinct from`"))
        }
    }

    fn membership(&mut self, left: Expression) -> Result<Expression> {
        let (mut args, own) = (vec![left], Precedence::Membership);
        let form = if self.tokens.skip_words("between") {
            args.push(self.tighter_than(own)?);
            self.tokens.expect_word("and")?;
            args.push(self.tighter_than(own)?);
            Form::Between
        } else if let Some(name) =
            ["like", "ilike"].into_iter().find(|it| self.tokens.skip_words(it))
        {
            args.push(self.tighter_than(own)?);
            if self.tokens.skip_words("escape") {
                args.push(self.tighter_than(own)?);
            }
            Form::Standard(name)
        } else if !self.tokens.skip_words("in") {
            return Err(self.tokens.lacks("`in`, `between` or `like`"));
        } else if self.tokens.skip(&Token::LParen) {
            args.push(self.expression()?);
            args.extend(self.rest_of_list(&Token::RParen)?);
            Form::Operator(Op::In)
        } else {
            args.insert(0, self.tighter_than(own)?);
            Form::Standard("contains")
        };
        Ok(Expression::apply(form, args))
    }

    fn subscript(&mut self, list: Expression) -> Result<Expression> {
        let bound = |parser: &mut Self, or_else| match parser.tokens.peek(0) {
            Token::Colon | Token::RBracket => Ok(Expression::int(or_else)),
            _ => parser.expression(),
        };
        if *self.tokens.peek(0) == Token::RBracket {
            return Err(self.tokens.lacks("an index"));
        }
        let first = bound(self, 1)?;
        let tree = match self.tokens.skip(&Token::Colon) {
            true => standard("list_slice", [list, first, bound(self, -1)?]),
            false => standard("list_extract", [list, first]),
        };
        self.tokens.expect(&Token::RBracket).map(|()| tree)
    }

    fn operand(&mut self) -> Result<Expression> {
        if let Some(tree) = self.keyword_operand()? {
            return Ok(tree);
        }
        let missing = self.tokens.lacks("a value");
        match self.tokens.take() {
            Token::Number(digits, _) => number(&digits),
            Token::SingleQuotedString(text) => Ok(Expression::text(&text)),
            Token::Plus => self.tighter_than(Precedence::Sign),
            Token::Minus => match (self.tokens.peek(0).clone(), self.tokens.peek(1)) {
                // The least int has no positive twin to negate.
                (Token::Number(digits, _), next) if *next != Token::DoubleColon => {
                    self.tokens.take();
                    number(&format!("-{digits}"))
                }
                _ => Ok(operator(Op::Negate, [self.tighter_than(Precedence::Sign)?])),
            },
            Token::LParen => {
                let inner = self.expression()?;
                self.tokens.expect(&Token::RParen).map(|()| inner)
            }
            Token::LBracket => {
                Ok(Expression::apply(Form::Operator(Op::List), self.list(&Token::RBracket)?))
            }
            Token::Word(word) if self.tokens.skip(&Token::LParen) => self.call(word.value),
            Token::Word(word) => {
                let mut name = word.value;
                while self.tokens.skip(&Token::Period) {
                    let missing = self.tokens.lacks("a name");
                    let Token::Word(part) = self.tokens.take() else { return Err(missing) };
                    name = format!("{name}.{}", part.value);
                }
                Ok(Expression::Name(name))
            }
            _ => Err(missing),
        }
    }

    fn keyword_operand(&mut self) -> Result<Option<Expression>> {
        let Some(word) = self.tokens.word(0) else { return Ok(None) };
        let is_keyword = match (&*word, self.tokens.peek(1)) {
            (_, Token::Period) => false,
            ("null" | "true" | "false" | "not", _) => true,
            ("case", next) => self.starts_case(next),
            ("interval", Token::Number(..)) => true,
            ("interval" | "timestamp" | "timestamptz" | "date", Token::SingleQuotedString(_)) => {
                true
            }
            _ => false,
        };
        if !is_keyword {
            return Ok(None);
        }
        self.tokens.take();
        Ok(Some(match &*word {
            "null" => Expression::Null,
            "true" | "false" => {
                Expression::Literal(Column::of(Type::Bool, [Value::Bool(word == "true")]))
            }
            "not" => operator(Op::Not, [self.tighter_than(Precedence::Not)?]),
            "case" => self.case()?,
            "interval" => self.interval()?,
            _ => {
                let time = Expression::apply(
                    Form::Cast { to: Type::Timestamp, is_tried: false },
                    vec![self.operand()?],
                );
                if word == "date" { midnight_of(time) } else { time }
            }
        }))
    }

    /// Whether the word `case` before this token is no column's name.
    fn starts_case(&self, next: &Token) -> bool {
        let goes_on =
            ["and", "or", "is", "in", "between", "like", "ilike", "then", "else", "end", "as"];
        let starts_value = match next {
            Token::Word(_) => self.tokens.word(1).is_none_or(|word| !goes_on.contains(&&*word)),
            Token::Number(..)
            | Token::SingleQuotedString(_)
            | Token::LParen
            | Token::LBracket
            | Token::Minus => true,
            _ => false,
        };
        starts_value && self.tokens.has_word("when")
    }

    fn case(&mut self) -> Result<Expression> {
        let (form, mut args) = match self.tokens.word(0).as_deref() {
            Some("when") => (Form::Case, Vec::new()),
            _ => (Form::CaseOf, vec![self.expression()?]),
        };
        self.tokens.expect_word("when")?;
        loop {
            args.push(self.expression()?);
            self.tokens.expect_word("then")?;
            args.push(self.expression()?);
            if !self.tokens.skip_words("when") {
                break;
            }
        }
        args.push(if self.tokens.skip_words("else") {
            self.expression()?
        } else {
            Expression::Null
        });
        self.tokens.expect_word("end").map(|()| Expression::apply(form, args))
    }

    /// `'2 days'`, `'2' day` or `2 day`.
    fn interval(&mut self) -> Result<Expression> {
        let mut text = match self.tokens.take() {
            Token::SingleQuotedString(text) => text,
            number => number.to_string(),
        };
        if self.next_unit().is_some() {
            text = format!("{text} {}", self.tokens.take());
        }
        let interval = Interval::parse(&text).ok_or_else(|| {
            let error = self.tokens.invalid(&format!("`{text}` is not an interval"));
            error.hint("write one like interval '90 minutes' or interval '1 month'")
        })?;
        Ok(Expression::apply(Form::Interval(interval), vec![Expression::int(1)]))
    }

    fn next_unit(&self) -> Option<Interval> {
        Interval::unit(&self.tokens.word(0)?)
    }

    /// From after the opening bracket.
    fn call(&mut self, name: String) -> Result<Expression> {
        let word = name.to_lowercase();
        if word == "extract" && self.tokens.word(1).is_some_and(|next| next == "from") {
            return self.extract();
        }
        if self.tokens.skip(&Token::RParen) {
            return Ok(Expression::apply(Form::Call(name), Vec::new()));
        }
        let first = self.expression()?;
        if matches!(&*word, "cast" | "try_cast") && self.tokens.skip_words("as") {
            let tree = self.cast(first, word == "try_cast")?;
            return self.tokens.expect(&Token::RParen).map(|()| tree);
        }
        let args: Vec<_> = [first].into_iter().chain(self.rest_of_list(&Token::RParen)?).collect();
        let form = match (&*word, self.next_unit()) {
            ("coalesce", _) => Form::Operator(Op::Coalesce),
            ("interval", Some(unit)) if args.len() == 1 => {
                self.tokens.take();
                Form::Interval(unit)
            }
            _ => Form::Call(name),
        };
        Ok(Expression::apply(form, args))
    }

    fn extract(&mut self) -> Result<Expression> {
        let fields = ["year", "month", "day", "hour", "minute", "epoch"];
        let field = fields.into_iter().find(|field| self.tokens.skip_words(field));
        let field = field.or_else(|| self.tokens.skip_words("isodow").then_some("day_of_week"));
        let field =
            field.ok_or_else(|| self.tokens.lacks(&format!("{} or isodow", fields.join(", "))))?;
        self.tokens.take();
        let tree = standard(field, [self.expression()?]);
        self.tokens.expect(&Token::RParen).map(|()| tree)
    }

    fn list(&mut self, close: &Token) -> Result<Vec<Expression>> {
        if self.tokens.skip(close) {
            return Ok(Vec::new());
        }
        Ok([self.expression()?].into_iter().chain(self.rest_of_list(close)?).collect())
    }

    /// The items after the first.
    fn rest_of_list(&mut self, close: &Token) -> Result<Vec<Expression>> {
        let mut items = Vec::new();
        while self.tokens.skip(&Token::Comma) && self.tokens.peek(0) != close {
            items.push(self.expression()?);
        }
        self.tokens.expect(close).map(|()| items)
    }

    /// From the type's name on.
    fn cast(&mut self, value: Expression, is_tried: bool) -> Result<Expression> {
        let name = self.tokens.word(0).unwrap_or_default();
        let mut to = match &*name {
            "bool" | "boolean" => Type::Bool,
            "int" | "integer" | "bigint" | "smallint" | "tinyint" | "long" | "int2" | "int4"
            | "int8" | "int32" | "int64" => Type::Int,
            "float" | "double" | "real" | "float4" | "float8" | "float64" | "decimal"
            | "numeric" => Type::Float,
            "string" | "varchar" | "text" | "char" => Type::String,
            "timestamp" | "timestamptz" | "datetime" | "date" => Type::Timestamp,
            _ => {
                let hint = format!("the types are {}", Type::ALL.map(Type::name).join(", "));
                return Err(self.tokens.lacks("a type").hint(hint));
            }
        };
        self.tokens.take();
        for words in ["precision", "with time zone", "without time zone"] {
            self.tokens.skip_words(words);
        }
        let sizes =
            self.tokens.skip(&Token::LParen).then(|| self.list(&Token::RParen)).transpose()?;
        if (self.tokens.peek(0), self.tokens.peek(1)) == (&Token::LBracket, &Token::RBracket) {
            to = to
                .list()
                .ok_or_else(|| self.tokens.invalid(&format!("no list holds {}", to.a())))?;
            self.tokens.take();
            self.tokens.take();
        }
        let cast = Expression::apply(Form::Cast { to, is_tried }, vec![value]);
        Ok(match (&*name, to) {
            ("date", _) => midnight_of(cast),
            ("decimal" | "numeric", Type::Float) => {
                let places = |sizes: Vec<_>| sizes.into_iter().nth(1).unwrap_or(Expression::int(0));
                standard("round", [cast, sizes.map_or(Expression::int(3), places)])
            }
            _ => cast,
        })
    }
}

fn number(digits: &str) -> Result<Expression> {
    let mut column =
        Column::new(if digits.contains(['.', 'e', 'E']) { Type::Float } else { Type::Int });
    convert::push_text(&mut column, digits)
        .map_err(|error: Error| error.bare().with_kind(Kind::Definition))?;
    Ok(Expression::Literal(column))
}
