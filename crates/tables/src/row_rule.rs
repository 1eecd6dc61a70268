//! The data checks that each row passes or fails by itself, in history and in a push alike.

use std::cmp::Ordering;

use skewless_core::defs::{Check, literal};
use skewless_core::{Batch, Column, Error, Field, Result, Value, format};
use skewless_registry::Registry;
use skewless_store::KNOWN;

/// A compiled SQL condition. The engine is in a crate above this one, and not in every build.
pub struct SqlCondition {
    /// The columns that it mentions.
    pub columns: Vec<usize>,
    /// The rows for which it is false.
    pub failures: Box<FindRows>,
}

type FindRows = dyn Fn(&Batch) -> Result<Vec<usize>> + Send + Sync;

/// Compiles a condition on rows of these fields.
pub type CompileSql = fn(&Registry, &str, &[Field]) -> Result<SqlCondition>;

/// Columns are numbered as [`Gathered::fields`](skewless_store::Gathered::fields) lists them.
pub enum RowRule {
    Nulls {
        column: usize,
    },
    Range {
        column: usize,
        min: Option<Column>,
        max: Option<Column>,
    },
    /// The values are sorted.
    Allowed {
        column: usize,
        values: Column,
    },
    Sql(SqlCondition),
}

impl RowRule {
    /// `None` if the check looks at no row by itself. How many nulls may pass is left to the caller.
    pub fn new(
        check: &Check,
        fields: &[Field],
        registry: &Registry,
        compile_sql: Option<CompileSql>,
    ) -> Result<Option<RowRule>> {
        check.validate()?;
        if let Some(name) = &check.nulls {
            return Ok(Some(RowRule::Nulls { column: position(fields, name)? }));
        }
        if let Some(name) = &check.range {
            let column = scalar_column(fields, name)?;
            let bound = |end: Option<_>| end.map(|end| literal(end, Some(fields[column].ty)));
            let [min, max] = [&check.min, &check.max].map(|end| bound(end.as_ref()).transpose());
            return Ok(Some(RowRule::Range { column, min: min?, max: max? }));
        }
        if let Some(name) = &check.allowed {
            let (column, given) = (scalar_column(fields, name)?, check.values.iter().flatten());
            let given: Vec<_> = given
                .map(|value| literal(value, Some(fields[column].ty)))
                .collect::<Result<_>>()?;
            let mut values: Vec<_> =
                given.iter().map(|value| value.get(0)).filter(|value| !value.is_null()).collect();
            values.sort_by(order);
            let values = Column::of(fields[column].ty, values);
            return Ok(Some(RowRule::Allowed { column, values }));
        }
        let Some(text) = &check.sql else { return Ok(None) };
        let visible = &fields[..fields.iter().take_while(|field| field.name != KNOWN).count()];
        let compile = compile_sql.ok_or_else(no_sql)?;
        Ok(Some(RowRule::Sql(compile(registry, text, visible)?)))
    }

    /// The columns that it reads.
    pub fn columns(&self) -> &[usize] {
        match self {
            RowRule::Nulls { column }
            | RowRule::Range { column, .. }
            | RowRule::Allowed { column, .. } => std::slice::from_ref(column),
            RowRule::Sql(condition) => &condition.columns,
        }
    }

    /// The rows that fail it, in order.
    pub fn offending(&self, batch: &Batch) -> Result<Vec<usize>> {
        let rows_where = |column: &usize, offends: &dyn Fn(Value<'_>) -> bool| {
            Ok((0..batch.rows).filter(|&row| offends(batch.columns[*column].at(row))).collect())
        };
        match self {
            RowRule::Nulls { column } => rows_where(column, &|value| value.is_null()),
            RowRule::Range { column, min, max } => rows_where(column, &|value| {
                let beside =
                    |end: &Option<Column>| end.as_ref().and_then(|end| value.compare(&end.get(0)));
                beside(min).is_some_and(Ordering::is_lt) || beside(max).is_some_and(Ordering::is_gt)
            }),
            RowRule::Allowed { column, values } => {
                let values: Vec<_> = values.iter().collect();
                rows_where(column, &|value| {
                    !value.is_null()
                        && values.binary_search_by(|known| order(known, &value)).is_err()
                })
            }
            RowRule::Sql(condition) => (condition.failures)(batch),
        }
    }

    /// What the offending rows do, as in "3 rows have `price` below 0".
    pub fn fault(&self, fields: &[Field]) -> String {
        let subject = format::names(self.columns().iter().map(|&column| &fields[column].name));
        match self {
            RowRule::Nulls { .. } => format!("have no {subject}"),
            RowRule::Range { min, max, .. } => {
                let ends = [("below", min), ("above", max)].into_iter();
                let ends: Vec<_> = ends
                    .filter_map(|(side, end)| {
                        Some(format!("{side} {}", format::text(end.as_ref()?.get(0))))
                    })
                    .collect();
                format!("have {subject} {}", ends.join(" or "))
            }
            RowRule::Allowed { .. } => format!("have a value of {subject} that is not allowed"),
            RowRule::Sql(_) => "make it false".into(),
        }
    }
}

pub fn no_sql() -> Error {
    Error::definition("this build runs no SQL").hint("use one with the cargo feature `sql`")
}

/// Of two values of one type, neither of them null.
fn order(a: &Value<'_>, b: &Value<'_>) -> Ordering {
    a.compare(b).unwrap_or(Ordering::Equal)
}

/// The place of a column that a check names, which must not be a list.
pub fn scalar_column(fields: &[Field], name: &str) -> Result<usize> {
    match position(fields, name)? {
        column if fields[column].ty.item().is_none() => Ok(column),
        _ => Err(Error::definition(format!(
            "`{name}` is a list, which only `nulls` and `sql` can check"
        ))),
    }
}

fn position(fields: &[Field], name: &str) -> Result<usize> {
    fields.iter().position(|field| field.name == name).ok_or_else(|| {
        let names =
            fields.iter().map(|field| field.name.as_str()).take_while(|name| *name != KNOWN);
        Error::definition(format!("the table has no column `{name}`"))
            .hint(format!("its columns are {}", format::names(names.clone())))
            .suggest(name, names)
    })
}
