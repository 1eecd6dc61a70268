//! A check's definition, compiled against its table's columns.

use skewless_core::defs::{Check, literal};
use skewless_core::plan::Shape;
use skewless_core::time::Duration;
use skewless_core::{Error, Result, Type};
use skewless_store::Gathered;
use skewless_tables::Tables;
use skewless_tables::row_rule::{CompileSql, RowRule, scalar_column};

/// This build's engine for `sql` checks, which [`Tables`] needs in order to run them.
#[cfg(feature = "sql")]
pub const SQL_CHECKS: Option<CompileSql> = Some(|registry, text, fields| {
    let unwatched = std::sync::Arc::new(|_: &str, _, _| Ok(()));
    // A condition holds no rows, so it needs no memory budget.
    let engine = skewless_sql::Engine::new(registry.transforms()?, 0, unwatched);
    let (predicate, words) =
        (engine.predicate(text, fields)?, skewless_sql::QueryText::new(text, None)?);
    Ok(skewless_tables::row_rule::SqlCondition {
        columns: (0..fields.len()).filter(|&column| words.mentions(&fields[column].name)).collect(),
        failures: Box::new(move |batch| predicate.failures(batch)),
    })
});
/// This build has no engine for `sql` checks.
#[cfg(not(feature = "sql"))]
pub const SQL_CHECKS: Option<CompileSql> = None;

/// Columns are numbered as [`Gathered::fields`] lists them.
pub(crate) enum Rule {
    /// At `most` this share of the rows may offend.
    EachRow {
        rule: RowRule,
        most: f64,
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
}

impl Rule {
    pub fn new(tables: &Tables, check: &Check, shape: &Shape, is_snapshots: bool) -> Result<Rule> {
        let fields = Gathered::fields(shape);
        if let Some(rule) = RowRule::new(check, &fields, &tables.registry, tables.compile_sql)? {
            let share = check.max.as_ref().filter(|_| check.nulls.is_some());
            let most = share.map(|max| literal(max, Some(Type::Float))).transpose()?;
            return match most.map_or(Some(0.0), |most| most.get(0).number()) {
                Some(most @ 0.0..=1.0) => Ok(Rule::EachRow { rule, most }),
                _ => Err(Error::definition("`max` is a share, from 0 to 1")),
            };
        }
        if let Some(names) = &check.unique {
            let within = shape.time.iter().filter(|time| is_snapshots && !names.contains(time));
            let columns = names.iter().chain(within).map(|name| scalar_column(&fields, name));
            return Ok(Rule::Unique { columns: columns.collect::<Result<_>>()? });
        }
        match check.fresh {
            Some(_) if shape.time.is_none() => {
                Err(Error::definition("`fresh` needs a table with a `time`"))
            }
            Some(within) => Ok(Rule::Fresh { within }),
            None => Ok(Rule::Rows {
                min: check.min_rows.unwrap_or(0),
                max: check.max_rows.unwrap_or(usize::MAX),
                is_of_newest: is_snapshots,
            }),
        }
    }

    /// The columns that it reads.
    pub fn columns(&self) -> &[usize] {
        match self {
            Rule::EachRow { rule, .. } => rule.columns(),
            Rule::Unique { columns } => columns,
            Rule::Rows { .. } | Rule::Fresh { .. } => &[],
        }
    }
}
