//! Compiles a table's windows. One with an expression or a `where` reads a stored column of its own,
//! so that it costs no more to read than any other.

use super::builder::Builder;
use super::expression::{Expression, Form};
use super::parser;
use crate::plan::{Aggregate, Shape, StoredColumn, Window};
use crate::{Column, Error, Result, Type, Value, defs, format};

/// The greatest `limit` of a list, and `rows` of any window.
const MOST_ROWS: usize = 100_000;
/// Exact sums have room for weights that are this many halvings apart.
const MOST_HALF_LIVES: i64 = 1_000;

pub(super) struct WindowCompiler<'b, 'a> {
    pub name: &'b str,
    pub defined: &'b defs::Window,
    pub builder: &'b mut Builder<'a>,
    pub shape: &'b mut Shape,
}

impl<'b> WindowCompiler<'b, '_> {
    /// The window, and the type of its result.
    pub fn compile(mut self) -> Result<(Window, Type)> {
        let (name, defined) = (self.name, self.defined);
        if self.builder.names.contains_key(name) {
            let message = format!("`{name}` has two meanings, a column and a window");
            return Err(self
                .builder
                .subject
                .refuse(&self.path(), message)
                .hint("rename one of them"));
        }
        let (function, text, window) = settings(defined).map_err(|error| self.blame(error))?;
        let counts_rows = window.aggregate == Aggregate::Count && text == "*";
        let column = match (self.shape.column(text), &defined.filter) {
            (None, None) if counts_rows && window.half_life.is_none() => None,
            (Some(column), None) => Some(column),
            _ => Some(self.store((!counts_rows).then_some(text))?),
        };
        let tells_nulls = defined.filter.is_some() && (window.rows.is_some() || defined.keep_nulls);
        let filter = tells_nulls.then(|| self.store(None)).transpose()?;
        let ty = column.map_or(Type::Int, |column| self.shape.columns[column].ty);
        let result = result_type(&window, ty).ok_or_else(|| {
            let text = format::excerpt(text);
            self.blame(Error::definition(format!(
                "`{function}` can't take `{text}`, which is {}",
                ty.a()
            )))
        })?;
        Ok((Window { column, filter, ..window }, result))
    }

    /// The column that has a value, or else `true`, in the rows that the window's `where` takes.
    fn store(&mut self, text: Option<&str>) -> Result<usize> {
        let mut tree = match text {
            Some(text) => self.value(text).map_err(|error| self.blame(error))?,
            None => Expression::Literal(Column::of(Type::Bool, [Value::Bool(true)])),
        };
        if let Some(filter) = &self.defined.filter {
            let filter = parser::parse(filter).map_err(|error| self.blame(error))?;
            tree = Expression::apply(Form::Case, vec![filter, tree, Expression::Null]);
        }
        let mut grown = self.builder.clone();
        let slot = grown.define_as(self.name, &tree, &self.path())?;
        let column = StoredColumn::of_windows(grown.draft.ty(slot), grown.draft.recipe(slot));
        let mut names = self.builder.draft.plan.derived.remove(self.name).unwrap_or_default();
        let index = self.shape.column(&column.name).unwrap_or_else(|| {
            grown.draft.feature(&column.name, slot, false);
            *self.builder = grown;
            self.shape.columns.push(column);
            self.shape.columns.len() - 1
        });
        names.extend(tree.names());
        self.builder.draft.plan.derived.insert(self.name.to_owned(), names);
        Ok(index)
    }

    /// A column's name needs no quotes here.
    fn value(&self, text: &str) -> Result<Expression> {
        let known = || self.builder.names.keys().map(String::as_str);
        if known().any(|name| name == text) {
            return Ok(Expression::Name(text.to_owned()));
        }
        match parser::parse(text) {
            Ok(Expression::Name(name)) if !known().any(|known| known == name) => {
                let error = Error::definition(format!("there is no column `{name}`"));
                Err(error
                    .hint(format!("the columns are {}", format::names(known())))
                    .suggest(&name, known()))
            }
            Err(error) if text == "*" => Err(error.hint("only `count` takes \"*\"")),
            parsed => parsed,
        }
    }

    fn path(&self) -> [&'b str; 2] {
        ["windows", self.defined.one_of.as_deref().unwrap_or(self.name)]
    }

    fn blame(&self, error: Error) -> Error {
        let subject = &self.builder.subject;
        error
            .context(format!("{}, window `{}`", subject.name, self.name))
            .at((subject.locate)(&self.path()))
    }
}

