//! Loads history: a table's files and then its pushed rows, all through its `where` and `derive`.

use std::collections::BTreeMap;

use skewless_core::defs::Definitions;
use skewless_core::plan::{Lookup, Plan, Source, TablePlan};
use skewless_core::{Batch, Column, Error, Field, Read, Result, Value, format, time};
use skewless_io::{Chunk, Columns, source_rows};
use skewless_model::{Executor, Transforms};
use skewless_store::log::Contents;
use skewless_store::{History, TableRows};

use crate::{Progress, Project, pipeline};

/// Turns a table's rows, as files and pushes bring them, into what is stored.
pub(crate) struct TableProgram {
    pub plan: TablePlan,
    filter: Option<Executor>,
    stored: Executor,
}

/// The rows that pass `where`, as the table's `stored` plan computes them.
pub(crate) struct Computed {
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

    /// The columns of the log. One that was declared after a push is null in that push's rows.
    pub fn pushed_fields(&self) -> Vec<Field> {
        let shape = &self.plan.shape;
        let is_column =
            |name: &String| shape.column(name).is_some() && shape.time.as_ref() != Some(name);
        self.plan
            .fields()
            .iter()
            .map(|field| field.clone().optional(is_column(&field.name)))
            .collect()
    }

    /// What a model's lookups read of this table, unless it has changed since they were planned.
    pub fn read_by(&self, model: &Plan) -> Result<Vec<Source>> {
        let changed = |how| {
            let message = format!(
                "table `{}` no longer matches model `{}`: {how}",
                self.plan.name, model.name
            );
            Error::definition(message).hint("fit the model again")
        };
        let sources = model
            .lookups_of(&self.plan.name)
            .map(|lookup| lookup.bind(&self.plan.shape).map_err(changed));
        sources.collect::<Result<Vec<_>>>().map(|sources| sources.concat())
    }

    /// Adds the rows of the pushes after number `after`, and returns the last arrival among them.
    pub fn read_pushed(&self, log: &Contents, after: u64, rows: &mut TableRows) -> Result<i64> {
        let mut last = 0;
        log.read(after, &self.pushed_fields(), |given, arrivals| {
            let instants = arrivals.iter().filter_map(|arrival| {
                if let Value::Timestamp(at) = arrival { Some(at) } else { None }
            });
            last = instants.fold(last, i64::max);
            self.compute(given, false).map(|computed| computed.add_pushed(arrivals, rows))
        })?;
        Ok(last)
    }
}

impl Computed {
    /// `arrivals` has a row for each row given, or is a constant.
    pub fn add_pushed(&self, arrivals: &Column, rows: &mut TableRows) {
        match &self.kept {
            Some(kept) if arrivals.len() > 1 => rows.add_pushed(&self.stored, &arrivals.take(kept)),
            _ => rows.add_pushed(&self.stored, arrivals),
        }
    }
}

/// A table's history, up to one push.
pub(crate) struct Loaded {
    pub history: History,
    pub pushes: u64,
    pub last_arrival: i64,
}

impl Project {
    /// Windows over the `windowed` columns will be quick on busy keys.
    pub(crate) fn load_table(&self, program: &TableProgram, windowed: &[usize]) -> Result<Loaded> {
        let (name, shape) = (&program.plan.name, &program.plan.shape);
        let mut rows = TableRows::new(shape.clone());
        self.read_source(program, &mut rows)?;
        let (mut pushes, mut last_arrival) = (0, 0);
        if shape.time.is_some() {
            let log = self.log(name)?.contents()?;
            (pushes, last_arrival) = (log.pushes(), program.read_pushed(&log, 0, &mut rows)?);
        }
        let history = History::new(name, rows, windowed)?;
        if history.skipped() > 0 {
            tracing::warn!(
                "table `{name}`: skipped {} with a null key or time",
                format::count(history.skipped(), "row")
            );
        }
        let table = self.definitions().table(name)?;
        let says_when_known =
            table.time.is_none() || table.known.is_some() || table.delay.is_some();
        if !says_when_known
            && history.rows() > 1
            && history.times().all(|time| time % time::DAY == 0)
        {
            tracing::warn!(
                "table `{name}`: every time is a midnight; if its rows are daily totals, state `delay` or `known`, or each leaks its day"
            );
        }
        Ok(Loaded { history, pushes, last_arrival })
    }

    fn read_source(&self, program: &TableProgram, rows: &mut TableRows) -> Result<()> {
        let name = &program.plan.name;
        let table = self.definitions().table(name)?;
        let place = || self.definitions().places.find(&["tables", name, "source"]);
        let in_table = |error: Error| error.context(format!("table `{name}`"));
        let parts = match (self.given_source(name), &table.source) {
            (Some(given), _) => vec![given.clone()],
            (None, Some(source)) => source_rows(&table.folder, source, &table.csv)
                .map_err(|error| in_table(error).at(place()))?,
            (None, None) => Vec::new(),
        };
        let mut count = 0;
        for part in parts {
            let reader = part.open(program.plan.fields(), Columns::Bound).map_err(in_table)?;
            let (binder, is_first) = (reader.binder.clone(), count == 0);
            let compute = |chunk: Chunk| {
                let computed =
                    program.compute(&binder.convert(&chunk)?, is_first && chunk.first_row == 0);
                computed.map_err(|error| binder.locate(&chunk, error))
            };
            let add = |computed: Computed| {
                rows.add_source(&computed.stored);
                count += computed.stored.rows;
                self.report(Progress::Reading { table: name, rows: count })
            };
            pipeline::in_order(reader, compute, add).map_err(in_table)?;
        }
        Ok(())
    }

    /// Definitions of one table, with no more columns than a plan needs.
    pub(crate) fn pruned_table(&self, plan: &Plan, name: &str) -> Result<Definitions> {
        let (whole, _) = self.table_plan(self.definitions(), name)?;
        let wanted = plan.lookups_of(name).flat_map(Lookup::columns).collect();
        let mut pruned = Definitions::default();
        pruned
            .tables
            .insert(name.to_owned(), whole.prune(self.definitions().table(name)?, &wanted));
        Ok(pruned)
    }

    /// As much of each table as a plan reads. The plan may be a bundle's, with its own ttl and windows.
    pub(crate) fn histories(&self, plan: &Plan) -> Result<Histories> {
        let mut histories = BTreeMap::new();
        for name in plan.tables() {
            let program =
                TableProgram::new(self.table_plan(&self.pruned_table(plan, name)?, name)?)?;
            let windowed = Source::summarised(&program.read_by(plan)?);
            histories.insert(name.to_owned(), self.load_table(&program, &windowed)?.history);
        }
        Ok(Histories(histories))
    }
}

/// The driver that answers an executor's reads from history.
pub(crate) struct Histories(BTreeMap<String, History>);

impl Histories {
    pub fn answer(&self, lookup: &Lookup, read: &mut Read) -> Result<()> {
        self.0[&lookup.table].answer(lookup, read)
    }
}
