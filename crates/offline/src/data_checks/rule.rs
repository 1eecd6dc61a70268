//! A check's definition, compiled against its table's columns.

use skewless_core::defs::{Check, literal};
use skewless_core::plan::Shape;
use skewless_core::time::Duration;
use skewless_core::{Column, Error, Field, Result, Type, Value, format};
use skewless_store::{Gathered, KNOWN};

use crate::OfflineStore;

/// Columns are numbered as [`Gathered::fields`] lists them.
pub(crate) enum Rule {
    Nulls {
        column: usize,
        most: f64,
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
    Unique {
        columns: Vec<usize>,
    },
    /// Of the whole table, or of the newest snapshot.
    Rows {
        min: usize,
        max: usize,
        is_of_newest: bool,
    },
    Fresh {
        within: Duration,
    },
    #[cfg(feature = "sql")]
    Sql {
        predicate: skewless_sql::Predicate,
        columns: Vec<usize>,
    },
}

impl Rule {
    pub fn new(
        offline: &OfflineStore,
        check: &Check,
        shape: &Shape,
        is_snapshots: bool,
    ) -> Result<Rule> {
        check_settings(check)?;
        let fields = Gathered::fields(shape);
        let single = |name: &String| match position(&fields, name)? {
            column if fields[column].ty.item().is_none() => Ok(column),
            _ => Err(Error::definition(format!(
                "`{name}` is a list, which only `nulls` and `sql` can check"
            ))),
        };
        if let Some(name) = &check.nulls {
            let most = check.max.as_ref().map(|max| literal(max, Some(Type::Float))).transpose()?;
            return match most.map_or(Some(0.0), |most| most.get(0).number()) {
                Some(most @ 0.0..=1.0) => {
                    Ok(Rule::Nulls { column: position(&fields, name)?, most })
                }
                _ => Err(Error::definition("`max` is a share, from 0 to 1")),
            };
        }
        if let Some(name) = &check.range {
            let column = single(name)?;
            let bound = |end: &Option<toml::Value>| {
                end.as_ref().map(|end| literal(end, Some(fields[column].ty))).transpose()
            };
            return Ok(Rule::Range { column, min: bound(&check.min)?, max: bound(&check.max)? });
        }
        if let Some(name) = &check.allowed {
            let (column, given) = (single(name)?, check.values.iter().flatten());
            let given: Vec<_> = given
                .map(|value| literal(value, Some(fields[column].ty)))
                .collect::<Result<_>>()?;
            let mut values: Vec<_> =
                given.iter().map(|value| value.get(0)).filter(|value| !value.is_null()).collect();
            values.sort_by(order);
            return Ok(Rule::Allowed { column, values: Column::of(fields[column].ty, values) });
        }
        if let Some(names) = &check.unique {
            let within = shape.time.iter().filter(|time| is_snapshots && !names.contains(time));
            return Ok(Rule::Unique {
                columns: names.iter().chain(within).map(single).collect::<Result<_>>()?,
            });
        }
        match (check.fresh, &check.sql) {
            (Some(_), _) if shape.time.is_none() => {
                Err(Error::definition("`fresh` needs a table with a `time`"))
            }
            (Some(within), _) => Ok(Rule::Fresh { within }),
            (_, Some(text)) => Rule::of_sql(offline, text, &fields),
            _ => Ok(Rule::Rows {
                min: check.min_rows.unwrap_or(0),
                max: check.max_rows.unwrap_or(usize::MAX),
                is_of_newest: is_snapshots,
            }),
        }
    }

    #[cfg(feature = "sql")]
    fn of_sql(offline: &OfflineStore, text: &str, fields: &[Field]) -> Result<Rule> {
        let visible = &fields[..fields.iter().take_while(|field| field.name != KNOWN).count()];
        let (predicate, words) = (
            crate::query::engine(offline)?.predicate(text, visible)?,
            skewless_sql::QueryText::new(text, None)?,
        );
        let columns =
            (0..visible.len()).filter(|&column| words.mentions(&visible[column].name)).collect();
        Ok(Rule::Sql { predicate, columns })
    }

    #[cfg(not(feature = "sql"))]
    fn of_sql(_: &OfflineStore, _: &str, _: &[Field]) -> Result<Rule> {
        Err(no_sql())
    }

    /// The columns that it reads.
    pub fn columns(&self) -> &[usize] {
        match self {
            Rule::Nulls { column, .. }
            | Rule::Range { column, .. }
            | Rule::Allowed { column, .. } => std::slice::from_ref(column),
            Rule::Unique { columns } => columns,
            #[cfg(feature = "sql")]
            Rule::Sql { columns, .. } => columns,
            Rule::Rows { .. } | Rule::Fresh { .. } => &[],
        }
    }
}

#[cfg(not(feature = "sql"))]
pub(crate) fn no_sql() -> Error {
    Error::definition("this build runs no SQL").hint("use one with the cargo feature `sql`")
}

/// Of two values of one type, neither of them null.
pub(super) fn order(a: &Value<'_>, b: &Value<'_>) -> std::cmp::Ordering {
    a.compare(b).unwrap_or(std::cmp::Ordering::Equal)
}

fn check_settings(check: &Check) -> Result<()> {
    let kinds = [
        ("nulls", check.nulls.is_some()),
        ("range", check.range.is_some()),
        ("allowed", check.allowed.is_some()),
        ("unique", check.unique.is_some()),
        ("min_rows", check.min_rows.or(check.max_rows).is_some()),
        ("fresh", check.fresh.is_some()),
        ("sql", check.sql.is_some()),
    ];
    let given: Vec<_> =
        kinds.iter().filter(|(_, is_given)| *is_given).map(|(kind, _)| *kind).collect();
    let fault = match (&given[..], check.min.is_some(), check.max.is_some(), check.values.is_some())
    {
        ([] | [_, _, ..], ..) => {
            return Err(Error::definition(format!(
                "a check is exactly one of {}",
                format::names(kinds.map(|(kind, _)| kind))
            )));
        }
        (["unique"], ..) if check.unique.as_ref().is_some_and(Vec::is_empty) => {
            "`unique` names no column"
        }
        (["range"], false, false, _) => "`range` needs a `min` or a `max`",
        (["allowed"], .., false) => "`allowed` needs `values`",
        (["range"], .., false)
        | (["nulls"], false, _, false)
        | (["allowed"], false, false, _)
        | (_, false, false, false) => return Ok(()),
        _ => "`min` goes with `range`, `max` with `range` or `nulls`, and `values` with `allowed`",
    };
    Err(Error::definition(fault))
}

fn position(fields: &[Field], name: &str) -> Result<usize> {
    fields.iter().position(|field| field.name == name).ok_or_else(|| {
        let names = fields.iter().map(|field| field.name.as_str()).filter(|name| *name != KNOWN);
        Error::definition(format!("the table has no column `{name}`"))
            .hint(format!("its columns are {}", format::names(names.clone())))
            .suggest(name, names)
    })
}