/// The function's name and value, and the window but for its columns.
fn settings(defined: &defs::Window) -> Result<(&'static str, &str, Window)> {
    let Some((function, text)) = defined.function() else {
        let all = format::names(defined.functions().map(|(name, _)| name));
        return Err(Error::definition("a window has exactly one function")
            .hint(format!("the functions are {all}")));
    };
    let aggregate = match function {
        "count" => Aggregate::Count,
        "sum" => Aggregate::Sum,
        "avg" => Aggregate::Avg,
        "min" => Aggregate::Min,
        "max" => Aggregate::Max,
        "stddev" => Aggregate::Stddev,
        "first" => Aggregate::First,
        "last" => Aggregate::Last,
        "list" => Aggregate::List { limit: defined.limit, keeps_nulls: defined.keep_nulls },
        "distinct" => Aggregate::Distinct,
        "mode" => Aggregate::Mode,
        _ => Aggregate::Quantile { q: defined.q.unwrap_or_default() },
    };
    let Some(over) = defined.over() else {
        let error = Error::definition("a window needs `over` or `rows`");
        return Err(error.hint("write over = \"7d\", over = \"all\" or rows = 10"));
    };
    let half_life = defined.half_life.map(|half_life| half_life.0);
    let is_out_of_range =
        |rows: Option<usize>| rows.is_some_and(|it| !(1..=MOST_ROWS).contains(&it));
    let (is_list, is_quantile) = (function == "list", function == "quantile");
    let faults = [
        (half_life == Some(0), "`half_life` can't be zero".into()),
        (over.longest() == 0, "`over` can't be zero".into()),
        (
            (defined.limit.is_some() && !is_list) || (defined.q.is_some() && !is_quantile),
            "`limit` goes with `list`, and `q` with `quantile`".into(),
        ),
        (defined.keep_nulls && !is_list, "`keep_nulls` goes with `list`".into()),
        (is_out_of_range(defined.limit), format!("`limit` must be from 1 to {MOST_ROWS}")),
        (is_out_of_range(defined.rows), format!("`rows` must be from 1 to {MOST_ROWS}")),
        (
            is_quantile && !matches!(defined.q, Some(0.0..=1.0)),
            "`quantile` needs `q`, from 0 to 1".into(),
        ),
        (
            half_life.is_some() && !matches!(function, "count" | "sum" | "avg"),
            "`half_life` goes with `count`, `sum` or `avg`".into(),
        ),
        (
            half_life.is_some_and(|it| over.longest() > it.saturating_mul(MOST_HALF_LIVES)),
            format!("`over` is at most {MOST_HALF_LIVES} times `half_life`, and can be left out"),
        ),
    ];
    if let Some((_, message)) = faults.into_iter().find(|(is_fault, _): &(bool, String)| *is_fault)
    {
        return Err(Error::definition(message));
    }
    let (offset, rows) = (defined.offset.0, defined.rows);
    Ok((
        function,
        text,
        Window { aggregate, column: None, filter: None, over, offset, rows, half_life },
    ))
}

/// `None` if its function can't take values of this type.
fn result_type(window: &Window, ty: Type) -> Option<Type> {
    let (is_numeric, is_single) = (ty.is_number() || ty == Type::Bool, ty.item().is_none());
    let whole = if window.half_life.is_some() { Type::Float } else { Type::Int };
    match window.aggregate {
        Aggregate::Count => Some(whole),
        Aggregate::Distinct => is_single.then_some(Type::Int),
        Aggregate::Sum => is_numeric.then_some(if ty == Type::Float { ty } else { whole }),
        Aggregate::Avg | Aggregate::Stddev | Aggregate::Quantile { .. } => {
            is_numeric.then_some(Type::Float)
        }
        Aggregate::Min | Aggregate::Max => (is_numeric || ty == Type::Timestamp).then_some(ty),
        Aggregate::First | Aggregate::Last => Some(ty),
        Aggregate::Mode => is_single.then_some(ty),
        Aggregate::List { .. } => ty.list(),
    }
}
