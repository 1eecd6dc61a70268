//! A table's `where` and `derive`, applied alike to its files and its pushed rows.

use std::borrow::Cow;

use skewless_core::plan::{Feature, TablePlan};
use skewless_core::{Batch, Column, Error, Field, Result, Value, format};
use skewless_model::{Executor, Transforms};
use skewless_store::TableRows;
use skewless_store::push_log::{Contents, Pushes};

/// Turns a table's rows, as files and pushes bring them, into what is stored.
pub struct TableProgram {
    pub plan: TablePlan,
    filter: Option<Executor>,
    stored: Executor,
}

/// The rows that pass `where`, as the table's `stored` plan computes them.
pub struct Computed {
    pub stored: Batch,
    /// Which of the given rows they are, if not all.
    pub kept: Option<Vec<u32>>,
}

impl TableProgram {
    pub fn new((plan, transforms): (TablePlan, Transforms)) -> Result<TableProgram> {
        let filter =
            plan.filter.clone().map(|filter| Executor::new(filter, &transforms)).transpose()?;
        Ok(TableProgram { stored: Executor::new(plan.stored.clone(), &transforms)?, filter, plan })
    }

    pub fn compute(&self, given: &Batch, check_pure: bool) -> Result<Computed> {
        let run = |executor: &Executor, batch: &Batch| {
            let mut features =
                Batch::new(executor.plan().features.iter().map(|feature| feature.ty));
            if batch.rows > 0 {
                let mut run = executor.new_run();
                executor.start(&mut run, batch, 0..batch.rows, None)?;
                executor.advance(&mut run)?;
                if check_pure {
                    executor.check_pure(&run)?;
                }
                features.append(batch.rows, executor.features(&run));
            }
            Ok(features)
        };
        let Some(filter) = &self.filter else {
            return Ok(Computed { stored: run(&self.stored, given)?, kept: None });
        };
        let passes = &run(filter, given)?.columns[0];
        let kept: Vec<_> = (0..given.rows as u32)
            .filter(|&row| passes.get(row as usize) == Value::Bool(true))
            .collect();
        let stored = run(&self.stored, &given.take(&kept))
            .map_err(|error: Error| error.map_row(|row| kept[row] as usize))?;
        Ok(Computed { stored, kept: Some(kept) })
    }

    /// The stored rows alone. A table that computes nothing only puts its columns in order.
    pub fn store(&self, mut given: Batch, check_pure: bool) -> Result<Batch> {
        let plan = self.stored.plan();
        if self.filter.is_some() || plan.slots.len() > plan.fields.len() {
            return Ok(self.compute(&given, check_pure)?.stored);
        }
        let pick = |(at, feature): (usize, &Feature)| match plan.features[at + 1..]
            .iter()
            .any(|later| later.slot == feature.slot)
        {
            true => given.columns[feature.slot].clone(),
            false => std::mem::replace(&mut given.columns[feature.slot], Column::new(feature.ty)),
        };
        Ok(Batch {
            rows: given.rows,
            columns: plan.features.iter().enumerate().map(pick).collect(),
        })
    }

    /// Tells the user of rows that never became part of the table, if there were any.
    pub fn warn_of_skipped(&self, rows: usize) {
        if rows > 0 {
            let (name, rows) = (&self.plan.name, format::count(rows, "row"));
            tracing::warn!("table `{name}`: skipped {rows} with a null key or time");
        }
    }

    /// The columns of the push log. One that was declared after a push is null in that push's rows.
    pub fn pushed_fields(&self) -> Vec<Field> {
        let shape = &self.plan.shape;
        let is_column =
            |name: &String| shape.column(name).is_some() && shape.time.as_ref() != Some(name);
        self.plan
            .fields()
            .iter()
            .map(|field| field.clone().optional(is_column(&field.name)))
            // The log may hold a column that is no longer declared, under any name.
            .map(|field| Field { declared_with: None, ..field })
            .collect()
    }

    /// Adds the rows of the pushes after number `after`, and returns the last arrival among them.
    pub fn read_pushed(&self, log: &Contents, after: u64, rows: &mut TableRows) -> Result<i64> {
        self.visit_pushed(log, after, |computed, pushes| {
            computed.add_pushed(pushes.arrivals, rows);
            Ok(())
        })
    }

    pub fn visit_pushed(
        &self,
        log: &Contents,
        after: u64,
        mut visit: impl FnMut(Computed, Pushes<'_>) -> Result<()>,
    ) -> Result<i64> {
        let mut last = 0;
        log.read(after, &self.pushed_fields(), |given, pushes| {
            let instants = pushes.arrivals.iter().filter_map(|arrival| {
                if let Value::Timestamp(at) = arrival { Some(at) } else { None }
            });
            last = instants.fold(last, i64::max);
            visit(self.compute(given, false)?, pushes)
        })?;
        Ok(last)
    }
}

impl Computed {
    /// `arrivals` has a row for each row given, or is a constant.
    pub fn add_pushed(&self, arrivals: &Column, rows: &mut TableRows) {
        rows.add_pushed(&self.stored, &self.of_kept(arrivals));
    }

    /// A column of the given rows, without those that `where` left out.
    pub fn of_kept<'a>(&self, column: &'a Column) -> Cow<'a, Column> {
        match &self.kept {
            Some(kept) if column.len() > 1 => Cow::Owned(column.take(kept)),
            _ => Cow::Borrowed(column),
        }
    }
}
