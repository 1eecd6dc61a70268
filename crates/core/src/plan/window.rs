//! Window definitions, checked against their table's columns.

use super::Shape;
use crate::{Error, Result, Type, defs, format};

/// The greatest `limit` of a `list` window.
const LONGEST_LIST: usize = 100_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Window {
    pub aggregate: Aggregate,
    /// `None` for `count = "*"`.
    pub column: Option<usize>,
    pub over: i64,
    pub offset: i64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Aggregate {
    Count,
    Sum,
    Avg,
    Min,
    Max,
    Stddev,
    Last,
    List { limit: Option<usize> },
    Distinct,
    Quantile { q: f64 },
}

impl Aggregate {
    /// Whether its result can be put together from those of parts of the window.
    pub fn merges(self) -> bool {
        use Aggregate::{Avg, Count, Max, Min, Stddev, Sum};
        matches!(self, Count | Sum | Avg | Min | Max | Stddev)
    }
}

impl Window {
    /// How far before `t` it looks.
    pub fn reach(&self) -> i64 {
        self.over + self.offset
    }

    /// The window, and the type of its result.
    pub(super) fn compile(defined: &defs::Window, shape: &Shape) -> Result<(Window, Type)> {
        let (function, aggregate, name) = function_of(defined)?;
        let refuse = |message: &str| Err(Error::definition(message));
        match (aggregate, defined.limit, defined.q) {
            _ if defined.over.0 == 0 => return refuse("`over` can't be zero"),
            (Aggregate::List { .. }, None | Some(1..=LONGEST_LIST), None)
            | (Aggregate::Quantile { .. }, None, Some(0.0..=1.0)) => {}
            (Aggregate::List { .. }, _, None) => {
                return refuse(&format!("`limit` must be from 1 to {LONGEST_LIST}"));
            }
            (Aggregate::Quantile { .. }, None, _) => {
                return refuse("`quantile` needs `q`, from 0 to 1");
            }
            (_, None, None) => {}
            _ => return refuse("`limit` goes with `list`, and `q` with `quantile`"),
        }
        let window =
            Window { aggregate, column: None, over: defined.over.0, offset: defined.offset.0 };
        if aggregate == Aggregate::Count && name == "*" {
            return Ok((window, Type::Int));
        }
        let column = shape.column(name).ok_or_else(|| {
            let known = || shape.columns.iter().map(|column| column.name.as_str());
            let error = Error::definition(format!("there is no column `{name}`"));
            error.hint(format!("the columns are {}", format::names(known()))).suggest(name, known())
        })?;
        let ty = shape.columns[column].ty;
        let numeric = ty.is_number() || ty == Type::Bool;
        let result = match aggregate {
            Aggregate::Count => Some(Type::Int),
            Aggregate::Distinct => ty.item().is_none().then_some(Type::Int),
            Aggregate::Sum => numeric.then_some(if ty == Type::Float { ty } else { Type::Int }),
            Aggregate::Avg | Aggregate::Stddev | Aggregate::Quantile { .. } => {
                numeric.then_some(Type::Float)
            }
            Aggregate::Min | Aggregate::Max => (numeric || ty == Type::Timestamp).then_some(ty),
            Aggregate::Last => Some(ty),
            Aggregate::List { .. } => ty.list(),
        };
        let result = result.ok_or_else(|| {
            Error::definition(format!("`{function}` can't take `{name}`, which is {}", ty.a()))
        })?;
        Ok((Window { column: Some(column), ..window }, result))
    }
}

fn function_of(window: &defs::Window) -> Result<(&'static str, Aggregate, &str)> {
    let functions = [
        ("count", Aggregate::Count, &window.count),
        ("sum", Aggregate::Sum, &window.sum),
        ("avg", Aggregate::Avg, &window.avg),
        ("min", Aggregate::Min, &window.min),
        ("max", Aggregate::Max, &window.max),
        ("stddev", Aggregate::Stddev, &window.stddev),
        ("last", Aggregate::Last, &window.last),
        ("list", Aggregate::List { limit: window.limit }, &window.list),
        ("distinct", Aggregate::Distinct, &window.distinct),
        ("quantile", Aggregate::Quantile { q: window.q.unwrap_or_default() }, &window.quantile),
    ];
    let mut given = functions
        .iter()
        .filter_map(|(name, aggregate, column)| Some((*name, *aggregate, column.as_deref()?)));
    match (given.next(), given.next()) {
        (Some(only), None) => Ok(only),
        _ => Err(Error::definition("a window has exactly one function").hint(format!(
            "the functions are {}",
            format::names(functions.map(|(name, ..)| name))
        ))),
    }
}

/// "avg(price) over 1h"
impl std::fmt::Display for defs::Window {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (function, column) =
            function_of(self).map_or(("window", ""), |(function, _, column)| (function, column));
        write!(f, "{function}({column}) over {}", self.over)?;
        if self.offset.0 > 0 { write!(f, ", {} earlier", self.offset) } else { Ok(()) }
    }
}
