//! One check on its way through a table's rows.

use std::sync::Arc;

use serde_json::{Map, json};
use skewless_core::format::{count, names};
use skewless_core::plan::Shape;
use skewless_core::time::{self, Duration};
use skewless_core::{Batch, Column, Field, Result, Type, Value, key};
use skewless_store::{Gathered, Gatherer, MemoryBudget};
use skewless_tables::row_rule::RowRule;

use super::rule::Rule;

const EXAMPLES: usize = 5;

type Example = Map<String, serde_json::Value>;

pub(super) struct Tally<'a> {
    rule: &'a Rule,
    table: &'a Gathered,
    fields: Vec<Field>,
    time: Option<usize>,
    now: i64,
    rows: usize,
    offending: usize,
    examples: Vec<Example>,
    /// Rows from the future don't count, or one would keep a table fresh for ever.
    newest_so_far: Option<i64>,
    /// For `unique`: a table whose keys are the columns in question.
    distinct: Option<Gatherer>,
}

impl<'a> Tally<'a> {
    pub fn new(rule: &'a Rule, table: &'a Gathered, now: i64, budget: &MemoryBudget) -> Tally<'a> {
        let fields = Gathered::fields(table.shape());
        let distinct = matches!(rule, Rule::Unique { .. }).then(|| {
            let keys = rule
                .columns()
                .iter()
                .enumerate()
                .map(|(at, &column)| (format!("{at:06}"), fields[column].ty));
            let shape =
                Shape { keys: keys.collect(), time: Some(String::new()), ..Shape::default() };
            Gatherer::new("", Arc::new(shape), &[], budget.clone())
        });
        let time = fields.iter().position(|field| table.shape().time.as_ref() == Some(&field.name));
        Tally {
            rule,
            table,
            fields,
            time,
            now,
            rows: 0,
            offending: 0,
            examples: Vec::new(),
            newest_so_far: None,
            distinct,
        }
    }

    pub fn add(&mut self, batch: &Batch) -> Result<()> {
        let times = self.time.iter().flat_map(|time| batch.columns[*time].iter());
        let times =
            times.filter_map(|time| if let Value::Timestamp(at) = time { Some(at) } else { None });
        let mut counted = batch.rows;
        let offending = match self.rule {
            Rule::EachRow { rule, .. } => rule.offending(batch)?,
            Rule::Unique { columns } => {
                let keys = columns.iter().map(|&column| batch.columns[column].clone());
                let columns =
                    keys.chain([Column::of(Type::Timestamp, [Value::Timestamp(0)])]).collect();
                let keyed = Batch { rows: batch.rows, columns }.into();
                self.distinct
                    .iter_mut()
                    .try_for_each(|distinct| distinct.add(|rows| rows.add(&keyed)))?;
                Vec::new()
            }
            Rule::Rows { is_of_newest, .. } => {
                if *is_of_newest {
                    counted = times.filter(|time| Some(*time) == self.table.newest()).count();
                }
                Vec::new()
            }
            Rule::Fresh { .. } => {
                self.newest_so_far =
                    times.filter(|time| *time <= self.now).max().max(self.newest_so_far);
                Vec::new()
            }
        };
        self.rows += counted;
        self.offending += offending.len();
        for &row in offending.iter().take(EXAMPLES - self.examples.len()) {
            let shown = (0..self.table.shape().keys.len())
                .chain(self.time)
                .chain(self.rule.columns().iter().copied());
            let cell = |column: usize| {
                (self.fields[column].name.clone(), json!(batch.columns[column].get(row)))
            };
            self.examples.push(shown.map(cell).collect());
        }
        Ok(())
    }

    /// Whether the check passed, what it found, and some offending rows.
    pub fn finish(mut self) -> Result<(bool, String, Vec<Example>)> {
        self.count_repeats()?;
        let shape = self.table.shape();
        let subject = names(self.rule.columns().iter().map(|&column| &self.fields[column].name));
        let (mut offending, mut rows) = (self.offending, self.rows);
        let of_rows =
            |offending, rows, what: String| format!("{offending} of {} {what}", count(rows, "row"));
        let (passed, found) = match self.rule {
            Rule::EachRow { rule: RowRule::Nulls { column }, most } => {
                // A row with a null key or time never became part of the table.
                let name = &self.fields[*column].name;
                let is_stamp = shape.keys.contains_key(name)
                    || [&shape.time, &shape.known].iter().any(|stamp| stamp.as_ref() == Some(name));
                let what =
                    if is_stamp { "a null key or time".into() } else { format!("no {subject}") };
                if is_stamp {
                    (offending, rows) = (self.table.skipped(), rows + self.table.skipped());
                }
                let share = offending as f64 / rows.max(1) as f64;
                (
                    share <= *most,
                    of_rows(
                        offending,
                        rows,
                        format!("have {what}: a share of {share:.4}, where {most} is allowed"),
                    ),
                )
            }
            Rule::EachRow { rule, .. } => {
                (offending == 0, of_rows(offending, rows, rule.fault(&self.fields)))
            }
            Rule::Unique { .. } => {
                (offending == 0, of_rows(offending, rows, format!("repeat another's {subject}")))
            }
            Rule::Rows { min, max, is_of_newest } => {
                let holder = if *is_of_newest { "its newest snapshot" } else { "it" };
                let fault = match rows {
                    _ if rows < *min => format!(", and must have at least {min}"),
                    _ if rows > *max => format!(", and may have at most {max}"),
                    _ => String::new(),
                };
                (fault.is_empty(), format!("{holder} has {}{fault}", count(rows, "row")))
            }
            Rule::Fresh { within } => freshness(self.newest_so_far, self.now, *within),
        };
        Ok((passed, found, self.examples))
    }

    fn count_repeats(&mut self) -> Result<()> {
        let Some(distinct) = self.distinct.take() else { return Ok(()) };
        let fields: Vec<_> =
            self.rule.columns().iter().map(|&column| &self.fields[column]).collect();
        distinct.finish()?.visit(|_, part| {
            for (repeated, rows) in part.repeated() {
                self.offending += rows - 1;
                if self.examples.len() < EXAMPLES {
                    let values = key::parts(repeated, fields.iter().map(|field| &field.ty));
                    let cells = fields
                        .iter()
                        .zip(values)
                        .map(|(field, value)| (field.name.clone(), json!(value)));
                    self.examples.push(cells.chain([("(rows)".into(), json!(rows))]).collect());
                }
            }
            Ok(())
        })
    }
}

fn freshness(newest: Option<i64>, now: i64, within: Duration) -> (bool, String) {
    let Some(newest) = newest else { return (false, "it has no row from before now".into()) };
    let is_fresh = now - newest <= within.0;
    let how = if is_fresh { "within" } else { "older than" };
    (is_fresh, format!("its newest row, of {}, is {how} {within}", time::display(newest)))
}
