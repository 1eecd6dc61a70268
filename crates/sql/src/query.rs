//! A parsed query, and the binding of its parameters.

use std::collections::BTreeSet;
use std::ops::ControlFlow;

use datafusion::execution::SessionStateDefaults;
use datafusion::sql::parser::{DFParser, Statement};
use datafusion::sql::resolve::resolve_table_references;
use datafusion::sql::sqlparser::ast::{self, Expr, VisitMut};
use datafusion::sql::sqlparser::dialect::GenericDialect;
use datafusion::sql::sqlparser::parser::Parser;
use skewless_core::{Error, Result, Value, format};

use crate::errors::from_datafusion;
use crate::{QueryText, Values};

#[derive(Clone)]
pub struct Query {
    statement: ast::Statement,
    text: QueryText,
}

impl Query {
    pub fn parse(text: &str) -> Result<Query> {
        let mut statements = DFParser::parse_sql(text).map_err(from_datafusion)?;
        match (statements.pop_front(), statements.is_empty()) {
            (Some(Statement::Statement(statement)), true)
                if matches!(*statement, ast::Statement::Query(_)) =>
            {
                Ok(Query { statement: *statement, text: QueryText::new(text, None)? })
            }
            _ => Err(Error::definition("the SQL must be one query, such as a SELECT")),
        }
    }

    /// The names of the tables and files that it reads.
    pub fn relations(&self) -> Result<BTreeSet<String>> {
        let statement = Statement::Statement(self.statement.clone().into());
        let (read, _) = resolve_table_references(&statement, false).map_err(from_datafusion)?;
        let functions = SessionStateDefaults::default_table_functions();
        let is_function = |name: &String| {
            functions.iter().any(|function| function.name().eq_ignore_ascii_case(name))
        };
        Ok(read.iter().map(ToString::to_string).filter(|name| !is_function(name)).collect())
    }

    pub(crate) fn text(&self) -> &QueryText {
        &self.text
    }

    /// Values go into the syntax tree as literals, which nothing parses again.
    pub(crate) fn bind(&self, values: &Values) -> Statement {
        let mut statement = self.statement.clone();
        rewrite(&mut statement, values);
        Statement::Statement(statement.into())
    }
}

pub(crate) fn rewrite(tree: &mut impl VisitMut, values: &Values) {
    let _ = ast::visit_expressions_mut(tree, |expression| {
        match expression {
            Expr::Value(ast::ValueWithSpan { value: ast::Value::Placeholder(name), .. }) => {
                if let Some(value) = name.strip_prefix('$').and_then(|name| values.get(name)) {
                    *expression = literal(value.get(0));
                }
            }
            // `x IN ($list)` asks about the list's items.
            Expr::InList { list, .. } => {
                if let [Expr::Array(items)] = &list[..] {
                    *list = items.elem.clone();
                }
            }
            // SQL gives it syntax of its own, which would bypass the transform of that name.
            Expr::Trim { expr, trim_where: None, trim_what: None, trim_characters: None } => {
                *expression = around("\"trim\"(x)", (**expr).clone());
            }
            _ => {}
        }
        ControlFlow::<()>::Continue(())
    });
}

fn literal(value: Value<'_>) -> Expr {
    let text = || Expr::value(ast::Value::SingleQuotedString(format::text(value)));
    match value {
        Value::Null => Expr::value(ast::Value::Null),
        Value::Bool(x) => Expr::value(ast::Value::Boolean(x)),
        Value::Int(x) => Expr::value(ast::Value::Number(x.to_string(), false)),
        Value::Float(_) => around("CAST(x AS DOUBLE)", text()),
        Value::String(_) => text(),
        Value::Timestamp(_) => {
            around("arrow_cast(x, 'Timestamp(Microsecond, Some(\"UTC\"))')", text())
        }
        Value::List(list) => {
            Expr::Array(ast::Array { elem: list.iter().map(literal).collect(), named: false })
        }
    }
}

/// The template's expression, with `inner` in the place of its `x`.
fn around(template: &'static str, inner: Expr) -> Expr {
    let parsed = Parser::new(&GenericDialect)
        .try_with_sql(template)
        .and_then(|mut parser| parser.parse_expr());
    let mut outer = parsed.expect("the templates are valid");
    let _ = ast::visit_expressions_mut(&mut outer, |expression| match expression {
        Expr::Identifier(_) => {
            *expression = inner.clone();
            ControlFlow::Break(())
        }
        _ => ControlFlow::Continue(()),
    });
    outer
}
