//! A table's `where` and `derive`, applied alike to its files and its pushed rows.

use std::collections::BTreeSet;
use std::ops::Range;

use skewless_core::plan::{Feature, TablePlan};
use skewless_core::{Batch, Column, Error, Field, Result, Value, format};
use skewless_model::{Executor, Transforms};
use skewless_store::push_log::{Contents, Pushes, Summary};
use skewless_store::{Computed, Identity, Incoming, Program, PushedAs};

/// Turns a table's rows, as files and pushes bring them, into what is stored.
pub struct TableProgram {
    pub plan: TablePlan,
    filters: Vec<Executor>,
    stored: Executor,
}

impl TableProgram {
    pub fn new((plan, transforms): (TablePlan, Transforms)) -> Result<TableProgram> {
        let filters = plan.filters.iter().map(|filter| Executor::new(filter.clone(), &transforms));
        let filters = filters.collect::<Result<_>>()?;
        Ok(TableProgram { stored: Executor::new(plan.stored.clone(), &transforms)?, filters, plan })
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
        let mut kept: Option<Vec<u32>> = None;
        let run_on_kept = |executor, kept: &Option<Vec<u32>>| match kept {
            None => run(executor, given),
            Some(kept) => run(executor, &given.take(kept))
                .map_err(|error: Error| error.map_row(|row| kept[row] as usize)),
        };
        for filter in &self.filters {
            let passes = run_on_kept(filter, &kept)?;
            let passing =
                (0..passes.rows).filter(|&row| passes.columns[0].get(row) == Value::Bool(true));
            kept = Some(
                passing.map(|row| kept.as_ref().map_or(row as u32, |kept| kept[row])).collect(),
            );
        }
        Ok(Computed { stored: run_on_kept(&self.stored, &kept)?, kept })
    }

    /// Some rows of the source, or pushed ones, with their marks.
    pub fn incoming(
        &self,
        identity: &Identity,
        given: &Batch,
        arrivals: Option<PushedAs<'_>>,
        check_pure: bool,
    ) -> Result<Incoming> {
        let computed = match arrivals {
            Some(all) => Computed::of_rows(given, all.kinds, |rows| self.compute(rows, check_pure)),
            None => self.compute(given, check_pure),
        };
        Incoming::marked(&self.plan, identity, given, computed?, arrivals)
    }

    /// The columns that were declared after the first push.
    pub fn newer_columns(&self, log: &Contents) -> Result<BTreeSet<String>> {
        let Some(first) = log.first_columns()? else { return Ok(BTreeSet::new()) };
        let is_newer =
            |field: &&Field| field.names().all(|name| !first.iter().any(|had| had == name));
        Ok(self.plan.fields().iter().filter(is_newer).map(|field| field.name.clone()).collect())
    }

    pub fn identity(&self, newer: &BTreeSet<String>) -> Identity {
        Identity::new(&self.plan.shape, self.plan.fields(), newer)
    }

    /// Whether it does more than put the given columns in order.
    pub fn computes(&self) -> bool {
        !self.filters.is_empty() || self.plan.stored.slots.len() > self.plan.fields().len()
    }

    /// The stored rows alone. A table that computes nothing only puts its columns in order.
    pub fn store(&self, mut given: Batch, check_pure: bool) -> Result<Batch> {
        let plan = self.stored.plan();
        if self.computes() {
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
        let is_column = |name: &String| {
            !shape.keys.contains_key(name)
                && [&shape.time, &shape.known].iter().all(|it| it.as_ref() != Some(name))
        };
        self.plan
            .fields()
            .iter()
            .map(|field| field.clone().optional(is_column(&field.name)))
            // The log may hold a column that is no longer declared, under any name.
            .map(|field| Field { declared_with: None, path: None, ..field })
            .collect()
    }

    /// Visits the rows of the pushes after the range's start, up to and with its end, and returns the
    /// last arrival among them. It may pass over the files that aren't `wanted`.
    pub fn visit_pushed(
        &self,
        log: &Contents,
        Range { start, end }: Range<u64>,
        wanted: impl Fn(&Summary) -> bool,
        mut visit: impl FnMut(&Batch, Pushes<'_>) -> Result<()>,
    ) -> Result<i64> {
        let mut last = 0;
        log.read_where((start, end), &self.pushed_fields(), wanted, |given, pushes| {
            let instants = pushes.arrivals.iter().filter_map(|arrival| {
                if let Value::Timestamp(at) = arrival { Some(at) } else { None }
            });
            last = instants.last().unwrap_or(last);
            visit(given, pushes)
        })?;
        Ok(last)
    }
}

impl Program for TableProgram {
    fn plan(&self) -> &TablePlan {
        &self.plan
    }

    fn run(&self, given: &Batch) -> Result<Computed> {
        self.compute(given, false)
    }
}
