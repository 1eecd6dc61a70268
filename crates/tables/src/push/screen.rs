//! What a push meets before it is logged: erasures, `retain`, and the data checks on single rows.

use skewless_core::defs::Check;
use skewless_core::time::{self, Duration};
use skewless_core::{Batch, Column, Error, Field, Result, Value, Warnings, format};
use skewless_store::{Computed, Gathered, stamps};

use crate::row_rule::RowRule;
use crate::{ErasedWatch, TableProgram, Tables};

pub struct Screen {
    table: String,
    pub erased: ErasedWatch,
    /// The field of the table's time, and its `retain`.
    retain: Option<(usize, Duration)>,
    /// Of the table and its views, those that have such checks.
    checked: Vec<CheckedTable>,
    warnings: Warnings,
}

struct CheckedTable {
    program: TableProgram,
    /// The columns that the rules read, and the place of each among the stored ones.
    fields: Vec<Field>,
    places: Vec<usize>,
    checks: Vec<RowCheck>,
}

struct RowCheck {
    name: String,
    blocks: bool,
    rule: RowRule,
}

impl Screen {
    pub(super) fn new(tables: &Tables, name: &str, fields: &[Field]) -> Result<Screen> {
        let table = tables.registry.definitions.table(name)?;
        if table.is_snapshot {
            let message = format!("table `{name}` holds snapshots, so rows can't be pushed to it");
            return Err(Error::input(message).hint("push them to a table that its query reads"));
        }
        let time = fields.iter().position(|field| table.time.as_ref() == Some(&field.name));
        let views = tables.registry.definitions.views_of(name).map(String::as_str);
        let checked = [name].into_iter().chain(views).map(|name| CheckedTable::new(tables, name));
        Ok(Screen {
            table: name.to_owned(),
            erased: ErasedWatch::new(&tables.registry.paths)?,
            retain: time.zip(table.retain),
            checked: checked.filter_map(Result::transpose).collect::<Result<_>>()?,
            warnings: Warnings::default(),
        })
    }

    /// Fails at a row that must be refused. Otherwise it returns how many fail a check that only warns.
    pub fn check(&self, given: &Batch) -> Result<usize> {
        self.check_age(given)?;
        let (mut warned, mut warnings) = (Vec::new(), Vec::new());
        for table in &self.checked {
            table.visit_failures(given, |check, rows, failure| match check.blocks {
                true => Err(failure),
                false => {
                    warned.extend(rows);
                    warnings.push((format!("{}.{}", table.program.plan.name, check.name), failure));
                    Ok(())
                }
            })?;
        }
        warnings.iter().for_each(|(kind, failure)| self.warnings.warn(kind, failure.message()));
        warned.sort_unstable();
        warned.dedup();
        Ok(warned.len())
    }

    fn check_age(&self, given: &Batch) -> Result<()> {
        let Some((field, retain)) = self.retain else { return Ok(()) };
        let oldest = time::now().saturating_sub(retain.0);
        (0..given.rows).try_for_each(|row| match given.columns[field].at(row) {
            Value::Timestamp(at) if at < oldest => Err(Error::compute(format!(
                "table `{}` has retain = \"{retain}\", and {} is longer ago than that",
                self.table,
                time::display(at)
            ))
            .in_row(row)
            .hint("leave out the old rows, or raise `retain`")),
            _ => Ok(()),
        })
    }
}

impl CheckedTable {
    fn new(tables: &Tables, table: &str) -> Result<Option<CheckedTable>> {
        let Tables { registry, compile_sql, .. } = tables;
        let runs = |(name, check): &(&String, &Check)| {
            let is_beyond_build = check.warn && check.sql.is_some() && compile_sql.is_none();
            if is_beyond_build {
                tracing::warn!("table `{table}`: this build runs no SQL, so pushes skip `{name}`");
            }
            check.is_about_single_rows() && !is_beyond_build
        };
        let defined: Vec<_> =
            registry.definitions.table(table)?.checks.iter().filter(runs).collect();
        if defined.is_empty() {
            return Ok(None);
        }
        let program = tables.program(table)?;
        let fields = Gathered::own_fields(&program.plan.shape);
        let stored = &program.plan.stored.features;
        let place = |field: &Field| stored.iter().position(|column| column.name == field.name);
        let places = fields.iter().map(|field| place(field).expect("it is stored")).collect();
        let mut checks = Vec::new();
        for (name, check) in defined {
            let rule = RowRule::new(check, &fields, registry, *compile_sql)
                .map_err(|error| registry.definitions.in_check(table, name, error))?;
            checks.extend(rule.map(|rule| RowCheck {
                name: name.clone(),
                blocks: !check.warn,
                rule,
            }));
        }
        Ok(Some(CheckedTable { program, fields, places, checks }))
    }

    /// Visits each check that fails, with the places of the offending rows and the error for the first.
    fn visit_failures(
        &self,
        given: &Batch,
        mut visit: impl FnMut(&RowCheck, Vec<usize>, Error) -> Result<()>,
    ) -> Result<()> {
        let (table, shape) = (&self.program.plan.name, &self.program.plan.shape);
        let Computed { mut stored, kept, .. } = self.program.compute(given, false)?;
        let mut is_usable = vec![false; stored.rows];
        stamps(shape, &stored, None).for_each(|(row, ..)| is_usable[row] = true);
        let take = |(field, &place): (&Field, &usize)| {
            std::mem::replace(&mut stored.columns[place], Column::new(field.ty))
        };
        let columns = self.fields.iter().zip(&self.places).map(take).collect();
        let batch = Batch { rows: stored.rows, columns };
        let place_of = |row: usize| kept.as_ref().map_or(row, |kept| kept[row] as usize);
        for check in self.checks.iter().filter(|_| batch.rows > 0) {
            let in_check = format_args!("table `{table}`, check `{}`", check.name);
            let mut rows = match check.rule.offending(&batch) {
                Ok(rows) => rows,
                Err(error) if check.blocks => return Err(error.context(in_check)),
                Err(error) => {
                    visit(check, Vec::new(), error.context(in_check))?;
                    continue;
                }
            };
            // A row with a null key or time is skipped, so only a check of those can fail it.
            if !matches!(check.rule, RowRule::Nulls { column } if self.is_stamp(column)) {
                rows.retain(|&row| is_usable[row]);
            }
            let Some(&first) = rows.first() else { continue };
            let failure = Error::compute(format!(
                "table `{table}` fails its check `{}`: {} of {} pushed {}",
                check.name,
                rows.len(),
                format::count(given.rows, "row"),
                check.rule.fault(&self.fields),
            ));
            let failure = failure.in_row(place_of(first)).hint(self.hint(check, &batch, first));
            visit(check, rows.into_iter().map(place_of).collect(), failure)?;
        }
        Ok(())
    }

    fn is_stamp(&self, column: usize) -> bool {
        let shape = &self.program.plan.shape;
        self.places[column] < shape.keys.len() + shape.time.iter().chain(&shape.known).count()
    }

    fn hint(&self, check: &RowCheck, batch: &Batch, row: usize) -> String {
        let cell = |&column: &usize| {
            let value = serde_json::json!(batch.columns[column].at(row)).to_string();
            format!("{} = {}", self.fields[column].name, format::excerpt(&value))
        };
        let cells: Vec<_> = check.rule.columns().iter().map(cell).collect();
        format!("no row was kept; the first that fails has {}", cells.join(", "))
    }
}
